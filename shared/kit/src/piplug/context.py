"""Following and editing the context of one agent: the leader, or the child that a handler runs for."""

from collections.abc import Mapping, Sequence

from piplug._base.threads import methods_wait_in_def
from piplug._session.session import Session
from piplug._wire import protocol
from piplug._wire.protocol.context import ContextEntry, ContextUpdate, RequestLimits
from piplug.messages import Entry, Replacement, parts

__all__ = ["AgentContext", "ContextEntry", "ContextUpdate", "RequestLimits"]


@methods_wait_in_def
class AgentContext:
    """The context of `pi.child` if there is one, and else the session's. It suits a `BeforeRequest` hook."""

    def __init__(self, pi: Session) -> None:
        self._connection = pi._connection
        self._plugin = pi._plugin
        self._child = pi.child.id if pi.child else None

    async def update(self, after: str | None = None) -> ContextUpdate:
        """What has changed since the update whose `position` is `after`. Its cost follows the change."""
        return await self._connection.call(protocol.context_update, child=self._child, after=after)

    async def edit(self, changes: Mapping[str, Replacement | None]) -> None:
        """As `pi.edit_context`. An image of an update may be passed back, in its own message."""
        await self._connection.call(
            protocol.edit_agent_context,
            child=self._child,
            changes={key: None if it is None else parts(it) for key, it in changes.items()},
        )

    async def append(self, text: str) -> None:
        """Store a hidden message at once. Only for hooks that Pi waits for between two requests."""
        await self._connection.call(
            protocol.append_to_context, child=self._child, custom_type=self._plugin, text=text
        )

    async def find(
        self, *, id: str = "", words: Sequence[str] = (), roles: Sequence[str] = (), images: bool = False
    ) -> list[Entry]:
        """The branch's messages as they were stored, compacted ones included and forgotten ones not.

        A tool's result comes with the reply that called it, and a reply with its results.

        Args:
            id: Only the entry whose id starts with this.
            words: Only those that hold all of these, in any letter case, in their text or arguments.
            roles: Only those with one of these roles.
            images: Also bring the bytes of images.
        """
        return await self._connection.call(
            protocol.find_stored, child=self._child, id=id, words=words, roles=roles, images=images
        )
