"""Crashes, failing disks and damaged stores."""
import asyncio
import contextlib
import hashlib
import resource
import shutil
import sqlite3
import time

import harness
import ledger

PAID = 'ml.find("player")[1].paid'
DRAWS = """
local ml = require("marchland")
ml.command("draw", { run = function() return tostring(math.random(1e9)):rep(100) end })
"""


def fingerprints(folder):
    """SQLite's -shm file is an index of the log, which any reader may rebuild."""
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest()
            for path in folder.iterdir() if path.is_file() and not path.name.endswith("-shm")}


class Crashes(harness.TestCase):
    def test_no_acknowledged_command_is_lost_or_applied_twice(self):
        server, payments = ledger.crash(self, kills=12, seed=7)
        self.assertGreater(payments, 0)
        self.assertIn("sound", harness.output("verify", server.data))

    def test_receipts_outlast_a_checkpoint_of_several_parts_and_an_export(self):
        server = self.serve(self.game({"rules/main.lua": DRAWS}), "--checkpoint-kb", "1")
        ids = [f"a-session-{number}" for number in range(600)]

        def results():
            li = server.login("li")
            return [li.expect("result", id=id) for id in [li.order("draw", id) for id in ids]]
        first = results()
        server.ask("compact", "--keep", "0s")
        server.kill()
        server.start()
        self.assertEqual(first, results())
        self.assertEqual(0, server.stop())
        exported = server.admin("export").stdout
        server.data = self.folder() / "imported"
        self.assertEqual(0, server.admin("import", "-", input=exported).returncode)
        server.start()
        self.assertEqual(first, results())


class FailingDisks(harness.TestCase):
    def setUp(self):
        self.switch = self.folder() / "switch"
        self.world = self.serve(self.game(ledger.files()), env=ledger.with_faults(self.switch))
        self.client = self.world.login("li")

    def assert_unanswered(self, id):
        with self.assertRaises(asyncio.TimeoutError):
            self.client.expect("result", id=id, timeout=0.2)

    def survive(self, break_disk, mend_disk):
        waiting = self.client.order("pay", amount=1)
        self.assertTrue(self.client.expect("result", id=waiting)["ok"])
        break_disk()
        waiting = self.client.order("pay", amount=10)
        harness.wait_for(lambda: self.world.get("/readyz")[0] == 503)
        self.assertEqual(self.world.get("/healthz")[0], 200)
        self.assertEqual(self.client.command("pay", amount=100)["error"]["code"], "busy")
        self.assertIn("the store is failing", self.world.admin("eval", "1").stderr)
        self.assertFalse(any(message.get("id") == waiting and message["ok"]
                             for message in self.client.received))
        mend_disk()
        harness.wait_for(lambda: self.world.get("/readyz")[0] == 200)
        self.assertTrue(self.client.command("pay", waiting, amount=10)["ok"]
                        or self.client.expect("result", id=waiting)["ok"])
        self.world.kill()
        self.assertEqual(self.world.start().eval(PAID), 11)

    def test_a_full_disk_stops_acknowledgements_until_it_clears(self):
        def fill():
            self.switch.write_text("w")

        def clear():
            self.world.wait_for_log("the store is failing.*disk is full")
            self.switch.write_text("")
        self.survive(fill, clear)

    def test_so_does_a_failing_sync(self):
        self.survive(lambda: self.switch.write_text("s"), lambda: self.switch.write_text(""))

    def test_so_does_a_limit_on_file_size(self):
        def limit(size):
            resource.prlimit(self.world.process.pid, resource.RLIMIT_FSIZE,
                             (size, resource.RLIM_INFINITY))
        self.survive(lambda: limit(1), lambda: limit(resource.RLIM_INFINITY))

    def test_nothing_is_told_before_the_sync_returns(self):
        self.switch.write_text("h")
        waiting = self.client.order("pay", amount=5)
        self.assert_unanswered(waiting)
        self.assertNotIn("army", str([m for m in self.client.received if m["op"] == "sync"]))
        self.switch.write_text("")
        self.assertTrue(self.client.expect("result", id=waiting)["ok"])

    def test_stopping_on_a_failing_disk_says_so(self):
        self.switch.write_text("w")
        self.assertEqual(self.world.stop(), 1)
        self.assertIn("the last ticks were not stored", self.world.log())


class SlowDisks(harness.TestCase):
    def test_a_full_queue_holds_the_ticks_and_answers_busy(self):
        switch = self.folder() / "switch"
        rules = 'require("marchland").every(0.001, "beat", function() end)'
        game = self.game({**ledger.files(), "rules/beat.lua": rules}, settings="tick_ms = 1")
        server = self.serve(game, env=ledger.with_faults(switch))
        client = server.login("li")
        switch.write_text("h")
        harness.wait_for(lambda: server.get("/readyz")[0] == 503)
        held = server.status()
        self.assertEqual(client.command("pay", amount=1)["error"]["code"], "busy")
        self.assertEqual((held["store"]["queued_ticks"], server.status()["time"]),
                         (256, held["time"]))
        switch.write_text("")
        harness.wait_for(lambda: client.command("pay", amount=1)["ok"])
        self.assertEqual(server.eval(PAID), 1)


