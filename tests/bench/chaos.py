"""Abusive rules, strangers, kills and reloads against honest players. Fails if anything is lost or
doubled, or if a replay differs. Usage: ./dev bench chaos [ROUNDS [SEED]]"""
import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
import chaos  # noqa: E402
import harness  # noqa: E402

ROUNDS, MOST_ACTS = (1, 1) if "BENCH_BRIEF" in os.environ else (10, None)


def report(run):
    status = run.server.status()
    print(f"{sum(account.sent for account in run.accounts):8} {status['sequence']:8} "
          f"{status['timers']:8} {run.peak_bytes / 2 ** 20:8.0f}", flush=True)
    run.peak_bytes = 0


def main(rounds=ROUNDS, seed=1):
    case = harness.TestCase()
    try:
        print("commands    ticks   timers  peak MB")
        run = chaos.run(case, rounds, seed, report, MOST_ACTS)
        print(f"\nno command was lost or doubled, nor any of {run.grants} payments or their events")
        print(f"replays on 1 and 4 workers give the stored hash, {run.replay()}")
    finally:
        case.doCleanups()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
