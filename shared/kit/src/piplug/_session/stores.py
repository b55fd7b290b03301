"""What a plugin keeps or is given for each session: state, memory, session entries and flags."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar, cast

from pydantic import BaseModel, ValidationError

from piplug._base.data import explain, revealed
from piplug._base.errors import PluginError
from piplug._base.records import storable
from piplug._base.threads import methods_wait_in_def
from piplug._session.session import Session
from piplug._wire import protocol
from piplug._wire.protocol.shapes import Lifetime

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)
F = TypeVar("F", bool, str)


@dataclass(frozen=True, eq=False)
class State(Generic[T]):
    """An object for each session, made on first use. It ends with the session and with `/reload`."""

    factory: Callable[[], T]

    def get(self, pi: Session) -> T:
        """This session's object."""
        return pi._connection.state(self, self.factory)


@methods_wait_in_def
@dataclass(frozen=True)
class Memory(Generic[M]):
    """A value that Pi's process holds, so it survives `/reload` and never reaches a disk."""

    key: str
    model: type[M]
    lasts: Lifetime

    async def get(self, pi: Session) -> M:
        """The value that was set last, or the model's defaults."""
        return self.model.model_validate(
            await pi._connection.call(protocol.recall, key=self.key, lasts=self.lasts) or {}
        )

    async def set(self, pi: Session, value: M) -> None:
        """Replace the value."""
        await pi._connection.call(
            protocol.remember, key=self.key, lasts=self.lasts, value=revealed(storable(value))
        )


@methods_wait_in_def
@dataclass(frozen=True)
class Entries(Generic[M]):
    """Records in the session file. The model never sees them; they follow `/tree`, `/fork` and resume."""

    kind: str
    model: type[M]

    async def append(self, pi: Session, record: M) -> None:
        """Add a record at the end of the current branch."""
        await pi._connection.call(protocol.append_entry, kind=self.kind, data=storable(record))

    async def all(self, pi: Session) -> list[M]:
        """Those on the current branch, oldest first."""
        return await self._read(pi, None)

    async def last(self, pi: Session) -> M | None:
        """The newest on the current branch, if there is one."""
        return next(iter(await self._read(pi, 1)), None)

    async def _read(self, pi: Session, last: int | None) -> list[M]:
        stored = await pi._connection.call(protocol.entries, kind=self.kind, last=last)
        try:
            return [self.model.model_validate(data) for data in stored]
        except ValidationError as error:
            raise PluginError(
                f"A {self.kind} entry in this session cannot be read: {explain(error)}"
            ) from error


@dataclass(frozen=True)
class Flag(Generic[F]):
    """An option on Pi's command line."""

    name: str
    description: str
    default: F
    command: str | None = None

    def get(self, pi: Session) -> F:
        """What was typed, or the default."""
        return cast(F, pi._connection.facts.flags.get(self.name, self.default))
