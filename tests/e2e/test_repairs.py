"""What an operator mends a live world with: parked, job, console and a reload's dry run."""
import json
import os
import pty
import re
import subprocess
import termios

import harness

RULES = """
local ml = require("marchland")
ml.entity("player", { wood = "int>=0", seen = "int" })
ml.entity("army", { number = "int", turn = "int", paid = "int" })
ml.march("walk", {
  speed = 1000,
  on_arrive = function(army)
    ARRIVE
    army.owner.seen = army.owner.seen + 1
    army.turn = army.owner.seen
  end,
  on_home = function(army, player) player.wood = player.wood + 1; army:remove() end,
})
ml.on("bell", function() error("cracked") end)
ml.command("chop", { run = function(player) player.wood = player.wood + 1 end })
"""
BROKEN = RULES.replace("ARRIVE", 'error("no road for " .. army.id)')
MENDED = RULES.replace("ARRIVE", "")


class RepairCase(harness.TestCase):
    def start(self, rules):
        self.live = self.serve(self.game({"rules/main.lua": rules}), dev=False)
        self.live.eval('ml.spawn("player").id')
        return self.live

    def save(self, rules):
        harness.write_files(self.live.game, {"rules/main.lua": rules})


class Parked(RepairCase):
    def strand(self, count):
        """Later armies have less far to go, so they arrive first."""
        self.start(BROKEN).eval(f"""for number = 1, {count} do
          ml.spawn("army", {{ at = {{ x = 0, y = 0 }}, owner = ml.find("player")[1] }})
            :march("walk", {{ x = 40 - math.floor(number * 39 / {count}), y = 0 }})
        end""")
        harness.wait_for(lambda: self.live.status()["parked"] == count)

    def test_three_thousand_alike_are_one_alert_and_retry_in_order(self):
        self.strand(3000)
        server = self.live
        server.wait_for_log("no road")
        server.eval('ml.send("bell")')
        server.wait_for_log("cracked")
        self.assertEqual(server.log().count("no road"), 1)
        self.assertRegex(harness.output("parked", "--data", server.data),
                         r"3000 +3000 .* rules/main.lua:8: no road.*\n +1 +0 .* cracked\n$")
        due = server.eval("local ids = {} for _, event in ipairs(ml.parked()) do "
                          "ids[#ids + 1] = event.entity and event.entity.id end return ids")
        self.assertNotEqual(due, sorted(due))
        self.save(MENDED)
        server.ask("reload")
        self.assertEqual(server.ask("parked", "--retry", "--cause", "main.lua:8"), {"count": 3000})
        harness.wait_for(lambda: server.eval('ml.find("player")[1].seen') == 3000)
        turns = server.eval('ml.find("army", { order_by = "turn" })')
        self.assertEqual([army["id"] for army in turns], due)
        self.assertEqual([cause["handler"] for cause in server.ask("parked")], ["on bell"])

    def test_armies_go_home_and_only_other_events_are_discarded(self):
        self.strand(250)
        server = self.live
        server.eval('ml.send("bell")')
        server.wait_for_log("cracked")
        self.assertEqual(server.ask("parked", "--discard"), {"count": 1})
        first = server.ask("parked")[0]["ids"][0]
        self.assertEqual(server.ask("parked", "--home", "--id", first)["count"], 1)
        self.assertIn("no parked event", server.admin("parked", "--home", "--id", first).stderr)
        self.assertEqual(server.ask("parked", "--home"), {"count": 249, "failed": 0})
        harness.wait_for(lambda: server.eval('ml.find("player")[1].wood') == 250)
        self.assertEqual(server.ask("parked"), [])
        self.assertIn("discard", harness.output("audit", "--data", server.data))


class Jobs(RepairCase):
    def setUp(self):
        self.start(MENDED).eval('for number = 1, 300 do ml.spawn("army", { number = number }) end')
        self.script = self.folder() / "amends.lua"
        self.write("")

    def write(self, extra):
        self.script.write_text('return { kind = "army", run = function(army)\n'
                               f"army.paid = army.paid + 1 {extra} end }}")

    def paid(self):
        return [army["paid"] for army in self.live.eval('ml.find("army")')]

    def test_a_dry_run_changes_nothing_and_failures_can_be_mended(self):
        self.write('assert(army.number ~= 7, "unlucky")')
        trial = self.live.admin("job", self.script, "--dry-run")
        self.assertRegex(trial.stdout, r"299 would change .* 1 would fail\n  army \d+: paid 0 -> 1")
        self.assertRegex(trial.stderr, r"army \d+: amends.lua:2: unlucky")
        self.assertEqual((trial.returncode, self.paid(), self.live.ask("job")), (1, [0] * 300, []))

        done = self.live.admin("job", self.script, "--rate", 10000)
        self.assertEqual((done.returncode, done.stdout), (1, 'job "amends": 299 of 300 done\n'))
        self.write("")
        self.assertEqual(self.live.ask("job", self.script)["done"], 300)
        self.assertIn("all before this run", self.live.admin("job", self.script).stdout)
        self.assertIn("a new --name", self.live.admin("job", self.script, "--dry-run").stdout)
        self.assertEqual(self.paid(), [1] * 300)
        names = [handler["name"] for handler in self.live.status()["handlers"]]
        self.assertEqual(names.count("job"), 1)  # or Prometheus would refuse the metrics

    def test_it_resumes_after_a_crash_and_visits_each_entity_once(self):
        self.write('ml.spawn("army")')
        command = [harness.MARCHLAND, "job", self.script, "--rate", "100", "--data", self.live.data]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL):
            harness.wait_for(lambda: 1 in self.paid())
            self.live.kill()
        before = self.live.start().ask("job")[0]["done"]
        self.assertLess(before, 300)
        harness.wait_for(lambda: self.live.ask("job")[0]["done"] > before)
        self.assertEqual(self.live.ask("job", self.script, "--rate", 5000)["done"], 300)
        self.assertEqual(self.paid(), [1] * 300 + [0] * 300)

    def test_a_script_in_utf8_is_never_taken_for_gbk(self):
        self.script.write_text('return { kind = "army", run = function(army)\n'
                               'army.paid = #" × " end }', encoding="utf-8")
        self.assertEqual(self.live.ask("job", self.script, "--rate", 10000)["done"], 300)
        self.assertEqual(self.paid(), [4] * 300)

    def test_a_faulty_script_starts_nothing(self):
        self.write("\0")
        self.assertIn("amends.lua:2: it holds a NUL", self.live.admin("job", self.script).stderr)
        for source, reason in [("return {", "amends.lua:1:"), ("", "must end with a table"),
                               ('return { kind = "armi", run = print }', 'Did you mean "army"')]:
            self.script.write_text(source)
            self.assertIn(reason, self.live.admin("job", self.script).stderr)
        self.assertEqual(self.live.ask("job"), [])


