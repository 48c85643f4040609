// A button for the main map, and one for each instance that may be looked into.
import { button, byId, refill } from "./dom.js";

/** @import { Viewer } from "../viewer.js" */

const MAX_TABS = 24;

export class MapTabs {
  #root = byId("maps");

  /** @param {Viewer} viewer */
  constructor(viewer) {
    this.viewer = viewer;
  }

  refresh() {
    const { client, maps, names, scene } = this.viewer;
    const own = scene.forces().map(({ entity }) => client.instanceOf(entity));
    // Where there are too many, those that concern the player are kept, and then the newest.
    const newest = [...client.instances.keys()].sort((a, b) => b - a);
    const ids = [...new Set([maps.wanted, ...own, ...newest])]
      .filter((id) => id !== undefined)
      .slice(0, MAX_TABS)
      .sort((a, b) => a - b);
    const tabs = [undefined, ...ids].map((id) =>
      button(names.ofMap(id), () => maps.go(id), {
        name: `map-${id ?? 0}`,
        ariaPressed: String(id === maps.wanted),
      }),
    );
    refill(this.#root, ...(ids.length ? tabs : []));
  }
}
