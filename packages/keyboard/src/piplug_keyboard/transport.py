"""VIA's raw HID requests. Only those that leave the EEPROM alone can be expressed."""

import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from enum import Enum

from piplug import one_line
from piplug_keyboard.devices import Board, Handle, Hid

_REPORT_SIZE = 32
_TIMEOUT = 0.25
_QUEUED_REPORTS = 64
_VERSION, _SET, _GET, _UNHANDLED = 0x01, 0x07, 0x08, 0xFF


class Value(Enum):
    """Every value that can be addressed. Backlight breathing is absent: setting it writes the EEPROM."""

    BACKLIGHT_BRIGHTNESS = b"\x01\x01"
    RGBLIGHT_BRIGHTNESS = b"\x02\x01"
    RGBLIGHT_EFFECT = b"\x02\x02"
    RGBLIGHT_COLOUR = b"\x02\x04"
    RGB_MATRIX_BRIGHTNESS = b"\x03\x01"
    RGB_MATRIX_EFFECT = b"\x03\x02"
    RGB_MATRIX_COLOUR = b"\x03\x04"
    LED_MATRIX_BRIGHTNESS = b"\x05\x01"
    LED_MATRIX_EFFECT = b"\x05\x02"
    LEGACY_BACKLIGHT_BRIGHTNESS = b"\x09"
    LEGACY_BRIGHTNESS = b"\x80"
    LEGACY_EFFECT = b"\x81"
    LEGACY_COLOUR = b"\x83"
    VIALRGB_INFO = b"\x40"
    VIALRGB_MODE = b"\x41"
    VIALRGB_EFFECTS = b"\x42"


class UnreachableError(Exception):
    """Unplugged, asleep or held by another program. It may pass, so it gets no warning."""


class DeniedError(Exception):
    """The user may not open the device."""


class UnhandledError(Exception):
    """The firmware does not know the request."""


class Link:
    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    def version(self) -> int:
        return int.from_bytes(self._exchange(bytes([_VERSION]), b"")[:2])

    def get(self, value: Value, filler: bytes = b"") -> bytes:
        return self._exchange(bytes([_GET]) + value.value, filler)

    def set(self, value: Value, *data: int) -> None:
        self._exchange(bytes([_SET]) + value.value, bytes(data))

    def _exchange(self, head: bytes, data: bytes) -> bytes:
        request = (head + data).ljust(_REPORT_SIZE, b"\0")
        try:
            if self._handle.write(b"\0" + request) < 0:
                raise OSError
            # Every program that has the device open sees every reply, so some are the VIA app's.
            for reply in self._replies():
                if len(reply) == _REPORT_SIZE and reply.startswith(head):
                    return reply[len(head) :]
                if reply == bytes([_UNHANDLED]) + request[1:]:
                    raise UnhandledError
        except OSError:
            raise UnreachableError("was disconnected.") from None
        raise UnreachableError("does not answer. It needs VIA or Vial firmware, and a cable.")

    def _replies(self) -> Iterator[bytes]:
        deadline = time.monotonic() + _TIMEOUT
        while (left := deadline - time.monotonic()) > 0:
            yield bytes(self._handle.read(_REPORT_SIZE, max(1, round(left * 1000))))
        # On a busy machine the time may have passed while the answer was waiting to be read.
        for _ in range(_QUEUED_REPORTS):
            if not (reply := bytes(self._handle.read(_REPORT_SIZE, 1))):
                return
            yield reply


@contextmanager
def connect(hid: Hid, board: Board) -> Iterator[Link]:
    """Keep it brief: on macOS, nobody else can open the device meanwhile."""
    with closing(hid.device()) as handle:
        try:
            handle.open_path(board.path)
        except OSError:
            raise _refusal(board, one_line(handle.error())) from None
        yield Link(handle)


def _refusal(board: Board, reason: str) -> Exception:
    """hidapi gives no error number, only the system's words."""
    if "Permission denied" not in reason and "not permitted" not in reason:
        return UnreachableError(f"cannot be opened ({reason}). Close other programs that use it.")
    if sys.platform != "linux":
        return DeniedError("cannot be opened: no permission. Allow your terminal to use input devices.")
    return DeniedError(
        "cannot be opened: no permission. Put this udev rule in /etc/udev/rules.d/70-via.rules:\n"
        f'KERNEL=="hidraw*", ATTRS{{idVendor}}=="{board.vendor}", ATTRS{{idProduct}}=="{board.product}", '
        'TAG+="uaccess"\n'
        "Then run `sudo udevadm control --reload` and replug the keyboard."
    )
