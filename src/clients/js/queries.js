// Queries that await their answers. They change nothing, so sending one again is always safe.
import { checkSize, ServerError } from "./protocol.js";

/**
 * @typedef {object} Pending
 * @property {{ op: string, id: string, name: string, args: object }} message
 * @property {number} sendAt On the local clock; Infinity while the server has it.
 * @property {(value: any) => void} resolve
 * @property {(error: ServerError) => void} reject
 */

const MAX_PENDING = 1000;
const BUSY_MS = 500;

export class Queries {
  /** @type {Map<unknown, Pending>} By id, in the order given. */
  #pending = new Map();
  #serial = 0;

  /** @param {string} prefix Keeps ids apart from those that the game gives to `send`. */
  constructor(prefix) {
    this.prefix = prefix;
  }

  /**
   * @param {string} name
   * @param {object} args
   * @returns {Promise<any>}
   */
  add(name, args) {
    return new Promise((resolve, reject) => {
      if (this.#pending.size >= MAX_PENDING) {
        const message = `${MAX_PENDING} queries await their answers`;
        throw new ServerError({ code: "busy", reason: "too_fast", message });
      }
      const id = `${this.prefix}-q${++this.#serial}`;
      const message = { op: "query", id, name, args: JSON.parse(JSON.stringify(args)) };
      checkSize(message);
      this.#pending.set(id, { message, sendAt: 0, resolve, reject });
    });
  }

  /**
   * The messages to send now.
   * @param {number} now
   */
  due(now) {
    const due = [...this.#pending.values()].filter(({ sendAt }) => sendAt <= now);
    return due.map((query) => Object.assign(query, { sendAt: Infinity }).message);
  }

  /**
   * Takes a `result`, or the `error` of a server that has no queries.
   * @param {{ id?: unknown, value?: any, error?: { code: string, message: string } }} message
   * @param {number} now
   * @returns {boolean} Whether it was for one of these.
   */
  finish({ id, value, error }, now) {
    const query = this.#pending.get(id);
    if (!query) return false;
    if (error?.code === "busy") {
      query.sendAt = now + BUSY_MS;
      return true;
    }
    this.#pending.delete(id);
    if (error) query.reject(new ServerError(error));
    else query.resolve(value);
    return true;
  }

  /** A new connection begins. */
  restart() {
    for (const query of this.#pending.values()) query.sendAt = 0;
  }

  /** @param {ServerError} error What every pending query fails with. */
  abandon(error) {
    for (const { reject } of this.#pending.values()) reject(error);
    this.#pending.clear();
  }
}
