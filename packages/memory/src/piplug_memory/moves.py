"""Finding a project's memories again after its folder was moved, renamed or copied.

A store is named after the project's path. Beside it is a record of *marks*: facts about the folder that
stay the same when it moves, and that no other folder has.
"""

import hashlib
import os
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote_to_bytes

from pydantic import BaseModel, ValidationError

from piplug import replace_file
from piplug_memory.places import Places, git_folder

_KINDS = ("projects", "history", "proposals", "unseen")
_MARKED_FILES = 6
_KEPT_MARKS = 40


class Whereabouts(BaseModel, defer_build=True):
    version: Literal[1] = 1
    root: str
    """The folder's path, percent-encoded, since it need not be UTF-8."""
    marks: list[str]
    """The newest first. They include those of an earlier folder at the same path."""


def is_current(places: Places) -> bool:
    """Whether `follow` has nothing to do. It takes no lock."""
    own, marks = _read(_record(places, places.key)), _marks(places.root)
    if own:
        return set(marks) <= set(own.marks)
    return not (_has_any(places) or _earlier(places, marks))


def has_left(places: Places) -> bool:
    """Whether the folder has gone from under a running Pi, so that nothing saved now would follow it."""
    return not (places.root.is_dir() or _record(places, places.key).exists())


def follow(places: Places) -> None:
    """Bring over what the project had at an earlier path, and note where it is. Needs the store's lock."""
    own, marks = _read(_record(places, places.key)), _marks(places.root)
    if own and set(marks) <= set(own.marks):
        return
    is_known = own and not set(marks).isdisjoint(own.marks)
    earlier = None if is_known else _earlier(places, marks)
    if earlier:
        key, is_gone = earlier
        for kind in _KINDS if is_gone else _KINDS[:1]:
            _bring(places.home / kind / key, places.home / kind / places.key, keep=not is_gone)
        if is_gone:
            _record(places, key).unlink()
    if earlier or own or _has_any(places):
        kept = [*dict.fromkeys(marks + (own.marks if own else []))][:_KEPT_MARKS]
        record = Whereabouts(root=quote(os.fsencode(places.root)), marks=kept)
        replace_file(_record(places, places.key), record.model_dump_json())


def _earlier(places: Places, marks: list[str]) -> tuple[str, bool] | None:
    """The key of the store that this folder had, and whether nothing is at that path any more."""
    found = [
        (len(shared), not os.path.isdir(unquote_to_bytes(record.root)), path.stem)  # noqa: PTH112
        for path in (places.home / "places").glob("*.json")
        if path.stem != places.key and (record := _read(path)) and (shared := {*marks} & {*record.marks})
    ]
    if not found:
        return None
    _, is_gone, key = max(found)
    return key, is_gone


def _bring(source: Path, target: Path, *, keep: bool) -> None:
    """File by file, so that it can go on after a crash. It overwrites nothing."""
    for file in sorted(source.glob("*")):
        if not file.is_file() or file.name.startswith("."):
            continue
        target.mkdir(parents=True, exist_ok=True)
        names = (target / (f"{file.stem}-{it}{file.suffix}" if it > 1 else file.name) for it in count(1))
        free = next(it for it in names if not it.exists() or it.read_bytes() == file.read_bytes())
        if keep:
            shutil.copy2(file, draft := target / ".copying")
            draft.replace(free)
        else:
            file.replace(free)
    with suppress(OSError):  # not empty
        source.rmdir()


def _marks(root: Path) -> list[str]:
    """Inodes with their times, which outlast a move on one disk, and the reflog's start, which outlasts any.

    An inode alone is used again after a deletion, and commits are the same in every clone and fork.
    """
    git = git_folder(root)
    folder, facts = git or root, list[object]()
    with suppress(OSError):
        number = folder.stat().st_ino
        names = ["description", "config"] if git else sorted(os.listdir(root))[:200]  # noqa: PTH208
        files = []
        for name in names:
            with suppress(OSError):
                status = (folder / name).lstat()
                files.append((status.st_mtime_ns, status.st_ino, number, name))
        facts += sorted(files)[:_MARKED_FILES]  # the oldest are the least likely to change
    if git:
        with suppress(OSError), (git / "logs/HEAD").open("rb") as stream:
            facts += filter(None, [stream.readline(2_000)])
    return [hashlib.sha256(repr(it).encode()).hexdigest()[:16] for it in facts]


def _has_any(places: Places) -> bool:
    return any((places.home / kind / places.key).is_dir() for kind in _KINDS)


def _record(places: Places, key: str) -> Path:
    return places.home / "places" / f"{key}.json"


def _read(path: Path) -> Whereabouts | None:
    try:
        return Whereabouts.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        return None
