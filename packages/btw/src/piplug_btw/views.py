"""How turns and threads look."""

from collections.abc import Sequence

from piplug import counted, one_line
from piplug.views import Choice, Markdown, Row, Styled, View
from piplug_btw.threads import Handed, Thread, Turn, Use

MAX_QUESTION_SHOWN = 1_000
_IN_TITLE = 140
"""Two lines of a narrow terminal."""
_MARKS = {"running": ("… ", "accent"), "done": ("✓ ", "success"), "failed": ("✗ ", "error")}
_ENDINGS = {"cancelled": "Cancelled.", "length": "The answer was cut at the model's output limit."}


def draw_turn(turn: Turn) -> list[View]:
    question = turn.question[:MAX_QUESTION_SHOWN] + "…" * (len(turn.question) > MAX_QUESTION_SHOWN)
    return [Styled(("› ", "accent"), (question, "bold")), *_draw_answer(turn)]


def _draw_answer(turn: Turn) -> list[View]:
    return [*map(_draw_step, turn.steps), *_ending(turn)]


def _draw_step(step: str | Use) -> View:
    if isinstance(step, str):
        return Markdown(step)
    return Styled(_MARKS[step.status], (f"{step.tool} {step.subject}", "muted"), wrap=False)


def _ending(turn: Turn) -> list[View]:
    if turn.status == "running":
        return [] if turn.steps and isinstance(turn.steps[-1], str) else [Styled(("Working…", "muted"))]
    if turn.status == "error":
        return [Styled((turn.error or "It failed.", "error"))]
    if turn.status == "completed":
        return [] if turn.answer else [Styled(("The model gave no answer.", "warning"))]
    return [Styled((_ENDINGS[turn.status], "warning"))]


def draw_thread(thread: Thread) -> list[View]:
    return [part for turn in thread.turns for part in ("", *draw_turn(turn))][1:]


def title_of(thread: Thread) -> str:
    """The title does not scroll, so it holds the last question."""
    if not thread.turns:
        return "btw"
    question = one_line(thread.turns[-1].question[:MAX_QUESTION_SHOWN])
    return f"btw › {question[:_IN_TITLE]}{'…' * (len(question) > _IN_TITLE)}"


def draw_below_title(thread: Thread) -> list[View]:
    """A single question is not repeated, if the title has all of it."""
    if len(thread.turns) == 1 and title_of(thread).endswith(thread.turns[0].question):
        return _draw_answer(thread.turns[0])
    return draw_thread(thread)


def draw_with_totals(thread: Thread) -> list[View]:
    """For where there is no footer."""
    spent = totals(thread.turns)
    return [*draw_thread(thread), *(["", spent] if spent else [])]


def totals(turns: Sequence[Turn]) -> str:
    """In the notation of Pi's footer, where R is what was read from the cache."""
    counts = {
        "↑": sum(turn.input_tokens for turn in turns),
        "↓": sum(turn.output_tokens for turn in turns),
        "R": sum(turn.cached_tokens for turn in turns),
    }
    spent = [f"{sign}{_short(count)}" for sign, count in counts.items() if count]
    cost = [f"${sum(turn.cost for turn in turns):.4f}"] if spent else []
    model = next((turn.model for turn in reversed(turns) if turn.model), "")
    return " · ".join(filter(None, [" ".join(spent + cost), model]))


def _short(count: int) -> str:
    return f"{count / 1e6:.1f}M" if count >= 1e6 else f"{count / 1e3:.1f}k" if count >= 1e3 else str(count)


def as_choices(threads: Sequence[Thread]) -> list[Choice[Thread]]:
    return [
        Choice(one_line(thread.turns[0].question[:200]), thread, counted(len(thread.turns), "question"))
        for thread in threads
    ]


def draw_handed(record: Handed) -> Row:
    subject = f"{record.kind} · {record.question}"
    return Row(subject, record.note, Markdown(record.text), preview=4, label="btw")
