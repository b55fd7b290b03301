"""Bounded excerpts of sessions, with likely secrets masked, for the model and for the shell."""

from dataclasses import dataclass

from piplug import PluginError, one_line, plain
from piplug.likely_secrets import mask_secrets
from piplug.search import excerpt
from piplug_sessions.entries import CONVERSATION, Passage
from piplug_sessions.searching import Found, best_passages, passages_of

_MESSAGE = 2_000
_CALL = 160
_OVERHEAD = 20


@dataclass(frozen=True)
class Page:
    passages: list[Passage]
    next_turn: int | None
    """The first turn that did not fit."""


def split_reference(text: str) -> tuple[str, int]:
    """A session's name and a turn, from `ID` or `ID:TURN`."""
    name, _, turn = text.strip().rpartition(":")
    return (name, int(turn)) if name and turn.isdecimal() and len(turn) < 10 else (text.strip(), 0)


def matches_in(found: Found, words: str, limit: int, length: int, *, whole: bool = False) -> list[Passage]:
    best = best_passages(passages_of(found, whole=whole), words, limit)
    return [it._replace(text=one_line(excerpt(_masked(it), words, length))) for it in best]


def read_page(found: Found, turn: int, size: int | None) -> Page:
    """The conversation and one line for each tool call, from a turn on, in about `size` characters."""
    passages = [it for it in passages_of(found, whole=True) if it.role not in ("result", "name")]
    if turn > (last := passages[-1].turn if passages else 0):
        raise PluginError(f"The session {found.short_id} has no turn {turn}. Its last is {last}.")
    turns: dict[int, list[Passage]] = {}
    for it in passages:
        turns.setdefault(it.turn, []).append(it)
    page: list[Passage] = []
    for number, whole in turns.items():
        if number < turn:
            continue
        # The turn that was asked for has more room than those after it.
        longest = None if size is None else size // 2 if number == turn else _MESSAGE
        shown = [_shortened(it, longest) for it in whole]
        if size is not None and _size(page) + _size(shown) > size:
            if page:
                return Page(page, number)
            shown = _start_and_end(shown, size)
        page += shown
    return Page(page, None)


def _masked(passage: Passage) -> str:
    return mask_secrets(plain(passage.text))


def _shortened(passage: Passage, longest: int | None) -> Passage:
    if passage.role not in CONVERSATION:
        start = passage._replace(text=passage.text[:20_000])
        return passage._replace(text=excerpt(one_line(_masked(start)), "", _CALL))
    text = _masked(passage).strip()
    if longest and len(text) > longest:
        text = f"{text[: longest // 2]} […] {text[-longest // 2 :]}"
    return passage._replace(text=text)


def _size(passages: list[Passage]) -> int:
    return sum(len(it.text) + _OVERHEAD for it in passages)


def _start_and_end(turn: list[Passage], size: int) -> list[Passage]:
    """The request and the outcome of a turn that is too long."""
    first, *rest = turn
    room, end = size - _size([first]), list[Passage]()
    while rest and (room > _size(rest[-1:]) or not end):
        room -= _size(rest[-1:])
        end.insert(0, rest.pop())
    gap = [first._replace(role="note", text=f"[{len(rest)} steps are left out]")] if rest else []
    return [first, *gap, *end]
