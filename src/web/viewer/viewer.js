// Ties the client, the stage and the panels together, and runs the frames.
import { Client, http, webSocket } from "../client/index.js";
import { Admin } from "./admin.js";
import { Camera, middleOf } from "./camera.js";
import { Controls } from "./controls.js";
import { Labels } from "./labels.js";
import { Maps } from "./maps.js";
import { Minimap } from "./minimap.js";
import { Names, title } from "./names.js";
import { Orders } from "./orders.js";
import { DECAL } from "./render/decals.js";
import { Scene } from "./scene.js";
import { Stage } from "./stage.js";
import { Account } from "./ui/account.js";
import { Card } from "./ui/card.js";
import { DesignerPanel } from "./ui/designer.js";
import { byId, refill } from "./ui/dom.js";
import { Drawer } from "./ui/drawer.js";
import { dotted, place } from "./ui/format.js";
import { MapTabs } from "./ui/map_tabs.js";
import { OperatorPanel } from "./ui/operator.js";
import { commandsPanel, helpPanel } from "./ui/panels.js";
import { queriesPanel } from "./ui/queries.js";
import { ReportsPanel } from "./ui/reports.js";
import { Roster } from "./ui/roster.js";
import { toast, toastError } from "./ui/toast.js";

/** @import { Point } from "../client/layout.js" */
/** @import { GameMap } from "../client/map.js" */
/** @import { Choice, Order } from "./orders.js" */

const REFRESH_MS = 250;
const CLOSE_SPAN = 36;
/** The most objects to ask for, unless the address says otherwise. */
const DESKTOP_CAP = 2000;
const PHONE_CAP = 500;
const SELECTED = 0xfff3c4;

const canvasById = (/** @type {string} */ id) => /** @type {HTMLCanvasElement} */ (byId(id));

export class Viewer {
  /** @type {Choice | undefined} */
  selection;
  /** @type {number | undefined} The player's army that was selected last. */
  actor;
  /** @type {import("../client/protocol.js").View} What the server was last asked for. */
  view = {};
  /** While set, the camera moves but the view does not follow it. */
  viewFrozen = false;
  /** @type {Set<() => void>} Each adds to the stage in every frame. */
  overlays = new Set();
  /** @type {((choice: Choice) => void) | undefined} Takes the next click on the map. */
  #asking;
  #lastFrame = 0;
  #revision = -1;
  /** @type {number | undefined} What to select and look at, once its place has come. */
  #awaited;

  /**
   * @param {GameMap} map
   * @param {URLSearchParams} address
   */
  constructor(map, address) {
    this.client = new Client({
      transport: webSocket(new URL(".", location.href)),
      http: http(location.href),
      map,
    });
    this.admin = new Admin(this.client);
    this.names = new Names(this.client);
    this.scene = new Scene(this.client, map, this.names);
    this.maps = new Maps(this, map);
    this.camera = new Camera(this.landscape.bounds);
    this.canvas = canvasById("world");
    this.stage = new Stage(this.canvas, this.landscape);
    this.labels = new Labels(canvasById("labels"), this.camera);
    this.minimap = new Minimap(canvasById("minimap"), this.camera);
    this.minimap.show(this.landscape);
    this.orders = new Orders(this);
    this.card = new Card(this);
    this.roster = new Roster(this);
    this.mapTabs = new MapTabs(this);
    this.account = new Account(this);
    this.drawer = new Drawer([
      commandsPanel(this),
      queriesPanel(this),
      new ReportsPanel(this),
      new DesignerPanel(this),
      new OperatorPanel(this, address.get("admin")),
      helpPanel(),
    ]);
    this.controls = new Controls(this.canvas, this.camera, {
      click: (...args) => this.#click(...args),
      keys: this.#keys(),
    });
    this.cap =
      Number(address.get("cap")) ||
      (Math.min(screen.width, screen.height) < 600 ? PHONE_CAP : DESKTOP_CAP);
    /** The least time between frames. */
    this.frameMs = 1000 / (Number(address.get("fps")) || Infinity);
    this.camera.resize(innerWidth, innerHeight);
    this.aim(address);
    this.#listen(address.has("x"));
  }

  /** @returns {import("./landscape.js").Landscape} */
  get landscape() {
    return this.maps.landscape;
  }

  /** The map on show. */
  get map() {
    return this.landscape.map;
  }

