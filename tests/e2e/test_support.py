"""`marchland player`, the support services and their audit, on real servers."""
import json
import os
import pty
import time
import unittest

import harness
import nodes
import test_services

SUPPORT_KEY = "fedcba9876543210" * 2
RULES = {"rules/main.lua": """local ml = require("marchland")
    ml.entity("player", { diary = "string" })
    ml.entity("hut", { sign = "string" })
    ml.entity("chat", { lines = "list string" })
    ml.on("world_created", function() ml.spawn("chat") end)
    ml.on("later", function() end)
    ml.on("player_erasing", function() ml.find("chat")[1].lines = {} end)
    ml.command("write", { args = { text = "string" }, run = function(player, args)
      player.diary = args.text
      ml.spawn("hut", { owner = player, sign = args.text }):after(9999, "later", args.text)
      ml.mail.send(player, "copy", args.text)
      table.insert(ml.find("chat")[1].lines, args.text)
      return args.text
    end })
    ml.command("tell", { args = { text = "string" },
      run = function(_, args) ml.emit("told", args.text) end })
    ml.command("moderate", { args = { who = "string", undo = "bool?" }, run = function(_, args)
      ml.support.ban(args.who, { reason = "rude", seconds = 3600 })
      if args.undo then ml.refuse("never mind") end
    end })
    ml.command("download", { run = function(player) return ml.support.export(player) end })
    ml.service("grant", { run = function() return 1 end })
"""}


def try_login(server, name):
    client = server.connect()
    client.send({"op": "login", "name": name})
    return client.expect(where=lambda message: message["op"] in ("welcome", "error"))


def audited(server):
    return [(entry["action"], entry["args"].get("account"), entry["ok"])
            for entry in server.ask("audit") if entry["action"].startswith("support.")]


def holders(folder, text):
    return {path.relative_to(folder).parts[0] for path in folder.rglob("*")
            if path.is_file() and path.name != "world.db-reserve"
            and text.encode() in path.read_bytes()}


class Commands(harness.TestCase):
    def test_a_ban_ends_in_real_time_and_replays(self):
        server = self.serve(self.game(RULES))
        li, bo = server.login("li"), server.login("bo")
        self.assertTrue(server.ask("player", "kick", "li", "--reason", "维护")["online"])
        self.assertEqual({"reason": "维护"}, li.expect("error")["error"]["params"])
        li, began = server.login("li"), time.time()
        server.ask("player", "ban", "li", "--for", "7d", "--reason", "外挂 use")
        error = li.expect("error")["error"]
        self.assertEqual(("banned", "外挂 use"), (error["code"], error["params"]["reason"]))
        self.assertTrue(began - 1 <= error["params"]["until"] - 7 * 86400 <= time.time())
        self.assertFalse(bo.command("moderate", who="undone", undo=True)["ok"])
        for _ in range(2):
            self.assertTrue(bo.command("moderate", "once", who="new")["ok"])
        ends = server.ask("player", "ban", "bo", "--for", "500ms")["ban"]["until"]
        server.kill()

        harness.wait_for(lambda: time.time() > ends)
        server.start()
        self.assertEqual("welcome", try_login(server, "bo")["op"])
        self.assertEqual(error, try_login(server, "li")["error"])
        self.assertEqual("rude", try_login(server, "new")["error"]["params"]["reason"])
        self.assertTrue(server.ask("player", "unban", "li")["lifted"])
        self.assertEqual("welcome", try_login(server, "li")["op"])
        self.assertEqual([("support.kick", "li"), ("support.ban", "li"), ("support.ban", "new"),
                          ("support.ban", "bo"), ("support.unban", "li")],
                         [entry[:2] for entry in audited(server)])
        self.assertRegex(server.admin("audit").stdout,
                         r"rules/main.lua:\d+, for bo +support.ban +ok .*rude")
        self.assertIn("every tick gave the recorded state", server.admin("replay").stdout)

    def test_users_text_stays_text_and_a_stopped_world_can_be_read(self):
        server, account = self.serve(self.game(RULES)), "-李 007"
        server.login(account).command("write", text="\x1b[2J\nowns")
        server.login("007")

        def player(action, *flags):
            return harness.run("player", action, "--data", server.data, *flags, "--", account)
        self.assertIn("for ever: a\\x1b[0m", player("ban", "--reason", "a\x1b[0m").stdout)
        self.assertEqual("007", server.ask("player", "show", "007")["account"])
        unknown = server.admin("player", "show", "\x1b7")
        self.assertEqual((1, 'marchland: no player has the account "\\u001b7"\n'),
                         (unknown.returncode, unknown.stderr))
        for flags, status in (["--until", "soon"], 2), (["--until", "2001-01-01"], 1):
            self.assertEqual(status, player("ban", *flags).returncode)
        live = json.loads(player("export").stdout)
        server.kill()

        shown = player("show").stdout
        self.assertNotIn("\x1b", shown)
        self.assertRegex(shown, r"(?s)offline\nban +since.*\nowns +1 hut\n.*1 letter, 1 unread")
        file = self.folder() / "parcel.json"
        self.assertIn("2 entities, 1 timer", player("export", "--out", file).stdout)
        self.assertIn("already exists", player("export", "--out", file).stderr)
        self.assertEqual(live["entities"], json.loads(file.read_text())["entities"])
        self.assertIn("no server is running", player("kick").stderr)
        self.assertEqual([("support.show", account, True), ("support.export", account, True)],
                         audited(server)[-2:])
        server.start().ask("player", "show", "007")
        self.assertEqual(8, len(audited(server)))

    def test_erased_text_is_only_where_the_report_says(self):
        server = self.serve(self.game(RULES), "--history", "36h", "--checkpoint-kb", 1)
        li, bo = server.login("account-of-li"), server.login("bo")
        for number in range(20):
            li.command("write", text=f"private words {number} " * (1 + number % 4 * 40))
            bo.command("write", text="words of bo")
        li.command("tell", text="emitted words")
        harness.wait_for(lambda: holders(server.data / "events", "emitted words"))
        server.ask("player", "erase", "account-of-li", "--dry-run")
        for typed, status in ("no\n", 1), ("yes\n", 0):
            self.assertTrue(li.command("mail.list")["ok"])
            ours, theirs = pty.openpty()
            self.addCleanup(os.close, ours)
            self.addCleanup(os.close, theirs)
            os.write(ours, typed.encode())
            done = server.admin("player", "erase", "account-of-li", stdin=theirs)
            self.assertEqual(status, done.returncode, done.stderr)
        self.assertEqual("erased", li.expect("error")["error"]["code"])
        self.assertRegex(done.stdout, r"(?s)20 hut.*for 36h .*compact --keep 0s.*events/")
        self.assertTrue(holders(server.data, "private words"))
        self.assertIn("every tick gave the recorded state", server.admin("replay").stdout)

        server.ask("compact", "--keep", "0s")
        self.assertEqual(set(), holders(server.data, "private words"))
        self.assertEqual({"events"}, holders(server.data, "emitted words"))
        self.assertEqual({"world.db"}, holders(server.data, "words of bo"))
        self.assertNotIn("account-of-li", server.admin("export").stdout)
        self.assertNotEqual(li.player, server.login("account-of-li").player)


