"""What the model reads."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from piplug import one_line

if TYPE_CHECKING:
    from piplug_jobs.supervisor.protocol import Match, Report, Status

DESCRIPTION = (
    "Background shell commands. start returns at once, and you are woken when the job ends: "
    "never poll, but end your turn or wait."
)
READY = "Regex; start returns when output matches"
WATCH = "Regex; matching lines wake you"
TTY = "For a REPL or debugger"
PATTERN = "Regex; output searches the log, else gives what is new"
TEXT = "A line to send, or keys like <ctrl+c>. Add <enter><enter> to end a REPL block"

INTERRUPTED = "The user has written, so the wait is over. The job goes on."
UNANSWERED = "No prompt has come back yet. wait returns when one does."
NEEDS_TERMINAL = "If it is a REPL, start it with tty."
READ_ONLY = "It runs read-only, as bash does at present."
_LEFT = "It left processes running, which stop ends."
_IDLE = {
    "": "",
    "prompt": "It seems to wait for input. Answer with send, or call wait if it does not.",
    "listening": "It keeps listening on a port, so it is taken for a server. Call wait if it is to end.",
    "silent": "It has done nothing for five minutes. Stop it, leave it, or call wait if it is to end.",
}


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h {minutes % 60}m"
    return f"{minutes}m {rest}s" if minutes else f"{rest}s"


def state(job: Status) -> str:
    if job.ended is None:
        return "ready" if job.is_ready else "running"
    if job.stopped_by:
        return "stopped by the user" if job.stopped_by == "user" else "stopped"
    how = "ended" if job.code is None else f"exited with code {job.code}"
    return f"{how} after {duration(job.ended - job.started)}"


def _groups(match: Match) -> str:
    return f"({', '.join(f'{name}={value}' for name, value in match.groups.items())})"


def _match(match: Match) -> str:
    return f"{match.line} {_groups(match)}" if match.groups else match.line


def printed(report: Report) -> str:
    """The job's own words: its output, and the matching lines that are not in that."""
    news, output = report.news, report.output
    lines = [output] * bool(output)
    if news.ready and news.ready.line not in output:
        lines.append(f"Ready at: {_match(news.ready)}")
    elif news.ready and news.ready.groups:
        lines.append(_groups(news.ready))
    if matches := [it for it in news.matches if it.groups or it.line not in output]:
        lines += ["Its watch matched:", *map(_match, matches)]
        lines += [f"and {news.more_matches:,} more lines"] * bool(news.more_matches)
    return "\n".join(lines)


def body(report: Report, *notes: str) -> str:
    job, log = report.status, report.log and f"[The whole log: {report.log}]"
    left = not job.is_running and job.has_processes and not job.stopped_by
    lines = [report.output, log, report.news.dropped, _IDLE[report.news.idle], _LEFT * left, *notes]
    return "\n".join(filter(None, lines))


def result(report: Report, *notes: str) -> str:
    return f"{report.status.spec.name}: {state(report.status)}\n{body(report, *notes)}".rstrip()


def notice(report: Report) -> str:
    return f"Job {result(report)}"


def after_start(job: Status, *, is_worker: bool, has_user: bool) -> str:
    if not job.is_running:
        return ""
    if is_worker:
        return "It ends when you do, so call wait if you need its result."
    if not job.awaited and not job.is_ready and not has_user:
        return "It ends with your last reply, so call wait if you need its result."
    return ""


def not_ready(seconds: float) -> str:
    return f"Nothing matched ready in {seconds:g}s. The job goes on, and you are woken if a line does."


def listing(jobs: Sequence[Status]) -> str:
    def line(job: Status) -> str:
        age = f" for {duration(time.time() - job.started)}" if job.is_running else ""
        return f"{job.spec.name}: {state(job)}{age}: {one_line(job.spec.command)[:100]}"

    return "\n".join(map(line, jobs)) or "There are no jobs."


def moved(name: str) -> str:
    return f"[The user moved this command to the background, as the job {name}. You are woken when it ends.]"


def lost(names: Sequence[str]) -> str:
    return f"These jobs no longer run, and their logs are gone: {', '.join(names)}. Start any that you need."
