// A command's form, made from the types of its arguments.
import { title } from "../names.js";
import { accepts } from "../orders.js";
import { box, button, element, fill, note } from "./dom.js";
import { duration, number, place, show } from "./format.js";
import { messageOf } from "./toast.js";

/** @import { Type } from "../../client/protocol.js" */
/** @import { Order } from "../orders.js" */
/** @import { Viewer } from "../viewer.js" */

/**
 * @typedef {object} Slot
 * @property {Viewer} viewer
 * @property {string} name
 * @property {Type} type
 * @property {any} value
 * @property {(value: any) => void} set
 */

const MAX_CHOICES = 40;

/** @param {Slot} slot */
function numberInput({ viewer, name, type, value, set }) {
  const whole = type.base === "int";
  const step = whole ? "1" : "any";
  const min = type.min === undefined ? "" : String(type.min + Number(whole && !!type.above));
  const max = type.max === undefined ? "" : String(type.max - Number(whole && !!type.below));
  const input = element("input", {
    type: "number",
    name,
    min,
    max,
    step,
    value: String(value ?? ""),
    required: !type.optional,
  });
  // An argument named like one of the player's stocks is probably taken from it.
  const stock = viewer.names.me?.fields[name];
  const most = max || (typeof stock === "number" && String(stock));
  const slider =
    !!most &&
    !!min &&
    element("input", {
      type: "range",
      min,
      max: most,
      step,
      value: input.value || min,
      ariaLabel: title(name),
    });
  input.oninput = () => {
    if (slider) slider.value = input.value;
    set(input.value === "" ? undefined : input.valueAsNumber);
  };
  if (!slider) return input;
  input.placeholder = `≤ ${number(Number(most))}`;
  slider.oninput = () => set((input.valueAsNumber = slider.valueAsNumber));
  return box("row", slider, input);
}

/** @param {Slot} slot */
function enumInput({ name, type, value, set }) {
  const choices = [...(type.optional ? [""] : []), ...(type.choices ?? [])];
  const options = choices.map(
    (choice) => new Option(title(choice), choice, false, choice === value),
  );
  const select = element(
    "select",
    { name, onchange: () => set(select.value || undefined) },
    ...options,
  );
  return select;
}

/**
 * The player's own first, and then the nearest.
 * @param {Viewer} viewer
 * @param {Type} type
 */
function candidates({ client, scene, camera, names }, type) {
  const fitting = [...client.entities.values()].filter((entity) => accepts(type, entity));
  const ranked = fitting.map((entity) => {
    const at = scene.piece(entity.id) ?? camera;
    return {
      entity,
      rank: names.isMine(entity) ? -1 : Math.hypot(at.x - camera.x, at.y - camera.y),
    };
  });
  return ranked
    .sort((a, b) => a.rank - b.rank)
    .slice(0, MAX_CHOICES)
    .map(({ entity }) => entity.id);
}

/** @param {Slot} slot */
function refInput({ viewer, name, type, value, set }) {
  const select = element("select", {
    name,
    required: !type.optional,
    onchange: () => set(Number(select.value) || undefined),
  });
  /** @param {number | undefined} chosen */
  const list = (chosen) => {
    const ids = new Set([...(chosen ? [chosen] : []), ...candidates(viewer, type)]);
    const options = [...ids].map(
      (id) => new Option(viewer.names.of(id), String(id), false, id === chosen),
    );
    fill(select, new Option(type.optional ? "None" : "Choose…", ""), ...options);
  };
  list(value);
  const pick = () =>
    viewer.ask(`Click ${type.kind ? `the ${type.kind}` : "it"} on the map`, ({ id }) => {
      const entity = id !== undefined && viewer.client.entities.get(id);
      if (!entity || !accepts(type, entity)) return;
      list(id);
      set(id);
    });
  return box("row", select, button("Pick", pick));
}

/**
 * Players and teams are not in view, so they are offered through what they own.
 * @param {Slot} slot
 */
