// The Marchland client for browsers, Node and Cocos. docs/clients.md is its manual.
import { Client } from "./client.js";
import { webSocket } from "./link.js";
import { GameMap, http } from "./map.js";

export { Client, GameMap, http, webSocket };
export { Layout } from "./layout.js";
export { planAlong } from "./motion.js";
export { ServerError } from "./protocol.js";

/** @typedef {import("./protocol.js").Entity} Entity */
/** @typedef {import("./protocol.js").Schema} Schema */
/** @typedef {import("./protocol.js").View} View */
/** @typedef {import("./map.js").Http} Http */
/** @typedef {import("./link.js").Transport} Transport */

/**
 * Fetches the map and logs in. The client keeps that map current.
 * @param {string | URL} server Such as "http://localhost:8080".
 * @param {Parameters<Client["login"]>[0]} credentials
 * @param {Partial<import("./client.js").Options> & { WebSocket?: any }} [options]
 */
export async function connect(server, credentials, { WebSocket, ...options } = {}) {
  const map = await GameMap.load(server);
  const client = new Client({
    transport: webSocket(server, WebSocket),
    http: http(server),
    map,
    ...options,
  });
  await client.login(credentials);
  return { client, map };
}
