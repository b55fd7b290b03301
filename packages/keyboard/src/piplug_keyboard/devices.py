"""Finding keyboards through `hidapi`, or through the simulator that stands in for it."""

import importlib
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypedDict, cast

import platformdirs

from piplug import one_line

SIMULATOR = "PIPLUG_KEYBOARD_SIMULATOR"
"""A folder of simulated keyboards. It is a variable and no setting, so that no project can set it."""
RAW_HID = (0xFF60, 0x61)
STATE_FILE = "ledger.json"


class Interface(TypedDict):
    path: bytes
    vendor_id: int
    product_id: int
    usage_page: int
    usage: int
    serial_number: str | None
    product_string: str | None


class Handle(Protocol):
    def open_path(self, path: bytes, /) -> None: ...
    def write(self, report: bytes, /) -> int: ...
    def read(self, length: int, timeout_ms: int, /) -> Sequence[int]: ...
    def error(self) -> str: ...
    def close(self) -> None: ...


class Hid(Protocol):
    def enumerate(self) -> Sequence[Interface]: ...
    def device(self) -> Handle: ...


@dataclass(frozen=True)
class Board:
    path: bytes
    vendor: str
    product: str
    serial: str
    name: str

    @property
    def usb_id(self) -> str:
        return f"{self.vendor}:{self.product}"

    def matches(self, wanted: str) -> bool:
        words = " ".join(wanted.casefold().split())
        return words in self.name.casefold() or words.replace("0x", "") in (self.usb_id, self.vendor)

    def __str__(self) -> str:
        return f"{self.name} ({self.usb_id})"


def _simulated() -> Path | None:
    """A test or demo that names no simulator gets an empty one, never the developer's keyboard."""
    if folder := os.environ.get(SIMULATOR):
        return Path(folder)
    return Path.home() / "keyboards" if os.environ.get("PIPLUG_THROWAWAY") else None


def load_hid() -> Hid:
    if folder := _simulated():
        from piplug_keyboard.simulator import Bus

        return Bus(folder)
    # On Linux `hid` is built on libusb, which reports no usage page and detaches the kernel's driver.
    return cast(Hid, importlib.import_module("hidraw" if sys.platform == "linux" else "hid"))


def shared_folder() -> Path:
    """Not in Pi's own folder: Pis with different ones still share the keyboard."""
    simulated = _simulated()
    return simulated / "shared" if simulated else platformdirs.user_state_path("piplug") / "keyboard"


def find_boards(hid: Hid) -> list[Board]:
    found = {it["path"]: it for it in hid.enumerate() if (it["usage_page"], it["usage"]) == RAW_HID}
    return [
        Board(
            path,
            f"{it['vendor_id']:04x}",
            f"{it['product_id']:04x}",
            it["serial_number"] or "",
            one_line(it["product_string"] or "") or "Keyboard",
        )
        for path, it in found.items()
    ]
