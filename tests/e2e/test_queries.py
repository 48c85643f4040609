"""Queries on real servers: they store nothing, show only what is durable, and give way."""
import contextlib
import json
import sqlite3
import struct

import harness
import jwt
import nodes
import wire

RULES = """
local ml = require("marchland")
ml.entity("player", { coins = "int", secret = { "string", default = "swordfish", see = "none" } })
ml.command("earn", { run = function(player)
  player.coins = player.coins + 1
  return player.coins
end })
ml.query("coins", { about = "Yours", args = { plus = "int?" }, run = function(player, args)
  return player.coins + (args.plus or 0)
end })
ml.query("now", { run = function() return ml.now() end })
ml.query("saga", { run = function() return ("word"):rep(200000) end })
ml.query("broken", { run = function(player) error("of " .. player.secret) end })
local function churn(rounds)
  local sum = 0
  for round = 1, rounds do sum = sum + #tostring(round) end
  return sum
end
ml.query("churn", { args = { rounds = "int" }, run = function(_, args)
  return churn(args.rounds)
end })
ml.on("hog", function()
  churn(60000)
  ml.send("hog")
end)
"""
LONG = {"rounds": 99999}
LONG_ANSWER = sum(len(str(number)) for number in range(1, LONG["rounds"] + 1))


def game_for(test, settings="tick_ms = 20"):
    return test.game({"rules/main.lua": RULES}, settings=settings)


def hold(client):
    """Holds the world still, so that no tick is stored unasked."""
    client.send({"op": "admin", "id": "hold", "action": "speed", "args": {"speed": 0}})
    assert client.expect("result", id="hold")["ok"]


def earn_and_ask(test, client, coins):
    """Sent together, the query sees the command, and its answer follows the sync that shows it."""
    client.order("earn")
    answer = client.query("coins")
    test.assertEqual(coins, answer.get("value"), answer)
    syncs = [each for each in client.received if each["op"] == "sync"]
    test.assertIn(f'"coins": {coins}', json.dumps(syncs))


class Pipeline:
    """A player on plain TCP, who sends many queries in one write."""

    def __init__(self, test, server, name):
        self.link = test.dial(wire.port_of(server, "tcp"))
        self.link.send(wire.prefixed({"op": "login", "name": name}))

    def ask(self, count, name, **args):
        self.link.send(b"".join(wire.prefixed({"op": "query", "id": id, "name": name, "args": args})
                                for id in range(count)))

    def take(self, count, op="result"):
        taken = []
        while len(taken) < count:
            message = json.loads(self.link.file.read(*struct.unpack(">I", self.link.file.read(4))))
            taken += [message] * (message["op"] == op)
        return taken


