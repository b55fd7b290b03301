"""The question, as the user sees it."""

import difflib
import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Literal

from piplug import one_line
from piplug.views import Choice, Styled, View, as_text
from piplug_guard.concerns import Concern, Loss
from piplug_guard.settings import Rules

Answer = Literal["yes", "session", "always", "no", "explain"]
TOOL = "tool:"
"""Begins the subject that stands for every call of a tool."""
_FIRST_SCREEN = 6
"""The lines that a terminal of 24 has for a question, above its command."""
_MAX_DIFF_LINES = 2_000
_MAX_COMPARED_LINES = 5_000
_MAX_FILE_BYTES = 2_000_000
_COLOURS = {"+": "toolDiffAdded", "-": "toolDiffRemoved", "@": "dim"}


def question(concerns: Sequence[Concern], detail: View, *, is_one_call: bool = False) -> View:
    """Every concern is on the first screen, with as many losses as fit. The others follow below."""
    share = max((_FIRST_SCREEN - len(concerns)) // max(sum(bool(it.harm.losses) for it in concerns), 1), 1)
    first: list[View] = []
    below: list[View] = []
    for concern in concerns:
        losses = concern.harm.losses
        shown = share if len(losses) <= share else share - 1
        sentence = f"It {concern.harm.text}" if is_one_call and concern.call else concern.sentence
        first += [
            Styled((sentence + (":" if losses else "."), "warning")),
            *map(_loss, losses[:shown]),
        ]
        if losses[shown:]:
            rest = f"and {concern.rest(shown)}" if shown else concern.rest(0).removesuffix(" more")
            first.append(Styled((f"  {rest}, listed below", "muted")))
            below += ["", *map(_loss, losses[shown:])]
    return [detail, *first, *below] if is_one_call else [*first, detail, *below]


def _loss(loss: Loss) -> View:
    return Styled(f"  {one_line(loss.name)} ", (f"({one_line(loss.note)})", "muted"))


def answers(
    subjects: Sequence[str], concerns: Sequence[Concern], detail: View, *, is_one_call: bool = False
) -> list[Choice[Answer]]:
    """ "No" comes first, because the user may be about to press Enter on a message."""
    choices: list[Choice[Answer]] = [Choice("No", "no"), Choice("Yes", "yes")]
    if subjects:
        what = ", ".join(map(_subject, subjects))
        if is_one_call or what == one_line(as_text(detail).removeprefix("$ ")):
            what = "this exact command"
        elif [*subjects] == [it.call for it in concerns]:
            what = "each command named above" if subjects[1:] else "the command named above"
        choices += [
            Choice("Yes, for this session", "session", what),
            Choice("Always, in this project", "always", what),
        ]
    return [*choices, Choice("No, and tell the model why", "explain")]


def _subject(subject: str) -> str:
    return f"every {subject.removeprefix(TOOL)} call" if subject.startswith(TOOL) else one_line(subject)


def command(text: str) -> View:
    return Styled(("$ ", "dim"), text)


def summary(
    asks_always: bool, rules: Rules, session: Sequence[str], always: Sequence[str], copies: str | None
) -> str:
    asking = "every call that is not read-only" if asks_always else "destructive commands"
    lists = {"allow": rules.allow, "ask": rules.ask, "deny": rules.deny}
    lists |= {
        "Yes for this session": [*map(_subject, session)],
        "Always in this project": [*map(_subject, always)],
    }
    lines = [f"{kind}: {', '.join(items)}" for kind, items in lists.items() if items]
    lines += [f"Copies of what the model destroyed as its own are in {copies}"] if copies else []
    return "\n".join([f"Guard asks before {asking}.", *lines])


def copied(names: Sequence[str], folder: str) -> str:
    listed = ", ".join(map(one_line, names[:3])) + (f" and {len(names) - 3:,} more" if names[3:] else "")
    return f"Guard took {listed} for the model's work. If any was yours, there is a copy in {folder}"


def verdict(concerns: Sequence[Concern]) -> str:
    lines = [f"{'Refused' if it.kind == 'deny' else 'Asks'}: {it.reason}" for it in concerns]
    return "\n".join(lines) or "It would run without a question."


def arguments(given: Mapping[str, object]) -> View:
    return [
        f"{name}: {value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)}"
        for name, value in given.items()
    ]


def change(tool: str, given: Mapping[str, object], path: Path, name: str) -> View:
    """What an `edit` or a `write` would do to the file."""
    old, content, edits = _text_of(path), given.get("content"), given.get("edits")
    if tool == "write" and isinstance(content, str):
        note = (
            ""
            if old is not None
            else " (replaces a file that cannot be shown)"
            if path.exists()
            else " (new)"
        )
        pairs = [(old or "", _lf(content))]
    elif tool == "edit" and isinstance(edits, list) and all(isinstance(it, dict) for it in edits):
        note, pairs = "", [(_lf(str(it.get("oldText", ""))), _lf(str(it.get("newText", "")))) for it in edits]
        # Where Pi has to match loosely, the pieces are shown without the lines around them.
        if old is not None and all(before and old.count(before) == 1 for before, _ in pairs):
            new = old
            for start, before, after in sorted(((old.index(a), a, b) for a, b in pairs), reverse=True):
                new = new[:start] + after + new[start + len(before) :]
            pairs = [(old, new)]
    else:
        return arguments(given)
    lines = (line for before, after in pairs for line in _diff(before.splitlines(), after.splitlines()))
    shown: list[View] = [
        Styled((it, _COLOURS.get(it[:1], "toolDiffContext"))) for it in islice(lines, _MAX_DIFF_LINES)
    ]
    if rest := sum(1 for _ in lines):
        shown.append(Styled((f"… {rest:,} more lines", "dim")))
    return [Styled((name + note, "bold")), *(shown or ["No line changes."])]


def _diff(before: list[str], after: list[str]) -> Iterator[str]:
    if len(before) + len(after) > _MAX_COMPARED_LINES and len({*before} ^ {*after}) > _MAX_DIFF_LINES:
        # difflib's time grows with the length times the number of changes.
        yield from (sign + line for sign, lines in (("-", before), ("+", after)) for line in lines)
    else:
        yield from islice(difflib.unified_diff(before, after, lineterm="", n=2), 2, None)


def _text_of(path: Path) -> str | None:
    try:
        if not path.is_file() or path.stat().st_size > _MAX_FILE_BYTES:
            return None
        return path.read_text(encoding="utf-8-sig")
    except (OSError, ValueError):
        return None


def _lf(text: str) -> str:
    return text.replace("\r\n", "\n")