class Stopped(harness.TestCase):
    def test_bans_and_erasures_run_on_the_stored_rules_and_replay(self):
        server = self.serve(self.game(RULES))
        for name in "li", "bo", "cy":
            server.login(name).command("write", text=f"words of {name}")
        server.ask("player", "ban", "cy")
        server.kill()
        versions = server.ask("versions")
        harness.write_files(server.game, {"rules/more.lua": "-- not to be loaded yet"})

        done = server.admin("player", "ban", "bo", "--for", "7d", "--reason", "rude")
        self.assertEqual((0, ""), (done.returncode, done.stderr))
        self.assertNotIn("connection", done.stdout)
        self.assertTrue(server.ask("player", "unban", "cy")["lifted"])
        self.assertEqual({"hut": 1}, server.ask("player", "erase", "li", "--dry-run")["removed"])
        self.assertRegex(server.admin("player", "erase", "li").stdout,
                         r"(?s)^erased .*1 hut.*for the server's --history")
        self.assertIn("no player has", server.admin("player", "erase", "li").stderr)
        self.assertEqual(versions, server.ask("versions"))
        self.assertNotIn("words of li", server.admin("export").stdout)
        self.assertEqual([("support.ban", "bo", True), ("support.unban", "cy", True)]
                         + [("support.erase", "li", ok) for ok in (True, True, False)],
                         audited(server)[1:])
        server.start()
        self.assertEqual("rude", try_login(server, "bo")["error"]["params"]["reason"])
        self.assertEqual("welcome", try_login(server, "cy")["op"])
        self.assertRegex(server.admin("replay").stdout, r"(?s)ticks 1 to.*gave the recorded state")

    def test_a_world_that_catches_up_needs_its_server(self):
        server = self.serve(self.game(RULES, settings="catch_up = true"))
        server.stop()
        before = server.ask("verify")
        self.assertIn("catch_up would lose", server.admin("player", "ban", "li").stderr)
        self.assertEqual(before, server.ask("verify"))


class Migrations(harness.TestCase):
    def test_a_ban_by_a_reload_replays(self):
        server = self.serve(self.game(RULES), dev=False)
        harness.write_files(server.game, {"rules/more.lua": """local ml = require("marchland")
            ml.migrate("bans", function() ml.support.ban("li", { seconds = 9999 }) end)"""})
        began = time.time()
        server.ask("reload")
        self.assertLessEqual(began - 1, server.ask("player", "show", "li")["ban"]["since"])
        self.assertLessEqual(server.ask("player", "show", "li")["ban"]["since"], time.time())
        self.assertEqual(("support.ban", "li", True), audited(server)[0])
        self.assertIn("every tick gave the recorded state", server.admin("replay").stdout)


