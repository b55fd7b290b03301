"""Undo and redo, turn by turn, for everything that the model changed in the project."""

import asyncio
import math
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from piplug import Completion, Plugin, PluginError, Session, ToolCall
from piplug.events import (
    AgentBeforeSettle,
    SessionBeforeFork,
    SessionShutdown,
    SessionTree,
    ToolExecutionEnd,
    ToolResult,
)
from piplug_undo import prompts, views
from piplug_undo.records import JOBS, Announced, HeldSecrets, Job, Report
from piplug_undo.settings import Limits

if TYPE_CHECKING:
    from piplug_undo.project import Project

_READERS = ["read", "grep", "find", "ls"]


@dataclass
class _Opened:
    project: "Project | None" = None
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


plugin = Plugin("undo")
settings = plugin.settings(Limits)
secrets = plugin.memory(HeldSecrets, "process")
opened = plugin.state(_Opened)
restored = plugin.message(views.report_row, "restored")
rewound = plugin.card(views.rewound_row, "rewound")


# The user


@plugin.command
async def undo(pi: Session) -> None:
    """Restore the files that the last turn changed."""
    await undo_except(pi, None)


@undo.subcommand("except")
async def undo_some(pi: Session, args: str) -> None:
    """Leave these files, folders or patterns as they are."""
    await undo_except(pi, args)


@undo_some.completer
async def files_to_undo(pi: Session, typed: str) -> list[Completion]:
    from piplug_undo import completions

    return await completions.files(pi, await project_of(pi), typed, redo=False)


@undo.subcommand
async def forget(pi: Session) -> None:
    """Erase this project's history."""
    question = "Erase this project's undo history?", "Your files stay as they are. No turn can be undone."
    if not pi.has_ui or await pi.ui.confirm(*question):
        whole = await (await project_of(pi)).forget()
        rest = "" if whole else " Another Pi is using its snapshots: close it and repeat this to erase them."
        await pi.ui.notify(f"This project's history is erased.{rest}")


@plugin.command
async def redo(pi: Session) -> None:
    """Bring back what /undo or /rewind took away."""
    await redo_except(pi, None)


@redo.subcommand("except")
async def redo_some(pi: Session, args: str) -> None:
    """Leave these files, folders or patterns as they are."""
    await redo_except(pi, args)


@redo_some.completer
async def files_to_redo(pi: Session, typed: str) -> list[Completion]:
    from piplug_undo import completions

    return await completions.files(pi, await project_of(pi), typed, redo=True)


@plugin.command
async def rewind(pi: Session, args: str) -> None:
    """Go back to before an earlier prompt: the files, the conversation or both."""
    from piplug_undo import rewinding

    if record := await rewinding.rewind(pi, await project_of(pi), args, tell):
        await rewound.show(pi, record)  # Pi resumes at the last entry, so this also makes the move last


@rewind.completer
async def rewind_arguments(pi: Session, typed: str) -> list[Completion]:
    from piplug_undo import completions

    return await completions.rewinds(pi, typed)


@plugin.command
async def diff(pi: Session) -> None:
    """Show what the last turn changed."""
    from piplug_undo import changes

    await changes.show(pi, await project_of(pi), whole_session=False)


@diff.subcommand("session")
async def diff_session(pi: Session) -> None:
    """Show what the whole session changed."""
    from piplug_undo import changes

    await changes.show(pi, await project_of(pi), whole_session=True)


@plugin.command
async def local_history(pi: Session) -> None:
    """List the turns that changed files in this folder, and undo or redo any of them."""
    from piplug_undo import restoring

    project = await project_of(pi)
    if turn := await restoring.pick_turn(pi, project):
        await tell(pi, await restoring.restore(pi, project, [turn]))


@plugin.hook(has_ui=True, wait=True, timeout=None)
async def moved(pi: Session, event: SessionTree) -> None:
    from piplug_undo import rewinding

    project = await project_of(pi)
    if event.old_leaf_id and not project.is_rewinding:
        source, target = await pi.prompts(at=event.old_leaf_id), await pi.prompts()
        await tell(pi, await rewinding.follow(pi, project, source, target))


