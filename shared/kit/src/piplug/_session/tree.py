"""Reading the tree of a session's entries, and labelling them."""

from collections.abc import Sequence

from piplug._base.text import one_line
from piplug._base.threads import methods_wait_in_def
from piplug._wire import protocol
from piplug._wire.connection import Connection
from piplug._wire.protocol.sessions import TreeEntry


@methods_wait_in_def
class Tree:
    """Every entry of the session, whoever stored it. This is `pi.tree`."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def branch(
        self, at: str | None = None, *, types: Sequence[str] = (), last: int | None = None, full: bool = False
    ) -> list[TreeEntry]:
        """The entries from the root to the current one, or to the one with the id `at`.

        Args:
            types: Only those with one of these as their `type`, `role` or `custom_type`.
            last: Only this many, from the end.
            full: Also bring `message` and `data`, which may be large.
        """
        return await self._connection.call(
            protocol.tree, everything=False, at=at, types=_listed(types), last=last, full=full
        )

    async def all(self, *, types: Sequence[str] = (), full: bool = False) -> list[TreeEntry]:
        """The entries of every branch, in the order in which they were stored."""
        return await self._connection.call(
            protocol.tree, everything=True, at=None, types=_listed(types), last=None, full=full
        )

    async def get(self, entry_id: str) -> TreeEntry:
        """One entry in full. An unknown id raises `PiError`."""
        return (await self.branch(entry_id, last=1, full=True))[0]

    async def leaf(self) -> TreeEntry | None:
        """The entry that the next one will follow; None in an empty session."""
        return next(iter(await self.branch(last=1)), None)

    async def labels(self) -> dict[str, str]:
        """The labels on every branch, by entry id."""
        return await self._connection.call(protocol.labels)

    async def set_label(self, entry_id: str, label: str | None) -> None:
        """Mark an entry, so that /tree shows and finds it. None removes the label."""
        await self._connection.call(protocol.set_label, id=entry_id, label=one_line(label or "") or None)


def _listed(types: Sequence[str]) -> Sequence[str]:
    return [types] if isinstance(types, str) else types
