"""Plugins that are a file or a folder: telling them from other files, and importing them."""

import hashlib
import os
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType

from piplug._base.errors import PluginError

# The variables in which `piplug run` passes on the paths that follow `-e`, and `--watch`.
GIVEN, WATCH = "PIPLUG_EXTENSIONS", "PIPLUG_WATCH"
_PREFIX = "_piplug_file_"
_PYTHON = "*.[pP][yY]"


def candidates(folder: Path) -> Iterator[Path]:
    """The Python files and the folders in `extensions/`."""
    return (path for path in sorted(folder.glob("[!_.]*")) if path.match(_PYTHON) or path.is_dir())


def main_file(path: Path) -> Path:
    return path / "__init__.py" if path.is_dir() else path


def plugin_path(written: str) -> Path:
    """A plugin that the user names on a command line."""
    path = Path(written).expanduser().resolve()
    path = path.parent if path.name == "__init__.py" else path
    if not main_file(path).is_file():
        raise PluginError(f"There is no {main_file(path)}.")
    return path


def top_files(path: Path) -> list[Path]:
    return sorted(path.glob(_PYTHON)) if path.is_dir() else [path]


def mentions(file: Path, *words: bytes) -> bool:
    try:
        content = file.read_bytes().replace(b"\0", b"")
    except OSError:
        return True  # the import reports why it cannot be read
    return all(word in content for word in words)


class _NoBytecode(SourceFileLoader):
    """Bytecode misses an edit that keeps the file's size within one second."""

    def get_code(self, fullname: str) -> CodeType:
        return compile(Path(self.path).read_bytes(), self.path, "exec", dont_inherit=True)


class _FolderModules:
    """Gives the modules inside a folder plugin the same loader as its `__init__.py`."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(_PREFIX) else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _NoBytecode(name, spec.loader.path)
        return spec


def import_path(path: Path) -> ModuleType:
    """Under a private name, so that `json.py` shadows nothing."""
    name = f"{_PREFIX}{hashlib.sha256(os.fsencode(path)).hexdigest()[:12]}"
    if name in sys.modules:
        return sys.modules[name]
    inside = [str(path)] if path.is_dir() else None
    if inside and _FolderModules not in sys.meta_path:
        sys.meta_path.insert(0, _FolderModules)
    loader = _NoBytecode(name, str(main_file(path)))
    spec = spec_from_file_location(name, loader.path, loader=loader)
    assert spec
    spec.submodule_search_locations = inside
    module = sys.modules[name] = module_from_spec(spec)
    try:
        loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module
