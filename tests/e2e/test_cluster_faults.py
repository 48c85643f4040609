"""Each kind of node is killed and paused under load; no acknowledged command is lost or doubled."""
import unittest

import mishaps
import nodes


class Faults(nodes.TestCase):
    def test_each_kind_of_node_is_killed_and_paused_in_turn(self):
        cluster = mishaps.Cluster(self)
        cluster.lose_each_node()
        cluster.check()

    def test_the_primary_is_cut_off_from_three_nats_servers(self):
        cluster = mishaps.Cluster(self, three=True)
        cluster.cut_primary_off()
        cluster.check()


if __name__ == "__main__":
    unittest.main()
