"""What must hold for all of a gateway's threads together. Players are spread over them by id."""
import json
import os
import signal
import ssl
import unittest
from pathlib import Path

import credentials
import harness
import wire
from wire import frame, head

THREADS, PLAYERS = ("--gateway-threads", 4), 24
FILES = {"rules/flags.lua": """
local ml = require("marchland")
ml.entity("player", { count = "int" })
ml.entity("flag", {})
ml.on("player_created", function(player) ml.notify(player, "hello") end)
ml.command("count", { run = function(player)
  player.count = player.count + 1
  return player.count
end })
ml.command("plant", { run = function() return ml.spawn("flag", { at = { x = 5, y = 5 } }) end })
ml.command("burn", { args = { flag = "ref flag" }, run = function(_, args)
  ml.notify(args.flag, "burnt")
  args.flag:remove()
end })
"""}


def command(name, id, **args):
    return frame({"op": "command", "id": id, "name": name, "args": args})


def until(connection, op, **keys):
    """The messages up to the first that has this op and these keys."""
    messages = [{}]
    while not {"op": op, **keys}.items() <= messages[-1].items():
        messages.append(json.loads(connection.frame()[1]))
    return messages[1:]


def records(messages):
    return [record for message in messages if message["op"] == "sync"
            for record in message.get("enter", []) + message.get("update", [])]


def thread_names(server):
    names = [path.read_text().strip()
             for path in Path(f"/proc/{server.process.pid}/task").glob("*/comm")]
    return sorted(name for name in names if name.startswith("gateway"))


