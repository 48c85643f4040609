"""Every build must open, whole, a world that was stored in each format so far.

A fixture is never made again. Its game is worlds/game, under the files of the `game` folders of
the formats up to its own. When ML_STORE_FORMAT goes up, add one with:
python3 tests/e2e/test_stored_worlds.py FORMAT
"""
import json
import re
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import harness
import test_services

WORLDS = harness.ROOT / "tests/fixtures/worlds"
EVERYTHING = """
local all = { parked = ml.parked(), mail = ml.mail.list(ml.account("li")) }
for kind in ("player team city chest tile"):gmatch("%S+") do all[kind] = ml.find(kind) end
return all
"""
UNDER_WAY = """
local found = { polished = {}, armies = {}, counted = ml.find("tower")[1].counted }
for index, coin in ipairs(ml.find("coin")) do found.polished[index] = coin.polished end
for index, army in ipairs(ml.find("army")) do found.armies[index] = army.state end
return found
"""
MAPS = """
local reef, found = ml.find("wreck")[1].instance, {}
for index, at in ipairs({ { false, 11, 7 }, { false, 0, 7 }, { reef, 1, 1 }, { reef, 6, 1 } }) do
  found[index] = ml.map.terrain({ instance = at[1], x = at[2], y = at[3] })
end
return found
"""
INN = """
local inn, li, tabs = ml.find("inn")[1], ml.account("li"), 0
for _, tab in pairs(inn.tabs) do tabs = tabs + tab end
return {
  lines = { #inn.lines, inn.lines[1].text, inn.lines[10].likes, inn.lines[30].text },
  by_li = inn.lines[30].by == li,
  tabs = tabs,
  hours = { math.ceil(inn.brewing.remaining / 3600), math.ceil(inn.orders[1].remaining / 3600) },
  prize = ml.mail.list(li, { folder = "prizes" })[1].data,
  ban = ml.support.show("cheat").ban.reason,
  online = { li.online, ml.account("bo").online },
  left = inn.left,
}
"""
JOB = 'return { kind = "coin", run = function(coin) coin.polished = coin.polished + 1 end }'
HURRY_HOME = """
for _, army in ipairs(ml.find("army")) do
  army.speed = 1e4
  if army.state == "moving" then army:set_speed(army.speed) end
  army:go_home()
end
"""


def is_within(stored, found):
    """A later runtime may give entities more fields."""
    if isinstance(stored, dict):
        return all(key in found and is_within(value, found[key]) for key, value in stored.items())
    if isinstance(stored, list):
        return len(stored) == len(found) and all(map(is_within, stored, found))
    return stored == found


def add_own_files(game, number):
    for each in range(2, number + 1):
        shutil.copytree(WORLDS / f"format-{each}/game", game, dirs_exist_ok=True)


class StoredWorlds(harness.TestCase):
    def test_each_format_opens_whole_and_plays_on(self):
        header = (harness.ROOT / "src/store/database.h").read_text()
        for number in range(1, int(re.search(r"ML_STORE_FORMAT = (\d+)", header)[1]) + 1):
            with self.subTest(format=number):
                self.check(number)

    def check(self, number):
        fixture = WORLDS / f"format-{number}"
        expected = json.loads((fixture / "expected.json").read_text())
        server = self.server(self.game(like=WORLDS / "game"), *service_flags(self.folder()))
        add_own_files(server.game, number)
        restored = server.ask("restore", fixture / "world.db")
        self.assertEqual(restored["state_hash"], expected["state_hash"])
        self.assertEqual([version["action"] for version in server.ask("versions")],
                         ["start", "reload"])

        client = server.start().login("li")
        self.assertNotIn("rules_problem", server.status())
        if number >= 2:
            self.assertEqual(server.status()["rules_version"], 2)  # its maps are the folder's
            self.assertEqual(server.eval(MAPS), ["cliff", "road", "road", "shallows"])
        if number >= 3:
            harness.wait_for(lambda: server.eval('ml.find("inn")[1].left[1]'))  # bo was online
            self.assertEqual(server.eval(INN), {
                "lines": [30, "line 2", 5, "line 31"], "by_li": True, "tabs": 471,
                "hours": [23, 2], "prize": {"wood": 500}, "ban": "作弊", "online": [True, False],
                "left": ["bo"]})
        found = server.eval(EVERYTHING)
        self.assertTrue(is_within(expected["entities"], found), found)
        self.assertEqual(client.command("raid", "first", speed=1), expected["first_result"])
        self.assertEqual(test_services.call(server, "first", {})[1],
                         {"ok": True, "repeated": True, "value": {"gold": 1}})

        harness.wait_for(lambda: server.eval(UNDER_WAY) == {
            "polished": [1, 1, 1], "counted": 3, "armies": ["moving", "docked", "docked"]})
        harness.wait_for(lambda: any('"halfway"' in log.read_text()
                                     for log in server.data.glob("events/*.jsonl")))
        server.eval(HURRY_HOME)
        harness.wait_for(lambda: server.eval(f"ml.get({client.player}).raids") == 3)
        self.assertEqual(server.eval('ml.find("tower")[1].sightings'), 1)
        self.assertEqual(server.status()["faults"], 0)

    def test_the_service_keys_of_format_1_end_in_time_too(self):
        server = self.server(self.game(like=WORLDS / "game"), *service_flags(self.folder()),
                             "--keep-calls", "1s")
        server.ask("restore", WORLDS / "format-1/world.db")
        self.assertIn('"kind":"$key"', server.admin("export").stdout)
        server.start()
        harness.wait_for(lambda: '"kind":"$key"' not in server.admin("export").stdout)
        server.stop()
        (server.data / "services.jsonl").write_text(
            '{"args":{},"at":"2025-03-01T08:30:00.250Z","key":"first","name":"grant"}\n')
        self.assertNotIn("which the world had lost", server.start().log())


