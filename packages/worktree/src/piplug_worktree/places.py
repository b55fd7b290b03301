"""Where a session is, and which worktrees its repository has. All of it is read from the disk."""

import re
from dataclasses import dataclass
from pathlib import Path

from piplug import PluginError, one_line
from piplug.git import UserWorktree, repository_root, run_git

_BRANCHES = "worktree/"
_FOLDERS = "worktree-"
_NAME = re.compile(r"[^\W_](?:[\w-]|\.(?=[\w-]))*(?<!\.lock)")
_MAX_NAME = 60
_COMMANDS = ("enter", "exit", "apply", "remove", "list")


def name_of(tree: UserWorktree) -> str:
    return tree.branch.removeprefix(_BRANCHES)


def checked_name(written: str) -> str:
    """In lower case, since some file systems would take `Fix` and `fix` for one folder."""
    name = written.strip().strip("\"'").lower().removeprefix(_BRANCHES).replace("/", "-")
    if name in _COMMANDS:
        raise PluginError(f'A worktree cannot be called "{name}", which is a part of /worktree.')
    if len(name) > _MAX_NAME or not _NAME.fullmatch(name):
        raise PluginError(
            f'"{one_line(written)[:_MAX_NAME]}" cannot name a worktree. Use one word of up to {_MAX_NAME} '
            "letters, digits and hyphens, such as fix-login."
        )
    return name


def _worktree_at(folder: Path) -> UserWorktree | None:
    if len(folder.parents) <= 2:
        return None
    tree = UserWorktree(folder.parents[2], _BRANCHES + folder.name.removeprefix(_FOLDERS))
    return tree if tree.folder == folder else None


def worktree_around(cwd: Path) -> UserWorktree | None:
    """The one whose removal would take `cwd` with it, even from a submodule. It needs no git command."""
    real = cwd.resolve()
    return next(filter(None, map(_worktree_at, (real, *real.parents))), None)


@dataclass(frozen=True)
class Place:
    checkout: Path
    """The top of the user's own checkout, which holds the worktrees."""
    inside: UserWorktree | None
    subfolder: Path
    """From the top of whichever of the two the session is in."""

    @classmethod
    async def of(cls, cwd: Path) -> "Place":
        if not (top := await repository_root(cwd)):
            raise PluginError(f"{cwd} is in no git repository, so it can have no worktree.")
        subfolder, tree = cwd.resolve().relative_to(top.resolve()), _worktree_at(top)
        return cls(tree.repository if tree else top, tree, subfolder)

    def worktree(self, name: str) -> UserWorktree:
        return UserWorktree(self.checkout, _BRANCHES + checked_name(name))

    async def worktrees(self) -> list[UserWorktree]:
        """Those with a branch, and those whose branch the user has renamed."""
        found = await UserWorktree.all(self.checkout, _BRANCHES)
        for folder in sorted(self.worktree("any").folder.parent.glob(f"{_FOLDERS}*")):
            found.append(UserWorktree(self.checkout, _BRANCHES + folder.name.removeprefix(_FOLDERS)))
        return list(dict.fromkeys(found))

    async def uncommitted_files(self) -> int:
        options = ("--porcelain", "-z", "--no-renames", "--ignore-submodules")
        return len((await run_git(self.checkout, "status", *options)).fields)

    @property
    def way_back(self) -> Path:
        folder = self.checkout / self.subfolder
        return folder if folder.is_dir() else self.checkout
