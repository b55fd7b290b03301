"""Entering and leaving a worktree, beside git alone: `uv run benchmarks/worktree_moves.py [FILES ...]`."""

import statistics
import sys
from collections import defaultdict
from functools import partial

from measuring import Verdicts
from worktrees import ROUNDS, milliseconds, with_git_alone

from piplug.testing import PiHome


def measure(verdicts: Verdicts, files: int) -> None:
    samples = defaultdict[str, list[float]](list)
    with PiHome() as home:
        home.only("worktree")
        repository = home.lived_in()
        repository.write({f"many/{it // 100}/{it}.py": f"VALUE = {it}\n" * 40 for it in range(files)})
        repository.git("add", "many")
        repository.git("commit", "--quiet", "--message", "Add many files", "--", "many")
        rpc = home.rpc()
        rpc.prompt("/worktree list")
        for number in range(ROUNDS):
            enter = partial(rpc.prompt, "/worktree lamp --uncommitted", timeout=300)
            samples["enter, with uncommitted work"].append(milliseconds(enter))
            repository.write({f".pi/worktrees/worktree-lamp/{number}.txt": "new\n"})
            leave = partial(rpc.prompt, "/worktree exit apply", timeout=300)
            samples["leave, apply and remove"].append(milliseconds(leave))
            assert (home.project / f"{number}.txt").exists(), rpc.notices
            alone = partial(with_git_alone, repository)
            samples["git worktree add and remove, alone"].append(milliseconds(alone))
    for what, taken in samples.items():
        verdicts.show(f"{files:,} files: {what}", statistics.median(taken), "ms")


def main() -> int:
    verdicts = Verdicts()
    for files in map(int, sys.argv[1:] or ["1200", "12000"]):
        measure(verdicts, files)
    return verdicts.exit_code


if __name__ == "__main__":
    sys.exit(main())
