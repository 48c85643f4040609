"""A primary and its edges, on a real NATS server."""
import json
import re
import shutil
import time
import unittest

import credentials
import databases
import harness
import jwt
import nodes
import relay
import websockets

SECRET = "hush4711" * 4  # must never be shown
RULES = """
local ml = require("marchland")
ml.entity("player", { said = "int" })
ml.entity("stone", { text = { "string", see = "all" } })
ml.entity("ballast", { text = "string" })
ml.command("carve", {
  args = { text = "string" },
  run = function(player, args)
    player.said = player.said + 1
    ml.spawn("stone", { at = { x = 3, y = 3 }, text = %s .. args.text })
    ml.notify(ml.find("player")[1], "carved", { count = player.said })
    return player.said
  end,
})
"""
BALLAST = 'for i = 1, 40 do ml.spawn("ballast", { text = ("%06d"):format(i):rep(6000) }) end'


def rules(prefix=""):
    return {"rules/main.lua": RULES % json.dumps(prefix)}


def look(client):
    client.send({"op": "view", "rect": [0, 0, 20, 20]})
    return client


def await_stone(client, text):
    return client.expect("sync", where=lambda sync: any(
        record.get("fields", {}).get("text") == text for record in sync.get("enter", ())))


class Edges(nodes.TestCase):
    def test_an_edge_serves_as_the_primary_does(self):
        url, game, key = self.nats().url, self.game(rules()), self.folder() / "key"
        key.write_text(SECRET)
        early = self.node("edge", url, "--node", "west", "--admin-token", SECRET)
        early.launch()
        early.wait_for_log("holds no world yet")
        primary = self.primary(url, game)
        west, east = early.as_server(), self.edge(url, "--token-keys", key)

        li, wang = look(west.login("li")), east.connect()
        token = jwt.encode({"sub": "wang", "exp": time.time() + 600}, SECRET)
        wang.send({"op": "login", "token": token})
        self.assertEqual(1, look(wang).command("carve", text="one")["value"])
        stone = await_stone(li, "one")["enter"][-1]["id"]
        self.assertEqual({"count": 1}, li.expect("notice", name="carved")["data"])
        self.assertEqual("bad_argument", li.command("carve", text=5)["error"]["code"])
        orders = [li.order("carve", text="many") for _ in range(100)]
        self.assertEqual(list(range(1, 101)),
                         [li.expect("result", id=id)["value"] for id in orders])

        harness.write_files(game, rules("new "))
        primary.wait_for_log("version 2 is running")
        wang.command("carve", text="rules")
        await_stone(li, "new rules")

        li.send({"op": "admin", "id": "a", "action": "inspect", "args": {"entity": stone}})
        self.assertEqual("one", li.expect("result", id="a")["value"]["text"])
        li.send({"op": "admin", "id": "b", "action": "speed", "args": {"speed": 2}})
        wang.expect("clock", rate=2)

        again = east.login("li")
        self.assertEqual("replaced", li.expect("error")["error"]["code"])
        self.assertEqual(100, again.command("carve", orders[-1], text="many")["value"])
        direct = primary.login("li")
        self.assertEqual("replaced", again.expect("error")["error"]["code"])
        west.login("li")
        self.assertEqual("replaced", direct.expect("error")["error"]["code"])

        for path in ("/healthz", "/readyz", "/map.json", "/terrain.bin", "/"):
            self.assertEqual((200, primary.get(path)[2]), west.get(path)[::2])
        harness.wait_for(lambda: west.metric("commands_total") == 101, "the edge's metrics")
        harness.wait_for(lambda: primary.metric('node_connections{node="edge west"}') == 1)
        row = re.compile(r"\nwest +edge +\d+ +\d+ +1\n")
        harness.wait_for(lambda: row.search(primary.admin("status").stdout), "the edge's report")
        self.assertEqual(0, east.stop())
        harness.wait_for(lambda: len(primary.nodes("edge")) == 1, "the edge to be struck off")

    def test_what_exceeds_a_message_arrives_and_an_edge_that_falls_out_copies_again(self):
        nats, game = self.nats(), self.game({**rules(), "world.tmj": harness.open_map(1100, 1000)})
        primary = self.primary(nats.url, game, "--stream-mb", 3, "--checkpoint-kb", 1)
        primary.eval(BALLAST)
        harness.wait_for(lambda: primary.status()["store"]["checkpoints"], "a checkpoint")
        link = relay.Relay(nats.port, 0, 0)
        self.addCleanup(link.close)
        edge = self.edge(f"nats://127.0.0.1:{link.port}")
        self.assertEqual(primary.get("/terrain.bin")[2], edge.get("/terrain.bin")[2])
        li = look(edge.login("li"))
        primary.eval(BALLAST + ' ml.spawn("stone", { at = { x = 1, y = 1 }, text = "large" })')
        await_stone(li, "large")

        def miss(source):
            link.passing.clear()
            primary.eval(source)
            harness.wait_for(lambda: not primary.status()["cluster"]["lag_ticks"])
            link.cut()
        miss('ml.spawn("stone", { at = { x = 1, y = 1 }, text = "missed" })')
        link.passing.set()
        await_stone(li, "missed")
        self.assertNotIn("copies the world again", edge.log())

        for _ in range(3):
            miss(BALLAST + ' ml.spawn("stone", { at = { x = 1, y = 1 }, text = "gone" })')
        link.passing.set()
        self.assertEqual("shutdown", li.expect("error")["error"]["code"])
        self.assertRaises(websockets.ConnectionClosed, li.expect, "never")
        li = look(edge.login("li"))
        await_stone(li, "gone")
        self.assertEqual(1, li.command("carve", text="")["value"])

    def test_without_a_standby_the_primary_outlasts_nats_and_all_that_it_held(self):
        nats = self.nats()
        primary, edge = self.primary(nats.url, self.ledger_game()), self.edge(nats.url)
        far, near = self.players(edge), primary.login("near")
        nats.kill()
        self.assertTrue(near.command("pay", amount=1)["ok"])
        shutil.rmtree(nats.store)
        nats.start()
        far.await_play()
        primary.kill()
        primary.start()
        far.await_play()
        far.settle_up(primary)

    def test_worlds_share_a_nats_and_keep_their_names(self):
        url = self.nats().url
        fleet = self.primary(url, self.game(like="examples/fleet"), "--world", "sea")
        self.assertEqual(fleet.get("/map.json")[2], self.edge(url).get("/map.json")[2])
        land = self.primary(url, self.game(like="examples/kingdom"))
        refused = harness.run("edge", "--nats", url, "--port", 0)
        self.assertEqual(1, refused.returncode)
        self.assertRegex(refused.stderr, "choose one with --world: (main, sea|sea, main)")
        self.assertEqual(land.get("/map.json")[2],
                         self.edge(url, "--world", "main").get("/map.json")[2])
        refused = harness.run("serve", self.game(), "--nats", url, "--port", 0)
        self.assertEqual(1, refused.returncode)
        self.assertIn('the world "main" has a primary already', refused.stderr)


