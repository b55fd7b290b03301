"""The model's questions as a form takes them, and the record of what the user answered."""

import re
from collections.abc import Sequence
from typing import Literal, Self

from pydantic import BaseModel

from piplug import PluginError, one_line
from piplug.views import Answer, Option, Question

MAX_QUESTIONS = 4
MAX_OPTIONS = 9
MAX_CHARACTERS = 4_000
# The form has its own line for a free answer, and choosing the model's would tell it nothing.
_CATCH_ALL = re.compile(r"(other|something else)( ?\(.*\))?[.…]*", re.IGNORECASE)
_SEPARATOR = re.compile(r": | [—–] ")


# A docstring would be sent with every request.
class Asked(BaseModel):
    question: str
    header: str = ""
    options: list[str] = []
    multiple: bool = False


def read_options(written: Sequence[str]) -> list[Option]:
    """Split each into a label and a description, unless two would then have the same label."""
    texts = list(dict.fromkeys(filter(None, map(one_line, written))))
    options = [Option(*_SEPARATOR.split(text, maxsplit=1)) for text in texts]
    labels = [it.label for it in options]
    return [
        it if it.label and labels.count(it.label) == 1 else Option(text)
        for text, it in zip(texts, options, strict=True)
        if not _CATCH_ALL.fullmatch(it.label)
    ]


def form_questions(questions: Sequence[Asked]) -> list[Question]:
    if not 1 <= len(questions) <= MAX_QUESTIONS:
        raise PluginError(f"Give 1 to {MAX_QUESTIONS} questions, not {len(questions)}. Nothing was asked.")
    return [_form_question(number, asked) for number, asked in enumerate(questions, 1)]


def _form_question(number: int, asked: Asked) -> Question:
    if len(asked.question) + len(asked.header) + sum(map(len, asked.options)) > MAX_CHARACTERS:
        raise PluginError(
            f"Question {number} and its options are over {MAX_CHARACTERS:,} characters. Shorten them."
        )
    if not one_line(asked.question):
        raise PluginError(f"Question {number} has no text.")
    options = read_options(asked.options)
    if len(options) > MAX_OPTIONS:
        raise PluginError(f"Question {number} has {len(options)} options. Give at most {MAX_OPTIONS}.")
    return Question(asked.question.strip(), options, tab=asked.header, multiple=asked.multiple)


class Answered(BaseModel):
    question: str
    chosen: list[str] = []
    text: str = ""


class Outcome(BaseModel):
    """What the session stores with the tool's result."""

    version: Literal[1] = 1
    dismissed: bool
    answers: list[Answered]

    @classmethod
    def of(cls, questions: Sequence[Question], answers: Sequence[Answer] | None) -> Self:
        given = [
            Answered(question=question.text, chosen=list(answer.chosen), text=answer.text)
            for question, answer in zip(questions, answers or [Answer()] * len(questions), strict=True)
        ]
        return cls(dismissed=answers is None, answers=given)
