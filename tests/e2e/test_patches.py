"""Today's clients are sent patches, and those of release 0.1.0 whole values, by one edge."""
import unittest

import harness
import nodes
import releases
from client_programs import ClientTest

RULES = """
local ml = require("marchland")
ml.entity("board", { chat = { "any", see = "all" }, posts = { "any", see = "all" } })
ml.on("world_created", function()
  local chat, posts = {}, {}
  for n = 1, 200 do
    chat[n], posts["name" .. n] = { n = n, text = ("word "):rep(20) }, { count = n }
  end
  ml.spawn("board", { at = { x = 1, y = 1 }, chat = chat, posts = posts })
end)
ml.command("say", { args = { n = "int" }, run = function(_, args)
  local board = ml.find("board")[1]
  table.remove(board.chat, 1)
  table.insert(board.chat, { n = args.n, text = "\\u{6728}" })
  board.posts["name" .. args.n - 200] = nil
  board.posts.name200.count = args.n
end })
"""
VALUE_BYTES = 20000  # the chat has more
RELEASE = releases.COMMITS["0.1.0"]


def after(last):
    """The board's fields, once that line has been said."""
    return {"chat": [{"n": n, "text": "word " * 20 if n <= 200 else "\u6728"}
                     for n in range(last - 199, last + 1)],
            "posts": {f"name{n}": {"count": n if n < 200 else last}
                      for n in range(last - 199, 201)}}


class ThroughAnEdge(ClientTest, nodes.TestCase):
    lease = None

    def start_clients(self, tree, name, web, tcp):
        return {f"{name} js": self.launch("node", "tests/clients/hold.mjs", tree / "src/web/client",
                                          f"http://127.0.0.1:{web.port}", name + "js"),
                f"{name} lua": self.launch("lua5.4", "tests/clients/hold.lua", tree / "lua",
                                           tcp.port, name + "lua")}

    def say(self, *lines):
        """Returns the bytes that each client took to catch up."""
        before = {name: latest().get("received", 0) for name, latest in self.clients.items()}
        for n in lines:
            self.assertTrue(self.speaker.command("say", n=n)["ok"])
        expected = after(max(lines, default=200))
        for name, latest in self.clients.items():
            harness.wait_for(lambda: latest().get("fields") == expected, f"{name} to catch up")
        return {name: latest()["received"] - before[name] for name, latest in self.clients.items()}

    def assert_only_the_new_are_patched(self, *lines):
        for name, size in self.say(*lines).items():
            compare = self.assertLess if name.startswith("new") else self.assertGreater
            compare(size, VALUE_BYTES, name)

    @unittest.skipIf(releases.why_absent(RELEASE), "release 0.1.0 is not in this checkout")
    def test_old_and_new_clients_hold_the_same(self):
        old = self.folder()
        releases.extract(RELEASE, old)
        url = self.nats().url
        self.speaker = self.primary(url, self.game({"rules/main.lua": RULES})).login("speaker")
        edge = self.node("edge", url, "--tcp-port", 0)
        harness.Server.start(edge)  # a node's own start expects no line about TCP
        relays = self.relays(edge, delay=0, jitter=0)
        self.clients = {**self.start_clients(harness.ROOT, "new", *relays),
                        **self.start_clients(old, "old", *relays)}
        self.say()
        self.assert_only_the_new_are_patched(*range(201, 221))
        for relay in relays:
            relay.cut()
        self.say(221)
        self.assert_only_the_new_are_patched(222, 223)


class Asking(harness.TestCase):
    def test_a_feature_is_on_from_an_enable_to_the_next_welcome(self):
        server = self.serve(self.game({"rules/main.lua": RULES}))
        speaker, client = server.login("speaker"), server.connect()
        enable = {"op": "enable", "features": ["telepathy", "patch"]}

        def log_in(**login):
            client.send({"op": "login", **login})
            self.assertIn("patch", client.expect("welcome")["features"])
            client.send({"op": "view", "rect": [0, 0, 9, 9]})
            client.expect("sync", lambda sync: any(entity["kind"] == "board"
                                                   for entity in sync.get("enter", [])))

        def update_for(n):
            client.send({"op": "ping"})
            client.expect("pong")
            speaker.command("say", n=n)
            return client.expect("sync", lambda sync: "update" in sync)["update"][0]

        client.send(enable)
        self.assertEqual("unauthorized", client.expect("error")["error"]["code"])
        log_in(spectate=True)
        client.send({"op": "enable", "id": 1, "features": "patch"})
        self.assertIn("a list of names", client.expect("error", id=1)["error"]["message"])
        self.assertEqual(after(201), update_for(201)["fields"])
        client.send(enable)
        self.assertEqual({"chat": [-1, 199, [{"n": 202, "text": "\u6728"}]],
                          "posts": {"name2": [], "name200": [{"count": 202}]}},
                         update_for(202)["patch"])
        log_in(name="li")
        self.assertEqual(after(203), update_for(203)["fields"])
