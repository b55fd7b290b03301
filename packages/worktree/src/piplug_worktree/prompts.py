"""The texts for the model."""

from collections.abc import Sequence
from pathlib import Path

from piplug_worktree.views import some

MOVING = "The session moves when this turn ends, and you go on there."
WAIT = (
    "Not run: the session is about to change its folder. End your turn, and repeat the call after the move."
)
STAYING = "The user chose to stay in the worktree."
GO_ON = "Go on with the task, if anything is left of it."


def entered(folder: Path, checkout: Path, left_behind: int, lacking: Sequence[str]) -> str:
    lines = [
        f"The working folder is now the git worktree {folder}. Work only there, with relative paths. "
        f"Earlier paths into {checkout} lead to the user's own checkout."
    ]
    if left_behind:
        lines.append("It starts from HEAD, without the checkout's uncommitted changes.")
    if lacking:
        lines.append(f"Files that git does not track were not copied: {some(lacking)}.")
    return " ".join([*lines, "/worktree exit leads back."])


def left(folder: Path) -> str:
    return f"The session has left the worktree. The working folder is {folder} again."


def not_moved(reason: str) -> str:
    return f"The session did not move, and its working folder is unchanged. {reason}"
