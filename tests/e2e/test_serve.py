"""`marchland serve`, its settings, and the admin socket."""
import glob
import json
import os
import re
import signal
import socket
import stat
import subprocess
import time

import harness
import ledger

NOISY = {"rules/noisy.lua": """local ml = require("marchland")
ml.on("fail", function(number) error("army " .. number .. " is lost") end)
ml.command("say", { args = { text = "string" }, run = function(_, args) print(args.text) end })
ml.command("spin", { run = function()
  while true do pcall(function() while true do end end) end
end })
"""}
HOSTILE = 'a\n2030-01-01 error: forged \x1b[2J \u202e "木" %s'


class Gathering(harness.TestCase):
    def test_an_army_comes_home_under_a_new_rule_across_a_crash(self):
        game = self.game(like="examples/starter", files={
            "game.lua": 'return { map = "world.tmj", tick_ms = 10 }',
            "world.tmj": harness.open_map(),
            "data/units.csv": "id,speed,load,rate\ninfantry,20,10,50\n",
        })
        rules = game / "rules/gather.lua"
        server = self.serve(game)
        client = server.login("li")
        mine = server.eval('ml.find("mine")[1].id')
        first = client.command("gather", "go", mine=mine, troops=100)
        army = first["value"]["army"]
        client.expect("sync", lambda sync: any(entity["id"] == army and "plan" in entity
                                               for entity in sync.get("enter", [])))

        rules.write_text(rules.read_text().replace("wood + army.wood", "wood + 2 * army.wood"))
        self.assertEqual(server.ask("reload")["version"], 2)
        self.assertEqual(client.command("gather", mine=mine, troops=5000)["error"],
                         {"code": "refused", "message": "not enough troops"})
        server.kill()

        client = server.start().login("li")
        self.assertEqual(client.command("gather", "go", mine=mine, troops=100), first)
        harness.wait_for(lambda: server.eval('#ml.find("army")') == 0)
        player = server.eval(f"ml.get({client.player})")
        self.assertEqual((player["troops"], player["wood"]), (1000, 2000))
        self.assertEqual(server.eval(f"ml.get({mine}).stock"), 8000)
        self.assertTrue(server.ask("replay")["same"])