class Threads(wire.TestCase):
    def log_in(self, server, name, *more, **options):
        opening = head("GET /ws", *wire.UPGRADE) + frame({"op": "login", "name": str(name)})
        connection = self.dial(server.port, **options)
        self.assertEqual(connection.ask(b"".join([opening, *more])).status, 101)
        return connection

    def await_stats(self, server, **wanted):
        harness.wait_for(lambda: wanted.items() <= server.status()["gateway"].items(), str(wanted))

    def test_by_default_there_is_one_for_each_core_that_it_may_use(self):
        core = {min(os.sched_getaffinity(0))}
        server = self.start(env={**os.environ, "MARCHLAND_GATEWAY_THREADS": ""},
                            preexec_fn=lambda: os.sched_setaffinity(0, core))
        self.assertEqual(thread_names(server), ["gateway"])
        self.assertTrue(server.login("li").command("nod")["ok"])
        refused = harness.run("serve", server.game, "--gateway-threads", 65)
        self.assertRegex(refused.stderr, "--gateway-threads .*64")

    def test_players_keep_their_order_their_one_session_and_their_tls_on_any_thread(self):
        certificate, key = credentials.certify(self.folder())
        tls = ssl.create_default_context(cafile=certificate)
        server = self.start(*THREADS, "--tls-cert", certificate, "--tls-key", key, files=FILES)
        self.assertEqual(thread_names(server), ["gateway", "gateway-1", "gateway-2", "gateway-3"])
        commands = [command("count", number) for number in range(1, 21)]
        older = [self.log_in(server, name, *commands, tls=tls) for name in range(PLAYERS)]
        for connection in older:
            messages = until(connection, "result", id=len(commands))
            ops = [message["op"] for message in messages]
            self.assertEqual((ops[:3], ops.count("notice")), (["welcome", "schema", "sync"], 1))
            results = [at for at, op in enumerate(ops) if op == "result"]
            self.assertEqual([messages[at]["value"] for at in results], list(range(1, 21)))
            for at in results:
                shown = records(messages[:at])[-1]["fields"]["count"]
                self.assertGreaterEqual(shown, messages[at]["value"])

        newer = [self.log_in(server, name, command("count", "again"), tls=tls)
                 for name in range(PLAYERS)]
        for earlier, later in zip(older, newer):
            self.assertEqual(earlier.message("error")["error"]["code"], "replaced")
            self.assertEqual(earlier.close_code(), 4000)
            earlier.close()
            self.assertEqual(later.message("result")["value"], 21)
        self.await_stats(server, threads=4, players=PLAYERS, connections=PLAYERS,
                         commands=21 * PLAYERS, objects_in_view=PLAYERS)
        server.process.send_signal(signal.SIGTERM)
        for connection in newer:
            self.assertEqual(connection.close_code(), 1001)
        self.assertEqual(server.process.wait(harness.PATIENCE_SECONDS), 0)

    def test_logins_that_race_fill_the_limit_exactly_and_push_spectators_out(self):
        server = self.start(*THREADS, "--max-connections", 8)
        crowd = [self.dial(server.port).upgrade() for _ in range(PLAYERS)]
        spectators = [self.dial(server.port).upgrade() for _ in range(3)]
        for spectator in spectators:
            spectator.send(frame({"op": "login", "spectate": True})).message("welcome")
        for name, connection in enumerate(crowd):
            connection.send(frame({"op": "login", "name": str(name)}))
        for spectator in spectators:
            self.assertEqual(spectator.close_code(), 1013)
        self.await_stats(server, players=8, refused=PLAYERS - 8, evicted=3)

    def test_a_spectator_who_logs_in_still_gets_the_results_that_it_awaited(self):
        server = self.start(*THREADS)
        for name in range(8):
            connection = self.dial(server.port).upgrade().send(
                frame({"op": "login", "spectate": True})
                + frame({"op": "admin", "id": "a", "action": "inspect", "args": {"entity": 1}})
                + frame({"op": "login", "name": str(name)}) + command("nod", "c"))
            self.assertEqual([(message["op"], message.get("id"))
                              for message in until(connection, "result", id="c")
                              if message["op"] in ("welcome", "result")],
                             [("welcome", None), ("result", "a"),
                              ("welcome", None), ("result", "c")])

    def test_logins_that_race_with_hang_ups_and_a_stop_run_each_command_once(self):
        server = self.start(*THREADS, files=FILES)
        commands = [command("count", number) for number in range(1, 6)]

        def crowd():
            """Each player logs in three times at once, and hangs up on the first and the last."""
            for name in range(PLAYERS):
                opening = frame({"op": "login", "name": str(name)}) + b"".join(commands)
                first, kept, last = (self.dial(server.port).upgrade() for _ in range(3))
                first.send(opening).close()
                kept.send(opening)
                last.send(opening).close()

        crowd()
        harness.wait_for(lambda: server.status()["gateway"]["commands"], "a command")
        crowd()
        self.assertEqual(0, server.stop())
        self.assertTrue(server.ask("replay")["same"])
        server.start()
        for name in range(PLAYERS):
            messages = until(self.log_in(server, name, *commands, command("count", 6)),
                             "result", id=6)
            self.assertEqual([each["value"] for each in messages if each["op"] == "result"],
                             [1, 2, 3, 4, 5, 6])

    def test_a_crowd_that_is_visited_in_slices_sees_and_hears_what_is_in_its_view(self):
        server = self.start(*THREADS, files=FILES)
        near, far = ({"op": "view", "id": "v", "rect": [x, 0, x + 10, 10]} for x in (0, 30))
        crowd = [self.log_in(server, name, frame(far)) for name in range(220)]
        actor = server.login("actor")
        for first in 0, 80:
            watchers, others = crowd[first:first + 100], crowd[:first] + crowd[first + 100:]
            for connections, view in (watchers, near), (others, far):
                for connection in connections:
                    until(connection.send(frame(view) + frame({"op": "ping"})), "pong")
            flag = actor.command("plant")["value"]
            for connection in watchers:
                while flag not in [record["id"] for record in records(until(connection, "sync"))]:
                    pass
            leaver = watchers.pop(0)  # another session takes its place in a thread's list
            crowd.remove(leaver)
            leaver.close()
            actor.command("burn", flag=flag)
            server.eval('ml.notify("everyone", "end")')
            for connection in watchers + others:
                heard = [message.get("name") for message in until(connection, "notice", name="end")]
                self.assertEqual(heard.count("burnt"), connection in watchers)

    def test_the_bound_on_buffers_is_for_all_threads_together(self):
        server = self.start(*THREADS, files=wire.BOOKS)
        reader = server.login("reader")
        pull = frame({"op": "pull", "items": [{"id": reader.player, "aspect": "saga"}]})
        for name in range(90):  # 4 MB each, so that no one thread reaches the bound
            connection = self.dial(server.port, receive_bytes=4096).upgrade()
            connection.send(frame({"op": "login", "name": str(name), "encoding": "binary"}),
                            pull * 18)
        harness.wait_for(lambda: server.status()["gateway"]["shed"], "some to be dropped")
        # The status sums each thread's last report, and those are of different moments.
        harness.wait_for(
            lambda: 128 << 20 < server.status()["gateway"]["buffered_bytes"] <= 256 << 20)
        self.assertTrue(reader.command("nod")["ok"])


if __name__ == "__main__":
    unittest.main()
