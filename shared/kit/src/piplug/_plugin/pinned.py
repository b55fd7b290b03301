"""A text that stays in the model's context through compactions."""

from collections.abc import Awaitable, Callable

from piplug._base.threads import methods_wait_in_def
from piplug._plugin.plugin import Plugin
from piplug._session.session import Session
from piplug._wire import protocol
from piplug.events import SessionCompact
from piplug.messages import CustomMessage, ToolResultMessage


@methods_wait_in_def
class PinnedText:
    """Gives the model a text again, as a hidden message, when a compaction has removed it.

    `text` returns it as it is now, or None. It counts as present while a plugin's message or a tool's
    result ends with it. A plugin has one of these at most, and it starts switched off.
    """

    def __init__(
        self, plugin: Plugin, text: Callable[[Session], Awaitable[str | None]], *, heading: str = ""
    ) -> None:
        self._text = text
        self._heading = f"{heading}\n" if heading else ""
        self._on_compaction = plugin.hook(enabled=False, wait=True)(self._repeat_pinned_text)

    async def switch(self, pi: Session, on: bool) -> None:
        """Switch it on while there is a text. Off, it costs nothing."""
        await self._on_compaction.switch(pi, on)

    async def _repeat_pinned_text(self, pi: Session, event: SessionCompact) -> None:
        text = await self._text(pi)
        messages = [entry.message for entry in await pi.context()]
        said = (it.text for it in messages if isinstance(it, CustomMessage | ToolResultMessage))
        if text and not any(it.endswith(text) for it in said):
            # In mid-run, `add_message` would store it only after the next reply.
            await pi._connection.call(
                protocol.append_to_context, child=None, custom_type=pi._plugin, text=self._heading + text
            )
