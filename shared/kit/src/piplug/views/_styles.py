"""Styles by the names of Pi's theme. The bridge looks the colours up, so a new theme costs no redraw."""

from dataclasses import dataclass
from typing import cast

from piplug._base.data import Json
from piplug._base.errors import PluginError
from piplug._wire.protocol.shapes import TextStyle

COLOURS = (
    *(
        "accent",
        "text",
        "muted",
        "dim",
        "success",
        "warning",
        "error",
        "border",
        "borderAccent",
        "borderMuted",
    ),
    *("toolTitle", "toolOutput", "toolDiffAdded", "toolDiffRemoved", "toolDiffContext", "thinkingText"),
    *("userMessageText", "customMessageLabel", "mdHeading", "mdLink", "mdCode", "mdQuote", "mdListBullet"),
    *("syntaxComment", "syntaxKeyword", "syntaxFunction", "syntaxVariable", "syntaxString", "syntaxNumber"),
    *("syntaxType", "syntaxOperator", "syntaxPunctuation"),
)
ATTRIBUTES = {
    "bold": "bold",
    "italic": "italic",
    "underline": "underline",
    "strike": "strikethrough",
    "reverse": "inverse",
}
"""rich's name for each, and Pi's."""


@dataclass(frozen=True)
class Theme:
    """One of Pi's themes. `colours` has `#rrggbb` for each of its names, such as `accent`."""

    name: str
    dark: bool
    colours: dict[str, str]


def parse_style(words: str) -> TextStyle:
    """`"bold accent"` or `"#ff8800"`, for the bridge."""
    style: Json = {}
    for word in words.split():
        if word in ATTRIBUTES:
            style[ATTRIBUTES[word]] = True
        elif word in COLOURS or (
            len(word) == 7 and word[0] == "#" and not word[1:].strip("0123456789abcdefABCDEF")
        ):
            style["fg"] = word
        else:
            raise PluginError(
                f'"{word}" is no style. Use #rrggbb, {", ".join([*ATTRIBUTES, *COLOURS[:7]])}, ...'
            )
    return cast(TextStyle, style)
