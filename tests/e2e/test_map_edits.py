"""A world holds its maps, and they are edited while it runs."""
import contextlib
import ctypes
import json
import os
import shutil
import sqlite3
import unittest

import harness
import living_maps
from living_maps import RIVER, assert_replays, await_laps, draw, terrain

WORLDS = harness.ROOT / "tests/fixtures/worlds"
TOWER = 'local tower = ml.find("tower")[1] return { tower.x, tower.y }'
RANDOM_SETTINGS = """return { map = "world.tmj", tick_ms = 20,
  maps = { hexes = "hexes.tmj", squares = "arena.tmj", reef = "reef.obj" },
  terrains = { road = 0.5, forest = 2, water = 0 }, classes = { marine = { water = 1 } } }"""
RANDOM_BOTS = """require("marchland").bot("player", { every = 0.1, act = function(_, command)
  command("act")
end })"""


class Case(harness.TestCase):
    def begin(self, *flags, files=None, dev=False):
        game = self.game({**living_maps.files(), **(files or {})})
        self.world = self.serve(game, *flags, dev=dev)
        return self.world

    def save(self, text, name="world.tmj"):
        harness.write_files(self.world.game, {name: text})

    def refusal(self, *command):
        done = self.world.admin(*command)
        self.assertEqual(done.returncode, 1, done.stdout)
        return done.stderr


