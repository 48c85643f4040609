"""HTTP and WebSocket as RFC 9110, 9112 and 6455 have them, in raw bytes on a real server."""
import email.utils
import gzip
import json
import socket
import ssl
import struct
import unittest

import credentials
import harness
import wire
from wire import call, call_body, call_head, chunks, frame, head

CHUNKED = "Transfer-Encoding: chunked"
H2C = "Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AAEAAEAAAAIAAAAB"
HEALTH = head("GET /healthz")
PING = {"op": "ping", "id": "木"}


class Http(wire.TestCase):
    def setUp(self):
        self.live = self.start()

    def connect(self, **options):
        return self.dial(self.live.port, **options)

    def assert_ends(self, connection, response, status):
        self.assertEqual((response.status, response.headers["Connection"]), (status, "close"))
        self.assertEqual(connection.file.read(), b"")

    def test_requests_follow_each_other_however_they_are_cut(self):
        def requests(name):
            return b"".join([
                HEALTH, call(name + "1"), head("GET /healthz", "Content-Length: 5") + b"GET /",
                head("HEAD /map.json"), b"\r\n", head("PUT /", CHUNKED) + chunks(b"x"),
                call_head(name + "2", CHUNKED) + chunks(call_body(name + "2")),
                head("GET /nothing"), head("GET /healthz", "Connection: close")])
        single = [bytes([byte]) for byte in requests("bytes")]
        for name, pieces in ("whole", [requests("whole")]), ("bytes", single):
            connection = self.connect().send(*pieces)
            self.assertEqual(connection.response().body, b"ok\n")
            self.assert_echoes(connection.response(), name + "1")
            self.assertEqual(connection.response().body, b"ok\n")
            self.assertEqual(connection.response("HEAD").status, 200)
            self.assertEqual(connection.response().status, 405)
            self.assert_echoes(connection.response(), name + "2")
            self.assertEqual(connection.response().status, 404)
            self.assert_ends(connection, connection.response(), 200)

    def test_a_slow_reader_gets_every_page_that_it_asked_for_at_once(self):
        server = self.start(files={"world.tmj": harness.open_map(500, 500)})
        connection = self.dial(server.port, receive_bytes=4096).send(head("GET /terrain.bin") * 20)
        connection.socket.shutdown(socket.SHUT_WR)
        self.assertEqual({connection.response().body for _ in range(20)}, {b"\1" * 500 * 500})
        self.assertEqual(connection.file.read(), b"")

    def test_an_offer_of_http_2_is_passed_over(self):
        connection = self.connect()
        self.assertEqual(connection.ask(head("GET /healthz", *H2C)).body, b"ok\n")
        self.assert_echoes(connection.ask(call("sized", *H2C)), "sized")
        chunked = call_head("chunked", CHUNKED, *H2C) + chunks(call_body("chunked"))
        self.assert_echoes(connection.ask(chunked), "chunked")

    def test_chunks_may_have_extensions_and_trailers_that_do_not_count(self):
        connection = self.connect()
        body = b'9;a=b\r\n{"text":"\r\n0005\r\nhello\r\n2\r\n"}\r\n0\r\n'
        response = connection.ask(call_head("a", CHUNKED) + body + b"X: y\r\n\r\n")
        self.assert_echoes(response, "hello")
        late = f"Authorization: Bearer {wire.SECRET}\r\n\r\n".encode()
        start = head("POST /service/echo", "Idempotency-Key: b", CHUNKED)
        self.assertEqual(connection.ask(start + body + late).status, 401)

    def test_a_client_that_expects_100_is_told_to_go_on_or_to_stop(self):
        body = call_body("late")
        for key, framing, rest in [("a", f"Content-Length: {len(body)}", body),
                                   ("b", CHUNKED, chunks(body))]:
            connection = self.connect().send(call_head(key, "Expect: 100-Continue", framing))
            self.assertEqual(connection.file.read(25), b"HTTP/1.1 100 Continue\r\n\r\n")
            self.assert_echoes(connection.ask(rest), "late")
        connection.send(call_head("c", "Expect: 100-continue", "Content-Length: 65537"))
        self.assertTrue(connection.file.readline().startswith(b"HTTP/1.1 413 "))

    def test_a_body_is_at_most_64_kb_however_it_comes(self):
        body = call_body("big").ljust(65536)
        self.assert_echoes(self.connect().ask(call_head("a", CHUNKED) + chunks(body)), "big")
        for rest in chunks(body, b" "), b"fffffffffff\r\n":
            connection = self.connect()
            response = connection.ask(call_head("b", CHUNKED) + rest)
            self.assertEqual(json.loads(response.body)["error"]["code"], "too_large")
            self.assert_ends(connection, response, 413)

    def test_head_gives_the_fields_of_get_and_no_body(self):
        connection = self.connect()
        for path in "/", "/healthz", "/nothing", "/ws":
            short = connection.send(head(f"HEAD {path}")).response("HEAD")
            full = connection.ask(head(f"GET {path}"))
            self.assertEqual((short.status, int(short.headers["Content-Length"])),
                             (full.status, len(full.body)))
            date = email.utils.parsedate_to_datetime(full.headers["Date"])
            self.assertEqual(email.utils.format_datetime(date, usegmt=True), full.headers["Date"])

    def test_http_1_0_closes_unless_it_asks_not_to(self):
        connection = self.connect()
        kept = connection.ask(head("GET /healthz HTTP/1.0", "Connection: Keep-Alive", host=None))
        self.assertEqual((kept.body, kept.headers["Connection"]), (b"ok\n", "keep-alive"))
        self.assert_ends(connection, connection.ask(b"GET /healthz HTTP/1.0\n\n"), 200)

    def test_targets_and_lists(self):
        connection = self.connect()
        for target in "http://example.test:80/healthz?a=b", "/health%7A", "//healthz", "/healthz?":
            self.assertEqual(connection.ask(head(f"GET {target}")).body, b"ok\n", target)
        plain = connection.ask(head("GET http://[::1]"))
        self.assertEqual(plain.body, (harness.ROOT / "src/web/index.html").read_bytes())
        self.assertEqual(connection.ask(head("OPTIONS *")).headers["Allow"], "GET, HEAD")
        for fields, zipped in [(["br, GZIP;q=0.5"], True), (["br", "gzip"], True),
                               (["gzip; q=0.0, br"], False), ([""], False)]:
            body = connection.ask(head("GET /", *(f"Accept-Encoding: {x}" for x in fields))).body
            self.assertEqual(gzip.decompress(body) if zipped else body, plain.body)
        for tags, status in (f'"a", {plain.headers["ETag"]}', 304), ("*", 304), ('"a"', 200):
            self.assertEqual(connection.ask(head("GET /", f"If-None-Match: {tags}")).status, status)

    def test_what_a_proxy_might_read_otherwise_is_refused_and_ends_the_connection(self):
        body = call_body("smuggled")
        size, whole = len(body), chunks(body)
        for status, request in [
            (400, call_head("k", CHUNKED, f"Content-Length: {len(whole)}") + whole),
            (400, call_head("k", f"Content-Length: {len(whole)}", CHUNKED) + whole),
            (400, call_head("k", CHUNKED, CHUNKED) + whole),
            (400, call_head("k", "Transfer-Encoding: chunked, gzip") + whole),
            (400, call_head("k", "Transfer-Encoding: ") + whole),
            (400, call_head("k", "Transfer-Encoding : chunked") + whole),
            (400, call_head("k", "Transfer-Encoding:", " chunked") + whole),
            (400, call_head("k", "X: y\rTransfer-Encoding: chunked") + whole),
            (400, call_head("k", CHUNKED).replace(b"1.1", b"1.0") + whole),
            (501, call_head("k", "Transfer-Encoding: gzip, chunked") + whole),
            (400, call_head("k", f"Content-Length: {size}", "Content-Length: 0") + body),
            *((400, call_head("k", f"Content-Length: {length}") + body)
              for length in ("", f"+{size}", f"{size}, {size}", "0x14", "-1", "2 0", "9" * 30)),
            *((400, call_head("k", CHUNKED) + rest) for rest in (
                b"%x\r\n%sXX0\r\n\r\n" % (size, body), b"%x\n%s\r\n0\r\n\r\n" % (size, body),
                b"%x\rX%s\r\n0\r\n\r\n" % (size, body), b"%x;\nX\r\n%s\r\n0\r\n\r\n" % (size, body),
                b"0x" + whole, b"-" + whole, b"\x95" + whole,
                b"1" + b"0" * 16 + b"\r\n", whole[:-1] + b"X")),
            (400, call("k", "Idempotency-Key: another")),
            (400, call("k", "X: \0")),
            (400, call("k", "No colon")),
            (400, call("k", ": no name")),
            (400, head("GET /healthz", host=None)),
            (400, head("GET /healthz", "Host: another")),
            (400, head("GET /healthz", host="a b")),
            (400, head("GET /healthz%00")),
            (400, head("GET /healthz%7")),
            (400, head("GET healthz")),
            (400, b"\x16\x03\x01\x02\x00\x01\x00\x01\xfc\x03\x03"),
            (405, head("CONNECT example.test:443")),
            (417, call("k", "Expect: a pony")),
            (414, head("GET /" + "x" * 33000)),
            (431, head("GET /healthz", *["X: " + "x" * 1000] * 33)),
            (505, head("GET /healthz HTTP/2.0")),
        ]:
            with self.subTest(request=request[-120:]):
                connection = self.connect()
                self.assert_ends(connection, connection.ask(request + HEALTH), status)
        self.assert_echoes(self.connect().ask(call("k")), "k")  # so none of them used the key


