"""Which Pis are running. Each has a small file, which it rewrites when its state changes."""

import asyncio
import json
import os
import time
import uuid
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from piplug import Session
from piplug_sessions.places import Places


@dataclass(frozen=True)
class Running:
    pid: int
    """Of its host, which ends with it."""
    since: float
    cwd: str
    file: str
    working: bool = False
    asking: bool = False

    @property
    def state(self) -> str:
        return "waiting for you" if self.asking else "working" if self.working else "idle"


class Presence:
    def __init__(self) -> None:
        self._name = f"{uuid.uuid4().hex}.running"
        self._file: Path | None = None
        self._record = Running(os.getpid(), time.time(), "", "")

    async def announce(self, pi: Session) -> None:
        """Until the session ends. With `--no-session`, nothing is written."""
        if not pi.file:
            return
        self._record = replace(self._record, cwd=os.path.realpath(pi.cwd), file=os.path.realpath(pi.file))
        with suppress(OSError):
            file = self._file = Places.of(pi).make_cache() / self._name
            try:
                file.touch(0o600)
                self._write()
                await asyncio.Event().wait()
            finally:
                self._file = None
                file.unlink()

    def change(self, *, working: bool | None = None, asking: bool = False) -> None:
        is_working = self._record.working if working is None else working
        self._record = replace(self._record, working=is_working, asking=asking)
        self._write()

    def _write(self) -> None:
        # In place, since replacing a file can wait for the disk. The spaces cover a longer, older record.
        if self._file:
            with suppress(OSError), self._file.open("r+") as stream:
                stream.write(f"{json.dumps(asdict(self._record))}  ")


def other_pis(places: Places) -> list[Running]:
    """The files of those that were killed are deleted."""
    import psutil

    found = []
    for file in places.cache.glob("*.running"):
        with suppress(OSError, ValueError, TypeError, psutil.AccessDenied):
            record = Running(**json.loads(file.read_bytes()))
            with suppress(psutil.NoSuchProcess):
                process = psutil.Process(record.pid)
                # A process that began later has only inherited the number.
                if process.create_time() < record.since + 2 and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(record)
                    continue
            file.unlink()
    return sorted((it for it in found if it.pid != os.getpid()), key=lambda it: -it.since)
