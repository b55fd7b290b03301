"""The checks of `piplug doctor` and `/piplug doctor`. Each fault comes with its fix."""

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

from piplug._base.errors import PluginError
from piplug._base.paths import agent_dir
from piplug._base.setup import Setup
from piplug._base.text import plain
from piplug._host.catalog import Catalog
from piplug._host.discovery import disabled_names
from piplug._install.link import is_current, link_path, linked_python
from piplug._install.pi import NO_PI, PACKAGE, PINNED, find_pi
from piplug.readonly import mechanism

Finding = tuple[Literal["ok", "note", "fault"], str]


def findings(*checks: Iterator[Finding]) -> Iterator[Finding]:
    """A check that cannot finish is a fault, and the others still run."""
    yield "ok", f"piplug {version('piplug')} on Python {platform.python_version()} ({sys.executable})"
    for check in checks:
        try:
            yield from check
        except PluginError as error:
            yield "fault", str(error)


def pi_findings() -> Iterator[Finding]:
    """Not for use inside Pi, where the bridge has checked the Pi that really runs."""
    pi = find_pi()
    if pi is None:
        yield "fault", NO_PI
        return
    asked = subprocess.run(
        [*pi.argv, "--version"],
        env={**os.environ, **pi.env},
        capture_output=True,
        text=True,
        check=False,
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


def link_findings() -> Iterator[Finding]:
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


def plugin_findings(catalog: Catalog) -> Iterator[Finding]:
    """The settings are read afresh, since a running Pi's catalog may be older than they are."""
    problems = [*catalog.problems]
    setup = Setup(catalog.setup.agent_dir, catalog.setup.project, problems.append)
    for listing in catalog.listings:
        if listing.error and listing.explained:
            yield "fault", listing.error
        elif listing.error:
            fix = f'Mend it, or add "{listing.name}" to the setting piplug.disabled.'
            yield "fault", f"{listing.error.rstrip('.')}. {fix}"
        elif listing.disabled or listing.plugin is None:
            yield "note", f"{listing.name} is left out by the setting piplug.disabled."
        else:
            yield "ok", f"{listing.name} {listing.source.version or f'({listing.source.origin})'}"
            for settings in listing.plugin._settings:
                settings.get(setup)
    known = {name for it in catalog.listings for name in it.names}
    for name in sorted(disabled_names(setup) - known):
        yield "note", f'piplug.disabled names "{name}", which is no plugin here. See `piplug list`.'
    shell = mechanism(setup)
    yield "note" if shell.name == "allowlist" else "ok", f"Read-only shell: {shell.name}. {shell.description}"
    for problem in dict.fromkeys(map(plain, [*problems, *catalog.misspellings()])):
        yield "fault", f"{problem} Correct that, then /reload."
