// The lines that a navmesh needs beside its ground: the outlines of gates, and off-mesh links.
import { covers } from "../client/map.js";
import { apart } from "./camera.js";
import { outline } from "./raster.js";

/** @import { Point } from "../client/layout.js" */
/** @import { GameMap } from "../client/map.js" */
/** @import { Lines } from "./render/lines.js" */

const GATE = 0xffb347;
const LINK = 0xffffff;
const BLOCKED_LINK = 0xc0261b;
/** A link bows to one side, as a jump is drawn, so that it is not taken for a march line. */
const BOW = 0.18;
const ARC_STEPS = 12;
/** @type {WeakMap<object, Point[][]>} By gate, since finding one reads the whole mesh. */
const outlines = new WeakMap();

/**
 * @param {Point} from
 * @param {Point} to
 */
const arc = (from, to) =>
  Array.from({ length: ARC_STEPS + 1 }, (_, step) => {
    const share = step / ARC_STEPS;
    const aside = 4 * BOW * share * (1 - share);
    return {
      x: from.x + (to.x - from.x) * share + (to.y - from.y) * aside,
      y: from.y + (to.y - from.y) * share - (to.x - from.x) * aside,
    };
  });

/**
 * @param {Point} tip
 * @param {Point} before
 * @param {number} size
 */
function arrowhead(tip, before, size) {
  const back = Math.atan2(before.y - tip.y, before.x - tip.x);
  const barb = (/** @type {number} */ turn) => ({
    x: tip.x + size * Math.cos(back + turn),
    y: tip.y + size * Math.sin(back + turn),
  });
  return [barb(-0.5), tip, barb(0.5)];
}

/**
 * @param {Lines} lines Is cleared first.
 * @param {GameMap} map
 */
export function markMesh(lines, { mesh, objects, terrains, tiles }) {
  lines.batch.clear();
  if (!mesh) return;
  for (const gate of objects.filter(({ role }) => role === "gate")) {
    const edges = outlines.get(gate) ?? outline(mesh, (x) => covers(gate, { x, y: 0 }));
    outlines.set(gate, edges);
    for (const edge of edges) lines.add(edge, GATE);
  }
  mesh.links.forEach((link, index) => {
    const [from, to] = [link.from, link.to].map(([x, y]) => ({ x, y }));
    const open = terrains[tiles[tiles.length - mesh.links.length + index]]?.cost;
    const points = arc(from, to);
    const size = Math.min(1.5, apart(from, to) / 4);
    const heads = [arrowhead(to, points[ARC_STEPS - 1], size)];
    if (link.two_way) heads.push(arrowhead(from, points[1], size));
    for (const line of [points, ...heads]) lines.add(line, open ? LINK : BLOCKED_LINK);
  });
}
