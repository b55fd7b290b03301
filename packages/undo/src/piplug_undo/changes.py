"""What /diff shows: the changes that turns made, without anything that the user did between them."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from piplug import Session, counted
from piplug.git import Difference
from piplug_undo import order
from piplug_undo.copies import Kept
from piplug_undo.plans import folders_of
from piplug_undo.project import Project, prompt_ids
from piplug_undo.records import JOBS
from piplug_undo.store import Store, Turn
from piplug_undo.views import previews


def differences(store: Store, turns: Sequence[Turn]) -> list[Difference]:
    """One for each file, or several where something else changed it in between."""
    runs: dict[Path, list[tuple[Kept, Kept]]] = {}
    with store.transaction(writes=False):
        for change in store.changes(it.id for it in turns):
            if change.undone:
                continue
            spans = runs.setdefault(change.path, [])
            follows = spans and spans[-1][1] == change.before
            spans.append((spans.pop()[0] if follows else change.before, change.after))
        found = [
            Difference(path, store.copies.load(before), store.copies.load(after))
            for path, spans in sorted(runs.items())
            for before, after in spans
            if before != after
        ]
    implied = folders_of(it.path for it in found)
    return [it for it in found if it.path not in implied or it.before.data or it.after.data]


async def show(pi: Session, project: Project, *, whole_session: bool) -> None:
    messages = prompt_ids(await pi.prompts())
    turns = [it for it in await project.turns() if order.is_own(it, pi.id, messages)]
    changed = turns if whole_session else order.next_to_undo(turns, pi.id, messages)
    note = f" {JOBS}" * any(it.jobs for it in turns)
    if not (found := await asyncio.to_thread(differences, project.store, changed)):
        await pi.ui.notify("The model has changed no file in this session." + note)
        return
    what = "this session" if whole_session else f'"{previews.brief(changed[0].prompt)}"'
    title = f"{counted(len({it.path for it in found}), 'file')} changed by {what}"
    view = await asyncio.to_thread(previews.diff, found, project.name, previews.DIFF_LINES)
    if any(it.shell for it in changed):
        view.insert(0, "What shell commands changed is not known here.")
    if any(it.jobs for it in changed):
        view.insert(0, JOBS)
    async with pi.ui.pane(title, height=0.9) as pane:
        await pane.show(view if pi.mode == "tui" else [title, *view])
        async for _ in pane:
            pass
