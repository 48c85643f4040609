// The player's panels: every command, reports, and help.
import { title } from "../names.js";
import { box, button, element, facts, fill, note, refill, toast } from "./dom.js";
import { duration, show, showAll } from "./format.js";

/** @import { Viewer } from "../viewer.js" */
/** @import { Panel } from "./drawer.js" */

const MAX_REPORTS = 100;

/**
 * @param {Viewer} viewer
 * @returns {Panel}
 */
export function commandsPanel(viewer) {
  const { client, names } = viewer,
    list = box("row"),
    record = box("stack");
  client.on("schema", ({ commands }) => {
    const buttons = Object.keys(commands)
      .sort()
      .map((name) =>
        button(title(name), () => viewer.write(name), { title: commands[name].about ?? "" }),
      );
    fill(list, ...(buttons.length ? buttons : [note("This game declares no commands.")]));
  });
  const refresh = () => {
    const declared = client.schema?.kinds.find(({ name }) => name === "player")?.fields;
    refill(
      record,
      element("h3", {}, "Your record"),
      facts(showAll(names.me?.fields ?? {}, names, declared)),
    );
  };
  return { name: "Orders", body: box("stack", list, record), offered: () => !!names.me, refresh };
}

/**
 * @param {Viewer} viewer
 * @returns {Panel}
 */
export function reportsPanel({ client, names }) {
  const body = box("stack"),
    empty = note("Nothing yet. What the game tells you while you are here is kept in this list.");
  let unread = 0,
    reader = client.player;
  /** @type {(name: string, data: any, time: number) => void} */
  const add = (name, data, time) => {
    const isRecord = data && typeof data === "object" && !Array.isArray(data);
    const content = isRecord
      ? facts(showAll(data, names))
      : data != null && note(show(data, names), "");
    empty.remove();
    body.prepend(
      element(
        "article",
        {},
        box("heading", element("b", {}, title(name)), element("small", {}, duration(time))),
        content,
      ),
    );
    if (body.children.length > MAX_REPORTS) body.lastElementChild?.remove();
  };
  client.on("notice", ({ name, data, time, to }) => {
    add(name, data, time);
    // What merely happens in sight is listed, but does not call for attention.
    if (to !== undefined && to !== client.player && to !== names.me?.team) return;
    unread++;
    toast(title(name) + (typeof data?.text === "string" ? `: ${data.text}` : ""));
  });
  client.on("schema", () => {
    if (reader === client.player) return;
    [reader, unread] = [client.player, 0];
    fill(body, empty);
  });
  return {
    name: "Reports",
    body: fill(body, empty),
    offered: () => !!names.me,
    refresh: () => (unread = 0),
    unread: () => unread,
  };
}

/** @returns {Panel} */
export function helpPanel() {
  const keys = (/** @type {string[]} */ ...names) =>
    box("row", ...names.map((name) => element("kbd", {}, name)));
  const body = box(
    "stack",
    note(
      "Click a place or an army to see it, and the orders that suit it. " +
        "With one of your armies selected, right-click where it should go.",
      "",
    ),
    facts([
      ["Pan", box("row", "Drag, or", keys("W", "A", "S", "D"))],
      ["Zoom", box("row", "Wheel, pinch, or", keys("+", "−"))],
      ["Select the middle", keys("Enter")],
      ["Your next army", keys("N")],
      ["Your home", keys("H")],
      ["The whole map", keys("M")],
      ["Orders, reports", keys("O", "R")],
      ["Close", keys("Esc")],
    ]),
  );
  return { name: "Help", body };
}
