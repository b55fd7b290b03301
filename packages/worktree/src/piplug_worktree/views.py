"""What the user is shown and asked."""

from collections.abc import Sequence
from typing import Literal

from piplug import Session, counted, one_line
from piplug.git import ChangedFile, Contents
from piplug.views import Choice, Styled, View

_NAMED = 5
_LISTED = 200


def some(paths: Sequence[str]) -> str:
    more = f" and {len(paths) - _NAMED:,} more" if len(paths) > _NAMED else ""
    return ", ".join(map(one_line, paths[:_NAMED])) + more


def conflict(paths: Sequence[str]) -> str:
    return (
        f"It conflicts with your checkout in {some(paths)}. Commit on both sides, merge your branch "
        "into the worktree, and apply again."
    )


def summary(contents: Contents) -> str:
    commits = contents.commits + contents.detached
    parts = [
        contents.changes and counted(len(contents.changes), "changed file"),
        commits and counted(commits, "unmerged commit"),
        contents.dirty and not contents.changes and "a copy of uncommitted work",
        contents.unrecorded and f"files that git does not record ({some(contents.unrecorded)})",
    ]
    return ", ".join(it for it in parts if isinstance(it, str)) or "no changes"


def _line(file: ChangedFile) -> Styled:
    if file.added is None:
        return Styled(one_line(file.path), (" binary", "dim"))
    return Styled(one_line(file.path), (f" +{file.added}", "success"), (f" -{file.removed}", "error"))


def _files(contents: Contents) -> list[View]:
    more = len(contents.changes) - _LISTED
    return [*map(_line, contents.changes[:_LISTED]), *([f"and {more:,} more"] if more > 0 else [])]


async def choose_start(pi: Session, files: int) -> bool | None:
    """Whether to take the uncommitted work along."""
    return await pi.ui.menu(
        f"You have uncommitted work in {counted(files, 'file')}. Start the worktree",
        [
            Choice("From HEAD", False, "without that work"),
            Choice("With the uncommitted work", True, "a copy; your checkout keeps it too"),
        ],
    )


async def choose_ending(
    pi: Session, name: str, contents: Contents, conflicts: Sequence[str]
) -> Literal["apply", "keep", "remove"] | None:
    choices: list[Choice[Literal["apply", "keep", "remove"]]] = [
        Choice("Keep", "keep", "leave it as it is, to come back to"),
        Choice("Remove", "remove", "delete its folder and its branch"),
    ]
    if contents.changes and not conflicts:
        choices.insert(0, Choice("Apply", "apply", "bring its changes into your checkout"))
    warning = [Styled((conflict(conflicts), "warning"))] if conflicts else []
    body = [f"It holds {summary(contents)}.", *warning, *_files(contents)]
    return await pi.ui.menu(f"Leave the worktree {name}", choices, body=body)


async def confirm_removal(pi: Session, name: str, contents: Contents) -> bool:
    """No comes first, so that a second Enter deletes nothing."""
    body = [f"It holds {summary(contents)}. /undo cannot bring it back.", *_files(contents)]
    return bool(
        await pi.ui.menu(f"Delete the worktree {name}?", {"No": False, "Yes, delete it": True}, body=body)
    )


async def choose_worktree(pi: Session, summaries: dict[str, str], here: str | None) -> tuple[str, str] | None:
    """A name, and what to do with that worktree."""
    if not (name := await pi.ui.menu("Worktrees", [Choice(it, it, text) for it, text in summaries.items()])):
        return None
    first = {"Leave": "exit"} if name == here else {"Enter": "enter"}
    action = await pi.ui.menu(name, {**first, "Apply": "apply", "Remove": "remove"}, body=summaries[name])
    return (name, action) if action else None
