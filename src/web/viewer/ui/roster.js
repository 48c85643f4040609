// The player's towns and armies, and whatever is marching on them, on every map.
import { title } from "../names.js";
import { box, button, byId, element, fill, refill } from "./dom.js";
import { dotted, duration, place } from "./format.js";

/** @import { Piece } from "../scene.js" */
/** @import { Viewer } from "../viewer.js" */

const MAX_ROWS = 12;

export class Roster {
  #root = byId("roster");
  /** @type {Map<number, HTMLButtonElement>} */
  #rows = new Map();

  /** @param {Viewer} viewer */
  constructor(viewer) {
    this.viewer = viewer;
  }

  /** Threats, then towns, then armies. */
  pieces() {
    const rank = (/** @type {Piece} */ piece) =>
      piece.hostile ? 0 : piece.look.role === "town" ? 1 : 2;
    return this.viewer.scene
      .forces()
      .sort((a, b) => rank(a) - rank(b) || a.entity.id - b.entity.id);
  }

  refresh() {
    const listed = this.pieces().slice(0, MAX_ROWS);
    const rows = new Map(listed.map((piece) => [piece.entity.id, this.#row(piece)]));
    if ([...rows.keys()].join() !== [...this.#rows.keys()].join()) {
      fill(this.#root, ...rows.values());
    }
    this.#rows = rows;
  }

  /** @param {Piece["entity"]} entity */
  #activity(entity) {
    const { client } = this.viewer;
    const { state, mission } = entity.fields;
    if (mission && ["moving", "docked", "waiting"].includes(state)) return title(mission);
    if (state && state !== "waiting") return title(state);
    const tile = client.motion.tile(entity);
    return tile ? place(tile) : "";
  }

  /** @param {Piece} piece */
  #row({ entity, track, hostile }) {
    const { viewer } = this;
    const { clock } = viewer.client;
    const { id } = entity;
    const row = this.#rows.get(id) ?? button("", () => viewer.visit(id));
    const instance = viewer.client.instanceOf(entity);
    const where = (instance || viewer.maps.shown) && viewer.names.ofMap(instance);
    const doing = dotted(where, hostile ? "Incoming" : this.#activity(entity));
    const status = track ? `${doing} ${duration(track.arrival - clock.now())}`.trim() : doing;
    const line = box(
      "heading",
      element("span", {}, viewer.names.describe(entity)),
      element("small", { className: hostile ? "bad" : "" }, status),
    );
    row.ariaPressed = String(viewer.selection?.id === id);
    const value = track && clock.progress(track.departure, track.arrival);
    refill(row, line, value !== undefined && element("progress", { value }));
    return row;
  }
}
