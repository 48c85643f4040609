"""Usage: run.py NAME [LIBFUZZER ARGUMENT...]

Runs a fuzzer of the build that $MARCHLAND is in, from its seeds. With no more arguments it is a
test, which tries the same inputs each time. An input that fails is kept in the build's folder.
"""
import subprocess
import sys
import tempfile
from pathlib import Path

import seeds


def main(name, *arguments):
    inputs, runs = seeds.FUZZERS.get(name, (list, 10000))
    build = Path(seeds.harness.MARCHLAND).parent
    # One change at a time keeps more inputs sound, which a short run needs to get past the syntax.
    arguments = arguments or ("-seed=1", f"-runs={runs}", "-reload=0", "-mutate_depth=1")
    with tempfile.TemporaryDirectory() as folder:
        seeds.harness.write_files(folder, {f"{at:03}": text for at, text in enumerate(inputs())})
        return subprocess.call([build / f"tests/fuzz/{name}_fuzz", "-timeout=30",
                                f"-artifact_prefix={build}/{name}-", *arguments, folder],
                               cwd=seeds.harness.ROOT)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