class OneServer(wire.TestCase):
    def pipeline(self, server, name):
        player = Pipeline(self, server, name)
        player.take(1, "schema")
        return player

    def test_ten_thousand_store_nothing(self):
        server = self.serve(game_for(self), "--tcp-port", 0)
        players = [self.pipeline(server, f"p{number}") for number in range(10)]
        hold(server.login("designer"))

        def stored():
            status = server.status()
            return ([status[key] for key in ("sequence", "state_hash", "receipts", "events")],
                    status["store"]["written_bytes"], status["store"]["commits"])
        before = stored()
        for number, player in enumerate(players):
            player.ask(1000, "coins", plus=number)
            self.assertEqual([{"op": "result", "id": id, "ok": True, "value": number}
                              for id in range(1000)], player.take(1000))
        self.assertEqual(before, stored())
        status = server.status()
        self.assertEqual((10000, 0), (status["queries"]["answered"], status["queries"]["waiting"]))
        self.assertEqual(10000, {each["name"]: each["events"]
                                 for each in status["handlers"]}["query coins"])
        harness.wait_for(lambda: wire.metrics(server.get("/metrics")[2])["queries_total"] == 10000)

    def test_it_sees_earlier_commands_a_pause_and_a_reload(self):
        server = self.serve(game_for(self, "tick_ms = 60000"))
        li = server.login("li")
        self.assertEqual({"about": "Yours", "args": {"plus": {"base": "int", "optional": True,
                                                              "text": "int?"}}},
                         li.expect("schema")["queries"]["coins"])
        for coins in range(1, 21):
            earn_and_ask(self, li, coins)
        then = li.query("now")["value"]
        harness.wait_for(lambda: li.query("now")["value"] > then, "time to pass between ticks")

        server.ask("pause")
        self.assertEqual("busy", li.command("earn")["error"]["code"])
        self.assertEqual(20, li.query("coins")["value"])
        harness.write_files(server.game, {"rules/main.lua": RULES.replace("or 0", "or 5")})
        harness.wait_for(lambda: li.query("coins")["value"] == 25, "the reload")
        server.ask("disable", "coins")
        self.assertEqual("disabled", li.query("coins")["error"]["code"])

    def test_an_answer_waits_until_what_it_read_is_durable(self):
        server = self.serve(game_for(self))
        li, wu = server.login("li"), server.login("wu")
        hold(li)
        with contextlib.closing(sqlite3.connect(server.data / "world.db", 60)) as database:
            database.execute("BEGIN IMMEDIATE")
            self.assertEqual(0, wu.query("coins")["value"])
            li.order("earn")
            asked = li.ask("coins")
            harness.wait_for(lambda: server.status()["queries"]["answered"] == 2, "it to run")
            li.send({"op": "ping"})
            li.expect("pong")
            self.assertNotIn(asked, [message.get("id") for message in li.received])
        self.assertEqual(1, li.expect("result", id=asked)["value"])

    def test_a_flood_delays_its_sender_and_is_cut_short(self):
        server = self.serve(game_for(self), "--tcp-port", 0)
        hog, li = self.pipeline(server, "hog"), server.login("li")
        hog.ask(1500, "churn", **LONG)
        refused = next(result for _ in range(1500) for result in hog.take(1) if not result["ok"])
        self.assertEqual("too_fast", refused["error"]["reason"])
        for coins in range(1, 11):
            earn_and_ask(self, li, coins)
        queries = server.status()["queries"]
        self.assertTrue(queries["answered"] < 1000 and queries["waiting"] <= 1000, queries)

        def one_gives_way():
            hog.ask(1, "churn", **LONG)  # since the first may have waited too long by now
            return li.command("earn") and server.status()["queries"]["interrupted"]
        harness.wait_for(one_gives_way)

    def test_none_starves_when_ticks_leave_no_time(self):
        server = self.serve(game_for(self, "tick_ms = 1"))
        li = server.login("li")
        server.eval('ml.send("hog")')
        self.assertEqual(7, li.query("coins", plus=7)["value"])
        self.assertEqual(LONG_ANSWER, li.query("churn", **LONG)["value"])

    def test_mistakes_are_answered_and_a_fault_is_hidden_and_logged_once(self):
        key = self.folder() / "key"
        key.write_text(wire.SECRET)
        server = self.serve(game_for(self), "--token-keys", key, "--spectators", dev=False)
        li = server.connect()

        def refusal(**message):
            li.send({"op": "query", "id": 1, "name": "coins", **message})
            return li.expect("result", id=1)["error"]["reason"]
        self.assertEqual("not_logged_in", refusal())
        li.send({"op": "login", "spectate": True})
        self.assertEqual("spectator", refusal())
        li.send({"op": "login", "token": jwt.encode({"sub": "li", "exp": 2 ** 32}, wire.SECRET)})
        for reason, message in (("bad_request", {"tick": 5}), ("bad_request", {"args": [1]}),
                                ("bad_request", {"name": 5}), ("unknown_query", {"name": "earn"}),
                                ("bad_argument", {"args": {"plus": "1"}})):
            self.assertEqual(reason, refusal(**message))

        for asked in [li.ask("broken") for _ in range(50)]:
            self.assertEqual("error", li.expect("result", id=asked)["error"]["code"])
        self.assertNotIn("swordfish", json.dumps(li.received))
        harness.wait_for(lambda: server.status()["faults"] == 50)
        server.wait_for_log(r"query broken failed.*rules/main.lua:13: of swordfish")
        self.assertLess(server.log().count("swordfish"), 10)


class Cluster(nodes.TestCase):
    def test_a_new_connection_or_node_gives_no_new_allowance(self):
        url = self.nats().url
        primary = self.primary(url, game_for(self))
        for node in (primary, self.edge(url)):
            def is_refused():
                with contextlib.closing(wire.Connection(node.port)) as link:
                    link.upgrade().send(wire.frame({"op": "login", "name": "li"}))
                    link.message("welcome")
                    link.send(wire.frame({"op": "query", "id": 1, "name": "coins"}) * 900)
                    results = [link.message("result") for _ in range(900)]
                return any(each.get("error", {}).get("reason") == "too_fast" for each in results)
            harness.wait_for(is_refused, "the rate limit")

    def test_an_edge_gets_answers_past_the_stream_and_from_the_next_primary(self):
        url, game = self.nats().url, game_for(self)
        primary = self.primary(url, game)
        standby, li = self.standby(url, game), self.edge(url).login("li")
        primary.await_guard()
        for coins in range(1, 6):
            earn_and_ask(self, li, coins)

        hold(li)
        before = primary.status()
        for asked in [li.ask("saga") for _ in range(3)]:
            self.assertEqual("word" * 200000, li.expect("result", id=asked)["value"])
        after = primary.status()
        self.assertEqual(before["sequence"], after["sequence"])
        self.assertLess(after["cluster"]["published_bytes"],
                        before["cluster"]["published_bytes"] + 10000)

        primary.kill()
        self.assertEqual(5, li.query("coins")["value"])
        self.assertEqual(1, standby.as_server().status()["queries"]["answered"])
        earn_and_ask(self, li, 6)
