"""Which turns /undo and /redo take next."""

import os
from collections.abc import Collection, Sequence

from piplug_undo.store import Turn


def is_own(turn: Turn, session: str, messages: Collection[str]) -> bool:
    """`messages` are the ids of the session's prompts, some of which a fork shares with its original."""
    return turn.session == session or turn.message in messages


def next_to_undo(turns: Sequence[Turn], session: str, messages: Collection[str] = ()) -> list[Turn]:
    """The session's own turns come first, so that two sessions in one folder keep out of each other's way."""
    open_turns = [it for it in turns if it.has_changes and not it.undone]
    return ([it for it in open_turns if is_own(it, session, messages)] or open_turns)[:1]


def next_to_redo(turns: Sequence[Turn], session: str) -> list[Turn]:
    """What this session undid last. Failing that, what a session did that no other Pi has open."""
    undone = [it for it in turns if it.undone and it.undone_by]
    own = [it for it in undone if it.undone_by == session]
    offered = own or [it for it in undone if not _is_another_pi(it.undone_in)]
    latest = max((it.undone or 0 for it in offered), default=0)
    return [it for it in offered if it.undone == latest]


def _is_another_pi(process: int | None) -> bool:
    import psutil

    return process is not None and process != os.getppid() and psutil.pid_exists(process)
