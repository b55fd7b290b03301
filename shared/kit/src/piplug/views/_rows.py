"""The one row that tool calls, cards and messages are shown in. The bridge draws its frame."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, get_args

from piplug._base.data import Data
from piplug._base.errors import PluginError
from piplug._base.text import one_line
from piplug._wire.protocol.shapes import DrawnRow, Status
from piplug.views._blocks import View, as_text, draw

_BARE_PREVIEW = 10


@dataclass(frozen=True)
class Row:
    """`✓ label subject · 1.2s`, then the summary, then the body, of which `preview` lines show collapsed."""

    subject: str = ""
    summary: str = ""
    body: View | None = None
    _: KW_ONLY
    preview: int = 0
    label: str | None = None
    """The name of the tool, card or message unless set."""
    status: Status | None = None
    seconds: float | None = None
    """A tool's row knows its own status and time."""

    def __post_init__(self) -> None:
        if self.status not in (None, *get_args(Status)):
            raise PluginError(f'"{self.status}" is no status of a row. Use {", ".join(get_args(Status))}.')
        if self.seconds is not None and not math.isfinite(self.seconds):
            raise PluginError("The seconds of a row must be a finite number, or None.")
        if not isinstance(self.preview, int) or self.preview < 0:
            raise PluginError("The preview of a row must be a whole number of lines, 0 or more.")


class ToolRun(Data):
    """A call as Pi stores it. `input` may be invalid; while pending, `text` is the progress."""

    name: str = ""
    input: dict[str, Any]
    text: str
    details: Any = None
    status: Status


ToolView = Callable[[ToolRun], Row | View]


def as_row(shown: Row | View) -> Row:
    return shown if isinstance(shown, Row) else Row(body=shown, preview=_BARE_PREVIEW)


def draw_row(shown: Row | View, width: int, *, expanded: bool) -> DrawnRow:
    row = as_row(shown)
    body = None if isinstance(row.body, str | list | tuple) and not row.body else row.body
    # One line past the preview tells the bridge that there is more.
    visible = body is not None and (expanded or row.preview > 0)
    return {
        "label": row.label and one_line(row.label),
        "subject": one_line(row.subject),
        "summary": one_line(row.summary),
        "status": row.status,
        "ms": row.seconds and row.seconds * 1000,
        "preview": row.preview,
        "body": draw(body, width, None if expanded else row.preview + 1)
        if body is not None and visible
        else None,
        "more": body is not None and not visible,
    }


def row_title(row: Row, label: str) -> str:
    """What the row's head says, on one short line."""
    return one_line(" · ".join(filter(None, [row.label or label, row.subject, row.summary])))[:200]


def row_as_text(shown: Row | View, label: str) -> str:
    row = as_row(shown)
    head = one_line(" · ".join(filter(None, [row.label or label, row.subject, row.status])))
    return "\n".join(
        filter(None, [head, one_line(row.summary), "" if row.body is None else as_text(row.body)])
    )
