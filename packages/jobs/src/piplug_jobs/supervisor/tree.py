"""Finding a job's processes, and ending them."""

import os
import re
import signal
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path, PurePath

import psutil

MARK = "PIPLUG_JOB"
_MARK_OF_BASH = "PIPLUG_CALL"
SHELLS = ("ash", "bash", "csh", "dash", "fish", "ksh", "mksh", "nu", "pwsh", "rbash", "sh", "tcsh", "zsh")
Family = dict[int, list[int]]
"""The children of each process."""


def family() -> Family:
    children: Family = {}
    for pid in psutil.pids():
        with suppress(psutil.Error):
            children.setdefault(psutil.Process(pid).ppid(), []).append(pid)
    return children


def with_descendants(pids: Iterable[int], children: Family) -> list[psutil.Process]:
    """Those that are alive, parents first."""
    waiting, found = list(pids), {}
    for pid in waiting:
        if pid not in found:
            with suppress(psutil.Error):
                found[pid] = psutil.Process(pid)
                waiting += children.get(pid, ())
    return [it for it in found.values() if is_alive(it)]


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def takes_commands(argv: Sequence[str]) -> bool:
    """Whether this is a shell that reads its commands from its input."""
    words = list(argv[1:] if argv and PurePath(argv[0]).name == "busybox" else argv)
    if not words or PurePath(words[0]).name.lstrip("-") not in SHELLS:
        return False
    rest = iter(words[1:])
    for word in rest:
        if word in ("--rcfile", "--init-file") or re.fullmatch(r"[-+]\w*[oO]", word):
            next(rest, None)
        elif word in ("/dev/stdin", "/dev/fd/0") or re.fullmatch(r"-\w*s\w*", word):
            return True
        elif not word.startswith(("-", "+")):
            return False
    return True


def is_waiting_shell(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return takes_commands(process.cmdline())
    return False


def processor_time(processes: Iterable[psutil.Process]) -> float:
    total = 0.0
    for process in processes:
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


def is_working(processes: Iterable[psutil.Process]) -> bool:
    """Whether one of them is running, or waits for a disk or a clock."""
    for process in processes:
        with suppress(psutil.Error):
            if process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP):
                return True
            if process.name() == "sleep":
                return True
    return False


def ports(processes: Iterable[psutil.Process]) -> set[int]:
    """The TCP ports on which they listen."""
    found: set[int] = set()
    for process in processes:
        with suppress(psutil.Error):
            sockets = process.net_connections("tcp")
            found.update(it.laddr.port for it in sockets if it.laddr and it.status == psutil.CONN_LISTEN)
    return found


class Tree:
    """The processes of the command `root`, which leads a session of its own.

    On Linux a keeper inherits every orphan of a command that it started, so its descendants are all of them.
    Otherwise a process is known by its session, by the mark in its environment, or from an earlier look.
    """

    def __init__(self, root: int, mark: str, keeper: int, *, inherits: bool) -> None:
        self._root = root
        self._mark = mark
        self._keeper = keeper
        self._inherits = inherits
        self._known: list[psutil.Process] = []
        self._has_session = True

    def members(self, children: Family | None = None) -> list[psutil.Process]:
        children = family() if children is None else children
        if self._inherits:
            return with_descendants(children.get(self._keeper, ()), children)
        pids = [pid for group in children.values() for pid in group]
        in_session = [pid for pid in pids if self._has_session and _session_of(pid) == self._root]
        self._has_session = bool(in_session)  # once it is empty, its id may become a stranger's
        marked = [pid for pid in pids if self._mark in _marks_of(pid)]
        known = [it.pid for it in self._known if it.is_running()]
        self._known = with_descendants([*in_session, *marked, *known], children)
        return self._known

    def glance(self) -> list[psutil.Process]:
        """Like `members`, without reading every process where Linux lists children. It may miss a new one."""
        if not (self._inherits and Path(f"/proc/{self._keeper}/task/{self._keeper}/children").exists()):
            return self.members()
        pids = [self._keeper]
        for pid in pids:
            with suppress(OSError):
                for thread in Path(f"/proc/{pid}/task").iterdir():
                    pids += map(int, (thread / "children").read_bytes().split())
        return with_descendants(pids[1:], {})

    def end(self, grace: float, reap: Callable[[], object]) -> None:
        """Ask each to end, and kill what is left after `grace` seconds."""
        members = self.members()
        for process in members:
            with suppress(psutil.Error):
                # An interactive shell ignores the usual signal.
                process.send_signal(signal.SIGHUP if is_waiting_shell(process) else signal.SIGTERM)
                process.resume()
        deadline = time.monotonic() + grace
        while time.monotonic() < deadline and (members := list(filter(is_alive, members)) or self.members()):
            time.sleep(0.01)
            reap()
        for _ in range(100):  # a loop that forks can get ahead of one pass
            if not (members := self.members()):
                break
            for process in members:
                with suppress(psutil.Error):
                    process.kill()
            time.sleep(0.01)
        reap()


def _session_of(pid: int) -> int | None:
    with suppress(OSError):
        return os.getsid(pid)
    return None


def _marks_of(pid: int) -> list[str]:
    with suppress(psutil.Error, OSError):
        variables = psutil.Process(pid).environ()
        return [variables[it] for it in (MARK, _MARK_OF_BASH) if it in variables]
    return []
