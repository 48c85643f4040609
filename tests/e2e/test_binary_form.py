"""The binary form says what JSON does. Its reader here follows docs/protocol.md alone."""
import io
import struct

import harness

RULES = """
local ml = require("marchland")
ml.entity("city", { mood = { "enum calm angry", see = "all" }, ally = { "ref city", see = "all" },
  notes = { "any", see = "all", layer = 1 } }, { blocks = true })
ml.entity("army", { troops = { "number", see = "all", default = 0.5 } })
ml.march("go", { speed = 0.01 })
ml.sync({ layers = { 100, 200 }, every = 0 })
"""
BEGIN = """
local player = ml.find("player")[1]
player.team = ml.spawn("team")
for n = 1, 60 do
  local city = ml.spawn("city", { near = { x = math.random(90), y = math.random(90) },
    mood = "calm", ally = ml.find("city")[1], notes = { -n, { a = true, b = "\\u{6728}" } } })
  local army = ml.spawn("army", { near = city, owner = n % 2 == 0 and player or nil })
  army:try_march("go", { x = math.random(90), y = math.random(90) })
end
"""
GO_ON = """
local cities, armies = ml.find("city"), ml.find("army")
cities[2].mood, cities[3].ally, cities[4].notes = "angry", nil, false
cities[5]:remove()
cities[6]:place(nil)
armies[1]:set_speed(0.02)
armies[2].owner = nil
"""


