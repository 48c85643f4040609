"""Runs the programs of tests/clients, which print a line of JSON now and then."""
import json
import re
import subprocess

import harness
from relay import Relay

LUA = ("lua5.4", "-e", 'package.path = "lua/?.lua;lua/?/init.lua;" .. package.path')


class ClientTest(harness.TestCase):
    def relays(self, server, **network):
        """One for its HTTP and WebSocket, and one for its TCP."""
        tcp_port = harness.wait_for(lambda: re.search(r"tcp on .*:(\d+)", server.printed()))[1]
        relays = [Relay(port, **network) for port in (server.port, int(tcp_port))]
        for relay in relays:
            self.addCleanup(relay.close)
        return relays

    def launch(self, *command):
        """Returns a function that gives the program's latest report."""
        reports = self.folder() / "reports"
        with reports.open("wb") as file:
            process = subprocess.Popen(list(map(str, command)), stdout=file)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)

        def latest():
            self.assertIsNone(process.poll(), command)
            lines = reports.read_bytes().split(b"\n")[:-1]
            return json.loads(lines[-1]) if lines else {"connections": 0, "results": []}
        return latest
