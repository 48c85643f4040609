"""A world in MongoDB: its promise, its documents, and the commands that read and move it."""
import json
import os
import re
import shutil
import signal
import subprocess
import unittest
from unittest import mock

import databases
import harness
import ledger
import living_maps
import test_lists
import test_timer_fields

PAID = 'ml.account("li").paid'
INTERNAL_ERROR, SNAPSHOT_TOO_OLD, SNAPSHOT_UNAVAILABLE = 1, 239, 246
ZOO = """
local ml = require("marchland")
ml.entity("player", { wood = "int" })
ml.entity("army", { troops = "int" })
ml.entity("box", {
  %s, share = "number", open = "bool", note = "string", keeper = "ref player", spot = "tile?",
  tags = "list string", prices = "map string number", extra = "any", _id = "int",
  stats = { record = { speed = "number", level = "int" } },
})
ml.march("crawl", { speed = function() return 0.001 end })
ml.command("label", {
  args = { text = "string" },
  run = function(player, args)
    return ml.spawn("box", { note = args.text, tags = { args.text }, prices = { [args.text] = 2 },
      extra = { [args.text] = player }, keeper = player, share = 1, _id = 5,
      spot = { x = 3, y = 4 }, stats = { speed = 2, level = 3 } }).id
  end,
})
"""
mongod = None


def setUpModule():
    global mongod
    if not databases.lacking("mongod", "pymongo"):
        mongod = unittest.enterModuleContext(databases.MongoDB())


@databases.needs("mongod", "pymongo")
class Case(harness.TestCase):
    """Every command finds the test's database through the environment."""

    def setUp(self):
        self.url, self.database = mongod.new_database()
        self.enterContext(mock.patch.dict(os.environ, MARCHLAND_STORE=self.url))

    def paid_world(self, *flags):
        server = self.serve(self.game(ledger.files()), *flags)
        self.assertTrue(server.login("li").command("pay", amount=123)["ok"])
        return server

    def refusal(self, server, *flags, data=None, **options):
        done = harness.run("serve", server.game, "--port", 0, "--data", data or self.folder(),
                           *flags, **options)
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertNotIn(databases.SECRET, done.stderr)
        return done.stderr

    def history(self):
        head = self.database.marchland.find_one("store")
        return self.database[f"history_{head['generation']}"]

    def documents(self, server, kind):
        """Once they have caught up with all that has been acknowledged."""
        tick = server.status()["store"]["durable_sequence"]
        harness.wait_for(lambda: server.status()["store"].get("documents_tick", 0) >= tick)
        return list(self.database.entities.find({"kind": kind}).sort("_id"))

    def assert_documents_match_export(self, data):
        """With the server stopped."""
        head, *lines, _ = map(json.loads, harness.output("export", "--data", data).splitlines())
        shown = {kind["name"] for kind in head["manifest"]["kinds"] if not kind.get("internal")}
        exported = {line["id"]: line for line in lines if line["kind"] in shown}
        found = {document["_id"]: document for document in self.database.entities.find()}
        self.assertEqual(found.keys(), exported.keys())
        for id, line in exported.items():
            self.assertEqual(found[id]["kind"], line["kind"])
            for name in ("paid", "payments", "refunded", "amount", "rank", "grade"):
                self.assertEqual(found[id].get(name, 0), line["fields"].get(name, 0), line)
        progress = self.database.marchland.find_one("entities")
        self.assertEqual((progress["tick"], progress["whole"]), (head["sequence"], True))


class Crashes(Case):
    def test_no_acknowledged_command_is_lost_or_applied_twice(self):
        server, payments = ledger.crash(self, kills=12, seed=7)
        self.assertGreater(payments, 0)
        self.assertEqual(server.stop(), 0)
        self.assertIn("sound", harness.output("verify", server.data))
        self.assertFalse((server.data / "world.db").exists())
        self.assert_documents_match_export(server.data)


class Lists(Case):
    def test_a_patch_reaches_the_document_and_outlives_a_crash(self):
        server = self.serve(self.game({"rules/main.lua": test_lists.RULES}))
        self.documents(server, "room")
        test_lists.chat(self, server.login("li"))
        [room] = self.documents(server, "room")
        self.assertEqual([line["text"] for line in room["last"]],
                         [test_lists.text(number) for number in range(3, 4003)])
        server.kill()
        test_lists.assert_chatted(self, server.start())


