"""The protocol on a real server: HTTP, logins, views, both encodings, limits and bad frames."""
import gzip
import json
import socket
import struct
import unittest

import jwt
import websockets

import harness

RULES = """
local ml = require("marchland")
ml.entity("player", { count = "int", essay = "string" })
ml.entity("mine", { stock = { "int", see = "all" }, sign = { "string", see = "all" } })
ml.entity("army", { troops = { "int", see = "team", default = 7 } })
ml.march("go", { speed = 2 })
ml.on("world_created", function() ml.spawn("mine", { at = { x = 30, y = 20 }, stock = 9 }) end)
ml.on("break", function() error("as planned") end)
ml.command("go", { args = { to = "tile" }, run = function(player, args)
  local army = ml.spawn("army", { at = { x = 1, y = 1 }, owner = player })
  army:march("go", args.to)
  return army.id
end })
ml.command("count", { args = { by = "int>0?" }, run = function(player, args)
  player.count = player.count + (args.by or 1)
  return player.count
end })
ml.command("echo", { args = { value = "any" }, run = function(_, args) return args.value end })
ml.command("essay", { run = function() return ("x"):rep(50000) end })
ml.command("blurt", { run = function() error("the vault holds 4711") end })
ml.command("break", { run = function() ml.after(0, "break") end })
"""
WHOLE = {"op": "view", "rect": [0, 0, 47, 31]}


def entering(kind):
    return lambda sync: any(each["kind"] == kind for each in sync.get("enter", []))


def entered(client, kind):
    sync = client.expect("sync", entering(kind))
    return next(each for each in sync["enter"] if each["kind"] == kind)


class TcpClient:
    def __init__(self, server, receive_bytes=None):
        port = harness.wait_for(lambda: server.printed().partition("tcp on ")[2]).split(":")[1]
        self.socket = socket.socket()
        if receive_bytes:
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_bytes)
        self.socket.settimeout(harness.PATIENCE_SECONDS)
        self.socket.connect(("127.0.0.1", int(port)))
        self.file = self.socket.makefile("rb")

    def close(self):
        self.file.close()
        self.socket.close()

    @staticmethod
    def frame(message):
        payload = json.dumps(message).encode() if isinstance(message, dict) else message
        return struct.pack(">I", len(payload)) + payload

    def send(self, *messages):
        self.socket.sendall(b"".join(map(self.frame, messages)))

    def read(self):
        return self.file.read(struct.unpack(">I", self.file.read(4))[0])

    def expect(self, op):
        while (message := json.loads(self.read()))["op"] != op:
            pass
        return message


