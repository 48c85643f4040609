// A navmesh as fine squares, so that it is drawn like any other map.
import { Layout } from "../client/layout.js";

/** @import { Point } from "../client/layout.js" */
/** @import { Mesh } from "../client/map.js" */

const MAX_CELLS = 1024;

export class Raster {
  layout = new Layout("square8");

  /** @param {Mesh} mesh */
  constructor(mesh) {
    const { min, max } = (this.mesh = mesh);
    const side = Math.max(max.x - min.x, max.y - min.y);
    const margin = side * 0.04;
    this.cell = Math.max((side + 2 * margin) / MAX_CELLS, Math.min(0.25, side / 128));
    this.origin = { x: min.x - margin, y: min.y - margin };
    this.width = Math.ceil((max.x + margin - this.origin.x) / this.cell);
    this.height = Math.ceil((max.y + margin - this.origin.y) / this.cell);
  }

  /**
   * The squares whose middles some faces cover.
   * @param {(face: number) => boolean} wanted
   * @param {(x: number, y: number, length: number, face: number) => void} visit Gets each run.
   */
  eachRun(wanted, visit) {
    const { mesh, origin, cell } = this;
    mesh.faces.forEach((face, triangle) => {
      if (!wanted(face)) return;
      const corners = mesh.triangles.slice(3 * triangle, 3 * triangle + 3).map((vertex) => ({
        x: (mesh.vertices[2 * vertex] - origin.x) / cell,
        y: (mesh.vertices[2 * vertex + 1] - origin.y) / cell,
      }));
      const [top, middle, bottom] = corners.sort((a, b) => a.y - b.y);
      for (let y = Math.ceil(top.y); y < bottom.y; y++) {
        const one = crossing(top, bottom, y);
        const other = y < middle.y ? crossing(top, middle, y) : crossing(middle, bottom, y);
        const left = Math.ceil(Math.min(one, other));
        const length = Math.ceil(Math.max(one, other)) - left;
        if (length > 0) visit(left, y, length, face);
      }
    });
  }
}

/**
 * The x at which an edge crosses a row.
 * @param {Point} a
 * @param {Point} b
 * @param {number} y
 */
const crossing = (a, b, y) => a.x + ((b.x - a.x) * (y - a.y)) / (b.y - a.y);

/**
 * The edges round some faces: those that only one of their triangles has.
 * @param {Mesh} mesh
 * @param {(face: number) => boolean} wanted
 * @returns {Point[][]}
 */
export function outline({ faces, triangles, vertices }, wanted) {
  /** @type {Map<number, number[]>} */
  const edges = new Map();
  triangles.forEach((from, i) => {
    if (!wanted(faces[Math.floor(i / 3)])) return;
    const to = triangles[i % 3 === 2 ? i - 2 : i + 1];
    const key = Math.min(from, to) * vertices.length + Math.max(from, to);
    if (!edges.delete(key)) edges.set(key, [from, to]);
  });
  return [...edges.values()].map((ends) =>
    ends.map((vertex) => ({ x: vertices[2 * vertex], y: vertices[2 * vertex + 1] })),
  );
}
