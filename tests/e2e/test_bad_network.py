"""Both client libraries play through 200 ms of delay, jitter and dropped connections."""
import contextlib
import time

import harness
from client_programs import LUA, ClientTest

COMMANDS, CUTS = 50, 3
LAST_VIEW = [COMMANDS % 20, 0, COMMANDS % 20 + 15, 31]
RULES = """
local ml = require("marchland")
ml.entity("player", { sent = "int" })
ml.entity("army", { step = { "int", see = "all" }, secret = "int" })
ml.march("walk", { speed = 40, on_arrive = function(army)
  if army.step % 3 == 0 then army:remove() else army.secret = army.step end
end })
ml.command("send", { args = { step = "int" }, run = function(player, args)
  local function anywhere() -- but not near the edge of the last view, where either answer is right
    return { x = ({ 1, 16, 19, 40 })[math.random(4)], y = math.random(0, 31) }
  end
  player.sent = player.sent + 1
  ml.spawn("army", { at = anywhere(), owner = player, step = args.step }):march("walk", anywhere())
  return args.step
end })
ml.query("since", { args = { step = "int" }, run = function(player, args)
  return player.sent >= args.step and args.step or 0
end })
"""


def summarise(view):
    def declared(fields):
        return {key: fields[key] for key in ("name", "sent", "step", "secret") if key in fields}
    return {entity["id"]: (entity.get("x"), entity.get("y"), declared(entity["fields"]))
            for entity in view}


class BadNetwork(ClientTest):
    def test_each_ends_in_the_servers_view_with_every_command_run_once(self):
        server = self.serve(self.game({"rules/main.lua": RULES}), "--tcp-port", 0)
        web, tcp = self.relays(server, delay=0.2, jitter=0.1)
        players = {
            "js": self.launch("node", "tests/clients/play.mjs", server.url,
                              f"http://127.0.0.1:{web.port}", "js", COMMANDS),
            "lua": self.launch(*LUA, "tests/clients/play.lua", tcp.port, "lua", COMMANDS),
        }

        def all_report(check, what):
            harness.wait_for(lambda: all(check(latest()) for latest in players.values()), what)
        for cut in range(CUTS):
            all_report(lambda report: report["connections"] > cut and report["view"], "logins")
            time.sleep(0.15 + 0.15 * cut)  # so that commands, and then results, are on their way
            web.cut()
            tcp.cut()
        all_report(lambda report: report["connections"] > CUTS, "logins")
        all_report(lambda report: len(report["results"]) == COMMANDS, "every result")
        all_report(lambda report: len(report["answers"]) == COMMANDS, "every answer")
        harness.wait_for(lambda: not server.status()["marches"], "the armies to halt")

        for name, latest in players.items():
            with self.subTest(name):
                self.check_report(server, name, latest)

    def check_report(self, server, name, latest):
        player, = (found for found in server.eval("ml.find('player')") if found["name"] == name)
        truth = {player["id"]: (None, None, {"name": name, "sent": COMMANDS})}
        for army in server.eval("ml.find('army')"):
            own = army["owner"] == player["id"]
            if own or LAST_VIEW[0] <= army["x"] <= LAST_VIEW[2]:
                fields = {key: army[key] for key in ("step", "secret")[:1 + own]}
                truth[army["id"]] = army["x"], army["y"], fields
        with contextlib.suppress(AssertionError):  # the comparison below says more
            harness.wait_for(lambda: summarise(latest()["view"]) == truth)
        report = latest()
        self.assertEqual(truth, summarise(report["view"]))
        self.assertEqual(COMMANDS, player["sent"])
        self.assertEqual(list(range(1, COMMANDS + 1)), sorted(report["results"]))
        self.assertEqual(list(range(1, COMMANDS + 1)), sorted(report["answers"]))
        self.assertEqual(COMMANDS, report["shown_at_once"])
