// A player's session: it logs in, keeps a copy of the view, sends commands, and outlives
// connections.
import { Clock } from "./clock.js";
import { Commands } from "./commands.js";
import { Draft } from "./draft.js";
import { Emitter } from "./emitter.js";
import { Instances } from "./instances.js";
import { Link } from "./link.js";
import { Maps } from "./maps.js";
import { Mirror } from "./mirror.js";
import { Motion } from "./motion.js";
import { ServerError } from "./protocol.js";
import { Pulls } from "./pulls.js";
import { Queries } from "./queries.js";
import { Structures } from "./structures.js";

/** @import { Command, Pending, Prediction } from "./commands.js" */
/** @import { Point } from "./layout.js" */
/** @import { GameMap } from "./map.js" */
/** @import { Entity, Fault, Notice, Schema, View } from "./protocol.js" */
/** @import { Details } from "./pulls.js" */
/** @typedef {{ name: string } | { token: string } | { spectate: true }} Credentials */
/** @typedef {"closed" | "connecting" | "online" | "reconnecting"} Status */

/**
 * @typedef {object} Options
 * @property {import("./link.js").Transport} transport
 * @property {import("./map.js").Http} [http] With it, the client keeps its maps current.
 * @property {GameMap} [map] The main map, if you have it already.
 * @property {import("./layout.js").Layout} [layout] The main map's; enough for positions.
 * @property {import("./structures.js").Structure[]} [structures] From `client.structures.save()`.
 * @property {() => number} [now] A monotonic clock in milliseconds. With your own, call `update`.
 * @property {string} [session] Begins every command's id; random by default.
 */

/**
 * @typedef {object} Events
 * @property {[status: Status, error?: ServerError]} status
 * @property {[schema: Schema]} schema
 * @property {[entity: Entity]} enter
 * @property {[entity: Entity, names: string[], before: Entity]} change
 * @property {[entity: Entity, gone: boolean]} leave
 * @property {[]} summary
 * @property {[map: GameMap]} map It has come, or its terrains or objects have changed.
 * @property {[map: GameMap, tiles: Point[]]} terrain These tiles have changed.
 * @property {[instance: Entity, state: "open" | "closed" | "hidden"]} instance
 * @property {[instance: number | undefined, unavailable?: number]} view Places are on another map
 *   now, or an instance cannot be looked into.
 * @property {[command: Command]} windup A command was given, and has not run yet.
 * @property {[command: Command, error?: ServerError]} result
 * @property {[notice: Notice]} notice
 * @property {[fault: Fault]} fault
 * @property {[error: unknown]} error A message was rejected, or a prediction or a fetch failed.
 * @property {[message: any]} message An unknown op, or the result of a `send`.
 */

const OPTIONS = ["transport", "http", "map", "layout", "structures", "now", "session"];
/** Those that it asks for, of a server that has them. */
const FEATURES = ["patch"];
/** After these the server closes the connection, and the client must not come back by itself. */
const FINAL_ERRORS = ["replaced", "kicked", "banned", "erased"];
const UPDATE_MS = 25;
const VIEW_MS = 200;
/** How long a resumed view may stay silent before what it has not repeated is dropped. */
const RESUME_MS = 1000;
/** A result follows its sync closely. Replaying between the two would apply a command twice. */
const RESULT_MS = 50;

/** @extends {Emitter<Events>} */
export class Client extends Emitter {
  /** @type {Status} */
  status = "closed";
  /** @type {number | undefined} Nobody, for a spectator. */
  player;
  /** @type {Schema | undefined} */
  schema;
  /** @type {{ layer: number, cap: number, quad?: number[][] } | undefined} Of the view. */
  granted;
  /** The size and origin of the summaries' blocks. */
  blockGrid = { size: 32, origin: [0, 0] };
  /** @type {GameMap | undefined} The main map. */
  map;
  /** @type {number | undefined} The one that the view is in. Whatever is elsewhere has no place. */
  instance;
  /** @type {GameMap | undefined} That instance's map, with its own terrain. */
  instanceMap;

