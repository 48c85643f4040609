"""A cluster's nodes get the maps from the world, and follow their edits."""
import unittest

import harness
import living_maps
import nodes


class Maps(nodes.TestCase):
    def test_nodes_with_no_game_folder_follow_edits_and_generations(self):
        url, game = self.nats().url, self.game(living_maps.files(*living_maps.LARGE))
        primary = self.primary(url, game, "--workers", 1)
        standby = self.standby(url, self.folder() / "no game")
        worker = self.worker(url)
        harness.wait_for(lambda: primary.status()["cluster"]["seats"] == 1, "the worker's seat")
        living_maps.furnish(primary)
        primary.eval(living_maps.PAVE)
        harness.wait_for(lambda: primary.status()["generations"], "a generation")
        before = primary.status()["remote_events"]
        harness.wait_for(lambda: primary.status()["remote_events"] > before + 10, "remote work")
        self.assertNotIn("warning", worker.log())

        primary.await_guard()
        primary.kill()
        harness.write_files(primary.game, {"world.tmj": ""})  # which is not the standby's to watch
        self.assertEqual(standby.as_server().eval(living_maps.LOOK_AROUND), living_maps.SEEN)
        living_maps.await_laps(standby)
        self.assertNotIn("reload failed", standby.log())
        for node in (primary, standby):
            living_maps.assert_replays(self, node.data)


if __name__ == "__main__":
    unittest.main()
