// A command's form, made from the types of its arguments.
import { apart } from "../camera.js";
import { title } from "../names.js";
import { accepts } from "../orders.js";
import { box, button, element, fill, form, note, small, submitButton } from "./dom.js";
import { duration, number, place, show } from "./format.js";
import { messageOf } from "./toast.js";

/** @import { Type } from "../../client/protocol.js" */
/** @import { Order } from "../orders.js" */
/** @import { Viewer } from "../viewer.js" */

/**
 * @typedef {object} Slot
 * @property {Viewer} viewer
 * @property {string} name
 * @property {{ name: string, required: boolean }} common The properties of most inputs.
 * @property {Type} type
 * @property {any} value
 * @property {(value: any) => void} set
 */

const MAX_CHOICES = 40;

/** @param {Slot} slot */
function numberInput({ viewer, name, common, type, value, set }) {
  const whole = type.base === "int";
  const min = type.min === undefined ? "" : String(type.min + Number(whole && !!type.above));
  const max = type.max === undefined ? "" : String(type.max - Number(whole && !!type.below));
  const range = { min, max, step: whole ? "1" : "any", value: String(value ?? "") };
  const input = element("input", { type: "number", ...common, ...range });
  // An argument named like one of the player's stocks is probably taken from it.
  const stock = viewer.names.me?.fields[name];
  const most = max || (typeof stock === "number" && String(stock));
  input.oninput = () => set(input.value === "" ? undefined : input.valueAsNumber);
  if (!most || !min) return input;
  const limits = { ...range, max: most, value: input.value || min };
  const slider = element("input", { type: "range", ...limits, ariaLabel: title(name) });
  input.addEventListener("input", () => (slider.value = input.value));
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
  const select = element("select", { name }, ...options);
  select.onchange = () => set(select.value || undefined);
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
    const away = apart(scene.piece(entity.id) ?? camera, camera);
    return { id: entity.id, rank: names.isMine(entity) ? -1 : away };
  });
  return ranked
    .sort((a, b) => a.rank - b.rank)
    .slice(0, MAX_CHOICES)
    .map(({ id }) => id);
}

/** @param {Slot} slot */
function refInput({ viewer, common, type, value, set }) {
  const select = element("select", common);
  select.onchange = () => set(Number(select.value) || undefined);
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
function offMapInput({ viewer, name, common, type, value, set }) {
  const { client, names } = viewer;
  const sides = [...client.entities.values(), ...client.blocks.values()].map(
    (/** @type {{ owner?: number, team?: number }} */ { owner, team }) =>
      type.kind === "team" ? team : owner,
  );
  const ids = [...new Set([...candidates(viewer, type), ...sides])]
    .filter((id) => id !== undefined)
    .slice(0, MAX_CHOICES);
  const list = element("datalist", { id: `known-${name}` });
  const hints = { autocomplete: "off", placeholder: "A name in sight, or an id" };
  const input = element("input", { ...common, ...hints, value: String(value ?? "") });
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
function tileInput({ viewer, common, value, set }) {
  const hints = { pattern: "\\s*-?[\\d.]+\\s*,\\s*-?[\\d.]+\\s*", placeholder: "x, y" };
  const input = element("input", { ...common, ...hints, value: value ? place(value) : "" });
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
  const isEmpty = () => Object.values(values).every((item) => item === undefined);
  const update = () => set(type.optional && isEmpty() ? undefined : values);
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
  const clear = () => update([]);
  return box("row", listed, button("Add", add), button("Clear", clear));
}

/** @param {Slot} slot */
function jsonInput({ common, type, value, set }) {
  const input = element("textarea", { ...common, rows: 2, placeholder: `${type.text}, as JSON` });
  input.value = JSON.stringify(value) ?? "";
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
  const { name, common, type, value, set } = slot;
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
    const types = keys.map((choice) => [
      choice,
      { ...item, optional: true, max: item.max ?? stock?.[choice] },
    ]);
    return groupInput(slot, Object.fromEntries(types));
  }
  if (base !== "bool" && base !== "string") return jsonInput(slot);
  const checkbox = { name, type: "checkbox", checked: !!value };
  const input = element("input", base === "bool" ? checkbox : { ...common, value: value ?? "" });
  input.oninput = () => set(base === "bool" ? input.checked : input.value || undefined);
  return input;
}

/**
 * @param {Viewer} viewer
 * @param {Record<string, Type>} types
 * @param {Record<string, any>} values Are changed as the player types.
 * @param {(type: Type) => void} changed
 */
export function rows(viewer, types, values, changed) {
  return Object.entries(types).map(([name, type]) => {
    /** @param {any} value */
    const set = (value) => {
      values[name] = value;
      changed(type);
    };
    const common = { name, required: !type.optional && type.base !== "any" };
    const input = inputFor({
      viewer,
      name,
      common,
      type,
      value: values[name] ?? type.default,
      set,
    });
    if (!input.matches(".group")) {
      return element("label", {}, element("span", {}, title(name)), input);
    }
    const summary = element("summary", {}, title(name), !!type.optional && small("optional"));
    return element("details", { open: !type.optional }, summary, input);
  });
}

/**
 * @param {Viewer} viewer
 * @param {Order} order
 */
function describeRoute({ orders, map }, { name, args }) {
  const { from, to, route } = (orders.preview = orders.plot({ name, args })) ?? {};
  if (orders.strays({ name, args })) return "Its tiles are the main map's, not this one's";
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
  const route = small();
  const problem = note("", "bad");
  const send = submitButton(title(order.name));
  const plot = () => fill(route, describeRoute(viewer, order));
  const asked = Object.entries(types).filter(([name]) => name !== order.subject);
  const inputs = rows(
    viewer,
    Object.fromEntries(asked),
    order.args,
    ({ base }) => (base === "ref" || base === "tile") && plot(),
  );
  const submit = () => {
    send.disabled = true;
    viewer.order(order).then(done, (error) => {
      fill(problem, title(messageOf(error)));
      send.disabled = false;
    });
  };
  plot();
  const content = [!!about && note(about), ...inputs, problem, box("row send", route, send)];
  return form("order stack", submit, ...content);
}
