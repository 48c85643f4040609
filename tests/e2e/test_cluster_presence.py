"""Who is online in a cluster, while edges, primaries and NATS come and go."""
import os
import random
import time
import unittest

import harness
import logins
import nodes
import relay
import wire
from logins import await_online, players

EDGE_LOST_SECONDS = 10
WAVE = {"op": "command", "id": "w", "name": "wave"}


class Presence(nodes.TestCase):
    def setUp(self):
        super().setUp()
        self.bus, self.rules = self.nats(), self.game(logins.RULES, settings="tick_ms = 20")
        self.first = self.primary(self.bus.url, self.rules)

    def log_in(self, node, name):
        return logins.log_in(self, node, name)

    def assert_plays(self, link):
        """An edge answers `busy` until it is in touch again."""
        harness.wait_for(lambda: link.send(wire.frame(WAVE)).message("result")["ok"], "a wave")

    def test_edges_that_crash_hang_or_are_cut_off_lose_their_players(self):
        cable = relay.Relay(self.bus.port, 0, 0)
        self.addCleanup(cable.close)
        edges = {name: self.edge(self.bus.url) for name in ("well", "crashed", "hung")}
        edges["cut"] = self.edge(f"nats://127.0.0.1:{cable.port}")
        links = {name: self.log_in(edge, name) for name, edge in edges.items()}
        self.log_in(edges["crashed"], "mover")
        edges["crashed"].kill()
        mover = self.log_in(edges["well"], "mover")
        cable.passing.clear()
        with nodes.paused(edges["hung"]):
            edges["crashed"].start()
            await_online(self.first, "well", "mover")
        cable.passing.set()
        for name in ("hung", "cut"):
            self.assertEqual(["shutdown", 1001], logins.ending(links[name]))
            self.assert_plays(self.log_in(edges[name], name))
        self.assert_plays(mover)
        self.assertEqual({"well": (True, 1, 0), "mover": (True, 1, 0), "crashed": (False, 1, 1),
                          "hung": (True, 2, 1), "cut": (True, 2, 1)}, players(self.first))
        logins.check_history(self, self.first)

    def test_an_edge_keeps_its_players_through_a_takeover_and_an_outage_of_nats(self):
        standby, edge = self.standby(self.bus.url, self.rules), self.edge(self.bus.url)
        stays, leaves = self.log_in(edge, "stays"), self.log_in(edge, "leaves")
        self.log_in(self.first, "direct")
        self.first.await_guard()
        self.first.kill()
        leaves.close()
        await_online(standby.as_server(), "stays")
        with nodes.paused(self.bus):
            time.sleep(EDGE_LOST_SECONDS + 1)
        self.assert_plays(stays)
        self.assertEqual({"stays": (True, 1, 0), "leaves": (False, 1, 1), "direct": (False, 1, 1)},
                         players(standby))
        self.assertEqual(0, edge.stop())
        await_online(standby)
        logins.check_history(self, standby)

    def test_a_restore_logs_out_those_whom_the_backup_had_online(self):
        edge, backup = self.edge(self.bus.url), self.folder() / "backup.db"
        left, stayed = self.log_in(edge, "left"), self.log_in(edge, "stayed")
        self.first.ask("backup", backup)
        left.close()
        await_online(self.first, "stayed")
        self.first.stop()
        self.first.ask("restore", backup)
        self.first.start()
        self.assertEqual(["shutdown", 1001], logins.ending(stayed))
        self.log_in(edge, "new")
        await_online(self.first, "new")

    def test_nothing_behind_a_login_runs_after_a_ban(self):
        edge = self.edge(self.bus.url)
        for name, node in (("near", self.first), ("far", edge)):
            self.log_in(node, name)
            ban = f"ml.support.ban('{name}', {{ reason = 'spam' }})"
            waves = [{**WAVE, "id": number} for number in range(1, 1500)]
            link = logins.ask_login(self, node, name, *waves)
            at_ban = logins.evaluate(self.first, f"{ban} return ml.account('{name}').waves")
            self.assertEqual("banned", link.message("error")["error"]["code"])
            await_online(self.first)
            self.assertEqual(at_ban, logins.evaluate(self.first, f"ml.account('{name}').waves"))

    def test_the_world_agrees_with_the_sockets_after_random_comings_and_goings(self):
        chance, links = random.Random(int(os.environ.get("SEED", 17))), []
        doors = [self.first, self.edge(self.bus.url), self.edge(self.bus.url)]
        names = [f"p{number}" for number in range(12)]

        def is_open(link):
            return link.socket.fileno() >= 0 and not link.is_closed()

        def agrees():
            links[:] = [(name, link) for name, link in links if is_open(link)]
            return sorted(logins.online(self.first)) == sorted(name for name, _ in links)

        for victim in (None, None, self.first, None, doors[1], None, self.first, None, None):
            for _ in range(25):
                name, roll = chance.choice(names), chance.random()
                if roll < 0.55:
                    link = logins.ask_login(self, chance.choice(doors), name)
                    links.append((name, link))
                    if roll < 0.15:
                        link.close()
                elif roll < 0.9 and links:
                    chance.choice(links)[1].close()
                else:
                    logins.evaluate(self.first, f"local p = ml.account('{name}') "
                                    "if p then ml.support.kick(p) end return 0")
            if victim:
                victim.kill()
                victim.start()
            harness.wait_for(agrees, "the world to agree with the sockets")
        self.assertTrue(links)
        for _, link in links:
            link.close()
        await_online(self.first)
        logins.check_history(self, self.first)


if __name__ == "__main__":
    unittest.main()
