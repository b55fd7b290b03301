"""Whether a model that has ended its turn should have gone on."""

import re
from collections.abc import Sequence

from piplug.messages import AssistantMessage, Message, UserMessage

_QUESTION = re.compile(r"[?\uff1f\u061f][\s*_`\"')]*$")
_OPTION = re.compile(r"\s*(?:[-*+•]|\**\w[.)])\**\s")


def _asks(text: str) -> bool:
    """It ends in a question, or in a question and a list of answers to choose from."""
    for line in reversed(text.strip().splitlines()):
        if _QUESTION.search(line):
            return True
        if line.strip() and not _OPTION.match(line):
            return False
    return False


def stopped_short(turn: Sequence[Message]) -> bool:
    """`turn` is the user's last message and the replies since."""
    replies = [it for it in turn if isinstance(it, AssistantMessage)]
    # A tool that ends the run, as for the review of a plan, means the user to go next. So does a question.
    if not replies or replies[-1].stop_reason != "stop" or _asks(replies[-1].text):
        return False
    aside = any(isinstance(it, UserMessage) and _asks(it.text) for it in turn)
    return not aside or any(call.name == "todo" for it in replies for call in it.calls)
