// Details on request: batched, never asked for twice at once, and asked for again only as often as
// the server says that they change.

/** @import { Entity } from "./protocol.js" */
/** @typedef {Entity & { version: number }} Details */
/** @typedef {(details: Details | undefined) => void} Listener */

/**
 * @typedef {object} Item
 * @property {number} id
 * @property {string} [aspect]
 * @property {Details} [details]
 * @property {boolean} answered
 * @property {boolean} [elsewhere] Its place is on another map, which its version does not tell.
 * @property {number} freshUntil On the local clock.
 * @property {Listener[]} waiting For the next answer.
 * @property {Set<Listener>} watchers For every change.
 */

const MAX_BATCH = 256;
const MAX_CACHED = 5000;
/** The server allows 1,000 items a second. */
const MS_PER_ITEM = 1.25;
const MIN_FRESH_MS = 500;
const MISSING_MS = 5000;
const RETRY_MS = 1000;

export class Pulls {
  /** @type {Map<string, Item>} The least recently wanted first. */
  #items = new Map();
  /** @type {Set<Item>} Those that someone is waiting for or watching. */
  #wanted = new Set();
  /** @type {string | undefined} The id of the request that is out. */
  #request;
  #serial = 0;
  #quietUntil = 0;

  /** @param {() => number} local */
  constructor(local) {
    this.local = local;
  }

  /**
   * @param {number} id
   * @param {string | undefined} aspect
   */
  #want(id, aspect) {
    const key = `${id} ${aspect ?? ""}`;
    const item = this.#items.get(key) ?? {
      id,
      aspect,
      answered: false,
      freshUntil: 0,
      waiting: [],
      watchers: new Set(),
    };
    this.#items.delete(key);
    for (const [oldKey, old] of this.#items) {
      if (this.#items.size < MAX_CACHED) break;
      if (!this.#wanted.has(old)) this.#items.delete(oldKey);
    }
    this.#items.set(key, item);
    this.#wanted.add(item);
    return item;
  }

  /**
   * @param {number} id
   * @param {string | undefined} aspect
   * @param {Listener} listener Is called once.
   * @param {boolean} [current] Whether to ask even if the last answer is recent.
   */
  get(id, aspect, listener, current = false) {
    const item = this.#want(id, aspect);
    if (current) item.freshUntil = 0;
    if (this.local() < item.freshUntil) listener(item.details);
    else item.waiting.push(listener);
  }

  /**
   * @param {number} id
   * @param {string | undefined} aspect
   * @param {Listener} listener
   */
  watch(id, aspect, listener) {
    const item = this.#want(id, aspect);
    item.watchers.add(listener);
    if (item.answered) listener(item.details);
    return () => void item.watchers.delete(listener);
  }

  /** The message to send now, if any. */
  next() {
    const now = this.local();
    const items = [];
    if (this.#request || now < this.#quietUntil) return undefined;
    for (const item of this.#wanted) {
      if (!item.waiting.length && !item.watchers.size) this.#wanted.delete(item);
      else if (now >= item.freshUntil) items.push(item);
    }
    if (!items.length) return undefined;
    const batch = items
      .sort((a, b) => a.freshUntil - b.freshUntil || a.id - b.id)
      .slice(0, MAX_BATCH);
    this.#request = `p${++this.#serial}`;
    this.#quietUntil = now + batch.length * MS_PER_ITEM;
    const asked = batch.map(({ id, aspect, details, elsewhere }) => ({
      id,
      aspect,
      version: elsewhere ? undefined : details?.version,
    }));
    return { op: "pull", id: this.#request, items: asked };
  }

  /** @param {{ items: any[] }} pulled */
  receive({ items }) {
    this.#request = undefined;
    for (const { aspect, changes_ms, unchanged, missing, ...details } of items) {
      const item = this.#items.get(`${details.id} ${aspect ?? ""}`);
      if (!item || (unchanged && item.elsewhere)) continue;
      item.elsewhere = false;
      const changed = !item.answered || (missing ? !!item.details : !unchanged);
      if (!unchanged) item.details = missing ? undefined : { fields: {}, ...details };
      item.answered = true;
      item.freshUntil = this.local() + (missing ? MISSING_MS : Math.max(MIN_FRESH_MS, changes_ms));
      for (const listener of [...item.waiting.splice(0), ...(changed ? item.watchers : [])]) {
        listener(item.details);
      }
    }
  }

  /** @param {unknown} id Of a message that failed. If it was the pull, that is tried again. */
  fail(id) {
    if (id !== this.#request) return;
    this.#request = undefined;
    this.#quietUntil = this.local() + RETRY_MS;
  }

  /** A new connection begins, perhaps as another player: every answer must be checked again. */
  restart() {
    this.#request = undefined;
    for (const item of this.#items.values()) item.freshUntil = 0;
  }

  /** Places are about to be those of another map, so every answer must be given again. */
  forgetPlaces() {
    for (const item of this.#items.values()) [item.freshUntil, item.elsewhere] = [0, true];
  }

  /** Answers all who are waiting with nothing. */
  abandon() {
    for (const item of this.#wanted) {
      for (const listener of item.waiting.splice(0)) listener(undefined);
    }
  }
}
