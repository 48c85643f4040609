"""The three cores load in stock luajit, and the manual's examples print what they say."""
import os
import re
import subprocess
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("MARCHLAND", ROOT / "build/marchland")).parent


def luajit(script):
    command = ["meson", "devenv", "-C", BUILD, "luajit", "-e", script]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


@unittest.skipIf(os.environ.get("MARCHLAND_SANITIZER"), "luajit cannot load a sanitized module")
class StockLuajit(unittest.TestCase):
    def test_each_core_loads_alone(self):
        for core in ("path", "aoi", "areas"):
            with self.subTest(core):
                self.assertEqual(luajit(f"print(type(require('marchland.{core}')))"), "table\n")

    def test_the_manual_is_right(self):
        for page in ("aoi", "areas", "maps", "routing"):
            text = (ROOT / "docs" / f"{page}.md").read_text()
            examples = re.findall(r"```lua\n(.*?)```", text, re.S)
            self.assertTrue(examples)
            for example in examples:
                promised = re.findall(r"^--> (.*)", example, re.M)
                self.assertEqual(luajit(example).replace("\t", " ").splitlines(), promised)
