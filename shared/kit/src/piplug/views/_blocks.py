"""Views as the bridge takes them: blocks that Pi lays out itself, and lines that rich has laid out."""

import base64
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias, Union

from piplug._base.errors import PluginError
from piplug._base.text import plain
from piplug._wire.protocol.shapes import Drawing, Span, StripSegment
from piplug.views._styles import parse_style

if TYPE_CHECKING:
    from rich.console import RenderableType

PLAIN_WIDTH = 80
MAX_PIXELS = 1_000_000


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


def line_spans(text: str | Styled) -> list[Span]:
    """For a place that has one line."""
    spans = (Styled(text) if isinstance(text, str) else text).spans
    return [(piece.replace("\n", " "), style) for piece, style in spans]


class Strip:
    """One line of `(text, priority)` segments. Where it is too wide, the lowest priorities are left out.

    The texts in `overflow` are never left out. When one of them would be, they all move to lines below.
    """

    def __init__(
        self, *segments: tuple[Styled, int], separator: Styled | None = None, overflow: Sequence[Styled] = ()
    ) -> None:
        self.segments = segments
        self.overflow = overflow
        self.separator = separator or Styled((" · ", "dim"))

    def _whole(self) -> Styled:
        pieces = [piece for text, _ in self.segments for piece in (*self.separator.pieces, *text.pieces)]
        return Styled(*pieces[len(self.separator.pieces) :], wrap=False)

    def __rich__(self) -> "RenderableType":
        return self._whole().__rich__()


@dataclass(frozen=True)
class Pixels:
    """A picture, two pixels to a cell, that shrinks to fit. `rgb` has three bytes for each, row by row."""

    width: int
    height: int
    rgb: bytes

    def __post_init__(self) -> None:
        if min(self.width, self.height) < 1 or self.width * self.height > MAX_PIXELS:
            raise PluginError(f"Pixels takes from 1 to {MAX_PIXELS:,} pixels. Resize the picture first.")
        if len(self.rgb) != (size := 3 * self.width * self.height):
            raise PluginError(f"Pixels needs {size} bytes of red, green and blue, and got {len(self.rgb)}.")

    def __rich__(self) -> "RenderableType":
        return f"[a picture of {self.width} by {self.height} pixels]"


View: TypeAlias = Union[str, Markdown, Styled, Strip, "RenderableType", Sequence["View"]]


def _leaves(view: View) -> Iterator[Union[str, Markdown, Styled, Strip, "RenderableType"]]:
    if isinstance(view, list | tuple):
        for part in view:
            yield from _leaves(part)
    else:
        yield view  # type: ignore[misc]


def draw(view: View, width: int, max_lines: int | None = None) -> Drawing:
    """`width` comes back in the drawing only if it mattered; the bridge then asks again on a resize."""
    drawing: Drawing = {"blocks": []}
    add = drawing["blocks"].append
    for leaf in _leaves(view):
        if isinstance(leaf, str):
            add({"spans": [(plain(leaf), {})], "wrap": True})
        elif isinstance(leaf, Styled):
            add({"spans": leaf.spans, "wrap": leaf.wrap})
        elif isinstance(leaf, Strip):
            segments = [
                StripSegment(
                    spans=text.spans, priority=priority, overflows=any(text is it for it in leaf.overflow)
                )
                for text, priority in leaf.segments
            ]
            add({"segments": segments, "separator": leaf.separator.spans})
        elif isinstance(leaf, Pixels):
            add({"pixels": base64.b64encode(leaf.rgb).decode(), "columns": leaf.width})
        elif isinstance(leaf, Markdown):
            add({"markdown": plain(leaf.text)})
        else:
            from piplug.views._rich import lay_out

            add({"lines": lay_out(leaf, width, max_lines)})
            drawing["width"] = width
    return drawing


def as_text(view: View) -> str:
    """The form that a view has outside the terminal."""
    return "\n".join(line for leaf in _leaves(view) for line in _plain_lines(leaf))


def _plain_lines(leaf: Union[str, Markdown, Styled, Strip, "RenderableType"]) -> list[str]:
    if isinstance(leaf, Markdown):
        return [plain(leaf.text)]
    if isinstance(leaf, str):
        leaf = Styled(leaf)
    if isinstance(leaf, Strip):
        leaf = leaf._whole()
    if isinstance(leaf, Styled):
        lines = [leaf.spans]
    else:
        from piplug.views._rich import lay_out

        lines = lay_out(leaf, PLAIN_WIDTH, None)
    return ["".join(text for text, _ in spans).rstrip(" ") for spans in lines]
