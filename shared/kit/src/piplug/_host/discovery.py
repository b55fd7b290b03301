"""Finding and importing plugins: installed distributions, and files and folders in `extensions/`."""

import os
import shlex
import site
import sys
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Literal

from pydantic import BaseModel, Field

from piplug._base.errors import PluginError
from piplug._base.paths import own_command
from piplug._base.setup import Setup
from piplug._host.files import GIVEN, candidates, import_path, main_file, mentions, top_files
from piplug._plugin.plugin import Plugin
from piplug._settings.layers import Settings

Kind = Literal["installed", "global", "project", "given"]


class MissingDependencyError(PluginError):
    """Its message says what to do."""


class KitSettings(BaseModel):
    disabled: list[str] = Field(default_factory=list, description="Plugins to leave out.")


KIT = "piplug"
KIT_SETTINGS = Settings(KIT, KitSettings)


@dataclass(frozen=True)
class Source:
    """Where a plugin comes from, known without importing it."""

    name: str
    kind: Kind
    origin: str
    version: str
    load: Callable[[], object]

    def plugin(self) -> Plugin | None:
        """None for a file that uses piplug without being a plugin."""
        found = self.load()
        if isinstance(found, ModuleType):
            module = vars(found)
            declared = [value for value in module.values() if isinstance(value, Plugin)]
            found = module.get("plugin", declared[0] if len(declared) == 1 else declared or None)
            if found is None and self.kind in ("global", "project"):
                return None
        if not isinstance(found, Plugin):
            raise PluginError(f"it must define `plugin = Plugin({self.name!r})`.")
        return found


def short_name(name: str) -> str:
    """`Piplug-Plan_Mode` and `plan-mode` are one name."""
    return name.strip().casefold().replace("_", "-").removeprefix("piplug-").removesuffix(".py")


def disabled_names(setup: Setup) -> set[str]:
    return set(map(short_name, KIT_SETTINGS.get(setup).disabled))


def find_sources(setup: Setup) -> Iterator[Source]:
    """Of two plugins with one name the first runs, so one that is being tried replaces the other."""
    given = _given(setup)
    yield from (_from_path(path, "given") for path in given)
    yield from _installed(setup)
    yield from (it for it in file_sources(setup) if Path(it.origin).resolve() not in given)


def watch_sources(setup: Setup, failures: list[BaseException]) -> None:
    """Installing changes a folder on the path. Editing changes a module that lies outside them."""
    setup.watch(Path(sys.executable))
    for folder in [*sys.path, site.getusersitepackages()]:
        setup.watch(Path(folder))
    managed = (f"{Path(os.__file__).parent}{os.sep}", *site.getsitepackages(), site.getusersitepackages())
    files = [
        vars(module).get("__file__")
        for module in list(sys.modules.values())
        if isinstance(module, ModuleType)
    ]
    for failure in failures:
        files += [frame.filename for frame in traceback.extract_tb(failure.__traceback__)]
        files.append(getattr(failure, "filename", None))
    for file in files:
        if isinstance(file, str) and not file.startswith((*managed, "<")):
            setup.watch(Path(file))


def _installed(setup: Setup) -> Iterator[Source]:
    points = sorted(entry_points(group="piplug"), key=lambda point: point.name)
    if (only := os.environ.get("PIPLUG_PLUGINS")) is not None:
        wanted = {short_name(name) for name in only.split(",") if name.strip()}
        for name in sorted(wanted - {short_name(point.name) for point in points}):
            setup.warn(f'PIPLUG_PLUGINS names "{name}", which is not installed. See `piplug list`.')
        points = [point for point in points if short_name(point.name) in wanted]
    for point in points:
        version = point.dist.version if point.dist else ""
        yield Source(point.name, "installed", point.value, version, point.load)


def extension_folders(setup: Setup) -> dict[Kind, Path]:
    folders: dict[Kind, Path] = {"global": setup.agent_dir / "extensions"}
    if setup.project:
        folders["project"] = setup.project / ".pi" / "extensions"
    return folders


def _given(setup: Setup) -> list[Path]:
    setup._inputs.variables.add(GIVEN)
    paths = [Path(it) for it in dict.fromkeys(os.environ.get(GIVEN, "").split(os.pathsep)) if it]
    for path in paths:
        setup.watch(main_file(path))
    return paths


def file_sources(setup: Setup) -> Iterator[Source]:
    """The plugins in the `extensions/` folders."""
    for kind, folder in extension_folders(setup).items():
        setup.watch(folder)
        for path in candidates(folder):
            files = top_files(path)
            for file in {main_file(path), *files}:
                setup.watch(file)
            if path.is_dir() and not main_file(path).exists():
                if any(mentions(file, b"piplug", b"Plugin(") for file in files):
                    setup.warn(f"{path} is not loaded: a plugin that is a folder needs an __init__.py.")
            # A JavaScript extension's helper script may lie here too, and must not be run.
            elif any(mentions(file, b"piplug") for file in files):
                yield _from_path(path, kind)


def _from_path(path: Path, kind: Kind) -> Source:
    return Source(path.name if path.is_dir() else path.stem, kind, str(path), "", partial(_load, path, kind))


def _load(path: Path, kind: Kind) -> ModuleType:
    if b"# /// script" in (source := main_file(path).read_bytes()):
        from piplug._host.dependencies import declared, is_installed

        if missing := [str(it) for it in declared(source) if not is_installed(it)]:
            which = {"project": " --approve", "given": f" {shlex.quote(path.as_posix())}"}.get(kind, "")
            raise MissingDependencyError(
                f"it needs {', '.join(missing)}. Run `{own_command()} sync{which}`, then /reload."
            )
    return import_path(path)
