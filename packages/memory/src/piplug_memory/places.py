"""Where a session's memories are kept."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from piplug.projects import project_key, project_root
from piplug_memory.memories import Scope

SHARED = ".pi/memories"
FOLDER_PATTERNS = (
    *(
        f"{it}/memories/{part}"
        for it in ("~/.pi/agent", "$PI_CODING_AGENT_DIR")
        for part in ("user", "projects")
    ),
    SHARED,
)
"""The bridge looks for these before it waits for Python. A folder is removed with its last memory."""

_MAIN_BRANCHES = {"main", "master", "trunk", "develop", ".invalid"}  # the last is HEAD's with reftable


@dataclass(frozen=True)
class Places:
    home: Path
    key: str
    root: Path
    """The project's folder, which the key is made from."""
    checkout: Path
    """The top of this worktree, which path triggers and shared memories are relative to."""

    @classmethod
    def of(cls, agent_dir: Path, cwd: Path) -> "Places":
        return cls(agent_dir / "memories", project_key(cwd), project_root(cwd), checkout_of(cwd))

    def folder(self, scope: Scope) -> Path:
        if scope == "shared":
            return self.checkout / SHARED
        return self.home / ("user" if scope == "user" else f"projects/{self.key}")

    @property
    def history(self) -> Path:
        return self.home / "history" / self.key

    @property
    def proposals(self) -> Path:
        return self.home / "proposals" / self.key

    @property
    def unseen(self) -> Path:
        """Rows about lessons that ended as the user left, for the next session to show."""
        return self.home / "unseen" / self.key

    def branch(self) -> str:
        """The branch that is checked out, unless it is the main one."""
        with suppress(OSError, ValueError):
            if git := git_folder(self.checkout):
                name = (git / "HEAD").read_text(encoding="utf-8").strip().partition("refs/heads/")[2]
                return "" if name in _MAIN_BRANCHES else name
        return ""


def git_folder(top: Path) -> Path | None:
    """Of a worktree, a submodule or a bare repository."""
    with suppress(OSError, ValueError):
        git = top / ".git"
        if git.is_file():
            git = top / os.fsdecode(git.read_bytes()).removeprefix("gitdir:").strip()
        return next((it for it in (git, top) if (it / "HEAD").is_file()), None)
    return None


def checkout_of(cwd: Path) -> Path:
    cwd = cwd.resolve()
    if project_root(cwd) == cwd:
        return cwd
    return next((it for it in (cwd, *cwd.parents) if (it / ".git").exists()), cwd)
