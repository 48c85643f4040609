"""Who gives way when connections, open files or buffers run short."""
import contextlib
import re
import resource
import socket
import ssl
import unittest
from pathlib import Path

import credentials
import harness
import ledger
import wire
from wire import call, frame, head, prefixed

RESERVED, BUFFERED_BYTES = 1280, 256 << 20
SPECTATE = {"op": "login", "spectate": True}
HARD_FILES = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
resource.setrlimit(resource.RLIMIT_NOFILE, (HARD_FILES, HARD_FILES))


def with_files(soft, hard):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))}


class Case(wire.TestCase):
    def await_metric(self, server, name, least):
        def reached():
            found = wire.metrics(server.get("/metrics")[2])
            return found[name] >= least and found
        return harness.wait_for(reached, f"{name} to reach {least}")

    def assert_served(self, server, name):
        self.assertEqual(server.get("/healthz")[0], 200)
        self.assert_echoes(self.dial(server.port).ask(call(name)), name)
        self.assertTrue(server.login(name).command("nod")["ok"])


@unittest.skipIf(HARD_FILES < 4096, "it needs 4,096 open files")
class Crowds(Case):
    def test_the_oldest_anonymous_connections_make_room_for_everyone_else(self):
        server = self.start("--max-connections", 10, "--tcp-port", 0)
        tcp_port = wire.port_of(server, "tcp")
        player, spectator = server.login("first"), server.connect()
        spectator.send(SPECTATE)
        spectator.expect("welcome")

        def idle():
            connection = self.dial(server.port)
            self.assertEqual(connection.ask(head("GET /healthz")).status, 200)
            return connection
        kinds = {"silent": lambda: self.dial(server.port),
                 "slow": lambda: self.dial(server.port).send(b"GET /healthz HT"),
                 "idle": idle,
                 "websocket": lambda: self.dial(server.port).upgrade(),
                 "tcp": lambda: self.dial(tcp_port).send(b"\0")}
        for name, make in kinds.items():
            with self.subTest(name):
                crowd = [make() for _ in range(RESERVED + 50)]
                harness.wait_for(crowd[40].is_closed, "the oldest to be closed")
                self.assert_served(server, name)
                self.assertFalse(crowd[-1].is_closed())
                self.assertLessEqual(server.status()["gateway"]["connections"], RESERVED + 10)
                for connection in crowd:
                    connection.close()
        self.assertTrue(player.command("nod")["ok"])
        spectator.send({"op": "ping"})
        spectator.expect("pong")
        self.await_metric(server, "evicted_connections_total", 40 * len(kinds))
        server.wait_for_log(r"warning: connections with no player closed to make room: \d+")

    def assert_takes_thousands(self, server):
        opening = head("GET /ws", *wire.UPGRADE) + frame(SPECTATE)
        for connection in [self.dial(server.port).send(opening) for _ in range(3000)]:
            self.assertEqual(connection.response().status, 101)
            connection.message("welcome")
        self.assertGreaterEqual(self.await_metric(server, "connections", 3000)["max_connections"],
                                3000)

    def test_a_low_soft_limit_on_files_is_raised(self):
        self.assert_takes_thousands(self.start(**with_files(256, HARD_FILES)))

    def test_a_huge_limit_on_files_does_no_harm(self):
        switch = self.folder() / "switch"
        switch.write_text("f")
        server = self.start("--max-connections", 1000000, env=ledger.with_faults(switch))
        self.assert_takes_thousands(server)
        self.assertEqual(server.status()["gateway"]["max_connections"], 1000000)


class MaxConnections(Case):
    def test_spectators_give_way_to_players_and_a_full_server_still_takes_calls(self):
        server = self.start("--max-connections", 2)
        older, newer, extra, late = (self.dial(server.port).upgrade() for _ in range(4))
        for spectator in older, newer:
            spectator.send(frame(SPECTATE)).message("welcome")

        def assert_sent_away(connection):
            self.assertEqual(connection.message("error")["error"],
                             {"code": "busy", "message": "the server is full",
                              "reason": "server_full", "params": {}})
            self.assertEqual(connection.close_code(), 1013)
        assert_sent_away(extra.send(frame(SPECTATE)))
        li = server.login("li")
        assert_sent_away(newer)
        older.send(frame({"op": "login", "name": "wu"})).message("welcome")
        assert_sent_away(late.send(frame({"op": "login", "name": "late"})))

        connection = self.dial(server.port)
        refusal = connection.ask(head("GET /ws", *wire.UPGRADE))
        self.assertEqual((refusal.status, refusal.headers["Retry-After"]), (503, "1"))
        self.assert_echoes(connection.ask(call("payment")), "payment")
        self.assertEqual(server.get("/readyz")[0], 200)
        self.assertTrue(li.command("nod")["ok"])
        found = self.await_metric(server, "refused_connections_total", 3)
        self.assertEqual((found["refused_connections_total"], found["evicted_connections_total"],
                          found["players"]), (3, 1, 2))
        server.wait_for_log(r"warning: connections turned away because the server is full: \d")


