// Turns the patches of a sync into whole values. docs/protocol.md has their form.

/** @param {any} value */
const isContainer = (value) => typeof value === "object" && value !== null;

/**
 * @param {any} value
 * @returns {any}
 */
function copy(value) {
  if (!isContainer(value)) return value;
  if (Array.isArray(value)) return value.map(copy);
  const map = { ...value };
  for (const key of Object.keys(map)) if (isContainer(map[key])) map[key] = copy(map[key]);
  return map;
}

/**
 * @param {any[]} list
 * @param {any[]} steps
 */
function patchList(list, steps) {
  const parts = [];
  let at = 0;
  for (const step of steps) {
    if (typeof step === "number") {
      if (step > 0) parts.push(list.slice(at, at + step));
      at += Math.abs(step);
    } else if (Array.isArray(step)) {
      parts.push(step);
    } else {
      const item = apply(list[at++], step?.edit);
      if (!item) return undefined;
      parts.push([item]);
    }
  }
  return at > list.length ? undefined : [...parts, list.slice(at)].flat();
}

/**
 * @param {Record<string, any>} map
 * @param {Record<string, any>} steps
 */
function patchMap(map, steps) {
  const members = new Map(Object.entries(map)); // in which "__proto__" is a key like any other
  let added = false;
  for (const [key, step] of Object.entries(steps)) {
    if (!Array.isArray(step)) {
      const value = apply(members.get(key), step?.edit);
      if (!value) return undefined;
      members.set(key, value);
    } else if (step.length) {
      added ||= !members.has(key);
      members.set(key, step[0]);
    } else if (!members.delete(key)) return undefined;
  }
  // A whole value comes with its keys in order.
  return Object.fromEntries(added ? [...members].sort(([a], [b]) => (a < b ? -1 : 1)) : members);
}

/**
 * @param {any} value
 * @param {any} patch
 * @returns {any} A new list or map; nothing if the patch does not fit.
 */
function apply(value, patch) {
  if (!isContainer(value) || !isContainer(patch)) return undefined;
  if (Array.isArray(value) !== Array.isArray(patch)) return undefined;
  return Array.isArray(value) ? patchList(value, patch) : patchMap(value, patch);
}

/**
 * Keeps its own copy of each list and map that is held, since the game may sort or otherwise change
 * the one that it is given.
 */
export class Patches {
  /** @type {Map<number, Map<string, any>>} By entity, and by field. */
  #bases = new Map();

  /** @param {number} id Of an entity that has left, or is about to enter. */
  forget(id) {
    this.#bases.delete(id);
  }

  /**
   * @param {any} record An enter or an update.
   * @returns {any} The same with whole `fields` for its `patch`; nothing if that does not fit.
   */
  resolve(record) {
    const { id, fields, patch, drop } = record;
    for (const name in fields) this.#keep(id, name, copy(fields[name]));
    if (drop) for (const name of drop) this.#keep(id, name, undefined);
    if (!patch) return record;
    const whole = { ...fields };
    for (const name in patch) {
      const value = apply(this.#bases.get(id)?.get(name), patch[name]);
      if (!value) return undefined;
      this.#keep(id, name, value);
      whole[name] = copy(value);
    }
    return { ...record, fields: whole };
  }

  /**
   * @param {number} id
   * @param {string} name
   * @param {any} value
   */
  #keep(id, name, value) {
    const bases = this.#bases.get(id);
    if (isContainer(value)) this.#bases.set(id, (bases ?? new Map()).set(name, value));
    else bases?.delete(name);
  }
}
