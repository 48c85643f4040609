"""Sends input ten times past each limit, and times what that does to the server and to a player."""
import os
import sys
import threading
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from test_overload import Overload  # noqa: E402


def slowest_answer_ms(client, during):
    """The player sends one command after another."""
    waits, over = [], threading.Event()

    def play():
        while not (waits and over.is_set()):
            began = time.monotonic()
            waits.append((client.command("nod")["ok"], time.monotonic() - began))
    player = threading.Thread(target=play)
    player.start()
    try:
        during()
    finally:
        over.set()
        player.join()
    assert waits and all(ok for ok, _ in waits), "the player was not served"
    return max(seconds for _, seconds in waits) * 1000


def measure(name, run):
    case = Overload()
    try:
        case.setUp()
        player = case.live.login("player")
        began, cpu_seconds = time.monotonic(), case.live.status()["cpu_seconds"]
        slowest = slowest_answer_ms(player, lambda: run(case))
        wall_ms = (time.monotonic() - began) * 1000
        cpu_ms = (case.live.status()["cpu_seconds"] - cpu_seconds) * 1000
        grown_mb = (case.peak_kb() - case.peak_before) / 1024
        print(f"{name:<28}{wall_ms:>9.0f}{cpu_ms:>12.0f}{grown_mb:>10.1f}{slowest:>14.0f}")
    finally:
        case.doCleanups()


print(f"{'Ten times past':<28}{'wall ms':>9}{'CPU ms':>12}{'MB more':>10}{'longest wait':>14}")
measure("(nothing, for a second)", lambda case: time.sleep(1))
tests = [(name, test) for name, test in vars(Overload).items() if name.startswith("test_")]
for name, test in tests[:1] if "BENCH_BRIEF" in os.environ else tests:
    measure(name.removeprefix("test_").replace("_", " "), test)
