// What a kind of entity looks like. A game has no art, so this goes by the kind's name, and failing
// that by how it behaves.
import { ICON } from "./render/icons.js";

/** @import { Entity, Kind } from "../client/protocol.js" */
/** @import { ModelName } from "./render/models.js" */

/**
 * @typedef {object} Look
 * @property {"town" | "mover" | "site" | "territory"} role
 * @property {ModelName} figure Close up.
 * @property {ModelName} simple Farther off.
 * @property {number} icon Farther still.
 * @property {number} size In tiles.
 * @property {number} colour When it has no owner.
 */

/**
 * @type {(role: Look["role"], figure: ModelName, simple: ModelName, icon: number, size: number,
 *   colour: number) => Look}
 */
const look = (role, figure, simple, icon, size, colour) => ({
  role,
  figure,
  simple,
  icon,
  size,
  colour,
});

const CITY = look("town", "city", "keep", ICON.castle, 1.9, 0x9aa3ad);
const ARMY = look("mover", "army", "soldier", ICON.swords, 1.65, 0x8c4a3c);
const SHIP = look("mover", "ship", "boat", ICON.swords, 1.6, 0x8c4a3c);
const MARKER = look("site", "banner", "banner", ICON.flag, 1.1, 0xb8bec6);
export const GATE = look("site", "gate", "gate", ICON.gate, 2.2, 0x8a7a66);

/** @type {[RegExp, Look][]} */
const BY_NAME = [
  [
    /^(tile|land|territory|claim|plot)$/,
    look("territory", "banner", "banner", ICON.flag, 1, 0xb8bec6),
  ],
  [/ship|boat|fleet|frigate|galley/, SHIP],
  [/army|troop|unit|scout|caravan|soldier|rally/, ARMY],
  [/city|castle|town|capital|fort|base|keep|village|\bport|harbou?r/, CITY],
  [/gate|\b(pass|boom|door)\b/, GATE],
  [/farm|field|food|crop|grain/, look("site", "farm", "farm", ICON.goods, 1.5, 0xc9a227)],
  [
    /wood|lumber|timber|mill|forest|grove/,
    look("site", "sawmill", "sawmill", ICON.goods, 1.5, 0x8a6a3a),
  ],
  [
    /mine|quarry|\bore|gold|stone|iron|resource|deposit|node/,
    look("site", "mine", "mine", ICON.goods, 1.5, 0xd19a1f),
  ],
  [/camp|barbarian|bandit|monster|lair/, look("site", "camp", "camp", ICON.tent, 1.3, 0x8c3a30)],
];

/** @param {unknown} name */
const lookFor = (name) =>
  typeof name === "string" ? BY_NAME.find(([pattern]) => pattern.test(name))?.[1] : undefined;

/**
 * @param {Entity} entity
 * @param {Kind | undefined} kind
 * @param {boolean} marches Whether any of its kind has been seen to.
 * @returns {Look}
 */
export function lookOf(entity, kind, marches) {
  const named = lookFor(entity.fields.resource) ?? lookFor(entity.kind);
  return named ?? (marches || entity.fields.state ? ARMY : kind?.blocks ? CITY : MARKER);
}

/**
 * Whether a game's navmesh is sea.
 * @param {Kind[]} kinds
 */
export const hasShips = (kinds) => kinds.some(({ name }) => lookFor(name) === SHIP);
