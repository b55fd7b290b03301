"""What the commands offer as their arguments are typed."""

import shlex
from typing import get_args

from piplug import Completion, Session
from piplug_undo import order
from piplug_undo.project import Project, prompt_ids
from piplug_undo.rewinding import Part
from piplug_undo.views import previews

_OFFERED = 50


async def files(pi: Session, project: Project, typed: str, *, redo: bool) -> list[Completion]:
    """Those that /undo, or /redo, would change."""
    history = await project.turns()
    turns = (
        order.next_to_redo(history, pi.id)
        if redo
        else order.next_to_undo(history, pi.id, prompt_ids(await pi.prompts()))
    )
    before, space, word = typed.rpartition(" ")
    names = {shlex.quote(name): name for name in project.files(list(turns))}
    left = [it for it in names if word.casefold() in it.casefold() and it not in before.split()]
    return [Completion(f"{before}{space}{it}", label=names[it]) for it in left[:_OFFERED]]


async def rewinds(pi: Session, typed: str) -> list[Completion]:
    """A word of a prompt completes to its number."""
    number, space, part = typed.lstrip().partition(" ")
    if space:
        return [
            Completion(f"{number} {it}", label=it) for it in get_args(Part) if it.startswith(part.lower())
        ]
    earlier = enumerate((await pi.prompts(last=_OFFERED))[::-1], 1)
    return [
        Completion(str(at), previews.brief(it.text))
        for at, it in earlier
        if number.casefold() in (str(at) if number.isdecimal() else it.text.casefold())
    ]
