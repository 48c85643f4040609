"""`new`, `check`, `test`, `sim` and `types`, as a designer runs them."""
import json
import os
import re
import signal
import subprocess
import unittest

import harness

TOP = 'local ml = require("marchland")\n'
FAILING_SPEC = """
it("counts troops", function()
  assert.entity(require("marchland.testing").world():login("li"), { troops = 7 })
end)
"""
WALKS = TOP + """
ml.figure("walk", { unit = "s", about = "<script>alert(1)</script>" })
ml.figure("walks", { show = "total" })
ml.figure("never", {})
ml.figure("luck", {})
ml.entity("walker", { left = "number" })
ml.march("walk", { speed = %d, on_arrive = function(walker)
  ml.record("walk", ml.now() - walker.left)
  ml.record("walks", 1)
  ml.record("luck", math.random())
end })
ml.command("cheat", { run = function() ml.record("walks", 100); ml.refuse("no") end })
ml.every(50, "walk", function()
  ml.spawn("walker", { x = 0, y = 0, left = ml.now() }):march("walk", { x = 8, y = 0 })
end)
"""
SHORT = ("--bots", 2, "--minutes", 3)


class Command(harness.TestCase):
    def new(self, files=None, name="my game's"):
        game = self.folder() / name
        harness.output("new", game)
        harness.write_files(game, files or {})
        return game

    def fails(self, status, message, *args):
        done = harness.run(*args)
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertIn(message, done.stdout + done.stderr)
        self.assertNotRegex(done.stderr, "traceback|lua/marchland")


class EveryCommand(Command):
    def test_help_and_usage(self):
        for command in ("new", "check", "test", "sim", "types"):
            with self.subTest(command):
                self.assertIn(f"Usage: marchland {command}", harness.output(command, "--help"))
                self.fails(2, "", command)
                self.fails(2, "unknown option", command, "game", "--nope")

    def test_a_broken_game_gets_its_file_and_line(self):
        for files, message in (
            ({"rules/a.lua": "\nif x != 1 then end"}, "rules/a.lua:2: "),
            ({"rules/a.lua": TOP + 'ml.on("world_created", function() ml.spawn("x") end)'},
             'rules/a.lua:2: there is no kind of entity "x"'),
            ({"game.lua": 'return {\nmap = "world.tmj",\ntime_zone = "Shanghai" }'},
             'game.lua:3: there is no time zone "Shanghai". Did you mean "Asia/Shanghai"?'),
            ({"world.tmj": "{"}, "world.tmj"),
        ):
            game = self.game(files)
            for command in ("check", "test", "sim", "types"):
                with self.subTest(command=command, message=message):
                    self.fails(1, message, command, game)

    def test_inside_a_game_it_need_not_be_named(self):
        game = self.game(like="examples/starter")
        for words in (["check"], ["test"], ["sim", "--minutes", 0.1], ["types"]):
            harness.output(*words, cwd=game)

    def test_no_module_is_loaded_from_the_current_folder(self):
        game = self.game(dict.fromkeys(("argparse.lua", "lfs.lua", "lfs.so"), "error('loaded')"))
        harness.output("check", cwd=game)

    def test_a_folder_that_is_no_game(self):
        for command in ("check", "test", "sim", "types"):
            self.fails(1, "has no game.lua", command, self.folder())
        self.fails(1, "no such folder", "test", "--watch", self.folder() / "nothing")


class New(Command):
    def test_the_starter_is_sound_and_passes_its_specs(self):
        game = self.new()
        self.assertIn("is sound", harness.output("check", game))
        self.assertIn("4 successes / 0 failures", harness.output("test", game))

    def test_it_overwrites_nothing(self):
        game = self.new({"game.lua": "mine"})
        self.fails(1, "already exists", "new", game)
        self.fails(1, "game.lua/inner", "new", game / "game.lua/inner")
        self.assertEqual((game / "game.lua").read_text(), "mine")


class Check(Command):
    def test_hidden_state_and_a_failing_login(self):
        for body, message in (("count = count + 1", "hidden state"), ("error('no')", "no")):
            rules = TOP + f'local count = 0\nml.on("player_created", function() {body} end)'
            self.fails(1, f"rules/a.lua:3: {message}", "check", self.game({"rules/a.lua": rules}))

    def test_a_handler_that_nothing_names_is_a_warning(self):
        game = self.game({"rules/a.lua": TOP + 'ml.on("player_joined", print)'})
        self.fails(0, 'rules/a.lua:2: warning: no timer or message names', "check", game)
        self.assertFalse((game / ".types").exists())


