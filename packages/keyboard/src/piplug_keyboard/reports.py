"""What came of a write, and how `/keyboard status` puts it."""

from dataclasses import dataclass, field
from enum import Enum

from piplug_keyboard.devices import Board
from piplug_keyboard.states import State


class Outcome(Enum):
    LIT = "in use"
    UNUSED = "not in use"
    UNSELECTED = 'left out by the setting "zone"'
    DARK = 'switched off, so left dark. Switch it on, or set "wakeLights"'
    IGNORED = "ignores lighting commands"


@dataclass
class BoardReport:
    board: Board
    protocol: str = ""
    zones: dict[str, Outcome] = field(default_factory=dict)
    problem: str = ""
    """The rest of a sentence that starts with the board's name."""
    is_lasting: bool = False
    """Whether the problem will last until the user acts."""

    @property
    def lit(self) -> bool:
        return Outcome.LIT in self.zones.values()

    def __str__(self) -> str:
        found = [f"{self.board}, {self.protocol}"] if self.protocol else []
        zones = [f"  {name}: {outcome.value}" for name, outcome in self.zones.items()]
        return "\n".join([*found, *zones, *([f"{self.board} {self.problem}"] if self.problem else [])])


@dataclass(frozen=True)
class Report:
    state: State | None = None
    """The most urgent state of any Pi."""
    boards: list[BoardReport] = field(default_factory=list)

    @property
    def lit(self) -> bool:
        return any(board.lit for board in self.boards)

    @property
    def warnings(self) -> list[str]:
        """While one keyboard works, the others are probably not meant."""
        return [] if self.lit else [f"{it.board} {it.problem}" for it in self.boards if it.is_lasting]

    def describe(self, *, enabled: bool, own: State) -> str:
        heading = f"Keyboard lighting is {'on' if enabled else 'off'}"
        if self.lit:
            whose = "" if enabled and self.state is own else " for another Pi"
            heading += f", showing {self.state}{whose}"
        return f"{heading}.\n{self.details}"

    @property
    def details(self) -> str:
        return "\n".join(map(str, self.boards)) or (
            "No QMK, VIA or Vial keyboard was found (raw HID usage page FF60). "
            "Connect one by cable, then run /keyboard on."
        )