class WebSocket(wire.TestCase):
    def test_handshakes(self):
        port = self.start().port
        connection = self.dial(port)
        upgrade, token, version, key = wire.UPGRADE
        for status, request in [
            (400, head("GET /ws")),
            (400, head("GET /ws", upgrade, version, key)),
            (400, head("GET /ws", upgrade, token, version)),
            (404, head("GET /", *wire.UPGRADE)),
            (405, head("POST /ws", *wire.UPGRADE)),
            (403, head("GET http://localhost/ws", "Origin: http://127.0.0.1", *wire.UPGRADE)),
            (426, head("GET /ws", upgrade, token, key, "Sec-WebSocket-Version: 8")),
        ]:
            self.assertEqual((response := connection.ask(request)).status, status, request)
        self.assertEqual(response.headers["Sec-WebSocket-Version"], "13")

        fields = ("connection: keep-alive, upgrade", "UPGRADE: WebSocket", version, key + " ",
                  "Sec-WebSocket-Protocol: chat, marchland", "Origin: http://127.0.0.1",
                  "Sec-WebSocket-Extensions: permessage-deflate")
        response = connection.ask(head("GET /ws?v=1", *fields) + frame(PING))
        self.assertEqual([response.headers["Sec-WebSocket-" + name]
                          for name in ("Accept", "Protocol", "Extensions")],
                         [wire.ACCEPT, "marchland", None])
        self.assertEqual(connection.message("pong")["id"], "木")

    def test_fragments_pings_and_closing(self):
        connection = self.dial(self.start().port).upgrade()
        text = json.dumps(PING, ensure_ascii=False).encode()
        connection.send(frame(final=False))
        for byte in text:
            connection.send(frame(bytes([byte]), wire.CONTINUATION, final=False),
                            frame(bytes([byte]) * 125, wire.PING), frame(b"unasked", wire.PONG))
        connection.send(frame(opcode=wire.CONTINUATION))
        self.assertEqual([connection.frame() for _ in text],
                         [(wire.PONG, bytes([byte]) * 125) for byte in text])
        self.assertEqual(connection.message("pong")["id"], "木")
        connection.send(frame(text.ljust(65536)), frame(struct.pack(">H", 4321), wire.CLOSE))
        self.assertEqual(connection.message("pong")["id"], "木")
        self.assertEqual(connection.frame(), (wire.CLOSE, struct.pack(">H", 4321)))
        self.assertEqual(connection.file.read(), b"")

    def test_frames_that_are_cut_anywhere_are_not_mixed_with_those_of_others(self):
        port = self.start().port
        cut, other = (self.dial(port).upgrade() for _ in range(2))
        text = json.dumps(PING, ensure_ascii=False).encode()
        middle = text.index("木".encode()) + 1
        for sent in (frame(text), frame(text.ljust(126)), frame(text.ljust(65536)),
                     frame(text[:middle], final=False) + frame(b"", wire.PONG)
                     + frame(text[middle:], wire.CONTINUATION)):
            for at in *range(len(sent) - 1 if len(sent) < 100 else 16), -1:
                for piece in sent + sent[:at], sent[at:]:
                    cut.send(piece)
                    self.assertEqual(cut.message("pong")["id"], "木")
                    other.send(frame({"op": "ping", "id": at}))
                    self.assertEqual(other.message("pong")["id"], at)

    def test_a_broken_frame_is_explained_and_closes_with_its_code(self):
        port = self.start().port
        for code, frames in [
            (1002, frame(PING, mask=b"")),
            (1002, frame(PING, reserved=4)),
            (1002, frame(PING, opcode=3)),
            (1002, frame(PING, wire.CONTINUATION)),
            (1002, frame(PING, final=False) + frame(PING)),
            (1002, frame(opcode=wire.PING, final=False)),
            (1002, frame(b"x" * 126, wire.PING)),
            (1002, frame(struct.pack(">H", 1005), wire.CLOSE)),
            (1002, b"\x81\xff" + b"\xff" * 12),
            (1007, frame(b'{"op":"\xff"}')),
            (1009, b"\x81\xff\x7f" + b"\xff" * 12),
            (1009, frame(b" " * 65536, final=False) + frame(b" ", wire.CONTINUATION)),
        ]:
            with self.subTest(frames=frames[:20]):
                connection = self.dial(port).upgrade().send(frames)
                self.assertEqual(connection.message("error")["error"]["code"],
                                 "too_large" if code == 1009 else "bad_request")
                self.assertEqual(connection.close_code(), code)


class Tls(wire.TestCase):
    def test_a_slow_reader_gets_all_that_it_was_sent(self):
        certificate, key = credentials.certify(self.folder())
        server = self.start("--tls-cert", certificate, "--tls-key", key, files=wire.BOOKS)
        tls = ssl.create_default_context(cafile=certificate)
        tls.set_alpn_protocols(["h2", "http/1.1"])
        connection = self.dial(server.port, tls=tls, receive_bytes=4096)
        self.assertEqual(connection.socket.selected_alpn_protocol(), "http/1.1")
        self.assert_echoes(connection.ask(call("first")), "first")
        player = connection.upgrade().send(frame({"op": "login", "name": "li"})).message("welcome")
        items = [{"id": player["player"], "aspect": "saga"}]
        for number in range(10):
            connection.send(frame({"op": "pull", "id": number, "items": items}))
        harness.wait_for(lambda: server.status()["gateway"]["pulls"] == 10)
        for number in range(10):
            pulled = connection.message("pulled")
            self.assertEqual((pulled["id"], pulled["items"][0]["fields"]["third"]),
                             (number, "x" * 60000))
        self.assertEqual(server.stop(), 0)
        self.assertEqual(connection.close_code(), 1001)


if __name__ == "__main__":
    unittest.main()
