"""Runs a benchmark of tests/bench, alone or against the same benchmark at another revision."""
import argparse
import difflib
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import run_tests

FOLDER = Path("tests/bench")
STATE_HASH = r"\b[0-9a-f]{16}\b"
# One that is part of a name, as in p99 or 60x40, is no figure.
NUMBER = rf"(?!{STATE_HASH})" + r"(?<![\w.])\d+(?:,\d{3})*(?:\.\d+)?(?!\d|[A-Za-z]+\d)"


def names(files):
    found = (re.fullmatch(r"(\w+)(_bench\.c|\.lua|\.py)", Path(file).name) for file in files)
    return sorted({file[1] for file in found if file})


def build(tree, name):
    """Builds what the benchmark needs in that source tree, and returns its command there."""
    targets, command = [], [sys.executable, FOLDER / f"{name}.py"]
    if (tree / FOLDER / f"{name}.lua").exists():
        targets, command = ["tests/luahost"], ["build/tests/luahost", FOLDER / f"{name}.lua"]
    elif (tree / FOLDER / f"{name}_bench.c").exists():
        targets, command = [FOLDER / f"{name}_bench"], [f"build/{FOLDER}/{name}_bench"]
    subprocess.run(["ninja", "-C", tree / "build", "marchland", "tests/faults.so", *targets],
                   stdout=sys.stderr, check=True)
    return command


def check_out(revision):
    """A tree of that commit, configured by its own ./dev, and kept for the next comparison."""
    found = subprocess.run(["git", "rev-parse", "--verify", "--quiet", revision + "^{commit}"],
                           stdout=subprocess.PIPE, text=True)
    if found.returncode:
        sys.exit(f"bench: \"{revision}\" is no commit of this repository")
    tree = Path("build-against", found.stdout[:12])
    if not (tree / "build/build.ninja").exists():
        tree.mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(["git", "archive", found.stdout.strip()])
        subprocess.run(["tar", "-x", "-C", tree], input=archive, check=True)
        subprocess.run([tree / "dev", "build"], stdout=sys.stderr, check=True)
    return tree


def provide_benchmarks(tree, name):
    """Gives a checked-out tree its own benchmarks, or ours if it has none of that name."""
    files = subprocess.check_output(["git", "ls-tree", "--name-only", tree.name, f"{FOLDER}/"])
    shutil.rmtree(tree / FOLDER, ignore_errors=True)
    if name in names(files.decode().splitlines()):
        archive = subprocess.check_output(["git", "archive", tree.name, FOLDER])
        subprocess.run(["tar", "-x", "--touch", "-C", tree], input=archive, check=True)
    else:
        shutil.copytree(FOLDER, tree / FOLDER, copy_function=shutil.copy)


def measure(tree, command):
    """Returns the lines that it printed, and one more for what the whole run cost."""
    environment = {key: value for key, value in os.environ.items() if key != "MARCHLAND"}
    started = time.monotonic()
    process = subprocess.Popen(command, cwd=tree, env=environment, stdout=subprocess.PIPE,
                               text=True)
    with process.stdout as output:
        lines = output.read().splitlines()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    lines.append(f"the whole run: {time.monotonic() - started:.2f} s, "
                 f"{usage.ru_utime + usage.ru_stime:.2f} s of CPU, {usage.ru_maxrss >> 10} MB")
    print("\n".join(lines), file=sys.stderr, flush=True)
    return lines, process.returncode


def wording(line):
    """Without what may differ between the sides: figures, hashes, and the mark of a missed goal."""
    return " ".join(re.sub(f"{STATE_HASH}|{NUMBER}", "#", line).split()).removesuffix(" over")


def figures(lines, model):
    """The numbers in each line, by the index of the line of `model` that has the same words."""
    matcher = difflib.SequenceMatcher(None, [*map(wording, model)], [*map(wording, lines)], False)
    return {at + step: [float(number.replace(",", ""))
                        for number in re.findall(NUMBER, lines[other + step])]
            for at, other, size in matcher.get_matching_blocks() for step in range(size)}


