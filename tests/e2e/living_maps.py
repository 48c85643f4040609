"""A game whose armies keep walking, on maps that a test draws and edits."""
import json

import harness

TERRAINS = ("plain", "water", "forest")
SETTINGS = """return { map = "world.tmj", maps = { arena = "arena.tmj" }, tick_ms = 20,
  terrains = { road = 0.25 } }"""
RULES = """
local ml = require("marchland")
ml.entity("army", { laps = "int", east = "bool" })
ml.entity("tower", {}, { blocks = true })
ml.entity("monster", {})
local function patrol(army)
  army.laps, army.east = army.laps + 1, not army.east
  army:try_march("patrol", { x = army.east and %d or 1, y = 1 + army.laps * 7 %% 10 })
end
ml.march("patrol", { speed = 100, on_arrive = patrol, on_blocked = patrol })
ml.on("world_created", function()
  for y = 1, 10 do patrol(ml.spawn("army", { at = { x = 1, y = y } })) end
  ml.spawn("tower", { at = { x = 5, y = 20 } })
end)
"""
OPEN_ARENA = """
local arena = ml.instance("arena")
ml.spawn("monster", { at = { instance = arena, x = 2, y = 3 } })
ml.map.set_terrain({ instance = arena, x = 4, y = 4 }, "road")
ml.map.set_terrain({ instance = false, x = 7, y = 7 }, "road")
"""
LOOK_AROUND = """
local arena, seen = ml.find("monster")[1].instance, {}
for index, at in ipairs({ { arena, 4, 4 }, { arena, 6, 6 }, { false, 7, 7 }, { false, 20, 5 } }) do
  seen[index] = ml.map.terrain({ instance = at[1], x = at[2], y = at[3] })
end
return seen
"""
SEEN = ["road", "forest", "road", "water"]  # by LOOK_AROUND, after OPEN_ARENA and with the RIVER
LARGE = 144, 136  # enough for routers to have tables, which PAVE then outdates
PAVE = """
for y = 30, 130, 4 do
  for x = 0, 140, 2 do ml.map.set_terrain({ x = x, y = y }, "road") end
end
"""
RIVER = {(20, y): "water" for y in range(14)}


def tileset():
    tiles = [{"id": number, "type": name} for number, name in enumerate(TERRAINS)]
    tiles[1]["properties"] = [{"name": "blocked", "type": "bool", "value": True}]
    tiles[2]["properties"] = [{"name": "cost", "type": "float", "value": 2}]
    return {"type": "tileset", "name": "land", "tilecount": len(tiles), "tiles": tiles}


def draw(terrains=None, objects=(), width=48, height=32):
    """A Tiled map of squares, plain but for `terrains`. An object is (class, name, x, y)."""
    data = [1] * (width * height)
    for (x, y), name in (terrains or {}).items():
        data[y * width + x] = 1 + TERRAINS.index(name)
    placed = [{"id": 1 + number, "type": kind, "name": name, "x": 10 * x, "y": 10 * y, "width": 10,
               "height": 10} for number, (kind, name, x, y) in enumerate(objects)]
    return json.dumps({
        "type": "map", "orientation": "orthogonal", "width": width, "height": height,
        "tilewidth": 10, "tileheight": 10, "tilesets": [{"firstgid": 1, "source": "land.tsj"}],
        "layers": [{"type": "tilelayer", "name": "ground", "width": width, "height": height,
                    "data": data}, {"type": "objectgroup", "name": "things", "objects": placed}]})


def files(width=48, height=32):
    return {"game.lua": SETTINGS, "rules/main.lua": RULES % (width - 2),
            "land.tsj": json.dumps(tileset()), "world.tmj": draw(width=width, height=height),
            "arena.tmj": draw({(6, 6): "forest"}, width=8, height=8)}


def terrain(server, x, y):
    return server.eval(f"(ml.map.terrain({{ x = {x}, y = {y} }}))")


def await_laps(server):
    """Waits until every army has arrived somewhere twice more."""
    def laps():
        return server.eval('local laps = {} for i, army in ipairs(ml.find("army")) do '
                           'laps[i] = army.laps end return laps')
    before = laps()
    harness.wait_for(lambda: all(now >= was + 2 for now, was in zip(laps(), before)), "laps")


def furnish(server):
    """Leaves a world with an edited map, an open instance, and terrain that rules have set."""
    server.eval(OPEN_ARENA)
    size = json.loads((server.game / "world.tmj").read_text())
    harness.write_files(server.game, {"world.tmj": draw(RIVER, (), size["width"], size["height"])})
    server.ask("reload")


def assert_replays(test, data, *flags):
    test.assertIn("every tick gave the recorded state", harness.output("replay", "--data", data,
                                                                       *flags))
