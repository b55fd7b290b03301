"""What tools return."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from piplug.messages import Content, TextPart, Usage, parts


@dataclass(frozen=True)
class ToolOutput:
    """For a tool with more to return than one value. The model sees only `content`."""

    content: Content
    _: KW_ONLY
    data: Any = None
    """What a script or another tool gets in place of the text. It is never cut, and never stored."""
    details: Any = None
    """What the session stores for the tool's view."""
    is_error: bool = False
    end_run: bool = False
    usage: Usage | None = None
    """Tokens that the tool spent without Pi. Pi already counts those of `pi.ask` and child agents."""

    @property
    def text(self) -> str:
        """The text parts, one after another."""
        return "\n".join(part.text for part in parts(self.content) if isinstance(part, TextPart))
