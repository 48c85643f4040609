"""Sound inputs for each fuzzer to start from, the same on every run."""
import datetime
import json
import random
import re
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
import credentials  # noqa: E402
import harness  # noqa: E402
import test_detour  # noqa: E402
import test_navmesh  # noqa: E402
from cryptography import x509  # noqa: E402
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa  # noqa: E402
from jwt.algorithms import RSAAlgorithm  # noqa: E402

WORLDS = harness.ROOT / "tests/fixtures/worlds"


def messages():
    """Those in the manual that are whole."""
    page = (harness.ROOT / "docs/protocol.md").read_text()
    found = re.findall(r'\{"op":[^`\n]*\}', page)
    return [message.replace("{...}", "{}") for message in found]


def protocol():
    views = ['{"op":"view","rect":[0,0,60,40],"cap":3}\n' + message for message in messages()]
    return [*messages(), *views]


def codec():
    return [*messages(), r'{"key":[-1.5e300,null,true,"\u00e9\ud83d\ude00\n"],"":{}}']


def patches():
    """Pairs: a value and a patch for it, in the codec or in JSON; or two values."""
    lines = [{"text": "a line of some length", "likes": n % 3} for n in range(20)]
    pairs = [[lines, [-1, 5, {"edit": {"likes": [7]}}, [1, 2]]], [lines, lines[3:] + lines[:1]],
             [{"a": lines[:2], "b": 1}, {"a": {"edit": [1, -1]}, "b": [], "c": [2]}]]
    return [*map(json.dumps, pairs), "\6\2\1\6\1\2" "\6\2\3\1\7\1\5\4edit\6\1\6\1\1",
            "\7\1\5\1a\1" "\7\2\5\1a\6\0\5\1b\6\1\2"]


def http():
    """Two bytes first, which choose a beginning and the size of a piece."""
    return [
        "\0\3GET /ws?a=%20 HTTP/1.1\r\nHost: a:80\r\nConnection: keep-alive, Upgrade\r\n"
        "Upgrade: websocket\r\n\r\n",
        "\0\0POST /a HTTP/1.0\r\nContent-Length: 2\r\n\r\n{}GET / HTTP/1.1\r\n",
        "\2\1a/healthz HTTP/1.1\r\nHost: b\r\n\r\n",
        "\4\2 2\r\n\r\n{}",
        "\5\5 chunked\r\n\r\n1\r\n{\r\n1;a=b\r\n}\r\n0\r\nTrailing: c\r\n\r\n",
    ]


def exported_worlds():
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(WORLDS / "format-1/world.db", folder)
        return [harness.output("export", "--data", folder)]


def keys():
    rng = random.Random(1)
    signer = ed25519.Ed25519PrivateKey.from_private_bytes(rng.randbytes(32))
    curve = ec.derive_private_key(rng.getrandbits(200), ec.SECP256R1())
    modulus = rsa.RSAPublicNumbers(65537, rng.getrandbits(2048) | 1 << 2047 | 1).public_key()
    name, day = x509.Name.from_rfc4514_string("CN=issuer"), datetime.datetime(2020, 1, 1)
    certificate = x509.CertificateBuilder(name, name, modulus, 1, day, day).sign(signer, None)
    pems = [certificate.public_bytes(credentials.PEM),
            *map(credentials.public_pem, (signer, curve))]
    jwks = [credentials.jwk(signer, kid="a"), credentials.jwk(curve, use="sig"),
            json.loads(RSAAlgorithm.to_jwk(modulus))]
    return [*pems, b"".join(pems), b"".join(pems[0].splitlines()[1:-1]), rng.randbytes(32).hex(),
            *(json.dumps({"keys": [jwk]}) for jwk in jwks), json.dumps({"a": pems[0].decode()})]


def maps():
    """The unit test has a small one of each format, as C strings with blank lines between."""
    source = (harness.ROOT / "tests/unit/map_test.c").read_text()
    samples = re.search(r"samples\[\] = \{\n(.*?)\n\};", source, re.S)[1].split("\n\n")
    return [(WORLDS / "game/world.tmj").read_text(),
            *("".join(map(json.loads, re.findall(r'"(?:[^"\\]|\\.)*"', each))) for each in samples)]


def meshes():
    corners = [{"x": x, "y": 0, "z": z} for x, z in ((0, 0), (4, 0), (4, 3), (0, 3))]
    return [test_detour.tile_set(*test_detour.two_tiles()),
            test_detour.tile_set(*test_detour.two_tiles(8), magic=b"", framing="<Qi4x"),
            test_navmesh.YARD, (harness.ROOT / "examples/fleet/sea.obj").read_text(),
            json.dumps({"pathVertices": corners, "pathTriangles": [0, 1, 2, 0, 2, 3]}),
            "mesh\n2\n4 2\n0 0 3 0 1 -1\n4 0 2 0 -1\n4 3 3 0 -1 1\n0 3 2 1 -1\n"
            "3 0 1 2 1 -1 -1\n3 0 2 3 -1 0 -1\n"]


def packed_maps():
    """A change of one byte in each sample, and the start of a header."""
    return [b"\0\x40\0\1", b"\1\x40\1\1", b"MLMP\1\1"]


def mesh_maps():
    objects = [{"name": "A", "class": "gate", "group": "channel", "properties": {"team": 2}},
               {"class": "region", "polygon": [[0, 0], [50, 0], [0, 50]]},
               {"class": "county", "material": "reef"}, {"class": "spawn", "x": 50, "y": 9}]
    links = [{"from": [9, 9], "to": [60, 30, 0], "one_way": True, "material": "ferry"}]
    return [json.dumps({"materials": {"shallows": "reef"}, "links": links, "objects": objects,
                        "step": 1})[1:]]


# For each fuzzer: its seeds, and how many inputs it tries as a test, which takes a few seconds.
FUZZERS = {
    "codec": (codec, 100000),
    "http": (http, 50000),
    "import": (exported_worlds, 5000),
    "keys": (keys, 1000),
    "map": (maps, 50000),
    "mesh": (meshes, 20000),
    "pack": (packed_maps, 20000),
    "patch": (patches, 10000),
    "mesh_map": (mesh_maps, 3000),
    "protocol": (protocol, 5000),
}
