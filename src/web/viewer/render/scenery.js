// Trees, hills, peaks and bridges for the tiles in sight. They are placed again only when the
// camera leaves the patch that has been planted, or its terrain changes.
import { encloses, overlaps, smoothstep } from "../camera.js";
import { noise } from "../landscape.js";

/** @import { Point } from "../../client/layout.js" */
/** @import { Box, Camera } from "../camera.js" */
/** @import { Landscape } from "../landscape.js" */
/** @import { Figures } from "./figures.js" */
/** @import { Uniforms } from "./gl.js" */

/** Spans, in tiles: scenery thins out at the first, and sinks away between the other two. */
const SPARSE_SPAN = 72;
const FADING_SPAN = 120;
const BARE_SPAN = 150;
const PINES = [0x2f6f43, 0x3a7d45, 0x28633f, 0x468a48];
const OAKS = [0x5f9f45, 0x74aa45, 0x549541, 0x69a548, 0x5a9a48, 0xc2a23c];
const ROCKS = [0x918d82, 0x9c9585, 0x86847e];
const SNOW = 0xf4f7fa;
/** The covers that a bridge does not land on. */
const NO_BANK = ["water", "void", "mountain", "wall"];

/**
 * @param {number[]} choices
 * @param {number} fraction
 */
const pick = (choices, fraction) => choices[Math.floor(fraction * choices.length)];

/**
 * The steps along which a bridge's deck runs from a tile: to every bridge beside it, and where that
 * leaves an end open, to the bank that lies straightest ahead. A road is the best bank.
 * @param {Landscape} landscape
 * @param {Point} tile
 */
function waysOff(landscape, tile) {
  const { layout } = landscape;
  const { q, r } = layout.toAxial(tile);
  const from = layout.toPlane(tile);
  // On squares no route cuts a corner, so a deck has no need to.
  const ways = layout.steps
    .filter(([dq, dr]) => layout.hex || !dq || !dr)
    .map(([dq, dr]) => {
      const beside = layout.fromAxial(q + dq, r + dr);
      const to = layout.toPlane(beside);
      const cover = landscape.groundAt(beside)?.cover ?? "void";
      const worth = cover === "road" ? 4 : NO_BANK.includes(cover) ? 0 : 3;
      return { x: to.x - from.x, y: to.y - from.y, cover, worth };
    });
  const joined = ways.filter(({ cover }) => cover === "bridge");
  if (joined.length > 1) return [...joined, ...ways.filter(({ cover }) => cover === "road")];
  // A bridge that has only been begun points out over the water, and not along its bank.
  const straight = joined[0] ? 2.5 : 8;
  const pairs = (joined[0] ? joined : ways).flatMap((a) =>
    ways.map((b) => ({
      ends: [a, b],
      worth: a.worth + b.worth - straight * (a.x * b.x + a.y * b.y),
    })),
  );
  return pairs.filter(({ ends }) => ends[0] !== ends[1]).sort((a, b) => b.worth - a.worth)[0].ends;
}

export class Scenery {
  /** @type {Box | undefined} */
  #planted;
  #dense = false;

  /**
   * @param {Figures} figures Its own to fill.
   * @param {Landscape} landscape
   */
  constructor(figures, landscape) {
    this.landscape = landscape;
    /** A navmesh's cells may be far smaller than a tree, so only one in this many is planted. */
    this.step = Math.max(1, Math.round(1 / landscape.cell));
    this.unit = landscape.cell * this.step;
    this.figures = figures;
  }

  /** @param {Box} box Where the landscape has changed. */
  update(box) {
    if (this.#planted && overlaps(this.#planted, box)) this.#planted = undefined;
  }

  /** @param {Camera} camera */
  #span(camera) {
    return Math.max(camera.span, camera.height / camera.scale) / this.unit;
  }

  /** @param {Camera} camera */
  showsBridges(camera) {
    return !this.landscape.map.mesh && this.#span(camera) < FADING_SPAN;
  }

  /**
   * @param {Uniforms} view
   * @param {Camera} camera
   */
  draw(view, camera) {
    const span = this.#span(camera);
    if (span >= BARE_SPAN) return;
    const dense = span < SPARSE_SPAN;
    const margin = 3 * this.unit;
    if (!this.#planted || dense !== this.#dense || !encloses(this.#planted, camera.box(margin))) {
      this.#dense = dense;
      this.#plant(camera.box(margin + camera.span / 10));
    }
    this.figures.draw(view, 1 - smoothstep(FADING_SPAN, BARE_SPAN, span));
  }

