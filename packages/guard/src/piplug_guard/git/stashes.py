"""Git commands that drop a stash, or bring one back."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from piplug_guard import history
from piplug_guard.concerns import Harm, losing
from piplug_guard.git.case import GitCase
from piplug_guard.scene import Scene
from piplug_guard.shell.calls import (
    UnclearError,
)
from piplug_guard.shell.git import Command, git_commands
from piplug_guard.unsaved import Unsaved

_DROPS = "drops stashed work that exists nowhere else"


def dropping(case: GitCase) -> Harm | None:
    moves = [it for it in case.scene.earlier_git if it.stashes or it.unstashes]
    if moves and moves[-1].stashes:
        stashed = [it for it in case.repository.changes() if it.kind == "untracked"]
        stashed *= moves[-1].options.has("-u", "--include-untracked", "-a", "--all")
        fresh = Unsaved(case.scene, replace(case.git.call, succeeded=()))
        lost = fresh.among(case.repository, [*case.tracked(), *stashed])
        if harm := losing("drops the changes that it has just stashed", lost):
            return harm
    if case.git.verb == "clear":
        return losing(_DROPS, history.dropped(case.scene, case.repository))
    applied = [
        it for it in git_commands(case.git.call.succeeded) if it.action == "stash" and it.verb == "apply"
    ]
    if applied and applied[-1] == moves[-1] and stash_place(applied[-1]) == stash_place(case.git):
        return None
    # Each earlier drop or pop moves the rest up. A push that finds nothing to save moves none.
    shifts = sum(it.action == "stash" and it.verb in ("drop", "pop") for it in case.scene.earlier_git)
    pushes = sum(it.stashes for it in moves) if moves and case.tracked() else 0
    place = stash_place(case.git) - pushes
    return losing(
        _DROPS, history.dropped(case.scene, case.repository, range(max(place, 0), place + shifts + 1))
    )


def stash_place(git: Command) -> int:
    name = git.options.operands[2 if git.verb == "branch" else 1 :][:1]
    if not (found := re.fullmatch(r"(?:(?:refs/)?stash@\{)?(\d+)\}?", "".join(name) or "0")):
        raise UnclearError("which stash it means is known only when it runs")
    return int(found[1])


def stashed_by_user(git: Command, scene: Scene) -> list[Path]:
    """The files in which a `git stash pop` or `apply` brings back work that is not the model's."""
    repository, place = scene.repository(git), stash_place(git)
    return [
        it
        for stash in repository.stashes()[place : place + 1]
        for it in history.users_files(scene, repository, stash)
    ]


def adopted(commands: Sequence[Command], scene: Scene) -> list[Path]:
    """The same for a whole command. One that stashes first only takes back what it has put away."""
    paths = []
    for git in takewhile(lambda it: not it.stashes, commands):
        with suppress(UnclearError):
            paths += stashed_by_user(git, scene) if git.unstashes else []
    return paths
