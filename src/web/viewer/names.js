// Who is who: the names and colours of players, teams and what they own.

/** @import { Client } from "../client/client.js" */
/** @import { Entity } from "../client/protocol.js" */

export const OWN = 0x2f8fff;
export const ALLY = 0x25c9c0;
export const HOSTILE = 0xff3b30;
/** Blues are left to the player's own side. */
const BANNERS = [
  0xe0463c, 0xf08a24, 0x9b59d6, 0xe8559f, 0xf2cc2f, 0x7a2f8f, 0xa8323e, 0x33302e, 0xf6f1e4,
  0x1fa363, 0xb5733a, 0xff9d8a, 0x56616f,
];
const MAX_NAMES = 5000;

/** @param {string} name Such as "go_home". */
export const title = (name) =>
  name.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());

/** @param {number} colour */
export const css = (colour) => `#${colour.toString(16).padStart(6, "0")}`;

export class Names {
  /** @type {Map<number, string>} */
  #pulled = new Map();

  /** @param {Client} client */
  constructor(client) {
    this.client = client;
    client.on("status", () => this.#pulled.clear());
  }

  /** The player's own record. */
  get me() {
    const { player, entities } = this.client;
    return player === undefined ? undefined : entities.get(player);
  }

  /** @param {string | undefined} name */
  kind(name) {
    return this.client.schema?.kinds.find((kind) => kind.name === name);
  }

  /** @param {{ owner?: number }} entity */
  isMine({ owner }) {
    return owner !== undefined && owner === this.client.player;
  }

  /**
   * @param {{ owner?: number, team?: number }} entity
   * @returns {number | undefined} Nothing if it is nobody's.
   */
  colour(entity) {
    const side = entity.team ?? entity.owner;
    if (side === undefined) return undefined;
    if (this.isMine(entity)) return OWN;
    return side === this.me?.team ? ALLY : BANNERS[side % BANNERS.length];
  }

  /**
   * An entity's name. It is "" until a pull has found out, so ask again later.
   * @param {number} id
   * @returns {string}
   */
  of(id) {
    const held = this.client.entities.get(id);
    if (held) return this.#identify(held);
    if (!this.#pulled.has(id)) {
      if (this.#pulled.size >= MAX_NAMES) this.#pulled.clear();
      this.#pulled.set(id, "");
      this.find(id).then((name) => this.#pulled.set(id, name));
    }
    return this.#pulled.get(id) ?? "";
  }

  /**
   * As `of`, but it waits for the pull.
   * @param {number} id
   */
  async find(id) {
    const found = this.client.entities.get(id) ?? (await this.client.pull(id));
    return found ? this.#identify(found) : `#${id}`;
  }

  /** @param {number | undefined} instance None for the main map. */
  ofMap(instance) {
    if (instance === undefined) return "World";
    const { instances } = this.client;
    const map = instances.get(instance)?.fields.map;
    if (!map) return `#${instance}`;
    for (const { id, fields } of instances.values()) {
      if (id !== instance && fields.map === map) return `${title(map)} ${instance}`;
    }
    return title(map);
  }

  /**
   * Its name or its hero's, or else what it is.
   * @param {Entity} entity
   */
  describe({ kind, fields }) {
    const name = fields.name ?? fields.hero;
    return typeof name === "string" && name ? name : title(kind);
  }

  /**
   * Likewise, but enough to tell it from others.
   * @param {Entity} entity
   */
  #identify(entity) {
    if (this.client.instances.has(entity.id)) return this.ofMap(entity.id);
    return entity.fields.name ? this.describe(entity) : `${this.describe(entity)} ${entity.id}`;
  }
}
