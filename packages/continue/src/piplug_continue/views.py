"""The queue on screen."""

from piplug import one_line
from piplug.views import Choice, Styled, View
from piplug_continue.queue import Prompt, Queue

_LONGEST = 200


def widget(queue: Queue, *, held: bool, asked: bool) -> View | None:
    if not queue.prompts:
        return Styled(("Queue ", "accent"), ("held: /queue resume", "warning")) if held else None
    state = ("held: /queue resume · ", "warning") if held else ("after your answer · " * asked, "muted")
    next_up = one_line(queue.prompts[0].text)[:_LONGEST]
    return Styled(
        ("Queue ", "accent"), (f"{len(queue.prompts)} · ", "muted"), state, f"next: {next_up}", wrap=False
    )


def choices(queue: Queue) -> list[Choice[Prompt]]:
    return [
        Choice(f"{place}. {one_line(it.text)[:_LONGEST]}", it) for place, it in enumerate(queue.prompts, 1)
    ]


def listing(queue: Queue, *, held: bool) -> str:
    if not queue.prompts:
        return "The queue is empty. /queue <prompt> adds one."
    return "\n".join([*(it.label for it in choices(queue)), *["Held. /queue resume goes on."] * held])
