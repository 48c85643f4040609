// What is selected, and the orders that can be given about it.
import { GATE } from "../looks.js";
import { title } from "../names.js";
import { travels } from "../orders.js";
import { answer } from "./answer.js";
import { box, brief, button, byId, element, fill, heading, refill, small } from "./dom.js";
import { orderForm } from "./form.js";
import { dotted, duration, number, place, showAll } from "./format.js";

/** @import { Point } from "../../client/layout.js" */
/** @import { Entity } from "../../client/protocol.js" */
/** @import { Choice, Order } from "../orders.js" */
/** @import { Viewer } from "../viewer.js" */

export class Card {
  #root = byId("card");
  #title = element("span");
  #facts = box("stack");
  #actions = box("row");
  #form = box("stack");
  /** @type {Map<string, Record<string, any>>} The fields that only a pull brings, by aspect. */
  #pulled = new Map();
  /** @type {(() => void)[]} */
  #watches = [];

  /** @param {Viewer} viewer */
  constructor(viewer) {
    this.viewer = viewer;
    const top = heading(this.#title, () => viewer.select(undefined));
    fill(this.#root, top, this.#facts, this.#actions, this.#form);
  }

  /**
   * @param {Choice | undefined} choice
   * @param {Order} [order] One to write, in place of those that suit the choice.
   */
  open(choice, order) {
    for (const stop of this.#watches.splice(0)) stop();
    this.#pulled.clear();
    this.#root.hidden = !choice && !order;
    fill(this.#title, order ? title(order.name) : "");
    fill(this.#facts);
    if (choice?.id !== undefined) this.#watch(choice.id);
    const orders = choice ? this.viewer.orders.offer(choice) : [];
    const buttons = orders.map((offered) =>
      button(title(offered.name), () => this.#write(offered), { name: offered.name }),
    );
    fill(this.#actions, ...(orders.length > 1 ? buttons : []));
    const likely =
      orders.length === 1 ? orders : orders.filter(({ exact, name }) => exact && travels(name));
    this.#write(order ?? (likely.length === 1 ? likely[0] : undefined));
    this.refresh();
  }

  /** @param {Order | undefined} order */
  #write(order) {
    const { viewer } = this;
    viewer.orders.preview = undefined;
    for (const action of this.#actions.querySelectorAll("button")) {
      action.ariaPressed = String(action.name === order?.name);
    }
    /** @type {HTMLFormElement | undefined} */
    const form =
      order && orderForm(viewer, order, (value) => form?.isConnected && this.#conclude(value));
    fill(this.#form, form);
    /** @type {HTMLElement | null} */ (
      this.#root.querySelector(".primary") ?? this.#actions.firstChild
    )?.focus({ preventScroll: true });
  }

  /**
   * @param {any} value A command's. It is shown if it is an answer, and not just a march's receipt.
   */
  #conclude(value) {
    const { viewer } = this;
    if (value == null || viewer.selection || viewer.orders.preview) return viewer.select(undefined);
    fill(this.#form, element("article", {}, answer(value, viewer.names)));
  }

  /** @param {number} id */
  #watch(id) {
    const { client, names } = this.viewer;
    const fields = names.kind(client.entities.get(id)?.kind)?.fields ?? [];
    const aspects = new Set([undefined, ...fields.map(({ aspect }) => aspect)]);
    this.#watches = [...aspects].map((aspect) =>
      client.watch(id, aspect, (details) => this.#pulled.set(aspect ?? "", details?.fields ?? {})),
    );
  }

  refresh() {
    const { selection, client } = this.viewer;
    const entity = selection?.id === undefined ? undefined : client.entities.get(selection.id);
    if (entity) this.#showEntity(entity);
    else if (selection?.tile) this.#showTile(selection.tile);
  }

  /** @param {Entity} entity */
  #showEntity(entity) {
    const { client, names } = this.viewer;
    const { owner, team } = entity;
    const tile = client.motion.tile(entity);
    const track = client.motion.track(entity);
    const fields = Object.assign({}, ...this.#pulled.values(), entity.fields);
    const name = names.describe(entity);
    // Every blocker has `open`, but only a gate's tells the player anything.
    const gate = this.viewer.scene.piece(entity.id)?.look === GATE;
    for (const [field, value] of Object.entries(fields)) {
      if (value === name || (field === "open" && !value && !gate)) delete fields[field];
    }
    const sides = [owner, team].map((side) => side !== undefined && names.of(side));
    const instance = client.instanceOf(entity);
    if (instance) delete fields["$instance" in fields ? "$instance" : "instance"];
    const where = instance && names.ofMap(instance);
    const about = dotted(...sides, where, tile && place(tile), `#${entity.id}`);
    const rows = showAll(fields, names, names.kind(entity.kind)?.fields);
    if (track) {
      const label = entity.plan?.partial ? "In sight for" : "Arrives in";
      rows.unshift([label, duration(track.arrival - client.clock.now())]);
    }
    refill(this.#title, name);
    refill(this.#facts, small(about), brief(rows));
  }

  /** @param {Point} tile */
  #showTile(tile) {
    const { map, landscape } = this.viewer;
    const terrain = map.terrain(tile);
    const going = terrain?.cost ? `cost ${number(terrain.cost)}` : "impassable";
    const about = dotted(...map.objectsAt(tile).map(({ name }) => name), place(tile), going);
    // A navmesh calls its plain faces ground, even at sea.
    const open = landscape.afloat && terrain?.name === "ground";
    refill(this.#title, open ? "Open water" : title(terrain?.name || "ground"));
    refill(this.#facts, small(about));
  }
}
