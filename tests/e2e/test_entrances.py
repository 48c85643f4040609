"""Login tokens and TLS. Tokens are made and checked by PyJWT, which shares no code with ours."""
import base64
import contextlib
import datetime
import hmac
import json
import random
import socket
import ssl
import struct
import time

import jwt
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

import harness
from credentials import PEM, claims, log_in, private_pem, public_pem

RULES = {"rules/main.lua": 'require("marchland").command("ping", { run = function() end })'}
SECRET = "0123456789abcdef" * 2


class Tokens(harness.TestCase):
    def serve_with(self, keys, *flags):
        self.keys = self.folder()
        harness.write_files(self.keys, keys)
        return self.serve(self.game(RULES), "--token-keys", self.keys, *flags, dev=False)

    def test_each_algorithm_in_both_directions(self):
        pairs = {"RS256": rsa.generate_private_key(65537, 2048),
                 "ES256": ec.generate_private_key(ec.SECP256R1()),
                 "EdDSA": ed25519.Ed25519PrivateKey.generate()}
        signing = {"HS256": SECRET, **{name: private_pem(key) for name, key in pairs.items()}}
        checking = {"HS256": SECRET, **{name: public_pem(key) for name, key in pairs.items()}}
        server, private = self.serve_with({**checking, "HS256": SECRET + "\n"}), self.folder()
        harness.write_files(private, signing)
        player = log_in(server, jwt.encode(claims(name="李"), SECRET))
        self.assertEqual(server.eval(f"ml.get({player}).name"), "李")
        for name, key in signing.items():
            self.assertEqual(log_in(server, jwt.encode(claims(), key, name)), player, name)
            ours = harness.output("token", "account-1", "--key", private / name).strip()
            self.assertEqual(jwt.decode(ours, checking[name], [name])["sub"], "account-1")
        self.assertNotEqual(log_in(server, jwt.encode(claims(sub=2, name="李"), SECRET)), player)
        self.assertEqual(server.eval('ml.account("2").name'), "李")
        self.assertIn("is a public key", harness.run("token", "a", "--key",
                                                     self.keys / "ES256").stderr)

    def test_bad_tokens_are_refused_with_the_reason(self):
        public = public_pem(ec.generate_private_key(ec.SECP256R1()))
        server = self.serve_with({"secret": SECRET, "public": public},
                                 "--token-issuer", "studio", "--token-audience", "world-1")

        def signed(key=SECRET, algorithm="HS256", **changes):
            fitting = {"iss": "studio", "aud": ["shop", "world-1"]}
            return jwt.encode(claims(**{**fitting, **changes}), key, algorithm)
        header, body, signature = signed().split(".")
        under_public = hmac.digest(public, f"{header}.{body}".encode(), "sha256")
        for token, reason in [
            (signed(exp=int(time.time()) - 1), "expired"),
            (signed(exp=None), "needs an expiry"),
            (signed(exp="never"), "needs an expiry"),
            (signed(nbf=int(time.time()) + 600), "not valid yet"),
            (signed(sub=None), "needs a subject"),
            (signed(sub="a\nb"), "needs a subject"),
            (signed(iss="other"), "another issuer"),
            (signed(aud="world-2"), "another audience"),
            (signed(aud=None), "another audience"),
            (signed(SECRET.upper()), "not signed by"),
            (signed(algorithm="HS512"), "not signed by"),
            (signed(None, "none"), "not a signed JWT"),
            (f"{header}.{signed(sub='other').split('.')[1]}.{signature}", "not signed by"),
            (f"{header}.{body}.{base64.urlsafe_b64encode(under_public).decode()[:-1]}",
             "not signed by"),
            (f"{header}.{body}", "not a signed JWT"),
            ("..", "not a signed JWT"),
            (signed(padding="x" * 9000), "larger than 8 KB"),
        ]:
            error = log_in(server, token)
            self.assertEqual(error["code"], "unauthorized")
            self.assertIn(reason, error["message"])
            self.assertEqual(error["reason"],
                             "token_expired" if reason == "expired" else "bad_token")
        client = server.connect()
        client.send({"op": "login", "name": "li"})
        self.assertEqual(client.expect("error")["error"]["code"], "unauthorized")
        self.assertEqual(server.eval('#ml.find("player")'), 0)
        self.assertIsInstance(log_in(server, signed()), int)

    def test_numbers_of_64_bits_are_kept_exact(self):
        server = self.serve_with({"secret": SECRET})
        accounts = [2**53 - 1, 2**53, 2**53 + 1, 76561198000000001, 2**64 - 1, -2**63]
        others = {"org": [2**63, {"a": -1e300}], "note": f'\\" {2**60} \\', "exp": 2**63 - 1}
        players = [log_in(server, jwt.encode(claims(sub=account, **others), SECRET))
                   for account in accounts]
        for account, player in zip(accounts, players):
            self.assertEqual(server.eval(f'ml.account("{account}").id'), player)
            self.assertEqual(log_in(server, jwt.encode(claims(sub=str(account)), SECRET)), player)
        name = f'"{2**60}" \\'
        player = log_in(server, jwt.encode(claims(name=name), SECRET))
        self.assertEqual(server.eval(f"ml.get({player}).name"), name)
        for changes, reason in [({"sub": 1e30}, "needs a subject"), ({"exp": -2**63}, "expired"),
                                ({"nbf": 2**63}, "not valid yet")]:
            self.assertIn(reason, log_in(server, jwt.encode(claims(**changes), SECRET))["message"])

    def test_the_account_may_be_in_another_claim(self):
        claim = "https://studio.example/uid"
        server = self.serve_with({"secret": SECRET}, "--token-account-claim", claim)
        player = log_in(server, jwt.encode(claims(**{claim: 2**62 + 1}), SECRET))
        self.assertEqual(server.eval(f'ml.account("{2**62 + 1}").id'), player)
        self.assertIn(claim, log_in(server, jwt.encode(claims(), SECRET))["message"])
        ours = harness.output("token", 2**62 + 1, "--key", self.keys / "secret",
                              "--account-claim", claim).strip()
        self.assertEqual(jwt.decode(ours, SECRET, ["HS256"])[claim], str(2**62 + 1))
        self.assertEqual(log_in(server, ours), player)

    def test_the_algorithms_can_be_pinned(self):
        listed, other = ed25519.Ed25519PrivateKey.generate(), rsa.generate_private_key(65537, 2048)
        server = self.serve_with({"secret": SECRET, "listed": public_pem(listed),
                                  "other": public_pem(other)}, "--token-algorithms", "ES256,EdDSA")
        self.assertIsInstance(log_in(server, jwt.encode(claims(), listed, "EdDSA")), int)
        for token in jwt.encode(claims(), SECRET), jwt.encode(claims(), other, "RS256"):
            self.assertIn("algorithm", log_in(server, token)["message"])
        server.wait_for_log("secret: a key is passed over: .* HS256, which --token-algorithms")
        for algorithms, reason in [("ES256", "does not list"), ("none", "not none"),
                                   (",", "names no algorithm")]:
            done = harness.run("serve", server.game, "--port", 0, "--token-keys", self.keys,
                               "--token-algorithms", algorithms)
            self.assertEqual((done.returncode, reason in done.stderr), (1, True), done.stderr)

    def test_no_damaged_token_logs_in(self):
        key, rng = ec.generate_private_key(ec.SECP256R1()), random.Random(1)
        server = self.serve_with({"public": public_pem(key)})
        token = jwt.encode(claims(), private_pem(key), "ES256")
        for _ in range(100):
            at = rng.randrange(len(token))
            damaged = token[:at] + rng.choice(["", ".", "=", "A", "é"]) + token[at + 1:]
            self.assertEqual(isinstance(log_in(server, damaged), int), damaged == token, damaged)

    def test_a_public_key_without_its_pem_lines_is_no_secret(self):
        key = ec.generate_private_key(ec.SECP256R1())
        bare = b"".join(public_pem(key).splitlines()[1:-1])
        server = self.serve_with({"bare": bare, "unpadded": bare.rstrip(b"=")})
        self.assertIsInstance(log_in(server, jwt.encode(claims(), private_pem(key), "ES256")), int)
        for secret in bare, bare.rstrip(b"="):
            self.assertEqual(log_in(server, jwt.encode(claims(), secret))["code"], "unauthorized")

    def test_a_secret_may_be_saved_by_any_editor(self):
        server = self.serve_with({"secret": f"\ufeff\r\n {SECRET} \r\n"})
        self.assertIsInstance(log_in(server, jwt.encode(claims(), SECRET)), int)

    def test_keys_rotate_without_a_restart(self):
        server = self.serve_with({"old": SECRET})
        old, new = jwt.encode(claims(), SECRET), jwt.encode(claims(), SECRET[::-1])
        player = log_in(server, old)
        (self.keys / "new").write_text(SECRET[::-1])
        harness.wait_for(lambda: log_in(server, new) == player)
        self.assertEqual(log_in(server, old), player)
        (self.keys / "old").unlink()
        harness.wait_for(lambda: log_in(server, old) != player)
        self.assertEqual(log_in(server, new), player)

    def test_a_file_that_is_no_good_key_is_named(self):
        folder = self.folder()
        for content, reason in [
            (SECRET.encode("utf-16"), "UTF-16"),
            ("hunter2", "at least 32 characters"),
            (json.dumps({"kty": "oct", "k": SECRET}), "a secret on one line"),
            ("-----BEGIN PUBLIC KEY-----\n", "not a public key"),
            (private_pem(ec.generate_private_key(ec.SECP384R1())), "P-256"),
        ]:
            harness.write_files(folder, {"key": content})
            done = harness.run("token", "a", "--key", folder / "key")
            self.assertRegex(done.stderr, f"{folder}/key: .*{reason}")
        done = harness.run("serve", self.game(RULES), "--port", 0, "--token-keys", folder)
        self.assertEqual((done.returncode, f"{folder}/key: " in done.stderr), (1, True))


