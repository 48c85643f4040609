"""run.py MARCHES CLIENTS RELOADS: how long a reload holds the ticks, and what memory it keeps."""
import json
import os
import random
import resource
import selectors
import socket
import statistics
import struct
import sys
import threading
import time

import jwt

import harness

SIDE, SECRET, BATCH, MIGRATIONS = 600, "k" * 32, 500, 5
RULES = """
local ml = require("marchland")
local VERSION = %d
ml.entity("army", { troops = { "int>=0", default = 1000, see = "all" }, %s = "int>=0" })

local function roam(army)
  local function axis(from) return math.abs(math.min(from, 560) + math.random(-39, 39)) end
  army:march("roam", { x = axis(army.x), y = axis(army.y) })
end

ml.march("roam", { speed = 0.5, on_arrive = roam })
ml.on("set_out", roam)
ml.on("fill", function(count)
  for _ = 1, count do
    local place = { x = math.random(0, 599), y = math.random(0, 599) }
    ml.spawn("army", { at = place }):send("set_out")
  end
end)
ml.command("version", { run = function() return VERSION end })
"""
MIGRATION = """
ml.migrate("step_%d", "army", function(army, old) army.load_%d = old.load_%d + old.troops end)
"""
# Each is made to the rules as the one before left them.
EDITS = [
    ("add a handler", "local VERSION", 'ml.on("bell", function() end) local VERSION'),
    ("remove it", 'ml.on("bell", function() end) ', ""),
    ("add a field", "{ troops =", '{ food = "int", troops ='),
    ("rename it", 'food = "int"', 'rations = { "int", was = "food" }'),
    ("remove it", 'rations = { "int", was = "food" },', ""),
    ("add a field with a default", "troops = {", 'morale = { "int", default = 5 }, troops = {'),
    ("widen its type", 'morale = { "int"', 'morale = { "number"'),
    ("narrow its type", 'morale = { "number"', 'morale = { "int>=0"'),
    ("show it to all", "default = 5", 'default = 5, see = "all"'),
]


def frame(**message):
    text = json.dumps(message).encode()
    return struct.pack(">I", len(text)) + text


class Crowd(threading.Thread):
    """Clients that each watch 40 by 30 tiles, and send a command every ten seconds."""

    def __init__(self, port, count):
        super().__init__(daemon=True)
        self.selector, self.closed, self.running = selectors.DefaultSelector(), 0, True
        self.connections, rng = [], random.Random(1)
        for number in range(count):
            connection = socket.create_connection(("127.0.0.1", port))
            token = jwt.encode({"sub": number, "exp": int(time.time()) + 600}, SECRET)
            x, y = rng.randrange(SIDE - 40), rng.randrange(SIDE - 30)
            connection.sendall(frame(op="login", token=token, encoding="binary")
                               + frame(op="view", rect=[x, y, x + 40, y + 30]))
            self.selector.register(connection, selectors.EVENT_READ)
            self.connections.append(connection)

    def run(self):
        began, sent, count = time.monotonic(), 0, len(self.connections)
        while self.running:
            time.sleep(0.1)
            for key, _ in self.selector.select(0):
                if not key.fileobj.recv(1 << 20):
                    self.selector.unregister(key.fileobj)
                    self.closed += 1
            while sent < (time.monotonic() - began) * count / 10:
                self.connections[sent % count].sendall(frame(op="command", id=sent, name="version"))
                sent += 1


def rules(version, step, migrating=False):
    migration = MIGRATION % (step, step, step - 1) if migrating else ""
    return {"rules/main.lua": RULES % (version, f"load_{step}") + migration}


def reload(server, files):
    harness.write_files(server.game, files)
    return server.ask("reload")


def report_edits(server):
    print(f"{'One reload to':<30}{'CPU ms':>8}{'wall ms':>9}")
    source = (server.game / "rules/main.lua").read_text()
    for what, before, after in EDITS:
        assert before in source, what
        source = source.replace(before, after, 1)
        swap = reload(server, {"rules/main.lua": source})
        print(f"  {what:<28}{swap['pause_cpu_ms']:>8.2f}{swap['pause_ms']:>9.2f}", flush=True)


def report(what, swaps, status):
    print(f"{len(swaps)} {what}:")
    for key, clock in ("pause_cpu_ms", "CPU time"), ("pause_ms", "wall time"):
        pauses = sorted(swap[key] for swap in swaps)
        print(f"  the ticks are held for {statistics.median(pauses):.2f} ms of {clock} "
              f"(p99 {pauses[len(pauses) * 99 // 100]:.2f}, most {pauses[-1]:.2f})")
    print(f"  {lateness(status)}", flush=True)


def lateness(status):
    return (f"ticks began {status['late_p99_ms']:.1f} ms late at p99, "
            f"{status['late_max_ms']:.1f} at most")


def populate(case, marches):
    key = case.folder() / "key"
    key.write_text(SECRET)
    game = case.game({**rules(0, 0), "world.tmj": harness.open_map(SIDE, SIDE)},
                     settings="tick_ms = 100")
    server = case.serve(game, "--token-keys", key, "--tcp-port", 0, dev=False)
    for done in range(0, marches, BATCH):
        server.eval(f'ml.send("fill", {min(BATCH, marches - done)})')
    harness.wait_for(lambda: server.status()["marches"] >= marches * 0.99)
    server.stop()  # so that the ticks that filled it are not among those timed
    return server.start()


def measure(case, marches, clients, reloads):
    server = populate(case, marches)
    crowd = Crowd(int(server.printed().split(":")[-1]), clients)
    crowd.start()
    harness.wait_for(lambda: server.status()["gateway"]["players"] == clients, "the logins")
    time.sleep(0.5 if "BENCH_BRIEF" in os.environ else 20)
    status = server.status()
    print(f"{status['marches']} marches, {status['gateway']['players']} clients with "
          f"{status['gateway']['objects_in_view']} objects in view")
    print(f"no reloads: {lateness(status)}", flush=True)

    swaps, memory = [], []
    for version in range(1, reloads + 1):
        swaps.append(reload(server, rules(version, 0)))
        if version % max(reloads // 10, 1) == 0:
            memory.append(server.status()["memory_bytes"] >> 20)
    report("reloads", swaps, server.status())
    print("memory after each tenth of them, in MB:", *memory)
    commands = server.status()["gateway"]["commands"]
    print(f"  that includes the receipts of {commands} commands; run with 0 clients to have none")

    swaps = [reload(server, rules(0, step, True)) for step in range(1, MIGRATIONS + 1)]
    report("migrations of every army", swaps, server.status())
    converted = server.eval(f'#ml.find("army", {{ load_{MIGRATIONS} = {MIGRATIONS * 1000} }})')
    report_edits(server)
    crowd.running = False
    crowd.join()
    print(f"{converted} armies converted; {crowd.closed} clients dropped")
    return converted == marches and not crowd.closed


def main():
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    case = harness.TestCase()
    try:
        return 0 if measure(case, *map(int, sys.argv[1:])) else 1
    finally:
        case.doCleanups()


sys.exit(main())
