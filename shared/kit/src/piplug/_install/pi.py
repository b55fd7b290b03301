"""Finding the Pi to run."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from piplug._base.errors import PluginError

PACKAGE = "@earendil-works/pi-coding-agent"
PINNED = "1.11.0"
OLDEST_NODE = (22, 19)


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
            "Install piplug[testing]."
        ) from error
    return install(cache_dir() / name, packages, title), cache_dir() / name / "node_modules"


def cache_dir() -> Path:
    from platformdirs import user_cache_path

    chosen = os.environ.get("PIPLUG_CACHE_DIR")
    return Path(chosen).expanduser().absolute() if chosen else user_cache_path("piplug", appauthor=False)


def new_enough(node: Path | str) -> bool:
    try:
        version = subprocess.run([node, "--version"], capture_output=True, text=True, check=False).stdout
    except OSError:
        return False
    found = re.match(r"v(\d+)\.(\d+)", version)
    return found is not None and (int(found[1]), int(found[2])) >= OLDEST_NODE


def receipt(folder: Path) -> Path:
    """Names the Node that `folder` was installed for. Written last, so it marks a finished install."""
    return folder / "installed-for"


def installed_node(folder: Path) -> Path | None:
    if not receipt(folder).exists():
        return None
    node = Path(receipt(folder).read_text(encoding="utf-8"))
    return node if new_enough(node) else None


def path_with(node: Path) -> str:
    return os.pathsep.join([str(node.parent), *os.get_exec_path()])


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
