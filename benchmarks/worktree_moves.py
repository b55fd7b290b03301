"""Entering and leaving a worktree, beside git alone: `uv run benchmarks/worktree_moves.py [FILES ...]`."""

import sys
from functools import partial

from worktrees import measure, milliseconds

from piplug.testing import PiHome, Repository, Rpc


def one_visit(home: PiHome, rpc: Rpc, name: str) -> dict[str, float]:
    entering = milliseconds(partial(rpc.prompt, "/worktree lamp --uncommitted", timeout=300))
    Repository(home.project).write({f".pi/worktrees/worktree-lamp/{name}.txt": "new\n"})
    leaving = milliseconds(partial(rpc.prompt, "/worktree exit apply", timeout=300))
    assert (home.project / f"{name}.txt").exists(), rpc.notices
    return {"enter, with uncommitted work": entering, "leave, apply and remove": leaving}


if __name__ == "__main__":
    sys.exit(measure("worktree", one_visit))
