"""What each part of `Session` may rely on."""

from pathlib import Path
from typing import TYPE_CHECKING

from piplug._wire.connection import Connection

if TYPE_CHECKING:
    from piplug.agents import Child


class SessionBase:
    _connection: Connection
    _plugin: str
    tool_call_id: str | None
    child: "Child | None"

    @property
    def cwd(self) -> Path:
        """The folder that the agent works in."""
        return self.child.cwd if self.child else self._connection.facts.cwd
