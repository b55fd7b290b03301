"""The one reader of `git status`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from piplug._base.threads import waits_in_def
from piplug.git._running import run_git

# Each is spelled out, because the user's configuration can change its default.
_OPTIONS = ("--porcelain=v2", "-z", "--untracked-files=all", "--ignore-submodules=none", "--no-renames")


@dataclass(frozen=True)
class StatusEntry:
    """A path that differs from HEAD, or that git does not track."""

    name: str
    """From the top of the working tree. A folder's ends in a slash."""
    kind: Literal["tracked", "untracked", "ignored"]
    staged: bool = False
    """Whether the index differs from HEAD."""
    unstaged: bool = True
    """Whether the file differs from the index."""
    base: str = ""
    """The id of its blob in HEAD, if it has one."""


@waits_in_def
async def read_status(
    folder: Path,
    *paths: str,
    ignored: bool = False,
    env: Mapping[str, str] | None = None,
    timeout: float | None = 300,
) -> list[StatusEntry]:
    """What `git status` lists in the repository that holds `folder`, or only for the pathspecs `paths`.

    Each untracked file is an entry, and a rename is two. A submodule or a nested repository is one. With
    `ignored`, so is each file or folder that an ignore rule matches. `env` and `timeout` are `run_git`'s.
    """
    options = (*_OPTIONS, f"--ignored={'matching' if ignored else 'no'}")
    output = await run_git(folder, "status", *options, "--", *paths, env=env, timeout=timeout)
    return [_entry(line) for line in output.fields if line[0] != "#"]


def _entry(line: str) -> StatusEntry:
    if line[0] in "?!":
        return StatusEntry(line[2:], "untracked" if line[0] == "?" else "ignored")
    is_conflict = line[0] == "u"
    parts = line.split(" ", 10 if is_conflict else 8)
    staged, unstaged = (letter != "." for letter in parts[1])
    base = parts[8 if is_conflict else 6]
    return StatusEntry(parts[-1], "tracked", staged, unstaged, base if base.strip("0") else "")