class Gateway(harness.TestCase):
    def start(self, *flags, **options):
        return self.serve(self.game({"rules/main.lua": RULES}), *flags, **options)

    def tcp(self, server, **options):
        client = TcpClient(server, **options)
        self.addCleanup(client.close)
        return client

    def assert_closed(self, client, code, reason):
        self.assertEqual(client.expect("error")["error"]["code"], reason)
        with self.assertRaises(websockets.ConnectionClosed) as caught:
            client.expect("nothing")
        self.assertEqual(caught.exception.rcvd.code, code)

    def test_serves_the_viewer_and_the_map_with_no_login(self):
        server = self.start(dev=False)
        status, headers, body = server.get("/")
        self.assertEqual((status, headers["Content-Type"]), (200, "text/html; charset=utf-8"))
        self.assertEqual(body, (harness.ROOT / "src/web/index.html").read_bytes())
        self.assertEqual(server.get("/", {"If-None-Match": headers["ETag"]})[0], 304)
        about = json.loads(server.get("/map.json")[2])
        self.assertEqual((about["shape"], about["stagger"]), ("hex", "odd_rows"))
        tiles = gzip.decompress(server.get("/terrain.bin", {"Accept-Encoding": "gzip"})[2])
        self.assertEqual([about["terrains"][tile]["name"] for tile in tiles], ["plain"] * 48 * 32)
        for path in "/nothing", "/../lua/marchland/init.lua", "/%2e%2e/host/main.c":
            self.assertIn(server.get(path)[0], (403, 404))

    def test_refuses_dev_login_and_spectators_unless_asked_for(self):
        client = self.start(dev=False).connect()
        for message in {"op": "login", "name": "li"}, {"op": "login", "spectate": True}, WHOLE:
            client.send(message)
            self.assertEqual(client.expect("error")["error"]["code"], "unauthorized")

    def test_keeps_a_fault_s_text_from_players_unless_under_dev(self):
        self.assertIn("4711", self.start().login("li").command("blurt")["error"]["message"])
        keys, secret = self.folder(), "0123456789abcdef" * 2
        harness.write_files(keys, {"login.key": secret})
        server = self.start("--token-keys", keys, dev=False)
        client = server.connect()
        client.send({"op": "login", "token": jwt.encode({"sub": "li", "exp": 2**32}, secret)})
        error = client.command("blurt")["error"]
        self.assertEqual(error["code"], "error")
        self.assertNotIn("4711", error["message"])
        server.wait_for_log("4711")
        self.assertIn("by", client.command("count", by=0)["error"]["message"])

    def test_checks_origins(self):
        server = self.start("--origin", "https://game.example")
        for origin in server.url, "https://game.example", None:
            server.connect(origin=origin).login("li")
        for origin in "https://other.example", "null", server.url + ".example", "http://127.0.0.1":
            with self.assertRaises(websockets.InvalidStatusCode) as caught:
                server.connect(origin=origin)
            self.assertEqual(caught.exception.status_code, 403)

    def test_shows_each_client_its_own_view(self):
        server = self.start()
        li, wu, guest = server.login("li"), server.login("wu"), server.connect()
        guest.send({"op": "login", "spectate": True})
        for client in wu, guest:
            client.send(WHOLE)
            self.assertEqual(entered(client, "mine")["fields"], {"stock": 9, "sign": ""})
        result = li.command("go", to={"x": 40, "y": 1})
        self.assertTrue(any(map(entering("army"), li.received)), "the sync comes first")
        own = entered(li, "army")
        self.assertEqual((own["id"], own["fields"]["troops"]), (result["value"], 7))
        for client in wu, guest, server.login("late"):
            client.send(WHOLE)
            army = entered(client, "army")
            self.assertEqual(army["fields"], {"state": "moving", "mission": "go"})
            self.assertEqual(army["plan"]["start"] + army["plan"]["points"][-1][2],
                             own["plan"]["start"] + 19500)
        self.assertEqual(guest.command("count")["error"]["code"], "unauthorized")

        server.eval('ml.find("mine")[1].stock = 5')
        self.assertEqual(wu.expect("sync", lambda m: "update" in m)["update"][0]["fields"],
                         {"stock": 5})
        wu.send({"op": "view"})
        self.assertEqual(len(wu.expect("sync", lambda m: "leave" in m)["leave"]), 2)

    def test_a_second_login_takes_over(self):
        server = self.start()
        first = server.login("li")
        first.command("count", "once")
        second = server.login("li")
        self.assert_closed(first, 4000, "replaced")
        self.assertEqual(entered(second, "player")["fields"]["count"], 1)
        self.assertEqual(second.command("count", "once")["value"], 1)

    def test_routes_notices_and_faults(self):
        server = self.start()
        li, wu = server.login("li"), server.login("wu")
        wu.send(WHOLE)
        entered(wu, "mine")
        server.eval(f'ml.notify(ml.get({li.player}), "yours", {{ 1 }});'
                    'ml.notify(ml.find("mine")[1], "seen"); ml.notify("everyone", "last")')
        for client, names in (li, ["yours", "last"]), (wu, ["seen", "last"]):
            self.assertEqual([client.expect("notice")["name"] for _ in names], names)
        li.command("break")
        self.assertIn("as planned", wu.expect("fault")["message"])

    def test_explains_bad_frames_and_carries_on(self):
        client = self.start().login("li")
        for frame, words in [
            ("", "not valid JSON"),
            ("[1]", 'an object with an "op"'),
            ('{"op":"veiw"}', 'Did you mean "view"'),
            ('{"op":"view","rect":[1,2]}', '"rect" must be'),
            ('{"op":"pull","items":[7]}', '"items"'),
            ('{"op":"command","name":"count"}', 'needs an "id"'),
            ('{"op":"command","name":"count","id":"%s"}' % ("x" * 65), "1 to 64 bytes"),
            ('{"op":"login","name":"a\\nb"}', "control characters"),
            ("[" * 60000, "nested"),
            (b"\xff\xfe", "UTF-8"),
            (b"\x00\x07\x05\x05", "malformed"),
            (b"\x00" + b"\x06\x01" * 9000 + b"\x00", "nested"),
        ]:
            client.send(frame)
            self.assertIn(words, client.expect("error")["error"]["message"])
        for number in "NaN", "1e999", "-1000", "1.5", "9007199254740993":
            frame = '{"args":{"by":%s},"op":"command","name":"count","id":"%s"}'
            client.send(frame % (number, number))
            self.assertIn("by", client.expect("result", id=number, ok=False)["error"]["message"])
        value = {"list": [], "map": {}, "big": 999999999999999, "text": '木"\n<b>'}
        self.assertEqual(client.command("echo", 7, value=value)["value"], value)
        self.assertEqual(client.command("count")["value"], 1)
        client.send("x" * 700000)
        self.assert_closed(client, 1009, "too_large")

    def test_speaks_both_forms_over_tcp(self):
        server = self.start("--tcp-port", 0)
        client = self.tcp(server)
        for byte in client.frame({"op": "login", "name": "li"}):
            client.socket.sendall(bytes([byte]))
        client.send(b"\x00\x07\x03\x05\x02op\x05\x07command"
                    b"\x05\x02id\x03\x0e\x05\x04name\x05\x05count")
        self.assertEqual(client.expect("result"), {"op": "result", "id": 7, "ok": True, "value": 1})
        client.socket.sendall(b"\xff\xff\xff\xff")
        self.assertEqual(client.expect("error")["error"]["code"], "too_large")
        self.assertEqual(client.file.read(), b"")

        binary = self.tcp(server)
        binary.send({"op": "login", "spectate": True, "encoding": "binary"}, WHOLE)
        while (message := binary.read())[0] == 0:
            pass
        self.assertIn(b"\x00\x3c\x28\x02", message)  # stands on (30, 20), with two fields

    def test_drops_a_client_that_never_reads(self):
        server = self.start("--tcp-port", 0)
        other, deaf = server.login("wu"), self.tcp(server, receive_bytes=4096)
        deaf.send({"op": "login", "name": "li"},
                  *({"op": "command", "id": n, "name": "essay"} for n in range(150)))
        self.assertTrue(other.command("count")["ok"])
        harness.wait_for(lambda: server.status()["gateway"]["dropped"] == 1, "it to be dropped")
        self.assertTrue(other.command("count")["ok"])

    def test_gives_a_slow_client_the_latest_state(self):
        server = self.start("--tcp-port", 0)
        slow, other = self.tcp(server, receive_bytes=4096), server.login("wu")
        slow.send({"op": "login", "name": "li"}, WHOLE,
                  *({"op": "command", "id": n, "name": "essay"} for n in range(20)))
        harness.wait_for(lambda: server.status()["gateway"]["commands"] == 20, "the commands")
        for _ in "ab":  # a tick later, so their results have made a backlog
            other.command("count")
        for stock in range(10, 15):
            server.eval(f'ml.find("mine")[1].stock = {stock}')
        other.command("count")
        stocks = []
        while 14 not in stocks:
            sync = slow.expect("sync")
            records = sync.get("enter", []) + sync.get("update", [])
            stocks += [each["fields"]["stock"] for each in records if each["kind"] == "mine"]
        self.assertLessEqual(set(stocks), {9, 14})

    def test_answers_a_flood_with_busy_and_runs_the_rest_once(self):
        server = self.start("--tcp-port", 0)
        client = self.tcp(server)
        client.send({"op": "login", "name": "li"})
        client.expect("welcome")
        client.send(*({"op": "command", "id": n, "name": "count"} for n in range(4500)))
        results = [client.expect("result") for _ in range(4500)]
        counts = [result["value"] for result in results if result["ok"]]
        self.assertEqual(counts, list(range(1, len(counts) + 1)))
        self.assertEqual({r["error"]["code"] for r in results if not r["ok"]}, {"busy"})
        self.assertEqual(sorted(result["id"] for result in results), list(range(4500)))

    def test_applies_each_command_once_while_areas_split(self):
        game = self.game({"rules/main.lua": RULES, "world.tmj": harness.open_map(96, 96)})
        server = self.serve(game, "--workers", 2)
        client = server.login("li")
        before = len(server.status()["areas"])
        ids = [client.order("go", to={"x": 90, "y": n % 90}) for n in range(1200)]
        armies = {client.expect("result", id=id)["value"] for id in ids}
        self.assertEqual(len(armies), 1200)
        self.assertEqual(server.eval('#ml.find("army")'), 1200)
        harness.wait_for(lambda: len(server.status()["areas"]) > before, "an area to split")

    def test_limits_connections(self):
        server = self.start("--max-connections", 2)
        first, _ = server.login("li"), server.login("wu")
        with self.assertRaises((websockets.InvalidHandshake, ConnectionError)):
            server.connect()
        first.close()
        harness.wait_for(lambda: server.status()["gateway"]["connections"] == 1, "a free place")
        server.login("li")

    def test_says_goodbye(self):
        server = self.start()
        client = server.login("li")
        self.assertEqual(server.stop(), 0)
        self.assert_closed(client, 1001, "shutdown")

    def test_bots_load_it_and_check_their_views(self):
        server = self.start()
        report = json.loads(harness.output(
            "bots", server.url, "--clients", 12, "--seconds", 4, "--warmup", 0.5, "--rate", 20,
            "--command", "go", "--view", "20x14", "--crowd", 4, "--samples", 1, "--data",
            server.data, "--reconnects", 5, "--json"))
        self.assertGreater(report["reconnects"], 0)
        self.assertEqual([group["clients"] for group in report["groups"]], [4, 2, 6])
        self.assertEqual(set(report["faults"].values()), {0})
        self.assertEqual(server.eval('#ml.find("player")'), 12)
        self.assertGreaterEqual(server.eval('#ml.find("army")'), report["results"]["ok"])
        refused = harness.run("bots", server.url, "--clients", 1, "--command", "og")
        self.assertEqual(refused.returncode, 1)
        self.assertIn('Did you mean "go"', refused.stderr)


if __name__ == "__main__":
    unittest.main()