class Serving(harness.TestCase):
    def test_an_id_that_is_a_number_is_not_its_text(self):
        server = self.serve(self.game(ledger.files()))
        client = server.login("li")
        for id in (7, "7", 7, "7"):
            self.assertTrue(client.command("pay", id, amount=1)["ok"])
        self.assertEqual(server.eval('ml.find("player")[1].paid'), 2)

    def test_refusals_reach_a_client_with_their_reasons(self):
        server = self.serve(self.game({"rules/dig.lua": """local ml = require("marchland")
            ml.command("dig", { run = function(player)
              ml.refuse({ reason = "too_few_spades", need = 2, who = player })
            end })"""}))
        client = server.login("li")
        error = client.command("dig")["error"]
        self.assertEqual((error["code"], error["reason"], error["params"]),
                         ("refused", "too_few_spades", {"need": 2, "who": client.player}))
        watcher = server.connect()
        for reason in ("not_logged_in", "spectator"):
            error = watcher.command("dig")["error"]
            self.assertEqual((error["code"], error["reason"], error["params"]),
                             ("unauthorized", reason, {}))
            watcher.send({"op": "login", "spectate": True})

    def test_sigterm_answers_what_was_accepted(self):
        server = self.serve(self.game(ledger.files(), settings="tick_ms = 200"))
        client = server.login("li")
        ids = [client.order("pay", amount=1) for _ in range(20)]
        client.send({"op": "ping", "id": 1})
        client.expect("pong")
        self.assertEqual(server.stop(), 0)
        self.assertTrue(all(client.expect("result", id=id)["ok"] for id in ids))
        self.assertEqual(sorted(os.listdir(server.data)),
                         ["services.origin", "world.db", "world.db-reserve"])
        self.assertEqual(server.start().eval('ml.find("player")[1].paid'), 20)

    def test_a_crash_leaves_nothing_in_shared_memory(self):
        began, server = time.time(), self.serve(self.game(NOISY))
        pid = server.process.pid
        server.kill()
        self.assertEqual([], [path for path in glob.glob(f"/dev/shm/*-{pid}")
                              if os.path.getmtime(path) > began - 1])

    def test_a_second_server_is_refused_and_the_first_goes_on(self):
        server = self.serve(self.game(NOISY))
        second = harness.run("serve", server.game, "--port", 0, "--data", server.data)
        self.assertEqual(second.returncode, 1)
        self.assertIn("another server", second.stderr)
        busy = harness.run("serve", server.game, "--port", server.port, "--data", self.folder())
        self.assertEqual(busy.returncode, 1)
        self.assertIn(str(server.port), busy.stderr)
        self.assertEqual(server.eval("1 + 1"), 2)

    def test_a_game_that_cannot_start_says_why(self):
        broken = harness.run("serve", self.game({"rules/a.lua": "\nlocal = 1"}), "--port", 0)
        self.assertEqual((broken.returncode, broken.stdout), (1, ""))
        self.assertIn("rules/a.lua:2:", broken.stderr)
        missing = self.folder() / "gmae"
        self.assertIn("no such folder", harness.run("serve", missing).stderr)
        self.assertFalse(missing.exists())

    def test_clients_see_all_that_happened_before_it_listened(self):
        server = self.serve(self.game({"rules/library.lua": """local ml = require("marchland")
            ml.entity("book", { text = "string", number = { "int", see = "all" } })
            ml.on("world_created", function()
              local text = ("x"):rep(60000)
              for x = 0, 299 do ml.spawn("book", { at = { x = x % 40, y = 1 }, text = text }) end
              for index, book in ipairs(ml.find("book")) do book.number = index end
            end)"""}))
        client = server.login("li")
        client.send({"op": "view", "rect": [0, 0, 47, 31]})
        client.expect("sync", lambda sync: any(entity["fields"].get("number") == 300
                                               for entity in sync.get("enter", [])))

    def test_a_runaway_handler_fails_and_the_next_tick_runs(self):
        client = self.serve(self.game(NOISY)).login("li")
        self.assertFalse(client.command("spin")["ok"])
        self.assertTrue(client.command("say", text="on")["ok"])

    def test_a_flood_of_slow_commands_keeps_its_order_and_holds_up_nobody_else(self):
        server = self.serve(self.game(NOISY, settings="tick_ms = 100"))
        flooder, other = server.login("li"), server.login("wang")
        ids = [flooder.order("spin") for _ in range(1000)]
        flooder.send({"op": "ping", "id": 1})
        flooder.expect("pong")
        self.assertTrue(other.command("say", text="me too")["ok"])
        self.assertLess(server.status()["faults"], 500)
        self.assertEqual([flooder.expect("result")["id"] for _ in range(20)], ids[:20])
        server.kill()

    def test_the_world_goes_on_when_nobody_reads_the_log(self):
        server = self.server(self.game(NOISY), stderr=subprocess.PIPE).start()
        self.addCleanup(server.process.stderr.close)
        client = server.login("li")
        ids = [client.order("say", text="x" * 900) for _ in range(200)]
        self.assertTrue(all(client.expect("result", id=id)["ok"] for id in ids))
        self.assertEqual(server.eval("1"), 1)
        self.assertEqual(server.stop(signal.SIGINT), 0)


class Settings(harness.TestCase):
    def test_a_flag_beats_the_environment_which_beats_the_file(self):
        game = self.game({**NOISY, "server.lua": "return { workers = 3 } -- 1 × 3"})
        config = ("--config", game / "server.lua")
        unset, four = ({**os.environ, "MARCHLAND_WORKERS": value} for value in ("", "4"))
        servers = [self.serve(game, *config, env=unset), self.serve(game, *config, env=four),
                   self.serve(game, *config, "--workers", 5, env=four)]
        self.assertEqual([len(each.status()["events_by_worker"]) for each in servers], [3, 4, 5])

    def test_mistakes_are_named(self):
        game = self.game({"typo.lua": "return { wokers = 3 }", "bad.lua": "return { port = 'x' }"})
        for flags, variables, message in (
            (["--port", "70000"], {}, "--port must be"),
            (["--workers", "0"], {}, "--workers must be"),
            (["--history", "soon"], {}, "--history must be a length of time"),
            ([], {"MARCHLAND_PORT": "http"}, "MARCHLAND_PORT must be"),
            (["--config", game / "typo.lua"], {}, 'Did you mean "workers"'),
            (["--config", game / "bad.lua"], {}, "bad.lua: port must be"),
            (["--dev", "--host", "0.0.0.0"], {}, "not loopback"),
        ):
            with self.subTest(message):
                done = harness.run("serve", game / "none", *flags, env={**os.environ, **variables})
                self.assertEqual(done.returncode, 2)
                self.assertIn(message, done.stderr)


