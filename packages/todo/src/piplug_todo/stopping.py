"""Whether a model that has ended its turn should have gone on."""

from collections.abc import Sequence

from piplug.messages import AssistantMessage, Message, UserMessage


def stopped_short(turn: Sequence[Message]) -> bool:
    """`turn` is the user's last message and the replies since."""
    replies = [it for it in turn if isinstance(it, AssistantMessage)]
    # A tool that ends the run, as for the review of a plan, means the user to go next. So does a question.
    if not replies or replies[-1].stop_reason != "stop" or replies[-1].is_question:
        return False
    aside = any(isinstance(it, UserMessage) and it.is_question for it in turn)
    return not aside or any(call.name == "todo" for it in replies for call in it.calls)
