"""The list of sessions and its preview, the bars of `/usage`, and the tool's row."""

import re
import time
from dataclasses import astuple, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from piplug import counted, one_line
from piplug.views import Choice, Row, Styled, ToolRun, View

if TYPE_CHECKING:
    from piplug_sessions.browsing import Listed
    from piplug_sessions.entries import Passage
    from piplug_sessions.usage import Report, Spent

_SPEAKERS = {"user": "you", "assistant": "model", "call": "tool", "result": "output"}
_WRITTEN_IN_MARKDOWN = ("user", "assistant", "summary", "note")
_MARKUP = re.compile(
    r"(?m)^[ \t]{0,12}(?P<fence>```++|~~~++)[^`\n]*+\n(?P<block>(?s:.*?))(?:^[ \t]{0,12}(?P=fence)|\Z)"
    r"|(?<!`)(?P<ticks>`{1,3})(?!`)(?P<code>.{1,500}?)(?<!`)(?P=ticks)(?!`)"
    r"|(?<![\w*/])(?P<stars>\*{1,3})(?P<stressed>[\w`\[][^*\n]{0,500})(?<![\s/])(?P=stars)(?![\w*/])"
    r"|(?<![\w\]])\[(?P<label>[^\[\]\n]{1,200})\](?=\([^\s)]{1,500}\))"
    r"|^#{1,6} |^\|[-:| ]+$"
)
_TITLE = 44
_EXCERPT = 280
_LABEL, _BAR = 26, 20
_MOST_BARS = 12


def draw_call(run: ToolRun) -> Row:
    subject = " ".join(str(run.input.get(it) or "") for it in ("session", "query"))
    summary, _, rest = run.text.partition("\n")
    return Row(subject, summary, rest)


def list_title(project: Path | None, percent: int | None) -> str:
    scope = f"Sessions of {project.name}" if project else "Sessions of all projects"
    return scope if percent is None else f"{scope} · indexing, {percent}%"


def nothing(words: str, percent: int | None = None) -> str:
    if percent is not None:
        return "Nothing so far. The sessions are still being read."
    return "No session has those words." if words.strip() else "There is no other session yet."


def draw_choice(listed: "Listed") -> "Choice[Listed]":
    found = listed.found
    title = _fitted(f"{'● ' * bool(listed.running)}{without_markup(found.title)}", _TITLE)
    facts = [_age(found.modified), Path(found.project).name, "fork" * found.is_fork]
    return Choice(title, listed, _activity(listed) or " · ".join(filter(None, facts)))


def list_line(listed: "Listed") -> str:
    choice = draw_choice(listed)
    return f"{choice.label.strip()} · {choice.description}"


def draw_preview(listed: "Listed", passages: "list[Passage]") -> View:
    from piplug.search import excerpt, find_matches

    found = listed.found
    when = f"{datetime.fromtimestamp(found.modified):%Y-%m-%d %H:%M}"
    turn = f"turn {passages[0].turn} of {found.turns}" if found.chunk and passages else ""
    facts = [when, turn or counted(found.turns, "turn"), found.short_id, _home(found.cwd)]
    lines: list[View] = [Styled((one_line(" · ".join(filter(None, facts))), "muted"), wrap=False)]
    if activity := _activity(listed):
        lines.append(Styled((f"● {activity}", "success"), wrap=False))
    for passage in passages:
        text = one_line(excerpt(_prose(passage), listed.words, _EXCERPT))
        pieces: list[str | tuple[str, str]] = [(f"{_SPEAKERS.get(passage.role, passage.role)}: ", "accent")]
        position = 0
        for start, end in find_matches(text, listed.words):
            pieces += [text[position:start], (text[start:end], "bold warning")]
            position = end
        lines.append(Styled(*pieces, text[position:]))
    return lines