function offMapInput({ viewer, name, type, value, set }) {
  const { client, names } = viewer;
  const sides = [...client.entities.values(), ...client.blocks.values()].map(
    (/** @type {{ owner?: number, team?: number }} */ { owner, team }) =>
      type.kind === "team" ? team : owner,
  );
  const ids = [...new Set([...candidates(viewer, type), ...sides])]
    .filter((id) => id !== undefined)
    .slice(0, MAX_CHOICES);
  const list = element("datalist", { id: `known-${name}` });
  const input = element("input", {
    name,
    autocomplete: "off",
    placeholder: "A name in sight, or an id",
    value: String(value ?? ""),
    required: !type.optional,
  });
  const label = () => fill(list, ...ids.map((id) => new Option(names.of(id))));
  input.setAttribute("list", label().id);
  input.onfocus = label;
  input.oninput = () => {
    const text = input.value.trim();
    const id = text ? (ids.find((id) => names.of(id) === text) ?? Number(text)) : undefined;
    input.setCustomValidity(Number.isNaN(id) ? `No ${type.kind} of that name is in sight.` : "");
    set(id || undefined);
  };
  return box("row", input, list);
}

/** @param {Slot} slot */
function tileInput({ viewer, name, type, value, set }) {
  const pattern = "\\s*-?[\\d.]+\\s*,\\s*-?[\\d.]+\\s*";
  const input = element("input", {
    name,
    pattern,
    placeholder: "x, y",
    value: value ? place(value) : "",
    required: !type.optional,
  });
  input.oninput = () => {
    const [x, y] = input.value.split(",").map(Number);
    set(input.validity.valid && input.value ? { x, y } : undefined);
  };
  const pick = () =>
    viewer.ask("Click the place on the map", ({ tile }) => {
      input.value = tile ? place(tile) : "";
      set(tile);
    });
  return box("row", input, button("Pick", pick));
}

/**
 * A record, or a map with a fixed set of keys, is a form of its own.
 * @param {Slot} slot
 * @param {Record<string, Type>} types
 */
function groupInput({ viewer, type, value, set }, types) {
  const values = { ...value };
  const update = () =>
    set(
      type.optional && Object.values(values).every((item) => item === undefined)
        ? undefined
        : values,
    );
  update();
  return box("stack group", ...rows(viewer, types, values, update));
}

/**
 * A list of tiles or entities, which grows by clicks on the map.
 * @param {Slot} slot
 * @param {Type} item
 */
function placesInput({ viewer, type, value = [], set }, item) {
  const listed = element("span");
  /** @param {any[]} items */
  const update = (items) => {
    value = items;
    set(items.length || !type.optional ? items : undefined);
    fill(listed, items.map((one) => show(one, viewer.names, item)).join(" → ") || "None");
  };
  const add = () =>
    viewer.ask("Click the next one on the map", ({ id, tile }) => {
      const entity = id !== undefined && viewer.client.entities.get(id);
      if (item.base === "tile") update([...value, tile]);
      else if (entity && accepts(item, entity)) update([...value, id]);
    });
  update(value);
  return box(
    "row",
    listed,
    button("Add", add),
    button("Clear", () => update([])),
  );
}

/** @param {Slot} slot */
function jsonInput({ name, type, value, set }) {
  const placeholder = `${type.text}, as JSON`;
  const required = !type.optional && type.base !== "any";
  const input = element("textarea", {
    name,
    rows: 2,
    placeholder,
    required,
    value: JSON.stringify(value) ?? "",
  });
  input.oninput = () => {
    try {
      set(input.value.trim() ? JSON.parse(input.value) : undefined);
      input.setCustomValidity("");
    } catch (error) {
      input.setCustomValidity(messageOf(error));
    }
  };
  return input;
}

/**
 * @param {Slot} slot
 * @returns {HTMLElement}
 */
