"""The editor in which the user writes prompts."""

from collections.abc import Iterable, Mapping

from piplug._base.text import plain
from piplug._base.threads import methods_wait_in_def
from piplug._wire import protocol
from piplug.views._callbacks import Offer, callable_by_bridge, check_trigger
from piplug.views._display import UsesDisplay
from piplug.views._keys import EditorKeys, key_rules, sequences


@methods_wait_in_def
class Editor(UsesDisplay):
    async def editor_text(self) -> str:
        """What the user has typed and not sent. Empty outside the terminal."""
        return await self._connection.call(protocol.editor_text)

    async def set_editor_text(self, text: str) -> None:
        """Replace it, without sending. In print and JSON modes this goes to standard error."""
        await self._connection.call(protocol.set_editor_text, text=plain(text))

    async def paste(self, text: str) -> None:
        """Insert it at the cursor, where Pi folds a long one. Outside the terminal, `set_editor_text`."""
        await self._connection.call(protocol.paste, text=plain(text))

    async def press(self, *keys: str) -> None:
        """Give the editor keys such as `"home"` or `"ctrl+k"`, if it has the focus."""
        pressed = sequences(keys)
        if self._display.in_terminal:
            await self._connection.call(protocol.press_in_editor, sequences=pressed)

    def editor_keys(
        self, take: Iterable[str] = (), *, remap: Mapping[str, str] | None = None, watch: bool = False
    ) -> EditorKeys:
        """The keys in `take` go to the plugin and not to the editor; `"text"` is every key that types.

        `remap` gives the editor other keys instead, as in `{"alt+d": "home ctrl+k"}`. With `watch`, the
        plugin also hears of the keys that the editor gets. No key waits for the plugin.
        """
        return EditorKeys(self._display, key_rules(take, remap, watch))

    async def complete(self, trigger: str, offer: Offer) -> None:
        """Complete words that start with `trigger`, until cancelled. Outside the terminal, return at once.

        `offer` gets what follows the trigger. The value that the user chooses replaces the whole word.
        """
        check_trigger(trigger)
        if self._display.in_terminal:
            with callable_by_bridge(self._display, offer) as key:
                plugin = self._display.plugin
                await self._connection.call(protocol.complete_words, key=key, plugin=plugin, trigger=trigger)
