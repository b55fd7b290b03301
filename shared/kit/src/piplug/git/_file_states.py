"""Reading a file exactly as it is, and putting files back as they were."""

import os
import stat
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from piplug._base.errors import PluginError


@dataclass(frozen=True)
class FileState:
    """What is at a path: a file, a link, a folder or, as `FileState()`, nothing."""

    mode: int = 0
    """As in `st_mode`: the type and the permissions."""
    data: bytes = b""
    """A file's bytes, or a link's target. With a `problem`, only a mark that changes when the file does."""
    problem: str = ""
    """Why there is no copy, such as "it is larger than 10 MB"."""

    @property
    def exists(self) -> bool:
        """Whether anything is there."""
        return bool(self.mode or self.problem)

    @property
    def is_file(self) -> bool:
        """Whether it is a regular file, and `data` has its bytes."""
        return stat.S_ISREG(self.mode) and not self.problem

    @property
    def is_folder(self) -> bool:
        """Whether it is a folder. What is in it has states of its own."""
        return stat.S_ISDIR(self.mode)

    @property
    def is_link(self) -> bool:
        """Whether it is a symbolic link."""
        return stat.S_ISLNK(self.mode)


@dataclass(frozen=True)
class Difference:
    """One path in two states. The path is absolute, with no link among its folders."""

    path: Path
    before: FileState
    after: FileState


def read_state(path: Path, max_bytes: int) -> FileState:
    """What is at `path` now. No link is followed, so nothing is at a path whose folder has become one."""
    try:
        status = path.lstat()
        if os.path.realpath(path.parent) != str(path.parent):
            return FileState()
        if stat.S_ISDIR(status.st_mode):
            return FileState(status.st_mode)
        if stat.S_ISLNK(status.st_mode):
            return FileState(stat.S_IFLNK, os.fsencode(os.readlink(path)))  # noqa: PTH115 (Path would tidy it)
        if not stat.S_ISREG(status.st_mode):
            return FileState(status.st_mode, problem="it is not a regular file")
        if status.st_size > max_bytes:
            mark = b"%d %d" % (status.st_size, status.st_mtime_ns)
            return FileState(status.st_mode, mark, f"it is larger than {max_bytes / 1e6:g} MB")
        return FileState(status.st_mode, path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return FileState()
    except OSError as error:
        return FileState(problem=f"it cannot be read ({error.strerror})")


def find_obstacles(differences: Sequence[Difference]) -> dict[Path, str]:
    """Which paths cannot be taken from `before`, as they are now, to `after`, each with the reason."""
    found = {it.path: reason for it in differences if (reason := _lacks_copy(it))}
    while True:  # one path's obstacle can be the next one's, as with a file in the place of a folder
        planned = {it.path: it.after for it in differences if it.path not in found}
        more = {it.path: why for it in differences if it.path in planned and (why := _blocked(it, planned))}
        if not more:
            return found
        found |= more


def _lacks_copy(difference: Difference) -> str:
    if difference.after.problem:
        return f"no copy was kept, as {difference.after.problem}"
    return difference.before.problem


def _blocked(difference: Difference, planned: dict[Path, FileState]) -> str:
    path, before, after = difference.path, difference.before, difference.after
    if before.is_folder and after.exists and not after.is_folder:
        if any(it not in planned or planned[it].exists for it in path.rglob("*")):
            return "a folder with other files is in its place"
    elif before.is_file and after.is_file and not os.access(path, os.W_OK) and not _is_own(path):
        return "it is read-only"
    if not after.exists or before.exists:
        return "" if before.is_file and after.is_file else _unwritable(path.parent)
    for folder in path.parents:
        if folder in planned and planned[folder].is_folder and (folder.is_symlink() or not folder.is_dir()):
            return ""
        if folder.is_symlink():
            return "its folder has become a link"
        if os.path.lexists(folder) and os.path.realpath(folder) == str(folder):
            return _unwritable(folder)
    return ""


def _is_own(path: Path) -> bool:
    return not hasattr(os, "getuid") or path.lstat().st_uid == os.getuid()


def _unwritable(folder: Path) -> str:
    return "" if folder.is_dir() and os.access(folder, os.W_OK) else "its folder cannot be written to"


@contextmanager
def writing_files(differences: Sequence[Difference], *, in_place: Container[Path] = ()) -> Iterator[None]:
    """Take each path from `before`, as it is now, to `after`. If a write or the block fails, all go back.

    Ask `find_obstacles` first. A folder that is to go stays if anything is left in it. A file with several
    hard links is parted from the others, unless it is among `in_place`.
    """
    # What goes comes first, from the deepest up, since a file may take the place of its folder.
    going = [Difference(it.path, it.before, FileState()) for it in differences if _must_go(it)]
    coming = [
        Difference(it.path, FileState() if _must_go(it) else it.before, it.after)
        for it in differences
        if it.after.exists
    ]
    begun: list[Difference] = []
    made: list[Path] = []
    try:
        for step in [*sorted(going, key=_path, reverse=True), *sorted(coming, key=_path)]:
            begun.append(step)
            if step.after.exists:
                made += takewhile(lambda it: not it.exists(), step.path.parents)
            _write(step.path, step.after, in_place=step.path in in_place)
        yield
    except (OSError, PluginError) as error:
        cause = str(error).removesuffix(".")
        if isinstance(error, OSError) and begun:
            cause = f"{begun[-1].path} could not be written ({error.strerror})"
        # Backwards, so that each file gets back the space that later ones took.
        stuck = [str(step.path) for step in reversed(begun) if not _put_back(step)]
        for folder in sorted(made, reverse=True):
            with suppress(OSError):
                folder.rmdir()
        outcome = f"and these are left changed: {', '.join(stuck)}" if stuck else "so nothing was changed"
        raise PluginError(f"{cause}, {outcome}. Correct that and try again.") from error


def _path(difference: Difference) -> Path:
    return difference.path


def _must_go(difference: Difference) -> bool:
    before, after = difference.before, difference.after
    return before.exists and (before.is_link or stat.S_IFMT(before.mode) != stat.S_IFMT(after.mode))


def _write(path: Path, state: FileState, *, in_place: bool) -> None:
    if not state.exists:
        if path.is_symlink() or not path.is_dir():
            path.unlink(missing_ok=True)
        elif not any(path.iterdir()):
            path.rmdir()
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    if state.is_link:
        path.symlink_to(os.fsdecode(state.data))
        return
    permissions = stat.S_IMODE(state.mode)
    if state.is_folder:
        path.mkdir(exist_ok=True)
        permissions |= stat.S_IRWXU  # its files come next
    else:
        if not in_place and path.exists() and path.stat().st_nlink > 1:
            path.unlink()
        if not path.exists():
            path.touch(permissions | stat.S_IRUSR | stat.S_IWUSR)
        elif not os.access(path, os.W_OK):
            path.chmod(permissions | stat.S_IRUSR | stat.S_IWUSR)
        # In place, as Pi writes, so that the owner and open editors stay with the file. It is not emptied
        # first: if the disk fills up, the file still has the room to take its old bytes back.
        with path.open("r+b") as file:
            file.write(state.data)
            file.truncate()
    if stat.S_IMODE(path.stat().st_mode) != permissions:
        path.chmod(permissions)


def _put_back(step: Difference) -> bool:
    with suppress(OSError):
        _write(step.path, step.before, in_place=True)
    return read_state(step.path, len(step.before.data)) == step.before
