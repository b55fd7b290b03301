"""Marks the unsaved work that is not the model's, before the model can mix its own into it."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from piplug.git import looks_secret
from piplug_guard import generated
from piplug_guard.authorship import COMMITTED, Authorship, Mark, now
from piplug_guard.places import folded
from piplug_guard.repository import Change, Deadline, Repository, enclosing
from piplug_guard.shell.calls import UnclearError

MAX_MARKS = 1_000
_MAX_REPOSITORIES = 10


def survey(
    folder: Path, known: Authorship, *, until: int | None = None, in_run: bool = False
) -> dict[str, Mark]:
    """The marks that are new. Where it cannot list the work, it marks the whole folder as the user's.

    What was written after `until` is left to the next survey, since a call that is still running may have
    done it. One `in_run` takes no mark away, as the model may yet bring back what it has put away.
    """
    marks: dict[str, Mark] = {}
    deadline, started, folder = Deadline(), until or now(), folder.resolve()
    top, home = enclosing(folder), Path.home().resolve()
    if home.is_relative_to(folder):
        return {}
    # A repository of dotfiles would list the whole home folder.
    roots = [top if top and not home.is_relative_to(top) else folder]
    for root in islice(roots, _MAX_REPOSITORIES):
        try:
            changes = _changes(root, deadline)
            # A folder that its repository ignores is a project of its own.
            if changes is None or any(
                folder.is_relative_to(it.path) for it in changes if it.kind == "ignored"
            ):
                root = folder if root == roots[0] else root
                changes = _all_files(root)
            changes = [it for it in changes if not _is_generated(it, root)]
        except (UnclearError, OSError):
            marks[folded(root)] = Mark("user", started)
            continue
        roots += [it.path for it in changes if os.path.lexists(it.path / ".git")]
        marks |= _marks(root, changes, known, started, in_run=in_run)
    return {key: mark for key, mark in marks.items() if mark != known.notes.marks.get(key)}


def _changes(root: Path, deadline: Deadline) -> list[Change] | None:
    if enclosing(root) is None:
        return None
    changes = (repository := Repository(root, deadline)).changes(".")
    return None if repository.is_absent else changes


def _all_files(root: Path) -> list[Change]:
    files = list(islice(_files(root), MAX_MARKS + 1))
    if len(files) > MAX_MARKS:
        raise UnclearError("it has too many files")
    return [Change(it, "untracked") for it in files]


def _is_generated(change: Change, root: Path) -> bool:
    names = change.path.parts[len(root.parts) :]
    if change.kind == "tracked":
        return False
    output = change.kind == "ignored" and generated.is_output(change.path, names)
    return generated.is_cache(names) or (output and not looks_secret(change.path))


def _files(root: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(root):
        if folder != str(root) and ".git" in (*folders, *names):
            folders.clear()
            yield Path(folder)
            continue
        folders[:] = [it for it in folders if it != ".git" and not generated.is_cache([it])]
        yield from (Path(folder, it) for it in names if not generated.is_cache([it]))


def _marks(
    root: Path, changes: list[Change], known: Authorship, time: int, *, in_run: bool
) -> dict[str, Mark]:
    earlier = known.marks_within(root)
    # A file that is no longer listed as the user's has been committed, or put away.
    marks = {
        key: it._replace(base=COMMITTED)
        for key, it in earlier.items()
        if not in_run and it.time < time and (it.kind == "user" or it.base is not None)
    }
    theirs = [it for it in changes if _is_users(it, known, time)]
    marks[folded(root)] = Mark("surveyed", time)
    if len(theirs) <= MAX_MARKS:
        for change in theirs:
            old = earlier.get(key := folded(change.path))
            kept = old if old and old.is_users else Mark("user", time)
            marks[key] = kept._replace(base=change.base)
        return marks
    folders = {it.path.parts for it in theirs}
    for depth in reversed(range(len(root.parts), max(map(len, folders)))):
        if len(folders := {it[:depth] for it in folders}) <= MAX_MARKS:
            break
    return {folded(root): Mark("surveyed", time)} | {folded(Path(*it)): Mark("user", time) for it in folders}


def _is_users(change: Change, known: Authorship, time: int) -> bool:
    try:
        written = change.path.lstat().st_mtime_ns // 1_000
    except OSError:
        return False
    if time <= written <= now():
        return bool((mark := known.mark_for(change.path, change.base)) and mark.is_users)
    return not known.made(change.path, change.base)
