"""Several questions as one form with tabs or, outside the terminal, as one dialog after another."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from piplug._base.errors import PluginError
from piplug._base.text import one_line, plain
from piplug._wire import protocol
from piplug._wire.protocol.screen import FormAnswer, FormOption, FormQuestion
from piplug.views._display import Display

_OTHER = "Something else…"


@dataclass(frozen=True)
class Option:
    """One of the answers that a `Question` offers."""

    label: str
    description: str = ""


@dataclass(frozen=True)
class Question:
    """One tab of a form. The user can always type an answer that is not among the `options`."""

    text: str
    options: Sequence[str | Option] = ()
    _: KW_ONLY
    tab: str = ""
    """A word or two that name the tab; by default, its number."""
    multiple: bool = False


@dataclass(frozen=True)
class Answer:
    """The labels that the user chose, and what they typed. It is false if they skipped the question."""

    chosen: tuple[str, ...] = ()
    text: str = ""

    def __bool__(self) -> bool:
        return bool(self.chosen or self.text)

    def __str__(self) -> str:
        return ", ".join(filter(None, [*self.chosen, self.text]))


async def ask_in_form(display: Display, questions: Sequence[Question]) -> list[Answer] | None:
    if not questions:
        raise PluginError("A form needs at least one question.")
    offered = [[Option(it) if isinstance(it, str) else it for it in each.options] for each in questions]
    shown = [
        FormQuestion(
            tab=one_line(question.tab) or f"Question {number}",
            text=display.signed(question.text).strip(),
            options=[
                FormOption(label=one_line(it.label), description=one_line(it.description)) for it in options
            ],
            multiple=question.multiple,
        )
        for number, (question, options) in enumerate(zip(questions, offered, strict=True), 1)
    ]
    if display.in_terminal:
        answers = await display.connection.call(protocol.form, questions=shown)
    else:
        answers = await _ask_in_dialogs(display, shown)
    if answers is None:
        return None
    return [
        Answer(tuple(options[index].label for index in sorted(it["chosen"])), plain(it["text"]).strip())
        for options, it in zip(offered, answers, strict=True)
    ]


async def _ask_in_dialogs(display: Display, questions: list[FormQuestion]) -> list[FormAnswer] | None:
    answers = []
    for number, question in enumerate(questions, 1):
        place = f"({number}/{len(questions)}) " if len(questions) > 1 else ""
        if (answer := await _ask_one(display, place + question["text"], question)) is None:
            return None
        answers.append(answer)
    return answers


async def _ask_one(display: Display, title: str, question: FormQuestion) -> FormAnswer | None:
    """With multiple choice the list comes back after each choice, until the user picks Done."""
    call, options, multiple = display.connection.call, question["options"], question["multiple"]
    if not options:
        typed = await call(protocol.input, title=title, placeholder="Your answer")
        return None if typed is None else {"chosen": [], "text": typed}
    chosen: set[int] = set()
    text = ""
    while True:
        labels = [
            f"{index + 1}. {('[x] ' if index in chosen else '[ ] ') * multiple}"
            + " — ".join(filter(None, [it["label"], it["description"]]))
            for index, it in enumerate(options)
        ]
        other = f"{_OTHER} {one_line(text)}".strip()
        picked = await call(protocol.select, title=title, options=[*labels, other, *["Done"] * multiple])
        if picked is None:
            return None
        if picked in labels:
            chosen ^= {labels.index(picked)}
        elif picked == other:
            typed = await call(protocol.input, title=title, placeholder="Your answer")
            text = text if typed is None else typed.strip()
        elif picked != "Done":  # a client may let the user type into the list
            text = picked.strip()
        if picked == "Done" or (not multiple and (chosen or text)):
            return {"chosen": list(chosen), "text": text}
