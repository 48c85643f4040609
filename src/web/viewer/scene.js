// Keeps a piece for each entity on the map on show, and decides each frame how much of it to draw.
import { apart } from "./camera.js";
import { noise } from "./landscape.js";
import { GATE, lookOf } from "./looks.js";
import { HOSTILE } from "./names.js";
import { DECAL } from "./render/decals.js";
import { ICON } from "./render/icons.js";

/** @import { Client } from "../client/client.js" */
/** @import { Point } from "../client/layout.js" */
/** @import { GameMap } from "../client/map.js" */
/** @import { Entity } from "../client/protocol.js" */
/** @import { Camera } from "./camera.js" */
/** @import { Names } from "./names.js" */
/** @import { Stage } from "./stage.js" */

/**
 * Levels of detail: the least pixels to a tile for a figure, a simple figure, and a site's icon.
 */
const FIGURE_SCALE = 13;
const SIMPLE_SCALE = 7;
const SITE_SCALE = 3.2;
const ICON_PIXELS = { town: 22, mover: 14, site: 15, territory: 0 };
const MIN_CROWD_PIXELS = 14;
/** Buildings stand a little askew, so that two of their walls show. */
const BUILDING_HEADING = -0.45;
/** Under the player's own, so that they can be found in a crowd. */
const OWN_MARK = 0xa8dcff;
const TURN_MS = 120;
const PICK_PIXELS = 16;

/** @param {Partial<Point>} place */
const keyOf = ({ x = Infinity, y = 0 }) => x * 65536 + y;

/** Pieces are used again, so that a pan across a crowd makes no garbage. */
export class Piece {
  /** @type {Entity} */
  entity = { id: 0, kind: "", fields: {} };
  /** @type {import("../client/plan.js").Track | undefined} */
  track;
  look = GATE;
  index = 0;
  colour = 0;
  size = 1;
  mine = false;
  /** It is marching on something of the player's. */
  hostile = false;
  docked = false;
  fighting = false;
  x = 0;
  y = 0;
  heading = 0;
  /** How wide it was drawn, in pixels; 0 if it was not. */
  pixels = 0;
}

export class Scene {
  /** @type {Piece[]} */
  pieces = [];
  /** @type {(Point & { name: string, entity: number })[]} The map's. */
  gates = [];
  /** Counts the changes to march lines. */
  revision = 0;
  /** @type {Map<number, Piece>} */
  #byId = new Map();
  /** @type {Map<number, Piece>} What is the player's, or marches on it, on the other maps. */
  #away = new Map();
  /** @type {Piece[]} */
  #spare = [];
  /** @type {Map<number, Piece>} Towns and sites, by where they stand. */
  #sites = new Map();
  /** @type {Set<string>} */
  #marchingKinds = new Set();

