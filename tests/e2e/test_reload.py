"""Changing the rules of a running world, and changing them back."""
import json
import os
import signal

import harness

RULES = """local ml = require("marchland")
local VERSION = %d
ml.entity("player", { rung = "list int" })
ml.entity("clock", { beats = "int", last = "number" })
ml.on("world_created", function() ml.spawn("clock") end)
ml.every(0.05, "beat", function()
  local clock = ml.find("clock")[1]
  clock.beats, clock.last = clock.beats + 1, ml.now()
end)
ml.on("ring", function(player) table.insert(player.rung, VERSION) end)
ml.command("version", { run = function() return VERSION end })
ml.command("alarm", { args = { seconds = "number" }, run = function(player, args)
  ml.after(args.seconds, "ring", player)
end })
"""
MAIN = "rules/main.lua"
RUNG = 'ml.find("player")[1].rung'


class ReloadCase(harness.TestCase):
    def begin(self, *flags, **options):
        self.world = self.serve(self.game({MAIN: RULES % 1}), *flags, **options)

    def save(self, version, more=""):
        harness.write_files(self.world.game, {MAIN: RULES % version + more})

    def running(self):
        return self.world.status()["rules_version"]


class OnSave(ReloadCase):
    def setUp(self):
        self.begin("--workers", 1)
        self.client = self.world.login("li")

    def await_version(self, version):
        harness.wait_for(lambda: self.client.command("version")["value"] == version)

    def test_the_last_of_several_saves_is_live(self):
        self.save(2)
        self.await_version(2)
        for version in (3, 4):
            self.save(version)
        self.await_version(4)
        draft = self.world.game / "rules/.main.lua.tmp"
        draft.write_text(RULES % 5)
        os.replace(draft, self.world.game / MAIN)
        self.await_version(5)

    def test_a_broken_save_is_logged_and_the_next_is_loaded(self):
        self.save(2, "ml.command(")
        self.world.wait_for_log(r"reload failed, and version 1 is still running: rules/main.lua:15")
        self.assertEqual(self.client.command("version")["value"], 1)
        self.save(3)
        harness.write_files(self.world.game, {"rules/new.lua": """
            require("marchland").command("added", { run = function() return "here" end })"""})
        harness.wait_for(lambda: self.client.command("added").get("value") == "here")

    def test_hidden_state_is_named_by_file_and_line(self):
        server = self.serve(self.game({"rules/main.lua": """local ml = require("marchland")
          local count = 0
          ml.command("count", { run = function() count = count + 1 end })"""}))
        server.login("li").command("count")
        server.wait_for_log(r"rules/main.lua:\d: hidden state: .*count")

    def test_a_pending_timer_runs_the_new_code_once(self):
        def rung_after_reload(version, seconds):
            self.client.command("alarm", seconds=seconds)
            self.save(version)
            self.world.ask("reload")
            pending = not self.world.eval(RUNG)
            rung = harness.wait_for(lambda: self.world.eval(RUNG))
            self.world.eval(RUNG + " = {}")
            return rung if pending else rung_after_reload(version + 1, seconds * 2)
        self.assertEqual(rung_after_reload(2, 0.5), [self.running()])

    def test_a_hundred_reloads_keep_the_period_the_client_and_the_memory(self):
        def reload(versions):
            for version in versions:
                self.save(version)
                self.world.process.send_signal(signal.SIGHUP)
                self.await_version(version)
            return self.world.status()["memory_bytes"]
        warm, after = reload(range(2, 22)), reload(range(22, 102))
        clock = self.world.eval('ml.find("clock")[1]')
        self.assertEqual(clock["beats"], round(clock["last"] / 0.05))
        if not harness.SANITIZER:
            self.assertLess(after - warm, 8 << 20)


