"""Which project a folder belongs to. It reads a few small files, and does not run git."""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

__all__ = ["project_key", "project_root"]


def project_root(folder: Path | str) -> Path:
    """The main working tree of the repository that holds `folder`, the same from each worktree and subfolder.

    A folder in no repository is its own project, and so is a submodule. A repository in the home folder,
    as for dotfiles, does not claim the folders below it. For the worktrees of a bare repository, it is that.
    """
    start = Path(os.path.realpath(folder))
    home = Path(os.path.realpath(Path.home()))
    for top in start, *start.parents:
        if top == home:
            break
        with suppress(OSError):
            if (top / ".git" / "HEAD").exists():
                return top
            if (top / ".git").is_file():
                return _main_tree(top)
    return start


def project_key(folder: Path | str) -> str:
    """A file name for the project of `folder`: its name and a digest, such as `shop-1a2b3c4d5e6f`."""
    root = project_root(folder)
    name = re.sub(r"[^\w.-]+", "-", root.name).strip(".-")[:40] or "root"
    return f"{name}-{hashlib.sha256(os.fsencode(root)).hexdigest()[:12]}"


def _named_in(file: Path) -> Path:
    text = os.fsdecode(file.read_bytes()).removeprefix("gitdir:").strip()
    return Path(os.path.realpath(file.parent / text))


def _main_tree(top: Path) -> Path:
    with suppress(OSError, ValueError):
        own = _named_in(top / ".git")
        # Any folder can claim to be a worktree. It is one if the repository says so too.
        if _named_in(own / "gitdir") == top / ".git":
            common = _named_in(own / "commondir")
            if common.name == ".git":
                return common.parent
            named = re.search(r"(?m)^\s*worktree = (.+)$", os.fsdecode((common / "config").read_bytes()))
            return Path(os.path.realpath(common / named[1].strip())) if named else common
    return top
