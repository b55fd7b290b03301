"""Jobs on screen: the row above the editor, and the rows of the transcript."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from piplug import one_line
from piplug.views import Row, Strip, Styled, ToolRun, View
from piplug_jobs.records import Notices

if TYPE_CHECKING:
    from piplug_jobs.supervisor.protocol import Status

KEY = "ctrl+alt+b"
_NAMED = 6
_PREVIEW = 4
Item = tuple[str, str]


def row_items(jobs: "Sequence[Status]") -> list[Item]:
    """Each running job's name, and a word on its state."""
    from piplug_jobs.names import shown

    def word(job: "Status") -> str:
        if not job.is_running:
            return "left running"
        return "ready" if job.is_ready else {"prompt": "waiting", "listening": "ready"}.get(job.idle, "")

    return [(shown(it), word(it)) for it in jobs if it.is_running or it.has_processes]


def widget(items: list[Item]) -> View | None:
    if not items:
        return None
    head = Styled((f"{len(items)} {'job' if len(items) == 1 else 'jobs'}", "accent"))
    jobs = [
        Styled(("● ", "success" if word == "ready" else "warning"), name, (word and f" {word}", "muted"))
        for name, word in items[-_NAMED:]
    ]
    ranked = [(job, rank) for rank, job in enumerate(jobs)]
    return Strip((head, _NAMED + 1), *ranked, (Styled(("/jobs", "dim")), _NAMED), separator=Styled("  "))


def hint() -> View:
    return Styled((KEY, "dim"), (" moves this command to the background", "muted"), wrap=False)


def draw_call(run: ToolRun) -> Row:
    given = {key: one_line(str(value)) for key, value in run.input.items() if value}
    detail = given.get("command") or given.get("text") or given.get("pattern")
    subject = " ".join(filter(None, [given.get("action"), given.get("name"), detail and f"· {detail}"]))
    if given.get("action") == "list":
        return Row(subject, body=run.text, preview=_PREVIEW)
    first, _, rest = run.text.partition("\n")
    if run.status == "error" and not rest:
        return Row(subject, body=first, preview=_PREVIEW)
    return Row(subject, first.removeprefix(f"{given.get('name')}: "), rest, preview=_PREVIEW)


def draw_notices(record: Notices) -> Row:
    outcomes = {it.outcome for it in record.notices}
    parts: list[View] = []
    for it in record.notices:
        parts += [Styled((f"{it.name} ", "bold"), it.state)] * (len(record.notices) > 1)
        parts += [it.text] * bool(it.text)
    first, *others = record.notices
    return Row(
        ", ".join(it.name for it in record.notices) if others else f"{first.name} · {first.state}",
        body=parts,
        preview=2 * _PREVIEW,
        label="jobs" if others else "job",
        status="error" if "error" in outcomes else "success",
    )
