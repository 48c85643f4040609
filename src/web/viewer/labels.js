// Names over the map. The most important are placed first, and none overlaps another.
import { overlaps } from "./camera.js";
import { css } from "./names.js";
import { fit, pixelRatio } from "./stage.js";
import { duration } from "./ui/format.js";

/** @import { Point } from "../client/layout.js" */
/** @import { Box, Camera } from "./camera.js" */
/** @import { Landscape } from "./landscape.js" */
/** @import { Piece, Scene } from "./scene.js" */

const MAX_LABELS = 48;
const MAX_CHARACTERS = 22;
/** The least pixels to a tile at which towns and gates are named. */
const TOWN_SCALE = 13;
const GATE_SCALE = 3;
/** A region is named while it is between these widths on screen, in pixels. */
const MIN_REGION = 110;
const MAX_REGION = 900;
const SERIF = '"Palatino Linotype", Palatino, Georgia, "Liberation Serif", serif';
const SANS = '"Segoe UI", Roboto, "Helvetica Neue", "Liberation Sans", sans-serif';

/** @param {string} text */
const shorten = (text) =>
  text.length > MAX_CHARACTERS ? `${[...text].slice(0, MAX_CHARACTERS - 1).join("")}…` : text;

export class Labels {
  /** @type {Box[]} */
  #placed = [];

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Camera} camera
   */
  constructor(canvas, camera) {
    this.canvas = canvas;
    this.camera = camera;
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  }

  /**
   * @param {Scene} scene
   * @param {Landscape} landscape
   * @param {number} time
   */
  draw(scene, landscape, time) {
    const { context, camera } = this;
    fit(this.canvas, camera);
    context.setTransform(pixelRatio(), 0, 0, pixelRatio(), 0, 0);
    context.clearRect(0, 0, camera.width, camera.height);
    Object.assign(context, {
      textAlign: "center",
      textBaseline: "middle",
      lineJoin: "round",
      font: `600 12px ${SANS}`,
    });
    this.#placed.length = 0;
    for (const piece of scene.pieces) {
      if (piece.pixels && (piece.mine || piece.hostile)) this.#name(piece, scene, time);
    }
    for (const piece of camera.scale >= TOWN_SCALE ? scene.pieces : []) {
      if (piece.pixels && !piece.mine && piece.look.role === "town") this.#name(piece, scene, time);
    }
    if (camera.scale >= GATE_SCALE) {
      for (const gate of scene.gates) this.plate(gate.name, gate, 12 + camera.scale / 2, 0xcdb583);
    }
    landscape.regions.forEach((regions, rank) => {
      for (const region of regions) {
        const pixels = Math.sqrt(region.area) * camera.scale;
        if (pixels > MIN_REGION && pixels < MAX_REGION) {
          this.#region(region.name, landscape.map.layout.toPlane(region), rank);
        }
      }
    });
  }

  /**
   * @param {Piece} piece
   * @param {Scene} scene
   * @param {number} time
   */
  #name(piece, { names }, time) {
    if (this.#placed.length >= MAX_LABELS) return;
    const { entity, track, look } = piece;
    const below = 9 + piece.pixels * 0.42;
    if (track) this.plate(duration(track.arrival - time), piece, below, piece.colour);
    else if (look.role === "town") {
      const named = entity.fields.name || entity.owner === undefined;
      const name = named ? names.describe(entity) : names.of(entity.owner ?? 0);
      this.plate(name, piece, below, piece.colour);
    }
  }

  /**
   * Takes room on the screen, if it is free.
   * @param {Point} middle
   * @param {string} text
   * @param {number} height
   */
  #claim({ x, y }, text, height) {
    const { width, height: bottom } = this.camera;
    if (!text || x < 0 || y < 0 || x > width || y > bottom || this.#placed.length >= MAX_LABELS) {
      return undefined;
    }
    const half = this.context.measureText(text).width / 2 + 8;
    const box = { left: x - half, top: y - height / 2, right: x + half, bottom: y + height / 2 };
    if (this.#placed.some((other) => overlaps(other, box))) return undefined;
    this.#placed.push(box);
    return box;
  }

  /**
   * @param {string} name
   * @param {Point} at On the plane.
   * @param {number} below In pixels.
   * @param {number} colour
   */
  plate(name, at, below, colour) {
    if (this.camera.scaleAt(at.y) <= 0) return;
    const { context } = this;
    const { x, y } = this.camera.toScreen(at);
    const text = shorten(name);
    const box = this.#claim({ x, y: y + below }, text, 18);
    if (!box) return;
    context.beginPath();
    context.roundRect(box.left, box.top, box.right - box.left, 18, 9);
    Object.assign(context, { fillStyle: "#111a26d9", strokeStyle: css(colour), lineWidth: 1.5 });
    context.fill();
    context.stroke();
    context.fillStyle = "#fff";
    context.fillText(text, x, y + below + 0.5);
  }

  /**
   * @param {string} name
   * @param {Point} at
   * @param {number} rank
   */
  #region(name, at, rank) {
    if (this.camera.scaleAt(at.y) <= 0) return;
    const { context } = this;
    const middle = this.camera.toScreen(at);
    const size = rank ? 15 : 22;
    const text = shorten(rank ? name : name.toUpperCase());
    context.save();
    Object.assign(context, {
      font: `${rank ? "italic" : "bold"} ${size}px ${SERIF}`,
      letterSpacing: rank ? "1px" : "4px",
    });
    if (this.#claim(middle, text, size)) {
      Object.assign(context, { strokeStyle: "#15202bb3", lineWidth: 4, fillStyle: "#fff6dc" });
      context.strokeText(text, middle.x, middle.y);
      context.fillText(text, middle.x, middle.y);
    }
    context.restore();
  }
}
