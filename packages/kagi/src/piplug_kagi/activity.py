"""Following calls from start to end, for the widget and the cards.

Pi's own events are followed, not just our tools: they also tell of calls that never reach a tool,
and they carry a result as other extensions have left it.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from piplug import Plugin, Session
from piplug.events import ToolExecutionEnd, ToolExecutionStart
from piplug_kagi import views
from piplug_kagi.records import Arguments, Call, Outgoing, Status

_NEVER_STARTED = "Operation aborted"  # Pi's result for a call that Escape came before


@dataclass
class _Pending:
    tool: str
    arguments: Arguments
    since: float = field(default_factory=time.monotonic)
    running: bool = False
    has_row: bool = True
    """A script's calls have no row in the transcript until they end."""


class Activity:
    def __init__(self, plugin: Plugin) -> None:
        self._pending = plugin.state(dict[str, _Pending])
        self._card = plugin.card(views.call)

    async def start(self, pi: Session, event: ToolExecutionStart) -> None:
        arguments = event.args if isinstance(event.args, dict) else {}
        # The call may have begun to run before this hook hears of it.
        pending = self._pending.get(pi).setdefault(event.tool_call_id, _Pending(event.tool_name, arguments))
        pending.has_row = not event.parent_tool_call_id
        await self._show(pi)

    @contextmanager
    def running(self, pi: Session, tool: str, arguments: Arguments) -> Iterator[None]:
        """`arguments` are those that count: a gate may have edited the model's."""
        pending = self._pending.get(pi).setdefault(pi.tool_call_id or "", _Pending(tool, arguments))
        pending.arguments, pending.running = arguments, True
        try:
            yield
        except Exception:
            pending.running = False
            raise
        pending.running = False  # a cancelled call gets to neither line

    async def end(self, pi: Session, event: ToolExecutionEnd) -> None:
        pending = self._pending.get(pi).pop(event.tool_call_id, None) or _Pending(event.tool_name, {})
        if event.parent_tool_call_id and pi.mode == "tui":
            await self._card.show(pi, _record(pending, event))
        await self._show(pi)

    def outgoing(self, pi: Session) -> dict[str | None, Outgoing]:
        """By id, the calls that Pi has begun. Behind a sequential tool, or in a script, more may follow."""
        return {id: (pending.tool, pending.arguments) for id, pending in self._pending.get(pi).items()}

    async def _show(self, pi: Session) -> None:
        rows_show = pi.mode == "tui" and not pi.child
        calls = [
            (it.tool, it.arguments) for it in self._pending.get(pi).values() if not (rows_show and it.has_row)
        ]
        await pi.ui.widget(views.widget(calls), shorter=[views.brief_widget(calls)])


def _record(pending: _Pending, event: ToolExecutionEnd) -> Call:
    result = event.result or {}
    output = "\n".join(part["text"] for part in result.get("content") or () if part.get("type") == "text")
    status: Status = "error" if event.is_error else "success"
    milliseconds = event.duration_ms
    return Call(
        tool=event.tool_name,
        input=pending.arguments,
        output=output,
        status="cancelled" if pending.running or output == _NEVER_STARTED else status,
        seconds=time.monotonic() - pending.since if milliseconds is None else milliseconds / 1000,
        outcome=views.read_outcome(result.get("details")),
    )