class TimerFields(Case):
    def test_the_document_has_the_deadline_and_the_timer_outlives_a_crash(self):
        server = self.serve(self.game(test_timer_fields.RULES))
        deadline = test_timer_fields.bake_and_hurry(server.login("li"))
        server.kill()
        self.assertTrue(server.start().login("li").command("hurry", by=5)["ok"])
        [oven] = self.documents(server, "oven")
        self.assertEqual((oven["bell"], oven["trays"]),
                         (deadline - 5000, [{"done": deadline - 5000}]))
        self.assertEqual([name for name in oven if "timers" in name], [])


class Maps(Case):
    def test_it_holds_the_maps_and_shows_instances_and_terrain(self):
        server = self.serve(self.game(living_maps.files()), dev=False)
        living_maps.furnish(server)
        [arena], [monster] = (self.documents(server, kind) for kind in ("$instance", "monster"))
        self.assertEqual((arena["map"], monster["instance"]), ("arena", arena["_id"]))

        def terrain():
            return [(each.get("instance"), each["x"], each["y"], each["terrain"])
                    for each in self.documents(server, "$terrain")]
        self.assertEqual(terrain(), [(arena["_id"], 4, 4, "road"), (None, 7, 7, "road")])
        server.stop()
        shutil.rmtree(server.game)
        self.database.marchland.update_one({"_id": "store"}, {"$set": {"format": 1}})
        self.assertEqual(server.start().eval(living_maps.LOOK_AROUND), living_maps.SEEN)
        self.assertEqual(self.database.marchland.find_one("store")["format"], 3)
        server.eval("ml.map.reset_terrain({ x = 7, y = 7 })")
        self.assertEqual(terrain(), [(arena["_id"], 4, 4, "road")])


class Outages(Case):
    def test_killing_mongodb_under_load_loses_nothing_whatever_the_url_asks(self):
        server = self.serve(self.game(ledger.files()), "--store", self.url + "?w=0&journal=false")
        accounts = [ledger.Account(name) for name in ledger.PLAYERS]
        clients = ledger.play(server, accounts, 0.5, lambda: None)
        with mongod.killed():
            harness.wait_for(lambda: server.get("/readyz")[0] == 503)
            self.assertEqual(server.get("/healthz")[0], 200)
            for client, account in zip(clients, accounts):
                ledger.hear_all(client, account, 0.05)
            self.assertEqual(clients[0].command("pay", amount=1)["error"]["code"], "busy")
            server.wait_for_log("the store is failing.*mongodb://127.0.0.1")
            self.assertNotIn(databases.SECRET, server.log() + str(server.status()))
        harness.wait_for(lambda: server.get("/readyz")[0] == 200)
        ledger.settle_up(server, accounts)
        self.documents(server, "player")  # a stop gives them only a little time to catch up
        self.assertEqual(server.stop(), 0)
        self.assertIn("sound", harness.output("verify", server.data))
        self.assert_documents_match_export(server.data)

    def test_a_commit_waits_for_the_journals_of_a_majority(self):
        before = len(mongod.log())
        mongod.client.admin.command("profile", 0, slowms=-1)
        self.addCleanup(mongod.client.admin.command, "profile", 0, slowms=100)
        self.paid_world("--store", self.url + "?w=1&journal=false").stop()
        concerns = set(re.findall(r'"commitTransaction":1,.*?"writeConcern":({.*?})',
                                  mongod.log()[before:]))
        self.assertEqual({(each["w"], each["j"]) for each in map(json.loads, concerns)},
                         {("majority", True)})

    def test_a_commit_that_is_not_confirmed_is_not_acknowledged(self):
        server = self.paid_world()
        client = server.login("li")
        with mongod.failing("commitTransaction",
                            writeConcernError={"code": 64, "errmsg": "no majority"}):
            waiting = client.order("pay", amount=10)
            server.wait_for_log("the store is failing.*no majority")
            harness.wait_for(lambda: server.get("/readyz")[0] == 503)
            self.assertEqual(client.command("pay", amount=100)["error"]["code"], "busy")
            self.assertFalse(any(m.get("id") == waiting and m["ok"] for m in client.received))
        harness.wait_for(lambda: client.command("pay", waiting, amount=10)["ok"])
        server.kill()
        self.assertEqual(server.start().eval(PAID), 133)

    def test_a_transaction_that_a_crash_leaves_open_holds_up_no_start(self):
        server = self.paid_world()
        with mongod.failing("commitTransaction", errorCode=INTERNAL_ERROR):
            server.wait_for_log("the store is failing")
            server.kill()
        self.assertEqual(server.start().eval(PAID), 123)

    def test_a_reader_goes_on_when_its_snapshot_expires(self):
        rules = 'require("marchland").every(0.001, "beat", function() end)'
        server = self.serve(self.game({"rules/beat.lua": rules}, settings="tick_ms = 1"))
        harness.wait_for(lambda: server.status()["store"]["durable_sequence"] > 150)  # two batches
        server.stop()
        expected = server.admin("export").stdout
        with mongod.failing("getMore", errorCode=SNAPSHOT_TOO_OLD, mode={"times": 1}) as failures:
            self.assertEqual(harness.output("export", "--data", server.data), expected)
        self.assertEqual(failures, [1])