  start() {
    setInterval(() => this.#refresh(), REFRESH_MS);
    /** @param {number} now */
    const frame = (now) => {
      if (this.frameMs) setTimeout(() => requestAnimationFrame(frame), this.frameMs);
      else requestAnimationFrame(frame);
      this.#draw(now);
    };
    requestAnimationFrame(frame);
    this.#refresh();
  }

  /** @param {URLSearchParams} address With x and y in tiles, and zoom in tiles across. */
  aim(address) {
    const { camera } = this;
    const { layout } = this.map;
    const [x, y, zoom] = ["x", "y", "zoom"].map((name) => parseFloat(address.get(name) ?? ""));
    const at = Number.isFinite(x + y)
      ? layout.toPlane(layout.tiled ? { x: Math.round(x), y: Math.round(y) } : { x, y })
      : middleOf(camera.bounds);
    camera.jumpTo(at, zoom || Math.max(20, camera.width / 21));
  }

  /** @param {boolean} aimed Whether the address chose where to look. */
  #listen(aimed) {
    const { client, canvas } = this;
    let housed = client.player;
    client.on("enter", ({ id }) => {
      if (housed === client.player || this.home()?.entity.id !== id) return;
      if (!aimed) this.#goHome();
      [housed, aimed] = [client.player, false];
    });
    client.on("leave", ({ id }) => id === this.selection?.id && this.select(undefined));
    client.on("error", toastError);
    client.on("status", (status) => status === "connecting" && this.select(undefined));
    client.on("change", ({ id }) => id === this.#awaited && this.scene.piece(id) && this.visit(id));
    canvas.addEventListener("webglcontextlost", (event) => event.preventDefault());
    canvas.addEventListener("webglcontextrestored", () => {
      this.stage = new Stage(canvas, this.landscape);
    });
  }

  #keys() {
    const { camera } = this;
    return {
      Enter: () => this.#click({ x: camera.width / 2, y: camera.height / 2 }, false),
      Escape: () =>
        this.drawer.open && !this.selection ? this.drawer.toggle() : this.select(undefined),
      h: () => this.#goHome(),
      m: () => camera.flyTo(middleOf(camera.bounds), Infinity),
      n: () => {
        const ids = this.roster.pieces().map(({ entity }) => entity.id);
        if (ids.length) this.visit(ids[(ids.indexOf(this.selection?.id ?? 0) + 1) % ids.length]);
      },
      o: () => this.drawer.toggle("Orders"),
      r: () => this.drawer.toggle("Reports"),
      "?": () => this.drawer.toggle("Help"),
    };
  }

  /**
   * @param {() => void} draw Adds to the stage.
   * @returns {(on: boolean) => void} Turns it on or off.
   */
  overlay(draw) {
    return (on) => void this.overlays[on ? "add" : "delete"](draw);
  }

  /** The player's first town, or failing that anything of theirs. */
  home() {
    const own = this.scene.pieces.filter(({ mine }) => mine);
    return own.find(({ look }) => look.role === "town") ?? own[0];
  }

