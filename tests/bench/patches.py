"""What a line of chat costs the gateway, sent whole and as a patch, to many clients over plain TCP.

Arguments: [CLIENTS [LINES]], of which the latter is the length of the chat."""
import os
import resource
import selectors
import socket
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
import harness  # noqa: E402
import wire  # noqa: E402

BRIEF = "BENCH_BRIEF" in os.environ
CLIENTS = int(sys.argv[1]) if sys.argv[1:] else 10 if BRIEF else 1000
LINES = int(sys.argv[2]) if sys.argv[2:] else 4000
WHOLE_ROUNDS, PATCH_ROUNDS = (1, 2) if BRIEF else (2, 12)
BURST = 20
LINE_BYTES = 100
AT_ONCE = 100  # clients that log in, so that few are behind at a time
RULES = f"""
local ml = require("marchland")
ml.entity("board", {{ chat = {{ "list string", see = "all", keep_last = {LINES} }} }})
ml.on("world_created", function()
  local chat = {{}}
  for n = 1, {LINES} do chat[n] = ("."):rep({LINE_BYTES} - 10) .. ("<%08d>"):format(n) end
  ml.spawn("board", {{ at = {{ x = 1, y = 1 }}, chat = chat }})
end)
ml.command("say", {{ args = {{ text = "string" }}, run = function(_, args)
  ml.find("board")[1]:append("chat", args.text)
end }})
"""


class Crowd:
    """Spectators of the board. Each line ends with a mark, which shows that it has come."""

    def __init__(self, case, encoding):
        self.server = case.serve(case.game({"rules/main.lua": RULES}, settings="tick_ms = 100"),
                                 "--tcp-port", 0, "--gateway-threads", 1)
        self.speaker, self.links, self.last = self.server.login("speaker"), [], LINES
        self.buffer = bytearray(1 << 20)
        address = ("127.0.0.1", wire.port_of(self.server, "tcp"))
        while len(self.links) < CLIENTS:
            links = [case.enterContext(socket.create_connection(address))
                     for _ in range(min(AT_ONCE, CLIENTS - len(self.links)))]
            self.ask(links, self.mark(), {"op": "login", "spectate": True, "encoding": encoding},
                     {"op": "view", "rect": [0, 0, 9, 9]})
            self.links += links

    def mark(self):
        return f"<{self.last:08}>"

    def ask(self, links, answer, *messages):
        """Sends these on each link, and reads each up to the answer. Returns the bytes read."""
        total, tails = 0, dict.fromkeys(links, b"")
        with selectors.DefaultSelector() as waiting:
            for link in links:
                link.sendall(b"".join(map(wire.prefixed, messages)))
                waiting.register(link, selectors.EVENT_READ)
            while waiting.get_map():
                ready = waiting.select(harness.PATIENCE_SECONDS)
                assert ready, f"a client was not sent {answer}"
                for link in (key.fileobj for key, _ in ready):
                    size = link.recv_into(self.buffer)
                    assert size, "the server dropped a client"
                    total += size
                    tails[link] = (tails[link] + self.buffer[max(size - 99, 0):size])[-99:]
                    if answer.encode() in tails[link]:
                        waiting.unregister(link)
        return total

    def measure(self, rounds, burst):
        """The bytes for each client, and the gateway's CPU ms for all, for each line."""
        before, size = self.server.status()["gateway"]["cpu_ms"], 0
        for _ in range(rounds):
            for _ in range(burst):
                self.last += 1
                assert self.speaker.command("say", text=self.mark().rjust(LINE_BYTES, "."))["ok"]
            size += self.ask(self.links, self.mark())
        lines = rounds * burst
        return size / lines / CLIENTS, (self.server.status()["gateway"]["cpu_ms"] - before) / lines


def compare(case, encoding):
    crowd = Crowd(case, encoding)
    whole = crowd.measure(WHOLE_ROUNDS, 1)
    crowd.ask(crowd.links, "pong", {"op": "enable", "features": ["patch"]}, {"op": "ping"})
    patches = crowd.measure(PATCH_ROUNDS, 1)
    bursts = crowd.measure(WHOLE_ROUNDS * 2, BURST)
    for name, (size, cpu_ms) in (("whole", whole), ("patches", patches),
                                 (f"patches, {BURST} lines at a time", bursts)):
        print(f"{encoding + ', ' + name:38} {size:8.0f} B {size / whole[0]:8.5f}"
              f" {cpu_ms:8.2f} ms {cpu_ms / max(whole[1], 1):8.4f}")
    assert whole[0] > LINES * LINE_BYTES, "the whole values were not whole"
    assert max(patches[0], bursts[0]) < 3 * LINE_BYTES, "the patches were too large"


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_NOFILE, (CLIENTS + 100,
                                                resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    print(f"For a line of {LINE_BYTES} bytes, in a chat of {LINES} that {CLIENTS} clients hold: the"
          " bytes to each and the gateway's CPU, with their ratios to whole values")
    for form in "json", "binary":
        case = harness.TestCase()
        try:
            compare(case, form)
        finally:
            case.doCleanups()
