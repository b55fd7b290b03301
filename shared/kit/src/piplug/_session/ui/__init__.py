"""`pi.ui`. Notices, widgets, panes and overlays are here, and each other job has its own file."""

from collections.abc import Mapping, Sequence
from typing import get_args

from piplug._base.errors import PluginError
from piplug._base.threads import methods_wait_in_def
from piplug._session.ui.appearance import Appearance
from piplug._session.ui.dialogs import Dialogs
from piplug._session.ui.editor import Editor
from piplug._session.ui.terminal import Terminal
from piplug._wire.protocol.screen import Anchor, PaneOptions, Placement
from piplug._wire.protocol.shapes import Level
from piplug.views._blocks import View
from piplug.views._keys import check_key
from piplug.views._panels import Pane


@methods_wait_in_def
class UI(Dialogs, Editor, Appearance, Terminal):
    """Text is shown as text: escape codes are removed. Dialogs take turns, and close if the caller is
    cancelled. With no user (`pi.has_ui` is false) they answer at once as if dismissed."""

    async def notify(self, text: str, level: Level = "info") -> None:
        """In print and JSON modes this goes to standard error."""
        await self._display.notify(text, level)

    async def widget(
        self, view: View | None, *, key: str = "", below: bool = False, shorter: Sequence[View] = ()
    ) -> None:
        """Keep a view above or below the editor; None removes it. Print and JSON modes have no widgets.

        All widgets share a quarter of the terminal's rows. `shorter` gives forms of the view with ever fewer
        lines, which take its place when they do not fit. The last is shown while a dialog or a pane is open.
        """
        await self._display.widget(view, key, below=below, shorter=shorter)

    def pane(
        self,
        title: str,
        *,
        prompt: str | None = None,
        keys: Mapping[str, str] | None = None,
        height: float = 0.6,
        live: bool = False,
        raw: bool = False,
        releases: bool = False,
        close: str = "escape",
    ) -> Pane:
        """A view that scrolls, in the editor's place, taking up to `height` of the screen.

        `prompt` adds an input line with that placeholder. `keys` maps keys to the hints shown for them;
        `close` closes the pane unless it is one of them. With `live` it also gives `Typed` and `Highlighted`.
        With `raw` it gives `Resized`, and every other key as a `Key`; with `releases`, their releases too.
        """
        options = PaneOptions(live=live, raw=raw or releases, releases=releases, close=check_key(close))
        return Pane(self._display, title, prompt, keys or {}, height, options)

    def overlay(
        self,
        title: str = "",
        *,
        anchor: Anchor | tuple[float, float] = "center",
        width: float = 0.6,
        min_width: int = 8,
        needs_columns: int = 0,
        height: float = 0.8,
        offset: tuple[int, int] = (0, 0),
        focus: bool = True,
        prompt: str | None = None,
        keys: Mapping[str, str] | None = None,
        live: bool = False,
        raw: bool = False,
        releases: bool = False,
        close: str = "escape",
    ) -> Pane:
        """A `pane` in a box over the screen, `offset` columns and rows from `anchor`.

        `anchor` may be a point, from `(0, 0)` at the top left to `(1, 1)`. `width` is a share of the screen
        or, above 1, columns. It hides on a screen narrower than `needs_columns`. Without `focus` the editor
        keeps the keys.
        """
        if isinstance(anchor, str) and anchor not in get_args(Anchor):
            raise PluginError(f'"{anchor}" is no anchor. Use one of {", ".join(get_args(Anchor))}.')
        options = PaneOptions(live=live, raw=raw or releases, releases=releases, close=check_key(close))
        options["overlay"] = Placement(
            anchor=anchor,
            width=width,
            minWidth=max(min_width, 8),
            needsColumns=needs_columns,
            offset=offset,
            focus=focus,
        )
        return Pane(self._display, title, prompt, keys or {}, height, options)
