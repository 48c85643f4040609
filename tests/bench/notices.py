"""What the gateway's thread spends on notices, with many JSON clients over plain TCP.

Arguments: [CLIENTS]. Set MARCHLAND to measure another build."""
import json
import os
import resource
import selectors
import socket
import struct
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
import harness  # noqa: E402

CLIENTS, ROUNDS = (10, 1) if "BENCH_BRIEF" in os.environ else (1000, 10)
CLIENTS, SIDE = int(sys.argv[1]) if sys.argv[1:] else CLIENTS, 1000
RULES = """
local ml = require("marchland")
ml.entity("post", {})
ml.on("world_created", function()
  for _ = 1, 2000 do ml.spawn("post", { at = { x = math.random(999), y = math.random(999) } }) end
end)
"""
DATA = '{ text = ("word "):rep(20), losses = { 1.5, 20, 300 } }'
CASES = {
    "nothing": "",
    "50 to everyone": f'for _ = 1, 50 do ml.notify("everyone", "word", {DATA}) end',
    "2,000 about entities": f'ml.notify(ml.find("post"), "word", {DATA})',
}


def connect(port, number):
    link = socket.create_connection(("127.0.0.1", port))
    x, y = number * 37 % (SIDE - 60), number * 101 % (SIDE - 40)
    for message in ({"op": "login", "spectate": True},
                    {"op": "view", "rect": [x, y, x + 60, y + 40]}):
        frame = json.dumps(message).encode()
        link.sendall(struct.pack(">I", len(frame)) + frame)
    return link


def drain(links):
    while ready := links.select(0.3):
        for key, _ in ready:
            assert key.fileobj.recv(1 << 20), "the server dropped a client"


def measure(case):
    resource.setrlimit(resource.RLIMIT_NOFILE, (CLIENTS + 100,
                                                resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    game = case.game({"rules/main.lua": RULES, "world.tmj": harness.open_map(SIDE, SIDE)},
                     settings="tick_ms = 100")
    server = case.serve(game, "--tcp-port", 0, "--spectators", dev=False)
    port = int(harness.wait_for(lambda: server.printed().partition("tcp on ")[2]).split(":")[-1])
    links = selectors.DefaultSelector()
    for number in range(CLIENTS):
        links.register(case.enterContext(connect(port, number)), selectors.EVENT_READ)
    time.sleep(1)
    drain(links)
    print(f"The gateway's CPU ms a round, with {CLIENTS} clients; the mean of {ROUNDS}")
    for name, source in CASES.items():
        before = server.status()["gateway"]["cpu_ms"]
        for _ in range(ROUNDS):
            server.eval(source + " return 1")
            drain(links)
        print(f"{name:22} {(server.status()['gateway']['cpu_ms'] - before) / ROUNDS:8.1f}")


if __name__ == "__main__":
    case = harness.TestCase()
    try:
        measure(case)
    finally:
        case.doCleanups()
