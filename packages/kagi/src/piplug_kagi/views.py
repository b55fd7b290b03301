"""How calls look: in the transcript, in the widget and in the permission dialog."""

import json
from collections.abc import Sequence

from pydantic import ValidationError

from piplug import counted, one_line
from piplug.views import Row, Styled, ToolRun, View
from piplug_kagi.records import Arguments, Call, Outcome

SEARCH, EXTRACT = TOOLS = ("kagi_search", "kagi_extract")
_WIDGET_LINES = 5


def search_row(run: ToolRun) -> Row:
    return _row(SEARCH, run.input, run.text, run.status, read_outcome(run.details))


def extract_row(run: ToolRun) -> Row:
    return _row(EXTRACT, run.input, run.text, run.status, read_outcome(run.details))


def call(record: Call) -> Row:
    """Sessions store the card under this function's name."""
    row = _row(record.tool, record.input, record.output, record.status, record.outcome)
    return Row(
        row.subject, row.summary, row.body, label=row.label, status=record.status, seconds=record.seconds
    )


def widget(calls: Sequence[tuple[str, Arguments]]) -> View | None:
    lines = [
        Styled((f"{_label(tool)} ", "accent"), (subject, "muted"), wrap=False)
        for tool, arguments in calls
        for subject in _subjects(arguments) or [""]
    ]
    if len(lines) > _WIDGET_LINES:
        shown = _WIDGET_LINES - 1
        lines[shown:] = [Styled((f"and {len(lines) - shown} more", "dim"))]
    return lines or None


def brief_widget(calls: Sequence[tuple[str, Arguments]]) -> View:
    subjects = ", ".join(subject for _, arguments in calls for subject in _subjects(arguments))
    return Styled(("Kagi ", "accent"), (subjects, "muted"), wrap=False)


def outgoing(calls: Sequence[tuple[str, Arguments]]) -> View:
    """All that the calls would send."""
    return [
        Styled(
            (f"{_label(tool)} ", "accent"), ", ".join(_subjects(arguments)), (_options(arguments), "muted")
        )
        for tool, arguments in calls
    ]


def read_outcome(details: object) -> Outcome:
    """A call that was blocked has no details, and another extension may have replaced them."""
    try:
        return Outcome.model_validate(details)
    except ValidationError:
        return Outcome()


def _row(tool: str, arguments: Arguments, output: str, status: str, outcome: Outcome) -> Row:
    subject = ", ".join(_subjects(arguments))
    if status == "pending":
        return Row(subject, label=_label(tool))
    body: list[View] = [
        Styled(("Input: ", "muted"), json.dumps(arguments, ensure_ascii=False)),
        *([Styled(("Trace: ", "muted"), outcome.trace)] if outcome.trace else []),
        "",
        Styled((output, "toolOutput")),
    ]
    summary = "" if status == "cancelled" else _summary(tool, output, outcome)
    return Row(subject, summary, body, label=_label(tool))


def _summary(tool: str, output: str, outcome: Outcome) -> str:
    if outcome.count is None:
        return next((line for line in output.split("\n") if line and not line.startswith("## ")), "")
    found = counted(outcome.count, "result" if tool == SEARCH else "page")
    return found + f", {outcome.failed} failed" * bool(outcome.failed) + ", from the cache" * outcome.cached


def _label(tool: str) -> str:
    return tool.replace("_", " ").capitalize()


def _subjects(arguments: Arguments) -> list[str]:
    """The arguments of a refused call may be of any shape."""
    given = arguments.get("query") or arguments.get("urls") or []
    return [one_line(str(subject)) for subject in (given if isinstance(given, list) else [given])]


def _options(arguments: Arguments) -> str:
    options = {name: value for name, value in arguments.items() if value and name not in ("query", "urls")}
    return "".join(f" {name}={json.dumps(value, ensure_ascii=False)}" for name, value in options.items())
