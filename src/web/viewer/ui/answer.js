// What a command or a query gave, laid out by its shape.
import { title } from "../names.js";
import { box, facts, note } from "./dom.js";
import { show, showAll } from "./format.js";
import { section, table } from "./parts.js";

const MAX_ROWS = 200;

/** @param {any} value */
const isRecord = (value) => !!value && typeof value === "object" && !Array.isArray(value);

/** @param {any} value */
const isTable = (value) => Array.isArray(value) && value.length > 0 && value.every(isRecord);

/**
 * A list of records is a table, and one record is a list of facts, followed by its tables.
 * @param {any} value
 * @param {import("../names.js").Names} names
 * @returns {HTMLElement}
 */
export function answer(value, names) {
  if (isRecord(value)) {
    const entries = Object.entries(value);
    const plain = Object.fromEntries(entries.filter(([, item]) => !isTable(item)));
    const tables = entries
      .filter(([, item]) => isTable(item))
      .flatMap(([name, item]) => [section(title(name)), answer(item, names)]);
    return box("stack", facts(showAll(plain, names)), ...tables);
  }
  if (!isTable(value)) return note(show(value, names), "");
  /** @type {Record<string, any>[]} */
  const shown = value.slice(0, MAX_ROWS);
  const columns = [...new Set(shown.flatMap(Object.keys))];
  const rows = shown.map((record) => columns.map((column) => show(record[column], names)));
  const more = value.length > MAX_ROWS && note(`and ${value.length - MAX_ROWS} more`);
  return box("stack", table(columns.map(title), rows), more);
}
