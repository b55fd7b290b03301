"""Copies of the model's own work, made before it is destroyed without a question.

Nothing tells a save of the user's from the work of a command that was running at the time. So whatever
passes as the model's can be had back, and what may be the user's and cannot be copied needs their consent.
"""

import shutil
import stat
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from piplug.git import looks_secret
from piplug_guard.authorship import Authorship
from piplug_guard.concerns import MAX_LOSSES, Loss
from piplug_guard.places import Places
from piplug_guard.repository import Commit, Repository

DAYS = 30
MAX_BYTES = 200_000_000
MAX_FILES = 20_000
_MAX_STORED_BYTES = 1_000_000_000
_MAX_SURE_FILES = 200
_MAX_SURE_BYTES = 1_000_000
_PATCH = ("--binary", "--no-ext-diff", "--no-textconv", "--no-relative", "--diff-merges=first-parent")
_PATCH_FORMAT = ("--format=medium", "--root", "--src-prefix=a/", "--dst-prefix=b/", "--unified=3")


@dataclass
class Copies:
    """Those that one command calls for."""

    doubtful: list[str] = field(default_factory=list)
    """The names of the chosen ones that may hold the user's work."""
    _files: dict[Path, None] = field(default_factory=dict)
    _commits: dict[str, tuple[Repository, Commit, Sequence[str], bool]] = field(default_factory=dict)
    _chosen: dict[Path, Path | bytes] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self._chosen)

    def add_file(self, path: Path) -> None:
        self._files[path] = None

    def add_commit(
        self, repository: Repository, commit: Commit, files: Iterable[Path], parts: Sequence[str] = ()
    ) -> None:
        """`parts` are the other commits that a stash is made of."""
        self._commits[commit.id] = repository, commit, parts, any(map(looks_secret, files))

    def choose(self, places: Places, known: Authorship) -> list[Loss]:
        """Returns what may hold the user's work and cannot be copied. It writes nothing."""
        room, lost, sure = MAX_BYTES, [], []
        for loss, place, source, size in (*self._patches(), *self._existing(places)):
            if isinstance(source, Path) and known.surely_made(source):
                sure += [(place, source)] * (size <= _MAX_SURE_BYTES and not looks_secret(source))
            elif source is None or size > room or len(self._chosen) >= MAX_FILES:
                lost.append(loss if source is None else Loss(loss.name, "too much to copy"))
            else:
                room -= size
                self._chosen[place] = source
                self.doubtful.append(loss.name)
        # Even these may hold a save from the time of an earlier command.
        self._chosen.update(sure[:_MAX_SURE_FILES])
        return lost[:MAX_LOSSES]

    def write(self, store: Path) -> Path:
        """Returns the new folder that holds them."""
        store.mkdir(0o700, parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=store))
        try:
            for place, source in self._chosen.items():
                (target := folder / place).parent.mkdir(parents=True, exist_ok=True)
                if isinstance(source, bytes):
                    target.write_bytes(source)
                else:
                    with suppress(FileNotFoundError):
                        shutil.copy2(source, target, follow_symlinks=False)
        except OSError:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        return folder

    def _patches(self) -> Iterator[tuple[Loss, Path, bytes | None, int]]:
        for repository, commit, parts, is_secret in self._commits.values():
            name = f"{commit.id[:7]}.patch"
            if is_secret:
                yield Loss(f"{commit.id[:7]} {commit.subject}", "holds a secret"), Path(name), None, 0
            else:
                patch = repository.run("show", *_PATCH, *_PATCH_FORMAT, commit.id, *parts, "--").data
                yield Loss(name, "commit"), Path(name), patch, len(patch)

    def _existing(self, places: Places) -> Iterator[tuple[Loss, Path, Path, int]]:
        for path in self._files:
            with suppress(FileNotFoundError):
                status = path.lstat()
                if stat.S_ISLNK(status.st_mode) or stat.S_ISREG(status.st_mode):
                    top = places.projects[0] if places.projects[0] in path.parents else path.anchor
                    yield Loss(places.name(path), "file"), path.relative_to(top), path, status.st_size


def trim(store: Path) -> None:
    """Deletes the old ones, and then the oldest until the rest fit."""
    total = 0
    with suppress(OSError):  # another Pi is trimming
        for folder in sorted(store.iterdir(), reverse=True):
            total += sum(it.lstat().st_size for it in folder.rglob("*"))
            if total > _MAX_STORED_BYTES or folder.stat().st_mtime < time.time() - DAYS * 86_400:
                shutil.rmtree(folder, ignore_errors=True)
