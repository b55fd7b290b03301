"""What one plugin announces and others may hear, without either importing the other."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, get_type_hints

from pydantic import BaseModel, ValidationError

from piplug._base.data import Json, explain
from piplug._base.errors import PluginError
from piplug._base.handlers import check_name, check_parameters, invoke
from piplug._base.threads import methods_wait_in_def
from piplug._session.session import Session
from piplug._session.stores import State

M = TypeVar("M", bound=BaseModel)


class Listener:
    def __init__(self, plugin: str, topic: str, function: Callable[[Session, Any], object]) -> None:
        check_parameters(function, "pi", "record")
        model = get_type_hints(function).get(list(inspect.signature(function).parameters)[1])
        if not (isinstance(model, type) and issubclass(model, BaseModel)):
            raise PluginError(f"Annotate the record of {function.__name__} with a pydantic model.")
        self.topic = check_name("topic", topic, r"[\w-]+\.\w+", 'the form "plugin.name"')
        self._plugin = plugin
        self._model = model
        self._function = function

    async def hear(self, pi: Session, data: Json) -> None:
        try:
            await invoke(self._function, Session(pi._connection, self._plugin, pi.child), self._read(data))
        except Exception as error:
            pi._connection.report(self._plugin, error)

    def _read(self, data: Json) -> BaseModel:
        try:
            return self._model.model_validate(data)
        except ValidationError as error:
            raise PluginError(f"{self.topic} cannot be read: {explain(error)}.") from None


LISTENERS: State[list[Listener]] = State(list)


@methods_wait_in_def
@dataclass(frozen=True)
class Topic(Generic[M]):
    """Something that a plugin announces. `plugin.topic` makes one."""

    name: str

    async def announce(self, pi: Session, record: M) -> None:
        """Returns when each listener in this session has run. One that fails is reported, not raised."""
        for listener in LISTENERS.get(pi):
            if listener.topic == self.name:
                await listener.hear(pi, record.model_dump())
