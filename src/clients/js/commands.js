// Commands that await their results, and what the client predicts of them meanwhile.
import { checkSize, ServerError } from "./protocol.js";

/** @import { Draft } from "./draft.js" */
/** @import { Entity } from "./protocol.js" */
/** @typedef {(draft: Draft, args: any) => void} Prediction */

/**
 * @typedef {object} Command
 * @property {string} id
 * @property {string} name
 * @property {object} args
 * @property {number} [tick] The one asked for; once the result is in, the one it ran in.
 * @property {number} time When it is expected to run, in game time.
 */

/**
 * @typedef {object} Bookkeeping
 * @property {number} serial
 * @property {number} sendAt On the local clock; Infinity while the server has it.
 * @property {boolean} sent At least once.
 * @property {boolean} inDoubt An earlier connection carried it, so it may have run.
 * @property {Entity[]} spawned By its prediction.
 * @property {(value: any) => void} resolve
 * @property {(error: ServerError) => void} reject
 */
/** @typedef {Command & Bookkeeping} Pending */

const MAX_PENDING = 1000;
const BUSY_MS = 500;

/** @param {Command} command */
const messageOf = ({ id, name, args, tick }) => ({ op: "command", id, name, args, tick });

export class Commands {
  /** @type {Map<string, Pending>} In the order given. */
  pending = new Map();
  /** @type {Map<string, Prediction>} By the command's name. */
  predictions = new Map();
  #serial = 0;

  /**
   * @param {string} prefix Keeps ids apart from those of the player's other sessions.
   * @param {Draft} draft
   * @param {(error: unknown) => void} report Gets what a prediction throws.
   */
  constructor(prefix, draft, report) {
    this.prefix = prefix;
    this.draft = draft;
    this.report = report;
  }

  /**
   * @param {Omit<Command, "id">} given
   * @param {Pending["resolve"]} resolve
   * @param {Pending["reject"]} reject
   * @returns {Pending}
   */
  add(given, resolve, reject) {
    if (this.pending.size >= MAX_PENDING) {
      throw new ServerError({
        code: "busy",
        message: `${MAX_PENDING} commands await their results`,
      });
    }
    const serial = ++this.#serial;
    const id = `${this.prefix}-${serial}`;
    const command = {
      ...given,
      id,
      serial,
      sendAt: 0,
      sent: false,
      inDoubt: false,
      spawned: [],
      resolve,
      reject,
    };
    checkSize(messageOf(command));
    this.pending.set(id, command);
    return command;
  }

  /**
   * The messages to send now. One that must wait holds back those behind it.
   * @param {number} now
   */
  due(now) {
    const messages = [];
    for (const command of this.pending.values()) {
      if (command.sendAt === Infinity) continue;
      if (command.sendAt > now) break;
      messages.push(messageOf(Object.assign(command, { sendAt: Infinity, sent: true })));
    }
    return messages;
  }

  /** @param {unknown} id Of a result. */
  owns(id) {
    return String(id).startsWith(`${this.prefix}-`);
  }

  /** A new connection begins. Sending again is safe: the server runs an id only once. */
  restart() {
    for (const command of this.pending.values()) {
      Object.assign(command, { sendAt: 0, inDoubt: command.sent });
    }
  }

  /** Whether the confirmed world may already show a command that is still being predicted. */
  get inDoubt() {
    return [...this.pending.values()].some(({ inDoubt }) => inDoubt);
  }

  /**
   * @param {{ id: string, error?: { code: string }, tick?: number }} result
   * @param {number} now
   * @returns {Pending | undefined} The command, if this ends it.
   */
  finish({ id, error, tick }, now) {
    const command = this.pending.get(id);
    if (command && error?.code === "busy") {
      command.sendAt = now + BUSY_MS;
      return undefined;
    }
    this.pending.delete(id);
    return command && Object.assign(command, { tick });
  }

  /**
   * Runs one command's prediction on top of those before it.
   * @param {Pending} command
   */
  foresee(command) {
    const { draft } = this;
    const predict = this.predictions.get(command.name);
    if (!predict) return;
    const error = draft.attempt(command, () => predict(draft, command.args));
    if (error !== undefined) this.report(error);
    command.spawned = draft.spawned;
  }

  /** Starts from the confirmed world again, and runs the prediction of every pending command. */
  replay() {
    this.draft.changes = new Map();
    for (const command of this.pending.values()) this.foresee(command);
  }

  /** @param {ServerError} error What every pending command fails with. */
  abandon(error) {
    for (const { reject } of this.pending.values()) reject(error);
    this.pending.clear();
  }
}
