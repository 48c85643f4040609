// Plays test vectors through the JavaScript client, and prints what it observes at each `expect`.
// Usage: node replay.mjs VECTORS.json. tests/vectors/README.md describes the steps.
import { readFileSync } from "node:fs";
import { Client, GameMap } from "../../src/clients/js/index.js";

const OPEN_GROUND = { shape: "square8", rows: [] };
const COSTS = { "#": 0, ".": 1, "=": 0.5, f: 2 };

const SYMBOLS = Object.keys(COSTS);

/** The contents of map.json and terrain.bin. */
function files({ rows, ...rest }) {
  const terrains = SYMBOLS.map((name) => ({ name, cost: COSTS[name] }));
  const size = rest.shape === "mesh" ? {} : { width: rows[0]?.length, height: rows.length };
  const tiles = Uint8Array.from(rows.join(""), (symbol) => SYMBOLS.indexOf(symbol));
  return [{ terrains, ...size, ...rest }, tiles];
}

function respond(path, drawings) {
  const drawing = drawings[path.replace(/(map.json|terrain.bin)$/, "")];
  if (!drawing) return new Response("", { status: 404 });
  const [description, tiles] = files(drawing);
  const headers = drawing.revision ? { "Marchland-Revision": drawing.revision } : {};
  return new Response(path.endsWith("json") ? JSON.stringify(description) : tiles, { headers });
}

function predictSend(draft, { troops }) {
  const left = draft.get(draft.player).fields.troops - troops;
  draft.update(draft.player, { fields: { troops: left } });
  if (left < 0) throw new Error("not enough troops");
  draft.spawn("army", {
    plan: {
      start: draft.time,
      points: [
        [0, 0, 0],
        [10, 0, 1000],
      ],
    },
  });
}

function predictSay(draft, { text }) {
  draft.update(draft.player, { fields: { chat: [...draft.get(draft.player).fields.chat, text] } });
}

function scribble(value) {
  if (value && typeof value === "object") Object.values(value).forEach(scribble);
  if (Array.isArray(value)) value.unshift("scribble");
}

function record(client, log) {
  client.on("status", (status, error) => log("status", status, error?.code));
  client.on("enter", ({ id }) => log("enter", id));
  client.on("change", ({ id }, names) => log("change", id, names));
  client.on("leave", ({ id }, gone) => log("leave", id, gone));
  client.on("windup", ({ id, time }) => log("windup", id, time));
  client.on("result", ({ id, tick }) => tick && log("ran", id, tick));
  client.on("notice", ({ name, data }) => log("notice", name, data));
  client.on("map", ({ objects }) => log("map", objects.map(({ name }) => name).join(" ")));
  client.on("terrain", (_, tiles) =>
    log(
      "terrain",
      tiles.map(({ x, y }) => [x, y]),
    ),
  );
  client.on("instance", ({ id }, state) => log("instance", id, state));
  client.on("view", (instance, unavailable) => log("view", instance ?? 0, unavailable));
  client.on("message", ({ op }) => log("message", op));
  client.on("error", ({ code = "unreachable" }) => log("error", code));
}

async function play({ map: drawing = OPEN_GROUND, http, structures, steps }) {
  const map = new GameMap(...files(drawing));
  map.revisions = { description: drawing.revision, tiles: drawing.revision };
  const requests = [];
  const fetched = [];
  const get = (path) =>
    new Promise((answer) => requests.push({ path, answer }) && fetched.push(path));
  const observations = [];
  const sent = [];
  const events = [];
  const routes = [];
  const log = (...words) => void events.push(words.filter((word) => word !== undefined));
  let now = 0;
  let connections = 0;
  let socket;
  const transport = (given) => {
    [socket, connections] = [given, connections + 1];
    return { send: (text) => sent.push(JSON.parse(text)), close() {} };
  };
  const client = new Client({
    transport,
    ...(http ? { http: get, map: http === "only" ? undefined : map } : { layout: map.layout }),
    now: () => now,
    session: "c",
    structures,
  });
  const settle = (name, promise) =>
    void promise.then(
      (value) => log(name, value),
      ({ code }) => log("failed", code),
    );
  const byId = (read) =>
    Object.fromEntries([...client.entities].map(([id, entity]) => [id, read(entity)]));
  const present = () => (client.instance ? client.instanceMap : (client.map ?? map));
  const pair = (point) => point && [point.x, point.y];
  const progress = (track) => track && client.clock.progress(track.departure, track.arrival);
  record(client, log);
  const before = {};
  client.on("change", ({ id }, _, { fields }) => (before[id] = fields));
  client.predict("send", predictSend);
  client.predict("say", predictSay);

  const actions = {
    login: (credentials) => settle("login", client.login(credentials)),
    open: () => socket.open(),
    drop: () => socket.close(),
    receive: (message) =>
      socket.message(typeof message === "string" ? message : JSON.stringify(message)),
    close: () => client.close(),
    view: (view) => client.setView(view),
    command: ({ name, args, tick }) => settle("done", client.command(name, args, { tick })),
    query: ({ name, args }) => settle("answered", client.query(name, args)),
    pull: ({ id, aspect }) =>
      settle(
        "pulled",
        client.pull(id, aspect).then((found) => found?.fields),
      ),
    watch: ({ id, aspect }) => client.watch(id, aspect, (found) => log("watched", found?.fields)),
    route: ([x, y, toX, toY]) =>
      routes.push(present().route({ x, y }, { x: toX, y: toY })?.cost ?? false),
    terrain: ([x, y]) => routes.push(present().terrain({ x, y })?.cost ?? false),
    async serve(drawings) {
      for (let request; (request = requests.shift());) {
        request.answer(respond(request.path, drawings));
        for (let turn = 0; turn < 5; turn++) await new Promise(setImmediate);
      }
    },
    scribble: () => client.entities.forEach(({ fields }) => scribble(fields)),
    wait(milliseconds) {
      for (const end = now + milliseconds; now < end; client.update()) now += 25;
    },
    expect: () =>
      observations.push({
        sent: sent.splice(0).filter(({ op }) => op !== "ping"),
        events: events.splice(0),
        routes: routes.splice(0),
        fetched: fetched.splice(0),
        instances: byId((entity) => client.instanceOf(entity)),
        before: { ...before },
        connections,
        time: client.clock.now(),
        entities: byId((entity) => entity),
        positions: byId((entity) => pair(client.motion.position(entity))),
        tiles: byId((entity) => pair(client.motion.tile(entity))),
        progress: byId((entity) => progress(client.motion.track(entity))),
        blocks: Object.fromEntries([...client.blocks].map(([key, { counts }]) => [key, counts])),
        structures: client.structures.save(),
      }),
  };
  for (const [action, value] of steps) {
    await actions[action](value);
    await new Promise(setImmediate);
  }
  return observations;
}

for (const vector of JSON.parse(readFileSync(process.argv[2], "utf8"))) {
  console.log(JSON.stringify(await play(vector)));
}
