// A camera that looks north and down at the plane. It tilts as it comes closer, so what it sees is
// a trapezoid. Screen positions are CSS pixels from the top left.

/** @import { Point } from "../client/layout.js" */
/** @typedef {{ left: number, top: number, right: number, bottom: number }} Box */

const FOCAL = 3.2; // the cotangent of half the field of view
const MIN_SPAN = 3;
const NEAR_TILT = 0.86;
const FAR_TILT = 0.22; // radians from straight down
const EASE_MS = 90;

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

/**
 * From 0 at `low` to 1 at `high`, with no sudden start or stop.
 * @param {number} low
 * @param {number} high
 * @param {number} value
 */
export function smoothstep(low, high, value) {
  const share = clamp((value - low) / (high - low), 0, 1);
  return share * share * (3 - 2 * share);
}

/**
 * @param {Point} a
 * @param {Point} b
 */
export const apart = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

/** @param {Box} box */
export const middleOf = (box) => ({ x: (box.left + box.right) / 2, y: (box.top + box.bottom) / 2 });

/**
 * Clockwise from the top left.
 * @param {Box} box
 */
export const cornersOf = ({ left, top, right, bottom }) => [
  { x: left, y: top },
  { x: right, y: top },
  { x: right, y: bottom },
  { x: left, y: bottom },
];

export class Camera {
  width = 1;
  height = 1;
  x = 0;
  y = 0;
  /** How many units of the plane lie across the middle of the screen. */
  span = 40;
  sin = 0;
  cos = 1;
  distance = 1;
  /** Pixels to a unit, at the middle of the screen. */
  scale = 1;
  #goal = { x: 0, y: 0, span: 40 };
  /** @type {Point | undefined} The pixel that stays put while zooming. */
  #pivot;

  /** @param {Box} bounds The map. */
  constructor(bounds) {
    this.bounds = bounds;
  }

  /** The span that shows the whole map. */
  get maxSpan() {
    const { left, top, right, bottom } = this.bounds;
    return 1.15 * Math.max(MIN_SPAN, right - left, ((bottom - top) * this.width) / this.height);
  }

  /** Its numbers, as `project` in the shaders wants them. */
  get lens() {
    return [this.sin, this.cos, this.distance, (2 * this.scale * this.distance) / this.height];
  }

  /**
   * @param {number} width
   * @param {number} height
   */
  resize(width, height) {
    this.width = Math.max(1, width);
    this.height = Math.max(1, height);
    this.#focus();
  }

  #focus() {
    const far = smoothstep(Math.log(25), Math.log(900), Math.log(this.span));
    const tilt = NEAR_TILT + (FAR_TILT - NEAR_TILT) * far;
    this.sin = Math.sin(tilt);
    this.cos = Math.cos(tilt);
    this.scale = this.width / this.span;
    this.distance = (FOCAL * this.height) / 2 / this.scale;
  }

  /**
   * Glides to a place.
   * @param {Point} point
   * @param {number} [span]
   */
  flyTo({ x, y }, span = this.#goal.span) {
    const { left, top, right, bottom } = this.bounds;
    span = clamp(span, MIN_SPAN, this.maxSpan);
    this.#goal = { x: clamp(x, left, right), y: clamp(y, top, bottom), span };
    this.#pivot = undefined;
  }

  /**
   * @param {Point} point
   * @param {number} [span]
   */
  jumpTo(point, span = this.span) {
    this.flyTo(point, span);
    Object.assign(this, this.#goal);
    this.#focus();
  }

  /**
   * Moves the ground that is under one pixel to another.
   * @param {Point} from
   * @param {Point} to
   */
  drag(from, to) {
    const held = this.toGround(from);
    const under = this.toGround(to);
    this.jumpTo({ x: this.x + held.x - under.x, y: this.y + held.y - under.y });
  }

  /**
   * @param {number} right In screen widths.
   * @param {number} down
   */
  nudge(right, down) {
    this.flyTo({ x: this.#goal.x + right * this.span, y: this.#goal.y + down * this.span });
  }

  /**
   * @param {number} factor Above 1 to see more.
   * @param {Point} [pivot]
   */
  zoom(factor, pivot) {
    this.flyTo(this.#goal, this.#goal.span * factor);
    this.#pivot = pivot;
  }

  /** @param {number} elapsedMs */
  advance(elapsedMs) {
    const share = 1 - Math.exp(-elapsedMs / EASE_MS);
    const goal = this.#goal;
    const pivot = this.#pivot;
    const held = pivot && this.toGround(pivot);
    this.span *= (goal.span / this.span) ** share;
    this.#focus();
    if (held) {
      const under = this.toGround(pivot);
      const { left, top, right, bottom } = this.bounds;
      goal.x = this.x = clamp(this.x + held.x - under.x, left, right);
      goal.y = this.y = clamp(this.y + held.y - under.y, top, bottom);
    }
    this.x += (goal.x - this.x) * share;
    this.y += (goal.y - this.y) * share;
  }

  /**
   * Pixels to a unit, at a distance down the plane. Negative behind the camera.
   * @param {number} y
   */
  scaleAt(y) {
    return (this.scale * this.distance) / (this.distance - (y - this.y) * this.sin);
  }

  /**
   * @param {Point} point
   * @returns {Point}
   */
  toScreen({ x, y }) {
    const scale = this.scaleAt(y);
    return {
      x: this.width / 2 + (x - this.x) * scale,
      y: this.height / 2 + (y - this.y) * this.cos * scale,
    };
  }

  /**
   * @param {Point} pixel
   * @returns {Point}
   */
  toGround(pixel) {
    const down = (clamp(pixel.y, -this.height / 4, 2 * this.height) - this.height / 2) / this.scale;
    const y = this.y + down / (this.cos + (down * this.sin) / this.distance);
    return { x: this.x + (pixel.x - this.width / 2) / this.scaleAt(y), y };
  }

  /** The ground under the corners of the screen, clockwise from the top left. */
  corners() {
    const screen = { left: 0, top: 0, right: this.width, bottom: this.height };
    return cornersOf(screen).map((pixel) => this.toGround(pixel));
  }

  /**
   * @param {number} margin
   * @returns {Box} All that is in sight, and a margin.
   */
  box(margin) {
    const [left, right, near] = this.corners();
    return {
      left: left.x - margin,
      top: left.y - margin,
      right: right.x + margin,
      bottom: near.y + margin,
    };
  }
}

/**
 * @param {Box} outer
 * @param {Box} inner
 */
export const encloses = (outer, inner) =>
  outer.left <= inner.left &&
  outer.top <= inner.top &&
  outer.right >= inner.right &&
  outer.bottom >= inner.bottom;

/**
 * @param {Box} a
 * @param {Box} b
 */
export const overlaps = (a, b) =>
  a.left < b.right && a.right > b.left && a.top < b.bottom && a.bottom > b.top;