class Services(harness.TestCase):
    def setUp(self):
        keys = self.folder()
        harness.write_files(keys, {"service": test_services.SECRET, "support": SUPPORT_KEY})
        self.world = self.serve(self.game(RULES), "--service-keys", keys / "service",
                                "--support-keys", keys / "support")

    def call(self, name, key, secret=SUPPORT_KEY, **args):
        return test_services.call(self.world, key, args, name, secret)

    def test_only_support_keys_have_these_powers_and_no_others(self):
        self.world.login("17")
        ban = self.call("support.ban", "a", account=17, seconds=60, by="amy")
        self.assertEqual((200, {**ban[1], "repeated": True}),
                         self.call("support.ban", "a", account=17, seconds=60, by="amy"))
        for (status, body), expected in [
            (self.call("support.ban", "a", test_services.SECRET, account=17, seconds=60, by="amy"),
             (403, "forbidden")),
            (self.call("support.show", "b", test_services.SECRET, account=17), (403, "forbidden")),
            (self.call("grant", "b"), (403, "forbidden")),
            (self.call("support.bam", "b"), (404, "unknown_service")),
            (self.call("support.show", "b", account="nobody"), (404, "unknown_account")),
            (self.call("support.show", "b"), (400, "bad_argument")),
        ]:
            self.assertEqual(expected, (status, body["error"]["code"]), body)
        self.assertEqual(ban[1]["value"]["ban"],
                         self.call("support.show", "b", account="17")[1]["value"]["ban"])
        self.assertEqual([("support.ban", "service, for amy"), ("support.show", "service")],
                         [(entry["action"], entry["by"]) for entry in self.world.ask("audit")])

    def test_reads_store_no_copy_and_a_restore_erases_again(self):
        server, backup = self.world, self.folder() / "backup.db"
        li = server.login("li")
        server.eval('ml.account("li").diary = ("dear"):upper()')
        server.ask("backup", backup)
        copies = server.admin("export").stdout.count("DEAR")
        self.assertIn("DEAR", json.dumps(li.command("download")))
        self.assertIn("DEAR", json.dumps(self.call("support.export", "a", account="li")))
        self.assertEqual(copies, server.admin("export").stdout.count("DEAR"))
        erased = self.call("support.erase", "b", account="li")[1]
        self.assertEqual(86400, erased["retention"]["history_seconds"])
        self.assertNotIn("services.jsonl", holders(server.data, "DEAR"))
        server.stop()
        server.ask("restore", backup)
        self.assertEqual([], server.start().eval('ml.find("player")'))

    def test_a_restore_names_what_it_undoes_and_will_not_do_again(self):
        server, backup = self.world, self.folder() / "backup.db"
        for name in "li", "kept":
            server.login(name)
        server.ask("player", "ban", "earlier")
        server.ask("backup", backup)
        server.login("new").command("moderate", who="\x9brude")
        server.ask("player", "erase", "kept", "--dry-run")
        server.admin("player", "erase", "nobody")
        server.ask("player", "erase", "li")
        server.ask("player", "ban", "new")
        for action in "kick", "unban", "erase":
            self.assertEqual(200, self.call("support." + action, action, account="new")[0])
        self.call("support.ban", "ban", account="kept", by="amy")
        server.stop()
        self.assertRegex(server.admin("restore", backup).stdout,
                         r"undone.*\nSTORED.*\n.*for new +support.ban .*\\xc2\\x9brude.*\n"
                         r'.*support.erase +{"account":"li"}\n$')
        self.assertEqual("banned", try_login(server.start(), "kept")["error"]["code"])
        self.assertEqual([], server.eval("ml.parked()"))
        self.assertEqual("service, after a restore, for amy", server.ask("audit")[-2]["by"])

    def test_a_large_player_goes_whole(self):
        self.world.login("li")
        self.world.eval("""local li = ml.account("li")
            for i = 1, 12000 do ml.spawn("hut", { owner = li, sign = ("x"):rep(100) }) end""")
        parcel = self.call("support.export", "a", account="li")[1]["value"]
        self.assertEqual(12001, len(parcel["entities"]))
        self.assertEqual({"hut": 12000}, self.world.ask("player", "erase", "li")["removed"])


class Cluster(nodes.TestCase):
    def test_a_ban_reaches_an_edge_and_its_entry_a_standby(self):
        url, game = self.nats().url, self.game(RULES)
        primary = self.primary(url, game)
        standby, edge = self.standby(url, game), self.edge(url)
        li = edge.login("li")
        primary.await_guard()
        self.assertTrue(edge.login("bo").command("moderate", who="li")["ok"])
        self.assertEqual("banned", li.expect("error")["error"]["code"])
        self.assertIn("256 MB", primary.admin("player", "erase", "li").stdout)
        primary.kill()
        self.assertEqual("rude", standby.as_server().ask("player", "show", "li")["ban"]["reason"])
        self.assertEqual(["support.ban", "support.erase", "support.show"],
                         [entry[0] for entry in audited(standby)])
        self.assertIn("other nodes", primary.admin("player", "unban", "li").stderr)


if __name__ == "__main__":
    unittest.main()