class Reader(io.BytesIO):
    def byte(self):
        return self.read(1)[0]

    def varint(self):
        byte = self.byte()
        return byte if byte < 128 else byte - 128 + 128 * self.varint()

    def signed(self):
        half, odd = divmod(self.varint(), 2)
        return -half - 1 if odd else half

    def float(self, code="<f"):
        return struct.unpack(code, self.read(struct.calcsize(code)))[0]

    def value(self, tag=None):
        tag = self.byte() if tag is None else tag
        if tag == 5:
            return self.read(self.varint()).decode()
        if tag == 6:
            return [self.value() for _ in range(self.varint())]
        if tag == 7:
            return {self.value(): self.value() for _ in range(self.varint())}
        if tag == 4:
            return self.float("<d")
        return (None, False, True)[tag] if tag < 3 else {3: self.signed, 8: self.varint}[tag]()

    def place(self, form):
        return [self.float() if form & 1 else self.signed() for _ in "xy"]

    def plan(self, time):
        (count, form), start = divmod(self.varint(), 8), time + self.signed()
        departure = {"departed": start - self.varint()} if form & 4 else {}
        points, legs = [self.place(form) + [0]], []
        for _ in range(count - 1):
            code = self.byte()
            if 1 <= code <= 15:
                legs.append(legs[-code])
            else:
                offset = [code // 16 - 8, code % 16 - 8] if code else self.place(form)
                duration = self.varint()
                legs.append(offset + [duration - 15 if duration >= 15 else legs[-duration - 1][2]])
            points.append([a + b for a, b in zip(points[-1], legs[-1])])
        return {"start": start, "points": points, **departure}

    def fields(self, kind, record):
        by_number = {field["number"]: field for field in kind["fields"]}
        for _ in range(self.varint()):
            field, tag = by_number[self.varint()], self.byte()
            if tag == 15:
                record.setdefault("drop", []).append(field["name"])
            elif tag == 14:
                record.setdefault("patch", {})[field["name"]] = self.value()
            else:
                value = field["type"]["choices"][tag - 16] if tag > 15 else self.value(tag)
                record.setdefault("fields", {})[field["name"]] = value

    def record(self, record, flags, time, kinds):
        kind = kinds[self.varint()]
        record["kind"] = kind["name"]
        if flags & 4:
            side = {"owner": self.varint() or None, "team": self.varint() or None}
            record.update({key: id for key, id in side.items() if id or flags & 3 == 3})
        if flags & 24 == 16:
            record["plan"] = self.plan(time)
        elif flags & 24:
            record["x"], record["y"] = self.place(self.byte()) if flags & 16 == 0 else (None, None)
        if flags & 32:
            record["fix"] = {"time": time + self.signed(), "segment": self.varint(),
                             "progress": self.varint() / 65536, "pace": self.float()}
        if flags & 64:
            record["tag"] = self.varint()
        if flags & 3 == 2:
            record["fields"] = {}
        if flags & 128:
            self.fields(kind, record)
        return record

    def message(self, kinds):
        if self.byte() == 0:
            return self.value()
        sync = {"op": "sync", "time": self.varint()}
        while self.tell() < len(self.getvalue()):
            id, flags = self.varint(), self.byte()
            entry = id if flags & 3 < 2 else self.record({"id": id}, flags, sync["time"], kinds)
            sync.setdefault(("leave", "gone", "enter", "update")[flags & 3], []).append(entry)
        return sync


class Spectator:
    """Keeps the entries of every sync, by list and id."""

    def __init__(self, server, encoding):
        self.client, self.kinds, self.entries = server.connect(), {}, {}
        self.client.send({"op": "login", "spectate": True, "encoding": encoding})
        self.client.send({"op": "enable", "features": ["patch"]})

    def read_until(self, done):
        while True:
            message = self.client.expect()
            if "binary" in message:
                message = Reader(message["binary"]).message(self.kinds)
            if message["op"] == "schema":
                self.kinds = {kind["number"]: kind for kind in message["kinds"]}
            for name in "leave", "gone", "enter", "update":
                for entry in message.get(name, []):
                    id = entry if isinstance(entry, int) else entry["id"]
                    self.entries.setdefault(name, {})[id] = entry
            if done(message):
                return

    def look(self, **view):
        self.client.send({"op": "view", "id": 1, "rect": [0, 0, 95, 95], **view})
        self.read_until(lambda message: message["op"] == "view")


class BinaryForm(harness.TestCase):
    def assert_alike(self, spectators, name, count):
        for each in spectators:
            each.entries = {}
            each.read_until(lambda _: len(each.entries.get(name, ())) >= count)
        text, binary = (each.entries for each in spectators)
        for entries in text, binary:  # the moment of a fix is each client's own
            for record in entries.get("update", {}).values():
                record["fix"] = record.get("fix", {}).get("pace")
        self.assertEqual(binary, text)
        return text

    def test_carries_the_same_as_json(self):
        server = self.serve(self.game({"rules/main.lua": RULES,
                                       "world.tmj": harness.open_map(96, 96)}))
        server.login("li")
        spectators = [Spectator(server, encoding) for encoding in ("json", "binary")]
        for each in spectators:
            each.look()
        server.eval(BEGIN)
        entered = self.assert_alike(spectators, "enter", 120)["enter"]
        plans = [record["plan"]["points"] for record in entered.values() if "plan" in record]
        self.assertGreater(max(map(len, plans)), 3)
        self.assertEqual(spectators[0].kinds, spectators[1].kinds)

        server.eval(GO_ON)
        changed = self.assert_alike(spectators, "update", 5)
        self.assertEqual(set(changed), {"leave", "gone", "update"})
        for last in 1, 2:
            server.eval(f'ml.find("city")[1].notes = {{ ("x"):rep(200), {last} }}')
            (update,) = self.assert_alike(spectators, "update", 1)["update"].values()
        self.assertEqual({"notes": [1, -1, [2]]}, update["patch"])
        for each in spectators:
            each.look(layer=2)
        server.eval('ml.find("city")[1].notes = 1')
        self.assertIn("drop", *self.assert_alike(spectators, "update", 1)["update"].values())
        for each in spectators:
            each.look(tags=True)
        self.assertIn("tag", self.assert_alike(spectators, "enter", 58)["enter"].popitem()[1])
