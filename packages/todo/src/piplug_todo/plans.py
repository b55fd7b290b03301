"""The steps of a plan that is written in Markdown."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from textwrap import dedent
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token

from piplug import one_line, plain
from piplug_todo.items import MAX_CHARACTERS

# Titles of the sections that hold the steps, the surest first, and of those that never do.
_STEP_TITLES = r"(?:implementation |proposed )?(?:steps|tasks)", r"implementation|(?:implementation )?plan"
_OTHER_TITLES = (
    r"context|background|summary|overview|(?:non-)?goals?|assumptions|(?:open )?questions|risks"
    r"|alternatives(?: considered)?|out of scope|notes|references"
)
_STEP_NUMBER = re.compile(r"(?i)(?:(?:step|phase) \d+[.:)]?|\d+[.)]) (?:[-–—] )?")
_BELOW_HEADINGS = 7

Kind = Literal["heading", "numbered heading", "numbered", "checkbox", "bullet"]
_SURE_KINDS: tuple[Kind, ...] = "numbered heading", "numbered", "checkbox"


@dataclass(frozen=True)
class Line:
    """A heading, or an item of an outermost list."""

    kind: Kind
    text: str
    level: int | None = None
    """Of a heading."""


def steps_of(plan: str) -> list[str]:
    """Plain bullets count only under a heading such as "Steps": elsewhere they are files or remarks."""
    lines = list(_outline(plan))
    # The first heading names the whole plan, so "# Plan" or "# Summary" there is no section.
    if lines and lines[0].level == 1 and not _is_titled(lines[0].text, _STEP_TITLES[0]):
        del lines[0]
    searches: list[tuple[Kind, Sequence[Line]]] = [
        (kind, lines[section.start + 1 : section.stop])
        for titles in _STEP_TITLES
        for section in _sections(lines, titles)
        for kind in (*_SURE_KINDS, "bullet")
    ]
    skipped = {index for section in _sections(lines, _OTHER_TITLES) for index in section}
    rest = [line for index, line in enumerate(lines) if index not in skipped]
    searches += [(kind, rest) for kind in _SURE_KINDS]
    for kind, among in searches:
        if steps := [_shortened(line.text) for line in among if line.kind == kind and line.text]:
            return steps
    return []


def _outline(plan: str) -> Iterator[Line]:
    # Markdown knows no list or heading after a no-break space, which pasted text often has.
    source = plain("\n".join(plan.removeprefix("\ufeff").splitlines())).replace("\xa0", " ")
    parser, tokens = MarkdownIt(), []
    for token in parser.parse(source):
        # Markdown takes a list that is indented by four spaces for code.
        inner = parser.parse(dedent(token.content)) if token.type == "code_block" and not token.level else []
        tokens += inner if inner and inner[0].type.endswith("list_open") else [token]
    for index, token in enumerate(tokens):
        if token.type != "inline":
            continue
        block, outer, text = tokens[index - 1], tokens[index - 2], _text_of(token)
        if block.type == "heading_open" and block.level == 0:
            number = _STEP_NUMBER.match(text)
            kind: Kind = "numbered heading" if number else "heading"
            yield Line(kind, text[number.end() :] if number else text, int(block.tag[1]))
        elif block.level == 0 and _is_titled(text, _STEP_TITLES[0]):  # a line such as "**Steps:**"
            yield Line("heading", text, _BELOW_HEADINGS)
        elif outer.type == "list_item_open" and outer.level == 1 and not text.lower().startswith("[x] "):
            kind = "numbered" if outer.info else "checkbox" if text.startswith("[ ] ") else "bullet"
            yield Line(kind, text.removeprefix("[ ] "))


def _text_of(inline: Token) -> str:
    """Without bold marks and links' addresses. Other marks stay, because `__init__.py` means them."""
    pieces = []
    for part in inline.children or ():
        if part.type == "code_inline":
            pieces.append(f"{part.markup}{part.content}{part.markup}")
        elif part.type in ("softbreak", "hardbreak"):
            pieces.append(" ")
        elif part.type.startswith(("em_", "strong_")):
            pieces.append("" if part.markup == "**" else part.markup)
        else:
            pieces.append(part.content)
    return one_line("".join(pieces))


def _is_titled(text: str, titles: str) -> bool:
    return re.fullmatch(titles, text.strip("*_: "), re.IGNORECASE) is not None


def _sections(lines: Sequence[Line], titles: str) -> Iterator[range]:
    """Each such heading, with what follows it up to one that is no deeper."""
    for start, line in enumerate(lines):
        if line.level and _is_titled(line.text, titles):
            ends = (at for at in range(start + 1, len(lines)) if 0 < (lines[at].level or 0) <= line.level)
            yield range(start, next(ends, len(lines)))


def _shortened(text: str) -> str:
    return text if len(text) <= MAX_CHARACTERS else f"{text[: MAX_CHARACTERS - 1]}…"
