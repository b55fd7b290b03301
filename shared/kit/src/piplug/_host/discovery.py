"""Finding and importing plugins: installed distributions, and single files in `extensions/`."""

import hashlib
import os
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
from piplug._base.setup import Setup
from piplug._plugin.plugin import Plugin
from piplug._settings.layers import Settings


class KitSettings(BaseModel):
    disabled: list[str] = Field(default_factory=list, description="Plugins to leave out.")


@dataclass(frozen=True)
class Source:
    """Where a plugin comes from, known without importing it."""

    name: str
    kind: Literal["installed", "global", "project"]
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
            if found is None and self.kind != "installed":
                return None
        if not isinstance(found, Plugin):
            raise PluginError(f"it must define `plugin = Plugin({self.name!r})`.")
        return found


def short_name(name: str) -> str:
    """`Piplug-Plan_Mode` and `plan-mode` are one name."""
    return name.strip().casefold().replace("_", "-").removeprefix("piplug-").removesuffix(".py")


def disabled_names(setup: Setup) -> set[str]:
    return set(map(short_name, Settings("piplug", KitSettings).get(setup).disabled))


def find_sources(setup: Setup) -> Iterator[Source]:
    yield from _installed(setup)
    yield from _files(setup, setup.agent_dir / "extensions", "global")
    if setup.project:
        yield from _files(setup, setup.project / ".pi" / "extensions", "project")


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


def _files(setup: Setup, folder: Path, kind: Literal["global", "project"]) -> Iterator[Source]:
    setup.watch(folder)
    for path in sorted(folder.glob("[!_.]*.[pP][yY]")):
        setup.watch(path)
        if _is_ours(path):
            yield Source(path.stem, kind, str(path), "", partial(_import_file, path))


def _is_ours(path: Path) -> bool:
    """A JavaScript extension's helper script may lie here too, and must not be run."""
    try:
        return b"piplug" in path.read_bytes().replace(b"\0", b"")
    except OSError:
        return True  # the import reports why it cannot be read


def _import_file(path: Path) -> ModuleType:
    """Under a private name, so that `json.py` shadows nothing. No bytecode: it misses quick edits."""
    name = f"_piplug_file_{hashlib.sha256(os.fsencode(path)).hexdigest()[:12]}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
