"""Durable commands on a real server with default settings, each figure beside its floor: the delay
of a result under light load, the most that 2,000 connections get done, and a receipt's memory."""
import base64
import contextlib
import hmac
import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

PROGRAM = os.environ.get("MARCHLAND", "build/marchland")
BRIEF = bool(os.environ.get("BENCH_BRIEF"))
CONNECTIONS, TIME_SCALE = (50, 0.1) if BRIEF else (2000, 1)
LIGHT, STEADY = 200, 1000 if BRIEF else 10000  # commands a second
WINDOW = 8  # as in client.c
ANSWER_BYTES = 150  # about a sync and a result
STORED_BYTES = 250  # about a command's change set
SECRET = b"a-key-for-this-benchmark-and-for-nothing-else"
MAP = {"type": "map", "orientation": "orthogonal", "width": 8, "height": 8, "tilewidth": 32,
       "tileheight": 32,
       "tilesets": [{"firstgid": 1, "name": "land", "tilecount": 1,
                     "tiles": [{"id": 0, "type": "plain"}]}],
       "layers": [{"type": "tilelayer", "name": "ground", "width": 8, "height": 8,
                   "data": [1] * 64}]}
RULES = """
local ml = require("marchland")
ml.entity("player", { wood = "int>=0", mine = "ref mine" })
ml.entity("mine", { stock = "int>=0" })
ml.on("player_created", function(player) player.mine = ml.spawn("mine", { stock = 1e9 }) end)
ml.command("haul", {
  run = function(player)
    local mine = player.mine
    mine.stock, player.wood = mine.stock - 1, player.wood + 1
    return player.wood
  end,
})
"""


def token(account):
    def encode(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")
    signed = b".".join(encode(json.dumps(part).encode()) for part in (
        {"alg": "HS256", "typ": "JWT"}, {"sub": account, "exp": 2 ** 32}))
    return (signed + b"." + encode(hmac.digest(SECRET, signed, "sha256"))).decode()


def run(*command, **options):
    printed = subprocess.check_output(list(map(str, command)), text=True, **options)
    return json.loads(printed or "null")


class Rig:
    """A game, its data and the two C programs, in one folder."""

    def __init__(self, folder):
        self.folder, self.server, self.port, self.sent = Path(folder), None, None, 0
        self.tokens = "\n".join(token(f"player {number}") for number in range(CONNECTIONS))
        (self.folder / "game/rules").mkdir(parents=True)
        (self.folder / "game/game.lua").write_text('return { map = "world.tmj" }')
        (self.folder / "game/world.tmj").write_text(json.dumps(MAP))
        (self.folder / "game/rules/main.lua").write_text(RULES)
        (self.folder / "key").write_bytes(SECRET)
        # Not by meson, since a revision that it is compared with may not know these files.
        for name in "client", "floor":
            run("cc", "-O1", "-D_GNU_SOURCE", "-pthread", "-o", self.folder / name,
                Path(__file__).with_suffix("") / f"{name}.c", "-lm")

    @contextlib.contextmanager
    def serving(self):
        command = [PROGRAM, "serve", self.folder / "game", "--port", "0", "--data",
                   self.folder / "data", "--token-keys", self.folder / "key"]
        with open(self.folder / "log", "w") as log, subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=log, text=True) as self.server:
            try:
                ports = (re.match(r"listening on .*:(\d+)", line) for line in self.server.stdout)
                self.port = next((found[1] for found in ports if found), None)
                if not self.port:
                    raise SystemExit((self.folder / "log").read_text())
                yield
            finally:
                self.server.terminate()

    def load(self, per_second, seconds):
        """With `per_second` 0, as many as the server can take."""
        report = run(self.folder / "client", self.port, self.server.pid, per_second,
                     seconds * TIME_SCALE, input=self.tokens)
        self.sent += report["sent"] if seconds else 0
        return report

    def floor(self, mode, subject, size, per_second, seconds):
        return run(self.folder / "floor", mode, subject, size, per_second, seconds * TIME_SCALE)

    def is_working(self):
        def states():
            time.sleep(0.02 * TIME_SCALE)
            threads = Path(f"/proc/{self.server.pid}/task").glob("*/stat")
            return [thread.read_text().rsplit(") ", 1)[1][0] for thread in threads]
        return sum(set(states()) != {"S"} for _ in range(10)) > 2

    def memory(self):
        """Resident bytes once no checkpoint is under way, and the receipts in them: no player
        sends more than are kept."""
        while self.is_working():
            pass
        status = run(PROGRAM, "status", "--json", "--data", self.folder / "data")
        assert status.get("receipts", self.sent) == self.sent, status["receipts"]
        return status["memory_bytes"], self.sent


def row(name, measured, floor=None, digits=2):
    beside = "" if floor is None else f"{floor:10.{digits}f}"
    print(f"{name:<56}{measured:10.{digits}f}{beside}", flush=True)


def bytes_a_receipt(before, after):
    return max(0, after[0] - before[0]) / (after[1] - before[1])


def measure_light_load(rig):
    light = rig.load(LIGHT, 4)
    floor = rig.floor("durable", rig.folder / "appended", STORED_BYTES, LIGHT, 1.5)
    print(f"At {LIGHT} a second, beside a bare round trip with a write and fdatasync")
    row("  command to result, p50 (ms)", light["p50_ms"], floor["p50_ms"])
    row("  command to result, p99 (ms)", light["p99_ms"], floor["p99_ms"])
    row("  server CPU a command (us)", light["cpu_us"], floor["cpu_us"], 0)


def measure_steady_load(rig):
    steady = rig.load(STEADY, 2)
    floor = rig.floor("sends", CONNECTIONS, ANSWER_BYTES, STEADY, 0.5)
    print(f"At {STEADY} a second, beside a bare send for each")
    row("  command to result, p50 (ms)", steady["p50_ms"])
    row("  command to result, p99 (ms)", steady["p99_ms"])
    row("  server CPU a command (us)", steady["cpu_us"], floor["send_us"], 1)


def measure_peak(rig):
    peak = rig.load(0, 5)
    floor = rig.floor("sends", CONNECTIONS, WINDOW * ANSWER_BYTES, STEADY, 0.5)
    print(f"With {WINDOW} unanswered on each connection, beside a bare send for each {WINDOW}")
    row("  commands a second", peak["per_second"], digits=0)
    row("  command to result, p50 (ms)", peak["p50_ms"], digits=0)
    row("  server CPU a command (us)", peak["cpu_us"], floor["send_us"] / WINDOW, 1)


def main():
    with tempfile.TemporaryDirectory(prefix="marchland-") as folder:
        rig = Rig(folder)
        with rig.serving():
            rig.load(0, 0)  # which creates the players
        print(f"{f'{CONNECTIONS} connections':<56}{'measured':>10}{'floor':>10}")
        with rig.serving():
            new = rig.memory()
            measure_light_load(rig)
            measure_steady_load(rig)
            rig.load(0, 0.5)  # so that the queues have grown already
            before = rig.memory()
            measure_peak(rig)
            after = rig.memory()
        with rig.serving():
            restarted = rig.memory()
        print("Resident memory for a receipt (bytes)")
        row("  as that load added them", bytes_a_receipt(before, after),
            digits=0)
        row("  after a restart", bytes_a_receipt(new, restarted), digits=0)


if __name__ == "__main__":
    main()
