"""A git command, with the repository that it really acts on."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from piplug_guard.moves import transfers
from piplug_guard.repository import Change, Repository
from piplug_guard.scene import Scene
from piplug_guard.shell.calls import (
    UNKNOWN,
)
from piplug_guard.shell.git import Command
from piplug_guard.unsaved import Unsaved

FORCE = ("-f", "--force")


@dataclass(frozen=True)
class GitCase:
    git: Command
    scene: Scene

    @cached_property
    def repository(self) -> Repository:
        return self.scene.repository(self.git)

    @cached_property
    def unsaved(self) -> Unsaved:
        return Unsaved(self.scene, self.git.call)

    def tracked(self) -> list[Change]:
        return [it for it in self.repository.changes() if it.kind == "tracked" and not it.path.is_dir()]


def real_folder(git: Command, scene: Scene) -> Path | None:
    """Where the folder that git runs in is now. None for a repository that the command itself makes."""
    folder = Path(scene.through_links(f"{git.cwd}/"))
    if UNKNOWN in str(folder) or folder.is_dir():
        return folder
    if moved := next((it for it in scene.origins(folder) if it.is_dir()), None):
        return moved
    missing = {it for it in (folder, *folder.parents) if not it.exists()}
    for call in scene.earlier:
        words, cwd = call.arguments, Path(call.cwd)
        if call.program == "git":
            maker = Command.of(call)
            shares_refs = maker.action == "worktree" and git.action in (
                "branch",
                "stash",
                "tag",
                "update-ref",
            )
            if maker.action not in ("clone", "init", "worktree") or shares_refs:
                continue
            words, cwd = maker.options.operands, maker.cwd
        elif call.program == "cp":
            if any(
                target in missing and (source / ".git").is_dir() for source, target in transfers(call, "cp")
            ):
                return None
            continue
        elif not (call.program == "gh" and "clone" in words):
            continue
        names = [
            name for it in words for name in (it, it.rstrip("/").rpartition("/")[2].removesuffix(".git"))
        ]
        if cwd in missing or any(Path(os.path.normpath(call.path(str(cwd), it))) in missing for it in names):
            return None
    return folder
