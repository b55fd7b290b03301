"""A text that stays in the model's context through compactions."""

from collections.abc import Awaitable, Callable, Iterable

from piplug._base.threads import methods_wait_in_def
from piplug._plugin.plugin import Plugin
from piplug._session.session import Session
from piplug.events import Cancel, Context, ReplaceMessages, SessionBeforeCompact, SessionCompact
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
        self._message_type = plugin.name
        self._text = text
        self._heading = f"{heading}\n" if heading else ""
        hook = plugin.hook(enabled=False)
        self._around_compaction = [hook(self._expect_compaction), hook(self._repeat_pinned_text)]
        self._on_request = hook(self._append_pinned_text)

    async def switch(self, pi: Session, on: bool) -> None:
        """Switch it on while there is a text. Off, it costs nothing."""
        for hook in self._around_compaction:
            await hook.switch(pi, on)

    async def _expect_compaction(self, pi: Session, event: SessionBeforeCompact) -> Cancel | None:
        await self._on_request.switch(pi, True)
        return None

    async def _repeat_pinned_text(self, pi: Session, event: SessionCompact) -> None:
        if missing := await self._missing(pi, [entry.message for entry in await pi.context()]):
            await pi.add_message(missing, display=False)

    async def _append_pinned_text(self, pi: Session, event: Context) -> ReplaceMessages | None:
        """In mid-run, Pi stores the repeated text only after the next reply. This fills the gap."""
        if pi.is_child:
            return None
        if missing := await self._missing(pi, event.messages):
            message = CustomMessage(custom_type=self._message_type, content=missing, display=False)
            return ReplaceMessages([*event.messages, message])
        await self._on_request.switch(pi, False)
        return None

    async def _missing(self, pi: Session, messages: Iterable[object]) -> str | None:
        text = await self._text(pi)
        said = (it.text for it in messages if isinstance(it, CustomMessage | ToolResultMessage))
        return self._heading + text if text and not any(it.endswith(text) for it in said) else None
