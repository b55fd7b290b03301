"""Git commands that revert or delete files."""

import ast
import glob
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from piplug_guard import history
from piplug_guard.concerns import Harm, Loss, losing
from piplug_guard.deletes import ONLY_COPY
from piplug_guard.git.case import FORCE, GitCase
from piplug_guard.git.stashes import stashed_by_user
from piplug_guard.repository import Change
from piplug_guard.shell.calls import (
    FOUND,
    LISTED,
    NAME,
    REVISION,
    UNKNOWN,
    UnclearError,
    is_literal,
)

DISCARDS = "discards work that exists nowhere else"
_IN_PROGRESS = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")


def paths_among(case: GitCase, operands: Sequence[str]) -> Sequence[str]:
    """Without `--`, the first operand is a commit unless it can be a file."""
    first = "".join(operands[:1])
    is_path = REVISION not in first and (
        not is_literal(first)
        or glob.has_magic(first)
        or first[:1] == ":"
        or os.path.lexists(case.git.cwd / first)
    )
    return operands if is_path else operands[1:]


def reverting(case: GitCase, paths: Sequence[str], source: str, text: str = DISCARDS) -> Harm | None:
    if case.git.options.has("--pathspec-from-file"):
        paths = [":/"]
    harm = discarding(case, paths, source) if paths else None
    return harm and replace(
        harm, text=text if is_literal(*paths) else "may discard work that exists nowhere else"
    )


def discarding(case: GitCase, paths: Sequence[str] = (), source: str = "") -> Harm | None:
    """Files get their content from the commit `source`, or else from the index."""
    repository = case.repository
    changes = repository.changes(*pathspecs(paths))
    # Git leaves a submodule's own files alone, unless it is told otherwise.
    deep = case.git.action == "rm" or case.git.options.has("--recurse-submodules")
    staged_too = source or any(it.unstages for it in case.scene.earlier_git)
    hit = [
        it
        for it in changes
        if it.kind == "tracked" and (staged_too or it.unstaged) and (deep or not it.path.is_dir())
    ]
    if source not in ("", "HEAD") and any(it.kind != "tracked" for it in changes):
        incoming = repository.tree(source)
        hit += [it for it in changes if it.kind != "tracked" and it.path in incoming]
    if source:
        added = _just_added(case)
        hit += [it for it in changes if it.kind == "untracked" and it in added]
    return losing(
        DISCARDS, [*case.unsaved.among(repository, hit, source or "HEAD"), *_unstashed(case, paths)]
    )


def _just_added(case: GitCase) -> set[Change]:
    """Files that the command has by then told git to track, so that a reset deletes them."""
    adds = (
        it for it in case.scene.earlier_git if it.action == "add" and not it.options.has("-u", "--update")
    )
    return {
        change
        for git in adds
        if is_literal(str(git.cwd)) and git.cwd.is_dir()
        for change in case.scene.repository(git).changes(*pathspecs(git.options.operands))
    }


def _unstashed(case: GitCase, paths: Sequence[str]) -> list[Loss]:
    """The user's work that the command has by then moved from a stash to these files."""
    moves = [it for it in case.scene.earlier_git if it.stashes or it.unstashes]
    if not moves or moves[0].stashes or moves[-1].stashes:
        return []
    plain = [case.git.cwd / it for it in paths if is_literal(it) and not re.search(r"[*?:]|\.\.", it)]
    return [
        Loss(case.scene.places.name(path), "just taken from the stash")
        for path in stashed_by_user(moves[-1], case.scene)
        if len(plain) < len(paths) or not paths or any(map(path.is_relative_to, plain))
    ]


def aborting(case: GitCase) -> Harm | None:
    folder = case.repository.cwd / case.repository.run("rev-parse", "--git-dir").text
    if not any((folder / it).exists() for it in _IN_PROGRESS):
        return None
    # All but a rebase keep changes that were never staged.
    hit = [it for it in case.tracked() if it.staged or case.git.action == "rebase"]
    return losing(DISCARDS, case.unsaved.among(case.repository, hit))


def cleaning(case: GitCase) -> Harm | None:
    options = case.git.options
    flags = [name for name, _ in options.given if name in ("-d", "-x", "-X", *FORCE)]
    spared = [f"--exclude={pattern}" for pattern in options.values("-e", "--exclude")]
    listed = case.repository.run("clean", "--dry-run", *flags, *spared, "--", *pathspecs(options.operands))
    names = (it.removeprefix("Would remove ") for it in listed.lines if it.startswith("Would remove "))
    here = case.repository.cwd.resolve()
    paths = (here / (ast.literal_eval(it) if it[0] == '"' else it) for it in names)
    doomed = [Path(os.path.normpath(it)) for it in paths]
    # What the command has just moved or unstaged is untracked by then.
    doomed += [source for source, target in case.scene.moves if target.is_relative_to(here)]
    if unstaging := [it for it in case.scene.earlier_git if it.unstages]:
        tracked = (it for it in case.repository.changes(*pathspecs(options.operands) or ["."]) if it.staged)
        doomed += [it.path for it in tracked if not it.base and any(git.action != "rm" for git in unstaging)]
        for git in (it for it in unstaging if it.action == "rm"):
            doomed += [it.path for it in case.scene.repository(git).changes(*pathspecs(git.options.operands))]
    return losing(ONLY_COPY, case.unsaved.at(doomed))


def removing_worktree(case: GitCase, forced: bool) -> Harm | None:
    if not is_literal(name := "".join(case.git.options.operands[1:2])):
        raise UnclearError("the worktree that it removes is known only when it runs")
    listed = case.repository.run("worktree", "list", "--porcelain").lines
    trees = [Path(it.removeprefix("worktree ")) for it in listed if it.startswith("worktree ")][1:]
    named = Path(case.git.call.path(str(case.git.cwd), name)).resolve()
    losses = []
    for tree in (it for it in trees if it.is_dir() and (it == named or it.as_posix().endswith(f"/{name}"))):
        there = case.scene.repository(tree)
        changes = there.changes()
        # Unforced, git refuses a dirty worktree, but it deletes ignored files without a word.
        if forced or all(it.kind == "ignored" for it in changes):
            losses += [
                *case.unsaved.among(there, changes),
                *history.only_in(case.scene, there, linked=True),
            ]
    return losing(ONLY_COPY, losses)


def pathspecs(paths: Sequence[str]) -> list[str]:
    """Where a path is not known, one that matches all that it can be."""
    wide = (
        it.replace(LISTED, "*").replace(REVISION, "*").replace(NAME, "*").replace(FOUND, "*") for it in paths
    )
    return [":/" if UNKNOWN in it else it for it in wide]
