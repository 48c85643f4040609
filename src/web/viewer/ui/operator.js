// The operator's panel, behind the admin token: load, slow handlers, parked events, rule versions,
// and the areas drawn over the map.
import { ServerError } from "../../client/protocol.js";
import { everySecond } from "../admin.js";
import { cornersOf, middleOf } from "../camera.js";
import { title } from "../names.js";
import { Chart } from "./chart.js";
import {
  bold,
  box,
  brief,
  button,
  element,
  fill,
  form,
  note,
  refill,
  small,
  submitButton,
  toggle,
} from "./dom.js";
import { number } from "./format.js";
import { failure, section, table, textInput } from "./parts.js";
import { messageOf, toast, toastError } from "./toast.js";

/** @import { Viewer } from "../viewer.js" */
/** @typedef {{ name: string, events: number, failures: number, seconds: number }} Handler */
/** @typedef {{ id: number, handler: string, message: string }} Parked */
/** @typedef {{ x: number, y: number, width: number, height: number, entities: number }} Area */
/**
 * @typedef {{ number: number, at: string, action: string, by: string, restores?: number }} Version
 */

const MAX_HANDLERS = 5;
const AREA_COLOUR = 0x6ff0ff;
const MIN_LABELLED_PIXELS = 56;

export class OperatorPanel {
  name = "Operate";
  body = box("stack");
  #ticks = small();
  #chart = new Chart("Mean tick time");
  #figures = box("stack");
  #handlers = box("stack");
  #parked = box("stack");
  #versions = box("stack");
  /** @type {any} The latest that the server gave. */
  #status;
  /** Kept only in memory. */
  #token;

  /**
   * @param {Viewer} viewer
   * @param {string | null} token From the address, where even an empty one asks for this panel.
   */
  constructor(viewer, token) {
    this.#token = token;
    this.viewer = viewer;
    this.poll = everySecond(
      () => this.#poll(),
      (error) => this.#fail(error),
    );
    this.showAreas = viewer.overlay(() => this.#drawAreas());
    this.#lock("");
  }

  offered() {
    const { status, schema } = this.viewer.client;
    return status !== "closed" && (this.#token !== null || !!schema?.dev);
  }

  refresh() {
    if (this.#token && this.viewer.client.status === "online") this.poll();
  }

  /** @param {string} problem */
  #lock(problem) {
    const input = textInput("admin", "password", "Admin token");
    this.#status = undefined;
    fill(
      this.body,
      note("Enter the token that the server was given as MARCHLAND_ADMIN_TOKEN."),
      form("row", () => (this.#token = input.value), input, submitButton("Unlock")),
      note(problem, "bad"),
    );
  }

  #unlock() {
    this.showAreas(true);
    fill(
      this.body,
      section("Ticks", this.#ticks),
      this.#chart.canvas,
      this.#figures,
      toggle("Draw the areas on the map", this.showAreas, true),
      section("Slowest handlers"),
      this.#handlers,
      section("Parked events"),
      this.#parked,
      section("Rule versions"),
      this.#versions,
    );
  }

  /** @param {unknown} error */
  #fail(error) {
    if (!(error instanceof ServerError) || error.code !== "unauthorized") {
      return void refill(this.#ticks, messageOf(error));
    }
    this.#token = "";
    this.#lock(title(error.message));
  }

  /**
   * @param {string} action
   * @param {object} [args]
   */
  #ask(action, args) {
    return this.viewer.admin.ask(action, args, this.#token ?? "");
  }

  async #poll() {
    const before = this.#status;
    const status = await this.#ask("status");
    if (before?.rules_version !== status.rules_version) {
      this.#showVersions(await this.#ask("versions"), status.rules_version);
    }
    this.#status = status;
    if (!before) this.#unlock();
    else if (status.ticks > before.ticks) {
      this.#chart.add((status.tick_seconds - before.tick_seconds) / (status.ticks - before.ticks));
    }
    const { tick_p50_ms: median, tick_p99_ms: p99 } = status;
    refill(this.#ticks, `median ${number(median)} ms · p99 ${number(p99)} ms`);
    refill(
      this.#figures,
      brief([
        ["Entities", number(status.entities)],
        ["Marching", number(status.marches)],
        ["Areas", number(status.areas.length)],
        ["Workers", number(status.workers)],
        ["Clients", number(status.gateway.connections)],
      ]),
    );
    this.#showHandlers(status.handlers);
    this.#showParked(status.parked_events, status.parked);
  }

  /** @param {Handler[]} handlers */
  #showHandlers(handlers) {
    const slowest = handlers
      .sort((a, b) => b.seconds / b.events - a.seconds / a.events)
      .slice(0, MAX_HANDLERS);
    const rows = slowest.map(({ name, events, failures, seconds }) => [
      name,
      number(events),
      number(failures),
      number(Math.round((seconds * 1e6) / events)),
    ]);
    if (!rows.length) return refill(this.#handlers, note("None has run under these rules."));
    refill(this.#handlers, table(["Handler", "Runs", "Failed", "µs each"], rows));
  }

  /**
   * @param {Parked[]} events
   * @param {number} count
   */
  #showParked(events, count) {
    const cards = events.map((event) => {
      const retry = () => this.#act("retry", { event: event.id });
      return failure(event, button("Retry", retry, { name: `retry-${event.id}` }));
    });
    const more = count > cards.length && note(`And ${number(count - cards.length)} more.`);
    refill(this.#parked, ...cards, count ? more : note("None."));
  }

  /**
   * @param {Version[]} versions
   * @param {number} current
   */
  #showVersions(versions, current) {
    const cards = versions.map(({ number: version, at, action, by, restores }) => {
      const what = `${restores ? `rollback to ${restores}` : action} by ${by}`;
      // The first click arms it, since this changes the live game.
      const back = button("Roll back", () => {
        if (back.ariaPressed === "true") this.#act("rollback", { version });
        Object.assign(back, { ariaPressed: "true", textContent: "Confirm" });
      });
      const aside = version === current ? element("span", { className: "good" }, "In use") : back;
      const top = box("heading", element("span", {}, bold(`${version} `), what), aside);
      return element("article", {}, top, small(new Date(at).toLocaleString()));
    });
    fill(this.#versions, ...cards.reverse());
  }

  /**
   * @param {string} action
   * @param {object} args
   */
  #act(action, args) {
    this.#ask(action, args).then(() => toast(`${title(action)}: done`, "good"), toastError);
  }

  #drawAreas() {
    const { stage, labels, camera, drawer, map, maps } = this.viewer;
    const { pitch } = map.layout;
    /** @type {Area[]} */
    const areas = (drawer.open === this && !maps.shown && this.#status?.areas) || [];
    for (const { x, y, width, height, entities } of areas) {
      const left = x * pitch.x;
      const right = Math.min(camera.bounds.right, (x + width) * pitch.x);
      const top = y * pitch.y;
      const bottom = Math.min(camera.bounds.bottom, (y + height) * pitch.y);
      if (left >= right || top >= bottom) continue;
      const outline = { left, top, right, bottom };
      const corners = cornersOf(outline);
      stage.guides.add([...corners, corners[0]], AREA_COLOUR);
      if ((right - left) * camera.scale > MIN_LABELLED_PIXELS) {
        labels.plate(number(entities), middleOf(outline), 0, AREA_COLOUR);
      }
    }
  }
}