class Reloads(Case):
    def test_an_edit_is_a_version_that_armies_walk_through_and_a_rollback_undoes(self):
        world = self.begin()
        world.eval('ml.map.set_terrain({ x = 20, y = 0 }, "road")')
        self.save(draw(RIVER))
        self.assertEqual(world.admin("reload").stdout,
                         "reloaded: version 2 is running (world.tmj changed)\n")
        self.assertEqual([terrain(world, 20, y) for y in (0, 1)], ["road", "water"])
        await_laps(world)
        self.assertEqual(world.ask("rollback")["changed"], ["world.tmj"])
        self.assertEqual(terrain(world, 20, 1), "plain")
        versions = world.ask("versions")
        self.assertEqual([each["changed"] for each in versions], [[], ["world.tmj"], ["world.tmj"]])
        self.assertNotIn("sources", versions[0])

        world.stop()
        self.assertIn("version 2, which was rolled back", world.start().status()["rules_problem"])
        self.assertEqual(terrain(world, 20, 1), "plain")
        self.assertEqual(world.status()["faults"], 0)
        shutil.rmtree(world.game)
        assert_replays(self, world.data)

    def test_what_would_be_stranded_is_listed_and_moved_only_when_asked(self):
        world = self.begin(files={"world.tmj": draw({(9, 20): "water"})})
        self.save(draw({(5, 20): "water"}))
        self.assertRegex(self.refusal("reload"), r"tower\D+\d+ at \(5, 20\).*--displace")
        self.assertEqual((terrain(world, 5, 20), world.eval(TOWER)), ("plain", [5, 20]))
        tried = world.admin("reload", "--dry-run", "--json")
        self.assertEqual(tried.returncode, 1)
        [moved] = json.loads(tried.stdout)["moved"]["entities"]
        self.assertEqual((moved["kind"], moved["from"]), ("tower", {"x": 5, "y": 20}))
        self.assertNotIn("stranded", world.ask("reload", "--dry-run", "--displace"))
        world.ask("reload", "--displace")
        self.assertEqual(world.eval(TOWER), [moved["to"]["x"], moved["to"]["y"]])

        world.eval('ml.find("tower")[1]:place({ x = 9, y = 20 })')
        self.assertIn("--displace", self.refusal("rollback"))
        world.ask("rollback", "--displace")
        self.assertNotEqual(world.eval(TOWER), [9, 20])
        assert_replays(self, world.data)

    def test_an_automatic_rollback_displaces(self):
        handler = 'require("marchland").on("act", function() %s end)'
        world = self.begin(files={"world.tmj": draw({(9, 20): "water"}),
                                  "rules/act.lua": handler % ""})
        self.save(draw())
        self.save(handler % 'error("no")', "rules/act.lua")
        world.ask("reload", "--watch", "1h")
        world.eval('ml.find("tower")[1]:place({ x = 9, y = 20 })')
        world.eval('for _ = 1, 5 do ml.send("act") end')
        world.wait_for_log("rolled back to version 1")
        self.assertNotEqual(world.eval(TOWER), [9, 20])

    def test_a_dry_run_lists_the_changes(self):
        before = [("gate", "north", 3, 25), ("spawn", "camp", 4, 25), ("region", "old", 5, 25)]
        world = self.begin(files={"world.tmj": draw(objects=before)})
        woods = {(x, y): "forest" for x in range(30, 40) for y in range(20, 30)}
        after = [before[0], ("spawn", "camp", 4, 26), ("region", "new", 5, 25)]
        self.save(draw({**woods, (8, 30): "water"}, after))
        self.save(draw(width=9, height=9), "arena.tmj")
        main, arena = world.ask("reload", "--dry-run")["maps"]
        self.assertEqual(arena, {"name": "arena", "change": "replace"})
        self.assertEqual((main["tile_count"], main["object_count"]), (101, 3))
        self.assertEqual([(each["to"], each["count"], len(each["places"]))
                          for each in main["terrain"]],
                         [({"name": "forest", "cost": 2}, 100, 50),
                          ({"name": "water", "cost": 0}, 1, 1)])
        self.assertEqual([(each["change"], each["name"]) for each in main["objects"]],
                         [("move", "camp"), ("add", "new"), ("remove", "old")])
        printed = world.admin("reload", "--dry-run").stdout
        self.assertIn("this changes: arena.tmj, world.tmj\n", printed)
        self.assertIn("1 tile from plain (cost 1) to water (blocked): (8, 30)\n", printed)
        self.assertIn('move spawn "camp", at (4, 26)\n', printed)
        self.assertEqual(world.status()["rules_version"], 1)

    def test_a_dry_run_goes_by_the_present_world_where_only_the_past_would_refuse(self):
        world = self.begin()
        world.eval('ml.instance("arena").id')
        self.save("", "rules/new.lua")
        world.ask("reload")
        world.eval('ml.find("instance")[1]:remove()')
        self.save(draw(width=9, height=9), "arena.tmj")
        self.assertIn("is now 9x9", world.ask("reload", "--dry-run")["unreplayed"])
        self.assertIn("were not replayed", world.admin("reload", "--dry-run").stdout)
        self.assertEqual(world.ask("reload")["changed"], ["arena.tmj"])

    def test_a_map_that_does_not_fit_or_is_cut_short_changes_nothing(self):
        world = self.begin()
        whole = draw(RIVER)
        hexes = whole.replace('"orthogonal"', '"hexagonal", "hexsidelength": 5')
        for text, cause in ((draw(width=47), "was 48x32 8-way squares, and is now 47x32"),
                            (hexes, "is now 48x32 hexes"), (whole[:-20], "world.tmj"),
                            ("", "world.tmj: the file is empty")):
            with self.subTest(cause):
                self.save(text)
                self.assertIn(cause, self.refusal("reload"))
                self.assertIn(cause, self.refusal("reload", "--dry-run"))
        world.stop()
        self.save(draw(width=47))
        self.assertIn("is now 47x32", world.start().status()["rules_problem"])
        self.assertEqual(len(world.ask("versions")), 1)
        world.stop()
        self.save(whole)
        self.assertEqual(terrain(world.start(), 20, 1), "water")
        self.assertEqual(world.ask("versions")[1]["changed"], ["world.tmj"])
        assert_replays(self, world.data)

    def test_blocking_layers_block_in_the_named_maps_that_have_them(self):
        def with_cliffs(text):
            tiled = json.loads(text)
            ground = tiled["layers"][0]
            tiled["layers"].append({**ground, "name": "cliffs",
                                    "data": [1] + [0] * (len(ground["data"]) - 1)})
            return json.dumps(tiled)
        settings = living_maps.SETTINGS.replace("tick", 'blocking_layers = { "cliffs" }, tick')
        world = self.begin(files={"game.lua": settings, "world.tmj": with_cliffs(draw())})
        cost = 'select(2, ml.map.terrain({ instance = ml.instance("arena"), x = 0, y = 0 }))'
        self.assertEqual(world.eval(cost), 1)
        self.save(with_cliffs(draw(width=8, height=8)), "arena.tmj")
        self.assertEqual(world.ask("reload")["changed"], ["arena.tmj"])
        self.assertEqual(world.eval(cost), 0)

    def test_saving_a_map_a_named_map_or_a_tileset_reloads_it(self):
        world = self.begin(dev=True)
        self.save(draw(RIVER)[:100])
        world.wait_for_log("the reload failed, and version 1 is still running: .*world.tmj")
        self.save(draw(RIVER))
        world.wait_for_log(r"version 2 is running \(world.tmj changed\)")
        self.save(living_maps.SETTINGS.replace("arena.tmj", "pit.tmj"), "game.lua")
        world.wait_for_log("version 2 is still running: .*pit.tmj")
        self.save(draw({(1, 1): "water"}, width=8, height=8), "pit.tmj")
        world.wait_for_log("version 3 is running")
        self.save(json.dumps(living_maps.tileset()).replace("water", "lava"), "land.tsj")
        world.wait_for_log(r"version 4 is running \(pit.tmj, world.tmj changed\)")
        self.assertEqual(terrain(world, 20, 1), "lava")
        self.assertEqual(world.log().count("the reload failed"), 2)

    def test_saving_a_tileset_that_a_map_has_never_been_read_with_reloads_it(self):
        world, tileset = self.begin(dev=True), json.dumps(living_maps.tileset())
        self.save(draw(RIVER).replace("land.tsj", "new.tsj"))
        world.wait_for_log("the reload failed.*new.tsj: No such file")
        self.save(tileset[:50], "new.tsj")
        harness.wait_for(lambda: world.log().count("the reload failed") == 2, "a second try")
        self.save(tileset, "new.tsj")
        world.wait_for_log(r"version 2 is running \(world.tmj changed\)")

    def test_a_map_whose_file_has_not_changed_is_not_read_again(self):
        world = self.serve(self.game(), dev=False)
        file = world.game / "world.tmj"
        with opens_of(file) as opens:
            harness.write_files(world.game, {"rules/new.lua": ""})
            self.assertEqual(world.ask("reload")["version"], 2)
            world.stop()
            world.start()
            self.assertEqual(opens(), 0)
            file.touch()
            opens()
            self.assertEqual(world.ask("reload")["version"], 2)
            self.assertGreater(opens(), 0)