  #goHome() {
    const home = this.home();
    const town = this.roster.pieces().find(({ mine, look }) => mine && look.role === "town");
    if (town && home?.look.role !== "town") this.visit(town.entity.id);
    else if (home) this.camera.flyTo(home, Math.min(CLOSE_SPAN, this.camera.width / 26));
  }

  /** @param {Choice | undefined} choice */
  select(choice) {
    const piece = this.scene.piece(choice?.id);
    if (piece?.mine && piece.look.role === "mover") this.actor = piece.entity.id;
    this.#stopAsking();
    [this.selection, this.#awaited] = [choice, undefined];
    this.stage.marches.stale = true;
    this.card.open(choice);
    if (!choice) this.canvas.focus();
  }

  /**
   * Selects an entity and looks at it, on whichever map it is.
   * @param {number} id
   */
  visit(id) {
    const { client, camera, maps } = this;
    const entity = client.entities.get(id);
    const instance = entity && client.instanceOf(entity);
    if (entity && instance !== maps.shown) return maps.go(instance, () => this.visit(id));
    const at = entity && client.motion.position(entity);
    // An instance that is all in sight, and close enough, stays so.
    const framed = instance && camera.span === camera.maxSpan && camera.span < 2 * CLOSE_SPAN;
    if (at && !framed) camera.flyTo(at, Math.min(camera.span, 2 * CLOSE_SPAN));
    this.select({ id, tile: entity && client.motion.tile(entity) });
    if (!at) this.#awaited = id;
  }

  /**
   * Opens a command's form.
   * @param {string} name
   */
  write(name) {
    this.select(undefined);
    this.drawer.toggle();
    this.card.open(undefined, this.orders.draft(name));
  }

  /** @param {Order} order */
  async order({ name, args }) {
    const value = await this.client.command(name, args);
    toast(`${title(name)} ✓`, "good");
    return value;
  }

  /**
   * @param {string} prompt
   * @param {(choice: Choice) => void} take Gets the next click on the map.
   */
  ask(prompt, take) {
    toast(prompt);
    this.#asking = take;
    this.canvas.classList.add("picking");
    this.canvas.focus();
  }

  #stopAsking() {
    this.#asking = undefined;
    this.canvas.classList.remove("picking");
  }

  /**
   * @param {Point} pixel
   * @param {boolean} secondary
   */
  #click(pixel, secondary) {
    const { camera, map } = this;
    const entity = this.scene.pick(camera, pixel)?.entity;
    const take = this.#asking;
    const tile =
      (entity && this.client.motion.tile(entity)) ?? map.layout.fromPlane(camera.toGround(pixel));
    const choice = entity || map.mesh || map.terrain(tile) ? { id: entity?.id, tile } : undefined;
    this.#stopAsking();
    if (take) return choice && take(choice);
    const armed =
      secondary && choice && this.actor !== undefined && this.selection?.id === this.actor;
    const direct = armed
      ? this.orders.offer(choice).filter(({ args }) => Object.values(args).includes(this.actor))
      : [];
    if (direct.length !== 1 || choice?.id === this.actor) return this.select(choice);
    this.order(direct[0]).catch(toastError);
  }

  #refresh() {
    const { camera, map } = this;
    const tile = map.layout.fromPlane(camera);
    this.maps.refresh();
    this.askForView();
    if (document.hidden) return;
    for (const part of [this.account, this.mapTabs, this.roster, this.card, this.drawer]) {
      part.refresh();
    }
    refill(byId("place"), dotted(map.objectsAt(tile)[0]?.name, place(tile)));
  }

  askForView() {
    const { camera, client } = this;
    const { wanted, shown } = this.maps;
    // The camera means nothing on a map that has yet to come.
    if (wanted !== shown) return client.setView({ instance: wanted });
    if (this.viewFrozen && this.view.instance === shown) return client.setView(this.view);
    const { pitch } = this.map.layout;
    const margin = 2 + camera.span / 30;
    /** @type {(x: number, y: number) => number[]} */
    const toTiles = (x, y) => [Math.round(x / pitch.x), Math.round(y / pitch.y)];
    const quad = camera
      .corners()
      .map(({ x, y }) =>
        toTiles(x + Math.sign(x - camera.x) * margin, y + Math.sign(y - camera.y) * margin),
      );
    const reach = Math.max(camera.span, camera.height / camera.scale) / Math.min(pitch.x, pitch.y);
    const rings = [Math.ceil(8 + reach * 0.45), Math.ceil(12 + reach * 0.7)];
    const cap = Math.min(this.cap, client.schema?.max_cap ?? this.cap);
    const focus = toTiles(camera.x, camera.y);
    this.view = { instance: shown, quad, focus, rings, cap, hidden: document.hidden };
    client.setView(this.view);
  }

  /** @param {number} now */
  #draw(now) {
    const { camera, stage, scene } = this;
    const elapsedMs = now - this.#lastFrame;
    const time = this.client.clock.now();
    this.#lastFrame = now;
    camera.resize(innerWidth, innerHeight);
    this.controls.steer(Math.min(elapsedMs, 100));
    camera.advance(elapsedMs);
    stage.clear();
    scene.arrange(stage, camera, time, elapsedMs);
    this.#markSelection();
    this.orders.arrange();
    stage.marches.stale ||= scene.revision !== this.#revision;
    this.#revision = scene.revision;
    stage.marches.update(scene.pieces, scene.piece(this.selection?.id), camera, time);
    this.labels.draw(scene, this.landscape, time);
    for (const overlay of this.overlays) overlay();
    stage.draw(camera, time, now / 1000);
    this.minimap.draw(scene.pieces);
  }

  #markSelection() {
    const { selection, camera, stage, map } = this;
    const piece = this.scene.piece(selection?.id);
    if (piece) {
      const radius = (0.72 * Math.max(piece.pixels, 24)) / camera.scaleAt(piece.y);
      stage.decals.add(DECAL.ring, piece, radius, SELECTED, 1);
    } else if (selection?.tile) {
      const radius = Math.max(0.5, 5 / camera.scale);
      stage.decals.add(DECAL.tile, map.layout.toPlane(selection.tile), radius, SELECTED, 0.8);
    }
  }
}