class Starting(Case):
    def test_it_waits_for_mongodb_and_says_so(self):
        old = self.paid_world()
        old.stop()
        stopped = self.server(old.game)
        with mongod.killed():
            for server in (old, stopped):
                server.launch()
                server.wait_for_log("waiting for MongoDB: mongodb://127.0.0.1.*cannot reach")
                server.process.send_signal(signal.SIGHUP)
            self.assertEqual(stopped.stop(), 0)
            self.assertIn("cannot reach", old.admin("verify").stderr)
        harness.wait_for(lambda: "listening" in old.printed())
        self.assertEqual(old.eval(PAID), 123)
        self.assertNotIn(databases.SECRET, old.log())

    def test_it_waits_for_a_new_primary_to_have_a_snapshot(self):
        old = self.paid_world()
        old.stop()
        with mongod.failing("find", {"times": 5}, errorCode=SNAPSHOT_UNAVAILABLE) as failures:
            old.start()
        self.assertEqual((failures, old.eval(PAID)), ([5], 123))

    def test_it_waits_for_a_replica_set_to_be_initiated(self):
        fresh = databases.MongoDB()
        self.addCleanup(fresh.__exit__)
        fresh.start_uninitiated()
        server = self.server(self.game(ledger.files()), "--store",
                             f"mongodb://127.0.0.1:{fresh.port}/world")
        server.launch()
        server.wait_for_log(r"waiting for MongoDB: .*rs.initiate")


@unittest.skipIf(harness.SANITIZER, "the ticks that outgrow a document reach the same code")
class BigTicks(Case):
    """This MongoDB's cache has room for a transaction of about 50 MB."""

    RULES = {"rules/main.lua": """
        local ml = require("marchland")
        ml.entity("page", { text = "string" })
        ml.on("world_created", function()
          local text = ("x"):rep(60000)
          for _ = 1, 2000 do ml.spawn("page", { text = text }) end
        end)"""}

    def test_one_that_outgrows_a_transaction_is_stored_whole_or_not_at_all(self):
        server = self.server(self.game(self.RULES))
        with mongod.failing("commitTransaction", {"skip": 8}, errorCode=INTERNAL_ERROR):
            server.launch()
            server.wait_for_log("the store is failing")
            server.kill()
        self.assertTrue(self.history().find_one({"_id.shelf": "ticks", "_id.piece": 1}, ["_id"]))
        self.assertIn("holds no world yet", server.admin("verify").stderr)
        server.start().kill()
        self.assertEqual(server.start().eval('#ml.find("page")[2000].text'), 60000)
        self.assertGreater(server.ask("compact", "--keep", "0s")["first_tick"], 0)
        harness.wait_for(lambda: self.database.entities.count_documents({}) == 2000)


class Owners(Case):
    def test_a_second_server_or_a_restore_is_refused_from_any_folder(self):
        server = self.paid_world()
        self.assertIn(f"already running on it, as pid {server.process.pid}", self.refusal(server))
        done = harness.run("restore", "--tick", 1, "--data", self.folder())
        self.assertIn("already running on it", done.stderr)
        self.assertTrue(server.login("li").command("pay", amount=1)["ok"])
        server.stop()
        self.assertEqual(self.serve(server.game).eval(PAID), 124)

    def test_a_paused_server_is_replaced_and_never_writes_again(self):
        old = self.paid_world()
        client = old.login("li")
        old.process.send_signal(signal.SIGSTOP)
        self.addCleanup(old.kill)
        late = client.order("pay", amount=1000)
        new = self.serve(old.game)
        self.assertTrue(new.login("li").command("pay", amount=1)["ok"])
        old.process.send_signal(signal.SIGCONT)
        self.assertEqual(old.process.wait(harness.PATIENCE_SECONDS), 1)
        self.assertIn("taken over by another server", old.log())
        ledger.hear_all(client, ledger.Account("li"), harness.PATIENCE_SECONDS)
        self.assertFalse(any(m.get("id") == late and m["ok"] for m in client.received))
        self.assertIn("already running on it", self.refusal(new))
        new.kill()
        self.assertEqual(new.start().eval(PAID), 124)
        self.assertIn("sound", harness.output("verify", new.data))


