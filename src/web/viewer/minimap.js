// The whole map in a corner, with the camera's outline and the player's forces.
import { css } from "./names.js";

/** @import { Point } from "../client/layout.js" */
/** @import { Camera } from "./camera.js" */
/** @import { Landscape, Patch } from "./landscape.js" */
/** @import { Piece } from "./scene.js" */

/** In the canvas's own pixels, which are shown at half size. */
const SIDE = 340;
const BORDER = [250, 235, 185];

export class Minimap {
  scale = 1;
  backdrop = new OffscreenCanvas(1, 1);

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Camera} camera
   */
  constructor(canvas, camera) {
    this.camera = camera;
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    /** @param {PointerEvent} event */
    const steer = (event) => {
      if (event.type === "pointerdown") canvas.setPointerCapture(event.pointerId);
      if (!canvas.hasPointerCapture(event.pointerId)) return;
      const { left, top, right, bottom } = camera.bounds;
      const x = left + (event.offsetX / canvas.clientWidth) * (right - left);
      camera.flyTo({ x, y: top + (event.offsetY / canvas.clientHeight) * (bottom - top) });
    };
    canvas.addEventListener("pointerdown", steer);
    canvas.addEventListener("pointermove", steer);
  }

  /** @param {Landscape} landscape */
  show(landscape) {
    const { left, top, right, bottom } = landscape.bounds;
    this.scale = SIDE / Math.max(right - left, bottom - top);
    for (const canvas of [this.context.canvas, this.backdrop]) {
      canvas.width = Math.ceil((right - left) * this.scale);
      canvas.height = Math.ceil((bottom - top) * this.scale);
    }
    this.paint(landscape, landscape.whole);
  }

  /**
   * @param {Landscape} landscape
   * @param {Patch} patch
   */
  paint({ picture, fields, columns, rows }, { x, y, width, height }) {
    const image = new ImageData(width, height);
    const border = (8 * 1.5 * Math.max(columns, rows)) / SIDE;
    for (let row = 0; row < height; row++) {
      const start = 4 * ((y + row) * columns + x);
      image.data.set(picture.data.subarray(start, start + 4 * width), 4 * row * width);
      for (let i = 0; i < 4 * width; i += 4) {
        if (fields.data[start + i + 1] < border) image.data.set(BORDER, 4 * row * width + i);
      }
    }
    const source = new OffscreenCanvas(width, height);
    const context = this.backdrop.getContext("2d");
    const [across, down] = [this.backdrop.width / columns, this.backdrop.height / rows];
    source.getContext("2d")?.putImageData(image, 0, 0);
    // A small map keeps the edges of its tiles.
    const smoothing = { imageSmoothingEnabled: across < 2, imageSmoothingQuality: "high" };
    if (context) Object.assign(context, smoothing);
    context?.drawImage(source, x * across, y * down, width * across, height * down);
  }

  /** @param {Point} point */
  #place({ x, y }) {
    const { left, top } = this.camera.bounds;
    return /** @type {const} */ ([(x - left) * this.scale, (y - top) * this.scale]);
  }

  /** @param {Piece[]} pieces */
  draw(pieces) {
    const { context } = this;
    context.drawImage(this.backdrop, 0, 0);
    context.beginPath();
    for (const corner of this.camera.corners()) context.lineTo(...this.#place(corner));
    context.closePath();
    Object.assign(context, {
      fillStyle: "#ffffff55",
      strokeStyle: "#15202b",
      lineWidth: 4,
      lineJoin: "round",
    });
    context.fill();
    context.stroke();
    for (const piece of pieces) {
      if (!piece.mine && !piece.hostile) continue;
      const [x, y] = this.#place(piece);
      const half = piece.look.role === "town" ? 5 : 3;
      context.fillStyle = piece.hostile ? "#ff3b30" : css(piece.colour);
      context.fillRect(x - half, y - half, 2 * half, 2 * half);
    }
  }
}