  /**
   * @param {Client} client
   * @param {GameMap} map
   * @param {Names} names
   */
  constructor(client, map, names) {
    this.client = client;
    this.map = map;
    this.names = names;
    this.placeGates();
    client.on("schema", () => this.#refreshAll());
    client.on("enter", (entity) =>
      entity.id === client.player ? this.#refreshAll() : this.#refresh(entity, true),
    );
    client.on("change", (entity, changed) => {
      if (entity.id === client.player && changed.includes("team")) this.#refreshAll();
      else this.#refresh(entity);
    });
    client.on("leave", ({ id }) => this.#away.delete(id) || this.#remove(id));
  }

  /** @param {GameMap} map */
  show(map) {
    this.map = map;
    this.#refreshAll();
    this.placeGates();
  }

  placeGates() {
    const { objects, layout } = this.map;
    this.gates = objects
      .filter(({ role }) => role === "gate")
      .map((gate) => ({ name: gate.name, entity: 0, ...layout.toPlane(gate) }));
    for (const piece of this.#sites.values()) this.#occupy(piece);
  }

  /** What is the player's but for territory, and what marches on it, on every map. */
  forces() {
    const listed = (/** @type {Piece} */ { mine, hostile, look }) =>
      hostile || (mine && look.role !== "territory");
    const { client } = this;
    const away = [...this.#away.values()].filter(
      ({ entity }) => client.instanceOf(entity) !== client.instance,
    );
    return this.pieces.concat(away).filter(listed);
  }

  /** @param {number | undefined} id */
  piece(id) {
    return id === undefined ? undefined : this.#byId.get(id);
  }

  #refreshAll() {
    this.client.entities.forEach((entity) => this.#refresh(entity));
  }

  /**
   * @param {Entity} entity One that has no place.
   * @param {boolean} entered
   */
  #setAside(entity, entered) {
    const { client, names } = this;
    const { id, fields } = entity;
    const kind = names.kind(entity.kind);
    const mine = names.isMine(entity);
    // A stranger is sent from another map only if it marches on the player's, or they follow it.
    const stranger = !mine && (!entity.team || entity.team !== names.me?.team);
    const threat = entered || (this.#byId.get(id) ?? this.#away.get(id))?.hostile;
    const hostile = !!threat && stranger && fields.state === "moving";
    this.#remove(id);
    this.#away.delete(id);
    if (!kind?.placed || !client.schema?.maps || !(mine || hostile)) return;
    const look = lookOf(entity, kind, this.#marchingKinds.has(entity.kind));
    this.#away.set(id, Object.assign(new Piece(), { entity, look, mine, hostile }));
  }

  /**
   * @param {Entity} entity
   * @param {boolean} [entered]
   */
  #refresh(entity, entered = false) {
    const { client, names } = this;
    const placed = (entity.x !== undefined || entity.plan) && client.motion.layout;
    if (!placed) return this.#setAside(entity, entered);
    this.#away.delete(entity.id);
    if (entity.plan) this.#marchingKinds.add(entity.kind);
    const piece = this.#byId.get(entity.id) ?? this.#add(entity);
    const { state } = entity.fields;
    const kind = names.kind(entity.kind);
    const look = lookOf(entity, kind, this.#marchingKinds.has(entity.kind));
    const line = {
      track: client.motion.track(entity),
      colour: names.colour(entity) ?? look.colour,
      hostile: this.#threatens(entity),
    };
    const redrawn =
      line.track !== piece.track || line.colour !== piece.colour || line.hostile !== piece.hostile;
    if (redrawn && (line.track || piece.track)) this.revision++;
    this.#vacate(piece);
    Object.assign(piece, line, {
      entity,
      look,
      mine: names.isMine(entity),
      size: look.size + 1.15 * (kind?.radius ?? 0),
      docked: state === "docked" || state === "fighting",
      fighting: state === "fighting" || entity.fields.flames > 0,
    });
    client.motion.position(entity, undefined, piece);
    if (look.role === "town" || look.role === "site") this.#occupy(piece);
  }

  /**
   * A stranger's target is private, but where its march ends is not.
   * @param {Entity} entity
   */
  #threatens(entity) {
    const [x, y] = entity.plan?.points.at(-1) ?? [];
    const target =
      this.client.entities.get(entity.fields.target) ?? this.#sites.get(keyOf({ x, y }))?.entity;
    if (!target || !this.names.isMine(target) || this.names.isMine(entity)) return false;
    return !entity.team || entity.team !== target.team;
  }

  /** @param {Piece} piece */
  #occupy(piece) {
    this.#sites.set(keyOf(piece.entity), piece);
    // A gate of the map is drawn as the entity that holds it, while that is in view.
    const gate = piece.look === GATE && this.gates.find((at) => apart(at, piece) < GATE.size);
    if (gate) gate.entity = piece.entity.id;
  }

  /** @param {Piece} piece */
  #vacate(piece) {
    const key = keyOf(piece.entity);
    if (this.#sites.get(key) === piece) this.#sites.delete(key);
  }

  /** @param {Entity} entity */
  #add(entity) {
    const piece = this.#spare.pop() ?? new Piece();
    Object.assign(piece, {
      index: this.pieces.push(piece) - 1,
      track: undefined,
      heading: NaN,
      pixels: 0,
    });
    this.#byId.set(entity.id, piece);
    return piece;
  }

  /** @param {number} id */
  #remove(id) {
    const piece = this.#byId.get(id);
    const last = piece && this.pieces.pop();
    if (!piece || !last) return;
    if (last !== piece) this.pieces[(last.index = piece.index)] = last;
    if (piece.track) this.revision++;
    this.#vacate(piece);
    this.#byId.delete(id);
    this.#spare.push(piece);
  }

