// What a terrain looks like. A game has no art, so this goes by its name, and failing that by its
// cost.

/** @import { Terrain } from "../client/map.js" */
/**
 * @typedef {"void" | "water" | "shallows" | "bridge" | "road" | "forest" | "mountain" | "hill" |
 *   "swamp" | "wall" | "rubble" | "grass" | "bare"} Cover
 */
/** @typedef {{ cover: Cover, colour: number }} Ground */

/** @type {[RegExp, Cover, number][]} */
const GROUNDS = [
  [/^void$/, "void", 0x101923],
  [/bridge|pontoon|桥/, "bridge", 0xa9773f],
  [/road|path|gate|pass|dock|ford|路/, "road", 0xcdb583],
  [/shallow|shoal|浅/, "shallows", 0x66c6c2],
  [/water|river|lake|sea|ocean|^deep$|水|河|湖|海/, "water", 0x4aa3c4],
  [/forest|wood|tree|jungle|林/, "forest", 0x4f8444],
  [/mountain|rock|cliff|peak|山/, "mountain", 0x86836f],
  [/hill|rough|丘/, "hill", 0xa3ac62],
  [/swamp|marsh|bog|mud|沼/, "swamp", 0x6f9f74],
  [/desert|sand|beach|沙/, "bare", 0xe0cb8e],
  [/snow|ice|tundra|雪/, "bare", 0xe6eef0],
  [/wall|墙/, "wall", 0x8b8778],
  [/rubble|ruin/, "rubble", 0x9a927e],
  [/plain|grass|meadow|field|ground|^land$|草|平原/, "grass", 0x8ab95a],
];
/** They tell terrains of unknown names from each other, and from those that cost the same. */
const TINTS = [0xc9803a, 0xd8c85a, 0x3f8f8a, 0x8f6fa8, 0xb85c4a, 0x7a6248, 0xc8d4c0];

/** @param {number} cost */
function nameByCost(cost) {
  if (!cost) return "mountain";
  if (cost >= 3) return "swamp";
  return cost < 1 ? "road" : cost > 1 ? "hill" : "plain";
}

/**
 * @param {string} name
 * @returns {Ground | undefined}
 */
function named(name) {
  const found = GROUNDS.find(([pattern]) => pattern.test(name.toLowerCase()));
  return found && { cover: found[1], colour: found[2] };
}

/** @param {string} name One of GROUNDS. */
export const ground = (name) => /** @type {Ground} */ (named(name));

/**
 * @param {Ground} like
 * @param {string} name
 * @returns {Ground} With its colour half way to one that the name picks.
 */
function tinted({ cover, colour }, name) {
  const sum = [...name].reduce((total, letter) => total + letter.charCodeAt(0), 0);
  return { cover, colour: ((colour & 0xfefefe) + (TINTS[sum % TINTS.length] & 0xfefefe)) >> 1 };
}

/**
 * @param {Terrain} terrain
 * @param {boolean} afloat Whether the map is a sea, where whatever can be crossed is water.
 * @returns {Ground}
 */
export function groundOf({ name, cost }, afloat) {
  const known = named(name);
  if (afloat && cost) {
    if (known?.cover === "grass" || known?.cover === "water") return ground("sea");
    return { cover: "shallows", colour: (known ?? tinted(ground("shallows"), name)).colour };
  }
  return known ?? tinted(ground(nameByCost(cost)), name);
}
