"""Cards and messages: records that the session stores and a plugin's function draws."""

from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar, get_type_hints

from pydantic import BaseModel

from piplug._base.data import Json
from piplug._base.errors import PluginError
from piplug._base.handlers import check_parameters
from piplug._base.records import storable
from piplug._base.threads import methods_wait_in_def
from piplug._wire import protocol
from piplug._wire.protocol.sessions import IfBusy, delivery
from piplug._wire.protocol.shapes import PluginMessage
from piplug.messages import Content, CustomMessage, parts
from piplug.views._blocks import View
from piplug.views._display import HasDisplay
from piplug.views._rows import Row, row_as_text, row_title

M = TypeVar("M", bound=BaseModel)


class Stored(Generic[M]):
    """Old sessions find the function by `name`, and must still fit its model."""

    def __init__(self, plugin: str, function: Callable[[M], Row | View], name: str | None = None) -> None:
        check_parameters(function, "record")
        model = next(iter(get_type_hints(function).values()), None)
        if not (isinstance(model, type) and issubclass(model, BaseModel)):
            raise PluginError(f"Annotate the parameter of {function.__name__} with a pydantic model.")
        self.name = name or function.__name__
        self._plugin = plugin
        self._model = model
        self._function = function

    def draw(self, record: Json) -> Row | View:
        """The view of a record as the session stores it."""
        return self._function(self._model.model_validate(record))  # type: ignore[arg-type]

    def _envelope(self, record: M) -> Json:
        return {"version": 1, "plugin": self._plugin, "name": self.name, "record": storable(record)}


@methods_wait_in_def
class Card(Stored[M]):
    """A kind of transcript row that only the user sees. `plugin.card` makes one."""

    async def show(self, pi: HasDisplay, record: M) -> None:
        """Add it to the transcript. The model never sees it. Outside the terminal it is also a notice."""
        await pi._display.connection.call(
            protocol.append_entry, kind="piplug.card", data=self._envelope(record)
        )
        if not pi._display.in_terminal:
            await pi._display.notify(row_as_text(self._function(record), self.name))


@methods_wait_in_def
class MessageKind(Stored[M]):
    """A kind of message that the model reads and a function draws. `plugin.message` makes one."""

    async def send(
        self,
        pi: HasDisplay,
        content: Content,
        record: M,
        *,
        run: bool = False,
        if_busy: IfBusy = "steer",
    ) -> None:
        """The model reads `content`, and answers it if `run` is set. The user sees `record` drawn."""
        message: PluginMessage = {
            "customType": "piplug.message",
            "content": parts(content),
            "display": True,
            "details": self._details(record),
        }
        await pi._display.connection.call(
            protocol.add_message, message=message, trigger_turn=run, deliver_as=delivery(if_busy)
        )

    def message(self, content: Content, record: M) -> CustomMessage:
        """The same message, unsent, for a hook to return in `PrepareRun` or `AddEntries`."""
        return CustomMessage(
            custom_type="piplug.message", content=parts(content), display=True, details=self._details(record)
        )

    def _details(self, record: M) -> Json:
        details = self._envelope(record)
        with suppress(Exception):  # the row reports a view that fails, and the model still needs its message
            if isinstance(shown := self._function(record), Row):
                details["title"] = row_title(shown, self.name)  # for /tree, which cannot wait for Python
        return details
