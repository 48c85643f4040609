"""Throwaway certificates and NATS accounts, for servers that a test starts."""
import base64
import binascii
import datetime
import ipaddress
import json
import os

import harness
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519

OPERATOR, ACCOUNT, USER, SEED = (ord(letter) - ord("A") for letter in "OAUS")


def certify(folder):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.utcnow()
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "127.0.0.1")])
    day, address = datetime.timedelta(1), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
    signed = (x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
              .add_extension(x509.SubjectAlternativeName([address]), False)
              .sign(key, hashes.SHA256()))
    pem = serialization.Encoding.PEM
    harness.write_files(folder, {"cert": signed.public_bytes(pem), "key": key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())})
    return folder / "cert", folder / "key"


def spell(data):
    checked = data + binascii.crc_hqx(data, 0).to_bytes(2, "little")
    return base64.b32encode(checked).decode().rstrip("=")


class Key:
    """An Ed25519 pair as NATS spells it: a letter for its kind, the key, and a checksum."""

    def __init__(self, kind):
        seed = os.urandom(32)
        self.private = ed25519.Ed25519PrivateKey.from_private_bytes(seed)
        public = self.private.public_key().public_bytes(serialization.Encoding.Raw,
                                                        serialization.PublicFormat.Raw)
        self.public = spell(bytes([kind << 3]) + public)
        self.seed = spell((SEED << 11 | kind << 6).to_bytes(2, "big") + seed)

    def vouch(self, subject, **claims):
        def encode(data):
            return base64.urlsafe_b64encode(data).rstrip(b"=")
        parts = ({"typ": "JWT", "alg": "ed25519-nkey"},
                 {"iss": self.public, "sub": subject.public, "nats": {"version": 2, **claims}})
        signed = b".".join(encode(json.dumps(part).encode()) for part in parts)
        return (signed + b"." + encode(self.private.sign(signed))).decode()


def for_one_user():
    """A server's settings, and the credentials file of the only user that it lets in."""
    operator, system, account, user = map(Key, (OPERATOR, ACCOUNT, ACCOUNT, USER))
    free = dict.fromkeys(("subs", "data", "payload"), -1)
    limits = {**free, **dict.fromkeys(("conn", "disk_storage", "streams", "consumer"), -1)}
    accounts = ", ".join(f'{key.public}: "{operator.vouch(key, type="account", limits=given)}"'
                         for key, given in ((system, free), (account, limits)))
    config = f"""operator: "{operator.vouch(operator, type="operator")}"
        system_account: {system.public}
        resolver: MEMORY
        resolver_preload {{ {accounts} }}"""
    blocks = {"NATS USER JWT": account.vouch(user, type="user", **free),
              "USER NKEY SEED": user.seed}
    return config, "".join(f"-----BEGIN {name}-----\n{text}\n------END {name}------\n"
                           for name, text in blocks.items())
