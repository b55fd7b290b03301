"""The plugin's settings."""

import colorsys
import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field

from piplug import AnyCase
from piplug_keyboard.states import State, parse_state

Selection = Literal["all", "matrix", "underglow", "backlight"]

_NAMED = {
    "red": "ff0000",
    "orange": "ff8000",
    "yellow": "ffff00",
    "green": "00ff00",
    "cyan": "00ffff",
    "blue": "0000ff",
    "purple": "8000ff",
    "magenta": "ff00ff",
    "pink": "ff60a0",
    "white": "ffffff",
    "black": "000000",
}


def parse_colour(text: str) -> tuple[int, int, int]:
    """Hue, saturation and brightness, each from 0 to 255 as QMK counts them."""
    word = text.strip().lower()
    digits = _NAMED.get(word, word.removeprefix("#"))
    if not re.fullmatch(r"([0-9a-f]{3}){1,2}", digits):
        raise ValueError(f'"{text}" is no colour. Use #rrggbb, #rgb or one of {", ".join(_NAMED)}')
    channels = bytes.fromhex(digits if len(digits) == 6 else "".join(digit * 2 for digit in digits))
    hue, saturation, brightness = colorsys.rgb_to_hsv(*(channel / 255 for channel in channels))
    return round(hue * 255), round(saturation * 255), round(brightness * 255)


def _checked_colours(colours: dict[str, str]) -> dict[str, str]:
    for colour in colours.values():
        parse_colour(colour)
    return {parse_state(name): colour for name, colour in colours.items()}


class KeyboardSettings(BaseModel):
    enabled: bool = Field(True, description="Whether the keyboard shows Pi's state.")
    zone: Annotated[Selection, AnyCase] = Field("all", description="The lights to use.")
    brightness_scale: float = Field(1, ge=0.1, le=1, description="Dims every state.")
    colors: Annotated[dict[str, str], AfterValidator(_checked_colours)] = Field(
        default_factory=dict, description=f"A colour for any of {', '.join(State)}."
    )
    device: str = Field("", description="Only keyboards with this vendor:product id, or this in their name.")
    wake_lights: bool = Field(False, description="Also use lights that are switched off.")
