"""Everything that is drawn: rows for changes and recalls, the browser's list, and diffs."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from piplug import one_line
from piplug.views import Choice, Row, Styled, ToolRun, View
from piplug_memory.history import FileEdit
from piplug_memory.memories import Change, Memory, split_header
from piplug_memory.prompts import FORGOTTEN
from piplug_memory.recall import lines_in

_PREVIEW = 6
_SOURCES = {
    "user": "yours",
    "learned": "learned from you",
    "model": "the model's note",
    "imported": "imported note",
}
_SCOPES = {"user": "every project", "project": "this project", "shared": "shared"}


class Report(BaseModel, defer_build=True):
    """A row about some memories, with one line for each."""

    version: Literal[1] = 1
    title: str
    lines: list[str] = []
    hint: str = ""


def draw_report(record: Report) -> Row:
    subject = " · ".join(filter(None, [record.title, record.hint]))
    body = [Styled((it, "muted")) for it in record.lines]
    return Row(subject, body=body, preview=_PREVIEW, label="memory")


def draw_recall(record: Report) -> Row:
    return Row(record.title, body=[Styled((it, "muted")) for it in record.lines], label="memory")


def draw_call(run: ToolRun) -> Row:
    action, details = str(run.input.get("action", "")), run.details or {}
    if run.status != "success":
        return Row(action, body=run.text, preview=3)
    if action == "search":
        return Row(f"search {run.input.get('query') or ''}", f"{details.get('found', 0)} found", run.text)
    lines = [
        f"{mark} {one_line(str(text))}"
        for mark, text in [("-", details.get("was")), ("+", run.input.get("text"))]
        if text
    ]
    return Row(
        run.text.partition("\n")[0].rstrip("."),
        body=[Styled((it, "muted")) for it in lines],
        preview=_PREVIEW,
    )


def recall_report(lines: Sequence[str]) -> Report:
    ids: dict[str, list[str]] = {}
    for id, line in lines_in("\n".join(lines)).items():
        ids.setdefault("withdrew" if line.endswith(FORGOTTEN) else "recalled", []).append(id)
    title = "; ".join(f"{verb} {', '.join(named)}" for verb, named in ids.items())
    return Report(title=title, lines=[it.removeprefix("- ") for it in lines])


def change_report(title: str, changes: Iterable[Change], hint: str = "/memory undo takes it back") -> Report:
    return Report(title=title, lines=[change_line(it) for it in changes], hint=hint)


def lesson_reports(made: Sequence[Change], proposed: Sequence[Change]) -> list[Report]:
    reports = change_report("learned", made), change_report("proposes", proposed, "/memory review decides")
    return [it for it in reports if it.lines]


def change_line(change: Change) -> str:
    new = change.new
    was = "; ".join(_short(it.text, 60) for it in change.old if not new or it.text != new.text)
    if not new:
        return f"- {was}"
    where = [_SCOPES[new.scope]] * (new.scope != "project") + _marks(new) + [f"replaces: {was}"] * bool(was)
    return f"+ {_short(new.text, 500)}" + f" ({'; '.join(where)})" * bool(where)


def undo_report(undone: Sequence[FileEdit], left: Sequence[FileEdit]) -> Report:
    lines = [
        f"+ {_text_of(it.before)}" if it.before is not None else f"- {_text_of(it.after)}" for it in undone
    ]
    for edit in left:
        earlier = f" Before, it said: {split_header(edit.before)[1]}" if edit.before else ""
        lines.append(f"{edit.file} has changed since, so it stays.{earlier}")
    return Report(title="took back the last change" if undone else "took nothing back", lines=lines)


def diff(changes: Iterable[Change]) -> View:
    lines: list[Styled | str] = []
    for change in changes:
        lines += [
            Styled((f"- {one_line(it.text)}", "error"), (f"  {_facts(it)}", "dim")) for it in change.old
        ]
        if new := change.new:
            lines.append(Styled((f"+ {one_line(new.text)}", "success"), (f"  {_facts(new)}", "dim")))
        lines.append("")
    return lines[:-1]


def proposal(change: Change, quote: str) -> View:
    return [Styled(("You said: ", "dim"), (one_line(quote), "muted")), "", diff([change])]


def choices(memories: Iterable[Memory]) -> list[Choice[Memory]]:
    return [Choice(_short(it.text, 200), it) for it in memories]


def preview(memory: Memory, path: Path) -> View:
    day = datetime.fromtimestamp(memory.time).date()
    place = str(path).replace(str(Path.home()), "~", 1)
    return [
        memory.text,
        Styled((f"{memory.id} · {_facts(memory)} · {day}", "muted")),
        Styled((place, "dim"), wrap=False),
    ]


def listing(memories: Sequence[Memory], limit: int = 50) -> str:
    lines = [f"[{it.id}] {_short(it.text, 300)} ({_facts(it)})" for it in memories[:limit]]
    return "\n".join(lines + [f"and {len(memories) - limit:,} more"] * (len(memories) > limit))


def _facts(memory: Memory) -> str:
    return " · ".join([_SCOPES[memory.scope], _SOURCES[memory.source], *_marks(memory)])


def _marks(memory: Memory) -> list[str]:
    return [f"for {kind} {pattern}" for kind, pattern in memory.triggers] + ["pinned"] * memory.pinned


def _text_of(content: str | None) -> str:
    return _short(split_header(content or "")[1], 200)


def _short(text: str, limit: int) -> str:
    text = re.sub(r"^#+ ", "", one_line(text[: limit * 4]))
    return text if len(text) <= limit else f"{text[: limit - 1]}…"
