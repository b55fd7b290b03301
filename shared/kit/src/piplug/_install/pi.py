"""Finding the Pi to run."""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from piplug._base.errors import PluginError
from piplug._install.cache import cache_dir, installed_node, new_enough, path_with

PACKAGE = "@earendil-works/pi-coding-agent"
PINNED = "1.11.0"
NO_PI = f"No working Pi is on PATH. With Node 22.19 or newer, run `npm install -g {PACKAGE}`."


@dataclass(frozen=True)
class PiCommand:
    """How to start Pi."""

    argv: list[str]
    env: dict[str, str] = field(default_factory=dict)
    """Variables to set on top of the caller's own."""
    package: Path | None = None
    """The folder of Pi's npm package, when it is known."""


def find_pi() -> PiCommand | None:
    """The Pi that PIPLUG_PI names, else a `pi` on PATH that can start, else the pinned one if installed."""
    if named := os.environ.get("PIPLUG_PI"):
        executable = shutil.which(Path(named).expanduser())
        if executable is None:
            raise PluginError(f"PIPLUG_PI is {named}, which is not an executable. Correct it or unset it.")
        if command := _startable(Path(executable)):
            return command
        raise PluginError(f"{named} needs Node 22.19 or newer on PATH. Install that, or unset PIPLUG_PI.")
    if (executable := shutil.which("pi")) and (command := _startable(Path(executable))):
        return command
    return _installed_pinned()


def pinned_pi() -> PiCommand:
    """The version of Pi that piplug is tested against, installed on first use."""
    if command := _installed_pinned():
        return command
    node, modules = provision(f"pi-{PINNED}", [f"{PACKAGE}@{PINNED}"], f"Pi {PINNED}")
    return _pinned_command(node, modules)


def ensure_pi() -> PiCommand:
    return find_pi() or pinned_pi()


def provision(name: str, packages: list[str], title: str) -> tuple[Path, Path]:
    """Install npm packages in the cache folder `name`, once. Returns Node and their `node_modules`."""
    try:
        from piplug._install.provision import install
    except ModuleNotFoundError as error:
        raise PluginError(
            f"Installing {title} needs {error.name}, which comes with piplug's `testing` extra. "
            'Install the kit again as "./shared/kit[testing]", from a clone.'
        ) from error
    return install(cache_dir() / name, packages, title), cache_dir() / name / "node_modules"


def _installed_pinned() -> PiCommand | None:
    folder = cache_dir() / f"pi-{PINNED}"
    node = installed_node(folder)
    return _pinned_command(node, folder / "node_modules") if node else None


def _pinned_command(node: Path, modules: Path) -> PiCommand:
    package = modules / PACKAGE
    return PiCommand([str(node), str(package / "dist/bundle/cli.js")], {"PATH": path_with(node)}, package)


def _startable(executable: Path) -> PiCommand | None:
    """None for an npm install of Pi whose Node is too old. Pi's compiled binary needs no Node."""
    # npm links to the script on POSIX, and puts a shim beside `node_modules` on Windows.
    places = [*executable.resolve().parents, executable.parent / "node_modules" / PACKAGE]
    package = next((p for p in places if p.match(PACKAGE) and (p / "package.json").exists()), None)
    if package and not new_enough(shutil.which("node") or "node"):
        return None
    return PiCommand([str(executable.absolute())], package=package)
