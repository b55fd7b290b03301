"""Background commands that wake the model, and never outlive it."""

import asyncio
import sys
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from piplug import Plugin, PluginError, Session, ToolOutput
from piplug.events import (
    Input,
    KeepGoing,
    SessionShutdown,
    SessionStart,
    ToolExecutionEnd,
    ToolExecutionStart,
    TurnEnd,
)
from piplug_jobs import prompts, views
from piplug_jobs.records import Address, Running, Unwatched
from piplug_jobs.settings import JobSettings

if TYPE_CHECKING:
    from piplug_jobs.jobs import Jobs

_SECONDS_BEFORE_THE_HINT = 5


@dataclass
class _Opened:
    jobs: "Jobs | None" = None
    hints: dict[str, asyncio.Task[None]] = field(default_factory=dict)


plugin = Plugin("jobs")
settings = plugin.settings(JobSettings)
address = plugin.memory(Address)
running = plugin.entries(Running, "running")
notices = plugin.message(views.draw_notices, "notices")
unwatched = plugin.topic(Unwatched)
opened = plugin.state(_Opened)


# The model


@plugin.tool(
    description=prompts.DESCRIPTION,
    view=views.draw_call,
    contained=True,
    sequential=True,
    needs_builtin=["bash"],
    when=lambda _: sys.platform != "win32",
)
async def job(
    pi: Session,
    action: Literal["start", "output", "send", "wait", "stop", "list"],
    command: str = "",
    name: str = "",
    ready: Annotated[str, Field(description=prompts.READY)] = "",
    watch: Annotated[str, Field(description=prompts.WATCH)] = "",
    tty: Annotated[bool, Field(description=prompts.TTY)] = False,
    pattern: Annotated[str, Field(description=prompts.PATTERN)] = "",
    text: Annotated[str, Field(description=prompts.TEXT)] = "",
) -> ToolOutput | str:
    from piplug_jobs import actions, names
    from piplug_jobs.supervisor.protocol import Spec

    jobs = jobs_of(pi)
    if action == "start":
        return await actions.start(pi, jobs, Spec(name, command, ready=ready, watch=watch, tty=tty))
    if action == "list":
        return prompts.listing(jobs.table.of(pi))
    found = names.find(name, jobs.table.of(pi))
    match action:
        case "output":
            return await actions.output(pi, jobs, found, pattern)
        case "send":
            return await actions.send(pi, jobs, found, text or command)
        case "wait":
            return await actions.wait(pi, jobs, found)
        case "stop":
            return await actions.stop(pi, jobs, found)


@plugin.hook(enabled=False)
async def turn_ended(pi: Session, event: TurnEnd) -> KeepGoing | None:
    """After Escape, news joins the conversation but starts nothing."""
    jobs = jobs_of(pi)
    jobs.user_wrote = False
    wakes = event.outcome != "error" and await jobs.delivery.post(is_idle=False)
    return KeepGoing() if wakes and event.outcome == "completed" else None


# The user


@plugin.command("jobs")
async def jobs_command(pi: Session, args: str) -> None:
    """List the background jobs, or follow one by name."""
    from piplug_jobs import names
    from piplug_jobs.views import console

    table = jobs_of(pi).table
    if args:
        await console.show_log(pi, table, names.find(args, table.jobs, as_shown=True).id)
    else:
        await console.show_list(pi, table)


@jobs_command.subcommand
async def stop(pi: Session, args: str) -> None:
    """Stop a job, or all."""
    from piplug_jobs import names
    from piplug_jobs.supervisor.protocol import Stop

    table = jobs_of(pi).table
    chosen = table.jobs if args.lower() == "all" else [names.find(args, table.jobs, as_shown=True)]
    alive = [it for it in chosen if it.has_processes]
    await asyncio.gather(*(table.ask(Stop(it.id, "user")) for it in alive))
    await pi.ui.notify(f"Stopped {', '.join(map(names.shown, alive))}." if alive else "Nothing to stop.")


@jobs_command.subcommand
async def send(pi: Session, args: str) -> None:
    """Type a line into a job."""
    from piplug_jobs import keys, names
    from piplug_jobs.supervisor.protocol import Send

    name, _, text = args.partition(" ")
    if not text:
        raise PluginError("Give a job and a line, as in /jobs send server restart")
    table = jobs_of(pi).table
    await table.ask(Send(names.find(name, table.jobs, as_shown=True).id, keys.typed(text), by_user=True))


@plugin.shortcut(views.KEY)
async def move_bash(pi: Session) -> None:
    """Move the model's running bash command to the background."""
    await jobs_of(pi).move_bash()


@jobs_command.subcommand
async def background(pi: Session) -> None:
    """Move the model's running bash command to the background."""
    await move_bash(pi)


@jobs_command.completer
@stop.completer
@send.completer
async def job_names(pi: Session, typed: str) -> list[str]:
    from piplug_jobs import names

    return list({names.shown(it): None for it in jobs_of(pi).table.jobs if names.shown(it).startswith(typed)})


@plugin.hook(enabled=False, wait=True)
async def user_wrote(pi: Session, event: Input) -> None:
    """Since Pi waits, the first prompt of a resumed session also comes after the news of its lost jobs."""
    if event.streaming_behavior and event.source != "extension":
        jobs_of(pi).user_wrote = True
        jobs_of(pi).table.wake()


@plugin.hook(tools=["bash"], has_ui=True)
async def bash_began(pi: Session, event: ToolExecutionStart) -> None:
    async def hint() -> None:
        await asyncio.sleep(_SECONDS_BEFORE_THE_HINT)
        from piplug.agents import running_bash

        if await running_bash(pi) and any(it.name == "job" and it.active for it in await pi.tools()):
            await pi.ui.widget(views.hint(), key="hint")
            try:
                await asyncio.Event().wait()
            finally:
                pi.start_task(pi.ui.widget(None, key="hint"))

    if pi.mode != "tui":  # no hint is shown, so later calls need not come here
        await bash_began.switch(pi, False)
        await bash_ended.switch(pi, False)
    elif not pi.is_child:
        opened.get(pi).hints[event.tool_call_id] = pi.start_task(hint())


@plugin.hook(tools=["bash"], has_ui=True)
async def bash_ended(pi: Session, event: ToolExecutionEnd) -> None:
    if not pi.is_child and (hint := opened.get(pi).hints.pop(event.tool_call_id, None)):
        hint.cancel()


# The session


@plugin.hook(restores=True)
async def started(pi: Session, event: SessionStart) -> None:
    await jobs_of(pi).restore()


@plugin.hook(enabled=False, timeout=5)
async def ending(pi: Session, event: SessionShutdown) -> None:
    await jobs_of(pi).leave(returning=event.reason == "reload")


def jobs_of(pi: Session) -> "Jobs":
    from piplug_jobs.jobs import Declarations, Jobs

    state = opened.get(pi)
    if state.jobs is None:
        hooks = [turn_ended, user_wrote, ending]
        state.jobs = Jobs(pi.leader, Declarations(settings, address, running, notices, unwatched, hooks))
    return state.jobs
