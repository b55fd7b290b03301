"""The texts for the model."""

from piplug import one_line
from piplug_ask_user.questions import Answered, Outcome

DISMISSED = (
    "The user closed the questions without answering. Do not ask them again or take that for a yes. "
    "If you cannot go on without the answers, stop and say what you need."
)


def report(outcome: Outcome) -> str:
    if outcome.dismissed:
        return DISMISSED
    return "\n".join(f"{one_line(it.question)}\n  {_answer(it)}" for it in outcome.answers)


def _answer(answered: Answered) -> str:
    said = [f"Chose: {label}" for label in answered.chosen]
    if answered.text:
        said.append(f"Wrote: {answered.text}")
    return "\n  ".join(said) or "Skipped."
