// Encodes the orders that tests/bench/encoding.lua made, for as many StateViews, as a Colyseus room
// does each tick. Only paths change: no positions are sent.
const { deepStrictEqual } = require("node:assert");
const { createRequire } = require("node:module");
const { resolve } = require("node:path");

const folder = resolve(process.argv[2]);
const { Decoder, Encoder, StateView, schema, t } = createRequire(`${folder}/`)("@colyseus/schema");
const { views: viewCount, warmup, orders } = require(`${folder}/orders.json`);

const Unit = schema({ start: t.uint32(), path: t.array("uint16") }, "Unit");
const State = schema({ units: t.map(Unit).view() }, "State");
Encoder.BUFFER_SIZE = 64 << 20;

const state = new State();
const encoder = new Encoder(state);
const units = orders[0].map((_, number) => {
  const unit = new Unit();
  state.units.set(String(number), unit);
  return unit;
});
const views = Array.from({ length: viewCount }, () => {
  const view = new StateView();
  for (const unit of units) view.add(unit);
  return view;
});

const received = []; // by the first view

function tick(paths) {
  for (const { unit, points } of paths) {
    const start = points[0].time;
    units[unit].start = Math.round(start * 1000);
    units[unit].path.clear();
    for (const { x, y, time } of points) {
      units[unit].path.push(x, y, Math.round((time - start) * 100));
    }
  }
  const cursor = { offset: 0 };
  encoder.encode(cursor);
  const shared = cursor.offset;
  let bytes = 0;
  for (const view of views) {
    cursor.offset = shared;
    const message = encoder.encodeView(view, shared, cursor);
    bytes += message.length;
    if (view === views[0]) received.push(Buffer.from(message));
  }
  encoder.discardChanges();
  return bytes;
}

for (const paths of orders.slice(0, warmup + 1)) tick(paths);
const began = process.cpuUsage();
const bytes = orders.slice(warmup + 1).reduce((sum, paths) => sum + tick(paths), 0);
const { user, system } = process.cpuUsage(began);

const client = new Decoder(new State());
for (const message of received) client.decode(message);
deepStrictEqual(client.state.toJSON(), state.toJSON());
console.log(JSON.stringify({ ms: (user + system) / 1000, bytes }));
