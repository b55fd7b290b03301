"""Sending one notification."""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

from piplug import PluginError, Session, one_line
from piplug_notify.routes import Escape, Nowhere, Program, Route, choose_route
from piplug_notify.settings import NotifySettings

MAX_NAME = 80
TIMEOUT = 15


def route_for(pi: Session, options: NotifySettings) -> Route:
    if pi.mode != "tui":
        return Nowhere("Outside the terminal, none are sent.")
    return choose_route(options, sys.platform, os.environ, _installed)


def _installed(name: str) -> str | None:
    """A relative result is a file in the project, where Windows looks first."""
    found = (shutil.which(Path(folder) / name) for folder in os.get_exec_path() if Path(folder).is_absolute())
    return next((str(path) for path in found if path), None)


async def title_for(pi: Session) -> str:
    """Only the title holds foreign text: notifiers read markup in a body. It never looks like an option."""
    name = one_line(await pi.name() or pi.cwd.name)[:MAX_NAME].encode(errors="replace").decode()
    return f"Pi · {name}" if name else "Pi"


async def announce(pi: Session, route: Route, body: str) -> None:
    title = await title_for(pi)
    match route:
        case Program():
            await asyncio.to_thread(run_notifier, route.arguments(title, body))
        case Escape(protocol, bell):
            await pi.ui.alert(title, body, protocol)
            if bell:
                await pi.ui.alert(title, body, "bell")


def run_notifier(command: list[str], timeout: float = TIMEOUT) -> None:
    """It runs in the home folder, so that a relative path never names a project's file."""
    name, *arguments = command
    try:
        done = subprocess.run(
            [os.path.expanduser(name), *arguments],  # noqa: PTH111 (Path would drop a leading ./)
            cwd=Path.home(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            timeout=timeout,
        )
    except OSError as error:
        fault = f"did not start: {error.strerror}"
    except subprocess.TimeoutExpired:
        fault = f"did not finish in {timeout:g} s"
    else:
        if not done.returncode:
            return
        said = one_line(done.stderr.decode(errors="replace"))[:200].rstrip(".")
        fault = f"failed: {said or f'exit code {done.returncode}'}"
    raise PluginError(f"{name} {fault}. Change notify.method or notify.command, or use /notify off.")
