"""The views now on screen in widgets and panes, kept so that they can be laid out again on a resize."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from piplug._wire.protocol.shapes import Drawing
from piplug.views._blocks import PLAIN_WIDTH, View, draw


@dataclass
class Surfaces:
    views: dict[str, View] = field(default_factory=dict)
    width: int = PLAIN_WIDTH

    def put(self, key: str, view: View) -> Drawing:
        drawing = draw(view, self.width)
        self.views[key] = view
        return drawing

    def put_forms(self, key: str, forms: Sequence[View]) -> list[Drawing]:
        """A widget's view and its shorter ones, each under the key that the bridge redraws it by."""
        drawings = [self.put(f"{key}#{index}", form) for index, form in enumerate(forms)]
        stale = len(forms)
        while self.views.pop(f"{key}#{stale}", None) is not None:
            stale += 1
        return drawings

    def remove(self, key: str) -> None:
        self.views.pop(key, None)

    def redraw(self, key: str, width: int) -> Drawing:
        self.width = width
        return draw(self.views.get(key, ""), width)
