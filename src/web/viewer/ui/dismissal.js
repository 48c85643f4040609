// Says why the server has sent the player away. It stays until they put it away or log in.
import { bold, box, button, byId, note } from "./dom.js";

/** @import { ServerError } from "../../client/protocol.js" */

/** @type {Map<string, string>} */
const HEADINGS = new Map([
  ["kicked", "You have been disconnected"],
  ["banned", "This account is banned"],
  ["erased", "This account has been erased"],
]);
const DATES = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "short" });

/** @param {unknown} until Unix seconds. */
function banEnd(until) {
  const date = new Date(Number(until) * 1000);
  return Number.isNaN(date.getTime()) ? "The ban has no end." : `Until ${DATES.format(date)}.`;
}

export const hideDismissal = () => document.getElementById("dismissal")?.remove();

/**
 * @param {ServerError} [error]
 * @returns {boolean} False, with nothing shown, for any error but a kick, a ban or an erasure.
 */
export function showDismissal(error) {
  const heading = error && HEADINGS.get(error.code);
  if (!error || !heading) return false;
  const { reason, until } = error.params;
  const panel = box("panel", bold(heading));
  if (reason) panel.append(note(String(reason), ""));
  if (error.code === "banned") panel.append(note(banEnd(until)));
  panel.append(button("OK", hideDismissal));
  hideDismissal();
  byId("toasts").after(Object.assign(panel, { id: "dismissal", role: "alert" }));
  return true;
}