class Tls(harness.TestCase):
    def setUp(self):
        self.files = self.folder()
        self.renew()

    def renew(self):
        key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.utcnow()
        name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "localhost")])
        day = datetime.timedelta(days=1)
        certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        harness.write_files(self.files, {
            "cert": certificate.sign(key, hashes.SHA256()).public_bytes(PEM),
            "key": private_pem(key),
            "other": private_pem(ec.generate_private_key(ec.SECP256R1())),
        })
        self.trust = ssl.create_default_context(cafile=self.files / "cert")

    def secure(self, port):
        plain = socket.create_connection(("127.0.0.1", port), harness.PATIENCE_SECONDS)
        return self.enterContext(self.trust.wrap_socket(plain, server_hostname="localhost"))

    def test_every_port_speaks_it(self):
        rules = RULES["rules/main.lua"].replace("function()", "function(_, a) return a.text")
        rules = rules.replace("{ run", '{ args = { text = "string" }, run')
        server = self.serve(self.game({"rules/main.lua": rules}), "--tcp-port", 0,
                            "--tls-cert", self.files / "cert", "--tls-key", self.files / "key")
        self.assertTrue(server.url.startswith("https://"))
        with socket.create_connection(("127.0.0.1", server.port)) as plain:
            plain.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
            with self.assertRaises((ConnectionError, IndexError)):
                plain.recv(100).split(b"200 OK")[1]

        client = server.connect(ssl=self.trust, server_hostname="localhost").login("li")
        orders = [client.order("ping", text="x" * 60000) for _ in range(20)]
        for order in orders:
            self.assertEqual(len(client.expect("result", id=order)["value"]), 60000)

        page = self.secure(server.port)
        page.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
        self.assertIn(b"200 OK", page.recv(1000))

        raw, frame = self.secure(int(server.printed().split(":")[-1])), b'{"op":"ping"}'
        raw.sendall(struct.pack(">I", len(frame)) + frame)
        self.assertIn(b'"pong"', raw.recv(1000))

    def test_a_renewed_certificate_is_taken_up_and_no_client_dropped(self):
        server = self.serve(self.game(RULES), "--tls-cert", self.files / "cert",
                            "--tls-key", self.files / "key")
        client = server.connect(ssl=self.trust, server_hostname="localhost").login("li")
        (self.files / "other").replace(self.files / "key")
        time.sleep(1.2)  # for it to see a key without its certificate
        self.secure(server.port)
        self.renew()

        def is_trusted():
            with contextlib.suppress(ssl.SSLError):
                return self.secure(server.port)
        harness.wait_for(is_trusted)
        self.assertTrue(client.command("ping")["ok"])

    def test_files_that_do_not_fit_are_named(self):
        game = self.game(RULES)
        for cert, key, reason in [("absent", "key", "absent: .* No such file"),
                                  ("cert", "other", "other: .* private key")]:
            done = harness.run("serve", game, "--port", 0, "--tls-cert", self.files / cert,
                               "--tls-key", self.files / key)
            self.assertEqual(done.returncode, 1)
            self.assertRegex(done.stderr, reason)
