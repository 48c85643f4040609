"""Who is online, on one server: real sockets that close and die, and a server that does too."""
import signal
import unittest

import harness
import logins
import nodes
import wire
from logins import await_online, players

WAVE = {"op": "command", "id": "w", "name": "wave"}


class Presence(wire.TestCase):
    def start(self, *flags, settings="tick_ms = 10"):
        return self.serve(self.game(logins.RULES, settings=settings), *flags)

    def log_in(self, server, name):
        return logins.log_in(self, server, name)

    def crowd(self, server, count):
        port = wire.port_of(server, "tcp")
        links = [self.dial(port).send(wire.prefixed({"op": "login", "name": f"p{number}"}))
                 for number in range(count)]
        await_online(server, *(f"p{number}" for number in range(count)))
        return links

    def test_a_close_a_silence_and_a_second_login(self):
        server = self.start("--ping-interval", "1s")
        li, first, _silent = (self.log_in(server, name) for name in ("li", "wu", "silent"))
        li.send(wire.frame(WAVE) + wire.frame(b"\x03\xe8", wire.CLOSE))
        second = self.log_in(server, "wu")
        self.assertEqual(["replaced", 4000], logins.ending(first))

        def only_wu():
            second.send(wire.frame({"op": "ping"}))
            return logins.online(server) == {"wu"}
        harness.wait_for(only_wu)
        self.assertEqual({"li": (False, 1, 1), "wu": (True, 1, 0), "silent": (False, 1, 1)},
                         players(server))
        self.assertEqual(1, logins.evaluate(server, "ml.account('li').waves"))

    def test_clients_are_sent_neither_field(self):
        server = self.start()
        wu = server.login("secret")
        logins.evaluate(server, "ml.account('secret').name = 'wu' return 0")
        li = server.login("li")  # only now, since the first name was the account

        def pull():
            li.send({"op": "pull", "id": "p", "items": [{"id": wu.player}, {"id": li.player}]})
            return li.expect("pulled")["items"]
        before = pull()
        self.assertEqual("wu", before[0]["fields"]["name"])
        wu.close()
        await_online(server, "li")
        li.command("wave")
        self.assertEqual(before[0]["version"], pull()[0]["version"])
        self.assertNotRegex(str(li.received), "online|account|secret|gateway|session")

    def test_a_login_whose_socket_has_gone_still_replaces_and_then_ends(self):
        server = self.start()
        names = [f"p{number}" for number in range(8)]  # enough for every shard
        earlier = [self.log_in(server, name) for name in names]
        later = [self.dial(server.port).upgrade() for _ in names]
        with nodes.paused(server):
            for name, link in zip(names, later):
                link.send(wire.frame({"op": "login", "name": name})).close()
        for link in earlier:
            self.assertEqual(["replaced", 4000], logins.ending(link))
        await_online(server)
        self.assertEqual({(False, 1, 1)}, set(players(server).values()))

    def test_a_stop_a_crash_and_a_restore(self):
        server = self.start("--tcp-port", 0)
        li, backup = self.log_in(server, "li"), self.folder() / "backup.db"
        server.ask("backup", backup)
        self.assertEqual(0, server.stop())
        self.assertEqual(["shutdown", 1001], logins.ending(li))
        self.assertIn('"logouts":1', harness.output("export", "--data", server.data))

        self.crowd(server.start(), 700)  # more than a tick logs out
        server.kill()
        slow = 'return { map = "world.tmj", tick_ms = 250 }'  # so that one is back before the end
        harness.write_files(server.game, {"game.lua": slow})
        back = self.log_in(server.start(), "p699")
        await_online(server, "p699")
        self.assertTrue(back.send(wire.frame(WAVE)).message("result")["ok"])
        self.assertEqual(700, list(players(server).values()).count((False, 1, 1)))
        logins.check_history(self, server)

        server.stop(signal.SIGINT)
        server.ask("restore", backup)
        await_online(server.start())
        self.assertEqual({"li": (False, 1, 1)}, players(server))

    def test_logouts_outlast_a_pause_and_ticks_that_are_used_up(self):
        limits = "tick_ms = 10, limits = { instructions_per_tick = 100000 }"
        server = self.start("--tcp-port", 0, settings=limits)
        links = self.crowd(server, 40)
        logins.evaluate(server, "for _, p in ipairs(ml.find('player')) do p.toil = 1e5 end")
        server.ask("pause")
        for link in links:
            link.close()
        harness.wait_for(lambda: wire.metrics(server.get("/metrics")[2]).get("players") == 0)
        self.assertEqual(40, len(logins.online(server)))
        server.ask("resume")
        await_online(server)
        server.wait_for_log("on player_logout.*busy")
        logins.check_history(self, server)

    def test_a_logout_outlasts_a_full_inbox(self):
        server = self.start(settings="tick_ms = 60000")
        designer, li = server.login("designer"), self.log_in(server, "li")
        names = [f"p{number}" for number in range(11)]
        links = [self.log_in(server, name) for name in names]
        # A command that names a tick waits for a regular one, and so do those behind it.
        waves = b"".join(wire.frame({**WAVE, "id": number, **({} if number else {"tick": 0})})
                         for number in range(1990))
        for link in links:
            link.send(waves + wire.frame({"op": "ping"})).message("pong")
        self.assertEqual("overloaded", designer.command("wave")["error"]["reason"])
        li.close()
        harness.wait_for(lambda: server.status()["gateway"]["players"] == len(names) + 1)
        designer.send({"op": "admin", "id": "hold", "action": "speed", "args": {"speed": 0}})
        await_online(server, "designer", *names)
        self.assertEqual((False, 1, 1), players(server)["li"])

    def test_a_kick_a_ban_and_an_erasure_close_the_connection(self):
        server = self.start()
        li = self.log_in(server, "li")
        messages, code = logins.farewell(li.send(wire.frame({**WAVE, "name": "leave"})))
        self.assertEqual(["bye", "kicked", "replaced", 4000],
                         [each.get("value") or each["error"]["code"] for each in messages[-3:]]
                         + [code])

        messages, code = logins.farewell(logins.ask_login(self, server, "pest", WAVE))
        self.assertEqual((["error", "error"], 4000), ([each["op"] for each in messages], code))

        wu = self.log_in(server, "wu")
        logins.evaluate(server, "ml.support.ban('wu', { reason = 'spam' }) return 0")
        self.assertEqual(["banned", 4000], logins.ending(wu))
        gone = self.log_in(server, "gone")
        logins.evaluate(server, "ml.support.erase('gone') return 0")
        self.assertEqual(["erased", "replaced", 4000], logins.ending(gone))
        await_online(server)
        self.assertEqual(dict.fromkeys(("li", "pest", "wu"), (False, 1, 1)), players(server))
        self.assertEqual(0, logins.evaluate(server, "ml.account('pest').waves"))


if __name__ == "__main__":
    unittest.main()
