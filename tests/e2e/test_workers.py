"""One state hash, whatever the process and however many workers it has."""
import json
import unittest

import harness

WORDS = """
local ml = require("marchland")
ml.entity("player", { tale = "string" })
ml.on("player_created", function(player)
  for word, number in pairs({ oak = 1, elm = 2, ash = 3, yew = 4, fir = 5, [true] = 6 }) do
    player.tale = player.tale .. tostring(word) .. math.random(number)
  end
end)
"""


def sim(game, *options):
    return json.loads(harness.output("sim", game, "--json", *options))


class Determinism(harness.TestCase):
    def test_the_starter_game_ends_alike_on_any_number_of_workers(self):
        game = harness.ROOT / "examples/starter"
        same = ("--bots", 120, "--minutes", 2)
        runs = [sim(game, *same, "--seed", 5, "--workers", workers) for workers in (1, 2, 8)]
        runs.append(sim(game, *same, "--seed", 5, "--workers", 3, "--shuffle", 9))
        self.assertEqual(1, len({(run["state_hash"], run["events"]) for run in runs}))
        for run, workers in zip(runs, (1, 2, 8, 3)):
            self.assertEqual(workers, sum(events > 0 for events in run["events_by_worker"]))
            self.assertEqual(run["events"], sum(run["events_by_worker"]))
        self.assertNotEqual(runs[0]["state_hash"], sim(game, *same, "--seed", 6)["state_hash"])

    def test_a_loop_over_string_keys_is_alike_in_twenty_processes(self):
        game = self.game({"rules/main.lua": WORDS})
        runs = [sim(game, "--bots", 4, "--minutes", 0.01, "--workers", 2) for _ in range(20)]
        self.assertEqual(4, runs[0]["entities"])
        self.assertEqual(1, len({run["state_hash"] for run in runs}))


if __name__ == "__main__":
    unittest.main()
