// Logs in with the JavaScript client of any release, and prints what befalls it until it gives up.
// Usage: node stay.mjs INDEX_JS URL NAME
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const [index, url, name] = process.argv.slice(2);
const { connect } = await import(pathToFileURL(index).href);
const WebSocket = globalThis.WebSocket ?? createRequire(import.meta.url)("/usr/share/nodejs/ws");
const { client } = await connect(url, { name }, { WebSocket });
client.on("status", (status, error) => {
  console.log(JSON.stringify([status, error?.code, error?.message]));
});
console.log(JSON.stringify([client.status]));
