"""What guard's verdicts take, from one program to the longest command, and in repositories of three sizes."""

import argparse
import os
import tempfile
import time
from functools import partial
from pathlib import Path

from measuring import Verdicts, interleave

from piplug.testing import lived_in
from piplug_guard.authorship import Authorship
from piplug_guard.places import Places
from piplug_guard.settings import Rules
from piplug_guard.survey import survey
from piplug_guard.verdict import MAX_CHARACTERS, Case, review

CHAIN = 'cd src && grep -rn "TODO" . | sort | head -20; git status --short 2>/dev/null'
COMMANDS = {
    "one program": ("uv run pytest -q tests/test_lamp.py", 0.25),
    "a chain": (CHAIN, 0.5),
    "ten chains": ("\n".join([f"({CHAIN})"] * 10), None),
    "a here-document of 20 KB": ("cat > a.py <<'EOF'\n" + "print(1 + 1, 'a b')\n" * 1_000 + "EOF", None),
    "a here-document of 180 KB": ("cat > a.py <<'EOF'\n" + "print(1 + 1, 'a b')\n" * 9_000 + "EOF", None),
    "the longest command, as one line of words": ("ls" + " a" * (MAX_CHARACTERS // 2 - 1), None),
}
DESTRUCTIVE = ("rm -rf src", "git reset --hard", "git branch -D feature", "find . -name '*.orig' -delete")


def verdict_time(command: str, project: Path) -> float:
    """The command is never run."""
    start = time.perf_counter()
    if (found := review(Case(command, str(project), os.environ, Rules()))).suspects:
        found.finish(Places.around(project), Authorship())
    return (time.perf_counter() - start) * 1000


def survey_time(project: Path) -> float:
    start = time.perf_counter()
    survey(project, Authorship())
    return (time.perf_counter() - start) * 1000


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="+", default=[500, 5_000, 50_000])
    sizes, verdicts = parser.parse_args().files, Verdicts()
    with tempfile.TemporaryDirectory() as folder:
        for name, (command, target) in COMMANDS.items():
            took = interleave(
                {name: partial(verdict_time, command, Path(folder))}, rounds=200 if target else 5
            )
            verdicts.show(f"a verdict on {name}", took[name], "ms", target)
        for size in sizes:
            repository = lived_in(Path(folder, str(size)).resolve())
            repository.write(
                {f"lib/{number // 100}/{number}.py": f"N = {number}\n" for number in range(size)}
            )
            repository.git("add", "lib")
            repository.git("commit", "--message", "Grow", "lib")
            cases = {it: partial(verdict_time, it, repository.path) for it in DESTRUCTIVE}
            cases["the survey at a prompt"] = partial(survey_time, repository.path)
            for name, milliseconds in interleave(cases, rounds=5, warm_up=1).items():
                verdicts.show(f"{size:,} files: {name}", milliseconds, "ms")
    return verdicts.exit_code


if __name__ == "__main__":
    raise SystemExit(main())
