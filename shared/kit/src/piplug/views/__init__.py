"""What plugins show: a text, `Markdown`, `Styled`, `Strip`, any rich renderable, or a list of those."""

from piplug._wire.protocol.records import FooterFacts
from piplug._wire.protocol.shapes import Status
from piplug.views._blocks import Markdown, Pixels, Strip, Styled, View, as_text
from piplug.views._forms import Answer, Option, Question
from piplug.views._keys import EditorKeys, Key
from piplug.views._panels import Action, Choice, Chosen, Entered, Highlighted, Pane, Pressed, Resized, Typed
from piplug.views._rows import Row, ToolRun
from piplug.views._stored import Card, MessageKind
from piplug.views._styles import Theme

__all__ = [
    "Action",
    "Answer",
    "Card",
    "Choice",
    "Chosen",
    "EditorKeys",
    "Entered",
    "FooterFacts",
    "Highlighted",
    "Key",
    "Markdown",
    "MessageKind",
    "Option",
    "Pane",
    "Pixels",
    "Pressed",
    "Question",
    "Resized",
    "Row",
    "Status",
    "Strip",
    "Styled",
    "Theme",
    "ToolRun",
    "Typed",
    "View",
    "as_text",
]
