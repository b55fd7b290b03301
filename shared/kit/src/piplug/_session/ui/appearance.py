"""How Pi's own parts look. Each change is undone when the session ends or the host dies."""

from collections.abc import Callable, Iterable, Sequence
from typing import Unpack

from piplug._base.handlers import MaybeAsync
from piplug._base.text import one_line
from piplug._base.threads import methods_wait_in_def
from piplug._wire import protocol
from piplug._wire.protocol.records import FooterFacts
from piplug._wire.protocol.screen import Looks, MarkdownKind, Spinner
from piplug.views._blocks import Styled, View, as_text, line_spans
from piplug.views._callbacks import callable_by_bridge
from piplug.views._display import UsesDisplay
from piplug.views._styles import Theme


@methods_wait_in_def
class Appearance(UsesDisplay):
    async def status(self, text: str | Styled | None, *, key: str = "") -> None:
        """Show a few words in the footer; None clears them. `key` tells a plugin's statuses apart."""
        key = self._display.own_key(key)
        if isinstance(text, Styled) and self._display.in_terminal:
            await self._connection.call(protocol.styled_status, key=key, spans=line_spans(text))
        else:
            await self._connection.call(protocol.status, key=key, text=one_line(as_text(text or "")))

    async def footer(self, draw: Callable[[FooterFacts], View]) -> None:
        """Take the place of Pi's footer until cancelled or replaced. Outside the terminal, return at once."""
        if self._display.in_terminal:
            await self._display.keep_footer(draw)

    async def header(self, view: View | None) -> None:
        """Replace the text at the top of the transcript; None brings Pi's back."""
        key, surfaces = f"header:{self._display.plugin}", self._display.surfaces
        if view is None:
            surfaces.remove(key)
        if self._display.in_terminal:
            await self._wish(header=None if view is None else surfaces.put(key, view))

    async def title(self, text: str | None) -> None:
        """Name the terminal's window or tab; None brings Pi's title back. An RPC client is told too."""
        if self._display.has_user:
            title = text and one_line(text)
            await self._connection.call(
                protocol.set_looks, plugin=self._display.plugin, looks={"title": title}
            )

    async def working_message(self, text: str | Styled | None) -> None:
        """Replace the words that show while the agent works; None brings Pi's back."""
        await self._wish(workingMessage=None if text is None else line_spans(text))

    async def working_indicator(
        self, frames: Iterable[str | Styled] | None, *, interval: float = 0.1
    ) -> None:
        """Replace the spinner beside them, with a frame every `interval` seconds. No frames hide it."""
        if frames is None:
            await self._wish(spinner=None)
        else:
            milliseconds = max(interval * 1000, 16)
            await self._wish(spinner=Spinner(frames=list(map(line_spans, frames)), milliseconds=milliseconds))

    async def show_working(self, visible: bool) -> None:
        """Hide the spinner and its words, or show them again."""
        await self._wish(workingVisible=None if visible else False)

    async def thinking_label(self, text: str | None) -> None:
        """Replace the words that stand for hidden thinking; None brings Pi's back."""
        await self._wish(thinkingLabel=text and one_line(text))

    async def _wish(self, **looks: Unpack[Looks]) -> None:
        if self._display.in_terminal:
            await self._connection.call(protocol.set_looks, plugin=self._display.plugin, looks=looks)

    async def themes(self) -> list[str]:
        """The names of the themes that Pi has. There are none outside the terminal."""
        return await self._connection.call(protocol.themes) if self._display.in_terminal else []

    async def theme(self, name: str | None = None) -> Theme | None:
        """The theme in use, or the one with this name. None if there is none, as outside the terminal."""
        found = await self._connection.call(protocol.theme, name=name) if self._display.in_terminal else None
        return Theme(**found) if found else None

    async def set_theme(self, name: str | None, *, save: bool = False) -> None:
        """Change the theme for this session; None brings the user's back. `save` makes it the user's."""
        if self._display.in_terminal:
            await self._connection.call(protocol.set_theme, name=name, save=save)

    async def tools_expanded(self) -> bool:
        """Whether tool rows show all their output, as after Ctrl+O."""
        return self._display.in_terminal and await self._connection.call(protocol.tools_expanded)

    async def set_tools_expanded(self, expanded: bool) -> None:
        """Expand or collapse every tool row."""
        if self._display.in_terminal:
            await self._connection.call(protocol.set_tools_expanded, expanded=expanded)

    async def transform_markdown(
        self,
        change: Callable[[str], MaybeAsync[str | None]],
        *,
        kinds: Sequence[MarkdownKind] = ("user", "assistant", "assistant-thinking"),
    ) -> None:
        """Show each finished message as `change` rewrites it, until cancelled. The model sees no change.

        Outside the terminal, return at once.
        """
        if self._display.in_terminal:
            with callable_by_bridge(self._display, change) as key:
                plugin = self._display.plugin
                await self._connection.call(protocol.transform_markdown, key=key, plugin=plugin, kinds=kinds)
