"""The switch that keeps rules from being compiled."""
import os
import platform
import re
import unittest
from pathlib import Path

import harness

SUM = "local sum = 0 for i = 1, 10000 do sum = sum + i end return sum"


class Switch(harness.TestCase):
    def compiles(self, *flags, **variables):
        inherited = {k: v for k, v in os.environ.items() if k != "MARCHLAND_NO_JIT"}
        server = self.serve(self.game(like="examples/starter"), *flags, env=inherited | variables)
        self.assertEqual(50005000, server.eval(SUM))
        maps = Path(f"/proc/{server.process.pid}/maps").read_text()
        return bool(re.search(r" r-xp 0+ 00:00 0 *$", maps, re.M))  # code that no file holds

    @unittest.skipUnless(platform.machine() == "x86_64", "rules are interpreted here")
    def test_a_server_compiles_unless_it_is_told_not_to(self):
        self.assertTrue(self.compiles())
        self.assertFalse(self.compiles("--no-jit"))
        self.assertFalse(self.compiles(MARCHLAND_NO_JIT="true"))

    def test_the_flag_beats_a_variable_that_makes_no_sense(self):
        command = ("check", harness.ROOT / "examples/starter")
        env = os.environ | {"MARCHLAND_NO_JIT": "maybe"}
        refused = harness.run(*command, env=env)
        self.assertEqual(1, refused.returncode)
        self.assertIn('MARCHLAND_NO_JIT must be true or false, not "maybe"',
                      refused.stdout + refused.stderr)
        harness.output(*command, "--no-jit", env=env)


if __name__ == "__main__":
    unittest.main()