  /**
   * Moves every piece, and adds those in sight to the stage's batches.
   * @param {Stage} stage
   * @param {Camera} camera
   * @param {number} time
   * @param {number} elapsedMs
   */
  arrange(stage, camera, time, elapsedMs) {
    const box = camera.box(3 + camera.span / 40);
    const turn = 1 - Math.exp(-elapsedMs / TURN_MS);
    const inSight = (/** @type {Point} */ { x, y }) =>
      x > box.left && x < box.right && y > box.top && y < box.bottom;
    this.#arrangeBlocks(stage, camera);
    for (const gate of this.gates) {
      if (inSight(gate) && !this.#byId.has(gate.entity)) {
        this.#arrangeGate(stage, gate, camera.scaleAt(gate.y));
      }
    }
    for (const piece of this.pieces) {
      if (piece.look.role === "mover" || piece.track) this.#move(piece, time, turn);
      piece.pixels = inSight(piece)
        ? this.#arrangePiece(stage, piece, camera.scaleAt(piece.y), time)
        : 0;
    }
  }

  /**
   * @param {Piece} piece
   * @param {number} time
   * @param {number} turn The share of a turn to make in this frame.
   */
  #move(piece, time, turn) {
    const { track } = piece;
    this.client.motion.position(piece.entity, time, piece);
    if (piece.docked) {
      // Those inside a place stand in a fan before it, where they can be seen and picked.
      const angle = 0.5 + (piece.entity.id % 5) * 0.53;
      const reach = 0.5 + 0.55 * (this.#sites.get(keyOf(piece.entity))?.size ?? 0.5);
      piece.x += Math.cos(angle) * reach;
      piece.y += Math.sin(angle) * reach;
      piece.heading = angle + Math.PI;
    }
    if (!track) return;
    const { path } = track;
    const from = 3 * track.segmentAt(time);
    if (from + 3 === path.length) return;
    const across = path[from + 3] - path[from];
    const down = path[from + 4] - path[from + 1];
    if (!across && !down) return;
    const wanted = Math.atan2(down, across);
    const off = wanted - piece.heading;
    piece.heading = Number.isNaN(off)
      ? wanted
      : piece.heading + (off - 2 * Math.PI * Math.round(off / (2 * Math.PI))) * turn;
  }

