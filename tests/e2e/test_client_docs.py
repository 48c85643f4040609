"""Runs the examples in docs/clients.md against the starter game."""
import json
import re
import subprocess

import harness

MANUAL = (harness.ROOT / "docs/clients.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"```(js|lua)\n(.*?)```", MANUAL, re.S)
WEB_SOCKET = """
import { createRequire } from "node:module";
globalThis.WebSocket ??= createRequire(import.meta.url)("/usr/share/nodejs/ws");
"""


class ClientDocs(harness.TestCase):
    def setUp(self):
        self.starter = self.serve(self.game(like="examples/starter"), "--tcp-port", 0)

    def output(self, *command):
        return subprocess.check_output(command, text=True, timeout=harness.PATIENCE_SECONDS)

    def run_script(self, source):
        package = harness.ROOT / "src/clients/js"
        entry = package / json.loads((package / "package.json").read_text())["main"]
        script = self.folder() / "example.mjs"
        script.write_text(WEB_SOCKET + source.replace("marchland-client", entry.as_uri())
                          .replace("http://127.0.0.1:8080", self.starter.url))
        return self.output("node", script)

    def test_javascript_with_its_prediction(self):
        session, prediction = (source for language, source in EXAMPLES if language == "js")
        self.assertRegex(self.run_script(session), r"marching from { x: \d+, y: \d+ }")
        spy = 'client.on("enter", ({ id, plan }) => id < 0 && plan && console.log("foreseen"));'
        predicting = (session.replace("{ connect }", "{ connect, planAlong }")
                      .replace("{ client }", "{ client, map }")
                      .replace("client.setView", prediction + spy + "client.setView"))
        self.assertRegex(self.run_script(predicting), "^foreseen\nmarching from")

    def test_lua(self):
        source, = (source for language, source in EXAMPLES if language == "lua")
        port = harness.wait_for(lambda: re.search(r"tcp on .*:(\d+)", self.starter.printed()))[1]
        path = 'package.path = "lua/?.lua;lua/?/init.lua;" .. package.path\n'
        source = source.replace("8081", port).replace("http://127.0.0.1:8080", self.starter.url)
        for lua in ("lua5.1", "lua5.4"):
            self.assertRegex(self.output(lua, "-e", path + source), r"marching from\t\d+\t\d+")
