"""What was written for each release, taken from the history, still works with this build."""
import json
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import abi
import harness
import releases
from installed import BUILD, CORES, call, declared_functions, promised_by

LIBRARY = Path(BUILD) / "packaging"
SPECS_PASS = r"[1-9]\d* success\w* / 0 failures / 0 errors"

# Only the library allocates these, and never in an array, so they may gain members at the end.
MAY_GROW = {"ml_mesh"}
# The end of an error's message became its code and position. The message still ends with a NUL, so
# a program that reads it as a string sees no difference.
DIVIDED = {"ml_error": "message"}

# By release and game: the minutes of a `sim`, and the state hash that the release itself gave.
STATE_HASHES = {
    "0.1.0": {"starter": (10, "889b425a027f1bd2"), "kingdom": (10, "3941d48318c21f7e"),
              "fleet": (1, "381cfe3c22971c4d")},
}

# By release: where one of its specs expects a result that was wrong, and what is right.
CORRECTED = {
    # `stop` left the army's mission.
    "0.1.0": [("examples/kingdom/spec/soak_spec.lua", "waiting on patrol;", "waiting on nil;")],
}


class AnyRelease:
    """`tree` holds the files of `commit`. None of the release's own program is built."""

    @classmethod
    def setUpClass(cls):
        cls.tree = Path(tempfile.mkdtemp(prefix="marchland-"))
        cls.addClassCleanup(shutil.rmtree, cls.tree)
        releases.extract(cls.commit, cls.tree)
        for name, wrong, right in CORRECTED.get(cls.version, ()):
            (cls.tree / name).write_text((cls.tree / name).read_text().replace(wrong, right))

    def test_the_games_pass_their_specs(self):
        for game in ("starter", "kingdom", "fleet"):
            with self.subTest(game):
                self.assertRegex(call(harness.MARCHLAND, "test", self.tree / "examples" / game),
                                 SPECS_PASS)

    def test_the_games_reach_the_states_that_they_did(self):
        for game, (minutes, state_hash) in STATE_HASHES[self.version].items():
            with self.subTest(game):
                run = harness.output("sim", self.tree / "examples" / game, "--bots", 60,
                                     "--minutes", minutes, "--seed", 5, "--workers", 1, "--json")
                self.assertEqual(state_hash, json.loads(run)["state_hash"])

    def run_its_test(self, name):
        call(sys.executable, "-m", "unittest", name, cwd=self.tree, MARCHLAND=harness.MARCHLAND,
             PYTHONPATH=self.tree / "tests/e2e", PATIENCE=harness.PATIENCE_SECONDS)

    def test_both_clients_run_the_examples_in_their_manual(self):
        self.run_its_test("test_client_docs")

    def test_both_clients_play_through_a_bad_network(self):
        self.run_its_test("test_bad_network")

    def test_its_client_stays_away_after_a_kick_a_ban_or_an_erasure(self):
        server = self.serve(self.game({"rules/main.lua": ""}))
        index, = self.tree.glob("src/**/client*/**/index.js")
        for action, told in (("kick", "disconnected"), ("ban", "banned"), ("erase", "erased")):
            command = ["timeout", str(harness.PATIENCE_SECONDS), "node",
                       harness.ROOT / "tests/clients/stay.mjs", index, server.url, action]
            with self.subTest(action), \
                    subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as client:
                self.assertEqual(["online"], json.loads(client.stdout.readline()))
                server.eval(f"ml.support.{action}('{action}')")
                *before, last = map(json.loads, client.stdout)
                self.assertNotIn("online", [status for status, *_ in before])
                self.assertEqual("closed", last[0])
                self.assertIn(told, last[2])

    def test_the_lua_client_plays_the_fleet(self):
        server = self.serve(self.game(like=self.tree / "examples/fleet"), "--tcp-port", 0)
        port = harness.wait_for(lambda: re.search(r"tcp on .*:(\d+)", server.printed()))[1]
        printed = call("timeout", harness.PATIENCE_SECONDS, "lua5.4",
                       "examples/fleet/client/captain.lua", port, cwd=self.tree)
        self.assertEqual(3, printed.count("Fired in tick"))

    def run_c(self, headers, *arguments):
        program = self.folder() / "program"
        call("cc", "-O1", "-Werror=implicit-function-declaration", "-I", headers / "include",
             *arguments, "-L", LIBRARY, "-lmarchland", "-lm", "-o", program, cwd=self.tree)
        return call(program, cwd=self.tree, LD_LIBRARY_PATH=LIBRARY)

    def test_the_c_examples_run_whether_or_not_they_are_compiled_again(self):
        for core in CORES:
            for headers in (self.tree, harness.ROOT):
                with self.subTest(core, headers=headers):
                    self.assertEqual(self.run_c(headers, "-Werror", f"examples/cores/{core}.c"),
                                     promised_by(f"{core}.c", self.tree))

    def test_the_c_tests_of_the_cores_pass_with_its_headers(self):
        helpers = ("-I", "src", "src/base/alloc.c", "src/base/hash.c", "-lcmocka")
        for name in ("aoi", "route", "mesh", "mesh_path"):
            with self.subTest(name):
                self.assertIn("[       OK ]", self.run_c(
                    self.tree, "-D_GNU_SOURCE", f"tests/unit/{name}_test.c", *helpers))

    def test_every_c_function_keeps_its_type(self):
        # C refuses to declare a function again with another type, and to link one that is gone.
        folder = self.folder()
        source, prototypes = declared_functions(self.tree / "include", folder)
        self.assertIn("ml_path_find", prototypes)
        source += "".join(f"{old} void *at_{name} = {name};\n" for name, old in prototypes.items())
        (folder / "all.c").write_text(source + "int main(void) {}\n")
        self.run_c(harness.ROOT, folder / "all.c")

    def types_then_and_now(self):
        return [abi.declared_types(tree / "include", self.folder())
                for tree in (self.tree, harness.ROOT)]

    def test_every_c_struct_keeps_its_layout(self):
        (released, _), (current, _) = self.types_then_and_now()
        self.assertEqual((8, {"x": (0, 4), "y": (4, 4)}), released["ml_tile"])
        for name, (size, members) in released.items():
            with self.subTest(name):
                size_now, members_now = current[name]
                if name in MAY_GROW:
                    self.assertGreaterEqual(size_now, size)
                else:
                    self.assertEqual(size, size_now)
                # Any other new member is a fault: in padding, it would be read uninitialised.
                if name in MAY_GROW or name in DIVIDED:
                    members_now = {member: members_now.get(member) for member in members}
                if member := DIVIDED.get(name):
                    members_now[member] = (members_now[member][0], members[member][1])
                self.assertEqual(members, members_now)

    def test_every_c_enum_constant_keeps_its_value(self):
        (_, released), (_, current) = self.types_then_and_now()
        self.assertEqual(-1, released["ML_MESH_NONE"])
        self.assertEqual(released, {name: current.get(name) for name in released})

    def test_the_lua_examples_run_in_stock_luajit(self):
        for core in CORES:
            with self.subTest(core):
                printed = call("meson", "devenv", "-C", BUILD, "luajit",
                               self.tree / f"examples/cores/{core}.lua")
                self.assertEqual(printed, promised_by(f"{core}.lua", self.tree))

    def test_the_cores_pass_their_specs(self):
        specs = ("aoi_spec.lua", "areas_spec.lua", "mesh_spec.lua", "path", "map")
        self.assertRegex(call(Path(BUILD) / "tests/luahost", "tests/busted.lua",
                              *(f"spec/{name}" for name in specs), cwd=self.tree), SPECS_PASS)