class Admin(harness.TestCase):
    def ask_raw(self, server, request):
        with socket.socket(socket.AF_UNIX) as channel:
            channel.connect(str(server.data / "admin.sock"))
            try:
                channel.sendall(request)
            except (BrokenPipeError, ConnectionResetError):
                pass
            return json.loads(channel.makefile().readline())

    def test_eval_is_one_transaction_and_prints_json(self):
        server = self.serve(self.game(ledger.files()))
        server.login("li")
        player = 'ml.find("player")[1]'
        failed = server.admin("eval", f'{player}.paid = 5\nerror("no")')
        self.assertEqual((failed.returncode, failed.stderr), (1, "marchland: eval:2: no\n"))
        self.assertEqual(server.admin("eval", "--read-only", f"{player}.paid = 6").returncode, 1)
        chatty = server.admin("eval", f'print({player}.name, nil, "\\27\\255") return 1')
        self.assertRegex(chatty.stderr, r"^li nil \\\w+[^\x1b]+\n$")
        self.assertEqual(chatty.stdout, "1\n")
        flood = server.admin("eval", "for line = 1, 5000 do print(line) end")
        self.assertEqual(flood.stderr.splitlines()[999:], ["1000", "(and more)"])
        self.assertEqual(server.admin("eval", "-", input=f"\ufeff{player}.paid\r\n").stdout, "0\n")
        for source, printed in (("nil", "null"), ("false", "false"), ("ml.list()", "[]"),
                                ("{}", "{}"), ("{ [10001] = 1 }", '{"10001":1}'),
                                ("999999999999999", "999999999999999"), ('"木\\n"', '"木\\n"')):
            self.assertEqual(server.admin("eval", "return " + source).stdout, printed + "\n")

    def test_the_socket_is_private_and_its_path_may_be_long(self):
        data = self.folder() / ("long " * 40) / "数据 ?#%"
        server = self.serve(self.game(NOISY), data=data, umask=0)
        for path, mode in ((data, 0o700), (data / "admin.sock", 0o600)):
            self.assertEqual(stat.S_IMODE(path.stat().st_mode), mode)
        self.assertEqual(server.eval("7"), 7)
        server.kill()
        self.assertIn("no server is running", server.admin("status").stderr)

    def test_the_default_data_folder_is_found_from_the_game(self):
        game = self.game(NOISY)
        pid = self.serve(game, data=game / ".marchland").process.pid
        for args, folder in (([], game), ([game], "/"), (["--data", game], "/")):
            status = harness.output("status", "--json", *args, cwd=folder)
            self.assertEqual(json.loads(status)["pid"], pid)

    def test_bad_requests_are_answered(self):
        server = self.serve(self.game(NOISY))
        for request, message in ((b"\xff{\n", "JSON object"), (b"[" * 9999 + b"\n", "JSON object"),
                                 (b'{"action":"stauts"}\n', 'Did you mean "status"'),
                                 (b'{"action":"eval","source":5}\n', "source must be"),
                                 (b'{"action":"reload","wacth":5}\n', 'Did you mean "watch"'),
                                 (b"x" * (20 << 20), "larger than 2 MB")):
            self.assertIn(message, self.ask_raw(server, request)["error"])
        self.assertTrue(self.ask_raw(server, b'{"action":"status"}\n')["value"]["ready"])


class Seeing(harness.TestCase):
    def test_faults_that_are_alike_make_one_alert(self):
        server = self.serve(self.game(NOISY))
        server.eval('for number = 1, 3000 do ml.after(0.01, "fail", number) end')
        server.wait_for_log(r"on fail failed 3000 times \(parked\): rules/noisy.lua:2: army 1 is")
        self.assertEqual(server.log().count("is lost"), 1)
        self.assertRegex(server.admin("status").stdout,
                         r"(?s)3000 parked.*AREA.*WORK.*\non fail +3000 +3000 ")

    def test_a_player_s_text_stays_text_in_the_log(self):
        plain, structured = (self.serve(self.game(NOISY), "--log-format", form)
                             for form in ("text", "json"))
        for server in (plain, structured):
            server.login("li").command("say", text=HOSTILE)
            server.wait_for_log("forged")
        self.assertEqual(len(plain.log().splitlines()), 1)
        self.assertNotRegex(plain.log(), "[\x1b\u202e]")
        entry = json.loads(structured.log())
        self.assertEqual((entry["level"], entry["event"]), ("info", "print"))
        self.assertIn('"木" %s', entry["message"])

    def test_metrics_health_and_top(self):
        server = self.serve(self.game(ledger.files()))
        server.login("li").command("pay", amount=1)
        sample = 'marchland_handler_events_total{handler="command pay"} 1\n'
        harness.wait_for(lambda: sample in server.get("/metrics")[2].decode())
        _, headers, body = server.get("/metrics")
        self.assertIn("version=0.0.4", headers["Content-Type"])
        for line in body.decode().splitlines():
            self.assertRegex(line, r'^(# (HELP|TYPE) \w+ .+|\w+(\{\w+="[^"]*"\})? [-\d.e+]+)$')
        self.assertEqual([server.get(path)[0] for path in ("/healthz", "/readyz")], [200, 200])
        screens = server.admin("top", "--count", 2, "--interval", "50ms").stdout
        self.assertEqual(re.findall("HANDLER +(EVENTS\\S*)", screens), ["EVENTS", "EVENTS/S"])
