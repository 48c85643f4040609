"""What a standby keeps, when it may take over, and what becomes of the primary that it replaces."""
import os
import shutil
import signal
import time
import unittest
from pathlib import Path

import harness
import ledger
import nodes
import relay
import test_services


class Takeover(nodes.TestCase):
    def test_rules_service_keys_and_waiting_commands_outlive_the_primary(self):
        url, keys = self.nats().url, self.folder() / "key"
        keys.write_text(test_services.SECRET)
        files = {"rules/main.lua": test_services.RULES["rules/main.lua"]
                 + 'ml.command("version", { run = function() return 1 end })'}
        game, stale = self.game(files), self.game(files)
        primary = self.primary(url, game, "--service-keys", keys, "--checkpoint-kb", 1)
        li = self.edge(url).login("li")
        harness.wait_for(lambda: primary.status()["store"]["checkpoints"], "a checkpoint")
        standby = self.standby(url, stale, "--service-keys", keys)
        harness.write_files(game, {"rules/main.lua": files["rules/main.lua"].replace("n 1", "n 2")})
        primary.wait_for_log("version 2 is running")
        grant = ("order-1", {"account": "li", "gold": 5})
        self.assertEqual(200, test_services.call(primary, *grant)[0])
        primary.await_guard()
        self.assertRegex(standby.admin("status").stdout, r"following\n.* behind the primary")
        self.assertIn("is a standby", standby.admin("eval", "return 1").stderr)
        audited = [entry["action"] for entry in primary.ask("audit")]

        primary.kill()
        self.assertEqual(2, li.command("version")["value"])
        self.assertEqual((200, {"ok": True, "repeated": True, "value": {"gold": 5}}),
                         test_services.call(standby.as_server(), *grant))
        self.assertEqual(audited, [entry["action"] for entry in standby.ask("audit")])
        standby.ask("rollback")
        self.assertEqual(1, li.command("version")["value"])

    def test_a_new_primary_writes_its_log_while_its_rules_are_still_being_read(self):
        zones = self.folder()
        os.mkfifo(zones / "Slow")  # reading the game waits here
        primary = self.node("serve", self.nats().url, game=self.game(settings='time_zone = "Slow"'),
                            env={**os.environ, "TZDIR": str(zones)})
        primary.launch()
        primary.wait_for_log("this is the primary")
        (zones / "Slow").write_bytes(Path("/usr/share/zoneinfo/Etc/UTC").read_bytes())
        primary.as_server()

    def test_a_primary_that_is_cut_off_acknowledges_nothing_and_drops_it_later(self):
        nats, game = self.nats(), self.ledger_game()
        link = relay.Relay(nats.port, 0, 0)
        self.addCleanup(link.close)
        primary = self.primary(f"nats://127.0.0.1:{link.port}", game)
        standby, li = self.standby(nats.url, game), primary.login("li")
        primary.await_guard()
        self.assertTrue(li.command("pay", amount=1)["ok"])
        link.passing.clear()
        unheard = li.order("pay", amount=100)
        harness.wait_for(lambda: '"paid":101' in self.stored(primary), "it to be on disk")
        result = standby.as_server().login("li").command("pay", amount=2)
        self.assertEqual(2, result["value"]["number"])
        link.passing.set()
        self.assertEqual("shutdown", li.expect("error")["error"]["code"])
        self.assertNotIn(unheard, [message.get("id") for message in li.received])
        primary.wait_for_log("which were never published")
        standby.await_guard()
        standby.stop()
        self.assertEqual({"li": [2, 3, 3]}, primary.as_server().eval(ledger.BALANCES))

    def test_sigterm_is_not_lost_while_a_node_takes_over(self):
        primary = self.primary(self.nats().url, self.game())
        primary.stop()
        for delay in (0.002, 0.004, 0.008, 0.016) * 2:
            elections = primary.log().count("this is the primary")
            primary.launch()
            while primary.log().count("this is the primary") == elections:
                self.assertTrue(primary.running())
                time.sleep(0.0005)
            time.sleep(delay)
            self.assertIn(primary.stop(), (0, -signal.SIGTERM))

    def stored(self, node):
        """Exports a copy, since a live folder's export waits for NATS."""
        folder = self.folder() / "data"
        harness.output("restore", node.data, "--data", folder)
        return harness.output("export", "--data", folder)

    def test_a_standby_whose_primary_has_a_failing_disk_takes_over(self):
        url, game, switch = self.nats().url, self.ledger_game(), self.folder() / "switch"
        primary = self.primary(url, game, env=ledger.with_faults(switch))
        standby, players = self.standby(url, game), self.players(self.edge(url))
        primary.await_guard()
        switch.write_text("w")
        standby.as_server()
        players.await_play()
        primary.kill()
        switch.write_text("")
        primary.start().as_standby()
        players.settle_up(standby)

    def test_a_standby_that_was_away_catches_up_from_the_stream_alone(self):
        url, game = self.nats().url, self.ledger_game()
        primary, standby = self.primary(url, game), self.standby(url, game)
        primary.await_guard()
        standby.kill()
        players = self.players(primary)
        primary.kill()
        standby.start().as_server()
        players.settle_up(standby)

    def test_nats_loses_its_tail_and_then_the_primary_is_lost(self):
        nats, game = self.nats(), self.ledger_game()
        primary, standby = self.primary(nats.url, game), self.standby(nats.url, game)
        players, earlier = self.players(self.edge(nats.url)), self.folder() / "earlier"
        with nodes.paused(standby):  # so that it sees no lapse
            with nodes.paused(nats):
                shutil.copytree(nats.store, earlier)
            players.await_play()
            nats.kill()
            shutil.rmtree(nats.store)
            earlier.rename(nats.store)
            nats.start()
            primary.wait_for_log("NATS has lost the end")
            players.await_play()
        primary.await_guard()
        primary.kill()
        players.await_play()
        players.settle_up(standby.as_server())


