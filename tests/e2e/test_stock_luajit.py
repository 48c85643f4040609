"""The three cores load in stock luajit, and the manual's examples print what they say."""
import functools
import os
import re
import subprocess
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("MARCHLAND", ROOT / "build/marchland")).parent


@functools.cache
def devenv():
    listing = subprocess.check_output(["meson", "devenv", "-C", BUILD, "env", "-0"], text=True)
    return dict(entry.split("=", 1) for entry in listing.split("\0") if entry)


def luajit(script):
    return subprocess.check_output(["luajit", "-e", script], env=devenv(), text=True)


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
