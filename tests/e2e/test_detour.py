"""Detour's tile sets, through `marchland route` and `marchland map`."""
import json
import math
import pathlib
import struct
import subprocess
import tempfile
import unittest

import harness

SIZE, WALK, BORDER = 10, 1, 0x8000


def square(left, top, right, bottom, height=0, area=0, flags=WALK, walls=()):
    """`walls` are its sides that join nothing: 0 is the left, 1 the bottom, and so on."""
    corners = [(left, top), (left, bottom), (right, bottom), (right, top)]
    return {"corners": [(x, height, z) for x, z in corners], "area": area, "flags": flags,
            "walls": walls}


def link(start, end, two_way=False, area=5, flags=8):
    return {"corners": [start, end], "area": area | 0x40, "flags": flags, "two_way": two_way}


def neighbour(faces, face, side):
    ends = [face["corners"][side], face["corners"][(side + 1) % 4]]
    if side in face["walls"]:
        return 0
    for number, other in enumerate(faces):
        if other is not face and all(end in other["corners"] for end in ends):
            return number + 1
    on_border = all(end[2 * (side % 2)] % SIZE == 0 for end in ends)
    return BORDER | (4, 2, 0, 6)[side] if on_border else 0


def tile(x, z, faces, links=(), reference_bytes=4, peak=0):
    """`peak` is the height of a vertex in each face's detail mesh."""
    vertices = list(dict.fromkeys(at for each in [*faces, *links] for at in each["corners"]))
    polygons = b""
    for each in [*faces, *links]:
        corners = [vertices.index(at) for at in each["corners"]]
        beyond = [neighbour(faces, each, side) for side in range(4)] if each in faces else []
        polygons += struct.pack("<I6H6HHBB", 0, *(corners + [0] * 6)[:6], *(beyond + [0] * 6)[:6],
                                each["flags"], len(corners), each["area"])
    count = len(faces)
    return b"".join([
        struct.pack("<4s14i10f", b"VAND", 7, x, z, 0, 0, count + len(links), len(vertices), 3,
                    count, 1, 2, 1, len(links), count, 2, 0.6, 0.9, x * SIZE, 0, z * SIZE,
                    (x + 1) * SIZE, 9, (z + 1) * SIZE, 3),
        *(struct.pack("<3f", *at) for at in vertices),
        polygons,
        bytes(3 * (8 + reference_bytes)),
        struct.pack("<IIBBxx", 0, 0, 1, 2) * count,
        struct.pack("<3f", 1, peak, 1),
        bytes(2 * 4 + 16),
        *(struct.pack("<7fHBBI", *each["corners"][0], *each["corners"][1], 0.6, count + number,
                      each["two_way"], 0xff, 0) for number, each in enumerate(links)),
    ])


def tile_set(*tiles, magic=b"TESM", framing="<Ii"):
    header = struct.pack("<2i5f2i", 1, len(tiles), 0, 0, 0, SIZE, SIZE, 16, 64)
    return magic + header + b"".join(
        struct.pack(framing, number + 1, len(data)) + data for number, data in enumerate(tiles))


def two_tiles(reference_bytes=4):
    """Their polygons meet at a T, and at heights that differ by more than the climb."""
    return (tile(0, 0, [square(0, 0, 10, 10)], reference_bytes=reference_bytes),
            tile(1, 0, [square(10, 2, 20, 4, 1.2), square(10, 6, 20, 8, 1.2, area=1)],
                 [link((19, 1.2, 3), (19, 1.2, 7))], reference_bytes))


class DetourTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.file = pathlib.Path(folder.name) / "level.bin"

    def run_on(self, data, command, options, status=0):
        self.file.write_bytes(data)
        done = subprocess.run([harness.MARCHLAND, *command.split(), self.file, *options.split()],
                              text=True, capture_output=True, timeout=60)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr if status else json.loads(done.stdout)

    def cost(self, data, start, goal, options=""):
        answer = self.run_on(data, "route", f"--from {start} --to {goal} --json {options}")
        return round(answer["cost"], 3) if answer["cost"] is not None else answer["status"]

    def info(self, data):
        return self.run_on(data, "map info", "--json")

    def test_every_framing_gives_the_same_mesh(self):
        plain = self.info(tile_set(*two_tiles()))
        self.assertEqual(("detour", 3, 1, 1),
                         (plain["format"], plain["faces"], plain["islands"], plain["links"]))
        for name, data in {
            "KBEngine": tile_set(*two_tiles(), magic=b""),
            "64-bit": tile_set(*two_tiles(8), framing="<Qi4x"),
            "64-bit, packed": tile_set(*two_tiles(8), framing="<Qi"),
        }.items():
            with self.subTest(name):
                self.assertEqual(plain, self.info(data))
        self.assertEqual(5, self.cost(two_tiles()[0], "1,1", "4,5"))

    def test_routes_cross_tiles_and_take_links_their_own_way(self):
        data = tile_set(*two_tiles())
        self.assertEqual(14, self.cost(data, "1,3", "15,3"))
        self.assertEqual(6, self.cost(data, "18,3", "18,7"))
        self.assertEqual(round(2 * math.hypot(8, 1) + 2, 3), self.cost(data, "18,7", "18,3"))

    def test_an_area_costs_what_is_declared(self):
        data = tile_set(*two_tiles())
        self.assertEqual(14, self.cost(data, "1,7", "15,7"))
        self.assertEqual(9 + 5 * 2, self.cost(data, "1,7", "15,7", "--cost area_1=2"))
        self.assertEqual(2 + 4 * 3, self.cost(data, "18,3", "18,7", "--cost area_5=3"))

    def test_what_detour_does_not_join_stays_apart(self):
        walled = tile(0, 0, [square(0, 0, 5, 9, walls=[2]), square(5, 0, 9, 9, walls=[0])])
        self.assertEqual("unreachable", self.cost(tile_set(walled), "1,1", "8,1"))
        cliff = tile_set(two_tiles()[0], tile(1, 0, [square(10, 0, 20, 10, 3)]))
        self.assertEqual("unreachable", self.cost(cliff, "1,1", "18,1"))

    def test_a_disabled_polygon_or_link_is_never_walked(self):
        for flags, cost in ((0, "unreachable"), (17, "unreachable"), (16, 7), (0xffff, 7)):
            ends = [square(0, 0, 3, 9), square(6, 0, 9, 9)]
            for between in (tile(0, 0, [*ends, square(3, 0, 6, 9, flags=flags)]),
                            tile(0, 0, ends, [link((2, 0, 1), (7, 0, 1), flags=flags)])):
                with self.subTest(flags):
                    self.assertEqual(cost, self.cost(between, "1,1", "8,1", "--cost area_0=1"))

    def test_a_link_needs_ground_at_its_own_height(self):
        faces, links = [square(0, 0, 3, 9), square(6, 0, 9, 9)], [link((2, 0, 1), (7, 4, 1))]
        self.assertEqual(1, self.info(tile(0, 0, faces, links))["loose_links"])
        self.assertEqual(7, self.cost(tile(0, 0, faces, links, peak=4), "1,1", "8,1"))

    def test_a_file_that_cannot_be_read_says_why(self):
        first, second = two_tiles()
        whole = tile_set(first, second)
        for data, message in (
            (whole[:20], "truncated"),
            (whole[:48 + len(first) + 3], "ends in tile 2 of 2"),
            (whole[:-1], "ends in tile 2 of 2"),
            (whole[:8] + b"\1" + whole[9:], "more tiles than the 1"),
            (tile_set(first, first), "tile 2 of 2: an earlier tile has the same"),
            (tile_set(first + bytes(4)), "modified Detour"),
            (tile_set(first[:152] + b"\x63" + first[153:]), "polygon 0 uses vertex 99"),
            (tile_set(first, magic=b"TEST"), r"tile cache \(TSET\).*save the navmesh"),
            (b"MSET\0\0\0\1" + bytes(40), "big-endian"),
            (b"TESM\x02\x88\0\0" + bytes(40), "cCompatibility"),
        ):
            with self.subTest(message):
                self.assertRegex(self.run_on(data, "map info", "", 1), message)


if __name__ == "__main__":
    unittest.main()
