"""The five states, and which of them a session is in."""

from dataclasses import dataclass
from enum import StrEnum


class State(StrEnum):
    """From the least urgent to the most."""

    IDLE = "idle"
    THINKING = "thinking"
    UNREAD = "unread"
    APPROVAL = "approval"
    ERROR = "error"

    @property
    def urgency(self) -> int:
        return list(State).index(self)

    @property
    def blinks(self) -> bool:
        return self in (State.APPROVAL, State.ERROR)


def parse_state(name: str) -> State:
    """Also takes the names that the JavaScript plugin uses."""
    word = name.strip().lower().replace("-", "_")
    try:
        return State({"need_approval": "approval", "unread_chat": "unread"}.get(word, word))
    except ValueError:
        raise ValueError(f'"{name}" is no state. Use {", ".join(State)}') from None


@dataclass
class Activity:
    running: bool = False
    background: bool = False
    """Whether work goes on while the model is idle."""
    asking: bool = False
    failing: bool = False
    """Whether the run would end in an error if it settled now."""
    unseen: State | None = None
    """How the last run ended, until the user is back."""

    def start(self) -> None:
        self.running, self.failing, self.unseen = True, False, None

    def settle(self, *, aborted: bool) -> None:
        self.running = False
        self.unseen = None if aborted else State.ERROR if self.failing else State.UNREAD

    @property
    def state(self) -> State:
        if self.asking and self.unseen is not State.ERROR:
            return State.APPROVAL
        if self.background and self.unseen is not State.ERROR:
            return State.THINKING
        return self.unseen or (State.THINKING if self.running else State.IDLE)
