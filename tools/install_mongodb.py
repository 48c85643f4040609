"""Puts conda-forge's MongoDB where tests/e2e/databases.py looks, unless mongod is on the PATH."""
import shutil
import sys

import lint

if not shutil.which("mongod") and not lint.conda_package("mongodb=8.0.23"):
    sys.exit("dev: Debian has no MongoDB. Put mongod on the PATH, or install micromamba")
