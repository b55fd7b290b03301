"""What a plugin keeps or is given for each session: state, memory, session entries and flags."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar, cast

from pydantic import BaseModel, ValidationError

from piplug._base.data import explain, revealed
from piplug._base.errors import PluginError
from piplug._base.records import storable
from piplug._session.session import Session

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)
F = TypeVar("F", bool, str)


@dataclass(frozen=True, eq=False)
class State(Generic[T]):
    """An object for each session, made on first use. It ends with the session and with `/reload`."""

    factory: Callable[[], T]

    def get(self, pi: Session) -> T:
        states = pi._live.states
        if self not in states:
            states.setdefault(self, self.factory())
        return cast(T, states[self])


@dataclass(frozen=True)
class Memory(Generic[M]):
    """A value that Pi's process holds, so it survives `/reload` and never reaches a disk."""

    key: str
    model: type[M]
    lasts: Literal["session", "process"]

    async def get(self, pi: Session) -> M:
        return self.model.model_validate(await pi._call("recall", key=self.key, lasts=self.lasts) or {})

    async def set(self, pi: Session, value: M) -> None:
        await pi._call("remember", key=self.key, lasts=self.lasts, value=revealed(storable(value)))


@dataclass(frozen=True)
class Entries(Generic[M]):
    """Records in the session file. The model never sees them; they follow `/tree`, `/fork` and resume."""

    kind: str
    model: type[M]

    async def append(self, pi: Session, record: M) -> None:
        await pi._call("appendEntry", kind=self.kind, data=storable(record))

    async def all(self, pi: Session) -> list[M]:
        """Those on the current branch, oldest first."""
        return await self._read(pi, None)

    async def last(self, pi: Session) -> M | None:
        return next(iter(await self._read(pi, 1)), None)

    async def _read(self, pi: Session, last: int | None) -> list[M]:
        stored = await pi._call("entries", kind=self.kind, last=last)
        try:
            return [self.model.model_validate(data) for data in stored]
        except ValidationError as error:
            raise PluginError(
                f"A {self.kind} entry in this session cannot be read: {explain(error)}"
            ) from error


@dataclass(frozen=True)
class Flag(Generic[F]):
    name: str
    description: str
    default: F

    def get(self, pi: Session) -> F:
        return cast(F, pi._live.facts.flags.get(self.name, self.default))
