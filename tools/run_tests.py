"""Runs every test file in a process of its own, on all cores, and counts the test cases."""
import argparse
import contextlib
import fnmatch
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

import test_needs

TIMEOUT_SECONDS = 600
MOST_TESTS_A_CORE = 3
PACE_SECONDS = 0.5  # between two looks at how busy the cores are
DURATIONS = Path("build/test-durations.json")  # of the last run of each, in any build
SUPPRESSIONS = Path(__file__).resolve().parent / "tsan-suppressions.txt"
SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": "",
    "UBSAN_OPTIONS": "print_stacktrace=1",
    "TSAN_OPTIONS": f'second_deadlock_stack=1:suppressions="{SUPPRESSIONS}"',
}


@dataclass
class Tally:
    passed: int = 0
    failed: int = 0
    skipped: int = 0

    def __add__(self, other):
        return Tally(self.passed + other.passed, self.failed + other.failed,
                     self.skipped + other.skipped)

    def __str__(self):
        skipped = f", {self.skipped} skipped" if self.skipped else ""
        return f"{self.passed} passed, {self.failed} failed{skipped}"


def count_cmocka(output):
    def lines(mark):
        return set(re.findall(rf"\[ +{mark} +\] (\w+)$", output, re.M))
    passed = len(re.findall(r"\[ +OK \] ", output))
    return Tally(passed, len(lines("(?:FAILED|ERROR)")), len(lines("SKIPPED")))


def count_busted(output):
    plain = re.sub(r"\x1b\[[0-9;]*m", "", output)
    found = re.search(r"(\d+) success\w* / (\d+) failures? / (\d+) errors? / (\d+) pending", plain)
    passed, failed, errors, pending = map(int, found.groups()) if found else (0, 0, 0, 0)
    return Tally(passed, failed + errors, pending)


def count_unittest(output):
    found = re.search(r"^Ran (\d+) tests? in .*\n\n((?:OK|FAILED).*)", output, re.M)
    if not found:
        return Tally()
    counts = {name: int(count) for name, count in re.findall(r"(\w+)=(\d+)", found[2])}
    failed, skipped = counts.get("failures", 0) + counts.get("errors", 0), counts.get("skipped", 0)
    return Tally(max(0, int(found[1]) - failed - skipped), failed, skipped)


def count_libfuzzer(output):
    return Tally(passed=len(re.findall(r"^#\d+\s+DONE +cov: [1-9]", output, re.M)))


def find_tests(build, sanitizer):
    """Yields (path, command, counter), the slowest kinds first."""
    for path in sorted(Path("tests/e2e").glob("test_*.py")):
        command = [sys.executable, "-m", "unittest", "discover", "-v", "-s", path.parent,
                   "-p", path.name]
        yield path, command, count_unittest
    for path in sorted(Path("examples").glob("*/spec")):
        yield path, [build / "marchland", "test", path.parent], count_busted
    for path in sorted(Path("tests/fuzz").glob("*_fuzz.c")) if sanitizer == "address" else ():
        command = [sys.executable, "tests/fuzz/run.py", path.stem.removesuffix("_fuzz")]
        yield path, command, count_libfuzzer
    for path in sorted(Path("spec").rglob("*_spec.lua")):
        yield path, [build / "tests/luahost", "tests/busted.lua", path], count_busted
    for path in sorted(Path("tests/unit").rglob("*_test.c")):
        yield path, [build / path.with_suffix("")], count_cmocka


def runs_under(sanitizer, path):
    lines = (line.split() for line in Path("tests/threaded.txt").read_text().splitlines())
    marks = [line[1:] for line in lines if line and fnmatch.fnmatch(path, line[0])]
    return bool(marks) if sanitizer == "thread" else ["only"] not in marks


def execute(command, environment):
    """Returns the output, and why the process failed if it did. Leaves no child running."""
    with tempfile.TemporaryFile() as log:
        try:
            process = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL,
                                       stdout=log, stderr=log, start_new_session=True)
        except OSError as error:
            return "", f"{error}; is it listed in its meson.build?"
        try:
            status = process.wait(TIMEOUT_SECONDS)
            problem = f"exit status {status}" if status else None
        except subprocess.TimeoutExpired:
            problem = f"still running after {TIMEOUT_SECONDS} s"
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        log.seek(0)
        return log.read().decode(errors="replace"), problem


