"""Undo and redo, turn by turn, for the files that `edit` and `write` changed."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from piplug import Plugin, PluginError, Session, ToolCall
from piplug.events import Input, ToolResult
from piplug.views import Row, Status
from piplug_undo.files import locate
from piplug_undo.limits import Limits
from piplug_undo.recorder import Recorder, folder_of, is_covered
from piplug_undo.report import Report

if TYPE_CHECKING:
    from piplug_undo.store import Turn

_LISTED = 200

plugin = Plugin("undo")
settings = plugin.settings(Limits)
recorders = plugin.state(Recorder)


# The user


@plugin.command
async def undo(pi: Session) -> None:
    """Restore the files that the last turn changed."""
    from piplug_undo.history import next_to_undo

    if turn := next_to_undo(turns(pi), pi.id):
        await restore(pi, turn)
    else:
        await pi.ui.notify("Nothing to undo. Only edit and write are covered, not shell commands.")


@plugin.command
async def redo(pi: Session) -> None:
    """Bring back what /undo took away."""
    from piplug_undo.history import next_to_redo

    if turn := next_to_redo(turns(pi)):
        await restore(pi, turn)
    else:
        await pi.ui.notify("Nothing to redo.")


@plugin.command
async def local_history(pi: Session) -> None:
    """List the turns that changed files in this folder, and undo or redo any of them."""
    from piplug_undo.restoring import choice_for

    choices = [choice_for(turn, pi.id) for turn in turns(pi) if turn.files][:_LISTED]
    if not (choices and pi.has_ui):
        lines = [f"{choice.label} · {choice.description}" for choice in choices]
        await pi.ui.notify("\n".join(lines) or "No edit or write has been recorded in this folder.")
    elif turn := await pi.ui.menu("Local history", choices, search=True):
        await restore(pi, turn)


def turns(pi: Session) -> "list[Turn]":
    store = recorders.get(pi).history(pi, settings).store
    with store.transaction():
        return store.turns(folder_of(pi))


async def restore(pi: Session, turn: "Turn") -> None:
    from piplug_undo import restoring

    await restoring.require_idle(pi)
    recorder = recorders.get(pi)
    if report := await restoring.restore(pi, recorder.history(pi, settings), turn, turns(pi)):
        await end_turn(pi)
        await restored.send(pi, report.for_model, report)
        if pi.mode != "tui":
            await (pi.fail if report.left else pi.ui.notify)("\n".join(report.lines))


@plugin.message
def restored(record: Report) -> Row:
    status: Status = "error" if record.left else "success"
    return Row(record.prompt, body=record.lines, preview=10, label=record.action, status=status)


# The model


@plugin.gate(tools=["edit", "write"])
async def changing(pi: Session, call: ToolCall) -> None:
    recorder = recorders.get(pi)
    with reporting(pi):
        path = locate(str(call.input.get("path")), pi.cwd, existing=call.tool_name == "edit")
        if is_covered(pi, path):
            turn = await current_turn(pi)
            recorder.history(pi, settings).before_change(turn, path)
            recorder.calls[key_of(pi, call)] = turn, path


@plugin.hook(tools=["edit", "write"])
async def changed(pi: Session, result: ToolResult) -> None:
    """Pi does not wait. With no `await` here, the file is still read before any later call's gate answers."""
    recorder = recorders.get(pi)
    if call := recorder.calls.pop(key_of(pi, result), None):
        with reporting(pi):
            recorder.history(pi, settings).after_change(*call, succeeded=not result.is_error)


@plugin.hook(tools=["bash", "powershell"])
async def ran_shell(pi: Session, result: ToolResult) -> None:
    recorder = recorders.get(pi)
    with reporting(pi):
        if is_covered(pi, pi.cwd.resolve()):
            turn, store = await current_turn(pi), recorder.history(pi, settings).store
            with store.transaction():
                store.note_shell(turn)
            if recorder.turn is not None:
                await ran_shell.switch(pi, False)


@plugin.hook(enabled=False)
async def typed(pi: Session, event: Input) -> None:
    recorders.get(pi).queued = event.streaming_behavior is not None
    await end_turn(pi)


async def current_turn(pi: Session) -> int:
    recorder = recorders.get(pi)
    if recorder.turn is None:
        await typed.switch(pi, True)
    return await recorder.current_turn(pi, recorder.history(pi, settings))


async def end_turn(pi: Session) -> None:
    recorders.get(pi).turn = None
    await ran_shell.switch(pi, True)


def key_of(pi: Session, event: ToolCall | ToolResult) -> str:
    """Some providers number their calls, so a child's id may be the same as its leader's."""
    return f"{pi.child and pi.child.id} {event.tool_call_id}"


@contextmanager
def reporting(pi: Session) -> Iterator[None]:
    """A history that cannot be written is no reason to stop the work."""
    try:
        yield
    except (PluginError, OSError, ValueError) as error:
        pi.setup.warn(f"undo: a change was not recorded, and cannot be undone. {error}")
