"""`/jobs`: the list, and one job's log."""

import asyncio
import time
from contextlib import suppress

from piplug import PluginError, Session, one_line
from piplug.views import Choice, Chosen, Entered, Pane, Pressed
from piplug_jobs import keys, names, prompts
from piplug_jobs.supervisor.protocol import Send, Status, Stop, Tail
from piplug_jobs.table import Table

_STOP, _INTERRUPT = "ctrl+x", "ctrl+c"
_LINES = 300
_LINES_IN_A_NOTICE = 40
_FRAME = 0.1


def _in_order(table: Table) -> list[Status]:
    return sorted(table.jobs, key=lambda it: (not it.is_running, -it.id))


def _state(job: Status) -> str:
    if job.is_running:
        return f"{prompts.state(job)} for {prompts.duration(time.time() - job.started)}"
    left = ", left processes running" * job.has_processes
    return f"{'stopped' if job.stopped_by else prompts.state(job)}{left}"


def _description(job: Status) -> str:
    return f"{_state(job)} · {one_line(job.spec.command)[:200]}"


async def show_list(pi: Session, table: Table) -> None:
    if not table.jobs:
        await pi.ui.notify("There are no jobs. Ask the model to run something in the background.")
    elif pi.mode != "tui":
        await pi.ui.notify("\n".join(f"{names.shown(it)}: {_description(it)}" for it in _in_order(table)))
    else:
        while (id := await _choose(pi, table)) is not None:
            await show_log(pi, table, id)


async def _choose(pi: Session, table: Table) -> int | None:
    order = [it.id for it in _in_order(table)]

    async def refresh(pane: Pane) -> None:
        while True:
            # A job keeps its place, so that a key meant for one never reaches another.
            jobs = {it.id: it for it in table.jobs}
            order.extend(id for id in jobs if id not in order)
            listed = [jobs[id] for id in order if id in jobs]
            await pane.show(choices=[Choice(names.shown(it), it.id, _description(it)) for it in listed])
            with suppress(TimeoutError):
                async with asyncio.timeout(1):
                    await table.changed()

    async with pi.ui.pane("Jobs", keys={_STOP: "stop"}) as pane:
        refreshing = pi.start_task(refresh(pane))
        try:
            async for action in pane:
                match action:
                    case Chosen(id):
                        return int(id)
                    case Pressed(_, int(id)):
                        pi.start_task(table.ask(Stop(id, "user")))
        finally:
            refreshing.cancel()
    return None


async def show_log(pi: Session, table: Table, id: int) -> None:
    if pi.mode != "tui":
        _, text = await table.ask(Tail(id, _LINES_IN_A_NOTICE))
        await pi.ui.notify(f"{names.shown(table.get(id))}: {_description(table.get(id))}\n{text}".rstrip())
        return

    async def follow(pane: Pane) -> None:
        shown = -1
        while True:
            version, text = await table.ask(Tail(id, _LINES, shown))
            job = table.get(id)
            await pane.show(
                (text or "No output yet.") if version != shown else None,
                title=f"{names.shown(job)} · {_description(job)}",
                prompt=None if job.is_running else False,
                keys=None if job.has_processes else {},
                scroll="end" if shown < 0 else None,
            )
            shown = version
            await asyncio.sleep(_FRAME)

    hints = {_INTERRUPT: "interrupt", _STOP: "stop"}
    async with pi.ui.pane(names.shown(table.get(id)), prompt="Type a line for the job", keys=hints) as pane:
        following = pi.start_task(follow(pane))
        try:
            async for action in pane:
                try:
                    match action:
                        case Entered(text):
                            await table.ask(Send(id, keys.typed(text or "\n"), by_user=True))
                        case Pressed(key) if key == _INTERRUPT:
                            await table.ask(Send(id, "\x03", by_user=True))
                        case Pressed():
                            pi.start_task(table.ask(Stop(id, "user")))
                except PluginError as error:
                    await pane.show(footer=str(error))
        finally:
            following.cancel()
