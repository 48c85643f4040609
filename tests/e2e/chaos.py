"""Abusive rules, strangers, kills and reloads in a seeded order, while honest players pay."""
import contextlib
import http.server
import itertools
import json
import random
import re
import signal
import socket
import subprocess
import threading
from pathlib import Path

import abuses
import harness
import ledger
import test_services

MAX_CONNECTIONS = 60
SETTINGS = "tick_ms = 50, limits = { instructions_per_tick = 25000000 }"
PAYMENTS = """
local ml = require("marchland")
ml.entity("vault", { gold = "int" })
ml.on("world_created", function() ml.spawn("vault") end)
ml.service("grant", { args = { gold = "int>0" }, run = function(args)
  ml.find("vault")[1]:add("gold", args.gold)
  ml.emit("granted", { gold = args.gold })
end })
"""
ABUSES = {"crowd": 4000, "report": 100, "fork": 1, "shout": 4000, "hoard": 2000, "sale": 3000,
          "stall": 30, "swell": 8}


class Webhook(http.server.BaseHTTPRequestHandler):
    """Takes only small batches, and is now and then unwell."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = 413 if len(body) > 50000 else 503 if next(self.server.posts) % 7 == 3 else 204
        if status == 204:
            self.server.granted.update(map(int, re.findall(rb'"gold":(\d+)', body)))
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *args):
        pass


class Chaos:
    def __init__(self, case, seed):
        self.rng, self.versions = random.Random(seed), itertools.count(1)
        self.accounts = [ledger.Account(name) for name in ledger.PLAYERS]
        self.grants, self.acknowledged, self.peak_bytes = 0, set(), 0
        self.sockets = case.enterContext(contextlib.ExitStack())
        self.hook = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Webhook)
        self.hook.posts, self.hook.granted = itertools.count(), set()
        threading.Thread(target=self.hook.serve_forever, daemon=True).start()
        case.addCleanup(self.hook.server_close)
        case.addCleanup(self.hook.shutdown)
        key, self.switch = case.folder() / "key", case.folder() / "switch"
        key.write_text(test_services.SECRET)
        self.game = case.game({**ledger.files(), "rules/abuses.lua": abuses.RULES,
                               "rules/payments.lua": PAYMENTS}, settings=SETTINGS)
        self.server = case.serve(
            self.game, "--service-keys", key, "--max-connections", MAX_CONNECTIONS,
            "--webhook", f"http://127.0.0.1:{self.hook.server_port}/",
            env={**ledger.with_faults(self.switch), "no_proxy": "127.0.0.1"})

    def acts(self):
        return [*(lambda how=how: self.abuse(how) for how in ABUSES), self.kill, self.kill,
                self.restart, self.reload, self.reload, self.crowd_the_door, self.fill_the_disk,
                self.pause, self.switch_off]

    def command(self, name, **args):
        """As the abuser, who then reads no more."""
        client = self.server.login("cao")
        harness.wait_for(lambda: client.command(name, **args)["ok"], f"{name} to be taken")

    def abuse(self, how):
        if how == "crowd":
            self.command("disperse")
        self.command("abuse", how=how, count=ABUSES[how])

    def note_memory(self):
        status = Path(f"/proc/{self.server.process.pid}/status").read_text()
        self.peak_bytes = max(self.peak_bytes, int(re.search(r"VmHWM:\s*(\d+)", status)[1]) << 10)

    def restart(self, number=signal.SIGTERM):
        self.note_memory()
        status = self.server.stop(number)
        assert number == signal.SIGKILL or status == 0, self.server.log()
        self.sockets.close()
        ledger.check_acknowledged(self.server.start(), self.accounts)

    def kill(self):
        self.restart(signal.SIGKILL)

    def reload(self):
        harness.write_files(self.game, ledger.files(next(self.versions)))
        self.server.process.send_signal(signal.SIGHUP)

    def crowd_the_door(self):
        for _ in range(2 * MAX_CONNECTIONS):
            stranger = self.sockets.enter_context(
                socket.create_connection(("127.0.0.1", self.server.port)))
            with contextlib.suppress(ConnectionError):
                stranger.sendall(self.rng.choice([
                    b"", b"GET / HT", self.rng.randbytes(200),
                    b"GET / HTTP/1.1\r\nHost: a\r\n\r\n"
                    b"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 5\r\n\r\nhello"]))
        assert self.server.get("/healthz")[0] == 200

    def wait_until_ready(self):
        harness.wait_for(lambda: self.server.get("/readyz")[0] == 200, "the server to be ready")

    def fill_the_disk(self):
        before = self.server.log().count("the store is failing")
        self.switch.write_text("w")
        harness.wait_for(lambda: self.server.log().count("the store is failing") > before)
        # It turns inputs away only from its next tick, and must not seem ready until then.
        harness.wait_for(lambda: self.server.get("/readyz")[0] == 503, "the server to be unready")
        self.switch.write_text("")

    def admin(self, *args):
        harness.wait_for(lambda: self.server.admin(*args).returncode == 0, f"{args} to work")

    def pause(self):
        self.admin("pause")
        self.admin("purge", "fork")
        self.admin("enable", "fork")
        self.admin("resume")

    def switch_off(self):
        self.admin(self.rng.choice(["disable", "enable"]), self.rng.choice(["report", "crowd"]))

    def grant(self):
        """Grant n is of n gold. Those with no answer yet are sent again."""
        self.grants += 1
        for gold in set(range(1, self.grants + 1)) - self.acknowledged:
            status, body = test_services.call(self.server, f"order-{gold}", {"gold": gold})
            assert status in (200, 503), body
            if status == 200:
                self.acknowledged.add(gold)

    def step(self, act):
        self.wait_until_ready()
        clients = ledger.play(self.server, self.accounts, self.rng.uniform(0.1, 0.4), lambda: None)
        self.grant()
        act()
        for client, account in zip(clients, self.accounts):
            ledger.hear_all(client, account, 0.01)
            client.close()
        self.note_memory()

    def check_books(self):
        """With the abuses still going on, every army comes home and every event is delivered."""
        self.wait_until_ready()
        harness.wait_for(lambda: self.grant() or len(self.acknowledged) == self.grants)
        ledger.settle_up(self.server, self.accounts)
        harness.wait_for(lambda: self.server.eval('#ml.find("army")') == 0, "the armies")
        assert self.server.eval('ml.find("vault")[1].gold') == sum(self.acknowledged)
        harness.wait_for(lambda: self.hook.granted == self.acknowledged, "the webhook")
        self.note_memory()

    def replay(self):
        """Gives the last state hash, once the store and two replays agree on it."""
        assert self.server.stop() == 0, self.server.log()
        stored = json.loads(harness.output("verify", self.server.data, "--json"))["state_hash"]
        for workers in (1, 4):
            printed = subprocess.check_output(  # it may take as long as the run did
                [harness.MARCHLAND, "replay", f"--workers={workers}", "--data", self.server.data],
                text=True)
            assert f"gave the recorded state; the last hash is {stored}" in printed, printed
        return stored


def run(case, rounds, seed, progress=lambda chaos: None, most_acts=None):
    """A round has every act, or the first `most_acts`, in an order that the seed gives."""
    chaos = Chaos(case, seed)
    for _ in range(rounds):
        acts = chaos.acts()
        chaos.rng.shuffle(acts)
        for act in acts[:most_acts]:
            chaos.step(act)
        progress(chaos)
    chaos.check_books()
    return chaos
