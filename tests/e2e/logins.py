"""A game that counts how often each player comes online and leaves, and fails unless those pair."""
import contextlib
import json
import socket

import harness
import wire

RULES = {"rules/main.lua": """
local ml = require("marchland")
ml.entity("player", { arrivals = "int", logouts = "int", waves = "int", toil = "int" })
ml.on("player_login", function(player)
  if player.arrivals == player.logouts then player.arrivals = player.arrivals + 1 end
  if player.name == "pest" then ml.support.kick(player) end
end)
ml.on("player_logout", function(player)
  player.logouts = player.logouts + 1
  assert(player.logouts == player.arrivals and not player.online, "a logout with no login")
  for _ = 1, player.toil do end
end)
ml.command("wave", { run = function(player) player.waves = player.waves + 1 end })
ml.command("leave", { run = function(player) ml.support.kick(player) return "bye" end })
"""}
PLAYERS = """
local all = {}
for _, p in ipairs(ml.find("player")) do
  all[#all + 1] = ("%s %s %d %d"):format(p.account, p.online, p.arrivals, p.logouts)
end
return table.concat(all, ",")"""


def evaluate(server, source):
    """Straight through the admin socket, which is cheap enough to poll."""
    with socket.socket(socket.AF_UNIX) as link:
        link.settimeout(harness.PATIENCE_SECONDS)
        link.connect(str(server.data / "admin.sock"))
        link.sendall(json.dumps({"action": "eval", "source": source}).encode() + b"\n")
        with link.makefile() as lines:
            answer = json.loads(lines.readline())
    assert "value" in answer, answer
    return json.loads(answer["value"])


def players(server):
    """(online, arrivals, logouts) by account."""
    rows = (row.split() for row in evaluate(server, PLAYERS).split(",") if row)
    return {name: (online == "true", int(arrivals), int(logouts))
            for name, online, arrivals, logouts in rows}


def online(server):
    everyone = players(server)
    for name, (is_online, arrivals, logouts) in everyone.items():
        assert arrivals - logouts == is_online, (name, everyone[name])
    return {name for name, (is_online, *_) in everyone.items() if is_online}


def await_online(server, *names):
    try:
        harness.wait_for(lambda: online(server) == set(names))
    except AssertionError as error:
        raise AssertionError(f"{error}: {sorted(online(server))}, not {sorted(names)}") from None


def ask_login(case, server, name, *behind):
    """Sends a login on a new WebSocket, and does not wait."""
    link = case.enterContext(contextlib.closing(wire.Connection(server.port))).upgrade()
    return link.send(b"".join(map(wire.frame, ({"op": "login", "name": name}, *behind))))


def log_in(case, server, name):
    """An edge answers `busy` until it is in touch with a primary again."""
    link = ask_login(case, server, name)

    def welcomed():
        while (frame := link.frame())[0] == wire.PING:
            pass
        answer = json.loads(frame[1])
        if answer["op"] != "welcome":
            case.assertEqual("busy", answer["error"]["code"])
            link.send(wire.frame({"op": "login", "name": name}))
        return answer["op"] == "welcome"
    harness.wait_for(welcomed, "a welcome")
    return link


def farewell(link):
    """Reads to the end. Gives the messages that came, and the close code."""
    messages = []
    while (frame := link.frame())[0] != wire.CLOSE:
        if frame[0] == wire.TEXT:
            messages.append(json.loads(frame[1]))
    return messages, int.from_bytes(frame[1][:2], "big")


def ending(link):
    """The codes of the errors that came, and then the close code."""
    messages, code = farewell(link)
    return [message["error"]["code"] for message in messages if message["op"] == "error"] + [code]


def check_history(case, server):
    case.assertEqual(0, evaluate(server, "#ml.parked()"))
    case.assertIn("every tick gave the recorded state",
                  harness.output("replay", "--data", server.data))
