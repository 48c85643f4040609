"""Service calls coming in, and events going out to a receiver that the test runs on loopback."""
import hmac
import http.client
import http.server
import json
import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import harness

SECRET = "0123456789abcdef" * 2
RULES = {"rules/main.lua": """
local ml = require("marchland")
ml.entity("player", { gold = "int>=0" })
ml.service("grant", {
  args = { account = "string", gold = "int>0" },
  run = function(args)
    ml.emit("granted", { gold = args.gold })
    local player = ml.account(args.account) or ml.refuse("no such account")
    player.gold = player.gold + args.gold
    return { gold = player.gold }
  end,
})
"""}


def call(server, key, body, name="grant", secret=SECRET):
    headers = {"Authorization": secret and f"Bearer {secret}", "Idempotency-Key": key}
    connection = http.client.HTTPConnection("127.0.0.1", server.port, harness.PATIENCE_SECONDS)
    try:
        connection.request("POST", "/service/" + name,
                           json.dumps(body) if isinstance(body, dict) else body,
                           {header: value for header, value in headers.items() if value})
        response = connection.getresponse()
        return response.status, json.load(response)
    finally:
        connection.close()


def grant(server, gold, account="li"):
    return call(server, f"order-{gold}", {"account": account, "gold": gold})


def gold_of(server, account="li"):
    return server.eval(f'ml.account("{account}").gold')


class ServiceCase(harness.TestCase):
    def start(self, *flags):
        self.key = self.folder() / "key"
        self.key.write_text(SECRET)
        flags = [self.key if flag == "KEY" else flag for flag in flags]
        server = self.serve(self.game(RULES), "--service-keys", self.key, *flags,
                            env={**os.environ, "no_proxy": "127.0.0.1"})
        server.login("li")
        return server


class Services(ServiceCase):
    def test_a_key_is_granted_once_and_mistakes_are_told_apart(self):
        server, good = self.start(), {"account": "li", "gold": 5}
        with ThreadPoolExecutor(8) as pool:
            answers = list(pool.map(lambda _: grant(server, 5), range(8)))
        self.assertEqual({(status, body["value"]["gold"]) for status, body in answers}, {(200, 5)})
        self.assertEqual(sum(not body["repeated"] for _, body in answers), 1)
        self.assertTrue(call(server, '"order-5"', good)[1]["repeated"])
        for (status, body), expected in [
            (call(server, "a", good, secret=None), (401, "unauthorized")),
            (call(server, "a", good, secret=SECRET[:-1]), (401, "unauthorized")),
            (call(server, None, good), (400, "bad_request")),
            (call(server, "k" * 256, good), (400, "bad_request")),
            (call(server, "a", "{"), (400, "bad_request")),
            (call(server, "a", "[1]"), (400, "bad_request")),
            (call(server, "a", '{"a":' * 32 + "1" + "}" * 32), (400, "bad_request")),
            (call(server, "a", ""), (400, "bad_argument")),
            (call(server, "a", {**good, "gold": -1}), (400, "bad_argument")),
            (call(server, "a", good, name="grnat"), (404, "unknown_service")),
            (call(server, "order-5", {**good, "gold": 6}), (409, "key_reused")),
            (grant(server, 7, "nobody"), (422, "refused")),
        ]:
            self.assertEqual((status, body["error"]["code"]), expected, body)
        self.assertEqual(gold_of(server), 5)

    def test_payments_that_are_retried_across_crashes_count_once(self):
        server, rng, acknowledged = self.start(), random.Random(1), set()

        def pay(gold):
            try:
                if grant(server, gold)[0] == 200:
                    acknowledged.add(gold)
            except (OSError, http.client.HTTPException):
                pass
        orders = set(range(1, 201))
        for _ in range(4):
            with ThreadPoolExecutor(4) as pool:
                pool.map(pay, sorted(orders - acknowledged))
                time.sleep(rng.uniform(0.02, 0.15))
                server.kill()
            server.start()
        with ThreadPoolExecutor(16) as pool:
            pool.map(pay, orders - acknowledged)
        self.assertEqual((acknowledged, gold_of(server)), (orders, sum(orders)))

    def test_a_restore_neither_loses_a_payment_nor_repeats_it(self):
        server, backup = self.start(), self.folder() / "backup"
        grant(server, 1)
        harness.output("backup", backup, "--data", server.data)
        grant(server, 10)
        server.login("late")
        grant(server, 100, "late")
        for _ in range(2):
            server.stop()
            with open(server.data / "services.jsonl", "a") as ledger:
                ledger.write('{"args":{"account":"li","go')
            harness.output("restore", backup, "--data", server.data)
            server.start()
            self.assertEqual(gold_of(server), 11)
            self.assertTrue(grant(server, 10)[1]["repeated"])
            self.assertEqual([cause["count"] for cause in server.ask("parked")], [1])
            server.login("late")
            server.ask("parked", "--retry")
            harness.wait_for(lambda: gold_of(server, "late") == 100)
        server.stop()
        server.start()
        self.assertEqual((gold_of(server), gold_of(server, "late")), (11, 100))

    def test_a_new_world_takes_no_payment_of_the_old(self):
        server = self.start()
        grant(server, 1)
        server.stop()
        for path in server.data.glob("world.db*"):
            path.unlink()
        server.start().login("li")
        self.assertEqual((gold_of(server), server.ask("parked")), (0, []))


class Receiver(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = 503 if self.path in self.server.down else 204
        self.server.posts.append((self.path, status, self.headers["Marchland-Signature"], body))
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


class Events(ServiceCase):
    def test_each_webhook_gets_every_event_across_an_outage_and_a_crash(self):
        receiver = self.enterContext(http.server.HTTPServer(("127.0.0.1", 0), Receiver))
        receiver.posts, receiver.down = [], {"/flaky"}
        threading.Thread(target=receiver.serve_forever, args=(0.02,)).start()
        self.addCleanup(receiver.shutdown)
        url = f"http://127.0.0.1:{receiver.server_port}"
        server = self.start("--webhook", url + "/flaky", "--webhook", url + "/sound",
                            "--webhook-key", "KEY")

        def amounts(events):
            return [event["data"]["gold"] for event in {e["id"]: e for e in events}.values()]

        def taken(by):
            return amounts(event for path, status, _, body in receiver.posts
                           if (path, status) == (by, 204) for event in json.loads(body)["events"])
        grant(server, 1)
        grant(server, 99, "nobody")
        server.wait_for_log("webhook 1 failed.*it answered 503")
        harness.wait_for(lambda: taken("/sound") == [1])
        grant(server, 2)
        server.kill()
        receiver.down.clear()
        grant(server.start(), 3)
        harness.wait_for(lambda: taken("/flaky") == taken("/sound") == [1, 2, 3])

        for _, _, signature, body in receiver.posts:
            self.assertEqual(signature, "sha256=" + hmac.digest(SECRET.encode(), body,
                                                                "sha256").hex())
        logged = [json.loads(line) for path in sorted(server.data.glob("events/*.jsonl"))
                  for line in path.read_text().splitlines()]
        self.assertEqual(amounts(logged), [1, 2, 3])

    def test_old_files_of_the_log_are_removed(self):
        server = self.start()
        harness.write_files(server.data, {"events/2001-01-01.jsonl": "{}\n"})
        grant(server, 1)
        harness.wait_for(lambda: not (server.data / "events/2001-01-01.jsonl").exists())
