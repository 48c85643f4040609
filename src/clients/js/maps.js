// The maps that a client holds: the main one, and that of the instance which it looks into.
import { LiveMap } from "./live_map.js";

/** @import { Changes, Listener } from "./live_map.js" */
/** @import { GameMap, Http } from "./map.js" */

export class Maps {
  /** @type {number | undefined} The instance that places are in. */
  instance;
  /** @type {Map<number | undefined, LiveMap>} By instance: the main, the present and the next. */
  #copies = new Map();

  /**
   * @param {{ http?: Http, map?: GameMap }} options With no `http`, nothing is kept current.
   * @param {() => number} local
   * @param {Listener} listener Hears only of the main map and the present instance's.
   */
  constructor({ http, map }, local, listener) {
    this.http = http;
    this.local = local;
    this.listener = listener;
    this.given = map;
    if (http) this.#copies.set(undefined, new LiveMap(http, local, listener, { map }));
  }

  get main() {
    return this.#copies.get(undefined)?.map ?? this.given;
  }

  get ofInstance() {
    return this.instance === undefined ? undefined : this.#copies.get(this.instance)?.map;
  }

  /**
   * Fetches an instance's map ahead of its view, so that its places can be read as they come.
   * @param {number | undefined} instance
   * @param {string | undefined} name
   * @returns {boolean} Whether the view can be sent.
   */
  prepare(instance, name) {
    for (const other of this.#copies.keys()) {
      if (other !== this.instance && other !== instance) this.#drop(other);
    }
    if (instance === undefined) return true;
    if (!this.#copies.has(instance)) this.#make(instance, name)?.require(0);
    return !!this.#copies.get(instance)?.map;
  }

  /** @param {number | undefined} instance The one that places are in from now on. */
  enter(instance) {
    this.#drop(this.instance);
    this.instance = instance;
  }

  /**
   * @param {number | undefined} instance
   * @param {string | undefined} name
   */
  #make(instance, name) {
    const { http, local, listener } = this;
    if (!http) return undefined;
    const map = (/** @type {GameMap} */ come) => instance === this.instance && listener.map(come);
    const copy = new LiveMap(http, local, { ...listener, map }, { name });
    this.#copies.set(instance, copy);
    return copy;
  }

  /** @param {number | undefined} instance */
  #drop(instance) {
    if (instance === undefined) return;
    this.#copies.get(instance)?.stop();
    this.#copies.delete(instance);
  }

  /** @param {{ instance?: number, name?: string, revision: number }} message */
  require({ instance, name, revision }) {
    (this.#copies.get(instance) ?? this.#make(instance, name))?.require(revision);
  }

  /**
   * @param {Changes & { instance?: number }} message
   * @returns {boolean} False if too many wait for a map that has not come.
   */
  receive(message) {
    return this.#copies.get(message.instance)?.receive(message) ?? true;
  }

  doubt() {
    for (const copy of this.#copies.values()) copy.doubt();
  }

  update() {
    for (const copy of this.#copies.values()) copy.update();
  }
}