def ratio(ours, theirs):
    """Of the medians. It is starred if every run of one side is beyond every run of the other."""
    if not statistics.median(theirs):
        return f"[{statistics.median(ours):g} against 0]"
    apart = len(ours) > 1 and (min(ours) > max(theirs) or max(ours) < min(theirs))
    return f"[{statistics.median(ours) / statistics.median(theirs):.2f}{'*' * apart}]"


def compare(our_runs, their_runs):
    """Yields the lines of our first run, with a ratio in place of each figure that varies."""
    model = our_runs[0]
    sides = [[figures(run, model) for run in runs] for runs in (our_runs, their_runs)]
    for index, line in enumerate(model):
        ours, theirs = ([run[index] for run in side if index in run] for side in sides)
        if not theirs:
            yield line + "  (not compared)" * bool(line.strip())
            continue
        columns = zip(zip(*ours), zip(*theirs))

        def replace(number):
            here, there = next(columns)
            return number[0] if len({*here, *there}) == 1 else ratio(here, there)
        yield re.sub(NUMBER, replace, line)


def run_against(revision, name, arguments, rounds):
    """The two sides take turns to go first."""
    trees = {"this build": Path("."), revision: check_out(revision)}
    provide_benchmarks(trees[revision], name)
    commands = {side: build(tree, name) + arguments for side, tree in trees.items()}
    runs, failures = {side: [] for side in trees}, []
    for number in range(rounds):
        for side in list(trees)[::-1 if number % 2 else 1]:
            print(f"\n-- {side}, run {number + 1} of {rounds}", file=sys.stderr, flush=True)
            lines, status = measure(trees[side], commands[side])
            runs[side].append(lines)
            if status:
                failures.append(f"{side} ended run {number + 1} with status {status}")
    print(f"\n{name}: [this build / {revision}], of the medians of {rounds} runs; "
          "* where the two sides' runs do not overlap")
    print("\n".join([*compare(*runs.values()), *failures]))
    return 1 if failures else 0


def run_brief(chosen, arguments):
    """Each shrinks its work when it sees BENCH_BRIEF. No figure counts, so they overlap."""
    commands = [build(Path("."), name) + arguments for name in chosen]

    def run(command):
        started = time.monotonic()
        output, problem = run_tests.execute(command, {**os.environ, "BENCH_BRIEF": "1"})
        if not problem and not re.search(NUMBER, output):
            problem = "it printed no figure"
        return output, problem, time.monotonic() - started
    total = run_tests.Tally()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0)) + 1) as pool:
        for name, (output, problem, seconds) in zip(chosen, pool.map(run, commands)):
            total += run_tests.Tally(passed=int(not problem), failed=int(bool(problem)))
            print(f"FAIL {name}: {problem}\n{output}" if problem
                  else f"ok   {name} ({seconds:.1f} s)", flush=True)
    print(total)
    return 1 if total.failed else 0


def main():
    known = names(FOLDER.iterdir())
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--against", metavar="REV", help="a commit to compare with")
    mode.add_argument("--brief", action="store_true", help="only see that it works")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each side (default: 3)")
    parser.add_argument("name", nargs="?", choices=known, help="without one, all are run")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="for the benchmark")
    args = parser.parse_args()
    if args.against and not args.name:
        parser.error("--against needs the name of a benchmark")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    if args.against:
        return run_against(args.against, args.name, args.arguments, args.rounds)
    chosen = [args.name] if args.name else known
    if args.brief:
        return run_brief(chosen, args.arguments)
    for name in chosen:
        if not args.name:
            print(f"\n== {name}", flush=True)
        if status := subprocess.call(build(Path("."), name) + args.arguments):
            return status
    return 0


if __name__ == "__main__":
    sys.exit(main())
