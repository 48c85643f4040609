"""Instances and changing maps reach clients: on a real server, through an edge, and old ones."""
import gzip
import json
import random
import re
import unittest

import harness
import nodes
import releases
import wire
from installed import call
from test_binary_form import Reader

SETTINGS = """tick_ms = 10, terrains = { bridge = 1 },
  maps = { arena = "arena.tmj", reef = "reef.obj" }"""
REEF = "v 0 0 0\nv 20 0 0\nv 20 0 20\nv 0 0 20\nf 1 2 3\nf 1 3 4\n"
RULES = """
local ml = require("marchland")
ml.entity("army", {})
ml.entity("monster", {})
ml.march("go", { speed = 0.01 })
ml.command("build", { args = { at = "tile", inside = "ref instance?" }, run = function(_, args)
  ml.map.set_terrain({ instance = args.inside or false, x = args.at.x, y = args.at.y }, "bridge")
end })
ml.command("enter", { run = function(player)
  local arena = ml.instance("arena")
  ml.map.set_terrain({ instance = arena, x = 1, y = 0 }, "bridge")
  ml.spawn("monster", { at = { instance = arena, x = 5, y = 5 } })
  local army = ml.spawn("army", { at = { instance = arena, x = 3, y = 4 }, owner = player })
  army:march("go", { x = 7, y = 4 })
  return { arena = arena.id, army = army.id }
end })
ml.command("shout", { args = { arena = "ref instance" }, run = function(_, args)
  ml.notify(ml.find("monster", { instance = args.arena }), "roar")
end })
ml.command("close", { args = { arena = "ref instance" }, run = function(_, args)
  ml.notify(args.arena, "over")
  args.arena:remove()
end })
"""
FILES = {"rules/main.lua": RULES, "arena.tmj": harness.open_map(8, 8), "reef.obj": REEF}
WHOLE = [0, 0, 47, 31]


def forest_map(width, height, forest):
    tiled = json.loads(harness.open_map(width, height))
    tiled["tilesets"][0].update(tilecount=2, tiles=[{"id": 0, "type": "plain"},
                                                    {"id": 1, "type": "forest"}])
    for tile in forest:
        tiled["layers"][0]["data"][tile] = 2
    return json.dumps(tiled)


class MapCopy:
    def __init__(self, server, revision=0, route=""):
        def fetch(name):
            status, headers, body = server.get(route + name, {"Accept-Encoding": "gzip"})
            assert status == 200 and int(headers["Marchland-Revision"]) >= revision
            return gzip.decompress(body)
        self.description = json.loads(fetch("/map.json"))
        self.tiles = bytearray(fetch("/terrain.bin"))

    def apply(self, message):
        self.description["terrains"] = message.get("terrains", self.description["terrains"])
        for x, y, length, terrain in zip(*[iter(message["tiles"])] * 4):
            first = y * self.description["width"] + x
            self.tiles[first:first + length] = bytes([terrain]) * length

    def uncommon(self):
        """The terrain of each tile that is not plain."""
        names = [terrain["name"] for terrain in self.description["terrains"]]
        return {tile: names[index] for tile, index in enumerate(self.tiles)
                if names[index] != "plain"}


class Player:
    """Keeps what it is sent, in either form. A command's result comes after all that it did."""

    def __init__(self, server, name, encoding="json"):
        self.server, self.client = server, server.connect()
        self.kinds, self.entities, self.maps, self.messages = {}, {}, {}, []
        self.client.send({"op": "login", "encoding": encoding,
                          **({"name": name} if name else {"spectate": True})})
        self.welcome = self.until("welcome")

    def take(self, message):
        op, instance = message["op"], message.get("instance")
        if op == "schema":
            self.kinds = {kind["number"]: kind for kind in message["kinds"]}
        if op in ("welcome", "map"):
            self.maps[instance] = MapCopy(self.server, message["revision"],
                                          f"/maps/{message['name']}" if instance else "")
        if op == "terrain":
            self.maps[instance].apply(message)
        for id in message.get("leave", []) + message.get("gone", []):
            del self.entities[id]
        self.entities.update({record["id"]: record for record in message.get("enter", [])})

    def until(self, op):
        while True:
            message = self.client.expect()
            if "binary" in message:
                message = Reader(message["binary"]).message(self.kinds)
            self.messages.append(message)
            self.take(message)
            if message["op"] == op:
                return message

    def command(self, name, **args):
        self.client.order(name, **args)
        result = self.until("result")
        assert result["ok"], result
        return result.get("value")

    def look(self, **view):
        self.client.send({"op": "view", "id": 1, "rect": WHOLE, **view})
        return self.until("view")

    def held(self):
        return sorted(entity["kind"] for entity in self.entities.values())

    def notices(self):
        return [message["name"] for message in self.messages if message["op"] == "notice"]


