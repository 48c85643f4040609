// Which commands suit what was clicked, and what their arguments would be. All of it follows from
// the declared types, so any game can be played.
import { apart, clamp } from "./camera.js";
import { DECAL } from "./render/decals.js";

/** @import { Point } from "../client/layout.js" */
/** @import { Entity, Type } from "../client/protocol.js" */
/** @import { Route } from "../client/route.js" */
/** @import { Viewer } from "./viewer.js" */
/** @typedef {{ id?: number, tile?: Point }} Choice An entity, or a bare tile. */
/**
 * @typedef {{ name: string, args: Record<string, any>, subject?: string }} Order The subject is the
 *   argument that was clicked.
 */
/** @typedef {{ from?: Point, to: Point, route?: Route, visited: Point[] }} Preview */

/** Arguments that name who acts, and those that name whom it is done to. */
const ACTOR = /^(army|armies|unit|units|ship|ships|fleet|from|source)$/;
const VICTIM = /^(target|enemy|to|at)$/;
/** Commands that take a place, but send nobody there. */
const STATIONARY = /^(set|use|abandon|teleport|upgrade|rename|demolish|open|close)(_|$)/;
const PREVIEW_COLOUR = 0xffe9a8;
const WINDUP_MS = 600;

/**
 * @param {Type} type
 * @param {Entity} entity
 * @returns {boolean}
 */
export const accepts = (type, entity) =>
  type.base === "ref" && (!type.kind || type.kind === entity.kind);

/** @param {string} name A command's. */
export const travels = (name) => !STATIONARY.test(name);

export class Orders {
  /** @type {Preview | undefined} For the order being written. */
  preview;
  /** @type {Map<string, Preview & { since: number }>} Those sent and not yet answered. */
  #sent = new Map();
  /**
   * @type {Map<string, number>} Milliseconds to a unit of cost, as each command was last seen to
   *   march.
   */
  #paces = new Map();

  /** @param {Viewer} viewer */
  constructor(viewer) {
    const { client } = viewer;
    this.viewer = viewer;
    client.on("windup", ({ id, name, args }) => {
      const preview = this.plot({ name, args });
      if (preview) this.#sent.set(id, { ...preview, since: performance.now() });
    });
    client.on("result", ({ id, name }, error) => {
      if (!error && travels(name)) this.#learnPace(name, this.#sent.get(id));
      this.#sent.delete(id);
    });
    client.on("status", (status) => status === "closed" && this.#sent.clear());
    client.on("view", () => this.#sent.clear());
  }

  get #commands() {
    return this.viewer.client.schema?.commands ?? {};
  }

  /**
   * The orders that a choice fits into, with the army last selected where one is wanted. `exact`
   * marks those that name its very kind, or in an instance those that act there. The likeliest come
   * first.
   * @param {Choice} choice
   * @returns {(Order & { exact: boolean })[]}
   */
  offer(choice) {
    if (this.viewer.client.player === undefined) return [];
    const orders = Object.entries(this.#commands).flatMap(([name, { args }]) => {
      const slot = this.#slotFor(choice, args);
      if (slot === undefined) return [];
      const order = this.draft(name, {
        [slot]: args[slot].base === "tile" ? choice.tile : choice.id,
      });
      const unmanned = Object.entries(args).some(
        ([arg, type]) => ACTOR.test(arg) && !type.optional && order.args[arg] === undefined,
      );
      if (unmanned || (args[slot].base === "tile" && this.strays(order))) return [];
      const exact = this.viewer.maps.shown ? this.#actsHere(order, slot) : !!args[slot].kind;
      return [{ ...order, subject: slot, exact }];
    });
    const rank = (/** @type {(typeof orders)[0]} */ { name, exact }) =>
      !travels(name) ? 2 : exact ? 0 : 1;
    return orders.sort((a, b) => rank(a) - rank(b) || (a.name < b.name ? -1 : 1));
  }

