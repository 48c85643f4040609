// Plays through the JavaScript client over a real connection. See tests/e2e/test_bad_network.py.
// Usage: node play.mjs MAP_URL SOCKET_URL NAME COMMANDS
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, GameMap, webSocket } from "../../src/clients/js/index.js";

const [mapUrl, socketUrl, name, count] = process.argv.slice(2);
const Socket = globalThis.WebSocket ?? createRequire(import.meta.url)("/usr/share/nodejs/ws");
const { layout } = await GameMap.load(mapUrl);
const client = new Client({ transport: webSocket(socketUrl, Socket), layout });
const tally = { connections: 0, shown_at_once: 0, results: [], answers: [] };
const sent = () => client.entities.get(client.player)?.fields.sent;

client.on("status", (status) => (tally.connections += status === "online"));
client.predict("send", (draft) => {
  draft.update(draft.player, { fields: { sent: draft.get(draft.player).fields.sent + 1 } });
});
await client.login({ name });
setInterval(
  () => console.log(JSON.stringify({ ...tally, view: [...client.entities.values()] })),
  100,
);

while (sent() === undefined) await sleep(10);
for (let step = 1; step <= Number(count); step++) {
  const before = sent();
  client.setView({ rect: [step % 20, 0, (step % 20) + 15, 31] });
  client.command("send", { step }).then((value) => tally.results.push(value));
  client.query("since", { step }).then((value) => tally.answers.push(value));
  tally.shown_at_once += sent() === before + 1;
  await sleep(100);
}
