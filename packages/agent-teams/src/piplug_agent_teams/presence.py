"""Which workers of a session are at work, so that a copy of it in another Pi can leave them alone."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from piplug import Session


def _file(pi: Session, session: str, pid: int | str) -> Path:
    return pi.setup.agent_dir / "agent-teams" / "at-work" / f"{session}.{pid}"


def _pi_process() -> int:
    """The host's parent, or on Windows the launcher that lives as long as the host."""
    return os.getppid()


class Presence:
    def __init__(self, pi: Session) -> None:
        self._path = _file(pi, pi.id, _pi_process()) if pi.file else None
        self._written = ""

    def declare(self, handles: Iterable[str]) -> None:
        text = "\n".join(handles)
        if self._path and text != self._written:
            with suppress(OSError):  # a worktree has a lock besides
                if not text:
                    self._path.unlink(missing_ok=True)
                elif self._written:
                    # In one write, and never shorter than it was, so that a reader misses nobody.
                    with self._path.open("r+", encoding="utf-8") as file:
                        file.write(text.ljust(self._path.stat().st_size))
                else:
                    self._path.parent.mkdir(parents=True, exist_ok=True)
                    self._path.write_text(text, encoding="utf-8")
                self._written = text


def other_pi(pi: Session, session: str, handle: str) -> int | None:
    """The process id of another Pi in which this worker of that session is at work."""
    import psutil

    pattern = _file(pi, session, "*")
    for path in pattern.parent.glob(pattern.name):
        with suppress(OSError, ValueError):
            pid, alive = int(path.suffix[1:]), False
            with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
                process = psutil.Process(pid)
                # A later process may have been given the same id. Its start is known only to a second or two.
                alive = (
                    process.status() != psutil.STATUS_ZOMBIE
                    and process.create_time() < path.stat().st_mtime + 2
                )
            if not alive:
                path.unlink()
            elif pid != _pi_process() and handle in path.read_text(encoding="utf-8").split():
                return pid
    return None
