"""The test runner must be able to fail."""
import sys
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools"))
import run_tests  # noqa: E402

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

    def test_a_crash_fails(self):
        self.assertEqual(counts(f"{PASS}; kill -ABRT $$"), "1 passed, 1 failed")

    def test_a_sanitizer_report_fails_whatever_the_exit_status(self):
        report = 'echo "ERROR: AddressSanitizer" > "${ASAN_OPTIONS##*log_path=}.1"'
        self.assertEqual(counts(f"{PASS}; {report}"), "1 passed, 1 failed")

    def test_a_file_that_runs_no_test_fails(self):
        self.assertEqual(counts("true"), "0 passed, 1 failed")