def case_for(version, commit):
    case = type("Release_" + version.replace(".", "_"), (AnyRelease, harness.TestCase),
                {"version": version, "commit": commit})
    why = "the plain build checks it" if harness.SANITIZER else releases.why_absent(commit)
    return unittest.skipIf(why, f"{version} is not checked: {why}")(case)


globals().update((case.__name__, case) for case in map(case_for, releases.COMMITS,
                                                       releases.COMMITS.values()))


class WithoutHistory(harness.TestCase):
    @unittest.skipUnless(shutil.which("git"), "git is not installed")
    def test_only_a_checkout_that_cannot_have_a_release_is_excused(self):
        whole, shallow = self.folder(), self.folder()
        self.assertIn("not a git repository", releases.why_absent("1" * 40, whole))
        call("git", "init", cwd=whole)
        for message in ("release", "later"):
            call("git", "-c", "user.name=t", "-c", "user.email=t@example.com", "commit",
                 "--allow-empty", "-m", message, cwd=whole)
        release = call("git", "rev-parse", "HEAD~", cwd=whole).strip()
        call("git", "clone", "--depth=1", whole.as_uri(), shallow)
        self.assertIsNone(releases.why_absent(release, whole))
        self.assertIn("shallow", releases.why_absent(release, shallow))
        self.assertIn("another history", releases.why_absent("1" * 40, whole))


if __name__ == "__main__":
    unittest.main()