@plugin.hook(has_ui=True, timeout=None)
async def forking(pi: Session, event: SessionBeforeFork) -> None:
    from piplug_undo import rewinding

    target = await pi.prompts(at=event.entry_id)
    target = target[:-1] if event.position == "before" else target
    await tell(pi, await rewinding.follow(pi, await project_of(pi), await pi.prompts(), target))


async def undo_except(pi: Session, args: str | None) -> None:
    from piplug_undo import order, restoring

    project = await project_of(pi)
    history = await project.turns()
    if turns := order.next_to_undo(history, pi.id, {it.id for it in await pi.prompts()}):
        await tell(pi, await restoring.restore(pi, project, turns, leave_out=names_in(args)))
    else:
        notes = [JOBS] * any(it.jobs for it in history if it.session == pi.id)
        await pi.ui.notify(" ".join(["Nothing to undo.", *notes]))


async def redo_except(pi: Session, args: str | None) -> None:
    from piplug_undo import order, restoring

    project = await project_of(pi)
    history = await project.turns()
    if turns := order.next_to_redo(history, pi.id):
        await tell(pi, await restoring.restore(pi, project, turns, leave_out=names_in(args)))
    else:
        others = " /local-history has the turns that were undone earlier." * any(it.undone for it in history)
        await pi.ui.notify(f"Nothing to redo.{others}")


def names_in(args: str | None) -> list[str]:
    if args == "":
        raise PluginError("Name the files to leave as they are, as in: except notes.txt docs '*.md'")
    try:
        return shlex.split((args or "").replace("\\", "/"))
    except ValueError:
        return (args or "").split()


async def tell(pi: Session, report: Report | None) -> None:
    if report:
        await restored.send(pi, prompts.restored(report), report)
        if pi.mode != "tui":
            await (pi.fail if report.failed else pi.ui.notify)("\n".join(report.lines))


# The model


@plugin.gate(except_tools=_READERS, timeout=None)
async def calling(pi: Session, call: ToolCall) -> None:
    from piplug_undo.project import may_write

    with reporting(pi):
        if await may_write(pi, call):
            await (await project_of(pi)).begin(pi, call)


@plugin.hook(tools=["edit", "write"], wait=True)
async def written(pi: Session, result: ToolResult) -> None:
    """Pi waits, so that the file is read before the user or another call can change it."""
    if project := opened.get(pi).project:
        project.recorder.end_write(project.key_of(pi, result))


@plugin.hook(except_tools=_READERS)
async def called(pi: Session, event: ToolExecutionEnd) -> None:
    if project := opened.get(pi).project:
        ran = event.duration_ms
        project.recorder.end_call(project.key_of(pi, event), None if ran is None else ran / 1000)


@plugin.hook(enabled=False, wait=True, timeout=None)
async def settling(pi: Session, event: AgentBeforeSettle) -> None:
    """What the user saves once the turn is over is never taken for a part of it."""
    await (await project_of(pi)).recorder.finish()


@plugin.hook(enabled=False)
async def ending(pi: Session, event: SessionShutdown) -> None:
    await (await project_of(pi)).close()


@plugin.listener("piplug.changing_files")
async def changing(pi: Session, change: Announced) -> None:
    with reporting(pi):
        await (await project_of(pi)).begin_announced(pi, change)


@plugin.listener("piplug.changed_files")
async def changed(pi: Session, change: Announced) -> None:
    if project := opened.get(pi).project:
        project.recorder.end_call(change.id, math.inf)
        await project.recorder.finish()


@plugin.listener("jobs.unwatched")
async def job_goes_on(pi: Session, job: Job) -> None:
    with reporting(pi):
        await (await project_of(pi)).note_job(pi)


async def project_of(pi: Session) -> "Project":
    from piplug_undo.project import Project

    state, pi = opened.get(pi), pi.leader
    async with state.lock:
        if state.project is None:
            held = await secrets.get(pi)
            state.project = await asyncio.to_thread(Project, pi, settings.get(pi), held, secrets)
            for hook in settling, ending:
                await hook.switch(pi, True)
        return state.project


@contextmanager
def reporting(pi: Session) -> Iterator[None]:
    """A history that cannot be written is no reason to stop the work."""
    try:
        yield
    except (PluginError, OSError, ValueError) as error:
        pi.setup.warn(f"undo: a change was not recorded, and cannot be undone. {error}")
