"""Completion and warnings in a new game, asked of the real Lua language server."""
import json
import os
import shutil
import subprocess
import threading
import unittest
from pathlib import Path

import harness

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "marchland"
FETCHED_BY_LINT = CACHE.glob("lua-language-server-*/bin/lua-language-server")
SERVER = next(FETCHED_BY_LINT, None) or shutil.which("lua-language-server")
DRAFT = """local ml = require("marchland")
local units = ml.data("units")
ml.command("x", { run = function(player, args)
  print(player.city.wall, args.mine.stock, units.infantry.speed, ml.find("ship")[1].sails)
  print(player.wod, units.infantry.sped, ml.find("ship")[1].stock, ml.spwan)
  ml.mail.send(player, "x", ml.date().weekday)
end })
"""


class Editor:
    """Speaks the Language Server Protocol."""

    def __init__(self, folder, scratch):
        self.folder, self.requests = folder, 0
        self.process = subprocess.Popen(
            [SERVER, f"--logpath={scratch}/log", f"--metapath={scratch}/meta"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.limit = threading.Timer(2 * harness.PATIENCE_SECONDS, self.process.kill)
        self.limit.start()
        self.ask("initialize", rootUri=folder.as_uri(), capabilities={})
        self.send(method="initialized", params={})

    def close(self):
        self.limit.cancel()
        self.process.kill()
        self.process.communicate()

    def send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def receive(self, wanted):
        while True:
            size = int(self.process.stdout.readline().split(b":")[1])
            message = json.loads(self.process.stdout.read(size + 2))
            if wanted(message):
                return message

    def ask(self, method, **params):
        self.requests += 1
        self.send(id=self.requests, method=method, params=params)
        return self.receive(lambda m: m.get("id") == self.requests and "method" not in m)["result"]

    def warnings(self, name):
        """Opens a file that has some, and waits for them."""
        path = self.folder / name
        self.send(method="textDocument/didOpen", params={"textDocument": {
            "uri": path.as_uri(), "languageId": "lua", "version": 1, "text": path.read_text()}})
        return self.receive(lambda m: m.get("method") == "textDocument/publishDiagnostics"
                            and m["params"]["uri"].endswith(name)
                            and len(m["params"]["diagnostics"]) >= 4)["params"]["diagnostics"]

    def completions(self, name, after):
        before = (self.folder / name).read_text().partition(after)[0] + after
        position = {"line": before.count("\n"), "character": len(before.split("\n")[-1])}
        found = self.ask("textDocument/completion", position=position,
                         textDocument={"uri": (self.folder / name).as_uri()})
        return {item["label"].split("(")[0] for item in found["items"]}


@unittest.skipIf(not SERVER or harness.SANITIZER, "`./dev lint` fetches lua-language-server")
class Completion(harness.TestCase):
    def test_it_knows_the_api_and_what_the_game_has_since_declared(self):
        game = self.folder() / "game"
        harness.output("new", game)
        ships = 'require("marchland").entity("ship", { sails = "int" })'
        harness.write_files(game, {"rules/ships.lua": ships, "rules/sketch.lua": DRAFT})
        harness.output("check", game)
        editor = Editor(game, self.folder())
        self.addCleanup(editor.close)

        misspelt = ("wod", "sped", "stock", "spwan")
        self.assertEqual({warning["message"] for warning in editor.warnings("rules/sketch.lua")},
                         {f"Undefined field `{name}`." for name in misspelt})
        for after, expected in (("print(player.", {"city", "troops", "after"}),
                                ("args.mine.", {"stock"}),
                                (", units.", {"infantry"}),
                                ("units.infantry.", {"speed", "load"}),
                                ("[1].", {"sails"}),
                                ("ml.mail.", {"send", "list"}),
                                ("ml.date().", {"weekday"}),
                                ("\n  ml.", {"spawn", "march", "schedule"})):
            self.assertLessEqual(expected, editor.completions("rules/sketch.lua", after), after)

    def test_the_starter_has_no_warnings(self):
        game, scratch = self.folder() / "game", self.folder()
        harness.output("new", game)
        done = subprocess.run([SERVER, f"--check={game}", "--check_format=pretty",
                               f"--logpath={scratch}/log", f"--metapath={scratch}/meta"],
                              capture_output=True, text=True, timeout=harness.PATIENCE_SECONDS)
        self.assertEqual(done.returncode, 0, done.stdout)


class Settings(harness.TestCase):
    def test_those_of_the_user_are_left_alone(self):
        game = self.game({".luarc.json": "{}"})
        done = harness.run("types", game)
        self.assertEqual((done.returncode, (game / ".luarc.json").read_text()), (1, "{}"))
        self.assertIn("workspace.library", done.stderr)


if __name__ == "__main__":
    unittest.main()
