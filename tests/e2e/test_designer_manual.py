"""Follows the designer's pages as a reader would, with the listings exactly as they are printed."""
import json
import re
import shlex
import shutil
import unittest

import harness


def listings(page):
    """Each fenced block as (language, text)."""
    text = (harness.ROOT / "docs" / page).read_text()
    return re.findall(r"^```(\w+)\n(.*?)^```", text, re.S | re.M)


def save(game, language, text):
    """A listing's first line names its file. A diff has one line to take out and one to put in."""
    heading, body = text.split("\n", 1)
    path = game / heading.split()[1]
    if language == "diff":
        old, new = (line[1:] for line in body.splitlines())
        assert old in path.read_text(), old
        body = path.read_text().replace(old, new)
    path.write_text(text if language == "lua" else body)


class Pages(harness.TestCase):
    def follow(self, page):
        game = self.folder() / "mygame"
        harness.output("new", game)
        sources = [text for language, text in listings(page) if language == "lua"]
        for text in sources:
            save(game, "lua", text)
        specs = sum(text.startswith("-- spec/") for text in sources)
        self.assertRegex(harness.output("test", game), rf"\b{specs + 4} successes / 0 failures")
        self.assertEqual(harness.run("check", game).stderr, "")
        return game

    def test_every_recipe_passes_its_spec(self):
        self.follow("recipes.md")

    def test_the_listings_about_testing_work(self):
        game = self.follow("testing.md")
        summary = json.loads(harness.output("sim", game, "--bots", 3, "--minutes", 0.1, "--json"))
        figures = {figure["name"]: figure["value"] for figure in summary["figures"]}
        self.assertEqual((figures["new_players"], figures["mines"]), (3, 1))


class Tutorial(harness.TestCase):
    def setUp(self):
        self.home, self.steps, self.host = self.folder(), listings("tutorial.md"), None
        self.mygame = self.home / "mygame"

    def type_in(self, line):
        program, *args = shlex.split(line)
        if program == "cp":
            return str(shutil.copytree(self.home / args[1], self.home / args[2],
                                       ignore=shutil.ignore_patterns("*.sock")))
        if args[0] == "serve":
            self.host = self.serve(self.mygame, data=self.mygame / ".marchland")
            return ""
        return harness.output(*args, cwd=self.home)

    def step(self, expected):
        """Carries out the next listing, and gives what it printed or what it says."""
        language, text = self.steps.pop(0)
        self.assertEqual(language, expected)
        if language == "sh":
            return "".join(map(self.type_in, text.splitlines()))
        if language != "text":
            save(self.mygame, language, text)
        return text

    def reloading(self, *languages):
        done = self.host.log().count("rules/scout.lua changed")
        for language in languages:
            self.step(language)
        harness.wait_for(lambda: self.host.log().count("rules/scout.lua changed") > done, "reload")

    def test_from_new_to_a_march_reloaded_live(self):
        self.assertIn("4 successes", self.step("sh"))
        self.step("sh")
        li = self.host.login("li")
        self.step("sh")
        self.assertEqual(li.command("scout", mine=1)["error"]["code"], "unknown_command")

        self.reloading("csv", "lua")
        self.host.eval(f"ml.get(1):place(ml.map.free_near(ml.get({li.player}).city))")  # be quick
        army = li.command("scout", mine=1)["value"]["army"]
        self.reloading("diff")
        self.host.wait_for_log(re.escape(self.step("text").strip()))
        self.assertIn("stok", self.step("sh"))
        self.assertEqual(self.host.eval(f"ml.get({army}).state"), "parked")

        self.reloading("diff")
        self.step("sh")
        harness.wait_for(lambda: self.host.eval(f"ml.get({army}) == nil"), "the scout's return")
        [letter] = li.command("mail.list")["value"]["letters"]
        self.assertIn("stock", li.command("mail.read", id=letter["id"])["value"]["data"])
        self.assertIn("---@class row.scouts", (self.mygame / ".types/marchland.lua").read_text())
        self.host.stop()

        self.step("lua")
        self.assertIn("5 successes / 0 failures", self.step("sh"))
        self.step("sh")
        self.step("diff")
        self.assertRegex(self.step("sh"), r"\nwood .* -\d+\.\d%")
        self.assertTrue((self.home / "compare.html").exists())
        self.assertEqual(self.steps, [])


if __name__ == "__main__":
    unittest.main()
