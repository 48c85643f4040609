// Keeps a copy of one map current: it fetches the map when the server calls for that, and otherwise
// applies the changes that the server sends.
import { GameMap } from "./map.js";
import { same } from "./mirror.js";

/** @import { Point } from "./layout.js" */
/** @import { Http, MapObject, Terrain } from "./map.js" */
/** @typedef {Omit<GameMap, "terrain" | "objectsAt" | "route">} Contents */

/**
 * @typedef {object} Changes A `terrain` message.
 * @property {number[]} [tiles]
 * @property {number} [revision]
 * @property {Terrain[]} [terrains]
 * @property {(MapObject | number)[]} [objects]
 */

/**
 * @typedef {object} Listener
 * @property {(map: GameMap) => void} map It has come, or more than its tiles have changed.
 * @property {(map: GameMap, tiles: Point[]) => void} terrain
 * @property {(error: unknown) => void} error
 */

const FIRST_RETRY_MS = 250;
const MAX_RETRY_MS = 8000;
/** The most messages to keep while a map is fetched. */
const MAX_HELD = 10000;

/**
 * @param {Contents} map
 * @param {Changes} changes
 * @returns {Point[]} The tiles that differ now.
 */
function apply(map, { tiles = [], revision = Infinity, terrains, objects }) {
  if (revision > (map.revisions.description ?? -1)) {
    const before = map.objects;
    if (terrains) map.terrains = terrains;
    if (objects) map.objects = objects.map((one) => (typeof one === "number" ? before[one] : one));
  }
  map.revisions.tiles = undefined;
  const changed = [];
  for (let i = 0; i < tiles.length; i += 4) {
    const [start, y, length, terrain] = tiles.slice(i, i + 4);
    for (let x = start; x < start + length; x++) {
      if (map.tiles[y * map.width + x] !== terrain) changed.push({ x, y });
      map.tiles[y * map.width + x] = terrain;
    }
  }
  return changed;
}

/**
 * An edit may number the terrains anew, or change what one costs, and leave its tiles as they were.
 * @param {Terrain[]} before
 * @param {Terrain[]} after
 * @returns {number[]} The new index of each old one.
 */
const renumbering = (before, after) =>
  before.map((old) => {
    const index = after.findIndex((terrain) => same(old, terrain));
    return index < 0 ? after.findIndex(({ name }) => name === old.name) : index;
  });

/**
 * Makes a map like another, in place, since the game holds on to it.
 * @param {GameMap} map
 * @param {Contents} fresh
 * @returns {Point[]} The tiles that differ now; none if it is another map altogether.
 */
function adopt(map, fresh) {
  const { layout, width, tiles, mesh } = map;
  const indexes = renumbering(map.terrains, fresh.terrains);
  const alike = width === fresh.width && tiles.length === fresh.tiles.length;
  const kept = alike && same(layout, fresh.layout) && same(mesh, fresh.mesh);
  Object.assign(map, fresh, kept && { layout, tiles, mesh });
  const row = width || tiles.length;
  const changed = [];
  for (let i = 0; kept && i < tiles.length; i++) {
    if (indexes[tiles[i]] !== fresh.tiles[i]) changed.push({ x: i % row, y: Math.floor(i / row) });
  }
  if (kept) tiles.set(fresh.tiles);
  return changed;
}

export class LiveMap {
  /** @type {number | undefined} The least revision that will do, while a copy is wanted. */
  #wanted;
  /** @type {Changes[]} */
  #held = [];
  /** Whether a server has named a revision yet. */
  #told = false;
  #fetching = false;
  #failures = 0;
  #retryAt = 0;

  /**
   * @param {Http} http
   * @param {() => number} local
   * @param {Listener} listener
   * @param {{ name?: string, map?: GameMap }} which With no name, it is the main map.
   */
  constructor(http, local, listener, { name, map }) {
    this.http = http;
    this.local = local;
    this.listener = listener;
    this.name = name;
    this.map = map;
  }

  /**
   * Fetches the map, unless the copy is just as it was at this revision. At first a later copy will
   * do. Afterwards it may be of a world that has since been restored.
   * @param {number} revision 0 for any.
   */
  require(revision) {
    const { description = -1, tiles = -1 } = this.map?.revisions ?? {};
    this.#held = [];
    const has = Math.min(description, tiles);
    this.#wanted = has === revision || (has > revision && !this.#told) ? undefined : revision;
    this.#told ||= revision > 0;
    this.update();
  }

  /** The next server may count its revisions anew, so they say nothing of this copy. */
  doubt() {
    if (this.map) this.map.revisions.tiles = undefined;
  }

  /**
   * @param {Changes} changes
   * @returns {boolean} False if there are too many to keep.
   */
  receive(changes) {
    const { map } = this;
    if (this.#wanted !== undefined) return this.#held.push(changes) <= MAX_HELD;
    if (map && changes.terrains) {
      const edited = { ...map, tiles: map.tiles.slice() };
      apply(edited, changes);
      this.#change(map, () => adopt(map, edited));
    } else if (map) this.#change(map, () => apply(map, changes));
    return true;
  }

  /** It fetches no more, and tells nothing of what is under way. */
  stop() {
    this.#wanted = undefined;
    this.#held = [];
  }

  update() {
    if (this.#wanted === undefined || this.#fetching || this.local() < this.#retryAt) return;
    this.#fetching = true;
    GameMap.load(this.http, this.name).then(
      (fresh) => this.#fetched(fresh),
      (error) => {
        this.#retryLater();
        if (this.#wanted !== undefined) this.listener.error(error);
      },
    );
  }

  #retryLater() {
    this.#fetching = false;
    this.#retryAt = this.local() + Math.min(MAX_RETRY_MS, FIRST_RETRY_MS * 2 ** this.#failures++);
  }

  /** @param {GameMap} fresh */
  #fetched(fresh) {
    const { map } = this;
    const { description = Infinity, tiles = Infinity } = fresh.revisions;
    if (Math.min(description, tiles) < (this.#wanted ?? 0)) return this.#retryLater();
    [this.#fetching, this.#failures] = [false, 0];
    if (this.#wanted === undefined) return;
    for (const changes of this.#held) apply(fresh, changes);
    this.stop();
    if (map) this.#change(map, () => adopt(map, fresh));
    else this.listener.map((this.map = fresh));
  }

  /**
   * @param {GameMap} map
   * @param {() => Point[]} change
   */
  #change(map, change) {
    const { tiles, terrains, objects } = map;
    const changed = change();
    const alike = tiles === map.tiles && same(terrains, map.terrains) && same(objects, map.objects);
    if (!alike) this.listener.map(map);
    if (changed.length) this.listener.terrain(map, changed);
  }
}
