"""The views now on screen in widgets and panes, kept so that they can be laid out again on a resize."""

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

    def remove(self, key: str) -> None:
        self.views.pop(key, None)

    def redraw(self, key: str, width: int) -> Drawing:
        self.width = width
        return draw(self.views.get(key, ""), width)
