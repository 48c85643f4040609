"""Commands run when they arrive, in early ticks, and all else keeps to the regular ones.

Nothing here is timed. Rules report game time, and most worlds have a tick of a minute."""
import time

import harness
import nodes

MINUTE = "tick_ms = 60000"
RULES = """
local ml = require("marchland")
ml.component("clock", { steps = "int", off_beat = "int" })
ml.entity("player", { count = "int", echoes = "int", rang = "int" }, { components = { "clock" } })
ml.entity("army", {})
ml.entity("wall", {}, { blocks = true })
ml.march("walk", { speed = 0.01 })
ml.entity("stone", { text = { "string", see = "all" } })

local function now_ms()
  return math.floor(ml.now() * 1000 + 0.5)
end

ml.system("beat", {
  every = %(tick_ms)d / 1000,
  writes = { "clock" },
  run = function(player)
    player.steps = player.steps + 1
    if now_ms() %% %(tick_ms)d ~= 0 then player.off_beat = player.off_beat + 1 end
  end,
})
ml.on("echo", function(player)
  player.echoes = player.echoes + 1
  player:send("echo")
end)
ml.on("ring", function(player)
  player.rang = now_ms()
end)

local function command(name, act)
  ml.command(name, {
    run = function(player)
      player.count = player.count + 1
      act(player)
      return { now = now_ms(), count = player.count, echoes = player.echoes, rang = player.rang,
               steps = player.steps, off_beat = player.off_beat, luck = math.random(1e9) }
    end,
  })
end
command("look", function() end)
command("echo", function(player) player:send("echo") end)
command("alarm", function(player) player:after(0.05, "ring") end)
command("carve", function() ml.spawn("stone", { at = { x = 3, y = 3 }, text = "here" }) end)
ml.command("set_out", {
  run = function(player)
    ml.spawn("army", { at = { x = 2, y = 10 }, owner = player }):march("walk", { x = 40, y = 10 })
  end,
})
ml.command("build", {
  run = function()
    for y = 0, 25 do ml.spawn("wall", { at = { x = 20, y = y } }) end
  end,
})
ml.command("arrival", { run = function() return ml.now() + ml.find("army")[1].arrives_in end })
command("toil", function() for _ = 1, 100000 do end end)
"""


def rules(tick_ms):
    return {"rules/main.lua": RULES % {"tick_ms": tick_ms}}


def ask(client, name="look"):
    return client.command(name)["value"]


def look_until(client, condition):
    """Sends one command after another, and returns the first value that meets the condition."""
    deadline = time.monotonic() + harness.PATIENCE_SECONDS
    while not condition(seen := ask(client)):
        assert time.monotonic() < deadline, f"gave up at {seen}"
    return seen


