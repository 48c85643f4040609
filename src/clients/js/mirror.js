// The client's copy of its view: what the server has confirmed, under what is only predicted.
import { Patches } from "./patches.js";

/** @import { Block, Entity } from "./protocol.js" */

const PARTS = /** @type {const} */ (["owner", "team", "x", "y", "plan", "fix", "tag"]);

/**
 * @param {any} a
 * @param {any} b
 * @returns {boolean}
 */
export function same(a, b) {
  if (a === b) return true;
  if (!a || !b || typeof a !== "object" || typeof b !== "object") return false;
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => same(a[key], b[key]));
}

/**
 * @param {Entity} entity
 * @param {any} update As in a sync.
 * @returns {Entity} A new one.
 */
export function merge(entity, update) {
  const placed = update.x !== undefined;
  const moved = placed || update.plan !== undefined;
  /** @type {any} */
  const merged = { id: entity.id, kind: entity.kind, fields: entity.fields };
  for (const part of PARTS) {
    const forgotten = moved && part !== "owner" && part !== "team" && part !== "tag";
    const value = update[part] !== undefined || forgotten ? update[part] : entity[part];
    if (value != null) merged[part] = value;
  }
  if (!update.fields && !update.drop) return merged;
  const fields = Object.entries({ ...entity.fields, ...update.fields });
  merged.fields = Object.fromEntries(
    fields.filter(([name, value]) => value != null && !update.drop?.includes(name)),
  );
  return merged;
}

/**
 * @param {Entity} before
 * @param {Entity} after
 * @returns {string[]} The parts and fields that differ, in order of name.
 */
function differences(before, after) {
  const fields =
    before.fields === after.fields ? [] : Object.keys({ ...before.fields, ...after.fields });
  return [
    ...PARTS.filter((part) => !same(before[part], after[part])),
    ...fields.filter((name) => !same(before.fields[name], after.fields[name])),
  ].sort();
}

/**
 * @typedef {object} Listener
 * @property {(entity: Entity) => void} enter
 * @property {(entity: Entity, names: string[], before: Entity) => void} change
 * @property {(entity: Entity, gone: boolean) => void} leave
 */

export class Mirror {
  /** @type {Map<number, Entity>} As the server last said. */
  confirmed = new Map();
  /** @type {Map<number, Entity>} With predictions applied. */
  entities = new Map();
  /** @type {Map<string, Block>} The farthest layer's summaries, by "x,y". */
  blocks = new Map();
  /** @type {Map<number, Entity | undefined>} */
  #predicted = new Map();
  /** @type {Map<number, boolean>} What to publish, and whether it was removed from the world. */
  #touched = new Map();
  /** @type {Set<number>} Held from an earlier connection, and not yet sent on this one. */
  #stale = new Set();
  #patches = new Patches();

  /** @param {Listener} listener */
  constructor(listener) {
    this.listener = listener;
  }

  /**
   * @param {{ leave?: number[], gone?: number[], enter?: any[], update?: any[] }} sync
   * @returns {boolean} False if a patch did not fit what is held, so that its update was left out.
   */
  apply({ leave = [], gone = [], enter = [], update = [] }) {
    for (const id of leave) this.#remove(id, false);
    for (const id of gone) this.#remove(id, true);
    for (const given of enter) {
      this.#patches.forget(given.id);
      this.#patches.resolve(given);
      this.store(merge({ id: given.id, kind: given.kind, fields: {} }, given));
    }
    let fitted = true;
    for (const given of update) {
      const held = this.confirmed.get(given.id);
      if (!held) continue;
      const whole = this.#patches.resolve(given);
      if (whole) this.store(merge(held, whole));
      else fitted = false;
    }
    return fitted;
  }

  /** @param {Entity} entity */
  store(entity) {
    this.confirmed.set(entity.id, entity);
    this.#stale.delete(entity.id);
    this.#touched.set(entity.id, false);
  }

  /**
   * @param {number} id
   * @param {boolean} gone
   */
  #remove(id, gone) {
    this.confirmed.delete(id);
    this.#patches.forget(id);
    this.#touched.set(id, gone);
  }

  /** @param {{ rect: number[], blocks?: Block[] }} summary */
  summarise({ rect: [left, top, right, bottom], blocks = [] }) {
    for (const block of blocks) this.blocks.set(`${block.x},${block.y}`, block);
    for (const [key, { x, y, counts }] of this.blocks) {
      const outside = x < left || x > right || y < top || y > bottom;
      if (outside || !Object.keys(counts).length) this.blocks.delete(key);
    }
  }

  /** Places are about to be those of another map. */
  forgetPlaces() {
    for (const [id, entity] of this.confirmed) {
      this.confirmed.set(id, merge(entity, { x: null, y: null }));
      this.#touched.set(id, false);
    }
    this.blocks.clear();
  }

  /** A new connection begins. What is held stays on show until `sweep`, so nothing flickers. */
  suspect() {
    this.#stale = new Set(this.confirmed.keys());
    this.blocks.clear();
  }

  /** Drops whatever has not been sent again since `suspect`. */
  sweep() {
    for (const id of this.#stale) if (this.confirmed.has(id)) this.#remove(id, false);
    this.#stale.clear();
  }

  /** @param {Map<number, Entity | undefined>} predicted Replaces all earlier predictions. */
  predict(predicted) {
    for (const id of [...this.#predicted.keys(), ...predicted.keys()]) {
      if (!this.#touched.has(id)) this.#touched.set(id, false);
    }
    this.#predicted = predicted;
  }

  /** Brings `entities` up to date, and only then tells the listener, in order of id. */
  publish() {
    const changes = [...this.#touched]
      .sort(([a], [b]) => a - b)
      .map(([id, gone]) => {
        const before = this.entities.get(id);
        const after = (this.#predicted.has(id) ? this.#predicted : this.confirmed).get(id);
        const names = before && after ? differences(before, after) : [];
        if (!after) this.entities.delete(id);
        else if (!before || names.length) this.entities.set(id, after);
        return { before, after, names, gone };
      });
    this.#touched.clear();
    for (const { before, after, names, gone } of changes) {
      if (after && !before) this.listener.enter(after);
      else if (before && !after) this.listener.leave(before, gone);
      else if (before && after && names.length) this.listener.change(after, names, before);
    }
  }
}