def service_flags(folder):
    (folder / "key").write_text(test_services.SECRET)
    return "--service-keys", folder / "key"


def play(folder, number):
    """Part of it is in a checkpoint, and part in the ticks after that."""
    game = shutil.copytree(WORLDS / "game", folder / "game")
    add_own_files(game, number)
    own_map = (game / "world.tmj").read_text()
    draft = own_map.replace("south", "draft").replace("2]", "1]")
    harness.write_files(game, {"world.tmj": draft})  # the fixture's own comes as an edit
    harness.write_files(game, {"rules/draft.lua": "", "polish.lua": JOB})
    flags = "--dev", *service_flags(folder)
    # A version records the game's path, and this one is the same on every machine.
    server = harness.Server("/proc/self/cwd", folder / "data", (*flags, "--checkpoint-kb", 1),
                            cwd=game)
    client = server.start().login("li")
    first_result = client.command("raid", "first", speed=1e-4)
    server.eval('ml.send("furnish", ml.account("li")) ml.send("dive")')
    server.eval('ml.send("open_inn", ml.account("li"))')
    harness.wait_for(lambda: server.status()["store"]["checkpoints"])
    server.stop()
    server.flags = flags
    server.start().login("li").command("raid", speed=1e4)
    server.login("bo")
    server.eval('ml.send("gossip", ml.account("li"))')
    test_services.call(server, "first", {})
    (game / "rules/draft.lua").unlink()
    harness.write_files(game, {"world.tmj": own_map})
    server.ask("reload")
    server.ask("disable", "on dive")
    server.eval('ml.send("fail")')
    harness.wait_for(lambda: server.eval('#ml.parked() == 1 and ml.find("army")[2].host'))
    expected = {"first_result": first_result, "entities": server.eval(EVERYTHING)}
    for player in expected["entities"]["player"]:
        del player["online"]  # a restore logs everyone out
    with ThreadPoolExecutor() as pool:
        pool.submit(server.ask, "job", game / "polish.lua", "--rate", 1)
        harness.wait_for(lambda: server.eval('ml.find("coin")[1].polished'))
        server.eval('ml.start("count")')
    server.close()
    return server, expected


def kinds_at(server, tick):
    lines = harness.output("export", "--tick", tick, "--data", server.data).splitlines()
    return {json.loads(line).get("kind") for line in lines}


def make(number):
    fixture = WORLDS / f"format-{number}"
    sources = "".join(path.read_text() for path in (harness.ROOT / "lua").rglob("*.lua"))
    wanted = set(re.findall(r'declare_internal\(\s*"(.+?)"', sources))
    wanted.remove("$result")  # it never outlasts its tick
    wanted.remove("$trigger_backlog")  # it takes an overload
    with tempfile.TemporaryDirectory() as folder:
        server, expected = play(Path(folder), number)
        ticks = range(2, server.ask("verify")["sequence"])
        fewest, tick = min((len(wanted - kinds_at(server, tick)), tick) for tick in ticks)
        assert not fewest, f"the game must also store {wanted - kinds_at(server, tick)}"
        harness.output("restore", "--tick", tick, "--data", ".", cwd=server.data)
        expected["state_hash"] = server.ask("backup", fixture / "world.db")["state_hash"]
    (fixture / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    make(int(sys.argv[1]))
