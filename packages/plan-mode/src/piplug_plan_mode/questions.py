"""Putting the model's question to the user."""

from piplug import PluginError, Session, one_line
from piplug.views import Question

MAX_OPTIONS = 9
MAX_CHARACTERS = 4_000


async def ask(pi: Session, question: str, options: list[str]) -> str | None:
    """The chosen option, or the user's own words. None if dismissed."""
    options = list(dict.fromkeys(filter(None, map(one_line, options))))
    if not question.strip() or not 2 <= len(options) <= MAX_OPTIONS:
        raise PluginError(f"Give a question and 2 to {MAX_OPTIONS} different options.")
    if len(question) + sum(map(len, options)) > MAX_CHARACTERS:
        raise PluginError(
            f"The question and its options are over the limit of {MAX_CHARACTERS:,} characters."
        )
    answers = await pi.ui.form(Question(question, options))
    return str(answers[0]) if answers and answers[0] else None
