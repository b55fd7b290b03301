"""A keyboard's groups of lights, in each of the three protocols."""

import struct
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

from piplug_keyboard.lighting import Lighting
from piplug_keyboard.requests import Request
from piplug_keyboard.settings import Selection
from piplug_keyboard.transport import Link, UnhandledError, Value

_FIRST_WITH_CHANNELS = 11
_OFF, _SOLID = 0, 1  # the other numbers depend on which effects the firmware was built with
_VIAL_SOLID, _VIAL_BREATHING = 2, 6
_VIAL_MODE = struct.Struct("<HBBBB")
_LEGACY_RGB = "rgblight or rgb_matrix"
_SELECTED = {
    "matrix": ("rgb_matrix", "led_matrix", _LEGACY_RGB),
    "underglow": ("rgblight", _LEGACY_RGB),
    "backlight": ("backlight",),
}


@dataclass(frozen=True)
class Zone(ABC):
    name: str
    link: Link

    def is_in(self, selection: Selection) -> bool:
        return selection == "all" or self.name in _SELECTED[selection]

    @abstractmethod
    def read(self) -> Lighting: ...

    @abstractmethod
    def look_for(self, request: Request) -> Lighting: ...

    @abstractmethod
    def write(self, lighting: Lighting, *, exactly: bool = False) -> None: ...

    @abstractmethod
    def obeys(self, seen: Lighting) -> bool:
        """Try a change and undo it. Firmware echoes a request whether or not it acts on it."""


@dataclass(frozen=True)
class ViaZone(Zone):
    """Only solid colours are shown, so the speed is never touched. Some firmware would round it."""

    brightness: Value
    effect: Value | None = None
    colour: Value | None = None

    def read(self) -> Lighting:
        effect = self.link.get(self.effect)[0] if self.effect else None
        return Lighting(self._read_brightness(), effect != _OFF, effect or None, self._read_colour())

    def look_for(self, request: Request) -> Lighting:
        effect = _SOLID if self.effect else None
        if self.colour:
            return Lighting(request.brightness, effect=effect, colour=request.colour)
        return Lighting(request.level, effect=effect)

    def write(self, lighting: Lighting, *, exactly: bool = False) -> None:
        self._write_effect(_SOLID)  # while off, and in some effects, colour and brightness are dropped
        if self.effect is Value.LEGACY_EFFECT:
            self._write_effect(_SOLID)  # the first may only have switched it on
        if self.colour and lighting.colour:
            self.link.set(self.colour, *lighting.colour)
        self._write_brightness(lighting.brightness, exactly=exactly)
        if lighting.effect not in (None, _SOLID):
            self._write_effect(lighting.effect)
            # Keychron's wireless firmware raises a low brightness whenever an effect is set.
            self._write_brightness(lighting.brightness, exactly=exactly)
        if not lighting.on:
            self._write_effect(_OFF)

    def obeys(self, seen: Lighting) -> bool:
        if self.colour and seen.colour:
            hue, saturation = seen.colour
            self.link.set(self.colour, hue, saturation ^ 1)
            changed = self._read_colour() != seen.colour
            self.link.set(self.colour, hue, saturation)
        else:
            self.link.set(self.brightness, 0 if seen.brightness else 255)
            changed = self._read_brightness() != seen.brightness
            self._match_brightness(seen.brightness)
        return changed

    def _write_brightness(self, brightness: int, *, exactly: bool) -> None:
        if exactly:
            self._match_brightness(brightness)
        else:
            self.link.set(self.brightness, brightness)

    def _match_brightness(self, reading: int) -> None:
        """The firmware scales it and rounds down both ways, so writing back what was read can lose a step."""
        for attempt in range(reading, min(reading + 3, 256)):
            self.link.set(self.brightness, attempt)
            if self._read_brightness() >= reading:
                return

    def _read_brightness(self) -> int:
        return self.link.get(self.brightness)[0]

    def _read_colour(self) -> tuple[int, int] | None:
        if not self.colour:
            return None
        hue, saturation, *_ = self.link.get(self.colour)
        return hue, saturation

    def _write_effect(self, effect: int | None) -> None:
        if self.effect and effect is not None:
            self.link.set(self.effect, effect)


@dataclass(frozen=True)
class VialZone(Zone):
    def read(self) -> Lighting:
        mode = _VIAL_MODE.unpack_from(self.link.get(Value.VIALRGB_MODE))
        effect, speed, hue, saturation, brightness = mode
        return Lighting(brightness, effect != _OFF, effect or None, (hue, saturation), speed)

    def look_for(self, request: Request) -> Lighting:
        effect = _VIAL_BREATHING if request.breathing_speed and self._can_breathe() else _VIAL_SOLID
        return Lighting(
            request.brightness, effect=effect, colour=request.colour, speed=request.breathing_speed
        )

    def write(self, lighting: Lighting, *, exactly: bool = False) -> None:
        rest = (lighting.speed or 0, *(lighting.colour or (0, 0)), lighting.brightness)
        self.link.set(Value.VIALRGB_MODE, *_VIAL_MODE.pack(lighting.effect or _VIAL_SOLID, *rest))
        if not lighting.on:
            self.link.set(Value.VIALRGB_MODE, *_VIAL_MODE.pack(_OFF, *rest))

    def obeys(self, seen: Lighting) -> bool:
        self.write(replace(seen, speed=(seen.speed or 0) ^ 1))
        changed = self.read() != seen
        self.write(seen)
        return changed

    def _can_breathe(self) -> bool:
        above = self.link.get(Value.VIALRGB_EFFECTS, (_VIAL_BREATHING - 1).to_bytes(2, "little"))
        return (_VIAL_BREATHING,) in struct.iter_unpack("<H", above)


@dataclass(frozen=True)
class Layout:
    version: int
    protocol: str
    zones: list[Zone]


def probe(link: Link, known: Layout | None) -> Layout:
    """What the firmware has. Each request costs a USB round trip, so an earlier answer is reused."""
    version = link.version()
    if known and known.version == version:
        return replace(known, zones=[replace(zone, link=link) for zone in known.zones])
    zones: list[Zone] = []
    if version >= _FIRST_WITH_CHANNELS:
        protocol = f"VIA {version}"
        candidates = [
            ViaZone("rgb_matrix", link, *_values("RGB_MATRIX")),
            ViaZone("rgblight", link, *_values("RGBLIGHT")),
            ViaZone("led_matrix", link, *_values("LED_MATRIX")),
            ViaZone("backlight", link, *_values("BACKLIGHT")),
        ]
    else:
        if _has(link, Value.VIALRGB_INFO) and link.get(Value.VIALRGB_INFO).startswith(b"\x01\x00"):
            zones.append(VialZone("rgb_matrix", link))
        protocol = "VialRGB" if zones else f"legacy VIA {version}"
        candidates = [
            ViaZone("rgblight" if zones else _LEGACY_RGB, link, *_values("LEGACY")),
            ViaZone("backlight", link, *_values("LEGACY_BACKLIGHT")),
        ]
    return Layout(version, protocol, zones + [zone for zone in candidates if _has(link, zone.brightness)])


def _values(prefix: str) -> tuple[Value, Value | None, Value | None]:
    named = Value.__members__.get
    return Value[f"{prefix}_BRIGHTNESS"], named(f"{prefix}_EFFECT"), named(f"{prefix}_COLOUR")


def _has(link: Link, value: Value) -> bool:
    """An unknown value comes back as it was sent, and no real one can equal both fillers."""
    try:
        return any(not link.get(value, filler).startswith(filler) for filler in (b"\xa5", b"\x5a"))
    except UnhandledError:
        return False
