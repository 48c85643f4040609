"""What floods of queries do to commands on a real server, and what a read stores.

Each flood runs twice: beside one command at a time, for their delay, and beside as many as the
server takes. The same costly read sent as a command shows what queries save."""
import contextlib
import multiprocessing
import os
import random
import selectors
import socket
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
os.environ.setdefault("MARCHLAND_GATEWAY_THREADS", "1")
import harness  # noqa: E402
import wire  # noqa: E402

BRIEF = bool(os.environ.get("BENCH_BRIEF"))
SECONDS, PLAYERS, READS = (0.1, 10, 20) if BRIEF else (2, 100, 1000)
LIGHT, PEAK_WINDOW = 200, 8  # commands a second; those unanswered on each connection
RULES = """
local ml = require("marchland")
ml.entity("player", { wood = "int" })
ml.entity("lord", { power = "int" })
ml.entity("room", { lines = "list string" })
ml.on("world_created", function()
  for number = 1, 20000 do ml.spawn("lord", { power = number }) end
  local lines = {}
  for number = 1, 100 do lines[number] = ("%d %s"):format(number, ("word "):rep(20)) end
  ml.spawn("room", { lines = lines })
end)
ml.command("haul", { run = function(player) player.wood = player.wood + 1 end })
for name, run in pairs({
  cheap = function(player) return { wood = player.wood, name = player.name } end,
  chat = function() return ml.find("room")[1].lines end,
  costly = function()
    local sum = 0
    for _, lord in ipairs(ml.find("lord")) do sum = sum + lord.power end
    assert(sum == 200010000)
  end,
}) do
  ml.query(name, { run = run })
  ml.command(name, { run = run })
end
"""
# The op and name, how many each player keeps unanswered, and the most a second.
FLOODS = {
    "none": None,
    "10,000 cheap queries a second": ("query", "cheap", 10, 10000),
    "cheap queries, unpaced": ("query", "cheap", 20, None),
    "costly queries, unpaced": ("query", "costly", 1, None),
    "the costly read as commands": ("command", "costly", 1, None),
}


class Player:
    """Counts results without parsing them, so that it takes little of the machine."""

    def __init__(self, port, name):
        self.link = socket.create_connection(("127.0.0.1", port), harness.PATIENCE_SECONDS)
        self.link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.session, self.sent, self.unanswered, self.rest = random.getrandbits(48), 0, 0, b""
        self.link.sendall(wire.prefixed({"op": "login", "name": name}))

    def await_login(self):
        self.send("query", "cheap")
        self.drain()

    def send(self, op, name, count=1):
        form = b'{"op":"%s","id":"%x-%%d","name":"%s"}' % (op.encode(), self.session, name.encode())
        self.link.sendall(b"".join(wire.prefixed(form % (self.sent + n)) for n in range(count)))
        self.sent += count
        self.unanswered += count

    def receive(self):
        """Returns how many results came that are not `busy`."""
        chunk = self.link.recv(1 << 20)
        assert chunk, "the server closed a connection"
        done, _, self.rest = (self.rest + chunk).rpartition(b"}")
        good, bad = done.count(b'"ok":true'), done.count(b'"ok":false')
        assert b'"code":"error"' not in done and b'"code":"unknown' not in done, done
        self.unanswered -= good + bad
        return good

    def drain(self):
        good = 0
        while self.unanswered:
            good += self.receive()
        return good


@contextlib.contextmanager
def players(port, name, count):
    """New connections, which have all of their rate limits' bursts."""
    group = [Player(port, f"{name}{number}") for number in range(count)]
    for player in group:
        player.await_login()
    yield group
    for player in group:
        player.link.close()


