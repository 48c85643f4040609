"""Remote workers run a live world's handlers, and change nothing about its history."""
import unittest

import harness
import nodes

BUSY = """
local ml = require("marchland")
ml.entity("army", { laps = "int", tag = { "string", index = true }, place = "int" })
local function roam(army)
  army.laps = army.laps + %d
  local behind = ml.find("army", { order_by = { "tag", "-id" }, after = army, limit = 2 })
  army.place = ml.rank(army, { "tag", "-id" }) + #behind
  army:try_march("roam", { x = math.random(90), y = math.random(90) })
end
ml.march("roam", { speed = 200, on_arrive = roam })
ml.on("world_created", function()
  for i = 1, 60 do roam(ml.spawn("army", { x = i, y = 90 - i, tag = "t" .. math.random(9) })) end
end)
"""


class Workers(nodes.TestCase):
    def test_a_run_with_workers_that_come_and_go_replays_to_the_same_hash(self):
        url = self.nats().url
        game = self.game({"rules/main.lua": BUSY % 1, "world.tmj": harness.open_map(96, 96)},
                         settings="tick_ms = 100")
        primary = self.primary(url, game, "--workers", 1)
        first = self.worker(url, "--node", "first")
        second = self.worker(url, "--node", "second", "--workers", 1)

        def await_work(seats):
            harness.wait_for(lambda: primary.status()["cluster"]["seats"] == seats, "the seats")
            before = primary.status()["remote_events"]
            harness.wait_for(lambda: primary.status()["remote_events"] > before + 20, "remote work")

        def await_silence(name, ms):
            harness.wait_for(lambda: any(node["name"] == name and node["silent_ms"] > ms
                                         for node in primary.nodes("worker")), "silence")
        await_work(2)
        harness.write_files(game, {"rules/main.lua": BUSY % 2})
        primary.wait_for_log("version 2 is running")
        await_work(2)
        with nodes.paused(first):
            await_silence("first", 3500)  # so that it is sent nothing, and has a gap to mend
            await_work(1)
        second.kill()
        await_silence("second", 1000)
        await_work(1)

        self.assertEqual(0, primary.stop())
        self.assertIn("every tick gave the recorded state",
                      harness.output("replay", "--workers", 1, "--data", primary.data))


if __name__ == "__main__":
    unittest.main()
