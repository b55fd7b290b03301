"""Where sessions are, and where this plugin keeps its cache."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from piplug import Session


@dataclass(frozen=True)
class Places:
    agent_dir: Path
    others: tuple[Path, ...] = ()
    """Folders of sessions besides Pi's usual ones."""

    @classmethod
    def of(cls, pi: Session) -> Self:
        return cls(pi.setup.agent_dir, (pi.file.parent,) if pi.file else ())

    @property
    def cache(self) -> Path:
        return self.agent_dir / "piplug" / "sessions"

    def make_cache(self) -> Path:
        self.cache.mkdir(0o700, parents=True, exist_ok=True)
        return self.cache

    def session_files(self, known: Iterable[str] = ()) -> dict[str, os.stat_result]:
        """Those in the folders, and those of `known` that still exist. Links are resolved."""
        folders = {os.path.realpath(it) for it in [*self.agent_dir.glob("sessions/*"), *self.others]}
        paths = set(known)
        for folder in folders:
            with suppress(OSError), os.scandir(folder) as entries:
                paths.update(it.path for it in entries if it.name.endswith(".jsonl") and it.is_file())
        found = {}
        for path in paths:
            with suppress(OSError):
                found[path] = os.stat(path)  # noqa: PTH116 (a Path for each of thousands takes longer)
        return found