def keep_sending(group, flood, goes_on):
    """Returns the results a second."""
    op, name, window, rate = flood
    ready = selectors.DefaultSelector()
    for player in group:
        ready.register(player.link, selectors.EVENT_READ, player)
    idle, began, sent, results = list(group), time.monotonic(), 0, 0
    while goes_on():
        while idle and (not rate or sent < (time.monotonic() - began) * rate):
            idle.pop(0).send(op, name, window)
            sent += window
        for key, _ in ready.select(0.001):
            awaited = key.data.unanswered
            results += key.data.receive()
            idle += [key.data] * (awaited and not key.data.unanswered)
    seconds = time.monotonic() - began
    for player in group:
        player.drain()
    return results / seconds


def run_flood(port, flood, parent):
    os.nice(10)
    with players(port, "reader", PLAYERS) as group:
        parent.send("ready")
        parent.send(keep_sending(group, flood, lambda: not parent.poll()))


def beside(port, flood, measure):
    """Gives what `measure` returns, and the flood's results a second meanwhile."""
    if not flood:
        return measure(), 0
    ours, theirs = multiprocessing.Pipe()
    child = multiprocessing.Process(target=run_flood, args=(port, flood, theirs), daemon=True)
    child.start()
    theirs.close()
    ours.recv()
    measured = measure()
    ours.send("stop")
    return measured, ours.recv()


def delays_ms(player):
    """The median and the 99th percentile."""
    delays, end = [], time.monotonic() + SECONDS
    while time.monotonic() < end:
        time.sleep(random.expovariate(LIGHT))
        began = time.monotonic()
        player.send("command", "haul")
        player.drain()
        delays.append((time.monotonic() - began) * 1000)
    delays.sort()
    return delays[len(delays) // 2], delays[len(delays) * 99 // 100]


def peak(group):
    end = time.monotonic() + SECONDS
    return keep_sending(group, ("command", "haul", PEAK_WINDOW, None),
                        lambda: time.monotonic() < end)


def measure_delays(port):
    """These come before any peak, after which early ticks leave gaps for a while."""
    print(f"{f'Flood from {PLAYERS} players':<32}{'command p50 (ms)':>17}{'p99 (ms)':>17}"
          f"{'reads/s':>9}")
    base = None
    for label, flood in FLOODS.items():
        with players(port, "hauler", 1) as (player,):
            (p50, p99), reads = beside(port, flood, lambda: delays_ms(player))
        base = base or (p50, p99)
        print(f"{label:<32}{p50:9.2f} {p50 / base[0]:6.2f}x{p99:9.2f} {p99 / base[1]:6.2f}x"
              f"{reads:9.0f}", flush=True)


def measure_peaks(port):
    def measure(flood):
        with players(port, "hauler", PLAYERS) as group:
            return beside(port, flood, lambda: peak(group))
    measure(None)  # to warm up
    print(f"{'':<32}{'peak commands/s':>17}{'reads/s':>26}")
    base = None
    for label, flood in FLOODS.items():
        most, reads = measure(flood)
        base = base or most or 1
        print(f"{label:<32}{most:9.0f} {most / base:6.2f}x{reads:26.0f}", flush=True)


def measure_storage(server, port):
    designer = server.login("designer")
    designer.send({"op": "admin", "id": 1, "action": "speed", "args": {"speed": 0}})
    assert designer.expect("result", id=1)["ok"]  # so that no tick is stored unasked
    print("Bytes stored for each read of 100 lines of chat")
    with players(port, "chatter", READS // 20) as group:
        for op in "query", "command":
            before = server.status()["store"]["written_bytes"]
            for player in group:
                player.send(op, "chat", 20)
                assert player.drain() == 20
            stored = server.status()["store"]["written_bytes"] - before
            print(f"{f'  as a {op}':<32}{stored / READS:9.0f}")
            assert op == "command" or not stored


def main():
    rig = harness.TestCase()
    try:
        server = rig.serve(rig.game({"rules/main.lua": RULES}, settings=""), "--tcp-port", 0)
        port = wire.port_of(server, "tcp")
        measure_delays(port)
        measure_peaks(port)
        measure_storage(server, port)
    finally:
        rig.doCleanups()


if __name__ == "__main__":
    main()
