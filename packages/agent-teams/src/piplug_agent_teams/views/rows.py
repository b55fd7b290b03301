"""How the tools and reports look in the transcript. Handles and generated ids are for the model only."""

from collections.abc import Mapping
from typing import Any

from piplug.views import Markdown, Row, Status, Styled, ToolRun, View
from piplug_agent_teams.board import is_generated, name_of
from piplug_agent_teams.notices import Notice, Reports
from piplug_agent_teams.texts import title_of
from piplug_agent_teams.views.patch import files_view
from piplug_agent_teams.views.words import changes_in_short, plain_word

_STATUS: dict[str, Status | None] = {
    **dict.fromkeys(["completed", "applied"], "success"),
    **dict.fromkeys(["elsewhere", "message", "question", "released", "superseded", "interrupted"], None),
    **dict.fromkeys(["discarded", "stopped"], "cancelled"),
}


def named_in(given: Mapping[str, Any]) -> str:
    """The worker or the item that a call is about."""
    for key in "subject", "id", "name", "session", "to", "role", "query":
        if (value := str(given.get(key) or "")) and not is_generated(value):
            return name_of(value) if value.startswith("session:") else value
    return ""


def _row(run: ToolRun, label: str, text: object = None) -> Row:
    """Only the first line of a result is for people."""
    whole = str(text or "")
    subject = " · ".join(filter(None, [named_in(run.input), title_of(whole)]))
    body = Markdown(whole) if whole.strip() != title_of(whole) else None
    return Row(subject, run.text.partition("\n")[0], body, label=label)


def draw_agent(run: ToolRun) -> Row:
    return _row(run, str(run.input.get("action") or "agent"), run.input.get("prompt"))


def draw_work(run: ToolRun) -> Row:
    return _row(run, f"work {run.input.get('action') or ''}", run.input.get("description"))


def draw_message(run: ToolRun) -> Row:
    return _row(run, "message", run.input.get("message"))


def _title(notice: Notice) -> str:
    return " · ".join(filter(None, [plain_word(notice.status), notice.subject]))


def _next_step(notice: Notice) -> str:
    name, changes = notice.worker, notice.changes
    if notice.status == "question":
        return f"The model answers it, or you can: @{name} your answer"
    said = [changes_in_short(changes)] if changes and notice.status != "elsewhere" else []
    if notice.work and (notice.status == "interrupted" or notice.status not in _STATUS):
        said.append(f"/agent-teams retry {name}")
    elif said and changes and changes.waiting:
        said.append(f"/agent-teams diff {name}")
    return " · ".join(said)


def _body(notice: Notice) -> list[View]:
    """A failure's reason goes first, since only the first lines show until the row is expanded."""
    by_user = notice.status in ("applied", "discarded")
    reason: list[View] = [Styled((notice.reason, "muted"))] if notice.reason and not by_user else []
    result: list[View] = [Markdown(notice.result)] if notice.result else []
    text = [*result, *reason] if notice.status == "completed" else [*reason, *result]
    return [*text, *(files_view(notice.changes) if notice.changes else ())]


def draw_reports(record: Reports) -> Row:
    notices = record.notices
    statuses = {_STATUS.get(it.status, "error") for it in notices}
    status: Status | None = "error" if "error" in statuses else statuses.pop() if len(statuses) == 1 else None
    if len(notices) == 1:
        (one,) = notices
        return Row(
            _title(one),
            _next_step(one),
            _body(one),
            preview=4,
            label=one.worker,
            status=status,
            seconds=one.seconds,
        )
    heads: list[View] = []
    bodies: list[View] = []
    for notice in notices:
        name, step = (notice.worker, "bold accent"), _next_step(notice)
        word = plain_word(notice.status)
        heads.append(
            Styled(name, f" {word}", (f" · {step or notice.subject}".rstrip(" ·"), "muted"), wrap=False)
        )
        if body := _body(notice):
            bodies += ["", Styled(name, (f" {notice.subject}", "muted")), *body]
    return Row(
        f"{len(notices)} reports",
        "",
        [*heads, *bodies],
        preview=min(len(heads), 6),
        label="team",
        status=status,
    )
