"""server.py [SIZE [PROGRAM]]: a served kingdom, with its buildings and marches under way. How long
it takes to start, beside the first release or another PROGRAM; how long an edit holds the ticks;
and what ten such worlds take."""
import base64
import csv
import json
import os
import random
import re
import statistics
import sys
import time
import zlib
from pathlib import Path
from unittest import mock

sys.path[:0] = ["tests/e2e", "tools"]
import bench  # noqa: E402
import harness  # noqa: E402
import releases  # noqa: E402

TICK_MS, MARCHES, EDITED, WORLDS, BATCH, ROUNDS = 100, 5000, 1000, 10, 2000, 3
if "BENCH_BRIEF" in os.environ:
    MARCHES, EDITED, WORLDS, ROUNDS = 500, 20, 2, 1
SETTINGS = 'return { map = "world.tmj", tick_ms = %d, classes = { cavalry = { forest = %%d } } }' \
    % TICK_MS
RULES = """
local ml = require("marchland")
ml.entity("building", {}, { blocks = true })
ml.entity("army", {})
local function rest(army)
  army:after(1, "roam")
end
ml.march("roam", { speed = 0.2, on_arrive = rest, on_blocked = rest })
ml.on("roam", function(army)
  local function near(from) return from + math.random(-30, 30) end
  if not army:try_march("roam", { x = near(army.x), y = near(army.y) }) then rest(army) end
end)
"""
BUILD = """
local teams, at = ml.find("team"), { %s }
for index = 1, #at, 3 do
  ml.spawn("building", { at = { x = at[index], y = at[index + 1] }, team = teams[at[index + 2]] })
end
"""
MUSTER = """
for _ = 1, 500 do
  local at = ml.map.free_near({ x = math.random(40, %d), y = math.random(40, %d) })
  if at then ml.spawn("army", { at = at }):send("roam") end
end
"""


def populate(server, size):
    server.eval('for _ = 1, 50 do ml.spawn("team") end')
    rows = list(csv.reader((server.game / "buildings.csv").open()))[1:]
    for first in range(0, len(rows), BATCH):
        server.eval(BUILD % ",".join(",".join(row) for row in rows[first:first + BATCH]))
    for _ in range(MARCHES // 500):
        server.eval(MUSTER % (size - 40, size - 40))
    harness.wait_for(lambda: server.status()["marches"] > MARCHES * 0.9, "the marches")
    return len(rows)


def timed_start(server):
    """Seconds until it listens, and of CPU time by then."""
    began = time.monotonic()
    server.launch()
    while "listening" not in server.printed():
        assert server.process.poll() is None, server.log()
        time.sleep(0.002)
    seconds = time.monotonic() - began
    stat = Path(f"/proc/{server.process.pid}/stat").read_text().split()
    return seconds, (int(stat[13]) + int(stat[14])) / os.sysconf("SC_CLK_TCK")


def restart(server):
    def once():
        server.stop()
        return timed_start(server)
    return tuple(map(statistics.median, zip(*(once() for _ in range(ROUNDS)))))


def starts(case, game, size):
    """Returns the server, how many buildings it has, and the time of each kind of start."""
    server = case.server(game, dev=False)
    times = {"first": timed_start(server), "second": restart(server)}
    buildings = populate(server, size)
    return server, buildings, {**times, "with the buildings and marches": restart(server)}


def edit_map(game, seed):
    """Turns open tiles to water, and others to road."""
    tiled, rng = json.loads((game / "world.tmj").read_text()), random.Random(seed)
    gids = {tile["type"]: tile["id"] + 1 for tile in tiled["tilesets"][0]["tiles"]}
    cells = bytearray(zlib.decompress(base64.b64decode(tiled["layers"][0]["data"])))
    edited = 0
    while edited < EDITED:
        at = 4 * rng.randrange(len(cells) // 4)
        if cells[at] == gids["plain"]:
            cells[at] = gids["water" if edited % 2 else "road"]
            edited += 1
    tiled["layers"][0]["data"] = base64.b64encode(zlib.compress(cells, 1)).decode()
    harness.write_files(game, {"world.tmj": json.dumps(tiled)})


def edit_classes(game, seed):
    harness.write_files(game, {"game.lua": SETTINGS % (10 + seed)})


def reloads(server):
    print(f"\n{'A reload holds the ticks for':<34}{'CPU ms':>8}{'wall ms':>9}{'of a tick':>11}")
    for what, edit in (f"{EDITED} edited tiles", edit_map), ("classes", edit_classes):
        swaps = []
        for seed in range(ROUNDS):
            edit(server.game, seed)
            swaps.append(server.ask("reload", "--displace"))
        cpu, wall = (statistics.median(swap[key] for swap in swaps)
                     for key in ("pause_cpu_ms", "pause_ms"))
        print(f"  {what:<32}{cpu:>8.2f}{wall:>9.2f}{wall / TICK_MS:>11.3f}", flush=True)


def pss_mb(server):
    rollup = Path(f"/proc/{server.process.pid}/smaps_rollup").read_text()
    return int(re.search(r"^Pss:\s*(\d+)", rollup, re.M)[1]) * 1024 / 1e6


def worlds(case, game):
    servers = [case.serve(game, dev=False)]
    alone = pss_mb(servers[0])
    servers += [case.serve(game, dev=False) for _ in range(WORLDS - 1)]
    together = sum(map(pss_mb, servers))
    print(f"\nPss of a new world {alone:.0f} MB, and of {WORLDS} on the same map {together:.0f} MB "
          f"{together / alone:6.2f}x")


def first_release():
    if "BENCH_BRIEF" in os.environ:
        return harness.MARCHLAND  # building the release would take minutes
    commit = next(iter(releases.COMMITS.values()))
    if why := releases.why_absent(commit):
        sys.exit(f"the first release is needed, but {why}")
    return bench.check_out(commit) / "build/marchland"


def measure(case, size, baseline):
    game = case.game({"game.lua": SETTINGS % 6, "rules/main.lua": RULES})
    harness.output("map", "generate", game / "world.tmj", "--size", size,
                   "--blockers", game / "buildings.csv")
    with mock.patch.object(harness, "MARCHLAND", os.path.abspath(baseline)):
        server, _, before = starts(case, game, size)
        server.stop()
    server, buildings, now = starts(case, game, size)
    print(f"\nA served kingdom, with {buildings} buildings and {MARCHES} armies on the march")
    print(f"{'A start, in seconds':<34}{'wall':>8}{'baseline':>9}{'':>7}{'CPU':>8}{'baseline':>9}")
    for what, times in now.items():
        print(f"  {what:<32}" + "".join(f"{ours:>8.2f}{theirs:>9.2f}{ours / theirs:>6.2f}x"
                                        for ours, theirs in zip(times, before[what])), flush=True)
    reloads(server)
    server.stop()
    worlds(case, game)


def main(size=1500, baseline=None):
    case = harness.TestCase()
    try:
        measure(case, int(size), baseline or first_release())
    finally:
        case.doCleanups()


if __name__ == "__main__":
    main(*sys.argv[1:])