  #link;
  #mirror;
  #commands;
  #queries;
  #pulls;
  #maps;
  #layout;
  #instances = new Instances();
  /**
   * A new connection starts on the main map. These are its syncs, until the server says whether the
   * view is back in its instance.
   * @type {any[] | undefined}
   */
  #early;
  /** @type {Credentials | (() => Credentials) | undefined} */
  #credentials;
  /**
   * @type {{ resolve(player: number | undefined): void, reject(error: ServerError): void } |
   *   undefined}
   */
  #login;
  /** @type {ReturnType<typeof setInterval> | undefined} */
  #timer;
  #automatic;
  /** @type {View | undefined} */
  #view;
  #viewChanged = false;
  #viewAt = 0;
  #sweepAt = Infinity;
  #replayAt = Infinity;
  /** @type {Entity[]} The player's own that the latest sync brought. */
  #arrivals = [];

  /** @param {Options} options */
  constructor(options) {
    super();
    const unknown = Object.keys(options).find((name) => !OPTIONS.includes(name));
    if (unknown) {
      throw new TypeError(`"${unknown}" is not an option. There are: ${OPTIONS.join(", ")}`);
    }
    const { transport, layout, now = () => performance.now(), structures = [] } = options;
    if (!transport || !(layout || options.map || options.http)) {
      throw new TypeError("a client needs a transport, and a layout, a map or http");
    }
    this.#automatic = !options.now;
    this.clock = new Clock(now);
    this.#layout = layout;
    this.map = options.map;
    this.#maps = new Maps(options, now, {
      map: (map) => {
        this.#takeMaps();
        this.emit("map", map);
      },
      terrain: (map, tiles) => this.emit("terrain", map, tiles),
      error: (error) => this.emit("error", error),
    });
    this.motion = new Motion(layout ?? options.map?.layout, this.clock);
    this.#pulls = new Pulls(now);
    this.#link = new Link(transport, now, {
      open: () => this.#greet(),
      message: (message) => this.#receive(message),
      close: () => this.#interrupted(),
    });
    this.#mirror = new Mirror({
      enter: (entity) => {
        const opened = this.#instances.note(entity);
        this.emit("enter", entity);
        if (opened) this.emit("instance", entity, "open");
      },
      change: (entity, names, before) => {
        this.#instances.note(entity);
        this.motion.ease(before, entity);
        this.emit("change", entity, names, before);
      },
      leave: (entity, gone) => {
        this.motion.forget(entity.id);
        const lost = this.#instances.open.delete(entity.id);
        this.emit("leave", entity, gone);
        if (lost) this.emit("instance", entity, gone ? "closed" : "hidden");
      },
    });
    this.#commands = new Commands(
      options.session ?? Date.now().toString(36) + Math.random().toString(36).slice(2),
      new Draft(this.#mirror.confirmed),
      (error) => this.emit("error", error),
    );
    this.#queries = new Queries(this.#commands.prefix);
    this.structures = new Structures(this.#mirror, this.#pulls, structures);
    /** @type {ReadonlyMap<number, Entity>} The view, with predictions applied. */
    this.entities = this.#mirror.entities;
    /** @type {ReadonlyMap<number, Entity>} The view as the server last said. */
    this.confirmed = this.#mirror.confirmed;
    /** @type {ReadonlyMap<string, import("./protocol.js").Block>} On the farthest layer. */
    this.blocks = this.#mirror.blocks;
    /** @type {ReadonlyMap<number, Entity>} Those that may be looked into. */
    this.instances = this.#instances.open;
  }

  /** How much the server has sent, in characters of JSON. */
  get received() {
    return this.#link.received;
  }

  /**
   * @param {Entity} entity
   * @returns {number | undefined} The id of the instance that it is in.
   */
  instanceOf(entity) {
    return this.#instances.of(entity);
  }

  /**
   * Connects, and from then on reconnects until `close`, a refused login, a login elsewhere, a kick
   * or a ban.
   * @param {Credentials | (() => Credentials)} credentials A function is asked at each connection.
   * @returns {Promise<number | undefined>} The player's id, once the schema is known too.
   */
  login(credentials) {
    this.close();
    this.#credentials = credentials;
    if (this.#automatic) this.#timer = setInterval(() => this.update(), UPDATE_MS);
    return new Promise((resolve, reject) => {
      this.#login = { resolve, reject };
      this.#link.connect();
      this.#setStatus("connecting");
    });
  }

  /** Commands that have no result fail with the code `closed`, and may or may not have run. */
  close() {
    this.#end(new ServerError({ code: "closed", message: "the client was closed" }));
  }

  /**
   * Says what the camera sees. Call it as often as you like.
   * @param {View} view
   */
  setView(view) {
    if (view.instance && !this.#maps.http) {
      throw new TypeError("to look into an instance, a client needs the option http");
    }
    this.#viewChanged ||= JSON.stringify(view) !== JSON.stringify(this.#view);
    this.#view = JSON.parse(JSON.stringify(view));
  }

  /**
   * Runs a command exactly once, however often the connection drops.
   * @param {string} name
   * @param {object} [args]
   * @param {{ tick?: number }} [options] A tick to run in, such as `tickAfter` gives.
   * @returns {Promise<any>} The command's value. Fails with a ServerError.
   */
  command(name, args = {}, { tick } = {}) {
    return new Promise((resolve, reject) => {
      if (this.status === "closed") {
        throw new ServerError({ code: "closed", message: "log in first" });
      }
      const time = Math.max(tick ?? 0, this.tickAfter(0)) * this.#tickMs;
      const given = { name, args: JSON.parse(JSON.stringify(args)), tick, time };
      const command = this.#commands.add(given, resolve, reject);
      this.#commands.foresee(command);
      this.#show();
      this.emit("windup", command);
      this.#flush();
    });
  }

  /**
   * Asks one of the game's queries, and asks again if the connection drops.
   * @param {string} name
   * @param {object} [args]
   * @returns {Promise<any>} Its answer. Fails with a ServerError.
   */
  async query(name, args = {}) {
    if (this.status === "closed") {
      throw new ServerError({ code: "closed", message: "log in first" });
    }
    const answer = this.#queries.add(name, args);
    this.#flush();
    return answer;
  }

  /**
   * The first tick that a command sent now can reach, and that is at least `delayMs` away.
   * @param {number} delayMs
   */
  tickAfter(delayMs) {
    const travel = (this.clock.roundTrip / 2) * this.clock.rate;
    return Math.floor((this.clock.now() + Math.max(delayMs, travel)) / this.#tickMs) + 1;
  }

  /**
   * Shows a command's effect at once. The prediction runs again whenever the server's state
   * changes, until the result is in, so it must change nothing but the draft.
   * @param {string} name
   * @param {Prediction} prediction
   */
  predict(name, prediction) {
    this.#commands.predictions.set(name, prediction);
  }

  /**
   * @param {number} id
   * @param {string} [aspect]
   * @returns {Promise<Details | undefined>} Nothing if it does not exist or may not be seen.
   */
  pull(id, aspect) {
    if (this.status === "closed") return Promise.resolve(undefined);
    return new Promise((resolve) => this.#pulls.get(id, aspect, resolve));
  }

  /**
   * Keeps pulling, about as often as the aspect changes.
   * @param {number} id
   * @param {string | undefined} aspect
   * @param {import("./pulls.js").Listener} listener Is called with the first answer and each
   *   change.
   * @returns {() => void} Stops.
   */
  watch(id, aspect, listener) {
    return this.#pulls.watch(id, aspect, listener);
  }

  /**
   * Sends a message of another op, if there is a connection. Answers come as `message` events.
   * @param {{ op: string, [key: string]: unknown }} message
   */
  send(message) {
    this.#link.send(message);
  }

  /** Does whatever is due. A timer calls it, unless you gave your own `now`. */
  update() {
    this.#link.update();
    if (this.status !== "online") return;
    const now = this.clock.local();
    this.#maps.update();
    if (now >= this.#sweepAt && !this.#early) {
      this.#sweepAt = Infinity;
      this.#mirror.sweep();
      this.#replay();
    }
    if (now >= this.#replayAt) this.#replay();
    this.#flush();
    const pull = this.#pulls.next();
    if (pull) this.#link.send(pull);
  }

  get #tickMs() {
    return this.schema?.tick_ms ?? 100;
  }

  #flush() {
    if (this.status !== "online") return;
    const now = this.clock.local();
    if (this.#viewChanged && now >= this.#viewAt && this.#mapReady()) {
      this.#viewChanged = false;
      this.#viewAt = now + VIEW_MS;
      this.#link.send({ op: "view", ...this.#view });
    }
    for (const message of this.#commands.due(now)) this.#link.send(message);
    for (const message of this.#queries.due(now)) this.#link.send(message);
  }

  /** Whether the view's map is here. The server answers for an instance that is not known. */
  #mapReady() {
    const instance = this.instances.get(this.#view?.instance ?? 0);
    return this.#maps.prepare(instance?.id, instance?.fields.map);
  }

  #takeMaps() {
    const { main, instance, ofInstance } = this.#maps;
    [this.map, this.instance, this.instanceMap] = [main, instance, ofInstance];
    this.motion.layout = instance ? ofInstance?.layout : (this.#layout ?? main?.layout);
  }

  /**
   * @param {number | undefined} instance
   * @param {number} [unavailable]
   */
  #moveTo(instance, unavailable) {
    const moved = instance !== this.#maps.instance;
    if (moved) {
      const summarised = this.blocks.size;
      this.#mirror.forgetPlaces();
      this.#pulls.forgetPlaces();
      this.#replay();
      this.#maps.enter(instance);
      this.#takeMaps();
      if (summarised) this.emit("summary");
    }
    if (moved || unavailable) this.emit("view", instance, unavailable);
  }

  #replay() {
    this.#replayAt = Infinity;
    if (!this.#commands.inDoubt) this.#commands.replay();
    this.#show();
  }

  #show() {
    this.#mirror.predict(this.#commands.draft.changes);
    this.#mirror.publish();
  }

  /**
   * @param {Status} status
   * @param {ServerError} [error]
   */
  #setStatus(status, error) {
    if (status === this.status) return;
    this.status = status;
    this.emit("status", status, error);
  }

  #greet() {
    const credentials = this.#credentials;
    this.#link.send({
      op: "login",
      ...(typeof credentials === "function" ? credentials() : credentials),
    });
  }

  #interrupted() {
    if (this.#login) {
      this.#end(new ServerError({ code: "unreachable", message: "the server cannot be reached" }));
    } else this.#setStatus("reconnecting");
  }

  /** @param {ServerError} error */
  #end(error) {
    clearInterval(this.#timer);
    this.#link.close();
    this.#login?.reject(error);
    this.#login = undefined;
    const closed = new ServerError({ code: "closed", message: error.message });
    this.#commands.abandon(closed);
    this.#queries.abandon(closed);
    this.#pulls.abandon();
    if (this.status !== "closed") this.#maps.doubt(); // another client may be given the map
    this.#replay();
    this.#setStatus("closed", error);
  }

  /** @param {any} message */
  #receive(message) {
    switch (message?.op) {
      case "welcome":
        return this.#welcome(message);
      case "schema":
        return this.#learn(message);
      case "sync":
        return this.#early ? this.#early.push(message) : this.#sync(message);
      case "map":
        return this.#maps.require(message);
      case "terrain":
        return this.#maps.receive(message) || this.#link.retry();
      case "result":
        if (this.#queries.finish(message, this.clock.local())) return undefined;
        return this.#commands.owns(message.id)
          ? this.#finish(message)
          : this.emit("message", message);
      case "view":
        return this.#grant(message);
      case "summary":
        return this.#summarise(message);
      case "pulled":
        this.#pulls.receive(message);
        return this.#mirror.publish();
      case "pong":
        return this.clock.sample(message.id, message.time, message.rate);
      case "clock":
        return this.clock.reset(message.time, message.rate);
      case "notice":
        return this.emit("notice", message);
      case "fault":
        return this.emit("fault", message);
      case "error":
        return this.#queries.finish(message, this.clock.local()) || this.#fail(message);
      default:
        return this.emit("message", message);
    }
  }

  /** @param {{ player?: number, time: number, revision?: number, features?: string[] }} welcome */
  #welcome({ player, time, revision, features: offered }) {
    const features = FEATURES.filter((name) => offered?.includes(name));
    if (features.length) this.#link.send({ op: "enable", features });
    // Under --dev, this may be a new world. Release 0.1.0 has no revisions, and one map for good.
    if (this.schema?.dev) this.#maps.doubt();
    if (revision !== undefined || !this.#maps.main) this.#maps.require({ revision: revision ?? 0 });
    const { instance, ofInstance } = this.#maps;
    const resumes = player === this.player && ofInstance && this.#view?.instance === instance;
    if (!resumes) this.#moveTo(undefined);
    this.#early = resumes ? [] : undefined;
    this.#link.trust();
    this.clock.reset(time, this.clock.rate);
    this.#mirror.suspect();
    this.#sweepAt =
      player === this.player ? this.clock.local() + RESUME_MS + this.clock.roundTrip : 0;
    if (player !== this.player) this.#mirror.sweep();
    this.player = this.#commands.draft.player = player;
    this.#commands.restart();
    this.#queries.restart();
    this.#pulls.restart();
    this.#viewChanged = !!this.#view;
    this.#viewAt = 0;
  }

  /** @param {Schema} schema */
  #learn(schema) {
    const login = this.#login;
    this.#login = undefined;
    this.schema = schema;
    this.#instances.learn(schema);
    this.emit("schema", schema);
    this.#setStatus("online");
    this.#flush();
    login?.resolve(this.player);
  }

  /** @param {{ more?: boolean, enter?: Entity[] }} sync */
  #sync(sync) {
    const now = this.clock.local();
    if (sync.more && this.#sweepAt < Infinity) this.#sweepAt = now + RESUME_MS;
    this.#arrivals = (sync.enter ?? []).filter(
      ({ id, owner }) => owner === this.player && !this.confirmed.has(id),
    );
    const fitted = this.#mirror.apply(sync);
    this.structures.fill(sync);
    if (this.#commands.pending.size) this.#replayAt = Math.min(this.#replayAt, now + RESULT_MS);
    if (!fitted) this.#link.retry(); // a new connection brings whole values
    this.#mirror.publish();
  }

  /**
   * @param {{ id: string, ok: boolean, value?: any, error: { code: string, message: string } }}
   *   result
   */
  #finish(result) {
    const command = this.#commands.finish(result, this.clock.local());
    if (!command) return;
    const error = result.ok ? undefined : new ServerError(result.error);
    if (!error) this.#handOver(command);
    // Results come in runs, and the later ones of this run are in the confirmed world already.
    if (this.#replayAt === Infinity || !this.#commands.pending.size) this.#replay();
    if (error) command.reject(error);
    else command.resolve(result.value);
    this.emit("result", command, error);
  }

  /**
   * Lets each real entity start from where its predicted stand-in is drawn.
   * @param {Pending} command
   */
  #handOver({ spawned }) {
    for (const standIn of spawned) {
      const index = this.#arrivals.findIndex(({ kind }) => kind === standIn.kind);
      const real = index >= 0 && this.entities.get(this.#arrivals.splice(index, 1)[0].id);
      if (real) this.motion.ease(this.entities.get(standIn.id) ?? standIn, real);
    }
  }

  /** @param {{ layer: number, cap: number, instance?: number, unavailable?: number }} granted */
  #grant(granted) {
    const { instance, unavailable } = (this.granted = granted);
    // In an instance, everything is sent again.
    const early = instance === undefined ? this.#early : undefined;
    this.#early = undefined;
    if (unavailable && this.#view?.instance === unavailable) {
      [this.#view, this.#viewChanged] = [undefined, false];
    }
    this.#moveTo(instance, unavailable);
    for (const sync of early ?? []) this.#sync(sync);
    if (this.schema?.layers[granted.layer - 1]?.summary || !this.blocks.size) return;
    this.#mirror.blocks.clear();
    this.emit("summary");
  }

  /** @param {{ size: number, origin: number[], rect: number[] }} summary */
  #summarise(summary) {
    this.blockGrid = { size: summary.size, origin: summary.origin };
    this.#mirror.summarise(summary);
    this.emit("summary");
  }

  /** @param {{ id?: unknown, error: { code: string, message: string } }} message */
  #fail({ id, error }) {
    const failure = new ServerError(error);
    const loggingIn = this.status !== "online";
    const passing = ["busy", "shutdown", "timeout"].includes(error.code);
    if (FINAL_ERRORS.includes(error.code) || this.#login || (loggingIn && !passing)) {
      return this.#end(failure);
    }
    if (loggingIn) return this.#link.retry();
    this.#pulls.fail(id);
    // A view has no id, so one that was turned away cannot be told from other messages.
    if (error.code === "busy" && id === undefined) this.#viewChanged = !!this.#view;
    this.emit("error", failure);
  }
}
