"""Kills, pauses and cuts off each kind of node under load, with the default lease, and times how
soon play goes on. Fails if a command is lost or doubled. Usage: ./dev bench failover [ROUNDS]"""
import collections
import os
import statistics
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
import mishaps  # noqa: E402
import nodes  # noqa: E402

GOAL_SECONDS = 10
BRIEF = "BENCH_BRIEF" in os.environ


def main(rounds):
    outages, payments = collections.defaultdict(list), 0

    def resumed(what, seconds):
        outages[what].append(seconds)
    for three in (False,) if BRIEF else (False, True) * rounds:
        case = nodes.TestCase()
        case.lease = None
        try:
            cluster = mishaps.Cluster(case, three, resumed)
            if BRIEF:
                cluster.stop_primary()
            elif three:
                cluster.cut_primary_off()
                cluster.lose_each_nats()
            else:
                cluster.lose_each_node()
            cluster.check()
            payments += cluster.players.answered()
        finally:
            case.doCleanups()
    print(f"{payments} commands acknowledged; none was lost or applied twice\n")
    print(f"{'Seconds until every player has a new result':46}{'median':>8}{'worst':>8}")
    for what, seconds in outages.items():
        over = "  over" if what.startswith("primary") and max(seconds) > GOAL_SECONDS else ""
        print(f"{what:46}{statistics.median(seconds):8.1f}{max(seconds):8.1f}{over}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2)
