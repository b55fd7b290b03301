"""What the one worker on screen is writing and running. Nothing crosses from Pi for the others."""

import asyncio
from collections.abc import Callable

from piplug.agents import Child
from piplug.events import MessageEnd, MessageStart, MessageUpdate, ToolExecutionEnd, ToolExecutionUpdate

_Heard = MessageStart | MessageUpdate | MessageEnd | ToolExecutionUpdate | ToolExecutionEnd
_JOINED_LATE = "…"


class Live:
    def __init__(self, changed: Callable[[], None]) -> None:
        self.output: dict[str, str] = {}
        """So far, by the id of each call that is under way."""
        self._changed = changed
        self._text = ""
        self._child: Child | None = None
        self._watch: asyncio.Task[None] | None = None

    @property
    def text(self) -> str:
        """Of the reply that is arriving."""
        return "" if self._text == _JOINED_LATE else self._text

    async def follow(self, child: Child | None) -> None:
        if child is self._child:
            return
        if self._watch:
            self._watch.cancel()
        self._child, self._watch, self._text, self.output = child, None, _JOINED_LATE, {}
        if child:
            self._watch = await child.watch(self._heard, *_Heard.__args__)

    def _heard(self, event: _Heard) -> None:
        if isinstance(event, ToolExecutionUpdate | ToolExecutionEnd):
            # A call that has ended gets its message only when the others of its reply have too.
            result = event.result if isinstance(event, ToolExecutionEnd) else event.partial_result
            parts = result.get("content") or () if isinstance(result, dict) else ()
            self.output[event.tool_call_id] = "".join(it.get("text", "") for it in parts)
        elif isinstance(event, MessageUpdate):
            self._text += event.text
        else:
            self._text = ""
            if isinstance(event, MessageStart) and event.message.role == "assistant":
                self.output = {}
        self._changed()
