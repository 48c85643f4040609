// How a map looks: the ground of each tile, and pictures of the whole, which are mended in patches
// as the terrain changes.
import { covers } from "../client/map.js";
import { same } from "../client/mirror.js";
import { ground, groundOf } from "./grounds.js";
import { Raster } from "./raster.js";

/** @import { Point } from "../client/layout.js" */
/** @import { GameMap, MapObject } from "../client/map.js" */
/** @import { Box } from "./camera.js" */
/** @import { Cover, Ground } from "./grounds.js" */
/** @typedef {{ width: number, height: number, data: Uint8ClampedArray<ArrayBuffer> }} Picture */
/** @typedef {{ x: number, y: number, width: number, height: number }} Patch Of texels. */

const MAX_PICTURE_SIDE = 2048;
/** Distances are kept in eighths of a texel, in a byte. */
const STEP = 8;
const DIAGONAL = 11;
const FAR = 255;
/** How many texels away a change can show: as far as a distance goes, and one for the slope. */
const REACH = Math.ceil(FAR / STEP) + 1;
/** Changes within one square of this many texels are mended together. */
const CHUNK = 128;

/**
 * The same fraction for the same arguments, with no pattern to it.
 * @param {number} x
 * @param {number} y
 * @param {number} [salt]
 */