function inputFor(slot) {
  const { name, type, value, set } = slot;
  const { base, key, item, fields } = type;
  if (base === "int" || base === "number") return numberInput(slot);
  if (base === "enum") return enumInput(slot);
  if (base === "ref") {
    return (["player", "team"].includes(type.kind ?? "") ? offMapInput : refInput)(slot);
  }
  if (base === "tile") return tileInput(slot);
  if (base === "list" && (item?.base === "tile" || item?.base === "ref")) {
    return placesInput(slot, item);
  }
  if (fields) return groupInput(slot, fields);
  const stock = key?.base === "string" ? slot.viewer.names.me?.fields[name] : undefined;
  const keys = key?.choices ?? Object.keys(stock ?? {});
  if (keys.length && item) {
    return groupInput(
      slot,
      Object.fromEntries(
        keys.map((choice) => [
          choice,
          { ...item, optional: true, max: item.max ?? stock?.[choice] },
        ]),
      ),
    );
  }
  if (base !== "bool" && base !== "string") return jsonInput(slot);
  const input = element(
    "input",
    base === "bool"
      ? { name, type: "checkbox", checked: !!value }
      : { name, value: value ?? "", required: !type.optional },
  );
  input.oninput = () => set(base === "bool" ? input.checked : input.value || undefined);
  return input;
}

/**
 * @param {Viewer} viewer
 * @param {Record<string, Type>} types
 * @param {Record<string, any>} values Are changed as the player types.
 * @param {(type: Type) => void} changed
 */
function rows(viewer, types, values, changed) {
  return Object.entries(types).map(([name, type]) => {
    /** @param {any} value */
    const set = (value) => {
      values[name] = value;
      changed(type);
    };
    const input = inputFor({ viewer, name, type, value: values[name] ?? type.default, set });
    if (!input.matches(".group")) {
      return element("label", {}, element("span", {}, title(name)), input);
    }
    const summary = element(
      "summary",
      {},
      title(name),
      !!type.optional && element("small", {}, "optional"),
    );
    return element("details", { open: !type.optional }, summary, input);
  });
}

/**
 * @param {Viewer} viewer
 * @param {Order} order
 */
function describeRoute({ orders, map }, { name, args }) {
  const { from, to, route } = (orders.preview = orders.plot({ name, args })) ?? {};
  if (!from || !to) return "";
  if (!route && map.layout.tiled) return "No short route: the server will look for one";
  const steps = route ? route.tiles.length - 1 : map.layout.distance(from, to);
  const time = orders.travelTime(name, route?.cost ?? steps);
  const length = route
    ? `${number(steps)} ${steps === 1 ? "tile" : "tiles"}`
    : `${Math.round(steps)} away`;
  return steps ? length + (time ? ` · arrives in about ${duration(time)}` : "") : "";
}

/**
 * @param {Viewer} viewer
 * @param {Order} order
 * @param {(value: any) => void} done Is called once the command has succeeded.
 */
export function orderForm(viewer, order, done) {
  const { args: types = {}, about } = viewer.client.schema?.commands[order.name] ?? {};
  const route = element("small");
  const problem = note("", "bad");
  const send = element("button", { className: "primary" }, title(order.name));
  const plot = () => fill(route, describeRoute(viewer, order));
  const asked = Object.entries(types).filter(([name]) => name !== order.subject);
  const inputs = rows(
    viewer,
    Object.fromEntries(asked),
    order.args,
    ({ base }) => (base === "ref" || base === "tile") && plot(),
  );
  /** @param {SubmitEvent} event */
  const onsubmit = (event) => {
    event.preventDefault();
    send.disabled = true;
    viewer.order(order).then(done, (error) => {
      fill(problem, title(messageOf(error)));
      send.disabled = false;
    });
  };
  plot();
  return element(
    "form",
    { className: "order stack", onsubmit },
    !!about && note(about),
    ...inputs,
    problem,
    box("row send", route, send),
  );
}
