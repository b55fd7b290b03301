"""Telling the model what the sandbox refused, when that mattered to its command."""

import os
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Self

from piplug._base.text import one_line

_MAX_NAMED = 3
_WRITE_ERROR = re.compile(
    r"read-only file system|permission denied|\bE(ROFS|ACCES)\b|readonly database|unable to open database",
    re.IGNORECASE,
)
_SOCKET_ERROR = re.compile(
    r"operation not permitted|permission denied|\bE(PERM|ACCES|AI_AGAIN|NOTFOUND)\b|name resolution|dns error"
    r"|(could ?n[o']t|cannot|can't|failed to|unable to) (resolve|connect|open socket)|error connecting",
    re.IGNORECASE,
)
_LIKELY_REFUSAL = re.compile(r"(?i)read-only file system|operation not permitted|permission denied")
_WAY_OUT = (
    "No program can write outside $TMPDIR. If a build or test has to write in the project, run it in a "
    "copy: cp -a . $TMPDIR/copy && cd $TMPDIR/copy."
)


@dataclass(frozen=True)
class Refusals:
    """The launcher's list. Many programs try a write and do without it, so an entry alone means little."""

    watched: bool
    """False where nothing can list them: under Seatbelt, and without a seccomp listener."""
    writes: list[str]
    network: bool
    sockets: bool

    @classmethod
    def parse(cls, listed: bytes, project: Path) -> Self:
        """Paths in `project` become relative to it."""
        # The letters are those of the launcher, which only Linux can import.
        entries = [(entry[:1], entry[1:]) for entry in os.fsdecode(listed).split("\0")]
        kinds = {kind for kind, _ in entries}
        writes = list(
            dict.fromkeys(path.removeprefix(f"{project}/") for kind, path in entries if kind == "w")
        )
        return cls("+" in kinds, writes, "n" in kinds, "u" in kinds)

    def note(self, command: str, output: str, *, failed: bool) -> str:
        """Empty unless something was refused and the output complains of it."""
        if not self.watched:
            found = _LIKELY_REFUSAL.search(output)
            if not (found and failed) or found[0].lower() in command.lower():
                return ""
            return f'The shell is read-only, which may be why the output says "{found[0]}". {_WAY_OUT}'
        notes = []
        if paths := self._writes_that_mattered(output, failed):
            named = ", ".join(one_line(path.encode(errors="replace").decode()) for path in paths[:_MAX_NAMED])
            more = f" and {len(paths) - _MAX_NAMED} more" if len(paths) > _MAX_NAMED else ""
            notes.append(f"The shell is read-only, and a write to {named}{more} was refused. {_WAY_OUT}")
        if _SOCKET_ERROR.search(output):
            if self.network:
                notes.append("The read-only shell has no network, not even localhost: a socket was refused.")
            elif self.sockets and failed and not notes:
                notes.append("The read-only shell refused a Unix socket, through which a daemon could write.")
        return " ".join(notes)

    def _writes_that_mattered(self, output: str, failed: bool) -> list[str]:
        lines = output.splitlines()
        # Some programs give the cause a few lines below the file's name.
        complaints = [
            " ".join(lines[max(0, at - 3) : at + 1]) for at, it in enumerate(lines) if _WRITE_ERROR.search(it)
        ]
        if not complaints:
            # Some of git's commands, such as `stash`, fail without a word when they cannot lock the index.
            return [path for path in self.writes if failed and path.endswith("/index.lock")]
        words = {word.rstrip(".") for word in re.findall(r"[\w.@+-]+", " ".join(complaints))}
        named = [path for path in self.writes if _last_word(path) in words]
        return named or (self.writes[-1:] if failed or "database" in words else [])


def _last_word(path: str) -> str:
    return next(reversed(re.findall(r"[\w.@+-]+", PurePosixPath(path).name)), "")