class ByCommand(ReloadCase):
    def setUp(self):
        self.begin(dev=False)

    def assert_refused(self, reason):
        done = self.world.admin("reload")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, reason)
        self.assertEqual(self.running(), 1)

    def test_each_change_is_a_numbered_version(self):
        self.assertIn("unchanged", self.world.admin("reload").stdout)
        self.save(2)
        self.assertEqual(self.world.admin("reload").stdout,
                         "reloaded: version 2 is running (rules/main.lua changed)\n")
        self.save(3)
        self.world.process.send_signal(signal.SIGHUP)
        self.world.wait_for_log("version 3 is running")
        versions = self.world.ask("versions")
        self.assertEqual([(entry["number"], entry["action"]) for entry in versions],
                         [(1, "start"), (2, "reload"), (3, "reload")])
        self.assertRegex(self.world.admin("versions").stdout, r"\* 3 .* reload +SIGHUP +rules/main")

    def test_broken_rules_are_refused_by_file_and_line(self):
        for more in ("local x = = 1", 'error("no")', "while true do end"):
            with self.subTest(more):
                self.save(2, more)
                self.assert_refused(r"rules/main\.lua:15: ")
        self.assertIn("rules/main.lua:15", self.world.status()["rules_problem"])
        self.save(2)
        self.world.ask("reload")
        self.assertNotIn("rules_problem", self.world.status())

    def test_rules_that_would_drop_data_are_refused(self):
        harness.wait_for(lambda: self.world.eval('ml.find("clock")[1].beats'))
        harness.write_files(self.world.game, {MAIN: RULES.replace('beats = "int", ', "") % 2})
        self.assert_refused("clock.beats")

    def test_a_changed_tileset_is_seen_however_often_the_map_was_found_the_same(self):
        tiled = json.loads(harness.open_map())
        tileset, tiled["tilesets"] = tiled["tilesets"][0], [{"firstgid": 1, "source": "land.tsj"}]
        plain = json.dumps({**tileset, "type": "tileset"})
        harness.write_files(self.world.game, {"world.tmj": json.dumps(tiled), "land.tsj": plain})
        for _ in range(3):
            self.assertEqual(self.world.ask("reload")["version"], 1)
        harness.write_files(self.world.game, {"land.tsj": plain.replace("plain", "swamp")})
        self.assertEqual(self.world.ask("reload")["changed"], ["world.tmj"])
        self.assertEqual(self.world.eval("(ml.map.terrain({ x = 1, y = 1 }))"), "swamp")

    def test_a_rollback_runs_the_earlier_code_after_reloads_that_failed(self):
        for version in (2, 3):
            self.save(version)
            self.world.ask("reload")
        for version in (4, 5, 6):
            self.save(version, 'error("no")')
            self.assertEqual(self.world.admin("reload").returncode, 1)
        for version in (2, 1):
            self.world.ask("rollback")
            self.world.eval('ml.send("ring", ml.spawn("player"))')
            harness.wait_for(lambda: self.world.eval(RUNG) == [version])
            self.world.eval('ml.find("player")[1]:remove()')

    def test_a_restart_on_broken_rules_runs_the_last_good_version(self):
        self.save(2)
        self.world.ask("reload")
        for name, text in ((MAIN, "if then"), ("game.lua", "return {")):
            self.world.kill()
            harness.write_files(self.world.game, {name: text})
            self.world.start().wait_for_log(f"starting on the last good version, 2.*{name}:1")
            self.assertEqual(self.running(), 2)

    def test_rollback_steps_back_and_outlasts_a_restart(self):
        self.assertIn("no earlier version", self.world.admin("rollback").stderr)
        for version in (2, 3):
            self.save(version)
            self.world.ask("reload")
        self.assertEqual([self.world.ask("rollback")["restores"] for _ in range(2)], [2, 1])
        self.assertIn("there is no version 9", self.world.admin("rollback", 9).stderr)
        self.world.kill()
        self.world.start().wait_for_log("version 3, which was rolled back")
        self.assertEqual(self.running(), 5)
        self.assertEqual(self.world.ask("rollback", 2)["version"], 6)
        self.assertEqual(self.world.ask("reload")["version"], 7)

    def test_a_watched_reload_is_undone_if_errors_jump(self):
        self.save(2)
        self.world.ask("reload", "--watch", "300ms")
        self.world.wait_for_log("version 2 has passed its watch")
        harness.write_files(self.world.game, {MAIN: RULES.replace("clock.beats + 1", "-1.5") % 3})
        self.world.ask("reload", "--watch", "1h")
        self.world.wait_for_log("(?s)errors jumped under version 3.*rolled back to version 2")
        self.assertEqual(self.world.ask("versions")[-1]["by"], "watch")

    def test_every_action_is_audited(self):
        self.world.eval("1 + 1")
        self.world.admin("eval", 'error("\x1b[2J")')
        self.world.status()
        self.world.stop()
        self.world.start().ask("reload")
        entries = self.world.ask("audit")
        self.assertEqual([(entry["number"], entry["action"], entry["ok"]) for entry in entries],
                         [(1, "eval", True), (2, "eval", False), (3, "reload", True)])
        self.assertEqual(entries[0]["args"], {"source": "1 + 1"})
        self.assertNotIn("\x1b", self.world.admin("audit").stdout)
