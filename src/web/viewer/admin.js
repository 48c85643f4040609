// Requests of the designer's and the operator's panels, which the server answers like commands.
import { ServerError } from "../client/protocol.js";

/** @import { Client } from "../client/client.js" */

export class Admin {
  /** @type {Map<string, (result: any) => void>} */
  #waiting = new Map();
  #serial = 0;

  /** @param {Client} client */
  constructor(client) {
    this.client = client;
    client.on("message", (message) => this.#waiting.get(message.id)?.(message));
    client.on("status", () => {
      const error = { code: "closed", message: "the connection was lost" };
      for (const answer of this.#waiting.values()) answer({ error });
    });
  }

  /**
   * Unlike a command, it is not sent again if the connection drops.
   * @param {string} action
   * @param {object} [args]
   * @param {string} [token] An operator's.
   * @returns {Promise<any>}
   */
  ask(action, args, token) {
    return new Promise((resolve, reject) => {
      if (this.client.status !== "online") {
        throw new ServerError({ code: "closed", message: "log in first" });
      }
      const id = `admin ${++this.#serial}`;
      this.#waiting.set(id, ({ ok, value, error }) => {
        this.#waiting.delete(id);
        if (ok) resolve(value);
        else reject(new ServerError(error));
      });
      this.client.send({ op: "admin", id, action, args, token });
    });
  }
}

/**
 * Wraps a poll so that it runs once a second at most, and never twice at once.
 * @param {() => Promise<unknown>} poll
 * @param {(error: unknown) => void} failed
 */
export function everySecond(poll, failed) {
  let notBefore = 0;
  return () => {
    if (performance.now() < notBefore) return;
    const next = performance.now() + 950;
    notBefore = Infinity;
    poll()
      .catch(failed)
      .finally(() => (notBefore = next));
  };
}
