// Watching, logging in, and the player's own stocks.
import { ServerError } from "../../client/protocol.js";
import { title } from "../names.js";
import { hideDismissal, showDismissal } from "./dismissal.js";
import {
  bold,
  box,
  button,
  byId,
  element,
  fill,
  form,
  refill,
  small,
  submitButton,
} from "./dom.js";
import { number } from "./format.js";
import { textInput } from "./parts.js";
import { toast, toastError } from "./toast.js";

/** @import { Credentials } from "../../client/client.js" */
/** @import { Viewer } from "../viewer.js" */

const MAX_STOCKS = 6;
const LOGIN_TRIES = 4;
/** Kept for the life of the tab, so that reloading the page does not log the player out. */
const SAVED = "marchland.login";

/** @param {import("../../client/protocol.js").Type} [type] */
const isStock = (type) => (type?.base === "int" || type?.base === "number") && !type.optional;

/** @param {number | Record<string, number>} stock One amount, or one for each sort. */
const total = (stock) =>
  typeof stock === "number" ? stock : Object.values(stock).reduce((a, b) => a + b, 0);

export class Account {
  #root = byId("account");
  #stocks = box("stocks");
  /** Whether the server has shown that it takes names, as it does under --dev. */
  #byName = false;

  /** @param {Viewer} viewer */
  constructor(viewer) {
    this.viewer = viewer;
    viewer.client.on("schema", ({ name }) => {
      document.title = byId("title").textContent = name ?? "Marchland";
    });
    viewer.client.on("status", (status, error) => {
      if (status === "online") this.#byName = !!viewer.client.schema?.dev;
      if (error?.code === "replaced") toast("You have logged in somewhere else.", "bad");
      if (showDismissal(error)) sessionStorage.removeItem(SAVED);
      this.#show();
    });
  }

  /** @param {URLSearchParams} address */
  async start(address) {
    const name = address.get("name");
    const token = address.get("token");
    const saved = () => JSON.parse(sessionStorage.getItem(SAVED) ?? "null");
    const given = token ? { token } : name ? { name } : saved();
    await (given ? this.#login(given) : this.#watch());
  }

  /**
   * On a slow device the first frames can stall the page for longer than a login may take.
   * @param {Credentials} credentials
   */
  async #connect(credentials) {
    for (let tries = 1; ; tries++) {
      try {
        return await this.viewer.client.login(credentials);
      } catch (error) {
        const late =
          error instanceof ServerError && ["unreachable", "timeout"].includes(error.code);
        if (!late || tries === LOGIN_TRIES) throw error;
      }
    }
  }

  async #watch() {
    sessionStorage.removeItem(SAVED);
    await this.#connect({ spectate: true }).catch((error) => {
      // A server that takes no spectators still shows its terrain.
      if (error.code === "unreachable") toastError(error);
    });
    this.#show();
  }

  /** @param {Credentials} credentials */
  async #login(credentials) {
    try {
      hideDismissal();
      await this.#connect(credentials);
      sessionStorage.setItem(SAVED, JSON.stringify(credentials));
    } catch (error) {
      if (error instanceof ServerError && error.code === "closed") return;
      if (!(error instanceof ServerError && showDismissal(error))) toastError(error);
      await this.#watch();
    }
  }

  #show() {
    fill(this.#root, ...this.#content());
  }

  #content() {
    const { status, player } = this.viewer.client;
    if (status === "connecting") return [small("Connecting…")];
    if (status === "reconnecting") return [element("span", { className: "bad" }, "Reconnecting…")];
    if (status === "closed" || player === undefined) return [this.#loginForm()];
    const properties = { className: "plain", ariaLabel: "Log out", title: "Log out" };
    return [this.#stocks, button("×", () => this.#watch(), properties)];
  }

  #loginForm() {
    const byName = this.#byName;
    const input = byName
      ? textInput("login", "text", "Your name")
      : textInput("login", "password", "Your login token");
    const submit = () =>
      this.#login(byName ? { name: input.value.trim() } : { token: input.value.trim() });
    return form("", submit, input, submitButton("Play"));
  }

  refresh() {
    const { names } = this.viewer;
    const { me } = names;
    if (!me) return;
    const stocks = (names.kind(me.kind)?.fields ?? [])
      .filter(({ type }) => isStock(type) || (type.base === "map" && isStock(type.item)))
      .slice(0, MAX_STOCKS);
    /** @type {(label: string, value: string) => HTMLElement} */
    const stock = (label, value) => box("stock", small(label), bold(value));
    refill(
      this.#stocks,
      stock(me.team ? names.of(me.team) : "Player", names.describe(me)),
      ...stocks.map(({ name }) => stock(title(name), number(total(me.fields[name] ?? 0)))),
    );
  }
}
