"""A small process for each job. It starts the command, reports its end, and leaves only after all of it.

It writes two lines to its socket: the command's process id or an error, and then the exit code, with
"alone" if the command left nothing running. It ends the job's processes when it reads a byte, which gives the
seconds that they get, or when the supervisor has died.
"""

import ctypes
import gc
import os
import select
import signal
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from piplug_jobs.supervisor.tree import MARK, Tree

if sys.platform != "win32":
    import fcntl
    import termios

    _LEAVING = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)

LET_GO = 0
"""In place of the seconds: leave, and end nothing."""
INHERITS_ORPHANS = sys.platform == "linux"
_PR_SET_CHILD_SUBREAPER = 36
_GRACE = 1.0
_LINGER = 0.1
_SECONDS_BETWEEN_LOOKS = 1


@dataclass(frozen=True)
class Command:
    argv: list[str]
    env: dict[str, str]
    cwd: str
    input: int
    output: int


def fork(command: Command | int, mark: str) -> tuple[int, socket.socket]:
    """A keeper for a new command, or for the one with this process id."""
    ours, theirs = socket.socketpair()
    if pid := os.fork():
        theirs.close()
        return pid, ours
    try:
        gc.disable()  # the supervisor's objects would close descriptors that have been reused
        os.setsid()
        _close_all_but(
            theirs.fileno(), *(() if isinstance(command, int) else (command.input, command.output))
        )
        _keep(command, mark, theirs)
    finally:
        os._exit(0)


def _close_all_but(*kept: int) -> None:
    start = 3
    for descriptor in sorted(set(kept)):
        os.closerange(start, descriptor)
        start = descriptor + 1
    os.closerange(start, max(map(int, os.listdir("/dev/fd"))) + 1)  # noqa: PTH208


def _start(command: Command, mark: str) -> subprocess.Popen[bytes]:
    def take_terminal() -> None:
        if os.isatty(0):
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)

    if INHERITS_ORPHANS:
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    process = subprocess.Popen(
        command.argv,
        env={**command.env, MARK: mark},
        cwd=command.cwd,
        stdin=command.input,
        stdout=command.output,
        stderr=command.output,
        start_new_session=True,
        preexec_fn=take_terminal,
    )
    for descriptor in {command.input, command.output}:
        os.close(descriptor)
    return process


def _keep(command: Command | int, mark: str, supervisor: socket.socket) -> None:
    def say(line: object) -> None:
        with suppress(OSError):
            supervisor.sendall(f"{line}\n".encode(errors="replace"))

    def reap() -> bool:
        """Whether it still has children."""
        code, has_children = None, False
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                code = os.waitstatus_to_exitcode(ended[1]) if ended[0] == root else code
            has_children = True
        if code is not None:
            is_alone = not (has_children if inherits else tree.members())
            say(f"{code if code >= 0 else 128 - code}{' alone' * is_alone}")
        return has_children

    signals = _signals_as_bytes()
    try:
        process = None if isinstance(command, int) else _start(command, mark)
    except (OSError, ValueError) as error:
        return say(repr(str(error)))
    root = process.pid if process else command
    assert isinstance(root, int)
    say(root)
    inherits = INHERITS_ORPHANS and process is not None
    tree = Tree(root, mark, os.getpid(), inherits=inherits)

    def is_left() -> bool:
        has_children = reap()
        return has_children if inherits else bool(tree.members()) or has_children

    if grace := _wait(supervisor, signals, is_left, None if inherits else _SECONDS_BETWEEN_LOOKS):
        tree.end(grace, reap)
    else:  # freeing this process takes milliseconds, so let the model be woken first
        select.select([supervisor], [], [], _LINGER)
    return None


def _signals_as_bytes() -> int:
    readable, writable = os.pipe()
    os.set_blocking(writable, False)
    signal.set_wakeup_fd(writable, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, *_LEAVING):
        signal.signal(number, lambda *_: None)
    return readable


def _wait(
    supervisor: socket.socket, signals: int, is_left: Callable[[], bool], interval: float | None
) -> float | None:
    """The seconds that the processes get to end, or None once they have ended by themselves."""
    while is_left():
        ready = select.select([supervisor.fileno(), signals], [], [], interval)[0]
        if supervisor.fileno() in ready:
            with suppress(OSError, IndexError):
                return supervisor.recv(1)[0]
            return _GRACE
        if signals in ready and set(os.read(signals, 1024)) & set(_LEAVING):
            return _GRACE
    return None
