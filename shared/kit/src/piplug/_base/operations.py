"""Files and a shell that Pi's own tools use in place of this computer's."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NoReturn

from piplug._base.errors import PluginError
from piplug._base.handlers import MaybeAsync


class Operations:
    """Subclass it, and write the methods that your tools need, each as `async def` or `def`.

    Paths are absolute, as Pi resolved them here. Raise `FileNotFoundError` for one that names nothing.
    A method that you leave out fails its call: it never falls back to this computer.
    """

    def run(self, command: str, cwd: Path, output: Callable[[bytes], None]) -> MaybeAsync[int]:
        """For `bash`, `powershell` and `!`. Pass output on as it comes, and return the exit code.

        Escape and the call's time limit cancel it.
        """
        self._lacks("run")

    def read(self, path: Path) -> MaybeAsync[bytes]:
        """For `read` and `edit`: the whole file."""
        self._lacks("read")

    def write(self, path: Path, data: bytes) -> MaybeAsync[None]:
        """For `write` and `edit`: replace or create the file, and the folders above it."""
        self._lacks("write")

    def is_folder(self, path: Path) -> MaybeAsync[bool]:
        """For `edit`, `ls` and `find`: True for a folder, and False for a file."""
        self._lacks("is_folder")

    def names(self, folder: Path) -> MaybeAsync[Iterable[str]]:
        """For `ls`: what the folder holds. The name of a folder ends in `/`."""
        self._lacks("names")

    def glob(self, folder: Path, pattern: str) -> MaybeAsync[Iterable[str]]:
        """For `find`: the paths below `folder` that match, relative to it."""
        self._lacks("glob")

    def _lacks(self, method: str) -> NoReturn:
        raise PluginError(f"{type(self).__name__} has no method `{method}`, which this tool needs.")
