"""`piplug doctor`: each check, and for each fault its fix."""

import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from rich.console import Console
from rich.text import Text

from piplug._base.errors import PluginError
from piplug._base.paths import agent_dir
from piplug._base.text import plain
from piplug._cli.run import NO_PI
from piplug._cli.survey import survey
from piplug._host.discovery import disabled_names, short_name
from piplug._install.link import is_current, link_path, linked_python
from piplug._install.pi import PACKAGE, PINNED, find_pi
from piplug.readonly import mechanism

Finding = tuple[Literal["ok", "note", "fault"], str]
_STYLES = {"ok": "green", "note": "yellow", "fault": "bold red"}


def doctor(*, approve: bool) -> int:
    console = Console(soft_wrap=True)
    faults = 0
    for check in (_versions(), _link(), _plugins(approve=approve)):
        for verdict, text in _until_error(check):
            faults += verdict == "fault"
            console.print(Text.assemble((f"{verdict:<6}", _STYLES[verdict]), plain(text)))
    return 1 if faults else 0


def _until_error(check: Iterator[Finding]) -> Iterator[Finding]:
    try:
        yield from check
    except PluginError as error:
        yield "fault", str(error)


def _versions() -> Iterator[Finding]:
    yield "ok", f"piplug {version('piplug')} on Python {platform.python_version()} ({sys.executable})"
    pi = find_pi()
    if pi is None:
        yield "fault", NO_PI
        return
    asked = subprocess.run(
        [*pi.argv, "--version"], env={**os.environ, **pi.env}, capture_output=True, text=True, check=False
    )
    found = re.search(r"\d+\.\d+\.\d+", asked.stdout)
    update = f"Run `npm install -g {PACKAGE}`."
    if not found:
        yield "fault", f"{pi.argv[-1]} does not start: {asked.stderr.strip()[-300:]} {update}"
    elif _series(found[0]) < _series(PINNED):
        yield "fault", f"Pi {found[0]} is older than {PINNED}. {update}"
    elif _series(found[0]) > _series(PINNED):
        yield "note", f"Pi {found[0]} is newer than {PINNED}, which this piplug was tested with."
    else:
        yield "ok", f"Pi {found[0]} ({pi.argv[-1]})"
    if not shutil.which("pi"):
        yield "note", f"Only `piplug run` finds this Pi. {NO_PI}"


def _series(number: str) -> list[int]:
    return [int(part) for part in number.split(".")[:2]]


def _link() -> Iterator[Finding]:
    loader = link_path(agent_dir())
    python = linked_python(loader)
    if python is None:
        yield (
            "note",
            "Not linked, so plain `pi` loads no Python plugin. Run `piplug link`, or use `piplug run`.",
        )
    elif not python.exists():
        yield "fault", f"Pi is linked to {python}, which is gone. Run `piplug link`."
    elif python.parent != Path(sys.executable).parent:
        yield "fault", f"Pi is linked to another environment, {python}. To use this one, run `piplug link`."
    elif not is_current(loader):
        yield "fault", "The link points to where piplug used to be. Run `piplug link`."
    else:
        yield "ok", f"Linked ({loader})"


def _plugins(*, approve: bool) -> Iterator[Finding]:
    catalog, notes = survey(approve=approve)
    for listing in catalog.listings:
        if listing.error:
            fix = f'Mend it, or add "{listing.name}" to the setting piplug.disabled.'
            yield "fault", f"{listing.error.rstrip('.')}. {fix}"
        elif listing.disabled or listing.plugin is None:
            yield "note", f"{listing.name} is left out by the setting piplug.disabled."
        else:
            yield "ok", f"{listing.name} {listing.source.version or f'({listing.source.origin})'}"
            for settings in listing.plugin._settings:
                settings.get(catalog.setup)
    known = {short_name(name) for it in catalog.listings for name in (it.name, it.source.name)}
    for name in sorted(disabled_names(catalog.setup) - known):
        yield "note", f'piplug.disabled names "{name}", which is no plugin here. See `piplug list`.'
    shell = mechanism(catalog.setup)
    yield "note" if shell.name == "allowlist" else "ok", f"Read-only shell: {shell.name}. {shell.description}"
    for problem in catalog.problems:
        yield "fault", f"{problem} Correct that, then /reload."
    for note in notes:
        yield "note", note
