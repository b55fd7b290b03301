"""Lint the GitHub workflows with actionlint, from conda-forge, and zizmor."""

import os
import subprocess
import sys
from pathlib import Path

from piplug._install.provision import conda_packages

ACTIONLINT = "1.7.12"
ROOT = Path(__file__).resolve().parents[1]


def main() -> int:
    prefix = conda_packages(f"actionlint-{ACTIONLINT}", [f"actionlint =={ACTIONLINT}", "shellcheck"])
    # actionlint looks on PATH for shellcheck.
    env = {**os.environ, "PATH": os.pathsep.join([*os.get_exec_path(), str(prefix / "bin")])}
    linters = [[str(prefix / "bin/actionlint")], ["zizmor", "--offline", "--quiet", ".github/workflows"]]
    return max(subprocess.run(linter, cwd=ROOT, env=env).returncode for linter in linters)


if __name__ == "__main__":
    sys.exit(main())
