// Reports the fields that a JavaScript client holds of a board. See tests/e2e/test_patches.py.
// Usage: node hold.mjs LIBRARY_FOLDER URL NAME
import { createRequire } from "node:module";

const [library, url, name] = process.argv.slice(2);
const { connect } = await import(`${library}/index.js`);
const WebSocket = globalThis.WebSocket ?? createRequire(import.meta.url)("/usr/share/nodejs/ws");
const { client } = await connect(url, { name }, { WebSocket });

function report({ kind, fields }) {
  if (kind === "board") console.log(JSON.stringify({ received: client.received, fields }));
}

client.on("enter", report);
client.on("change", report);
client.setView({ rect: [0, 0, 9, 9] });
