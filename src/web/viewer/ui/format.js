// Values as a player reads them.
import { title } from "../names.js";

/** @import { Type } from "../../client/protocol.js" */
/** @import { Names } from "../names.js" */

const MAX_ITEMS = 20;
const NUMBERS = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });

/** @param {number} value */
export const number = (value) => NUMBERS.format(value);

/**
 * Such as "2:05" or "1:02:05".
 * @param {number} milliseconds
 */
export function duration(milliseconds) {
  if (milliseconds > 1e12) return "halted";
  const seconds = Math.max(0, Math.ceil(milliseconds / 1000));
  const minutes = Math.floor(seconds / 60);
  const two = (/** @type {number} */ value) => String(value % 60).padStart(2, "0");
  return minutes < 60
    ? `${minutes}:${two(seconds)}`
    : `${Math.floor(minutes / 60)}:${two(minutes)}:${two(seconds)}`;
}

/** @param {{ x: number, y: number }} tile */
export const place = ({ x, y }) => `${Math.round(x * 10) / 10}, ${Math.round(y * 10) / 10}`;

/** @param {unknown[]} parts Those that are false or empty are left out. */
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

/**
 * @param {any} value
 * @param {Names} names
 * @param {Type} [type]
 * @returns {string}
 */
export function show(value, names, type) {
  if (value == null) return "none";
  if (type?.base === "ref") return names.of(value);
  if (type?.base === "timer") {
    const left = value - names.client.clock.now();
    return left > 0 ? duration(left) : "due";
  }
  if (typeof value === "number") return number(value);
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "object") return String(value);
  const entries = Object.entries(value);
  if (entries.length === 2 && typeof value.x === "number" && typeof value.y === "number") {
    return place(value);
  }
  const shown = entries.slice(0, MAX_ITEMS).map(([key, item]) => {
    const text = show(item, names, type?.item ?? type?.fields?.[key]);
    const nested = item && typeof item === "object" ? `(${text})` : text;
    return Array.isArray(value)
      ? text
      : `${type?.key?.base === "ref" ? names.of(Number(key)) : key} ${nested}`;
  });
  if (entries.length > MAX_ITEMS) shown.push(`and ${entries.length - MAX_ITEMS} more`);
  const records = typeof entries[0]?.[1] === "object";
  return shown.join(records ? "\n" : ", ") || "none";
}

/**
 * @param {Record<string, any>} values
 * @param {Names} names
 * @param {{ name: string, type: Type }[]} [declared]
 * @returns {[string, string][]}
 */
export const showAll = (values, names, declared = []) =>
  Object.entries(values).map(([name, value]) => [
    title(name),
    show(value, names, declared.find((field) => field.name === name)?.type),
  ]);