def draw_usage(report: "Report") -> View:
    period = {None: "All time", 1: "Today"}.get(report.days, f"The last {report.days} days")
    total, extra = report.total, report.extra
    if not total.requests:
        return f"{period}: nothing was spent."
    summary = f"${total.cost:,.2f} · {_short(total.tokens)} tokens · {total.cache_hits:.0%} cache hits"
    kinds = {"in": total.input, "out": total.output, "cache read": total.cache_read}
    detail = " · ".join(
        f"{_short(n)} {name}" for name, n in {**kinds, "cache write": total.cache_write}.items()
    )
    lines: list[View] = [Styled((f"{period}: {summary}", "bold")), Styled((detail, "muted"))]
    if extra.requests:
        share = f"Of that, workers and plugins: ${extra.cost:,.2f} · {_short(extra.tokens)} tokens"
        lines.append(Styled((share, "muted")))
    by_cost = total.cost > 0
    days = sorted(report.by_day.items(), reverse=True)
    projects = [(_home(name) or "(unknown)", it) for name, it in _largest(report.by_project)]
    for title, rows in ("Day", days), ("Project", projects), ("Model", _largest(report.by_model)):
        head = f"{title:<{_LABEL}} {'by cost' if by_cost else 'by tokens':<{_BAR}}"
        lines += [" ", Styled((f"{head} {'cost':>10} {'tokens':>7} {'cached':>6}", "muted"), wrap=False)]
        lines += _bars(rows, by_cost)
    return lines


def _largest(sums: "dict[str, Spent]") -> "list[tuple[str, Spent]]":
    rows = sorted(sums.items(), key=lambda it: (it[1].cost, it[1].tokens), reverse=True)
    if len(rows) <= _MOST_BARS + 1:
        return rows
    rest = replace(rows[_MOST_BARS][1])
    for _, spent in rows[_MOST_BARS + 1 :]:
        rest.add(list(astuple(spent)))
    return [*rows[:_MOST_BARS], (f"{len(rows) - _MOST_BARS} others", rest)]


def _bars(rows: "list[tuple[str, Spent]]", by_cost: bool) -> list[View]:
    sizes = [it.cost if by_cost else it.tokens for _, it in rows]
    lines: list[View] = []
    for (name, it), size in zip(rows, sizes, strict=True):
        whole, part = divmod(max(round(8 * _BAR * size / (max(sizes) or 1)), size > 0), 8)
        bar = ("█" * whole + " ▏▎▍▌▋▊▉"[part]).strip().ljust(_BAR)
        label = _fitted(one_line(name)[::-1], _LABEL).strip()[::-1]  # the end of a path or a model says most
        figures = f" {f'${it.cost:,.2f}':>10} {_short(it.tokens):>7} {it.cache_hits:>6.0%}"
        lines.append(Styled(f"{_fitted(label, _LABEL)} ", (bar, "accent"), figures, wrap=False))
    return lines


def _activity(listed: "Listed") -> str:
    if not listed.running:
        return ""
    latest = listed.latest and one_line(_prose(listed.latest)[:200])[:80]
    return f"{listed.running.state}: {latest}" if latest else listed.running.state


def _prose(passage: "Passage") -> str:
    return without_markup(passage.text) if passage.role in _WRITTEN_IN_MARKDOWN else passage.text


def without_markup(text: str) -> str:
    """Markdown as it reads, for an excerpt on one line. What is in code stays as it is."""

    def inner(it: re.Match[str]) -> str:
        if it["label"]:
            return f"{without_markup(it['label'])} "
        return it["block"] or it["code"] or without_markup(it["stressed"] or "")

    return _MARKUP.sub(inner, text)


def _fitted(text: str, columns: int) -> str:
    from rich.cells import cell_len, set_cell_size

    return (
        set_cell_size(text, columns) if cell_len(text) <= columns else f"{set_cell_size(text, columns - 1)}…"
    )


def _home(folder: str) -> str:
    path = Path(folder)
    return str("~" / path.relative_to(Path.home())) if path.is_relative_to(Path.home()) else folder


def _short(number: int) -> str:
    for size, unit in (1e9, "G"), (1e6, "M"), (1e3, "k"):
        if number >= size:
            return f"{number / size:.1f}{unit}"
    return str(number)


def _age(moment: float) -> str:
    seconds = time.time() - moment
    for size, unit in (365 * 86_400, "y"), (86_400, "d"), (3_600, "h"), (60, "min"):
        if seconds >= size:
            return f"{seconds // size:.0f} {unit} ago"
    return "just now"
