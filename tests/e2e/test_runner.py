"""The developer's tools: the test runner must be able to fail, and comparisons must be right."""
import contextlib
import sys
import tempfile
import time
import unittest
from pathlib import Path
from unittest import mock

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools"))
import bench  # noqa: E402
import run_tests  # noqa: E402
import test_needs  # noqa: E402

CMOCKA = "[       OK ] one\n[  FAILED  ] two\n[  FAILED  ] 1 test(s), listed below:\n" \
         "[  FAILED  ] two\n"
PASS = "echo '[       OK ] one'"


def counts(script, counter=run_tests.count_cmocka):
    tally, _ = run_tests.run_test("a test", ["sh", "-c", script], counter)
    return str(tally)


class Runner(unittest.TestCase):
    def test_it_counts_the_cases_of_each_framework(self):
        self.assertEqual(counts(f"echo '{CMOCKA}'"), "1 passed, 1 failed")
        self.assertEqual(
            counts("echo '5 successes / 1 failure / 2 errors / 4 pending'", run_tests.count_busted),
            "5 passed, 3 failed, 4 skipped")
        self.assertEqual(
            counts("echo 'Ran 6 tests in 1s\n\nFAILED (failures=1, errors=2, skipped=1)'",
                   run_tests.count_unittest),
            "2 passed, 3 failed, 1 skipped")

    def test_a_fuzzer_passes_only_if_it_ends_with_some_coverage(self):
        for line, expected in (("#9 DONE   cov: 31 ft: 40", "1 passed, 0 failed"),
                               ("#9 DONE   corp: 1/1b", "0 passed, 1 failed"),
                               ("#9 NEW    cov: 31 ft: 40", "0 passed, 1 failed")):
            self.assertEqual(counts(f"echo '{line}'", run_tests.count_libfuzzer), expected)

    def test_more_tests_than_cores_run_at_once_only_while_cores_are_idle(self):
        def passes(idle_seconds, script):
            folder = self.enterContext(tempfile.TemporaryDirectory())
            tests = [(name, ["sh", "-c", f"cd {folder}; touch {name}; {script} && {PASS}"],
                      run_tests.count_cmocka) for name in "abc"]
            with mock.patch.object(run_tests, "idle_seconds", idle_seconds):
                return [tally.passed for _, _, tally, _ in run_tests.run_all(tests, {0})]
        meet = "timeout 60 sh -c 'until [ -e c ]; do sleep 0.05; done'"
        self.assertEqual([1, 1, 1], passes(lambda cores: time.monotonic(), meet))
        alone = "mkdir only && sleep 0.7 && rmdir only"
        self.assertEqual([1, 1, 1], passes(lambda cores: 0, alone))

    def test_a_test_is_left_to_one_sanitizer_only_if_it_is_marked(self):
        self.enterContext(contextlib.chdir(self.enterContext(tempfile.TemporaryDirectory())))
        Path("tests").mkdir()
        Path("tests/threaded.txt").write_text("# a comment\n\nboth*\nlong only\n")
        runs = {name: [run_tests.runs_under(kind, name) for kind in ("address", "thread")]
                for name in ("plain", "both_spec", "long")}
        self.assertEqual(runs, {"plain": [True, False], "both_spec": [True, True],
                                "long": [False, True]})

    def test_a_crash_fails(self):
        self.assertEqual(counts(f"{PASS}; kill -ABRT $$"), "1 passed, 1 failed")

    def test_a_sanitizer_report_fails_whatever_the_exit_status(self):
        report = 'echo "ERROR: AddressSanitizer" > "${ASAN_OPTIONS##*log_path=}.1"'
        self.assertEqual(counts(f"{PASS}; {report}"), "1 passed, 1 failed")

    def test_a_file_that_runs_no_test_fails(self):
        self.assertEqual(counts("true"), "0 passed, 1 failed")


class Needs(unittest.TestCase):
    def test_a_unit_test_needs_only_itself(self):
        self.assertEqual(test_needs.needs(Path("tests/unit/aoi_test.c")),
                         (set(), {"tests/unit/aoi_test"}))

    def test_an_end_to_end_test_needs_what_its_imports_do_and_no_more(self):
        self.assertEqual(test_needs.needs(Path("tests/e2e/test_reload.py")),
                         ({"python3-websockets"}, {"marchland"}))
        self.assertIn("python3-jwt", test_needs.needs(Path("tests/e2e/test_http.py"))[0])


class Comparison(unittest.TestCase):
    def test_figures_that_vary_become_ratios_of_the_medians(self):
        ours = [[f"p99 of 1,000 on 60x40: {ms} ms, {rate}/s"]
                for ms, rate in (("3.0", "2,000"), ("9.0", "2,100"), ("2.0", "1,900"))]
        theirs = [["warming up", f"p99 of 1,000 on 60x40:   {ms} ms, {rate}/s"]
                  for ms, rate in (("6.0", "1,000"), ("5.0", "990"), ("7.0", "1,010"))]
        self.assertEqual(list(bench.compare(ours, theirs)),
                         ["p99 of 1,000 on 60x40: [0.50] ms, [2.00*]/s"])

    def test_a_figure_is_paired_though_one_side_missed_its_goal(self):
        self.assertEqual(list(bench.compare([["wait 200 300"]], [["wait 400 300  over"]])),
                         ["wait [0.50] 300"])

    def test_a_state_hash_is_no_figure(self):
        self.assertEqual(list(bench.compare([["3 1234abcdefabcdef"]], [["2 e7bd242996cc1043"]])),
                         ["[1.50] 1234abcdefabcdef"])

    def test_a_line_that_one_side_lacks_is_not_paired_with_another(self):
        self.assertEqual(list(bench.compare([["new: 4", "lost: 2"]], [["old: 8", "lost: 0"]])),
                         ["new: 4  (not compared)", "lost: [2 against 0]"])
