"""What the tests of an installed Marchland share."""
import os
import re
import subprocess
import unittest

import harness

BUILD = os.path.dirname(harness.MARCHLAND)
CORES = ("path", "aoi", "areas")
unless_sanitized = unittest.skipIf(harness.SANITIZER, "a sanitized build is not installed")


def call(*command, cwd="/", **variables):
    """Runs a command that must succeed, with no variable that could lead it to the checkout."""
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True,
                          env={"PATH": os.environ["PATH"], "LANG": "C.UTF-8",
                               **{name: str(value) for name, value in variables.items()}})
    if done.returncode:
        raise AssertionError(f"{command} gave {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def promised_by(example, tree=harness.ROOT):
    """What examples/cores/README.md says that an example prints."""
    page = (tree / "examples/cores/README.md").read_text()
    return re.search(rf"\[`{example}`\].*?```text\n(.*?)```", page, re.S)[1]


def including_all(include):
    return "".join(f"#include <marchland/{header.name}>\n"
                   for header in (include / "marchland").glob("*.h"))


def declared_functions(include, folder):
    """Source that includes each public header, and the prototypes by name, by the compiler's own
    account. `folder` is for its files."""
    source = including_all(include)
    (folder / "all.c").write_text(source)
    call("gcc", "-I", include, "-fsyntax-only", "-aux-info", "found", "all.c", cwd=folder)
    found = re.findall(r"(extern [^(]*\b(ml_\w+) \(.*;)", (folder / "found").read_text())
    return source, {name: prototype for prototype, name in found}