class ByHand(nodes.TestCase):
    def test_a_standby_that_may_lack_a_result_waits_for_an_operator(self):
        url, game = self.nats().url, self.ledger_game()
        self.lease = "500ms"
        primary = self.primary(url, game, "--stream-mb", 1)
        standby, li = self.standby(url, game), primary.login("li")
        li.command("pay", amount=1)
        primary.await_guard()
        standby.stop()
        for _ in range(4):
            primary.eval('for i = 1, 16 do ml.emit("filler", { text = ("x"):rep(30000) }) end')
        li.command("pay", amount=2)
        primary.kill()
        standby.launch()
        standby.wait_for_log("nothing answers|may have acknowledged")
        self.assertEqual(0, standby.stop())
        self.assertNotIn("listening", standby.printed())

        heir = self.primary(url, game, "--take-over", data=standby.data)
        self.assertEqual({"li": [1, 1, 1]}, heir.eval(ledger.BALANCES))
        primary.start().as_standby()
        kept = primary.wait_for_log(r"it is kept as (\S+)")[1]
        harness.output("restore", kept, "--data", rescued := self.folder() / "data")
        self.assertIn('"paid":3', harness.output("export", "--data", rescued))

    def test_what_a_folder_did_alone_is_kept_when_it_rejoins(self):
        url, game = self.nats().url, self.ledger_game()
        primary, standby = self.primary(url, game), self.standby(url, game)
        primary.stop()
        standby.as_server()
        alone = self.serve(game, data=primary.data)
        alone.login("li").command("pay", amount=7)
        alone.stop()
        kept = primary.start().as_standby().wait_for_log(r"it is kept as (\S+)")[1]
        harness.output("restore", kept, "--data", rescued := self.folder() / "data")
        self.assertIn('"paid":7', harness.output("export", "--data", rescued))
        standby.stop()
        self.assertFalse(primary.as_server().eval(ledger.BALANCES))

    def test_the_guard_ends_when_no_standby_is_heard(self):
        nats, game = self.nats(), self.ledger_game()
        self.lease = "500ms"
        primary = self.primary(nats.url, game)
        self.standby(nats.url, game).kill()
        primary.wait_for_log("there is no standby any more")
        nats.kill()
        self.assertTrue(primary.login("li").command("pay", amount=1)["ok"])

    def test_a_restore_reaches_every_node(self):
        url, game, backup = self.nats().url, self.ledger_game(), self.folder() / "backup"
        primary, standby, edge = self.primary(url, game), self.standby(url, game), self.edge(url)
        li = edge.login("li")
        li.command("pay", amount=1)
        primary.ask("backup", backup)
        li.command("pay", amount=2)
        primary.await_guard()
        standby.stop()
        primary.stop()
        primary.ask("restore", backup)
        primary.start()
        self.assertEqual("shutdown", li.expect("error")["error"]["code"])
        self.assertEqual(2, edge.login("li").command("pay", amount=4)["value"]["number"])
        standby.start()
        primary.await_guard()
        primary.stop()
        self.assertEqual({"li": [2, 5, 5]}, standby.as_server().eval(ledger.BALANCES))

    def test_a_standby_refuses_another_world(self):
        url, game = self.nats().url, self.ledger_game()
        self.primary(url, game)
        alone = self.serve(game)
        alone.stop()
        refused = harness.run("standby", game, "--data", alone.data, "--nats", url)
        self.assertEqual(1, refused.returncode)
        self.assertIn("a world that is not the cluster's", refused.stderr)


if __name__ == "__main__":
    unittest.main()
