// Which map is on show: the main one, or an instance's. It keeps their landscapes current, follows
// the player's armies between them, and comes back when an instance is lost.
import { middleOf } from "./camera.js";
import { Landscape } from "./landscape.js";
import { hasShips } from "./looks.js";
import { title } from "./names.js";
import { toast } from "./ui/toast.js";

/** @import { Point } from "../client/layout.js" */
/** @import { GameMap } from "../client/map.js" */
/** @import { Entity } from "../client/protocol.js" */
/** @import { Patch } from "./landscape.js" */
/** @import { Viewer } from "./viewer.js" */

export class Maps {
  /** @type {number | undefined} The instance to look into. */
  wanted;
  /** @type {number | undefined} The one on show. */
  shown;
  /** The landscape on show. An instance's is dropped when it is left. */
  landscape;
  #main;
  /** @type {Point & { span: number }} Where the camera left the main map. */
  #mainCamera = { x: 0, y: 0, span: 40 };
  /** @type {(() => void) | undefined} */
  #onArrival;
  /** @type {number | undefined} The instance that the server last turned the view out of. */
  #lost;
  /** @type {Set<number | undefined> | undefined} The maps on which the player has something. */
  #occupied;

  /**
   * @param {Viewer} viewer
   * @param {GameMap} map The main one.
   */
  constructor(viewer, map) {
    const { client } = viewer;
    this.viewer = viewer;
    this.landscape = this.#main = new Landscape(map, false);
    client.on("terrain", (changed, tiles) => this.#mend(changed, (one) => one.update(tiles)));
    client.on("map", (changed) => {
      this.#settle();
      this.#mend(changed, (one) => one.revise());
      viewer.scene.placeGates();
    });
    client.on("schema", () => this.#settle());
    client.on("view", (_, unavailable) => {
      this.#lost = unavailable;
      if (unavailable && unavailable === this.wanted) this.go(undefined);
      this.#settle();
    });
    client.on("instance", (instance, state) => state !== "open" && this.#report(instance, state));
    client.on("status", (status) => status === "connecting" && (this.#occupied = undefined));
  }

  /**
   * @param {number | undefined} instance None for the main map.
   * @param {() => void} [then] Is called once it is on show.
   */
  go(instance, then) {
    const there = instance === this.shown;
    [this.wanted, this.#onArrival] = [instance, there ? undefined : then];
    if (there) then?.();
    this.viewer.askForView();
  }

  /** Goes after the selected army when it changes map, and after the first to enter an instance. */
  refresh() {
    const { client, scene, names, selection } = this.viewer;
    if (!names.me) return;
    const own = scene.forces().filter(({ mine }) => mine);
    const before = this.#occupied;
    this.#occupied = new Set(own.map(({ entity }) => client.instanceOf(entity)));
    const leader = own.find(({ entity }) => {
      const instance = client.instanceOf(entity);
      if (instance === this.shown) return false;
      if (entity.id === selection?.id) return true;
      // At a login, the player stays on the main map if they have anything there.
      return instance && (before ? !before.has(instance) : !this.#occupied?.has(undefined));
    });
    if (leader && this.wanted === this.shown) this.viewer.visit(leader.entity.id);
  }

  /**
   * @param {Entity} instance
   * @param {"closed" | "hidden"} state
   */
  #report({ id, fields }, state) {
    if (![this.shown, this.wanted, this.#lost].includes(id)) return;
    const name = title(fields.map);
    toast(state === "closed" ? `${name} has closed.` : `You can no longer see into ${name}.`);
    if (id === this.wanted) this.go(undefined);
  }

  /**
   * @param {GameMap} map
   * @param {(landscape: Landscape) => Patch[]} change
   */
  #mend(map, change) {
    const { landscape, viewer } = this;
    if (map === landscape.map) {
      const patches = change(landscape);
      viewer.stage.update(patches);
      for (const patch of patches) viewer.minimap.paint(landscape, patch);
    } else if (map === this.#main.map) change(this.#main);
  }

  /** Shows the map that the client's places are on, once it has come. */
  #settle() {
    const { viewer } = this;
    const { client, camera } = viewer;
    const afloat = hasShips(client.schema?.kinds ?? []);
    /** @type {(map: GameMap, held: Landscape) => Landscape} */
    const suiting = (map, held) =>
      held.map === map && held.fits && (!map.mesh || held.afloat === afloat)
        ? held
        : new Landscape(map, afloat);
    this.#main = suiting(this.#main.map, this.#main);
    const { instance, instanceMap } = client;
    const landscape = instance ? instanceMap && suiting(instanceMap, this.landscape) : this.#main;
    if (!landscape || landscape === this.landscape) return;
    const moved = instance !== this.shown;
    if (!this.shown) this.#mainCamera = { x: camera.x, y: camera.y, span: camera.span };
    [this.landscape, this.shown, camera.bounds] = [landscape, instance, landscape.bounds];
    viewer.stage.show(landscape);
    viewer.minimap.show(landscape);
    viewer.scene.show(landscape.map);
    if (!moved) return;
    if (instance) camera.jumpTo(middleOf(camera.bounds), Infinity);
    else camera.jumpTo(this.#mainCamera, this.#mainCamera.span);
    viewer.select(undefined);
    if (instance === this.wanted) this.go(instance, this.#onArrival);
  }
}
