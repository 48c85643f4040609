// Smooth positions. When the server corrects an entity, it glides to its new course.
import { Track } from "./plan.js";

/** @import { Layout, Point } from "./layout.js" */
/** @import { Entity, Plan } from "./protocol.js" */

const EASE_MS = 300;
/** A longer jump is a teleport, and is shown as one. */
const MAX_EASED = 10;

export class Motion {
  /** @type {WeakMap<Entity, Track>} */
  #tracks = new WeakMap();
  /** @type {Map<number, Point & { since: number }>} How far off its course each one is drawn. */
  #offsets = new Map();

  /**
   * @param {Layout | undefined} layout While there is none, nothing has a position.
   * @param {import("./clock.js").Clock} clock
   */
  constructor(layout, clock) {
    this.layout = layout;
    this.clock = clock;
  }

  /**
   * @param {Entity} entity
   * @returns {Track | undefined} Nothing unless it is moving.
   */
  track(entity) {
    if (!entity.plan || !this.layout) return undefined;
    let track = this.#tracks.get(entity);
    if (!track) this.#tracks.set(entity, (track = new Track(this.layout, entity.plan, entity.fix)));
    return track;
  }

  /**
   * Where to draw an entity, on the plane.
   * @param {Entity} entity
   * @param {number} [time] Game time; the present by default.
   * @param {Point} [out] Is filled in and returned.
   * @returns {Point | undefined} Nothing if it is off the map.
   */
  position(entity, time = this.clock.now(), out = { x: 0, y: 0 }) {
    if (!this.#exact(entity, time, out)) return undefined;
    const offset = this.#offsets.get(entity.id);
    if (!offset) return out;
    const left = 1 - (this.clock.local() - offset.since) / EASE_MS;
    if (left <= 0) {
      this.#offsets.delete(entity.id);
      return out;
    }
    out.x += offset.x * left * left;
    out.y += offset.y * left * left;
    return out;
  }

  /**
   * The tile that an entity is on, or its point on a navmesh.
   * @param {Entity} entity
   * @param {number} [time]
   */
  tile(entity, time = this.clock.now()) {
    const at = this.#exact(entity, time, { x: 0, y: 0 });
    return at && this.layout?.fromPlane(at);
  }

  /**
   * @param {Entity} entity
   * @param {number} time
   * @param {Point} out
   */
  #exact(entity, time, out) {
    if (entity.plan) return this.track(entity)?.positionAt(time, out);
    if (entity.x === undefined || !this.layout) return undefined;
    return Object.assign(out, this.layout.toPlane(/** @type {Point} */ (entity)));
  }

  /**
   * Starts `after` from wherever `before` is drawn.
   * @param {Entity} before
   * @param {Entity} after
   */
  ease(before, after) {
    const sameCourse = before.plan === after.plan && before.fix === after.fix;
    if (sameCourse && before.x === after.x && before.y === after.y && before.id === after.id) {
      const track = this.#tracks.get(before);
      if (track) this.#tracks.set(after, track);
      return;
    }
    const time = this.clock.now();
    const from = this.position(before, time);
    const to = this.#exact(after, time, { x: 0, y: 0 });
    const x = from && to ? from.x - to.x : 0;
    const y = from && to ? from.y - to.y : 0;
    const distance = Math.hypot(x, y);
    if (distance > 0 && distance <= MAX_EASED) {
      this.#offsets.set(after.id, { x, y, since: this.clock.local() });
    } else this.forget(after.id);
  }

  /** @param {number} id */
  forget(id) {
    this.#offsets.delete(id);
  }
}

/**
 * A plan along a route, for a prediction or a preview.
 * @param {{ tiles: Point[], costs: number[] }} route From `GameMap.route`.
 * @param {number} speed A tile of cost c takes c / speed seconds.
 * @param {number} start
 * @returns {Plan}
 */
export const planAlong = ({ tiles, costs }, speed, start) => ({
  start,
  points: tiles.map(({ x, y }, i) => [x, y, Math.round((costs[i] * 1000) / speed)]),
});
