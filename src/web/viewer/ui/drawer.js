// The panels at the side, and the tabs that open them.
import { button, byId, element, fill, heading } from "./dom.js";

/**
 * @typedef {object} Panel
 * @property {string} name
 * @property {HTMLElement} body
 * @property {() => boolean} [offered] Whether it has a tab; always by default.
 * @property {() => void} [refresh] Is called a few times a second while it is open.
 * @property {() => number} [unread]
 */

export class Drawer {
  /** @type {Panel | undefined} */
  open;
  #root = byId("drawer");

  /** @param {Panel[]} panels */
  constructor(panels) {
    this.tabs = panels.map((panel) => {
      const tab = button(panel.name, () => this.toggle(panel.name));
      const count = element("span", { className: "count" });
      tab.append(count);
      return { panel, tab, count };
    });
    fill(byId("tabs"), ...this.tabs.map(({ tab }) => tab));
    this.refresh();
  }

  /** @param {string} [name] Nothing closes whichever is open. */
  toggle(name) {
    const found = this.tabs.find(({ panel, tab }) => panel.name === name && !tab.hidden)?.panel;
    this.open = found === this.open ? undefined : found;
    this.#root.hidden = !this.open;
    fill(this.#root, this.open && heading(this.open.name, () => this.toggle()), this.open?.body);
    this.refresh();
  }

  refresh() {
    this.open?.refresh?.();
    for (const { panel, tab, count } of this.tabs) {
      tab.hidden = !(panel.offered?.() ?? true);
      tab.ariaPressed = String(panel === this.open);
      count.textContent = String(panel.unread?.() || "");
      if (tab.hidden && panel === this.open) this.toggle();
    }
  }
}
