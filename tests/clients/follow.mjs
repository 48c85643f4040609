// Reports the maps that the JavaScript client holds, and looks into the newest instance that it
// may. See tests/e2e/test_client_maps.py.
// Usage: node follow.mjs URL NAME
import { createRequire } from "node:module";
import { connect } from "../../src/clients/js/index.js";

const [url, name] = process.argv.slice(2);
const WebSocket = globalThis.WebSocket ?? createRequire(import.meta.url)("/usr/share/nodejs/ws");
const { client, map } = await connect(url, { name }, { WebSocket });
const tally = { connections: 1, changed: [], lost: [] };

client.on("status", (status) => (tally.connections += status === "online"));
client.on("terrain", (which, tiles) => {
  if (which === map) tally.changed.push(...tiles.map(({ x, y }) => [x, y]));
});
client.on("instance", ({ id }, state) => state !== "open" && tally.lost.push([id, state]));

/** The first letter of each tile's terrain. A navmesh is sampled at the same points. */
const draw = (held) =>
  [0, 1, 2].map((y) => [0, 1, 2, 3, 4].map((x) => held.terrain({ x, y })?.name[0]).join(""));

setInterval(() => {
  client.setView({ instance: [...client.instances.keys()].at(-1), rect: [0, 0, 9, 9] });
  const army = [...client.entities.values()].find(
    ({ kind, owner }) => kind === "army" && owner === client.player,
  );
  const at = army && client.motion.position(army);
  const report = {
    ...tally,
    main: draw(map),
    objects: map.objects.map((object) => object.name),
    cost: map.route({ x: 0, y: 0 }, { x: 4, y: 0 })?.cost,
    inside: client.instanceMap && draw(client.instanceMap),
    army: army && client.instanceOf(army),
    position: at && [at.x, at.y].map((value) => Math.round(value * 100)),
  };
  console.log(JSON.stringify(report));
}, 50);
