// Where a plan puts an entity at any time.

/** @import { Layout, Point } from "./layout.js" */
/** @import { Fix, Plan } from "./protocol.js" */

/** A plan and its correction, laid out on the plane. */
export class Track {
  #segment = 0;

  /**
   * @param {Layout} layout
   * @param {Plan} plan
   * @param {Fix} [fix]
   */
  constructor(layout, plan, fix) {
    const from = fix && plan.points[fix.segment];
    const to = (fix && plan.points[fix.segment + 1]) ?? from;
    /** @type {(after: number) => number} */
    let timeOf = (after) => plan.start + after;
    if (fix && from && to) {
      const reached = from[2] + (to[2] - from[2]) * fix.progress;
      // At a pace of 0 it stands still, as if the rest of the way took for ever.
      timeOf = (after) => fix.time + (after - reached) / Math.max(fix.pace, 1e-12);
    }
    /** The waypoints, each with the game time at which it is reached. */
    this.points = plan.points.map(([x, y, after]) => {
      const at = layout.toPlane({ x, y });
      return { x: at.x, y: at.y, time: timeOf(after) };
    });
    this.departure = this.points[0].time;
    this.arrival = this.points[this.points.length - 1].time;
  }

  /**
   * The index of the last waypoint reached, or 0. Quickest when times are asked for in order.
   * @param {number} time
   */
  segmentAt(time) {
    const { points } = this;
    let segment = points[this.#segment].time <= time ? this.#segment : 0;
    while (segment + 1 < points.length && points[segment + 1].time <= time) segment++;
    return (this.#segment = segment);
  }

  /**
   * @param {number} time
   * @param {Point} out Is filled in and returned.
   */
  positionAt(time, out) {
    const segment = this.segmentAt(time);
    const from = this.points[segment];
    const to = this.points[segment + 1] ?? from;
    const share = to === from || time <= from.time ? 0 : (time - from.time) / (to.time - from.time);
    out.x = from.x + (to.x - from.x) * share;
    out.y = from.y + (to.y - from.y) * share;
    return out;
  }
}
