"""What a snapshot takes against `git status`. Give the numbers of files to try: `snapshots.py 500 500000`."""

import asyncio
import itertools
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from measuring import Verdicts, interleave

from piplug.git import Snapshots

SIZES = (500, 50_000, 500_000)
TARGETS = {50_000: 2.0}
FILES_PER_FOLDER = 12


def git(folder: Path, *arguments: str) -> None:
    options = ["-c", "user.name=b", "-c", "user.email=b@localhost", "-c", "gc.auto=0"]
    subprocess.run(["git", *options, *arguments], cwd=folder, check=True, capture_output=True)


def make_repository(folder: Path, count: int) -> list[Path]:
    chance, files = random.Random(0), []
    for number in range(count):
        group = number // FILES_PER_FOLDER
        path = folder / f"part{group // 400}/package{group // 20}/module{group}/file{number}.py"
        if not number % FILES_PER_FOLDER:
            path.parent.mkdir(parents=True)
        path.write_bytes(b"value = %d\n" % number * chance.randint(1, 200))
        files.append(path)
    (folder / ".gitignore").write_bytes(b"*.pyc\n__pycache__/\n.venv/\nbuild/\n")
    git(folder, "init")
    # The repository's own objects are never read here, so they need not be written.
    names = "\n".join(str(it.relative_to(folder)) for it in [*files, folder / ".gitignore"]).encode()
    subprocess.run(
        ["git", "update-index", "--add", "--info-only", "--stdin"], cwd=folder, input=names, check=True
    )
    tree = subprocess.check_output(["git", "write-tree", "--missing-ok"], cwd=folder, text=True).strip()
    git(folder, "commit", "--quiet", "--message", tree)
    # git reads a file again for as long as it is no older than the index, to the second.
    time.sleep(2)
    git(folder, "status")
    return files


def timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def measure(count: int, scratch: Path, runner: asyncio.Runner, verdicts: Verdicts) -> None:
    folder = scratch / "project"
    files = make_repository(folder, count)
    snapshots, turns = Snapshots(folder, scratch / "store", max_files=10**6), itertools.count()

    def record() -> float:
        return timed(lambda: runner.run(snapshots.record()))

    def record_changes() -> float:
        for path in random.Random(next(turns)).sample(files, 5):
            path.write_bytes(path.read_bytes() + b"changed = True\n")
        return record()

    verdicts.show(f"{count:,} files: the first snapshot", record(), "ms")
    cases = {
        "git status": lambda: timed(lambda: git(folder, "status", "--porcelain")),
        "a snapshot with no change": record,
        "a snapshot with 5 changes": record_changes,
    }
    took = interleave(cases, rounds=5 if count > 100_000 else 15)
    status = took.pop("git status")
    verdicts.show(f"{count:,} files: git status", status, "ms")
    for name, milliseconds in took.items():
        verdicts.show(f"{count:,} files: {name}", milliseconds, "ms")
        verdicts.show("  against git status", milliseconds / status, "×", TARGETS.get(count))
    runner.run(snapshots.close())


def main() -> int:
    verdicts = Verdicts()
    for count in map(int, sys.argv[1:] or SIZES):
        with tempfile.TemporaryDirectory() as scratch, asyncio.Runner() as runner:
            measure(count, Path(scratch), runner, verdicts)
    return verdicts.exit_code


if __name__ == "__main__":
    raise SystemExit(main())
