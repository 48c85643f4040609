// The map, which needs no login, and short routes over it.
import { Layout } from "./layout.js";
import { findRoute } from "./route.js";

/** @import { Point } from "./layout.js" */
/** @typedef {{ name: string, cost: number }} Terrain A cost of 0 blocks. */
/** @typedef {(path: string) => Promise<Response>} Http Gets a path, such as "map.json". */

/**
 * @typedef {object} Mesh Face f counts as tile (f, 0), in `tiles`, `spans` and events.
 * @property {Point} min
 * @property {Point} max
 * @property {number[]} vertices
 * @property {number[]} triangles
 * @property {number[]} faces Of each triangle.
 * @property {{ from: number[], to: number[], two_way: boolean }[]} links The last faces, in order.
 */

/**
 * @typedef {object} MapObject
 * @property {string} name
 * @property {string} role "region", "gate" or "dock".
 * @property {string} [level]
 * @property {number} x
 * @property {number} y
 * @property {number[]} spans x, y and length for each run of its tiles.
 */

/** The terrains of a navmesh whose server names none. */
const PLAIN_MESH = [
  { name: "void", cost: 0 },
  { name: "ground", cost: 1 },
];

/**
 * @param {string | URL} server Such as "http://localhost:8080".
 * @returns {Http}
 */
export const http = (server) => (path) => fetch(new URL(path, server), { cache: "no-cache" });

/** @param {Response | undefined} response */
function revisionOf(response) {
  const header = response?.headers.get("Marchland-Revision");
  return header ? Number(header) : undefined;
}

export class GameMap {
  /** @type {{ description?: number, tiles?: number }} Of the files, as they were fetched. */
  revisions = {};

  /**
   * @param {string | URL | Http} server Such as "http://localhost:8080".
   * @param {string} [name] One of the game's `maps`, as it was drawn, in place of the main one.
   * @returns {Promise<GameMap>}
   */
  static async load(server, name) {
    const get = async (/** @type {string} */ file) => {
      const path = name === undefined ? file : `maps/${encodeURIComponent(name)}/${file}`;
      const response = await (typeof server === "function" ? server : http(server))(path);
      if (!response.ok) throw new Error(`${response.url || path} answered ${response.status}`);
      return response;
    };
    const described = await get("map.json");
    const description = await described.json();
    const tiled =
      description.width || description.face_count ? await get("terrain.bin") : undefined;
    const map = new GameMap(description, tiled && new Uint8Array(await tiled.arrayBuffer()));
    map.revisions = { description: revisionOf(described), tiles: revisionOf(tiled) };
    return map;
  }

  /**
   * @param {any} description The content of /map.json.
   * @param {Uint8Array} [tiles] That of /terrain.bin. Without it, a navmesh is all plain ground.
   */
  constructor(description, tiles = new Uint8Array()) {
    const { shape, stagger, width = 0, height = 0, min, max, vertices, triangles } = description;
    const count = vertices ? (description.face_count ?? 1) : width * height;
    if (vertices && !tiles.length) tiles = new Uint8Array(count).fill(1);
    if (tiles.length !== count) {
      const size = vertices ? `has ${count} faces` : `is ${width} by ${height}`;
      throw new Error(`the terrain has ${tiles.length} tiles, but the map ${size}`);
    }
    this.layout = new Layout(shape, stagger);
    /** @type {number} */
    this.width = width;
    /** @type {number} */
    this.height = height;
    this.tiles = tiles;
    /** @type {Terrain[]} */
    this.terrains = description.terrains ?? (vertices ? PLAIN_MESH : []);
    /** @type {MapObject[]} */
    this.objects = description.objects ?? [];
    /** @type {Mesh | undefined} */
    this.mesh = vertices && {
      min: { x: min[0], y: min[1] },
      max: { x: max[0], y: max[1] },
      vertices,
      triangles,
      faces: description.faces ?? Array(triangles.length / 3).fill(0),
      links: description.links ?? [],
    };
  }

  /**
   * @param {Point} tile Or a point of a navmesh.
   * @returns {Terrain | undefined} Nothing outside the map's rectangle, or off the mesh.
   */
  terrain({ x, y }) {
    if (this.mesh) return this.terrains[this.tiles[faceAt(this.mesh, x, y)]];
    const inside = x >= 0 && y >= 0 && x < this.width && y < this.height;
    return inside ? this.terrains[this.tiles[y * this.width + x]] : undefined;
  }

  /**
   * The regions, gates and docks on a tile.
   * @param {Point} tile Or a point of a navmesh.
   */
  objectsAt(tile) {
    const { mesh, objects } = this;
    const at = mesh && objects.length ? { x: faceAt(mesh, tile.x, tile.y), y: 0 } : tile;
    return objects.filter((object) => covers(object, at));
  }

  /**
   * A cheapest route by the terrain, as a preview: the server knows of more obstacles, and has the
   * last word. Nothing if none was found within the budget, and on a navmesh.
   * @param {Point} from
   * @param {Point} to
   * @param {import("./route.js").RouteOptions} [options]
   */
  route(from, to, options = {}) {
    if (this.mesh) return undefined;
    return this.terrain(from) && this.terrain(to) && findRoute(this, from, to, options);
  }
}

/**
 * The face under a point, or -1. It tries each triangle in turn.
 * @param {Mesh} mesh
 * @param {number} x
 * @param {number} y
 */
function faceAt({ vertices, triangles, faces }, x, y) {
  /** @type {(from: number, to: number) => number} Which side of an edge the point is on. */
  const side = (from, to) => {
    const a = 2 * triangles[from];
    const b = 2 * triangles[to];
    return (vertices[a] - x) * (vertices[b + 1] - y) - (vertices[b] - x) * (vertices[a + 1] - y);
  };
  for (let i = 0; i < triangles.length; i += 3) {
    const a = side(i, i + 1);
    const b = side(i + 1, i + 2);
    const c = side(i + 2, i);
    if (Math.min(a, b, c) >= 0 || Math.max(a, b, c) <= 0) return faces[i / 3];
  }
  return -1;
}

/**
 * @param {MapObject} object
 * @param {Point} tile
 */
export function covers({ spans }, { x, y }) {
  for (let i = 0; i < spans.length; i += 3) {
    if (spans[i + 1] === y && x >= spans[i] && x < spans[i] + spans[i + 2]) return true;
  }
  return false;
}