class OpenFiles(Case):
    def test_a_low_limit_lowers_the_maximum_and_says_so(self):
        server = self.start(**with_files(300, 300))
        lowered = server.wait_for_log(r"open files lowers --max-connections from 16000 to (\d+)")
        self.assertEqual(self.await_metric(server, "max_connections", 1)["max_connections"],
                         int(lowered[1]))
        for number in range(int(lowered[1]) - 1):
            self.dial(server.port).upgrade().send(frame({"op": "login", "name": str(number)}))
        harness.wait_for(lambda: server.status()["gateway"]["players"] == int(lowered[1]) - 1)
        for _ in range(300):
            self.dial(server.port)
        self.assert_served(server, "last")

    def test_with_none_left_it_says_so_and_recovers(self):
        server = self.start()
        player, pid = server.login("li"), server.process.pid
        limit = resource.prlimit(pid, resource.RLIMIT_NOFILE)
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, limit[1]))
        waiting = self.dial(server.port).send(head("GET /healthz"))
        operator = self.enterContext(socket.socket(socket.AF_UNIX))
        operator.connect(str(server.data / "admin.sock"))
        operator.sendall(b'{"action":"status"}\n')
        server.wait_for_log("failures to accept a connection for lack of open files")
        self.assertTrue(player.command("nod")["ok"])
        resource.prlimit(pid, resource.RLIMIT_NOFILE, limit)
        self.assertEqual(waiting.response().status, 200)
        self.assertIn(b'"ok":true', self.enterContext(operator.makefile("rb")).readline())
        self.await_metric(server, "accept_failures_total", 1)


class Buffers(Case):
    def peak_bytes(self, server):
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) << 10

    def assert_bounded(self, server, peak_before):
        found = self.await_metric(server, "shed_connections_total", 1)
        self.assertLessEqual(found["buffered_bytes"], BUFFERED_BYTES)
        server.wait_for_log(r"warning: connections dropped because unsent and unread bytes passed")
        self.assert_served(server, "bystander")
        if not harness.SANITIZER:
            self.assertLess(self.peak_bytes(server) - peak_before, BUFFERED_BYTES * 1.5)

    def test_those_furthest_behind_are_dropped_first(self):
        server = self.start(files=wire.BOOKS)
        pull = frame({"op": "pull", "items": [{"id": server.login("li").player, "aspect": "saga"}]})
        opening = head("GET /ws", *wire.UPGRADE) + frame({**SPECTATE, "encoding": "binary"})

        def fall_behind(pulls):
            connection = self.dial(server.port, receive_bytes=4096)
            self.assertEqual(connection.ask(opening + pull * pulls).status, 101)
            return connection
        before, slow, taken = self.peak_bytes(server), fall_behind(9), 0
        for _ in range(120):  # each within its own 4 MB, and 450 MB together
            fall_behind(20)
            taken += len(slow.file.read(8000))  # so that it never stalls
        self.assert_bounded(server, before)
        rest = 9 * 180000 - taken
        self.assertEqual(len(slow.file.read(rest)), rest)

    @unittest.skipIf(HARD_FILES < 8192, "it needs 8,192 open files")
    def test_input_that_never_ends_counts_too(self):
        server = self.start("--tcp-port", 0)
        before, tcp_port = self.peak_bytes(server), wire.port_of(server, "tcp")
        content = b" " * 65536
        message, whole = prefixed(content), frame(content)
        request = head("POST /", "Content-Length: 65536") + content
        for _ in range(1500):  # any two of the three kinds would fit
            with contextlib.suppress(ConnectionError):
                self.dial(tcp_port).send(message[:60000])
                self.dial(server.port).send(request[:60000])
                self.dial(server.port).send(head("GET /ws", *wire.UPGRADE) + whole[:60000])
        self.assert_bounded(server, before)

    @unittest.skipIf(HARD_FILES < 4096, "it needs 4,096 open files")
    def test_so_does_a_tls_handshake_that_claims_to_be_large(self):
        certificate, key = credentials.certify(self.folder())
        server = self.start("--tls-cert", certificate, "--tls-key", key)
        for _ in range(1500):  # a record with the first four bytes of a ClientHello of 128 KB
            self.dial(server.port).send(b"\x16\x03\x01\x00\x04\x01\x02\x00\x00")
        harness.wait_for(lambda: server.status()["gateway"]["shed"], "some to be dropped")
        player = server.connect(ssl=ssl.create_default_context(cafile=certificate)).login("li")
        self.assertTrue(player.command("nod")["ok"])


if __name__ == "__main__":
    unittest.main()
