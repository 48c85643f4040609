"""A line of chat costs a line, in a real server's history, and all that reads one can follow."""
import contextlib
import sqlite3

import harness
import nodes

LINES = 4000
RULES = """
local ml = require("marchland")
local LINE = { record = { by = "ref speaker", text = "string<=200" } }
ml.entity("speaker", {})
ml.entity("room", { all = { list = LINE }, last = { list = LINE, keep_last = 4000, see = "all" } })
ml.on("world_created", function()
  local room, by = ml.spawn("room", { at = { x = 1, y = 1 } }), ml.spawn("speaker")
  for n = 1, 4000 do
    room:append("all", { by = by, text = ("%099d"):format(n) })
    room:append("last", { by = by, text = ("%099d"):format(n) })
  end
end)
ml.command("say", {
  args = { field = "string", text = "string", insert = "bool?" },
  run = function(_, args)
    local room, line = ml.find("room")[1], { by = ml.spawn("speaker"), text = args.text }
    if args.insert then table.insert(room[args.field], line) else room:append(args.field, line) end
  end,
})
"""
ENDS = """
local room, found = ml.find("room")[1], {}
for _, field in ipairs({ "all", "last" }) do
  found[field] = { room:slice(field, 1, 1)[1].text, room:slice(field, -1)[1].text }
end
return found
"""


def text(number):
    return f"{number:099}"


def chat(test, client):
    """Two lines in each list, one of each written in either way."""
    for field in ("all", "last"):
        for number, insert in ((LINES + 1, False), (LINES + 2, True)):
            result = client.command("say", field=field, text=text(number), insert=insert)
            test.assertTrue(result["ok"], result)


def assert_chatted(test, server):
    test.assertEqual(server.eval(ENDS),
                     {"all": [text(1), text(LINES + 2)], "last": [text(3), text(LINES + 2)]})


class History(harness.TestCase):
    def setUp(self):
        self.world = self.serve(self.game({"rules/main.lua": RULES}))

    def other_rules(self, *change):
        return self.game({"rules/main.lua": RULES.replace(*change)})

    def test_a_line_stores_under_a_kilobyte_and_is_read_back(self):
        world = self.world
        client = world.login("li")
        first = world.status()["store"]["durable_sequence"] + 1
        chat(self, client)
        world.kill()
        with contextlib.closing(sqlite3.connect(world.data / "world.db")) as database:
            ticks = [row[0] for row in database.execute("SELECT bytes FROM ticks WHERE key >= ?",
                                                        (first,))]
        lines = [len(tick) for tick in ticks if b"0" * 95 in tick]
        self.assertEqual(len(lines), 4)
        self.assertLess(max(map(len, ticks)), 1000, lines)

        assert_chatted(self, world.start())
        self.assertIn("sound", world.admin("verify").stdout)
        self.assertTrue(world.ask("replay", "--from", first)["same"])
        renumbered = self.other_rules("run = function(_, args)",
                                      'run = function(_, args) ml.spawn("team"):remove()')
        self.assertEqual(world.ask("replay", "--from", first, "--rules", renumbered)["outcome"], [])
        anonymous = self.other_rules('{ by = ml.spawn("speaker"),',
                                     '{ by = ml.spawn("speaker") and ml.find("speaker")[1],')
        outcome = world.ask("replay", "--from", first, "--rules", anonymous)["outcome"]
        self.assertEqual(sorted(row["field"] for row in outcome), ["all", "last"])


class Upkeep(harness.TestCase):
    def test_patches_count_towards_a_checkpoint_by_what_they_take_to_apply(self):
        world = self.serve(self.game({"rules/main.lua": RULES}), "--checkpoint-kb", 1)
        client = world.login("li")
        harness.wait_for(lambda: world.status()["store"]["checkpoints"] == 1)
        for _ in range(100):  # far less than the checkpoint in size, but more in work
            self.assertTrue(client.command("say", field="last", text=text(0))["ok"])
        harness.wait_for(lambda: world.status()["store"]["checkpoints"] > 1)

    def test_a_dry_run_says_what_keep_last_would_drop(self):
        world = self.serve(self.game({"rules/main.lua": RULES}), dev=False)
        lowered = RULES.replace("keep_last = 4000", "keep_last = 100").replace(
            "all = { list = LINE }", "all = { list = LINE, keep_last = 5000 }")
        harness.write_files(world.game, {"rules/main.lua": lowered})
        self.assertEqual(world.ask("reload", "--dry-run")["changes"], [
            "change keep_last of room.all from none to 5000, which drops nothing now",
            "change keep_last of room.last from 4000 to 100, which drops the oldest 3900 items, "
            "from 1 of the lists"])
        self.assertEqual(world.eval(ENDS)["last"][0], text(1))
        world.ask("reload")
        self.assertEqual(world.eval(ENDS)["last"][0], text(3901))
        world.wait_for_log("room.last now keeps its last 100 items: dropped 3900")


class Cluster(nodes.TestCase):
    def test_the_journal_carries_patches_to_an_edge_and_a_standby(self):
        nats, game = self.nats(), self.game({"rules/main.lua": RULES})
        primary = self.primary(nats.url, game)
        standby, edge = self.standby(nats.url, game), self.edge(nats.url)
        primary.await_guard()

        def published():
            return sum(stream["state"]["bytes"]
                       for stream in nats.request("$JS.API.STREAM.LIST")["streams"])
        before = published()
        chat(self, edge.login("li"))
        self.assertLess(published() - before, 100000)  # one list is 450,000

        client = edge.login("bo")
        client.send({"op": "view", "rect": [0, 0, 9, 9]})
        seen = str(client.expect(where=lambda message: text(LINES) in str(message)))
        self.assertEqual([text(number) in seen for number in (2, 3, LINES + 2)],
                         [False, True, True])
        primary.await_guard()
        primary.kill()
        assert_chatted(self, standby.as_server())
