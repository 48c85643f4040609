"""Both client libraries keep their maps current against a real server, and look into instances."""
import contextlib
import json

import harness
from client_programs import LUA, ClientTest

SETTINGS = """tick_ms = 10, terrains = { bridge = 0.5, water = 0 },
              maps = { ["the pit"] = "pit.tmj", reef = "reef.obj" }"""
RULES = """
local ml = require("marchland")
ml.entity("player", { army = "ref army" })
ml.entity("army", {})
ml.on("player_created", function(player)
  player.army = ml.spawn("army", { at = { x = 2, y = 1 }, owner = player })
end)
"""
REEF = "v -1 0 -1\nv 2.5 0 -1\nv 2.5 0 9\nv -1 0 9\nv 9 0 -1\nv 9 0 9\nf 1 2 3 4\nf 2 5 6 3\n"
EVERYONE = 'for _, player in ipairs(ml.find("player")) do %s end'


def square_map(rows, region):
    """`f` is forest, and anything else plain."""
    drawn = json.loads(harness.open_map(5, 3))
    drawn.update(orientation="orthogonal", properties=[{"name": "moves", "value": 4}])
    drawn["tilesets"][0].update(tilecount=2, tiles=[
        {"id": 0, "type": "plain"},
        {"id": 1, "type": "forest", "properties": [{"name": "cost", "value": 2}]}])
    drawn["layers"][0]["data"] = [1 + (symbol == "f") for symbol in "".join(rows)]
    drawn["layers"].append({"type": "objectgroup", "name": "objects", "objects": [
        {"id": 1, "name": region, "type": "region", "x": 0, "y": 0, "width": 56, "height": 64}]})
    return json.dumps(drawn)


class ClientMaps(ClientTest):
    def setUp(self):
        files = {"rules/main.lua": RULES, "world.tmj": square_map(["ppppp"] * 3, "Wei"),
                 "pit.tmj": harness.open_map(5, 3), "reef.obj": REEF}
        self.host = self.serve(self.game(files, settings=SETTINGS), "--tcp-port", 0)
        self.set_terrain("water", (2, 0), (2, 2))
        self.web, self.tcp = self.relays(self.host, delay=0, jitter=0)
        url = f"http://127.0.0.1:{self.web.port}"
        self.players = {"js": self.launch("node", "tests/clients/follow.mjs", url, "js"),
                        "lua": self.launch(*LUA, "tests/clients/follow.lua", url, "lua",
                                           self.tcp.port)}

    def set_terrain(self, name, *tiles, instance=0):
        where = f"ml.get({instance})" if instance else "false"
        places = ", ".join(f"{{ x = {x}, y = {y}, instance = {where} }}" for x, y in tiles)
        self.host.eval(f"ml.map.set_terrain({{ {places} }}, {name!r})")

    def both_report(self, **expected):
        for name, latest in self.players.items():
            def reported():
                report = latest()
                return {key: report.get(key) for key in expected}
            with contextlib.suppress(AssertionError):  # the comparison below says more
                harness.wait_for(lambda: reported() == expected)
            self.assertEqual(expected, reported(), name)

    def cut(self):
        self.web.cut()
        self.tcp.cut()

    def test_the_map_stays_the_present_one(self):
        self.both_report(main=["ppwpp", "ppppp", "ppwpp"], cost=6, objects=["Wei"], changed=[])
        self.set_terrain("bridge", (2, 0))
        self.both_report(main=["ppbpp", "ppppp", "ppwpp"], cost=3.5, changed=[[2, 0]])

        self.cut()
        self.host.eval("ml.map.reset_terrain({ x = 2, y = 2 })")
        self.both_report(connections=2, main=["ppbpp", "ppppp", "ppppp"], changed=[[2, 0], [2, 2]])

        harness.write_files(self.host.game,
                            {"world.tmj": square_map(["ppffp", "ppppp", "ppppp"], "Wu")})
        self.both_report(main=["ppbfp", "ppppp", "ppppp"], cost=4.5, objects=["Wu"],
                         changed=[[2, 0], [2, 2], [3, 0]])

    def enter(self, name):
        instance = self.host.eval(f"ml.instance({name!r}).id")
        self.set_terrain("bridge", (4, 2), instance=instance)
        place = f"{{ instance = ml.get({instance}), x = 2, y = 1 }}"
        self.host.eval(EVERYONE % f"player.army:place({place})")
        return instance

    def test_each_instance_has_its_own_layout_and_terrain(self):
        self.both_report(position=[200, 100], inside=None)
        pit = self.enter("the pit")
        self.both_report(army=pit, position=[250, 87], inside=["ppppp", "ppppp", "ppppb"])
        self.cut()
        self.set_terrain("water", (0, 0), instance=pit)
        self.set_terrain("bridge", (0, 1))
        self.both_report(connections=2, position=[250, 87], inside=["wpppp", "ppppp", "ppppb"],
                         main=["ppwpp", "bpppp", "ppwpp"], lost=[])

        reef = self.enter("reef")
        self.both_report(army=reef, position=[200, 100], inside=["gggbb"] * 3,
                         lost=[[pit, "hidden"]])
        self.host.eval(EVERYONE % "player.army:place({ instance = false, x = 4, y = 2 })"
                       + f" ml.get({reef}):remove()")
        self.both_report(army=None, position=[400, 200], inside=None,
                         lost=[[pit, "hidden"], [reef, "closed"]])
