"""The calendar, mail, notices and tiles, through a real server and real clients."""
import time
import unittest

import harness

RULES = """
local ml = require("marchland")
ml.entity("player", { runs = "list number" })
ml.tiles({ level = { "int", see = "all" } })
ml.schedule("beat", { every = 1, missed = "all", run = function(date)
  for _, player in ipairs(ml.find("player")) do table.insert(player.runs, date.unix) end
end })
ml.command("claim", { args = { at = "tile" }, run = function(player, args)
  ml.tile(args.at).level = 2
  ml.notify(ml.tile(args.at), "claimed")
  ml.notify(player, "yours")
  ml.notify("everyone", "done")
end })
"""


class World(harness.TestCase):
    def setUp(self):
        settings = 'tick_ms = 10, time_zone = "Asia/Shanghai"'
        self.host = self.serve(self.game({"rules/main.lua": RULES}, settings=settings))

    def test_the_date_follows_the_clock_and_missed_runs_are_made_up(self):
        li = f"ml.get({self.host.login('li').player})"
        harness.wait_for(lambda: self.host.eval(f"return {li}.runs"))
        self.host.stop()
        time.sleep(2.2)
        self.host.start()
        before, date, after = time.time(), self.host.eval("return ml.date()"), time.time()
        self.assertTrue(before - 3 < date["unix"] < after + 1, (before, date))
        self.assertEqual(date["hour"], int(date["unix"] // 3600 + 8) % 24)
        harness.wait_for(lambda: self.host.eval(f"return {li}.runs")[-1] >= int(before))
        runs = self.host.eval(f"return {li}.runs")
        self.assertEqual(runs, list(range(runs[0], runs[-1] + 1)))
        self.host.stop()
        replayed = self.host.admin("replay")
        self.assertEqual(replayed.returncode, 0, replayed.stdout + replayed.stderr)

    def test_mail_waits_for_a_player_who_is_away(self):
        li = self.host.login("li")
        li.close()
        self.host.eval(f'ml.mail.send(ml.get({li.player}), "report", {{ loot = 5 }})')
        self.host.kill()
        li = self.host.start().login("li")
        self.assertEqual(li.expect("sync")["enter"][0]["fields"]["unread_mail"], 1)
        [letter] = li.command("mail.list")["value"]["letters"]
        self.assertEqual(li.command("mail.read", id=letter["id"])["value"]["data"], {"loot": 5})

    def test_a_tile_and_its_notice_reach_those_who_look_at_it(self):
        li, near, far = map(self.host.login, ("li", "near", "far"))
        for client, rect in ((near, [0, 0, 9, 9]), (far, [40, 25, 47, 31])):
            client.send({"op": "view", "rect": rect})
            client.expect("view")
        li.command("claim", at={"x": 3, "y": 4})
        heard = {li: ["yours", "done"], near: ["claimed", "done"], far: ["done"]}
        for client, names in heard.items():
            self.assertEqual([client.expect("notice")["name"] for _ in names], names)
        sync = near.expect("sync", lambda sync: "tile" in str(sync))
        [tile] = [entity for entity in sync["enter"] if entity["kind"] == "tile"]
        self.assertEqual((tile["x"], tile["y"], tile["fields"]), (3, 4, {"level": 2}))


if __name__ == "__main__":
    unittest.main()
