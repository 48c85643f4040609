// Reports: the notices of this session, and the letters that the server keeps for the player.
import { title } from "../names.js";
import { box, button, element, facts, fill, note } from "./dom.js";
import { duration, show, showAll } from "./format.js";
import { complain, toast } from "./toast.js";

/** @import { Notice } from "../../client/protocol.js" */
/** @import { Viewer } from "../viewer.js" */
/** @typedef {{ id: number, name: string, time: number, read: boolean }} Letter */

const MAX_NOTICES = 100;

export class ReportsPanel {
  name = "Reports";
  #notices = box("stack");
  #letters = box("stack");
  #empty = note("Nothing yet. What the game tells you will be listed here.");
  body = box("stack", this.#letters, this.#notices, this.#empty);
  #unreadNotices = 0;
  /** How many letters were unread when they were listed; more means that new ones have come. */
  #listedUnread = -1;

  /** @param {Viewer} viewer */
  constructor({ client, names }) {
    this.client = client;
    this.names = names;
    client.on("notice", (notice) => this.#addNotice(notice));
    client.on("change", ({ id, fields }, _, before) => {
      if (id === client.player && (fields.unread_mail ?? 0) > (before.fields.unread_mail ?? 0)) {
        toast("A report has come.");
      }
    });
    client.on("status", (status) => {
      if (status !== "connecting") return;
      [this.#unreadNotices, this.#listedUnread] = [0, -1];
      for (const list of [this.#notices, this.#letters]) fill(list);
    });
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
    if (this.#unreadLetters > this.#listedUnread) this.#list().catch(complain);
    [this.#unreadNotices, this.#listedUnread] = [0, this.#unreadLetters];
    this.#empty.hidden = this.#notices.hasChildNodes() || this.#letters.hasChildNodes();
  }

  /** @param {any} data */
  #content(data) {
    if (data == null) return [];
    if (typeof data !== "object" || Array.isArray(data)) return [note(show(data, this.names), "")];
    const { text, ...rest } = data;
    return [
      text !== undefined && note(show(text, this.names), ""),
      facts(showAll(rest, this.names)),
    ];
  }

  /** @param {Notice} notice */
  #addNotice({ name, data, time, to }) {
    const heading = box(
      "heading",
      element("b", {}, title(name)),
      element("small", {}, duration(time)),
    );
    this.#notices.prepend(element("article", {}, heading, ...this.#content(data)));
    if (this.#notices.children.length > MAX_NOTICES) this.#notices.lastElementChild?.remove();
    // What merely happens in sight is listed, but does not call for attention.
    if (to !== undefined && to !== this.client.player && to !== this.names.me?.team) return;
    this.#unreadNotices++;
    toast(typeof data?.text === "string" ? data.text : title(name));
  }

  /** @param {number} [before] The page to add to those listed; without it, they start afresh. */
  async #list(before) {
    const page = await this.client.command("mail.list", { before });
    // One that is listed already is kept, since the player may be reading it.
    const envelopes = page.letters.map(
      (/** @type {Letter} */ letter) =>
        this.#letters.querySelector(`#letter-${letter.id}`) ?? this.#envelope(letter),
    );
    if (!before) fill(this.#letters);
    this.#letters.append(...envelopes);
    if (!page.before) return;
    const older = button("Older", () => {
      older.remove();
      this.#list(page.before).catch(complain);
    });
    this.#letters.append(older);
  }

  /** @param {Letter} letter */
  #envelope({ id, name, time, read }) {
    const { client } = this;
    const content = box("stack");
    const summary = element(
      "summary",
      { className: read ? "" : "unread" },
      title(name),
      element("small", {}, duration(time)),
    );
    const envelope = element("details", { id: `letter-${id}` }, summary, content);
    const discard = () =>
      client.command("mail.delete", { id }).then(() => envelope.remove(), complain);
    const open = async () => {
      const { data } = await client.command("mail.read", { id });
      summary.className = "";
      fill(content, ...this.#content(data), box("row", button("Delete", discard)));
    };
    envelope.addEventListener("toggle", () => open().catch(complain), { once: true });
    return envelope;
  }
}