class Test(Command):
    def test_a_failure_and_picking_specs(self):
        game = self.new({"spec/bad_spec.lua": FAILING_SPEC})
        self.fails(1, "bad_spec.lua:3: expected player", "test", game, "spec/bad_spec.lua")
        self.assertIn("1 success /", harness.output("test", game, "--filter", "full load"))
        self.fails(1, "has no spec/nope.lua", "test", game, "spec/nope.lua")
        self.fails(1, "has no spec folder", "test", self.game())

    def test_watch_runs_again_at_each_save(self):
        game, log = self.new(), self.folder() / "log"
        with log.open("w") as sink:
            command = [harness.MARCHLAND, "test", game, "--watch", "--filter=troops"]
            watcher = subprocess.Popen(command, stdout=sink, stderr=sink)
        self.addCleanup(watcher.wait)
        self.addCleanup(watcher.kill)
        saves = (({}, "1 success / 0 failures"),
                 ({"rules/a.lua": "end"}, "rules/a.lua:1:"),
                 ({"rules/a.lua": "", "spec/bad_spec.lua": FAILING_SPEC}, "1 success / 1 failure"))
        for files, expected in saves:
            harness.write_files(game, files)
            harness.wait_for(lambda: re.search(f"{expected}.*Watching", log.read_text(), re.S))
        watcher.send_signal(signal.SIGTERM)
        self.assertEqual(watcher.wait(harness.PATIENCE_SECONDS), -signal.SIGTERM)

    @unittest.skipIf(harness.SANITIZER, "luajit cannot load a sanitized module")
    def test_plain_busted_runs_two_spec_files_from_anywhere(self):
        game = self.new({"spec/more_spec.lua": FAILING_SPEC.replace("7", "1000")}, "game")
        build = os.path.dirname(harness.MARCHLAND)
        for folder, args in ((game, []), (build, ["--lua=luajit", game / "spec"])):
            printed = subprocess.check_output(
                ["meson", "devenv", "-C", build, "-w", folder, "busted", *args], text=True)
            self.assertIn("5 successes / 0 failures / 0 errors", printed)


class Sim(Command):
    def walks(self, speed, more=""):
        return self.game({"rules/a.lua": WALKS % speed + more}, settings="seed = 5")

    def sim(self, *args):
        return json.loads(harness.output("sim", *args, *SHORT, "--json"))

    def test_the_hash_follows_the_seed_and_not_the_workers_or_the_charts(self):
        game, page = self.new(), self.folder() / "one.html"
        one = self.sim(game, "--seed", 2, "--workers", 1)
        two = self.sim(game, "--seed", 2, "--workers", 2, "--html", page)
        self.assertEqual(one["state_hash"], two["state_hash"])
        self.assertEqual((len(two["events_by_worker"]), one["events"]), (2, two["events"]))
        self.assertNotEqual(one["state_hash"], self.sim(game, "--seed", 3)["state_hash"])
        self.assertEqual(page.read_text().count("<svg"), 4)

    def test_compare_gives_the_figures_that_arithmetic_does(self):
        extra = 'ml.figure("extra", { measure = function() return -1234 end })'
        old, new, home = self.walks(1), self.walks(2, extra), self.folder()
        printed = harness.output("sim", "--compare", old, new, *SHORT, cwd=home)
        for line in (r"seeds 5 to 7", r"walk +8 s +4 s +-50\.0%\n", r"walks +3 +3 +same",
                     r"never +- +-\n", r"extra +- +-1,234 +only in new", r"luck .* within noise"):
            self.assertRegex(printed, line)
        page = (home / "compare.html").read_text()
        self.assertEqual(page.count("<svg"), 7)
        self.assertIn("&lt;script&gt;", page)
        self.assertNotRegex(page, r"<script|https?:|src=|\bnan\b|\binf\b")
        report = self.sim("--compare", old, new, "--runs", 1)
        [walk] = [figure for figure in report["figures"] if figure["name"] == "walk"]
        self.assertAlmostEqual(walk["percent"], -50)

    def test_the_date_can_be_set(self):
        rules = TOP + 'ml.figure("day", { measure = function() return ml.date().day end })'
        game = self.game({"rules/a.lua": rules}, settings='time_zone = "Asia/Tokyo"')
        for args, day in (((), 7), (("--date", "2031-05-20 23:58"), 21)):
            self.assertEqual(self.sim(game, *args)["figures"][0]["value"], day)

    def test_a_figure_that_fails_is_reported_and_the_run_is_kept(self):
        game = self.game({"rules/a.lua": TOP + 'ml.figure("x", { measure = function() end })'})
        self.assertRegex(self.sim(game)["faults"][0]["message"], "^rules/a.lua:2: .* not nil")

    def test_bad_options(self):
        game = self.game()
        self.fails(2, "--bots must be", "sim", game, "--bots", "many")
        self.fails(2, "--date must be a date", "sim", game, "--date", "2030-02-30")
        self.fails(2, "--compare", "sim", "--compare", game)
        self.fails(2, "either", "sim", game, "--compare", game, game)
        self.fails(1, "time_zone", "sim", game, "--date", "2030-02-01")
        self.fails(1, "in nowhere: ", "sim", "--compare", game, "nowhere", *SHORT)
        self.fails(1, "game.lua/x", "sim", game, "--html", game / "game.lua/x", *SHORT)


if __name__ == "__main__":
    unittest.main()
