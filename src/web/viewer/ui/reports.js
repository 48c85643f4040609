// Reports: the notices of this session, and the letters that the server keeps for the player.
import { title } from "../names.js";
import { box, button, element, facts, fill, note, refill, small } from "./dom.js";
import { duration, place, show } from "./format.js";
import { entry } from "./parts.js";
import { toast, toastError } from "./toast.js";

/** @import { Notice } from "../../client/protocol.js" */
/** @import { Viewer } from "../viewer.js" */
/** @typedef {{ id: number, name: string, time: number, read: boolean }} Letter */
/** @typedef {Record<string, { total: number, unread: number }>} Folders */

const MAX_NOTICES = 100;
/** The least time between toasts of news that is not for the player alone. */
const NEWS_MS = 20000;

export class ReportsPanel {
  name = "Reports";
  #notices = box("stack");
  #folders = box("row");
  /** @type {string | undefined} The one on show; without one, all are. */
  #folder;
  #letters = box("stack");
  #empty = note("Nothing yet. What the game tells you will be listed here.");
  body = box("stack", this.#folders, this.#letters, this.#notices, this.#empty);
  #unreadNotices = 0;
  /** Whether letters may have come since they were listed. */
  #stale = true;
  #lastNews = -Infinity;

  /** @param {Viewer} viewer */
  constructor(viewer) {
    const { client, names } = (this.viewer = viewer);
    this.client = client;
    this.names = names;
    client.on("notice", (notice) => this.#addNotice(notice));
    client.on("change", ({ id, fields }, _, before) => {
      if (id === client.player && (fields.unread_mail ?? 0) > (before.fields.unread_mail ?? 0)) {
        this.#stale = true;
        toast("A report has come.");
      }
    });
    client.on("status", (status) => {
      if (status !== "connecting") return;
      [this.#unreadNotices, this.#stale] = [0, true];
      for (const list of [this.#notices, this.#letters]) fill(list);
    });
    // A reload may have removed the folder.
    client.on("schema", () => this.#folder && this.#choose(undefined));
  }

  offered() {
    return !!this.names.me;
  }

  get #unreadLetters() {
    return this.names.me?.fields.unread_mail ?? 0;
  }

  unread() {
    return this.#unreadNotices + this.#unreadLetters;
  }

  refresh() {
    if (this.#stale) this.#list().catch(toastError);
    [this.#unreadNotices, this.#stale] = [0, false];
    this.#folders.hidden = !this.#folders.hasChildNodes();
    this.#empty.hidden = this.#notices.hasChildNodes() || this.#letters.hasChildNodes();
  }

  /** @param {any} data */
  #content(data) {
    if (data == null) return [];
    if (typeof data !== "object" || Array.isArray(data)) return [note(show(data, this.names), "")];
    const { text, ...rest } = data;
    const placed = typeof rest.x === "number" && typeof rest.y === "number";
    // A snapshot's own id and kind say nothing to a player.
    const left = [...(placed ? ["x", "y"] : []), ...(rest.kind && rest.id ? ["id", "kind"] : [])];
    const rows = Object.entries(rest).filter(([name]) => !left.includes(name));
    const { viewer, client } = this;
    const instance =
      client.schema?.maps && Number.isInteger(data.instance) ? data.instance : undefined;
    const aim = () => placed && viewer.camera.flyTo(viewer.map.layout.toPlane(data));
    const look = () =>
      instance && !client.instances.has(instance)
        ? toast("That is no longer open to you.")
        : viewer.maps.go(instance, aim);
    return [
      text !== undefined && note(show(text, this.names), ""),
      facts(rows.map(([name, value]) => [title(name), this.#value(name, value)])),
      !!(placed || instance) &&
        box("row", button(placed ? `Go to ${place(data)}` : "Go there", look)),
    ];
  }

  /**
   * Reports have no declared types, so a number is an id if it is named after a kind.
   * @param {string} name
   * @param {any} value
   */
  #value(name, value) {
    const isId = name === "owner" || this.names.kind(name);
    if (!isId || !Number.isInteger(value) || value < 1) return show(value, this.names);
    const link = element("span", {}, `#${value}`);
    this.names.find(value).then((found) => fill(link, found));
    return link;
  }

  /** @param {Notice} notice */
  #addNotice({ name, data, time, to }) {
    const when = small(duration(time));
    this.#notices.prepend(entry(title(name), when, ...this.#content(data)));
    if (this.#notices.children.length > MAX_NOTICES) this.#notices.lastElementChild?.remove();
    // What merely happens in sight is listed, but does not call for attention.
    if (to !== undefined && to !== this.client.player && to !== this.names.me?.team) return;
    if (to !== undefined && to === this.client.player) this.#unreadNotices++;
    else if (performance.now() < this.#lastNews + NEWS_MS) return;
    else this.#lastNews = performance.now();
    toast(typeof data?.text === "string" ? data.text : title(name));
  }

  /** @param {string | undefined} folder */
  #choose(folder) {
    [this.#folder, this.#stale] = [folder, true];
    fill(this.#letters);
  }

  /** @param {Folders | undefined} folders Only a game that declares any sends them. */
  #showFolders(folders) {
    const tab = (/** @type {string | undefined} */ name, /** @type {string} */ label) =>
      button(label, () => this.#choose(name), { ariaPressed: String(name === this.#folder) });
    const tabs = Object.entries(folders ?? {}).map(([name, { total, unread }]) => {
      const made = tab(name, `${title(name)} (${total})`);
      made.append(element("span", { className: "count" }, unread ? String(unread) : ""));
      return made;
    });
    refill(this.#folders, !!folders && tab(undefined, "All"), ...tabs);
  }

  /** @param {number} [before] The page to add; without it, the newest. */
  async #list(before) {
    const { client } = this;
    const args = { folder: this.#folder, before };
    // A game that has replaced the command has no such query.
    const how = client.schema?.commands["mail.list"] ? "command" : "query";
    /** @type {{ letters: Letter[], before?: number, folders?: Folders }} */
    const page = await client[how]("mail.list", args);
    if (args.folder !== this.#folder) return;
    this.#showFolders(page.folders);
    // Those listed already are left alone, since the player may be reading one.
    const envelopes = page.letters
      .filter(({ id }) => !this.#letters.querySelector(`#letter-${id}`))
      .map((letter) => this.#envelope(letter));
    if (!before && envelopes.length < page.letters.length) {
      return this.#letters.prepend(...envelopes);
    }
    if (!before) fill(this.#letters);
    this.#letters.append(...envelopes);
    if (!page.before) return;
    const older = button("Older", () => {
      older.remove();
      this.#list(page.before).catch(toastError);
    });
    this.#letters.append(older);
  }

  /** @param {Letter} letter */
  #envelope({ id, name, time, read }) {
    const { client } = this;
    const content = box("stack");
    const summary = element("summary", {}, title(name), small(duration(time)));
    summary.className = read ? "" : "unread";
    const envelope = element("details", { id: `letter-${id}` }, summary, content);
    const discard = async () => {
      await client.command("mail.delete", { id });
      envelope.remove();
      this.#stale ||= !this.#folders.hidden;
    };
    const open = async () => {
      const { data } = await client.command("mail.read", { id });
      summary.className = "";
      // One that came in the same moment would leave the unread count as it was.
      this.#stale ||= !read;
      fill(
        content,
        ...this.#content(data),
        box(
          "row",
          button("Delete", () => discard().catch(toastError)),
        ),
      );
    };
    envelope.addEventListener("toggle", () => open().catch(toastError), { once: true });
    return envelope;
  }
}