  /**
   * Whether an order takes a tile that the rules would read as the main map's, while an instance is
   * on show. A tile says nothing of its map.
   * @param {Order} order
   */
  strays(order) {
    const types = Object.values(this.#commands[order.name]?.args ?? {});
    return types.some((type) => (type.item ?? type).base === "tile") && !this.#actsHere(order);
  }

  /**
   * Whether the map on show is the main one, or an order names it or something on it.
   * @param {Order} order
   * @param {string} [subject] An argument that does not count.
   */
  #actsHere({ args }, subject) {
    const { maps, scene } = this.viewer;
    const places = Object.keys(args).filter((arg) => arg !== subject && this.#isPlace(arg));
    const given = places.flatMap((arg) => args[arg]);
    return !maps.shown || given.some((id) => id === maps.shown || scene.piece(id));
  }

  /**
   * @param {Choice} choice
   * @param {Record<string, Type>} args
   * @returns {string | undefined} The argument that it could be.
   */
  #slotFor({ id, tile }, args) {
    const { client, names, scene } = this.viewer;
    const entity = id === undefined ? undefined : client.entities.get(id);
    const ground = !!tile && (!entity || scene.piece(id)?.look.role === "territory");
    const barred = entity && names.isMine(entity) ? VICTIM : ACTOR;
    const slots = Object.keys(args).filter((arg) => {
      const type = args[arg];
      if (type.base === "tile") return ground;
      return entity && accepts(type, entity) && !barred.test(arg) && (type.kind || !ground);
    });
    return slots.find((arg) => ACTOR.test(arg) || VICTIM.test(arg)) ?? slots[0];
  }

  /**
   * @param {string} name
   * @param {Record<string, any>} [given]
   * @returns {Order} With a likely value for each argument that has one.
   */
  draft(name, given = {}) {
    const types = Object.entries(this.#commands[name]?.args ?? {});
    const args = types.map(([arg, type]) => [arg, given[arg] ?? this.#suggest(arg, type)]);
    return { name, args: Object.fromEntries(args) };
  }

  /**
   * @param {string} arg
   * @param {Type} type
   */
  #suggest(arg, type) {
    const { client, maps, names, actor, scene } = this.viewer;
    const instance = client.instances.get(maps.shown ?? 0);
    if (instance && type.base === "ref" && type.kind === instance.kind) return instance.id;
    if (type.default !== undefined || type.optional) return type.default;
    if (ACTOR.test(arg) && (type.base === "ref" || type.item?.base === "ref")) {
      const own = scene.pieces
        .filter(({ mine, entity }) => mine && accepts(type.item ?? type, entity))
        .map(({ entity }) => entity.id);
      return type.item ? own : (own.find((id) => id === actor) ?? own[0]);
    }
    if (type.base === "enum") return type.choices?.[0];
    if (type.base === "bool") return false;
    if (type.base !== "int" && type.base !== "number") return undefined;
    const least = (type.min ?? 0) + Number(!!type.above);
    const stock = names.me?.fields[arg];
    const usual = typeof stock === "number" ? Math.min(stock, 100) : 1;
    return clamp(usual, least, type.max ?? Infinity);
  }

  /**
   * Where an order would probably send an army, and by which route.
   * @param {Order} order
   * @returns {Preview | undefined}
   */
  plot({ name, args }) {
    const { client, map } = this.viewer;
    /** @param {any} value */
    const tileOf = (value) => {
      const entity = client.entities.get(Array.isArray(value) ? value[0] : value);
      return entity ? client.motion.tile(entity) : typeof value?.x === "number" ? value : undefined;
    };
    const places = Object.entries(args).filter(([arg]) => this.#isPlace(arg));
    const find = (/** @type {boolean} */ acting) =>
      places
        .filter(([arg]) => ACTOR.test(arg) === acting)
        .map(([, value]) => tileOf(value))
        .find(Boolean);
    const to = find(false);
    // Whoever sets out from home is not in an instance.
    const home = this.viewer.maps.shown ? undefined : this.viewer.home();
    const from = find(true) ?? tileOf(home?.entity.id);
    if (!to || !from || !travels(name)) return to && { to, visited: [] };
    const taken = this.#footprints(from, to);
    /** @type {Point[]} */
    const visited = [];
    const route = map.route(from, this.#approach(from, to), {
      blocked: ({ x, y }) => taken.has(y * map.width + x),
      visit: (tile) => visited.push(tile),
    });
    return { from, to, route, visited };
  }

  /**
   * Where a march to a tile ends: beside it, if nobody can stand there, as to build a bridge.
   * @param {Point} from
   * @param {Point} to
   */
  #approach(from, to) {
    const { map } = this.viewer;
    if (map.mesh || map.terrain(to)?.cost) return to;
    const banks = map.layout.within(to, 1).filter((tile) => map.terrain(tile)?.cost);
    const away = (/** @type {Point} */ tile) => map.layout.distance(from, tile);
    return banks.sort((a, b) => away(a) - away(b))[0] ?? to;
  }

  /**
   * The tiles that strangers block, by index. A march may leave one footprint and enter another.
   * @param {Point} from
   * @param {Point} to
   */
  #footprints(from, to) {
    const { map, scene, names } = this.viewer;
    const { layout } = map;
    const taken = new Set();
    for (const { entity, mine } of layout.tiled ? scene.pieces : []) {
      const { blocks, radius = 0 } = names.kind(entity.kind) ?? {};
      const at = /** @type {Point} */ (entity);
      if (!blocks || mine || entity.plan || entity.fields.open) continue;
      if (entity.team && entity.team === names.me?.team) continue;
      if (Math.min(layout.distance(at, from), layout.distance(at, to)) <= radius) continue;
      for (const { x, y } of layout.within(at, radius)) {
        if (map.terrain({ x, y })) taken.add(y * map.width + x);
      }
    }
    return taken;
  }

