"""What models are told. All of it follows the cached prefix, so each word is paid for in full."""

from collections.abc import Sequence

from piplug.messages import ImagePart
from piplug_btw.threads import Turn

Prompt = list[str | ImagePart]

SIDE = "Side question. Do not continue the work above. Only read, and answer briefly."
FORK = "This is a fork of the session. The original goes on with the work above: do not continue it unasked."
REFUSAL = "You are answering a side question, and may only read."
SUMMARISE = (
    "Summarise this side conversation for a coding agent that did not see it. Keep its findings, "
    "decisions, paths and names. Reply with the summary alone."
)


def transcript(turns: Sequence[Turn]) -> str:
    return "\n".join(
        f"<question>{turn.question}</question>\n<answer{_caveat(turn)}>{turn.answer}</answer>"
        for turn in turns
    )


def _caveat(turn: Turn) -> str:
    return "" if turn.status == "completed" else " unfinished"


def follow_up(turn: Turn) -> Prompt:
    return [turn.question, *turn.images]


def side_question(turn: Turn, earlier: Sequence[Turn]) -> Prompt:
    thread = [f"Earlier in this side thread:\n{transcript(earlier)}"] if earlier else []
    seen = [image for it in earlier for image in it.images]
    if seen and turn.images:
        thread.append(f"Of the attached images, this question is about the last {len(turn.images)}.")
    return ["\n\n".join([SIDE, *thread, turn.question]), *seen, *turn.images]


def handover(what: str, text: str, note: str) -> str:
    return (
        f"The user hands you {what} from a side conversation with another agent.\n\n{text}\n\n{note}".strip()
    )