class RefusedStores(harness.TestCase):
    def setUp(self):
        self.world = self.serve(self.game(ledger.files()))
        self.world.login("li").command("pay", amount=123)
        self.file = self.world.data / "world.db"

    def assert_refused(self, reason):
        before = fingerprints(self.world.data)
        done = harness.run("serve", self.world.game, "--port", 0, "--data", self.world.data)
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertRegex(done.stderr, reason)
        self.assertEqual(fingerprints(self.world.data), before)
        self.assertEqual(harness.run("verify", self.world.data).returncode, 1)
        for leftover in set(fingerprints(self.world.data)) - set(before):
            (self.world.data / leftover).unlink()

    def test_a_damaged_store_is_refused_untouched(self):
        self.world.stop()
        whole = self.file.read_bytes()
        middle = len(whole) // 2
        damages = {
            "emptied": b"",
            "cut short": whole[:middle],
            "not a database": b"hello\n" * 1000,
            "overwritten": whole[:middle] + b"\xa5" * 8192 + whole[middle + 8192:],
            "one byte changed": whole.replace(b"comes back as a refund", b"comes back as a refunD"),
        }
        for name, content in damages.items():
            with self.subTest(name):
                self.file.write_bytes(content)
                self.assert_refused("damaged")

    def test_a_newer_store_is_refused_untouched(self):
        self.world.stop()
        with contextlib.closing(sqlite3.connect(self.file)) as database:
            database.execute("PRAGMA user_version = 99")
        self.assert_refused("format 99, from a newer Marchland")

    def test_a_damaged_log_is_not_taken_for_a_torn_write(self):
        self.world.kill()
        log = self.world.data / "world.db-wal"
        whole = log.read_bytes()
        for name, content in {"head": b"\xa5" * 64 + whole[64:], "tail": whole[:8192]}.items():
            with self.subTest(name):
                log.write_bytes(content)
                self.assert_refused(r"damaged: it ends at tick 0, but tick \d+ was stored")

    def test_a_log_without_its_database_is_not_a_new_world(self):
        self.world.kill()
        self.file.unlink()
        self.assert_refused("missing")

    def test_a_folder_copied_after_a_crash_is_whole(self):
        self.world.kill()
        copy = shutil.copytree(self.world.data, self.folder() / "copy",
                               ignore=shutil.ignore_patterns("*.sock"))
        self.assertEqual(self.serve(self.world.game, data=copy).eval(PAID), 123)


class Downtime(harness.TestCase):
    RULES = {"rules/beat.lua": """
        local ml = require("marchland")
        ml.entity("log", { beats = "list number" })
        ml.on("world_created", function() ml.spawn("log") end)
        ml.every(0.25, "beat", function() table.insert(ml.find("log")[1].beats, ml.now()) end)
    """}

    def test_time_pauses_unless_the_game_catches_up_in_order(self):
        paused, eager = (self.serve(self.game(self.RULES, settings=f"tick_ms = 10, {setting}"))
                         for setting in ("", "catch_up = true"))
        self.assertEqual((paused.stop(), eager.stop()), (0, 0))
        stopped = {server: server.ask("verify")["time"] for server in (paused, eager)}
        time.sleep(1.1)
        began = time.monotonic()
        gained = paused.start().eval("ml.now()") * 1000 - stopped[paused]
        self.assertLessEqual(gained, (time.monotonic() - began) * 1000 + 20)
        self.assertGreaterEqual(eager.start().eval("ml.now()") * 1000 - stopped[eager], 1100)
        beats = eager.eval('ml.find("log")[1].beats')
        self.assertEqual(beats, [0.25 * number for number in range(1, max(len(beats), 4) + 1)])

    def test_setting_the_system_clock_back_moves_nothing(self):
        switch = self.folder() / "switch"
        server = self.serve(self.game(self.RULES), env=ledger.with_faults(switch))
        before = server.eval("ml.now()")
        server.ask("audit")  # which waits until that entry is stored
        switch.write_text("c")
        harness.wait_for(lambda: server.eval("ml.now()") > before + 0.5)
        beats = server.eval('ml.find("log")[1].beats')
        self.assertEqual(beats, [0.25 * number for number in range(1, max(len(beats), 2) + 1)])
        stored = [entry["at"] for entry in server.ask("audit", "--last", 10**6)]
        self.assertLess(stored[-1], stored[0], "the clock was not set back")

    def test_a_crash_loses_little_of_an_idle_world_s_time(self):
        server = self.serve(self.game({"rules/none.lua": ""}))
        harness.wait_for(lambda: server.status()["store"]["durable_sequence"] > 1)
        server.kill()
        self.assertGreaterEqual(server.ask("verify")["time"], 1000)