  /**
   * @param {Stage} stage
   * @param {Piece} piece
   * @param {number} scale
   * @param {number} time
   * @returns {number} How wide it is on screen.
   */
  #arrangePiece({ figures, decals, territory, icons }, piece, scale, time) {
    const { look, colour, track } = piece;
    const { role } = look;
    if (role === "territory") {
      territory.add(DECAL.tile, piece, Math.max(0.5, 1 / scale), colour, 0.85);
      return scale;
    }
    const atRest = role === "mover" ? 1 : BUILDING_HEADING;
    const heading = Number.isNaN(piece.heading) ? atRest : piece.heading;
    if (scale >= SIMPLE_SCALE) {
      const shrink = piece.docked && !piece.fighting ? 0.7 : 1;
      const size = piece.size * shrink * Math.max(1, Math.sqrt(22 / scale));
      const model = scale >= FIGURE_SCALE ? look.figure : look.simple;
      const walking = track && time < track.arrival ? 1 : 0;
      figures.batches[model].add(piece.x, piece.y, size, heading, colour, colour, 1, walking);
      if (role === "town") territory.add(DECAL.disc, piece, size * 0.95 + 0.4, colour, 0.6);
      else if (piece.mine) decals.add(DECAL.disc, piece, size * 0.62, OWN_MARK, 0.9);
      decals.add(DECAL.shadow, piece, size * (role === "mover" ? 0.45 : 0.62), 0, 0.3);
      if (piece.fighting) icons.add(ICON.swords, piece, 24, HOSTILE, 0, size * scale + 10);
      return size * scale;
    }
    if (piece.docked || (role === "site" && scale < SITE_SCALE && !piece.mine)) return 0;
    const pixels = ICON_PIXELS[role] * (piece.mine ? 1.3 : Math.min(1, 0.55 + scale / 10));
    icons.add(track ? ICON.arrow : look.icon, piece, pixels, colour, track ? heading : 0);
    return pixels;
  }

  /**
   * @param {Stage} stage
   * @param {Point} gate
   * @param {number} scale
   */
  #arrangeGate({ figures, icons }, gate, scale) {
    if (scale >= SIMPLE_SCALE) {
      figures.batches.gate.add(gate.x, gate.y, GATE.size, BUILDING_HEADING, GATE.colour, 0, 1, 0);
    } else icons.add(GATE.icon, gate, Math.min(20, 11 + 3 * scale), GATE.colour);
  }

  /**
   * From afar, a block is tinted for the team that holds it, and has a mark that grows with its
   * crowd.
   * @param {Stage} stage
   * @param {Camera} camera
   */
  #arrangeBlocks({ territory, icons }, camera) {
    const { size, origin } = this.client.blockGrid;
    const { pitch } = this.map.layout;
    for (const block of this.client.blocks.values()) {
      const at = {
        x: (origin[0] + (block.x + 0.5) * size) * pitch.x,
        y: (origin[1] + (block.y + 0.5) * size) * pitch.y,
      };
      const colour = this.names.colour(block);
      let count = 0;
      for (const kind in block.counts) count += block.counts[kind];

      if (colour === undefined) continue;
      territory.add(DECAL.shadow, at, size * 0.7, colour, Math.min(0.26, 0.06 * Math.sqrt(count)));
      const pixels = Math.min(20, size * camera.scale * 0.075 * Math.sqrt(count));
      // Off the middle, or the marks would stand in rows.
      at.x += (noise(block.x, block.y) - 0.5) * size * 0.5;
      at.y += (noise(block.y, block.x, 1) - 0.5) * size * 0.5;
      if (pixels >= MIN_CROWD_PIXELS && at.x < camera.bounds.right && at.y < camera.bounds.bottom) {
        icons.add(ICON.castle, at, pixels, colour);
      }
    }
  }

  /**
   * @param {Camera} camera
   * @param {Point} pixel
   * @returns {Piece | undefined} What was drawn there. Territory gives way to what stands on it.
   */
  pick(camera, pixel) {
    let nearest;
    let least = Infinity;
    for (const piece of this.pieces) {
      if (!piece.pixels) continue;
      const at = camera.toScreen(piece);
      const flat = piece.look.role === "territory";
      const lift = flat || camera.scaleAt(piece.y) < SIMPLE_SCALE ? 0 : piece.pixels * 0.15;
      const reach = flat ? piece.pixels / 2 : Math.max(PICK_PIXELS, piece.pixels * 0.55);
      const off = Math.hypot(at.x - pixel.x, at.y - lift - pixel.y) / reach;
      if (off < 1 && off + Number(flat) < least) [nearest, least] = [piece, off + Number(flat)];
    }
    return nearest;
  }
}
