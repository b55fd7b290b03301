"""What one Pi asks the keyboard to show, and whose request wins."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from piplug_keyboard.settings import KeyboardSettings, Selection, parse_colour
from piplug_keyboard.states import State

_COLOURS = {
    State.IDLE: (0, 0, 180),
    State.THINKING: (165, 210, 195),
    State.UNREAD: (85, 240, 210),
    State.APPROVAL: (43, 255, 255),
    State.ERROR: (0, 255, 255),
}
_BREATHING_SPEEDS = {State.IDLE: 90, State.THINKING: 120, State.UNREAD: 130}
# The first three and the last fall on different steps of QMK's default backlight, which has only four.
_LEVELS = {State.IDLE: 30, State.THINKING: 90, State.UNREAD: 170, State.APPROVAL: 215, State.ERROR: 255}


@dataclass(frozen=True)
class Request:
    """It carries its Pi's settings, so the keyboard looks the same whichever Pi does the writing."""

    state: State
    colour: tuple[int, int]
    brightness: int
    level: int
    """The brightness of lights that have one colour."""
    breathing_speed: int | None
    zone: Selection
    device: str
    wake: bool
    is_test: bool

    def dimmed(self) -> "Request":
        return replace(self, brightness=self.brightness // 4, level=self.level // 4)


def request_for(state: State, settings: KeyboardSettings, *, is_test: bool = False) -> Request:
    chosen = settings.colors.get(state)
    hue, saturation, brightness = parse_colour(chosen) if chosen else _COLOURS[state]
    return Request(
        state=state,
        colour=(hue, saturation),
        brightness=round(brightness * settings.brightness_scale),
        level=round(_LEVELS[state] * settings.brightness_scale),
        breathing_speed=_BREATHING_SPEEDS.get(state),
        zone=settings.zone,
        device=settings.device,
        wake=settings.wake_lights,
        is_test=is_test,
    )


def most_urgent(requests: Iterable[Request]) -> Request | None:
    return max(requests, key=lambda request: (request.is_test, request.state.urgency), default=None)
