// The instances that a client may look into, and which of them an entity is in.

/** @import { Entity, Schema } from "./protocol.js" */

/**
 * The runtime's name takes a $ where the game has the plain one for itself.
 * @param {{ name: string }[]} declared Kinds, or a kind's fields.
 */
const runtimeName = (declared) =>
  declared.some(({ name }) => name === "$instance") ? "$instance" : "instance";

export class Instances {
  /** @type {Map<number, Entity>} */
  open = new Map();
  /** @type {string | undefined} */
  #kind;
  /** @type {Map<string, string>} For each placed kind, the field that names its instance. */
  #fields = new Map();

  /** @param {Schema} schema */
  learn({ maps, kinds }) {
    const placed = maps ? kinds.filter((kind) => kind.placed) : [];
    this.#kind = maps && runtimeName(kinds);
    this.#fields = new Map(placed.map(({ name, fields }) => [name, runtimeName(fields)]));
  }

  /**
   * @param {Entity} entity One that has entered or changed.
   * @returns {boolean} Whether it is an instance that was not known.
   */
  note(entity) {
    if (entity.kind !== this.#kind) return false;
    const known = this.open.has(entity.id);
    this.open.set(entity.id, entity);
    return !known;
  }

  /**
   * @param {Entity} entity
   * @returns {number | undefined}
   */
  of({ kind, fields }) {
    const field = this.#fields.get(kind);
    return field && fields[field];
  }
}