class RefusedStores(Case):
    def contents(self):
        return {name: list(self.database[name].find().sort("_id"))
                for name in self.database.list_collection_names() if name != "marchland"}

    def assert_refused(self, server, reason):
        before = self.contents()
        self.assertRegex(self.refusal(server), reason)
        self.assertRegex(harness.run("verify", "--data", server.data).stderr, reason)
        self.assertEqual(self.contents(), before)

    def test_a_damaged_or_newer_store_is_refused_untouched(self):
        server = self.paid_world()
        server.stop()
        history, heads = self.history(), self.database.marchland
        ticks = list(history.find({"_id.shelf": "ticks"}).sort("_id"))
        head = heads.find_one("store")
        for collection, document, change, reason in [
            (history, ticks[1], {"bytes": ticks[1]["bytes"][:-1]}, "row 2 of its ticks fails its"),
            (history, ticks[1], {"bytes": "text"}, "damaged: row 2"),
            (history, ticks[1], None, "damaged: tick 2 is missing"),
            (history, ticks[-1], None, r"damaged: tick \d+ was stored, and is missing"),
            (heads, head, {"format": 99}, "format 99, from a newer Marchland"),
            (heads, head, None, "damaged, or is not a Marchland store"),
        ]:
            with self.subTest(reason):
                collection.delete_one({"_id": document["_id"]})
                if change:
                    collection.insert_one({**document, **change})
                self.assert_refused(server, reason)
                collection.replace_one({"_id": document["_id"]}, document, upsert=True)
        self.assertEqual(server.start().eval(PAID), 123)

    def test_no_mistake_starts_a_new_world_or_shows_the_password(self):
        server = self.paid_world()
        shown = server.admin("status").stdout
        self.assertIn(f"mongodb://game@127.0.0.1:{mongod.port}/", shown)
        server.stop()
        self.assertNotIn(databases.SECRET, shown + (server.data / "store.url").read_text())
        del os.environ["MARCHLAND_STORE"]
        self.assertIn("must give the password", self.refusal(server, data=server.data))
        empty_url, empty = mongod.new_database()
        self.assertIn("holds no world, but", self.refusal(server, "--store", empty_url,
                                                          data=server.data))
        empty.entities.insert_one({"_id": 1, "of": "a studio"})
        for url, reason in {
            empty_url: "needs an empty database",
            self.url.replace("game:", "game:x"): "cannot log in",
            self.url.replace("game:", ":"): "must look like",
            re.sub(":[^/]*@", ":@", self.url): "must give the password",
            self.url.rsplit("/", 1)[0]: "must look like",
            self.url.replace("%2F", "/"): "must look like",
            self.url + "?tsl=true": "an option that is unknown",
            self.url + "?tls=true": "cannot reach its primary",
            self.url + "?replicaSet=other": "not of the replica set",
        }.items():
            self.assertIn(reason, self.refusal(server, "--store", url))
        embedded = self.serve(server.game)
        embedded.stop()
        done = embedded.admin("serve", server.game, "--store", self.url)
        self.assertIn("holds a world in SQLite", done.stderr)