def run_test(path, command, counter):
    """Returns the tally, and the text to show for it."""
    started = time.monotonic()
    # Reports go to files, so that one from a server that a test started is seen too.
    with tempfile.TemporaryDirectory() as folder:
        options = {name: f"{value}:{os.environ.get(name, '')}:log_path={folder}/report"
                   for name, value in SANITIZER_OPTIONS.items()}
        output, problem = execute(command, {**os.environ, **options})
        reports = "".join(file.read_text(errors="replace") for file in Path(folder).iterdir())
    tally = counter(output)
    if re.search(r"(ERROR|WARNING|SUMMARY): \w+Sanitizer|runtime error:", reports):
        problem = "a sanitizer report"
    if not problem and tally == Tally():
        problem = "no test ran"
    if problem:
        tally.failed = max(tally.failed, 1)
    line = f"{path} ({tally}; {time.monotonic() - started:.1f} s)"
    if tally.failed:
        return tally, f"FAIL {line}: {problem or 'see below'}\n{output}{reports}"
    skips = re.findall(r"^(\w+) \(.*\) \.\.\. skipped ['\"](.*)['\"]$", output, re.M)
    return tally, f"ok   {line}" + "".join(f"\n     skipped {name}: {why}" for name, why in skips)


def idle_seconds(cores):
    """Of these cores, since they started. Work at a low priority yields, so it counts as idle."""
    rows = (line.split() for line in Path("/proc/stat").read_text().splitlines())
    names = {f"cpu{core}" for core in cores}
    ticks = sum(int(row[2]) + int(row[4]) + int(row[5]) for row in rows if row[0] in names)
    return ticks / os.sysconf("SC_CLK_TCK")


def run_all(tests, cores):
    """Yields (path, seconds, tally, text) as each test ends.

    Many tests mostly wait. So beyond one for each core, more start while cores are idle; a fixed
    number would waste a fast machine or swamp a slow one."""
    waiting, running, most = list(tests), {}, MOST_TESTS_A_CORE * len(cores)
    looked_at, idle_before = time.monotonic(), idle_seconds(cores)
    with ThreadPoolExecutor(most) as pool:
        while waiting or running:
            room, now = len(cores) - len(running), time.monotonic()
            if now - looked_at >= PACE_SECONDS:
                idle = idle_seconds(cores)
                spare = int((idle - idle_before) / (now - looked_at) + 0.7)
                room = min(max(room, spare), most - len(running))
                looked_at, idle_before = now, idle
            for _ in range(min(room, len(waiting))):
                test = waiting.pop(0)
                running[pool.submit(run_test, *test)] = test[0], now
            for done in wait(running, PACE_SECONDS, FIRST_COMPLETED).done:
                path, started = running.pop(done)
                yield path, time.monotonic() - started, *done.result()


def read_durations():
    with contextlib.suppress(OSError, ValueError):
        return json.loads(DURATIONS.read_text())
    return {}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default="build", help="the build folder")
    parser.add_argument("--sanitizer", default="", help="what that folder was built with")
    parser.add_argument("--needs", action="store_true",
                        help="only print a line of their packages, and a line of their targets")
    parser.add_argument("filters", nargs="*", help="run only tests whose path holds one of these")
    args = parser.parse_args()
    build = args.build.resolve()
    os.environ.update(MARCHLAND=str(build / "marchland"), MARCHLAND_SANITIZER=args.sanitizer)

    tests = list(find_tests(build, args.sanitizer))
    if args.filters:
        tests = [test for test in tests if any(part in str(test[0]) for part in args.filters)]
    elif args.sanitizer:
        tests = [test for test in tests if runs_under(args.sanitizer, test[0])]
    if not tests:
        sys.exit("no test matches")
    if args.needs:
        for sets in zip(*(test_needs.needs(test[0]) for test in tests)):
            print(*sorted(set().union(*sets)))
        return 0

    # The longest first, so that the cores end together. One that has never run may be long.
    total, durations = Tally(), read_durations()
    tests.sort(key=lambda test: -durations.get(str(test[0]), TIMEOUT_SECONDS))
    for path, seconds, tally, text in run_all(tests, os.sched_getaffinity(0)):
        total += tally
        durations[str(path)] = round(seconds, 1)
        print(text, flush=True)
    with contextlib.suppress(OSError):
        DURATIONS.write_text(json.dumps(durations, indent=0))
    print(total)
    return 1 if total.failed else 0


if __name__ == "__main__":
    sys.exit(main())
