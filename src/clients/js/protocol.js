// The shapes of what the server sends. docs/protocol.md says what they mean.

/**
 * @typedef {object} Plan
 * @property {number} start
 * @property {number} [departed] When it set out, if points that it has passed are left out.
 * @property {number[][]} points Each is x, y and milliseconds after the start.
 * @property {boolean} [partial]
 */

/** @typedef {{ time: number, segment: number, progress: number, pace: number }} Fix */

/**
 * A change makes a new object, so one that you keep stays as it was.
 * @typedef {object} Entity
 * @property {number} id Negative for one that is only predicted.
 * @property {string} kind
 * @property {number} [owner]
 * @property {number} [team]
 * @property {number} [x] Only while it stands on the map.
 * @property {number} [y]
 * @property {Plan} [plan] Only while it moves.
 * @property {Fix} [fix]
 * @property {number} [tag]
 * @property {Record<string, any>} fields
 */

/**
 * @typedef {object} Type
 * @property {string} base
 * @property {string} text
 * @property {boolean} [optional]
 * @property {any} [default]
 * @property {number} [min]
 * @property {number} [max]
 * @property {boolean} [above]
 * @property {boolean} [below]
 * @property {string} [kind]
 * @property {string[]} [choices]
 * @property {Type} [item]
 * @property {Type} [key]
 * @property {Record<string, Type>} [fields]
 */

/**
 * @typedef {{ name: string, see: string, type: Type, layer?: number, aspect?: string, component?:
 *   string }} Field
 */
/**
 * @typedef {{ name: string, placed: boolean, blocks: boolean, radius: number, fields: Field[] }}
 *   Kind
 */

/**
 * @typedef {object} Schema
 * @property {string} [name] The game's title.
 * @property {number} tick_ms
 * @property {boolean} dev
 * @property {number} max_cap
 * @property {string[]} [maps] Those of instances, if the game has any.
 * @property {{ span?: number, summary?: boolean }[]} layers
 * @property {Kind[]} kinds
 * @property {Record<string, { args: Record<string, Type>, about?: string }>} commands
 * @property {Schema["commands"]} [queries] If the game declares any.
 */

/**
 * @typedef {object} View
 * @property {number} [instance]
 * @property {number[]} [rect]
 * @property {number[][]} [quad]
 * @property {number} [layer]
 * @property {number} [cap]
 * @property {number[]} [focus]
 * @property {number[]} [rings]
 * @property {boolean} [lines]
 * @property {boolean} [tags]
 * @property {boolean} [hidden]
 */

/** @typedef {{ x: number, y: number, counts: Record<string, number>, team?: number }} Block */
/** @typedef {{ time: number, to?: number, name: string, data: any }} Notice */
/**
 * @typedef {{ time: number, to?: number, handler: string, message: string, parked: boolean }} Fault
 */

/** A refusal or failure, with the protocol's code. The client adds `closed` and `unreachable`. */
export class ServerError extends Error {
  name = "ServerError";

  /**
   * @param {{ code: string, message: string, reason?: string, params?: Record<string, any> }} error
   */
  constructor({ code, message, reason, params }) {
    super(message);
    this.code = code;
    /** What to look up in a table of translations. It is the code, unless there is a finer one. */
    this.reason = reason ?? code;
    this.params = params ?? {};
  }
}

const MAX_MESSAGE_BYTES = 64 * 1024;

/**
 * Throws if the server would close the connection over a message, which would then be sent again.
 * @param {object} message
 */
export function checkSize(message) {
  const text = JSON.stringify(message);
  const isShort = text.length * 3 <= MAX_MESSAGE_BYTES; // a unit of UTF-16 takes 3 bytes at most
  if (isShort || new TextEncoder().encode(text).length <= MAX_MESSAGE_BYTES) return;
  throw new ServerError({ code: "too_large", message: "a message is at most 64 KB" });
}