class Play:
    def play_a_match(self, door, other_door, encoding):
        li, wu = Player(door, "li", encoding), Player(other_door, "wu", encoding)
        self.assertEqual(2, li.welcome["protocol"])
        wu.look()
        match = li.command("enter")
        arena, army = match["arena"], match["army"]
        self.assertEqual({"map": "arena"}, li.entities[arena]["fields"])
        self.assertEqual(arena, li.entities[army]["fields"]["instance"])
        self.assertNotIn("plan", li.entities[army])

        self.assertEqual(arena, li.look(instance=arena)["instance"])
        li.command("build", at={"x": 2, "y": 1}, inside=arena)
        self.assertEqual(["army", "instance", "monster", "player"], li.held())
        self.assertEqual([3, 4, 0], li.entities[army]["plan"]["points"][0])
        self.assertEqual({1: "bridge", 10: "bridge"}, li.maps[arena].uncommon())
        self.assertEqual({}, MapCopy(door, route="/maps/arena").uncommon())

        wu.command("shout", arena=arena)
        self.assertEqual(arena, wu.look(instance=arena)["unavailable"])
        wu.command("build", at={"x": 2, "y": 1})
        li.command("close", arena=arena)
        self.assertEqual([arena], [each["unavailable"] for each in li.messages
                                   if "unavailable" in each])
        self.assertEqual(["army", "player"], li.held())
        wu.command("build", at={"x": 3, "y": 1})
        self.assertEqual((["roar", "over"], []), (li.notices(), wu.notices()))
        self.assertEqual((["player"], [None]), (wu.held(), list(wu.maps)))
        li.command("build", at={"x": 4, "y": 1})
        self.assertEqual(dict.fromkeys([50, 51, 52], "bridge"), li.maps[None].uncommon())

    def edit_the_map(self, game, door):
        li = Player(door, "li")
        before = li.maps[None].uncommon()
        harness.write_files(game, {"world.tmj": forest_map(48, 32, [7, 50])})
        self.assertIn("terrains", li.until("terrain"))
        self.assertEqual({7: "forest", 50: "forest", **before}, li.maps[None].uncommon())
        self.assertEqual(li.maps[None].uncommon(), MapCopy(door).uncommon())
        self.assertNotIn("map", [message["op"] for message in li.messages])


class OneServer(Play, harness.TestCase):
    def test_a_match_an_edit_and_a_restart(self):
        game = self.game(FILES, settings=SETTINGS)
        server = self.serve(game)
        self.play_a_match(server, server, "json")
        self.edit_the_map(game, server)
        before = Player(server, "li")
        arena = before.command("enter")["arena"]
        server.stop()
        designer = Player(server.start(), None)
        self.assertEqual(before.maps[None].uncommon(), designer.maps[None].uncommon())
        self.assertGreaterEqual(designer.welcome["revision"], before.welcome["revision"])
        designer.look(instance=arena)
        designer.until("terrain")
        self.assertEqual({1: "bridge"}, designer.maps[arena].uncommon())

        reef = MapCopy(server, route="/maps/reef")
        self.assertEqual(([0, 1], 2, 2), (reef.description["faces"],
                                          reef.description["face_count"], len(reef.tiles)))
        for path in "/maps/none/map.json", "/maps/map.json", "/maps/reef/", "/x/terrain.bin":
            self.assertEqual(404, server.get(path)[0], path)

    def test_a_world_stored_with_no_map_is_shown_once_it_takes_one_in(self):
        worlds = harness.ROOT / "tests/fixtures/worlds"
        server = self.server(self.game(like=worlds / "game"))
        server.ask("restore", worlds / "format-1/world.db")
        watcher = Player(server.start(), None)
        description = watcher.maps[None].description
        self.assertEqual([0, 0, description["width"] - 1, description["height"] - 1],
                         watcher.until("schema")["bounds"])
        watcher.look()
        while "tower" not in watcher.held():
            watcher.until("sync")
        tower, = (each for each in watcher.entities.values() if each["kind"] == "tower")
        self.assertEqual((8, 6), (tower["x"], tower["y"]))

    def test_a_large_map_stays_whole_while_it_changes(self):
        side, rng = 1200, random.Random(1)
        rows = ["." * side] * side
        server = self.serve(self.game({
            "game.lua": 'return { map = "big.map", tick_ms = 10, terrains = { bridge = 1 } }',
            "big.map": f"type octile\nheight {side}\nwidth {side}\nmap\n" + "\n".join(rows),
            "rules/main.lua": ""}))
        _, headers, expected = server.get("/terrain.bin")
        slow = wire.Connection(server.port, receive_bytes=4096)
        self.addCleanup(slow.close)
        slow.send(wire.head("GET /terrain.bin") * 5).file.peek(1)
        versions, expected = [expected], bytearray(expected)
        bridge = [each["name"] for each in MapCopy(server).description["terrains"]].index("bridge")
        for count in 1, 200, 3:
            tiles = rng.sample(range(side * side), count)
            places = ", ".join(f"{{ x = {tile % side}, y = {tile // side} }}" for tile in tiles)
            server.eval(f'ml.map.set_terrain({{ {places} }}, "bridge") return 1')
            for tile in tiles:
                expected[tile] = bridge
            versions.append(bytes(expected))
            harness.wait_for(lambda: MapCopy(server).tiles == expected, "the present map")
        self.assertEqual(200, server.get("/terrain.bin", {"If-None-Match": headers["ETag"]})[0])
        harness.wait_for(lambda: len(server.get("/terrain.bin", {"Accept-Encoding": "gzip"})[2])
                         < 20000, "it to be compressed")
        for _ in range(5):
            self.assertTrue(slow.response().body in versions)


