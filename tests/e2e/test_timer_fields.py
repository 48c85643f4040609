"""A timer field is its deadline to all that read a world from outside, and still a timer after."""
import json

import harness
import nodes

RULES = {"rules/main.lua": """
local ml = require("marchland")
ml.entity("oven", {
  bell = { "timer", see = "all" },
  trays = { list = { record = { done = "timer" } }, see = "all" },
})
ml.on("baked", function() end)
ml.command("bake", { run = function(player)
  local oven = ml.spawn("oven", { x = 1, y = 1, owner = player })
  oven.bell = oven:after(9000, "baked")
  oven.trays = { { done = oven.bell } }
  return ml.now() * 1000 + 9000000
end })
ml.command("hurry", { args = { by = "int" }, run = function(_, args)
  ml.find("oven")[1].bell:shorten(args.by)
end })
"""}


def bake_and_hurry(client):
    """Gives the deadline, worked out without the timer."""
    due = round(client.command("bake")["value"])
    assert client.command("hurry", by=1000)["ok"]
    return due - 1000000


def parts(value):
    if isinstance(value, (dict, list)):
        yield value
        for inner in value.values() if isinstance(value, dict) else value:
            yield from parts(inner)


def await_shown(client, deadline):
    def shows(message):
        return any(isinstance(part, dict) and part.get("bell") == deadline
                   and part.get("trays") == [{"done": deadline}] for part in parts(message))
    client.expect(where=shows)


class Cluster(nodes.TestCase):
    def test_an_edge_shows_the_deadline_and_a_standby_can_move_it(self):
        nats, game = self.nats(), self.game(RULES)
        primary = self.primary(nats.url, game)
        standby, edge = self.standby(nats.url, game), self.edge(nats.url)
        watcher = edge.login("bo")
        watcher.send({"op": "view", "rect": [0, 0, 9, 9]})
        deadline = bake_and_hurry(edge.login("li"))
        await_shown(watcher, deadline)
        primary.await_guard()
        primary.kill()
        client = standby.as_server().login("li")
        self.assertTrue(client.command("hurry", by=5)["ok"])
        await_shown(client, deadline - 5000)


class Parcel(harness.TestCase):
    def test_it_names_the_timer_and_holds_no_deadline(self):
        world = self.serve(self.game(RULES))
        bake_and_hurry(world.login("li"))
        parcel = json.loads(world.admin("player", "export", "li").stdout)
        [timer] = parcel["timers"]
        ref = {"$ref": timer["id"]}
        self.assertEqual(parcel["entities"][1]["fields"], {"bell": ref, "trays": [{"done": ref}]})
        self.assertTrue(7000 < timer["remaining"] <= 8000, timer)