class EarlyTicks(harness.TestCase):
    def world(self, tick_ms, settings=""):
        return self.serve(self.game(rules(tick_ms), settings=f"tick_ms = {tick_ms}, {settings}"),
                          "--spectators")

    def assert_replays(self, server):
        self.assertEqual(0, server.stop())
        self.assertTrue(server.ask("replay")["same"])

    def test_results_do_not_wait_for_the_tick_and_are_durable(self):
        server = self.world(60000)
        li = server.login("li")
        seen = [ask(li) for _ in range(40)]
        times = [each["now"] for each in seen]
        self.assertEqual(times, sorted(set(times)))
        self.assertLess(times[-1], 120000)
        self.assertEqual({0}, {each["steps"] for each in seen})
        self.assertEqual(40, len({each["luck"] for each in seen}))
        status = server.status()
        self.assertEqual((0, 41), (status["ticks"], status["early_ticks"]))

        last = li.command("look", "last")
        server.kill()
        li = server.start().login("li")
        self.assertEqual(last, li.command("look", "last"))
        self.assertEqual(42, ask(li)["count"])
        self.assert_replays(server)

    def test_a_command_follows_the_timers_that_are_due_and_no_others(self):
        li = self.world(60000).login("li")
        due = ask(li, "alarm")["now"] + 50
        seen = look_until(li, lambda seen: seen["rang"] or seen["now"] >= due)
        self.assertEqual(due, seen["rang"])
        self.assertGreaterEqual(seen["now"], due)

    def test_systems_and_chains_of_messages_keep_to_the_regular_ticks(self):
        server = self.world(50)
        li = server.login("li")
        first = ask(li, "echo")
        self.assertLessEqual(1, ask(li)["echoes"])
        last = look_until(li, lambda seen: seen["now"] > first["now"] + 300 and seen["now"] % 50)
        # A command that falls to a regular tick runs before that tick's systems.
        ticks = last["now"] // 50 - (first["now"] - 1) // 50
        self.assertEqual((ticks, 0), (last["steps"] - first["steps"], last["off_beat"]))
        self.assertEqual(last["now"] // 50 - first["now"] // 50 + 1, last["echoes"])
        self.assert_replays(server)

    def test_a_wall_turns_a_march_at_once_and_the_history_replays_from_any_tick(self):
        server = self.world(60000)
        li = server.login("li")
        li.command("set_out")
        straight = ask(li, "arrival")
        li.command("build")
        self.assertGreater(ask(li, "arrival"), straight + 100)
        self.assert_replays(server)
        for first in (4, 5, 6):
            self.assertTrue(server.ask("replay", "--from", first)["same"])

    def test_a_named_tick_is_a_regular_one(self):
        server = self.world(200)
        li = server.login("li")
        ahead = ask(li)["now"] // 200 + 3
        li.send({"op": "command", "id": "ahead", "name": "look", "tick": ahead})
        li.send({"op": "command", "id": "late", "name": "look", "tick": 0})
        after = ask(li)
        late, named = (li.expect("result", id=id) for id in ("late", "ahead"))
        self.assertEqual(late["tick"] * 200, late["value"]["now"])
        self.assertEqual(named["tick"] * 200, named["value"]["now"])
        self.assertGreaterEqual(named["tick"], ahead)
        self.assertGreater(after["count"], late["value"]["count"])
        self.assert_replays(server)

    def test_time_only_rises_through_pauses_and_changes_of_speed(self):
        server = self.world(50)
        li = server.login("li")
        seen = [ask(li)]

        def look():
            """At a high speed the store may fall behind, and commands then get `busy`."""
            result = li.command("look")
            self.assertTrue(result["ok"] or result["error"]["code"] == "busy", result)
            return result.get("value")
        for speed in 0, 100, 0.01, 0, 3, 1:
            li.send({"op": "admin", "id": "speed", "action": "speed", "args": {"speed": speed}})
            seen += [harness.wait_for(look) for _ in range(3)]
            self.assertTrue(li.expect("result", id="speed")["ok"])
            server.ask("pause")
            self.assertEqual("busy", li.command("look")["error"]["code"])
            server.ask("resume")
            seen.append(harness.wait_for(look))
        times = [each["now"] for each in seen]
        self.assertEqual(times, sorted(set(times)))
        self.assertEqual(list(range(1, len(seen) + 1)), [each["count"] for each in seen])
        # No regular tick's systems were skipped, or ran twice.
        self.assertEqual([(time - 1) // 50 - (times[0] - 1) // 50 for time in times],
                         [each["steps"] - seen[0]["steps"] for each in seen])
        self.assert_replays(server)

    def test_a_pause_costs_systems_no_step(self):
        server = self.world(10)
        first = ask(server.login("li"))

        def assert_none_is_lost():
            last = ask(server.login("li"))
            self.assertEqual((last["now"] - 1) // 10 - (first["now"] - 1) // 10,
                             last["steps"] - first["steps"])

        server.ask("pause")
        for _ in range(11):  # each is a tick of a millisecond
            server.eval("return 1")
        server.ask("resume")
        assert_none_is_lost()
        server.ask("pause")
        self.assert_replays(server)
        server.start()
        assert_none_is_lost()

    def test_a_flood_waits_for_the_tick_in_order_and_holds_up_nobody_else(self):
        server = self.world(60000)
        li, wang = server.login("li"), server.login("wang")
        li.send({"op": "command", "id": "late", "name": "look", "tick": 0})
        orders = ["late"] + [li.order("look") for _ in range(30)]
        harness.wait_for(lambda: server.status()["gateway"]["commands"] == len(orders))
        self.assertLess(ask(wang)["now"], 120000)
        self.assertEqual(0, server.stop())
        values = [li.expect("result", id=id)["value"] for id in orders]
        self.assertEqual([(count, 120000) for count in range(1, 32)],
                         [(value["count"], value["now"]) for value in values])

    def test_more_ticks_bring_no_more_budget(self):
        server = self.world(100, "limits = { instructions_per_tick = 1000000 }")
        li = server.login("li")
        ask(li, "toil")
        spent = next(handler["instructions"] for handler in server.status()["handlers"]
                     if handler["name"] == "command toil")
        by_tick = {}
        for burst in (1, 1, 1, 1, 1, 1, 1, 1, 1, 16, 1, 16, 1, 1, 16):
            for id in [li.order("toil") for _ in range(burst)]:
                result = li.expect("result", id=id)
                if result["ok"]:
                    by_tick.setdefault(result["value"]["now"] // 100, []).append(id)
                else:
                    self.assertEqual(("busy", 16), (result["error"]["code"], burst))
        # The one that crosses the budget still commits.
        self.assertLessEqual(max(map(len, by_tick.values())), 1000000 // spent + 1)
        self.assert_replays(server)


class InACluster(nodes.TestCase):
    def test_an_edge_hears_at_once_what_a_standby_and_a_worker_follow(self):
        url, game = self.nats().url, self.game(rules(60000), settings=MINUTE)
        primary = self.primary(url, game)
        standby, edge = self.standby(url, game), self.edge(url)
        self.worker(url)
        harness.wait_for(lambda: primary.status()["cluster"]["guarded"], "the guard")
        li = edge.login("li")
        li.send({"op": "view", "rect": [0, 0, 20, 20]})
        first = li.command("carve", "first")
        self.assertLess(first["value"]["now"], 120000)
        self.assertTrue(any(record.get("fields", {}).get("text") == "here"
                            for message in li.received for record in message.get("enter", ())))

        primary.kill()
        li = standby.as_server().login("li")
        self.assertEqual(first, li.command("carve", "first"))
        self.assertEqual(2, ask(li)["count"])