  /**
   * Whether an argument of this name is an entity or a tile, and not a count that looks like an id.
   * @param {string} arg
   */
  #isPlace(arg) {
    const types = Object.values(this.#commands).map(({ args }) => args[arg]);
    return types.some((type) => ["ref", "tile"].includes((type?.item ?? type)?.base));
  }

  /**
   * Speeds are the rules' secret, so this goes by the last march that the command started, or else
   * by any march in sight.
   * @param {string} name
   * @param {number} cost
   * @returns {number | undefined} In milliseconds.
   */
  travelTime(name, cost) {
    const movers = this.viewer.scene.pieces.filter(({ track }) => track);
    const like =
      movers.find(({ entity }) => entity.fields.mission === name) ??
      movers.find(({ mine }) => mine) ??
      movers[0];
    const pace = this.#paces.get(name) ?? (like && this.#paceOf(like.entity));
    return pace ? pace * cost : undefined;
  }

  /**
   * @param {string} name
   * @param {Preview | undefined} preview
   */
  #learnPace(name, preview) {
    const own = this.viewer.scene.pieces.filter(({ mine, track }) => mine && track);
    const [latest] = own.sort((a, b) => (b.track?.departure ?? 0) - (a.track?.departure ?? 0));
    const pace = preview && latest && this.#paceOf(latest.entity);
    if (pace) this.#paces.set(name, pace);
  }

  /** @param {Entity} entity */
  #paceOf({ plan }) {
    const { map } = this.viewer;
    const { layout } = map;
    const points = plan?.points ?? [];
    let cost = 0;
    // The first leg may be part of a step that was already under way.
    const first = points.length > 2 ? 1 : 0;
    for (let i = first + 1; i < points.length; i++) {
      const from = { x: points[i - 1][0], y: points[i - 1][1] };
      const to = { x: points[i][0], y: points[i][1] };
      cost += apart(layout.toPlane(from), layout.toPlane(to)) * (map.terrain(to)?.cost ?? 1);
    }
    return cost ? (points[points.length - 1][2] - points[first][2]) / cost : undefined;
  }

  /** Draws the route being considered, and those ordered that the server has yet to answer. */
  arrange() {
    const { stage, map, camera } = this.viewer;
    const toPlane = (/** @type {Point} */ tile) => map.layout.toPlane(tile);
    const reach = Math.max(0.7, 14 / camera.scale);
    for (const preview of [this.preview, ...this.#sent.values()]) {
      if (!preview) continue;
      const { from, to, route } = preview;
      const tiles = route?.tiles ?? (from && !map.layout.tiled ? [from, to] : []);
      stage.previews.add(tiles.map(toPlane), PREVIEW_COLOUR);
    }
    for (const { to, since } of this.#sent.values()) {
      const phase = ((performance.now() - since) / WINDUP_MS) % 1;
      stage.decals.add(DECAL.ring, toPlane(to), reach * (2.4 - 1.4 * phase), PREVIEW_COLOUR, 1);
    }
  }
}