class Documents(Case):
    def test_they_have_real_names_and_types_and_text_is_only_a_value(self):
        server = self.serve(self.game({"rules/zoo.lua": ZOO % 'count = "int"'}))
        client, text = server.login("li"), '$where.a\'"{$gt:1} 率土 🏰'
        id = client.command("label", text=text)["value"]
        box, = self.documents(server, "box")
        self.assertEqual(box, {
            "_id": id, "kind": "box", "count": 0, "share": 1, "open": False, "note": text,
            "keeper": client.player, "spot": {"x": 3, "y": 4}, "tags": [text], "__id": 5,
            "prices": [{"k": text, "v": 2}], "extra": [{"k": text, "v": client.player}],
            "stats": {"speed": 2, "level": 3}})
        for path, type in {"_id": "long", "count": "long", "keeper": "long", "share": "double",
                           "prices.v": "double", "stats.speed": "double", "spot.x": "long"}.items():
            self.assertTrue(self.database.entities.find_one({"_id": id, path: {"$type": type}}))
        player, = self.documents(server, "player")
        self.assertEqual((player["name"], player["_account"]), ("li", "li"))

        server.eval(rf"""ml.get({id}).extra = {{ "a\0b", "\255", 0.5, 2^53 - 1 }}
            ml.spawn("army", {{ at = {{ x = 1, y = 1 }} }})
            ml.spawn("army", {{ at = {{ x = 1, y = 1 }} }}):march("crawl", {{ x = 9, y = 1 }})""")
        box, = self.documents(server, "box")
        self.assertEqual(box["extra"], ["a\0b", b"\xff", .5, 2**53 - 1])
        still, moving = self.documents(server, "army")
        self.assertEqual((still["x"], "state" in still, moving["state"]), (1, False, "moving"))
        self.assertEqual(("x" in moving, moving["_plan"][-1]["x"]), (False, 9))
        server.eval(f"ml.get({id}):remove()")
        self.assertEqual(self.documents(server, "box"), [])

    def test_they_follow_a_migration_and_are_mended_at_a_start(self):
        server = self.serve(self.game({"rules/zoo.lua": ZOO % 'count = "int"'}), dev=False)
        server.eval('for count = 1, 1200 do ml.spawn("box", { count = count }) end')
        ids = [box["_id"] for box in self.documents(server, "box")]
        fields = 'total = { "int", was = "count" }, fresh = { "int", default = 4 }'
        harness.write_files(server.game, {"rules/zoo.lua": ZOO % fields})
        server.ask("reload")
        migrated = self.documents(server, "box")
        self.assertEqual([(box["total"], box["fresh"], "count" in box) for box in migrated],
                         [(total, 4, False) for total in range(1, 1201)])
        server.kill()
        self.database.entities.delete_one({"_id": ids[0]})
        self.database.entities.update_one({"_id": ids[1]}, {"$set": {"total": -1}})
        self.database.entities.insert_one({"_id": 10**9, "kind": "box"})
        self.assertEqual(self.documents(server.start(), "box"), migrated)

    def test_a_refused_document_holds_up_only_the_documents(self):
        server = self.serve(self.game({"rules/zoo.lua": ZOO % 'count = "int"'}))
        self.documents(server, "box")
        self.database.command("collMod", "entities", validator={"kind": {"$ne": "box"}})
        client = server.login("li")
        self.assertTrue(client.command("label", text="a")["ok"])
        server.wait_for_log("the documents are falling behind.*validation")
        self.assertTrue(client.command("label", text="b")["ok"])
        harness.wait_for(lambda: re.search(rb"^marchland_documents_behind_ticks [1-9]",
                                           server.get("/metrics")[2], re.M))
        self.database.command("collMod", "entities", validator={})
        self.assertEqual([box["note"] for box in self.documents(server, "box")], ["a", "b"])

    def test_a_stop_just_after_a_failure_still_writes_them(self):
        server = self.serve(self.game({"rules/zoo.lua": ZOO % 'count = "int"'}))
        self.documents(server, "box")
        self.database.command("collMod", "entities", validator={"kind": {"$ne": "box"}})
        self.assertTrue(server.login("li").command("label", text="a")["ok"])
        server.wait_for_log("the documents are falling behind")
        self.database.command("collMod", "entities", validator={})
        self.assertEqual(server.stop(), 0)
        self.assertEqual(self.database.entities.count_documents({"note": "a"}), 1)


class Support(Case):
    def test_a_stopped_world_is_read_and_an_erasure_takes_the_documents(self):
        server = self.paid_world()
        server.stop()
        self.assertEqual(123, server.ask("player", "show", "li")["fields"]["paid"])
        self.assertNotIn("until", server.ask("player", "ban", "li")["ban"])
        report = server.start().admin("player", "erase", "li").stdout
        self.assertIn("stays banned", report)
        self.assertIn("MongoDB's oplog", report)
        self.assertNotIn(databases.SECRET, report)
        self.assertEqual([], self.documents(server, "player"))
        self.assertEqual(["support.show", "support.ban", "support.erase"],
                         [entry["action"] for entry in server.ask("audit")])


