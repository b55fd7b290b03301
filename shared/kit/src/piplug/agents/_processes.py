"""Ending what a child's shell left running.

A process is found by the mark that the bridge puts in each command's environment, or by the process group
that Pi gives each shell. Neither is enough: macOS hides the environment of Apple's programs, `env -i` clears
it, and a daemon leaves its group.
"""

import asyncio
import os
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from piplug._session.stores import State

if TYPE_CHECKING:
    from psutil import Process

_VARIABLE = "PIPLUG_CHILD"

Groups = dict[int, list["Process"]]
"""Each group's members when it was last seen. Once all have gone, its id may be a stranger's."""


@dataclass
class Sweeper:
    """Reading every process's environment is slow, so children that close together share one pass."""

    marks: set[str] = field(default_factory=set)
    groups: dict[str, Groups] = field(default_factory=dict)
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    def note_shell(self, mark: str, pid: int) -> None:
        """A shell with this mark has just begun or ended."""
        if members := _members(pid):
            self.groups.setdefault(mark, {})[pid] = members
        else:
            self.groups.get(mark, {}).pop(pid, None)

    async def sweep(self, mark: str) -> None:
        self.marks.add(mark)
        async with self.turn:
            marks, self.marks = self.marks, set()
            groups = {id: seen for each in marks for id, seen in self.groups.pop(each, {}).items()}
            if marks:
                await asyncio.shield(asyncio.to_thread(_end_processes, marks, groups))


SWEEPER = State(Sweeper)


def _group_of(pid: int) -> int | None:
    if sys.platform != "win32":
        with suppress(OSError):
            return os.getpgid(pid)
    return None


def _members(group: int) -> list["Process"]:
    if sys.platform == "win32":
        return []
    try:
        os.killpg(group, 0)
    except OSError:  # as after most commands
        return []
    import psutil

    members = []
    for pid in psutil.pids():
        with suppress(psutil.Error):
            if _group_of(pid) == group:
                members.append(psutil.Process(pid))
    return members


def _end_processes(marks: set[str], groups: Groups) -> None:
    import psutil

    ours = {
        id for id, seen in groups.items() if any(it.is_running() and _group_of(it.pid) == id for it in seen)
    }
    # A loop that forks can get ahead of one pass.
    for _ in range(5):
        found = set()
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                is_ours = _group_of(pid) in ours or process.environ().get(_VARIABLE) in marks
                if is_ours and process.status() != psutil.STATUS_ZOMBIE:
                    found |= {process, *process.children(recursive=True)}
        if not found:
            return
        for process in found:
            with suppress(psutil.Error):
                process.kill()
