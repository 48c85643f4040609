"""Pins the state hash of a `sim` of each example.

Other tests compare one run with another, and so miss a change that alters every result alike.
Change a value here only with a change to its game, or to a result that was wrong.
"""
import json
import unittest

import harness


class StateHashes(unittest.TestCase):
    def check(self, game, minutes, state_hash):
        for workers in (1, 4):
            with self.subTest(workers=workers):
                run = json.loads(harness.output(
                    "sim", harness.ROOT / "examples" / game, "--bots", 60, "--minutes", minutes,
                    "--seed", 5, "--workers", workers, "--json"))
                self.assertEqual(state_hash, run["state_hash"])
                self.assertEqual(workers, sum(events > 0 for events in run["events_by_worker"]))

    def test_starter(self):
        self.check("starter", 10, "889b425a027f1bd2")

    def test_kingdom(self):
        self.check("kingdom", 10, "8c1662adfde162d9")

    def test_fleet(self):
        self.check("fleet", 1, "43b3b2bfa66e4ada")


if __name__ == "__main__":
    unittest.main()
