"""What an honest player meets in the ten seconds after each abuse of the rules begins, beside a
world with none. Usage: ./dev bench abuse"""
import os
import re
import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
import abuses  # noqa: E402
import harness  # noqa: E402
import ledger  # noqa: E402

BRIEF = "BENCH_BRIEF" in os.environ
SECONDS, LISTENERS, SHRINK = (0.2, 3, 100) if BRIEF else (10, 300, 1)
CASES = [("none", None, 0), ("a system over 7,000 units", "crowd", 7000),
         ("300 long strings", "report", 300), ("a timer that doubles", "fork", 1),
         ("20,000 notices to 300", "shout", 20000), ("20,000 x 15 KB", "hoard", 20000)]


def measure(case, how, count):
    game = case.game({**ledger.files(), "rules/abuses.lua": abuses.RULES}, settings="")
    server = case.serve(game)
    for number in range(LISTENERS if how == "shout" else 0):
        server.login(f"listener {number}")
    honest, waits = server.login("li"), []
    before, began = server.status()["time"], time.monotonic()
    if how:
        server.login("cao").order("abuse", how=how, count=max(count // SHRINK, 1))
    while (sent := time.monotonic()) < began + SECONDS:
        harness.wait_for(lambda: honest.command("pay", amount=1)["ok"])
        waits.append((time.monotonic() - sent) * 1000)
    speed = (server.status()["time"] - before) / 1000 / (time.monotonic() - began)
    peak_kb = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())
    server.kill()
    return statistics.median(waits), max(waits), speed, int(peak_kb[1]) / 1024


print(f"{'Abuse':28}{'median ms':>10}{'worst ms':>10}{'game speed':>12}{'peak MB':>9}")
for name, how, count in CASES:
    case = harness.TestCase()
    try:
        print("{:28}{:10.0f}{:10.0f}{:12.2f}{:9.0f}".format(name, *measure(case, how, count)),
              flush=True)
    finally:
        case.doCleanups()
