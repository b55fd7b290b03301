"""The lighting side of QMK's VIA and Vial firmware, quirks included. It shares no code with the plugin."""

import struct
from typing import Literal

from pydantic import BaseModel, Field

Kind = Literal["backlight", "rgblight", "rgb_matrix", "led_matrix"]
Fault = Literal["ignores writes", "refuses writes", "full brightness", "silent", "denied", "busy"]

_CHANNELS: dict[int, Kind] = {1: "backlight", 2: "rgblight", 3: "rgb_matrix", 5: "led_matrix"}
_BRIGHTNESS, _EFFECT, _SPEED, _COLOUR = 1, 2, 3, 4
_SET, _GET = 0x07, 0x08
_BRIGHTNESS_STEP = 16
_STORING = (
    *(bytes([command]) for command in (0x05, 0x06, 0x09, 0x0A, 0x0B, 0x0F, 0x10, 0x13, 0x15)),
    *(b"\x03\x02", b"\x07\x01\x02", b"\x07\x0a"),
)
_RGBLIGHT_BREATHING, _RGBLIGHT_RAINBOW = range(2, 6), range(6, 15)


def is_forbidden(request: bytes) -> bool:
    """Whether it writes the EEPROM or enters the bootloader."""
    return request.startswith(_STORING) or (request[0] == 0xFE and request[1] != 0)


class Lights(BaseModel):
    on: bool = True
    effect: int = 7
    speed: int = 77
    hue: int = 200
    saturation: int = 150
    value: int = 101
    maximum: int = 255
    """The build's brightness limit, or a backlight's number of levels."""
    effects: int = 20


class Firmware(BaseModel):
    version: int = 12
    vialrgb: bool = False
    old_scaling: bool = False
    """Matrices before QMK's fix of May 2025 cannot be set to their full brightness."""
    turn_off_value: int = 0
    """Keychron's wireless matrices step their brightness up to this whenever an effect is set."""
    lights: dict[Kind, Lights] = Field(default_factory=lambda: {_CHANNELS[3]: Lights()})
    name: str = "Simulated keyboard"
    product_id: int = 0x6060
    fault: Fault | None = None
    via_app: bool = False
    """Whether replies meant for another program arrive too."""
    latency: float = 0

    def handle(self, request: bytes) -> bytes:
        reply = bytearray(request)
        if request[0] == 0x01:
            reply[1:3] = self.version.to_bytes(2)
        elif request[0] == _SET and self.fault == "ignores writes":
            pass
        elif (request[0] == _SET and self.fault == "refuses writes") or not self._lighting(reply):
            reply[0] = 0xFF
        return bytes(reply)

    def _lighting(self, report: bytearray) -> bool:
        command, first, second = report[:3]
        if command not in (_SET, _GET) or not self.lights:
            return False
        access = self._set if command == _SET else self._get
        if self.version >= 11:
            if _CHANNELS.get(first) not in self.lights:
                return False
            access(_CHANNELS[first], second, memoryview(report)[3:])
        elif self.vialrgb and first in (0x40, 0x41, 0x42):
            self._vialrgb(command, first, memoryview(report)[2:])
        elif first == 0x09 and "backlight" in self.lights:
            access("backlight", _BRIGHTNESS, memoryview(report)[2:])
        elif 0x80 <= first <= 0x83 and "rgblight" in self.lights:
            access("rgblight", first - 0x7F, memoryview(report)[2:])
        elif 0x80 <= first <= 0x83 and "rgb_matrix" in self.lights and not self.vialrgb:
            access("rgb_matrix", first - 0x7F, memoryview(report)[2:])
        return True

    def _get(self, kind: Kind, value: int, data: memoryview) -> None:
        lights, legacy = self.lights[kind], self.version < 11
        if value == _BRIGHTNESS:
            scaled = lights.value if legacy and kind != "backlight" else lights.value * 255 // lights.maximum
            data[0] = 255 if self.fault == "full brightness" else scaled
        elif value == _EFFECT and kind != "backlight":
            data[0] = lights.effect if lights.on or (legacy and kind == "rgb_matrix") else 0
        elif value == _SPEED and kind != "backlight":
            data[0] = lights.speed
        elif value == _COLOUR and kind.startswith("rgb"):
            data[0], data[1] = lights.hue, lights.saturation

    def _set(self, kind: Kind, value: int, data: memoryview) -> None:
        lights = self.lights[kind]
        if kind == "backlight":
            if value == _BRIGHTNESS:
                lights.value = data[0] * lights.maximum // 255
        elif value == _BRIGHTNESS:
            self._set_hsv(kind, lights.hue, lights.saturation, self._stored(kind, data[0]))
        elif value == _EFFECT:
            # Legacy firmware sets the effect first, which does nothing while the lights are off.
            if lights.on if self.version < 11 else data[0]:
                lights.effect = min(max(data[0], 1), lights.effects)
            lights.on = bool(data[0])
            floor = min(self.turn_off_value, lights.maximum) if lights.on and kind.endswith("matrix") else 0
            while lights.value < floor:
                lights.value = min(lights.value + _BRIGHTNESS_STEP, lights.maximum)
        elif value == _SPEED:
            lights.speed = data[0]
        elif value == _COLOUR and kind.startswith("rgb"):
            self._set_hsv(kind, data[0], data[1], lights.value)

    def _stored(self, kind: Kind, brightness: int) -> int:
        maximum = self.lights[kind].maximum
        if self.version < 11:
            return brightness
        if kind == "rgblight":
            return brightness * maximum // 255
        return brightness * (maximum + (not self.old_scaling)) >> 8

    def _set_hsv(self, kind: Kind, hue: int, saturation: int, value: int) -> None:
        lights = self.lights[kind]
        if not lights.on:
            return
        lights.saturation = saturation
        if kind != "rgblight" or lights.effect not in _RGBLIGHT_RAINBOW:
            lights.hue = hue
        if kind != "rgblight" or lights.effect not in _RGBLIGHT_BREATHING:
            lights.value = min(value, lights.maximum)

    def _vialrgb(self, command: int, value: int, data: memoryview) -> None:
        lights = self.lights["rgb_matrix"]
        if (command, value) == (_SET, 0x41):
            effect, lights.speed, *hsv = struct.unpack_from("<HBBBB", data)
            lights.on = bool(effect)
            if effect:
                lights.effect = effect if effect <= lights.effects else 2
            self._set_hsv("rgb_matrix", *hsv)
        elif (command, value) == (_GET, 0x40):
            struct.pack_into("<HB", data, 0, 1, lights.maximum)
        elif (command, value) == (_GET, 0x41):
            mode = lights.effect * lights.on, lights.speed, lights.hue, lights.saturation, lights.value
            struct.pack_into("<HBBBB", data, 0, *mode)
        elif (command, value) == (_GET, 0x42):
            above = range(int.from_bytes(data[:2], "little") + 1, lights.effects + 1)[: len(data) // 2]
            data[:] = struct.pack(f"<{len(above)}H", *above).ljust(len(data), b"\xff")
