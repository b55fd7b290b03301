"""rich renderables as lines of styled spans. Importing this costs 50 ms, so it waits for first use."""

import io
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import islice
from typing import Any, cast

from rich.color import Color, ColorType
from rich.console import Console, ConsoleOptions, RenderableType
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from rich.theme import Theme

from piplug._base.data import Json
from piplug._base.text import CONTROL, plain
from piplug._wire.protocol.shapes import Span, TextStyle
from piplug.views._styles import ATTRIBUTES, COLOURS

_AS_PI_DOES = {
    "markdown.h1": "mdHeading",
    "markdown.h2": "mdHeading",
    "markdown.h3": "mdHeading",
    "markdown.code": "mdCode",
    "markdown.link": "mdLink",
    "markdown.block_quote": "mdQuote",
    "markdown.item.bullet": "mdListBullet",
    "rule.line": "borderMuted",
    "tree.line": "borderMuted",
    "bar.back": "borderMuted",
    "bar.complete": "accent",
    "bar.finished": "success",
}


def _style(words: str) -> Style:
    """A theme colour travels through rich as a default colour that bears its name."""
    return Style.combine(
        [
            Style(),
            *(
                Style(color=Color(it, ColorType.DEFAULT)) if it in COLOURS else Style.parse(it)
                for it in words.split()
            ),
        ]
    )


class _Console(Console):
    """Takes escape codes out before rich measures them as if they were text."""

    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(plain(text), **options)

    def render(self, renderable: RenderableType, options: ConsoleOptions | None = None) -> Iterable[Segment]:
        if isinstance(renderable, Text) and (codes := list(CONTROL.finditer(renderable.plain))):
            pieces = renderable.divide([edge for code in codes for edge in code.span()])
            renderable = renderable.blank_copy().join(list(pieces)[::2])
        return super().render(renderable, options)


@cache
def _console() -> Console:
    names = [*COLOURS, *(f"{attribute} {colour}" for attribute in ATTRIBUTES for colour in COLOURS)]
    styles = {name: _style(name) for name in names} | {name: _style(it) for name, it in _AS_PI_DOES.items()}
    return _Console(
        file=io.StringIO(),
        theme=Theme(styles),
        color_system="truecolor",
        legacy_windows=False,
        markup=False,
        emoji=False,
        highlight=False,
        tab_size=4,
    )


def styled_text(pieces: Sequence[tuple[str, str]], *, wrap: bool) -> Text:
    spans = [(text, _style(words)) for text, words in pieces]
    return Text.assemble(*spans, no_wrap=not wrap, overflow="fold" if wrap else "ellipsis")


def lay_out(renderable: RenderableType, width: int, max_lines: int | None) -> list[list[Span]]:
    console = _console()
    segments = console.render(renderable, console.options.update_width(width))
    return [
        [(plain(it.text), _for_pi(it.style)) for it in Segment.simplify(line) if not it.control]
        for line in islice(Segment.split_lines(segments), max_lines)
    ]


def _for_pi(style: Style | None) -> TextStyle:
    if not style:
        return {}
    found: Json = {
        theirs: True for ours, theirs in {**ATTRIBUTES, "dim": "dim"}.items() if getattr(style, ours)
    }
    for key, colour in ("fg", style.color), ("bg", style.bgcolor):
        if colour and colour.triplet:
            found[key] = colour.triplet.hex
        elif colour and colour.number is not None:
            found[key] = colour.number
        elif colour and colour.name in COLOURS and key == "fg":
            found[key] = colour.name
    return cast(TextStyle, found)
