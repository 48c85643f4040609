"""databases.py [SECONDS]: commits to MongoDB beside SQLite, and how fast events reach MariaDB."""
import os
import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
import databases  # noqa: E402
import harness  # noqa: E402

BRIEF = "BENCH_BRIEF" in os.environ
CELLS, EVENTS, SECONDS = (2000, 2000, 0.5) if BRIEF else (20000, 100000, 5)
RULES = {"rules/main.lua": """
local ml = require("marchland")
ml.entity("player", { wood = "int" })
ml.entity("cell", { level = "number", name = "string" })
ml.command("chop", { run = function(player) player.wood = player.wood + 1 end })
ml.on("fill", function() for _ = 1, 1000 do ml.spawn("cell", { name = "a cell" }) end end)
ml.on("emit", function() for n = 1, 1000 do ml.emit("sold", { item = "wood", count = n }) end end)
ml.command("stir", {
  args = { count = "int" },
  run = function(_, args)
    for _ = 1, args.count do
      local cell = ml.get(math.random(%d))
      if cell and cell.kind == "cell" then cell.level = math.random() end
    end
  end,
})
""" % CELLS}


def database_cpu(daemon):
    if not daemon:
        return 0
    fields = Path(f"/proc/{daemon.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def wait_for_documents(server):
    began, tick = time.monotonic(), server.status()["store"]["durable_sequence"]

    def caught_up():
        time.sleep(0.1)  # asking takes a process, and CPU from the database
        return server.status()["store"].get("documents_tick", 0) >= tick
    harness.wait_for(caught_up)
    return time.monotonic() - began


def commits(case, name, seconds, mongod=None):
    """One client sends a command, waits for its result, and sends the next."""
    flags = ("--store", mongod.new_database()[0]) if mongod else ()
    server = case.serve(case.game(RULES, settings="tick_ms = 1"), *flags)
    client = server.login("li")
    cpu = database_cpu(mongod)
    server.eval(f'for _ = 1, {CELLS // 1000} do ml.send("fill") end')
    harness.wait_for(lambda: server.status()["entities"] > CELLS)
    if mongod:
        wait_for_documents(server)
    filling = database_cpu(mongod) - cpu
    for load, command, args in (("1 field", "chop", {}), ("1,000 fields", "stir", {"count": 1000})):
        before, cpu, waits = server.status(), database_cpu(mongod), []
        end = time.monotonic() + seconds
        while (began := time.monotonic()) < end:
            client.command(command, **args)
            waits.append(1000 * (time.monotonic() - began))
        after = server.status()
        cpu = database_cpu(mongod) - cpu + after["cpu_seconds"] - before["cpu_seconds"]
        count, spent = (after["store"][key] - before["store"][key]
                        for key in ("commits", "commit_seconds"))
        lag = f"{wait_for_documents(server):.1f}" if mongod else "-"
        print(f"{name:<9}{load:<14}{1000 * spent / count:>10.1f}{statistics.median(waits):>11.1f}"
              f"{statistics.quantiles(waits, n=100)[98]:>8.1f}{len(waits) / seconds:>12.0f}"
              f"{1000 * cpu / len(waits):>8.1f}{lag:>13}", flush=True)
    server.stop()
    if mongod:
        print(f"\nMongoDB wrote {CELLS / filling:.0f} documents to a second of its CPU")


def events(case, mariadb):
    """A log that is already on disk, as after an outage."""
    server = case.serve(case.game(RULES))
    server.eval(f'for _ = 1, {EVENTS // 1000} do ml.send("emit") end')
    harness.wait_for(lambda: sum(path.read_bytes().count(b"\n") for path in
                                 server.data.glob("events/*.jsonl")) >= EVENTS)
    server.stop()
    url, name = mariadb.new_database()
    server = case.serve(server.game, "--events", url, data=server.data)
    began, cpu = time.monotonic(), database_cpu(mariadb)
    while server.status()["event_table"]["backlog_bytes"]:
        time.sleep(0.1)
    seconds, cpu = time.monotonic() - began, database_cpu(mariadb) - cpu
    (rows,), = mariadb.query(f"SELECT COUNT(*) FROM {name}.marchland_events")
    print(f"MariaDB took a backlog of {rows} events at {rows / seconds:.0f} a second, and "
          f"{rows / max(cpu, 0.01):.0f} to a second of its CPU")


def main(seconds=SECONDS):
    lack = databases.lacking("mongod", "pymongo") or databases.lacking("mariadbd", "pymysql")
    if lack:
        return print(f"skipped: {lack}; ./dev databases installs it")
    case = harness.TestCase()
    try:
        print(f"{'Store':<9}{'Command sets':<14}{'commit ms':>10}{'result p50':>11}{'p99':>8}"
              f"{'commands/s':>12}{'CPU ms':>8}{'documents s':>13}")
        commits(case, "SQLite", seconds)
        with databases.MongoDB() as mongod:
            commits(case, "MongoDB", seconds, mongod)
        with databases.MariaDB() as mariadb:
            events(case, mariadb)
    finally:
        case.doCleanups()


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
