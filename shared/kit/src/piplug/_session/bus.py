"""Pi's event bus, which joins plugins to each other and to JavaScript extensions."""

import json
from typing import Any, Generic, Protocol, TypeVar

from piplug._base.data import jsonable
from piplug._base.errors import PluginError
from piplug._base.threads import methods_wait_in_def
from piplug._wire import protocol
from piplug._wire.connection import Connection

S = TypeVar("S", contravariant=True)


class Hearing(Protocol[S]):
    name: str

    async def hear(self, pi: S, data: object) -> None: ...


@methods_wait_in_def
class EventBus(Generic[S]):
    """This is `pi.events`. `plugin.listener` hears what travels on it."""

    def __init__(self, connection: Connection, pi: S) -> None:
        self._connection = connection
        self._pi = pi

    async def emit(self, name: str, data: object = None) -> Any:
        """Send `data` as JSON to the JavaScript listeners, and then run the Python ones to their end.

        It returns `data` as the JavaScript listeners left it, so one that sets a field at once can answer.
        """
        try:
            sent = json.loads(json.dumps(data, default=jsonable, allow_nan=False))
        except (TypeError, ValueError) as error:
            raise PluginError(f"The data of {name} cannot be sent as JSON: {error}") from None
        answered = await self._connection.call(protocol.emit, name=name, data=sent)
        await self._tell_plugins(name, answered)
        return answered

    async def _tell_plugins(self, name: str, data: object) -> None:
        listeners: list[Hearing[S]] = self._connection.state(Hearing, list)
        for listener in listeners:
            if listener.name == name:
                await listener.hear(self._pi, data)
