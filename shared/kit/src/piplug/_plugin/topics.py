"""What one plugin announces and others may hear, on Pi's event bus, without either importing the other."""

import asyncio
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar, get_type_hints

from pydantic import BaseModel, TypeAdapter, ValidationError

from piplug._base.data import explain
from piplug._base.errors import PluginError
from piplug._base.handlers import check_name, check_parameters, invoke
from piplug._base.threads import methods_wait_in_def
from piplug._session.session import Session
from piplug._session.stores import State
from piplug._wire import protocol

M = TypeVar("M", bound=BaseModel)


class Listener:
    def __init__(self, plugin: str, name: str, function: Callable[[Session, Any], object]) -> None:
        check_parameters(function, "pi", "data")
        self.plugin = plugin
        self.name = check_name("topic or event", name, r"\S+", "a text with no space")
        self._type = get_type_hints(function).get(list(inspect.signature(function).parameters)[1], Any)
        self._function = function
        self._order = State(asyncio.Lock)

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(self._type)

    async def hear(self, pi: Session, data: object) -> None:
        try:
            await invoke(self._function, Session(pi._connection, self.plugin, pi.child), self._read(data))
        except Exception as error:
            pi._connection.report(self.plugin, error)

    async def hear_in_turn(self, pi: Session, data: object) -> None:
        """JavaScript waits for no listener, and its events should still come one at a time."""
        async with self._order.get(pi):
            await self.hear(pi, data)

    def _read(self, data: object) -> object:
        try:
            return self._adapter.validate_python(data)
        except ValidationError as error:
            raise PluginError(f"{self.name} cannot be read: {explain(error)}.") from None


@methods_wait_in_def
@dataclass(frozen=True)
class Topic(Generic[M]):
    """Something that a plugin announces. `plugin.topic` makes one."""

    name: str

    async def announce(self, pi: Session, record: M) -> None:
        """Returns when each plugin's listener has run. One that fails is reported, not raised.

        JavaScript extensions get the record's fields from `pi.events`, and are not waited for.
        """
        connection = pi._connection
        connection.channel.post(connection.number, protocol.announce, name=self.name, data=record)
        await pi.events._tell_plugins(self.name, record.model_dump())
