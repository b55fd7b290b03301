"""What the `job` tool does."""

import asyncio
import os
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import replace

from piplug import PluginError, Session, ToolOutput
from piplug.agents import permit_shell
from piplug.git import changing_files
from piplug_jobs import keys, names, prompts
from piplug_jobs.delivery import checked
from piplug_jobs.jobs import Jobs
from piplug_jobs.supervisor import protocol
from piplug_jobs.supervisor.protocol import Report, Spec, Status

_MAX_PATTERN = 1_000
# Nobody pages, and a line must show when it is printed.
_ENVIRONMENT = {"PAGER": "cat", "GIT_PAGER": "cat", "PYTHONUNBUFFERED": "1"}
# Python's newer REPL indents what it is sent, and a shell would add it to the user's history.
_IN_TERMINAL = {"TERM": "xterm", "PYTHON_BASIC_REPL": "1", "HISTFILE": ""}


async def start(pi: Session, jobs: Jobs, wanted: Spec) -> ToolOutput:
    command = wanted.command
    if not command.strip():
        raise PluginError("Give the command to start.")
    _check_patterns(wanted.ready, wanted.watch)
    name = names.choose(wanted.name, command, jobs.table.of(pi))
    async with permit_shell(pi, command) as permit:
        owner = (pi.child.id, pi.child.name) if pi.child else ("", "")
        spec = replace(wanted, name=name, owner=owner[0], owner_name=owner[1], read_only=permit.read_only)
        spec = replace(spec, rewritten=permit.command != command)
        env = {**permit.env, **_ENVIRONMENT, **(_IN_TERMINAL if spec.tty else {})}
        await jobs.open(pi)
        job = await jobs.table.ask(protocol.Start(spec, jobs.limits, permit.argv, env, permit.cwd))
        with jobs.attending(pi, job):
            note = await _wait_for_ready(jobs, job) if spec.ready else ""
            report = await jobs.table.ask(protocol.Look(job.id, brief=True, output=bool(note)))
        report = replace(report, output=await permit.end(prompts.printed(report), ok=not report.status.code))
    after = prompts.after_start(report.status, is_worker=pi.is_child, has_user=pi.has_ui)
    return _output(report, note, after, prompts.READ_ONLY * spec.read_only)


async def _wait_for_ready(jobs: Jobs, job: Status) -> str:
    def is_over(now: Status) -> bool:
        return now.is_ready or not now.is_running or (now.has_news and now.idle == "prompt")

    seconds = jobs.settings.ready_seconds
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            return await _wait(jobs, job, is_over)
    return prompts.not_ready(seconds)


async def _wait(jobs: Jobs, job: Status, is_over: Callable[[Status], bool]) -> str:
    """Returns what to tell the model if a message from the user came first."""
    table = jobs.table
    await table.until(lambda: is_over(table.get(job.id)) or (jobs.user_wrote and not job.spec.owner))
    return "" if is_over(table.get(job.id)) else prompts.INTERRUPTED


async def output(pi: Session, jobs: Jobs, job: Status, pattern: str) -> ToolOutput:
    _check_patterns(pattern)
    request = protocol.Search(job.id, pattern) if pattern else protocol.Look(job.id, brief=False, output=True)
    report = await checked(pi, await jobs.table.ask(request))
    return _output(report, "" if report.output else "No line matches." if pattern else "No new output.")


async def wait(pi: Session, jobs: Jobs, job: Status) -> ToolOutput:
    """While the model waits, as while `bash` runs, what changes in the project is taken for its work."""
    may_write = job.is_running and not job.spec.read_only
    with jobs.attending(pi, job):
        await jobs.table.ask(protocol.Expect(job.id, is_waiting=True))
        try:
            async with changing_files(pi, f"job {job.spec.name}") if may_write else nullcontext():
                note = await _wait(jobs, job, lambda now: now.has_news or not now.is_running)
        finally:
            await jobs.table.ask(protocol.Expect(job.id, is_waiting=False))
        report = await jobs.table.ask(protocol.Look(job.id, brief=True))
    return _output(await checked(pi, report), note)


async def send(pi: Session, jobs: Jobs, job: Status, text: str) -> ToolOutput:
    from piplug_jobs import gating

    async def exchange() -> tuple[Report, str]:
        with jobs.attending(pi, job):
            is_done = await jobs.table.ask(protocol.Send(job.id, typed))
            report = await jobs.table.ask(protocol.Look(job.id, brief=False, output=True))
        if report.output or not report.status.is_running:
            return report, "" if is_done else prompts.UNANSWERED
        return report, f"It printed nothing. {prompts.NEEDS_TERMINAL * (not job.spec.tty)}".rstrip()

    typed = keys.typed(text)
    if gating.only_stops(typed):
        report, note = await exchange()
        return _output(await checked(pi, report), note)
    reader = await jobs.table.ask(protocol.Inspect(job.id))
    command = gating.as_command(typed, job.spec, reader, os.path.realpath(pi.cwd))
    async with permit_shell(pi, command) as permit:
        gating.check_permit(permit, command, job.spec)
        report, note = await exchange()
        return _output(replace(report, output=await permit.end(prompts.printed(report), ok=True)), note)


async def stop(pi: Session, jobs: Jobs, job: Status) -> ToolOutput:
    with jobs.attending(pi, job, continues=False):
        await jobs.table.ask(protocol.Stop(job.id, "model"))
        report = await jobs.table.ask(protocol.Look(job.id, brief=True, output=True))
    return _output(await checked(pi, report))


def _check_patterns(*patterns: str) -> None:
    if any(len(it) > _MAX_PATTERN for it in patterns):
        raise PluginError(f"A pattern is over the limit of {_MAX_PATTERN:,} characters.")


def _output(report: Report, *notes: str) -> ToolOutput:
    job = report.status
    has_failed = report.news.ended and bool(job.code) and not job.stopped_by
    return ToolOutput(prompts.result(report, *notes), is_error=has_failed)