export function noise(x, y, salt = 0) {
  let bits = Math.imul(x, 0x27d4eb2d) ^ Math.imul(y, 0x165667b1) ^ Math.imul(salt, 0x61c88647);
  bits = Math.imul(bits ^ (bits >>> 15), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
}

/**
 * Turns zeros among FARs into each texel's distance from the nearest zero.
 * @param {Uint8Array} field
 * @param {number} width
 */
function distanceTransform(field, width) {
  const last = field.length - 1;
  for (const way of [1, -1]) {
    for (let done = width + 1; done <= last; done++) {
      const at = way > 0 ? done : last - done;
      const above = at - way * width;
      const straight = Math.min(field[at - way], field[above]) + STEP;
      const slanted = Math.min(field[above - 1], field[above + 1]) + DIAGONAL;
      field[at] = Math.min(field[at], straight, slanted);
    }
  }
  return field;
}

/** @param {GameMap} map */
const regionsOf = ({ objects }) => objects.filter(({ role }) => role === "region");

export class Landscape {
  /** @type {Ground[]} By terrain. */
  grounds = [];
  #raster;
  /** The map's own array, which is replaced only if it becomes another map. */
  #source;
  #regionObjects;
  #terrainCount;

  /**
   * @param {GameMap} map
   * @param {boolean} afloat Whether a navmesh is sea rather than ground.
   */
  constructor(map, afloat) {
    const raster = (this.#raster = map.mesh && new Raster(map.mesh));
    const grid = raster ?? { ...map, origin: { x: 0, y: 0 }, cell: 1 };
    this.map = map;
    this.#source = map.tiles;
    this.#terrainCount = map.terrains.length;
    this.#regionObjects = regionsOf(map);
    this.afloat = afloat && !!raster;
    this.layout = grid.layout;
    this.width = grid.width;
    this.height = grid.height;
    this.tiles = raster ? new Uint8Array(grid.width * grid.height) : map.tiles;
    /** Where tile (0, 0) is on the plane, and how large a tile is. */
    this.origin = grid.origin;
    this.cell = grid.cell;
    const { origin, cell } = grid;
    const { pitch } = grid.layout;
    /** @type {Box} */
    this.bounds = {
      left: origin.x - (cell * pitch.x) / 2,
      top: origin.y - (cell * pitch.y) / 2,
      right: origin.x + cell * pitch.x * (this.width - 0.5),
      bottom: origin.y + cell * pitch.y * (this.height - 0.5),
    };
    /** Tiles to a texel of the pictures. */
    this.stride = Math.ceil(Math.max(this.width, this.height) / MAX_PICTURE_SIDE);
    this.columns = Math.ceil(this.width / this.stride);
    this.rows = Math.ceil(this.height / this.stride);
    /** @type {Patch} */
    this.whole = { x: 0, y: 0, width: this.columns, height: this.rows };
    /** The regions of each level, the level of the largest first. Their spans are of `tiles`. */
    this.regions = this.#rankRegions();
    this.heights = new Uint8Array(this.columns * this.rows);
    /**
     * Red is the depth of water. Green and blue are the distances to a border of either rank. Alpha
     * is the light on mountains and forests, where 128 is that on level ground.
     */
    this.fields = this.#blank();
    /** The map from far above. */
    this.picture = this.#blank();
    this.grounds = this.#findGrounds();
    raster?.eachRun(() => true, this.#fillRun);
    this.#drawBorders();
    this.#paint(this.whole);
  }

  /** Whether its map still has the shape and size that it was made for. */
  get fits() {
    return this.#source === this.map.tiles;
  }

  /**
   * Takes in the map's terrains and objects.
   * @returns {Patch[]} The parts of the pictures that were painted again.
   */
  revise() {
    const [grounds, regions] = [this.#findGrounds(), regionsOf(this.map)];
    const known = this.#terrainCount;
    const recoloured = !same(grounds.slice(0, known), this.grounds.slice(0, known));
    const redrawn = !same(regions, this.#regionObjects);
    [this.grounds, this.#regionObjects] = [grounds, regions];
    this.#terrainCount = this.map.terrains.length;
    if (redrawn) {
      this.regions = this.#rankRegions();
      this.#drawBorders();
    }
    if (recoloured) {
      this.#raster?.eachRun(() => true, this.#fillRun);
      this.#paint(this.whole);
    }
    return recoloured || redrawn ? [this.whole] : [];
  }

  /** One for every byte, since tiles may be fetched a moment ahead of their terrains. */
  #findGrounds() {
    const grounds = Array(256).fill(ground("plain"));
    this.map.terrains.forEach((terrain, i) => (grounds[i] = groundOf(terrain, this.afloat)));
    // Terrain 0 is the void, which on a navmesh is all that no face covers.
    if (this.#raster) grounds[0] = ground(this.afloat ? "forest" : "rock");
    return grounds;
  }

  /**
   * Takes in changes to the map's terrain.
   * @param {Point[]} changed Tiles; on a navmesh, x is a face.
   * @returns {Patch[]} The parts of the pictures that were painted again.
   */
  update(changed) {
    const { stride } = this;
    /** @type {Map<number, Box>} */
    const chunks = new Map();
    /** @type {(column: number, row: number, length: number) => void} */
    const touch = (column, row, length) => {
      const [left, top, right] = [column, row, column + length - 1].map((n) => (n / stride) | 0);
      const key = Math.floor(top / CHUNK) * MAX_PICTURE_SIDE + Math.floor(left / CHUNK);
      const box = chunks.get(key) ?? { left, top, right, bottom: top };
      chunks.set(key, {
        left: Math.min(box.left, left),
        top: Math.min(box.top, top),
        right: Math.max(box.right, right),
        bottom: Math.max(box.bottom, top),
      });
    };
    if (this.#raster) {
      const faces = new Set(changed.map(({ x }) => x));
      this.#raster.eachRun(
        (face) => faces.has(face),
        (x, y, length, face) => {
          this.#fillRun(x, y, length, face);
          touch(x, y, length);
        },
      );
    } else for (const { x, y } of changed) touch(x, y, 1);
    let patches = [...chunks.values()].map(({ left, top, right, bottom }) =>
      this.#widen({ x: left, y: top, width: right - left + 1, height: bottom - top + 1 }),
    );
    const work = patches.map((patch) => this.#widen(patch)).map((p) => p.width * p.height);
    if (work.reduce((a, b) => a + b, 0) > this.heights.length) patches = [this.whole];
    for (const patch of patches) this.#paint(patch);
    return patches;
  }

  /**
   * @param {Point} tile
   * @returns {Ground | undefined} Nothing off the map.
   */
  groundAt({ x, y }) {
    const inside = x >= 0 && y >= 0 && x < this.width && y < this.height;
    return inside ? this.grounds[this.tiles[y * this.width + x]] : undefined;
  }

  /**
   * How many tiles deep in a mountain range a tile lies.
   * @param {number} x
   * @param {number} y
   */
  altitude(x, y) {
    const { stride, columns, heights } = this;
    return (heights[Math.floor(y / stride) * columns + Math.floor(x / stride)] * stride) / STEP;
  }

  /**
   * Where a patch lies on the plane.
   * @param {Patch} patch
   * @returns {Box}
   */
  boxOf({ x, y, width, height }) {
    const { left, top, right, bottom } = this.bounds;
    const [across, down] = [(right - left) / this.columns, (bottom - top) / this.rows];
    return {
      left: left + x * across,
      top: top + y * down,
      right: left + (x + width) * across,
      bottom: top + (y + height) * down,
    };
  }

  /** @type {(x: number, y: number, length: number, face: number) => void} */
  #fillRun = (x, y, length, face) => {
    const start = y * this.width + x;
    this.tiles.fill(this.map.tiles[face], start, start + length);
  };

  /**
   * @param {Patch} patch
   * @returns {Patch} With all that is within REACH of it.
   */
  #widen({ x, y, width, height }) {
    const [left, top] = [Math.max(0, x - REACH), Math.max(0, y - REACH)];
    return {
      x: left,
      y: top,
      width: Math.min(this.columns, x + width + REACH) - left,
      height: Math.min(this.rows, y + height + REACH) - top,
    };
  }

  /**
   * How far inside a cover each texel of a patch is, with a rim of one texel all round.
   * @param {Patch} patch
   * @param {Cover[]} wanted
   */
  #inside({ x, y, width, height }, ...wanted) {
    const { tiles, stride } = this;
    const marks = new Uint8Array(256);
    this.grounds.forEach(({ cover }, index) => (marks[index] = wanted.includes(cover) ? FAR : 0));
    const field = new Uint8Array((width + 2) * (height + 2)).fill(FAR);
    for (let row = 0; row < height; row++) {
      const source = ((y + row) * this.width + x) * stride;
      const start = (row + 1) * (width + 2) + 1;
      for (let i = 0; i < width; i++) field[start + i] = marks[tiles[source + i * stride]];
    }
    return distanceTransform(field, width + 2);
  }

  /** @returns {Picture} */
  #blank() {
    const { columns, rows } = this;
    return { width: columns, height: rows, data: new Uint8ClampedArray(4 * columns * rows) };
  }

  /** @param {Patch} patch */
  #paint(patch) {
    const around = this.#widen(patch);
    const depths = this.#inside(around, "water", "bridge");
    const heights = this.#inside(around, "mountain");
    const line = around.width + 2;
    for (let y = patch.y; y < patch.y + patch.height; y++) {
      const start = (y - around.y + 1) * line + patch.x - around.x + 1;
      this.heights.set(heights.subarray(start, start + patch.width), y * this.columns + patch.x);
      this.#paintRow(patch, y, { depths, heights, line, start });
    }
  }

  /**
   * @param {Patch} patch
   * @param {number} y
   * @param {{ depths: Uint8Array, heights: Uint8Array, line: number, start: number }} distances
   *   With the length of their rows, and where this one starts.
   */
  #paintRow({ x, width }, y, { depths, heights, line, start }) {
    const { stride, tiles, grounds } = this;
    const picture = this.picture.data;
    const fields = this.fields.data;
    let tile = (y * this.width + x) * stride;
    for (let at = start, i = y * this.columns + x; at < start + width; at++, i++, tile += stride) {
      const { colour, cover } = grounds[tiles[tile]];
      let light = 1;
      let snow = 0;
      if (cover === "water") light = 1 - Math.min(depths[at], 70) / 230;
      else if (cover === "forest") light = 0.78 + 0.22 * noise(i, 0);
      else if (cover === "mountain") {
        const slope = heights[at + line + 1] - heights[at - line - 1];
        light = 1 + slope / 70 + 0.22 * (noise(i, 0) - 0.5);
        snow = Math.min(0.7, Math.max(0, heights[at] - 30) / 70);
      }
      for (let channel = 0; channel < 3; channel++) {
        const value = (colour >> (16 - 8 * channel)) & 255;
        picture[4 * i + channel] = (value + (245 - value) * snow) * light;
      }
      picture[4 * i + 3] = 255;
      fields[4 * i] = depths[at];
      fields[4 * i + 3] = 128 * (cover === "water" ? 1 : light + snow);
    }
  }

  #rankRegions() {
    /** @type {Map<string | undefined, (MapObject & { area: number })[]>} */
    const levels = new Map();
    for (const region of this.#regionObjects) {
      const spans = this.#raster ? [] : region.spans;
      this.#raster?.eachRun(
        (face) => covers(region, { x: face, y: 0 }),
        (x, y, length) => spans.push(x, y, length),
      );
      const tiles = spans.reduce((sum, value, i) => (i % 3 === 2 ? sum + value : sum), 0);
      if (!levels.has(region.level)) levels.set(region.level, []);
      levels.get(region.level)?.push({ ...region, spans, area: tiles * this.cell ** 2 });
    }
    const ranked = [...levels.values()].map((regions) => regions.sort((a, b) => b.area - a.area));
    return ranked.sort(([a], [b]) => b.area - a.area);
  }

  #drawBorders() {
    const { data } = this.fields;
    const [outer, inner] = [0, 1].map((rank) => this.#borders(this.regions[rank] ?? []));
    for (let i = 0; i < outer.length; i++) {
      data[4 * i + 1] = outer[i];
      data[4 * i + 2] = inner[i];
    }
  }

  /** @param {MapObject[]} regions */
  #borders(regions) {
    const { columns, stride } = this;
    const field = new Uint8Array(columns * this.rows).fill(FAR);
    if (!regions.length) return field;
    const owners = new Uint32Array(field.length);
    regions.forEach(({ spans }, index) => {
      for (let i = 0; i < spans.length; i += 3) {
        const start = Math.floor(spans[i + 1] / stride) * columns + Math.floor(spans[i] / stride);
        owners.fill(index + 1, start, start + Math.ceil(spans[i + 2] / stride));
      }
    });
    for (let i = columns; i < field.length; i++) {
      if (i % columns && owners[i] !== owners[i - 1]) field[i] = field[i - 1] = 0;
      if (owners[i] !== owners[i - columns]) field[i] = field[i - columns] = 0;
    }
    return distanceTransform(field, columns);
  }
}
