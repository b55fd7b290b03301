"""Erasing the copies of memories that lie beside them, once `/memory undo` no longer needs them."""

import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from piplug import PluginError, replace_file
from piplug.front_matter import decoded
from piplug_memory.history import UNDO_DAYS, Proposal
from piplug_memory.memories import Memory, parse
from piplug_memory.views import Report

_DRAFT = re.compile(r"\..+\.md\.[a-z0-9_]{8}")


def expired(home: Path) -> list[Path]:
    """The records that are old enough to erase or check, in all projects: a user's memory is in any."""
    found, limit = [], time.time() - UNDO_DAYS * 86_400
    for kind in "history", "proposals", "unseen":
        for path in home.glob(f"{kind}/*/*"):
            with suppress(OSError):
                if path.stat().st_mtime < limit:
                    found.append(path)
    return found


def erase(home: Path) -> None:
    """Needs the store's lock. A damaged record, or one of a later release, is left unless it is history."""
    for path in expired(home):
        with suppress(OSError, ValueError):
            match path.parent.parent.name:
                case "history":
                    path.unlink()
                    path.parent.rmdir()
                case "proposals":
                    _drop_forgotten(home, path)
                case _:
                    row = Report.model_validate_json(path.read_bytes())
                    if row.lines:
                        hint = row.hint if "review" in row.hint else "/memory lists the newest first"
                        replace_file(path, Report(title=row.title, hint=hint).model_dump_json())


def erase_drafts(folders: Iterable[Path]) -> None:
    """What `replace_file` left when a Pi was killed in a save. With the store's lock, none is in use."""
    for folder in folders:
        with suppress(OSError):
            for name in filter(_DRAFT.fullmatch, os.listdir(folder)):  # noqa: PTH208 (a Path each is slow)
                (folder / name).unlink()


def _drop_forgotten(home: Path, path: Path) -> None:
    """A proposal holds the memories that it would replace."""
    proposal = Proposal.model_validate_json(path.read_bytes())
    folders = {"user": home / "user", "project": home / "projects" / path.parent.name}
    old = tuple(it for it in proposal.change.old if it.scope == "shared" or _is_in(folders[it.scope], it))
    if not (old or proposal.change.new):
        path.unlink()
    elif old != proposal.change.old:
        proposal.change = replace(proposal.change, old=old)
        replace_file(path, proposal.model_dump_json())


def _is_in(folder: Path, memory: Memory) -> bool:
    try:
        return parse(decoded((folder / memory.file).read_bytes()), memory.scope).text == memory.text
    except (FileNotFoundError, PluginError):
        return False
