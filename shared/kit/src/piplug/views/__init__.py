"""What plugins show: a text, `Markdown`, `Styled`, `Strip`, any rich renderable, or a list of those."""

from piplug._wire.protocol.records import FooterFacts
from piplug._wire.protocol.shapes import Status
from piplug.views._blocks import Markdown, Strip, Styled, View, as_text
from piplug.views._panels import Choice, Chosen, Entered, Pane, Pressed
from piplug.views._rows import Row, ToolRun
from piplug.views._stored import Card, MessageKind

__all__ = [
    "Card",
    "Choice",
    "Chosen",
    "Entered",
    "FooterFacts",
    "Markdown",
    "MessageKind",
    "Pane",
    "Pressed",
    "Row",
    "Status",
    "Strip",
    "Styled",
    "ToolRun",
    "View",
    "as_text",
]