class Commands(Case):
    def test_export_and_import_move_a_world_there_and_back(self):
        del os.environ["MARCHLAND_STORE"]
        embedded, there, back = self.paid_world(), self.folder(), self.folder()
        embedded.stop()
        lines = harness.output("export", "--data", embedded.data)
        harness.output("import", "-", "--data", there, "--store", self.url, input=lines)
        self.assertEqual(harness.output("export", "--store", self.url), lines)
        again = harness.run("import", "-", "--data", self.folder(), "--store", self.url,
                            input=lines)
        self.assertIn("already holds a world", again.stderr)
        self.assertNotIn(databases.SECRET, again.stderr)

        os.environ["MARCHLAND_STORE"] = self.url
        self.assert_documents_match_export(there)
        server = self.serve(embedded.game, data=there)
        self.assertTrue(server.login("li").command("pay", amount=1)["ok"])
        server.stop()
        state_hash, lines = server.ask("verify")["state_hash"], server.admin("export").stdout
        del os.environ["MARCHLAND_STORE"]
        imported = harness.output("import", "-", "--data", back, "--json", input=lines)
        self.assertEqual(json.loads(imported)["state_hash"], state_hash)
        self.assertEqual(self.serve(embedded.game, data=back).eval(PAID), 124)

    def test_the_history_is_read_backed_up_and_restored(self):
        server, backup = self.paid_world(), self.folder() / "backup.db"
        server.ask("backup", backup)
        server.login("li").command("pay", amount=1)
        tick = server.status()["store"]["durable_sequence"]
        server.login("late").command("pay", amount=5)
        harness.write_files(server.game, ledger.files(1))
        server.ask("reload", "--dry-run")
        server.ask("reload")
        self.assertTrue(server.ask("replay")["same"])
        server.ask("rollback")
        self.assertEqual([version["number"] for version in server.ask("versions")], [1, 2, 3])
        server.stop()

        newest = server.ask("verify")["state_hash"]
        replaced = server.ask("restore", "--tick", tick)["replaced"]
        self.assertIn(newest, harness.output("verify", replaced))
        self.assert_documents_match_export(server.data)
        self.assertEqual([(player["name"], player["paid"]) for player in
                          self.database.entities.find({"kind": "player"})], [("li", 124)])
        audit = server.ask("audit")
        self.assertEqual((audit[-1]["action"], databases.SECRET in str(audit)), ("restore", False))

        damaged = self.history()
        damaged.delete_one({"_id.shelf": "ticks", "_id.key": 2})
        self.assertIn("damaged", server.ask("restore", backup)["left_behind"])
        self.assertEqual(set(self.database.list_collection_names()),
                         {"marchland", "entities", damaged.name, self.history().name})
        self.assertEqual(server.start().eval(PAID), 123)

    def test_a_tick_may_outgrow_a_document(self):
        rules = """
            local ml = require("marchland")
            ml.entity("page", { text = "string" })
            ml.on("write", function(n) ml.spawn("page", { text = ("x"):rep(60000 + n) }) end)"""
        server = self.serve(self.game({"rules/main.lua": rules}), "--checkpoint-kb", 10**6)
        server.eval('for n = 1, 290 do ml.send("write", n) end')
        harness.wait_for(lambda: self.history().find_one({"_id.piece": 4}, ["_id"]))
        server.kill()
        self.assertEqual(server.start().eval('#ml.find("page")[290].text'), 60290)

    def test_an_entity_may_outgrow_a_document(self):
        rules = """
            local ml = require("marchland")
            ml.entity("book", { pages = { "any", default = 0 }, title = "string" })"""
        server = self.serve(self.game({"rules/main.lua": rules}))
        server.eval('ml.spawn("book", { title = "long" })')
        server.stop()
        head, *lines = map(json.loads, server.admin("export").stdout.splitlines())
        book = next(line for line in lines if line.get("kind") == "book")
        book["fields"]["pages"] = ["x" * 60000] * 290
        os.environ["MARCHLAND_STORE"], self.database = mongod.new_database()
        data = self.folder()
        harness.output("import", "-", "--data", data,
                       input="\n".join(map(json.dumps, [head, *lines])))
        self.assertEqual(self.database.entities.find_one(), {
            "_id": book["id"], "kind": "book", "title": "long", "_omitted": ["pages"]})


class WithoutTheFeature(harness.TestCase):
    def test_it_says_so(self):
        game = self.game(ledger.files())
        for command in (["serve", game], ["verify"]):
            done = subprocess.run([databases.WITHOUT_DATABASES, *command, "--data", self.folder(),
                                   "--store", f"mongodb://{self.dead_end()}/none"],
                                  capture_output=True, text=True, timeout=harness.PATIENCE_SECONDS)
            self.assertEqual(done.returncode, 1)
            self.assertIn("built without MongoDB", done.stderr)