class Connecting(nodes.TestCase):
    def test_a_password_and_tls_are_used_and_never_shown(self):
        cert, key = credentials.certify(self.folder())
        nats = self.nats(f"""authorization {{ user: game, password: "{SECRET}" }}
            tls {{ cert_file: "{cert}", key_file: "{key}", ca_file: "{cert}", verify: true }}""")
        url = f"tls://game:{SECRET}@127.0.0.1:{nats.port}"
        files = ("--nats-ca", cert, "--nats-cert", cert, "--nats-key", key)
        primary, edge = self.primary(url, self.game(rules()), *files), self.edge(url, *files)
        self.assertTrue(edge.login("li").command("carve", text="")["ok"])
        shown = [primary.log(), edge.log(), json.dumps(primary.status())]
        stranger = credentials.certify(self.folder())[0]
        for flags, why in (((url.replace("game:", "game:x"), *files), "Authorization Violation"),
                           ((url, *files[2:], "--nats-ca", stranger), "SSL|certificate"),
                           ((url, "--nats-ca", self.folder() / "none"), "cannot read .*none")):
            refused = harness.run("edge", "--port", 0, "--nats", *flags)
            self.assertEqual(1, refused.returncode)
            self.assertRegex(refused.stderr, why)
            shown.append(refused.stderr)
        self.assertNotIn(SECRET[:8], "".join(shown))

    def test_a_credentials_file_is_used(self):
        config, creds = credentials.for_one_user()
        url, file = self.nats(config).url, self.folder() / "creds"
        file.write_text(creds)
        self.primary(url, self.game(), "--nats-creds", file)
        self.assertRegex(harness.run("worker", "--nats", url).stderr, "(?i)authorization")

    def test_a_token_is_used_and_tls_is_not_waived(self):
        nats = self.nats(f'authorization {{ token: "{SECRET}" }}')
        self.primary(f"nats://{SECRET}@127.0.0.1:{nats.port}", self.game())
        refused = harness.run("worker", "--nats", f"tls://{SECRET}@127.0.0.1:{nats.port}")
        self.assertEqual(1, refused.returncode)
        self.assertRegex(refused.stderr, "(?i)secure connection")

    def test_mistakes_in_the_settings_are_named(self):
        game, url = self.game(), ("--nats", f"nats://{self.dead_end()}")
        for args, why in ((("edge",), "edge needs --nats URL"),
                          (("serve", game, "--world", "x"), "--world needs --nats URL"),
                          (("edge", "--nats", f"http://a:{SECRET}@{self.dead_end()}/x"),
                           "must look like"),
                          (("edge", *url, "--world", "a.b"), "--world may have only"),
                          (("edge", *url, "--nats-key", "key"), "go together"),
                          (("standby", game, *url, "--lease", "1ms"), "--lease must be")):
            refused = harness.run(*args)
            self.assertEqual(2, refused.returncode, args)
            self.assertIn(why, refused.stderr)
            self.assertNotIn(SECRET, refused.stderr)

    def test_a_build_without_nats_says_so(self):
        self.addCleanup(setattr, harness, "MARCHLAND", harness.MARCHLAND)
        harness.MARCHLAND, game = databases.WITHOUT_DATABASES, self.game()
        for args in (("serve", game), ("standby", game), ("edge",), ("worker",)):
            refused = harness.run(*args, "--nats", f"nats://{self.dead_end()}")
            self.assertEqual(1, refused.returncode)
            self.assertIn("built without NATS", refused.stderr)


if __name__ == "__main__":
    unittest.main()
