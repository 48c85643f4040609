"""Holds the JavaScript and Lua clients to the same vectors, and their routes to the server's."""
import json
import math
import random
import subprocess
import tempfile
import unittest
from pathlib import Path

import harness


ONLY_OUR_MODULES = 'package.path, package.cpath = "lua/?.lua;lua/?/init.lua", ""'
CLIENTS = {"node": ["node", "tests/clients/replay.mjs"]}
for lua in ("lua5.1", "lua5.2", "lua5.3", "lua5.4", "luajit"):
    CLIENTS[lua] = [lua, "-e", ONLY_OUR_MODULES, "tests/clients/replay.lua"]

LOG_IN = [
    ["login", {"name": "li"}], ["open"],
    ["receive", {"op": "welcome", "player": 17, "time": 1000}],
    ["receive", {"op": "schema", "tick_ms": 100, "layers": [{"span": 128}, {"summary": True}]}],
    ["expect", {}],
]
SIDE = 9
COSTS = {"#": 0, ".": 1, "=": 0.5, "f": 2}
BLOCKED = {"name": "blocked", "value": True}
STAGGERS = ["odd_rows", "even_rows", "odd_columns", "even_columns"]
LAYOUTS = [(shape, stagger) for shape in ("hex", "square4", "square8")
           for stagger in STAGGERS + ([] if shape == "hex" else ["none"])]


def rounded(value):
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [rounded(item) for item in value]
    return round(value, 4) if isinstance(value, float) else value


def tiled_map(shape, stagger, rows):
    tiles = [{"id": index, "properties": [{"name": "cost", "value": cost} if cost else BLOCKED]}
             for index, cost in enumerate(COSTS.values())]
    document = {
        "width": SIDE, "height": SIDE, "tilewidth": 32, "tileheight": 32,
        "orientation": "orthogonal",
        "tilesets": [{"firstgid": 1, "tilecount": len(tiles), "tiles": tiles}],
        "layers": [{"type": "tilelayer", "name": "ground", "width": SIDE, "height": SIDE,
                    "data": [list(COSTS).index(symbol) + 1 for symbol in "".join(rows)]}],
    }
    if shape != "hex":
        document["properties"] = [{"name": "moves", "value": int(shape[-1])}]
    if stagger != "none":
        index, lines = stagger.split("_")
        document.update(orientation="hexagonal" if shape == "hex" else "staggered",
                        hexsidelength=16, staggerindex=index,
                        staggeraxis="y" if lines == "rows" else "x")
    return document


def middle_of(shape, stagger, x, y):
    """Where Tiled draws a tile, relative to tile (0, 0), with neighbours one unit apart."""
    if stagger == "none":
        return [x, y]
    along, across = (1, math.sqrt(3) / 2) if shape == "hex" else (math.sqrt(2), math.sqrt(0.5))
    shift = 0.5 if stagger.startswith("odd") else -0.5
    if stagger.endswith("rows"):
        return [(x + shift * (y % 2)) * along, y * across]
    return [x * across, (y + shift * (x % 2)) * along]


@unittest.skipIf(harness.SANITIZER, "a sanitizer sees nothing of the clients")
class VectorTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def check(self, cases):
        cases = [{**case, "steps": (LOG_IN if case.get("online", True) else []) + case["steps"]}
                 for case in cases]
        file = self.folder / "vectors.json"
        file.write_text(json.dumps(cases))
        for client, command in CLIENTS.items():
            lines = subprocess.check_output([*command, file], timeout=120).splitlines()
            for case, line in zip(cases, lines, strict=True):
                with self.subTest(client=client, case=case["name"]):
                    self.compare(case["steps"], json.loads(line))

    def compare(self, steps, observations):
        expectations = [step[1] for step in steps if step[0] == "expect"]
        for expected, observed in zip(expectations, observations, strict=True):
            for key, value in expected.items():
                self.assertEqual(rounded(value), rounded(observed[key]), key)

    def check_file(self, name):
        self.check(json.loads(Path(f"tests/vectors/{name}.json").read_text(encoding="utf-8")))

    def test_session(self):
        self.check_file("session")

    def test_mirror(self):
        self.check_file("mirror")

    def test_patches(self):
        self.check_file("patches")

    def test_pulls(self):
        self.check_file("pulls")

    def test_prediction(self):
        self.check_file("prediction")

    def test_terrain(self):
        self.check_file("terrain")

    def test_instances(self):
        self.check_file("instances")

    def test_a_query_is_sent_again_after_busy_and_nothing_too_large_is_sent(self):
        large = {"name": "find", "args": {"text": "\u738b" * 22000}}  # 3 bytes each
        query = {"op": "query", "id": "c-q2", "name": "find", "args": {"text": "li"}}
        result = {"op": "result", "id": "c-q2"}
        self.check([{"name": "queries", "steps": [
            ["command", large], ["query", large], ["wait", 25],
            ["expect", {"sent": [], "events": [["failed", "too_large"]] * 2}],
            ["query", {"name": "find", "args": query["args"]}], ["expect", {"sent": [query]}],
            ["receive", {**result, "ok": False, "error": {"code": "busy", "message": "later"}}],
            ["wait", 400], ["expect", {"sent": [], "events": []}],
            ["wait", 200], ["expect", {"sent": [query]}],
            ["receive", {**result, "ok": True, "value": 7}], ["wait", 25],
            ["expect", {"sent": [], "events": [["answered", 7]]}]]}])

    def server_costs(self, drawing, queries):
        map_file, query_file = self.folder / "map.tmj", self.folder / "queries.csv"
        map_file.write_text(json.dumps(tiled_map(**drawing)))
        rows = [["sx", "sy", "gx", "gy"], *queries]
        query_file.write_text("\n".join(",".join(map(str, row)) for row in rows))
        output = harness.output("route", map_file, "--queries", query_file, "--algo", "astar",
                                "--json")
        costs = [json.loads(line)["cost"] for line in output.splitlines()]
        return [False if cost is None else cost for cost in costs]

    def geometry_case(self, shape, stagger, rng):
        rows = ["".join(rng.choices(list(COSTS), [2, 5, 2, 2], k=SIDE)) for _ in range(SIDE)]
        drawing = {"shape": shape, "stagger": stagger, "rows": rows}
        tiles = [[x, y] for y in range(SIDE) for x in range(SIDE) if rows[y][x] != "#"]
        queries = [rng.choice(tiles) + rng.choice(tiles) for _ in range(25)]
        places = {str(number): tile for number, tile in enumerate(tiles, 1)}
        flags = [{"id": int(number), "kind": "flag", "x": x, "y": y}
                 for number, (x, y) in places.items()]
        expected = {"routes": self.server_costs(drawing, queries), "tiles": places,
                    "positions": {number: middle_of(shape, stagger, *tile)
                                  for number, tile in places.items()}}
        steps = [["receive", {"op": "sync", "time": 1000, "enter": flags}],
                 *(["route", ends] for ends in queries), ["expect", expected]]
        return {"name": f"{shape} {stagger}", "map": drawing, "steps": steps}

    def test_routes_and_places_on_every_layout(self):
        rng = random.Random(8)
        self.check([self.geometry_case(shape, stagger, rng) for shape, stagger in LAYOUTS])
