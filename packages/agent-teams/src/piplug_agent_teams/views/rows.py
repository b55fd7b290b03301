"""How the tools and reports look in the transcript. Handles and generated ids are for the model only."""

from piplug.views import Markdown, Row, Status, Styled, ToolRun, View
from piplug_agent_teams.notices import Notice, Reports
from piplug_agent_teams.texts import title_of

_STATUS: dict[str, Status | None] = {
    "completed": "success",
    "applied": "success",
    "elsewhere": None,
    "message": None,
    "question": None,
    **dict.fromkeys(["discarded", "stopped", "released", "superseded", "interrupted"], "cancelled"),
}


def _given(run: ToolRun, *keys: str) -> str:
    return next((str(run.input[key]) for key in keys if run.input.get(key)), "")


def _row(run: ToolRun, label: str, subject: str, detail: str) -> Row:
    """Only the first line of a result is for people."""
    return Row(subject, run.text.partition("\n")[0], Markdown(detail) if detail else None, label=label)


def draw_agent(run: ToolRun) -> Row:
    prompt = str(run.input.get("prompt") or "")
    subject = " · ".join(filter(None, [_given(run, "name", "session"), title_of(prompt)]))
    return _row(run, _given(run, "action") or "agent", subject, "" if title_of(prompt) == prompt else prompt)


def draw_work(run: ToolRun) -> Row:
    return _row(
        run, f"work {_given(run, 'action')}", _given(run, "subject", "id"), _given(run, "description")
    )


def draw_message(run: ToolRun) -> Row:
    message = str(run.input.get("message") or "")
    subject = f"{_given(run, 'to')} · {title_of(message)}"
    return _row(run, "message", subject, "" if title_of(message) == message else message)


def _parts(notice: Notice) -> tuple[str, str]:
    """Its title and its text."""
    files = ", ".join(it.path for it in notice.changes.files) if notice.changes else ""
    text = "\n\n".join(filter(None, [notice.reason, files and f"Changed: {files}", notice.result]))
    return " · ".join(filter(None, [notice.status, notice.subject])), text


def draw_reports(record: Reports) -> Row:
    notices = record.notices
    statuses = {_STATUS.get(it.status, "error") for it in notices}
    status: Status | None = "error" if "error" in statuses else statuses.pop() if len(statuses) == 1 else None
    if len(notices) == 1:
        (notice,), (title, text) = notices, _parts(notices[0])
        return Row(
            title, body=Markdown(text), preview=4, label=notice.worker, status=status, seconds=notice.seconds
        )
    body: list[View] = []
    for notice in notices:
        title, text = _parts(notice)
        body += [Styled((notice.worker, "bold accent"), (f" {title}", "muted")), Markdown(text)]
    summary = ", ".join(f"{it.worker} {it.status}" for it in notices)
    return Row(f"{len(notices)} reports", summary, body, label="team", status=status)
