// The panel in which a player runs the game's queries.
import { title } from "../names.js";
import { answer } from "./answer.js";
import { box, button, element, fill, form, note, submitButton } from "./dom.js";
import { rows } from "./form.js";
import { messageOf } from "./toast.js";

/** @import { Viewer } from "../viewer.js" */
/** @import { Panel } from "./drawer.js" */

/**
 * The form stays above the answer, to ask again. One that needs no argument is asked at once.
 * @param {Viewer} viewer
 * @param {string} name
 */
function queryForm(viewer, name) {
  const { args: types = {}, about } = viewer.client.schema?.queries?.[name] ?? {};
  const args = {};
  const shown = box("stack");
  const ask = () =>
    viewer.client.query(name, args).then(
      (value) => fill(shown, element("article", {}, answer(value, viewer.names))),
      (error) => fill(shown, note(title(messageOf(error)), "bad")),
    );
  const inputs = rows(viewer, types, args, () => {});
  if (Object.values(types).every((type) => type.optional || type.default !== undefined)) ask();
  const send = box("row send", submitButton("Ask"));
  return form("order stack", ask, !!about && note(about), ...inputs, send, shown);
}

/**
 * @param {Viewer} viewer
 * @returns {Panel}
 */
export function queriesPanel(viewer) {
  const list = box("row");
  const chosen = box("stack");
  /** @param {string} name */
  const choose = (name) => {
    for (const each of list.querySelectorAll("button")) {
      each.ariaPressed = String(each.name === name);
    }
    fill(chosen, queryForm(viewer, name));
  };
  viewer.client.on("schema", ({ queries = {} }) => {
    const buttons = Object.keys(queries)
      .sort()
      .map((name) => button(title(name), () => choose(name), { name }));
    fill(list, ...buttons);
    fill(chosen);
  });
  const offered = () => !!viewer.names.me && list.hasChildNodes();
  return { name: "Queries", body: box("stack", list, chosen), offered };
}