class Console(RepairCase):
    def test_it_is_read_only_unless_asked(self):
        server = self.start(MENDED)
        entries = 'for _, p in ipairs(ml.find("player")) do\np.wood = 3\nend\n\n' \
                  'ml.find("player")[1].wood\n'
        done = server.admin("console", input=entries)
        self.assertEqual((done.returncode, done.stdout), (1, "0\n"))
        self.assertIn("--write", done.stderr)
        self.assertEqual(server.admin("console", "--write", input=entries).stdout, "null\n3\n")

    def test_the_up_arrow_recalls_an_earlier_session(self):
        server, home = self.start(MENDED), self.folder()

        def session(keys):
            ours, theirs = pty.openpty()
            screen, seen = self.enterContext(open(ours, "r+b", 0)), bytearray()
            os.set_blocking(ours, False)
            self.addCleanup(os.close, theirs)
            console = subprocess.Popen([harness.MARCHLAND, "console", "--data", server.data],
                                       stdin=theirs, stdout=theirs, start_new_session=True,
                                       env={**os.environ, "HOME": str(home), "TERM": "xterm"})
            self.addCleanup(lambda: console.kill() or console.wait())
            for awaited, typed in [(rb"only> $", keys), (rb"(?s)42.*only> $", b"\x04")]:
                harness.wait_for(lambda: seen.extend(screen.read() or b"")
                                 or re.search(awaited, seen))
                harness.wait_for(lambda: not termios.tcgetattr(theirs)[3] & termios.ICANON)
                screen.write(typed)
            self.assertEqual(console.wait(harness.PATIENCE_SECONDS), 0)
        session(b"6 * 7\n")
        session(b"\x1b[A\n")


class DryRun(harness.TestCase):
    SPEC = """it("chops", function()
      local world = require("marchland.testing").world()
      local li = world:login("li")
      world:command(li, "chop")
      assert.is_true(li.wood < 10)
    end)"""

    def test_it_reports_and_changes_nothing(self):
        game = self.game({"rules/main.lua": MENDED, "spec/chop_spec.lua": self.SPEC,
                          "spec/again_spec.lua": self.SPEC})
        key = self.folder() / "key"
        key.write_text("k" * 32)
        server = self.serve(game, "--token-keys", key, dev=False)
        client = server.connect()
        client.send({"op": "login", "token": harness.output("token", "li", "--key", key).strip()})
        for _ in range(3):
            client.command("chop")

        def rehearse(rules, *flags):
            harness.write_files(game, {"rules/main.lua": rules})
            return server.admin("reload", "--dry-run", *flags)
        generous = MENDED.replace("player.wood + 1 end", "player.wood + 2 end")
        done = rehearse(generous.replace('paid = "int"',
                                         'pay = { "int", was = "paid" }, x2 = "int"')
                        + 'ml.migrate("m", function() end)', "--json")
        report = json.loads(done.stdout)
        self.assertEqual((done.returncode, report["changed"]), (0, ["rules/main.lua"]))
        self.assertEqual(report["changes"], ["rename field army.paid to pay",
                                             'add field army.x2 as "int"', "run migration m"])
        self.assertIn("2 successes", report["specs"]["output"])
        self.assertEqual([(row["field"], row["change"]) for row in report["replay"]["outcome"]],
                         [("wood", 3)])

        for rules, reason in [
            (MENDED.replace("wood + 1 end", "wood + 50 end"), "specs fail"),
            (MENDED.replace("wood + 1 end", "wood + 1; assert(player.wood < 3) end"),
             "handlers fail"),
            (MENDED.replace('wood = "int>=0", ', ""), "player.wood is no longer declared"),
        ]:
            done = rehearse(rules)
            self.assertEqual(done.returncode, 1)
            self.assertIn(reason, done.stderr)
        self.assertEqual((server.status()["rules_version"], server.eval('ml.account("li").wood')),
                         (1, 3))
