"""Views as the bridge takes them: blocks that Pi lays out itself, and lines that rich has laid out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias, Union

from piplug._base.data import Json
from piplug._base.text import plain
from piplug.views._styles import parse_style

if TYPE_CHECKING:
    from rich.console import RenderableType

PLAIN_WIDTH = 80


@dataclass(frozen=True)
class Markdown:
    """Drawn by Pi, as it draws the model's replies. Inside a rich layout, rich draws it."""

    text: str

    def __rich__(self) -> "RenderableType":
        from rich.markdown import Markdown

        return Markdown(plain(self.text), hyperlinks=False)


class Styled:
    """Texts, each alone or paired with a style such as `"bold accent"`. Without `wrap`, one clipped line."""

    def __init__(self, *pieces: str | tuple[str, str], wrap: bool = True) -> None:
        pairs = [(piece, "") if isinstance(piece, str) else piece for piece in pieces]
        self.pieces = [(plain(text), style) for text, style in pairs]
        self.spans = [(text, parse_style(style)) for text, style in self.pieces]
        self.wrap = wrap

    def __rich__(self) -> "RenderableType":
        from piplug.views._rich import styled_text

        return styled_text(self.pieces, wrap=self.wrap)


class Strip:
    """One line of `(text, priority)` segments. Where it is too wide, the lowest priorities are left out."""

    def __init__(self, *segments: tuple[Styled, int], separator: Styled | None = None) -> None:
        self.segments = segments
        self.separator = separator or Styled((" · ", "dim"))

    def _whole(self) -> Styled:
        pieces = [piece for text, _ in self.segments for piece in (*self.separator.pieces, *text.pieces)]
        return Styled(*pieces[len(self.separator.pieces) :], wrap=False)

    def __rich__(self) -> "RenderableType":
        return self._whole().__rich__()


View: TypeAlias = Union[str, Markdown, Styled, Strip, "RenderableType", Sequence["View"]]


def _leaves(view: View) -> Iterator[Union[str, Markdown, Styled, Strip, "RenderableType"]]:
    if isinstance(view, list | tuple):
        for part in view:
            yield from _leaves(part)
    else:
        yield view  # type: ignore[misc]


def draw(view: View, width: int, max_lines: int | None = None) -> Json:
    """`width` comes back in the drawing only if it mattered; the bridge then asks again on a resize."""
    drawing: Json = {"blocks": []}
    for leaf in _leaves(view):
        if isinstance(leaf, str):
            block: Json = {"spans": [(plain(leaf), {})], "wrap": True}
        elif isinstance(leaf, Styled):
            block = {"spans": leaf.spans, "wrap": leaf.wrap}
        elif isinstance(leaf, Strip):
            segments = [{"spans": text.spans, "priority": priority} for text, priority in leaf.segments]
            block = {"segments": segments, "separator": leaf.separator.spans}
        elif isinstance(leaf, Markdown):
            block = {"markdown": plain(leaf.text)}
        else:
            from piplug.views._rich import lay_out

            block = {"lines": lay_out(leaf, width, max_lines)}
            drawing["width"] = width
        drawing["blocks"].append(block)
    return drawing


def as_text(view: View) -> str:
    """The form that a view has outside the terminal."""
    lines = []
    leaves = [leaf._whole() if isinstance(leaf, Strip) else leaf for leaf in _leaves(view)]
    for block in draw(leaves, PLAIN_WIDTH)["blocks"]:
        if "markdown" in block:
            lines.append(block["markdown"])
        else:
            for spans in block["lines"] if "lines" in block else [block["spans"]]:
                lines.append("".join(text for text, _ in spans).rstrip(" "))
    return "\n".join(lines)
