"""Values, all the way from a client's frame to the store and back."""
import json

import harness

RULES = {"rules/main.lua": """
local ml = require("marchland")
ml.entity("player", { troops = "int", kept = "any", count = "int", by_id = "map int int" })
ml.entity("city", {})
ml.entity("mine", {})
ml.command("gather", {
  args = { mine = "ref mine", troops = "int>0" },
  run = function(player, args) player.troops = args.troops end,
})
ml.command("keep", {
  args = { kept = "any", count = "int", by_id = "map int int" },
  run = function(player, args)
    player.kept, player.count, player.by_id = args.kept, args.count, args.by_id
  end,
})
ml.command("fetch", { run = function(p) return { p.kept, p.count, p.by_id } end })
"""}


class Values(harness.TestCase):
    def test_a_bad_argument_is_refused_by_name(self):
        server = self.serve(self.game(RULES))
        client = server.login("li")
        mine, city = server.eval('{ ml.spawn("mine").id, ml.spawn("city").id }')
        cases = [("troops", f'"mine":{mine},"troops":{troops}')
                 for troops in ("-1000", "1.5", "1e999", "NaN", '"7"', "9007199254740993")]
        for number, (name, args) in enumerate([*cases, ("mine", f'"mine":{city},"troops":1')]):
            client.send(f'{{"op":"command","id":"c{number}","name":"gather","args":{{{args}}}}}')
            self.assertIn(name, client.expect("result", id=f"c{number}")["error"]["message"], args)
        self.assertEqual(server.eval('ml.account("li").troops'), 0)

    def test_what_is_stored_comes_back_as_it_was(self):
        server, digits = self.serve(self.game(RULES)), 999999999999999
        kept = {"list": [], "map": {}, "nested": [[], {}], "digits": -digits}
        server.login("li").command("keep", kept=kept, count=digits, by_id={10001: 1})
        server.kill()
        fetched = server.start().login("li").command("fetch")["value"]
        self.assertEqual(json.dumps(fetched, sort_keys=True),
                         json.dumps([kept, digits, {"10001": 1}], sort_keys=True))
        self.assertEqual(server.eval('ml.account("li").by_id[10001]'), 1)

    def test_a_loop_over_string_keys_gives_one_hash_in_twenty_processes(self):
        game = self.game({"rules/main.lua": """
          local ml = require("marchland")
          ml.entity("mine", { ore = "string" })
          ml.on("world_created", function()
            local ores = {}
            for number = 1, 50 do ores["ore " .. number] = true end
            for ore in pairs(ores) do ml.spawn("mine", { ore = ore }) end
          end)"""})
        flags = "--bots", 0, "--minutes", 0.01, "--workers", 1, "--json"
        runs = [harness.output("sim", game, *flags) for _ in range(20)]
        self.assertEqual(len({json.loads(run)["state_hash"] for run in runs}), 1)
