"""A goal as the session stores it, and the decision after each round."""

from typing import Literal, Self

from pydantic import BaseModel

Status = Literal["active", "waiting", "paused", "met", "cleared"]
_REMEMBERED = 50


class Amounts(BaseModel, frozen=True):
    rounds: int = 0
    minutes: float = 0
    cost: float = 0


class Goal(BaseModel, frozen=True):
    version: Literal[1] = 1
    text: str
    until: str | None = None
    limits: Amounts
    used: Amounts = Amounts()
    status: Status = "active"
    """`waiting` is for the user's answer, after which the goal goes on by itself."""
    reason: str = ""
    seen: tuple[str, ...] = ()
    """Digests of the states that earlier rounds ended in."""
    idle_rounds: int = 0

    @property
    def is_open(self) -> bool:
        return self.status in ("active", "waiting")

    def being(self, status: Status, reason: str = "") -> Self:
        return self.model_copy(update={"status": status, "reason": reason})

    def having_spent(self, minutes: float, cost: float, rounds: int = 0) -> Self:
        used = self.used
        now = Amounts(rounds=used.rounds + rounds, minutes=used.minutes + minutes, cost=used.cost + cost)
        return self.model_copy(update={"used": now})

    def afresh(self) -> Self:
        """To go on with the whole of its limits."""
        return self.being("active").model_copy(update={"used": Amounts(), "idle_rounds": 0})

    def limit_reached(self) -> str | None:
        if self.used.rounds >= self.limits.rounds:
            return f"it reached its limit of {self.limits.rounds} rounds"
        if self.used.minutes >= self.limits.minutes:
            return f"it reached its limit of {self.limits.minutes:g} minutes"
        if self.used.cost >= self.limits.cost:
            return f"it reached its limit of ${self.limits.cost:g}"
        return None

    def after_failing(self, state: str, max_idle: int) -> Self:
        """Progress is a state that no earlier round ended in, so going back and forth is none."""
        idle = self.idle_rounds + 1 if state in self.seen else 0
        seen = (*(it for it in self.seen if it != state), state)[-_REMEMBERED:]
        goal = self.model_copy(update={"seen": seen, "idle_rounds": idle})
        reason = f"{idle} rounds in a row made no progress" if idle >= max_idle else goal.limit_reached()
        return goal.being("paused", reason) if reason else goal.being("active")


class Stopped(BaseModel):
    """Announced when work on a goal stops short of it, so that no other plugin makes the model go on."""

    status: Literal["paused", "waiting"]


class Verdict(BaseModel):
    version: Literal[1] = 1
    met: bool
    round: int = 0
    findings: str = ""
