"""`piplug sync`: install what plugin files declare. It reads their headers, and runs none of them."""

import os
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from piplug._base.errors import PluginError
from piplug._base.paths import agent_dir
from piplug._base.setup import Setup
from piplug._base.text import plain
from piplug._cli.survey import trusted_project
from piplug._host.dependencies import declared, is_installed, needs_of
from piplug._host.discovery import disabled_names, file_sources, short_name
from piplug._host.files import main_file, plugin_path


def sync(paths: list[str], *, approve: bool) -> int:
    project, notes = trusted_project(approve=approve)
    setup = Setup(agent_dir(), project, notes.append)
    disabled = disabled_names(setup)
    present = [Path(it.origin) for it in file_sources(setup) if short_name(it.name) not in disabled]
    chosen = [plugin_path(path) for path in paths] or present
    needs: dict[Path, list[Requirement]] = {}
    faults = []
    for path in dict.fromkeys([*present, *chosen]):
        try:
            needs[path] = _installable(declared(main_file(path).read_bytes()))
        except PluginError as error:
            faults += [f"{path} is passed over: {error}"] if path in chosen else []
    for note in dict.fromkeys([*notes, *faults]):
        print(plain(note), file=sys.stderr)

    missing = {path: [it for it in needs.get(path, ()) if not is_installed(it)] for path in chosen}
    if wanted := [it for requirements in missing.values() for it in requirements]:
        for path, requirements in missing.items():
            if requirements:
                print(plain(f"{path} needs {', '.join(map(str, requirements))}"), flush=True)
        _install(wanted, keep=[*_needs_of_installed(), *(it for each in needs.values() for it in each)])
        print(f"Installed for {sys.executable}. In a Pi that is running, type /reload.")
    elif not faults:
        print("Nothing to install: what the plugin files declare is there.")
    return 1 if faults else 0


def _installable(requirements: list[Requirement]) -> list[Requirement]:
    """piplug's own packages may have come from a clone, and the index's of that name be someone else's."""
    for it in requirements:
        if canonicalize_name(it.name).split("-")[0] == "piplug" and not it.url and not is_installed(it):
            raise PluginError(f"it needs {it}. Install that in the way that you installed piplug.")
    return requirements


def _needs_of_installed() -> list[Requirement]:
    names = {"piplug", *(point.dist.name for point in entry_points(group="piplug") if point.dist)}
    return [it for name in sorted(names) for it in needs_of(name)]


def _installer() -> list[str]:
    """uv first: an environment that `uv tool install` made has no pip."""
    if uv := shutil.which(os.environ.get("UV") or "uv"):
        return [uv, "pip", "install", "--python", sys.executable]
    if find_spec("pip"):
        return [sys.executable, "-P", "-m", "pip", "install"]
    raise PluginError(
        f"uv is not on PATH, and {sys.executable} has no pip. "
        f"Install uv, or run `{sys.executable} -m ensurepip`."
    )


def _install(wanted: list[Requirement], keep: list[Requirement]) -> None:
    """`keep` is what the kit and the other plugins need. No install may break that."""
    with tempfile.TemporaryDirectory() as folder:
        constraints = Path(folder, "constraints.txt")
        constraints.write_text("".join(f"{it.name}{it.specifier}\n" for it in keep), encoding="utf-8")
        command = [*_installer(), "--constraint", constraints.as_uri(), *map(str, wanted)]
        # Not in the project, whose uv.toml or pyproject.toml could name another index.
        failed = subprocess.call(command, cwd=sys.prefix)
    if failed:
        raise PluginError(
            "The install failed, for the reason above. All plugins share one environment, so their versions "
            "must agree. To install for one plugin only, give its path."
        )