class Edges(Play, nodes.TestCase):
    def test_a_match_and_an_edit_in_the_binary_form(self):
        url, game = self.nats().url, self.game(FILES, settings=SETTINGS)
        primary = self.primary(url, game)
        edge = self.edge(url)
        self.play_a_match(edge, primary, "binary")
        self.edit_the_map(game, edge)
        late = Player(self.edge(url), "wu")
        self.assertEqual(MapCopy(primary).uncommon(), late.maps[None].uncommon())


JAVASCRIPT = """
import { createRequire } from "node:module";
import { connect, GameMap } from "./src/web/client/index.js";
const [, url] = process.argv, WebSocket = createRequire("/")("/usr/share/nodejs/ws");
const { client } = await connect(url, { name: "js" }, { WebSocket });
client.on("error", () => process.exit(1));
client.setView({ rect: [0, 0, 47, 31] });
const { army } = await client.command("enter", {});
await client.command("build", { at: { x: 2, y: 1 } });
const held = client.entities.get(army), map = await GameMap.load(url);
const reef = await GameMap.load(url + "/maps/reef/");
console.log(held.kind, held.x, held.plan, map.terrain({ x: 2, y: 1 }).name, reef.mesh.max.x);
client.close();
"""
LUA = """
package.path = "lua/?.lua;lua/?/init.lua;" .. package.path
local Client, socket = require("marchland.client"), require("socket")
local client = Client.new({
  transport = require("marchland.client.tcp")("127.0.0.1", PORT),
  layout = Client.Layout.new("hex", "odd_rows"),
  now = function() return socket.gettime() * 1000 end,
})
client:on("error", function() os.exit(1) end)
client:login({ name = "lua" })
client:command("enter", {}, function(match)
  client:command("build", { at = { x = 3, y = 1 } }, function()
    local held = client.entities[match.army]
    print(held.kind, held.x, held.plan)
    client:close()
  end)
end)
while client.status ~= "closed" do client:update() socket.sleep(0.01) end
"""


@unittest.skipIf(releases.why_absent(releases.COMMITS["0.1.0"]), "the release is not in this clone")
class ReleasedClients(harness.TestCase):
    def test_they_take_an_instance_as_off_the_map_and_fetch_the_present_terrain(self):
        tree, limit = self.folder(), ("timeout", harness.PATIENCE_SECONDS)
        releases.extract(releases.COMMITS["0.1.0"], tree)
        server = self.serve(self.game(FILES, settings=SETTINGS), "--tcp-port", 0)
        self.assertEqual("army undefined undefined bridge 20\n", call(
            *limit, "node", "--input-type=module", "-e", JAVASCRIPT, server.url, cwd=tree))
        port = harness.wait_for(lambda: re.search(r"tcp on .*:(\d+)", server.printed()))[1]
        self.assertEqual("army\tnil\tnil\n",
                         call(*limit, "lua5.4", "-e", LUA.replace("PORT", port), cwd=tree))


if __name__ == "__main__":
    unittest.main()