  /** @param {Box} box */
  #plant(box) {
    const { width, height, origin, cell, layout } = this.landscape;
    const { pitch } = layout;
    const column = (/** @type {number} */ x) => Math.round((x - origin.x) / cell / pitch.x);
    const row = (/** @type {number} */ y) => Math.round((y - origin.y) / cell / pitch.y);
    const right = Math.min(width - 1, column(box.right));
    const top = Math.max(0, row(box.top));
    this.#planted = box;
    this.figures.clear();
    // Nearest first, so that what is hidden is not shaded.
    for (let y = Math.min(height - 1, row(box.bottom)); y >= top; y--) {
      for (let x = Math.max(0, column(box.left)); x <= right; x++) {
        if (x % this.step === 0 && y % this.step === 0) this.#plantTile(x, y);
      }
    }
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  #plantTile(x, y) {
    const { landscape } = this;
    const { cover, colour } = landscape.grounds[landscape.tiles[y * landscape.width + x]];
    const chance = noise(x, y);
    const dense = this.#dense;
    if (cover === "forest") {
      const leafy = noise(x >> 3, y >> 3, 9) * 0.6 + chance * 0.4 > 0.55;
      for (let salt = 1; salt <= (dense ? 3 : 1); salt++) {
        const tint = pick(leafy ? OAKS : PINES, noise(y, x, salt));
        this.#put(leafy ? "oak" : "pine", x, y, salt, dense ? 0.8 : 1.3, tint);
      }
    } else if (cover === "mountain") {
      const altitude = Math.min(landscape.altitude(x, y) / this.step, 5);
      const rock = pick(ROCKS, chance);
      if (altitude > 1.5 && chance > 1.5 / altitude) return;
      this.#put("mountain", x, y, 0, 0.35 + altitude * 0.52, rock, altitude > 2.2 ? SNOW : rock);
    } else if (cover === "wall") this.#put("rampart", x, y, 0, 1, 0xc4bca8);
    else if (cover === "bridge" && !landscape.map.mesh) this.#bridge({ x, y }, colour);
    else if (cover === "rubble") {
      for (let salt = 1; salt <= 3; salt++) {
        this.#put("mountain", x, y, salt, 0.24, ROCKS[salt - 1]);
      }
    } else if (cover === "hill" && chance < 0.6) this.#put("mound", x, y, 0, 1.05, colour);
    else if (cover === "swamp" && dense && chance < 0.5) this.#put("pine", x, y, 1, 0.3, 0x8f9c55);
    else if (cover === "grass" && dense && chance < 0.03) this.#put("oak", x, y, 1, 0.45, OAKS[0]);
  }

  /**
   * @param {Point} tile
   * @param {number} colour
   */
  #bridge(tile, colour) {
    const { span, pier } = this.figures.batches;
    const { x, y } = this.landscape.layout.toPlane(tile);
    pier.add(x, y, 1, 0, colour, colour, 1, 0);
    for (const way of waysOff(this.landscape, tile)) {
      const heading = Math.atan2(way.y, way.x);
      span.add(x, y, 1, heading, colour, colour, 1, 0);
      // A lower length carries it over the shore.
      if (way.cover === "bridge" || NO_BANK.includes(way.cover)) continue;
      span.add(x + way.x / 4, y + way.y / 4, 1, heading, colour, colour, 0.9, 0);
    }
  }

  /**
   * @param {import("./models.js").ModelName} model
   * @param {number} x
   * @param {number} y
   * @param {number} salt From 1, which third of the tile it stands in; 0 for the middle.
   * @param {number} size
   * @param {number} tint
   * @param {number} [second]
   */
  #put(model, x, y, salt, size, tint, second = tint) {
    const { layout, origin, cell } = this.landscape;
    const at = layout.toPlane({ x, y });
    const angle = salt * 2.1 + noise(x, y, 4) * 6.3;
    const luck = noise(x, y, salt + 5);
    const reach = salt ? 0.2 + 0.16 * luck : 0;
    const built = model === "rampart";
    this.figures.batches[model].add(
      origin.x + at.x * cell + Math.cos(angle) * reach * this.unit,
      origin.y + at.y * cell + Math.sin(angle) * reach * this.unit,
      this.unit * size * (built ? 1 : 0.82 + 0.36 * luck),
      built ? Math.atan2(layout.basis[1], layout.basis[0]) : angle,
      tint,
      second,
      built ? 1 + 0.04 * luck : 0.85 + 0.35 * noise(x, y, 3),
      0,
    );
  }
}