@contextlib.contextmanager
def opens_of(path):
    """Gives a function that tells whether the file has been opened since it was last called."""
    in_open, libc = 0x20, ctypes.CDLL(None)
    events = libc.inotify_init1(os.O_NONBLOCK)
    assert libc.inotify_add_watch(events, bytes(path), in_open) >= 0

    def opens():
        with contextlib.suppress(BlockingIOError):
            return len(os.read(events, 4096))
        return 0
    try:
        yield opens
    finally:
        os.close(events)


class Copies(Case):
    def test_a_backup_and_an_export_need_no_game_folder(self):
        world, folder = self.begin(), self.folder()
        living_maps.furnish(world)
        self.assertIn("1 open instance", world.admin("status").stdout)
        harness.wait_for(lambda: b"\nmarchland_instances 1\n" in world.get("/metrics")[2])
        world.ask("backup", folder / "backup.db")
        world.admin("export", folder / "world.jsonl", check=True)
        world.stop()
        shutil.rmtree(world.game)
        assert_replays(self, folder / "backup.db")
        for command, file in (("restore", "backup.db"), ("import", "world.jsonl")):
            with self.subTest(command):
                copy = self.server(world.game, dev=False)
                copy.ask(command, folder / file)
                self.assertEqual(copy.start().eval(living_maps.LOOK_AROUND), living_maps.SEEN)

    def test_a_map_is_the_same_however_it_was_compressed_and_is_checked_on_import(self):
        world = self.begin()
        head, rest = world.admin("export").stdout.split("\n", 1)
        packed = json.loads(head)["rules"]["maps"]["arena"]["$encoded"]

        def import_with(other, data):
            return harness.run("import", "-", "--data", data,
                               input=head.replace(packed, other) + "\n" + rest)
        refused = import_with(packed[:-8] + "ff" * 4, self.folder())
        self.assertIn("the stored map is damaged", refused.stderr)

        skippable_frame = "502a4d1880000000" + "00" * 128  # which makes the size a varint of two
        body = packed[packed.index(b"MLMP".hex()):] + skippable_frame
        high, low = divmod(len(body) // 2, 128)
        copy = self.server(world.game, dev=False)
        import_with(f"{packed[:2]}{128 + low:02x}{high:02x}{body}", copy.data).check_returncode()
        self.assertEqual(copy.start().ask("reload")["version"], 1)

    def test_a_generation_is_adopted_live_and_the_cache_changes_nothing(self):
        cache = self.folder() / "cache"
        world = self.begin("--cache", cache, files=living_maps.files(260, 256))
        self.assertTrue(list(cache.iterdir()))
        world.eval(living_maps.PAVE)
        harness.wait_for(lambda: world.status()["generations"], "a generation")
        world.stop()
        shutil.rmtree(cache)
        await_laps(world.start())
        world.stop()
        assert_replays(self, world.data, "--cache", cache)
        assert_replays(self, world.data, "--cache", os.devnull, "--workers", 1)

    def test_a_random_game_replays_on_any_number_of_workers(self):
        hexes = {**json.loads(draw({(3, 3): "water"}, width=10, height=8)),
                 "orientation": "hexagonal", "staggeraxis": "y", "staggerindex": "odd"}
        world = self.begin(files={
            "game.lua": RANDOM_SETTINGS, "rules/bots.lua": RANDOM_BOTS,
            "rules/main.lua": (harness.ROOT / "spec/maps/chaos_rules.lua").read_text(),
            "hexes.tmj": json.dumps(hexes),
            "reef.obj": "v 0 0 0\nv 9 0 0\nv 9 0 9\nv 0 0 9\nf 1 2 3\nf 1 3 4\n"})

        def play():
            events = world.status()["events"]
            harness.wait_for(lambda: world.status()["events"] > events + 500, "play")

        world.eval("ml.add_bots(8)")
        play()
        self.save(draw(RIVER))
        world.ask("reload", "--displace")
        play()
        world.stop()
        world.start()
        play()
        self.assertGreater(world.eval('#ml.find("tile", { set = "road" })'), 0)
        world.stop()
        for workers in 1, 2, 8:
            assert_replays(self, world.data, "--workers", workers)


class StoredByTheFirstRelease(Case):
    REPLAYS_FROM = 84  # it is a little older than the release, which records tick 83 otherwise

    def setUp(self):
        self.world = self.server(self.game(like=WORLDS / "game"), dev=False)
        self.world.data.mkdir()
        shutil.copy(WORLDS / "format-1/world.db", self.world.data)
        self.first = (self.world.game / "world.tmj").read_text()
        edited = json.loads(self.first)
        edited["layers"][0]["data"][-1] = 2
        self.edited = json.dumps(edited)

    def format(self):
        with contextlib.closing(sqlite3.connect(self.world.data / "world.db")) as database:
            return database.execute("PRAGMA user_version").fetchone()[0]

    def test_it_takes_its_map_in_and_can_then_have_it_edited(self):
        world = self.world
        assert_replays(self, world.data, world.game, "--from", self.REPLAYS_FROM)
        self.save(self.edited)
        self.assertRegex(self.refusal("serve", world.game, "--port", 0),
                         "world.tmj: the map has changed.*Start it once on the old map")
        self.assertEqual(self.format(), 1)

        self.save(self.first)
        world.start()
        self.assertEqual(self.format(), 3)
        self.assertIn("world.tmj", world.ask("versions")[2]["changed"])
        self.save(self.edited)
        world.ask("reload")
        self.assertEqual(terrain(world, 11, 7), "cliff")
        self.assertEqual(world.admin("replay", "--rules", world.game).returncode, 0)
        shutil.rmtree(world.game)
        world.ask("rollback", 2)
        self.assertEqual(terrain(world, 11, 7), "plain")
        assert_replays(self, world.data, "--from", self.REPLAYS_FROM)

    def test_it_starts_on_its_last_good_version_and_rolls_back_as_before(self):
        self.save("error('no')", "rules/new.lua")
        self.assertIn("rules/new.lua", self.world.start().status()["rules_problem"])
        self.save("", "rules/new.lua")
        self.world.ask("reload")
        self.assertEqual([self.world.ask("rollback")["restores"] for _ in range(2)], [3, 1])


if __name__ == "__main__":
    unittest.main()
