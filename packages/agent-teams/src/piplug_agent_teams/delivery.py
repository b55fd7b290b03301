"""Getting each notice to the leader once.

Escape empties Pi's steering and follow-up queues, so notices never wait in them. They wait here, and join
the conversation between two turns or while the leader is idle. One counts as delivered only when the
session shows it.
"""

import asyncio
import uuid
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress

from piplug import Hook, PiError, Session, cut
from piplug.messages import CustomMessage, Entry
from piplug.views import MessageKind
from piplug_agent_teams import prompts
from piplug_agent_teams.endings import Changes
from piplug_agent_teams.notices import Notice, Reports
from piplug_agent_teams.updates import Updates

_GATHER = 0.05
_BATCH_BYTES = 60_000
_LEAST_BYTES = 1_500
_MARK = "[team {}]"
_LOOK_BACK = 1_000


def _fitted(notices: list[Notice]) -> list[Notice]:
    """Short results stay whole, and leave their room to the long ones."""
    results, room = {}, _BATCH_BYTES
    for index, notice in enumerate(sorted(notices, key=lambda it: len(it.result))):
        results[notice.id] = cut(notice.result, max(_LEAST_BYTES, room // (len(notices) - index)))
        room -= len(results[notice.id])
    return [it.model_copy(update={"result": results[it.id]}) for it in notices]


def _first_line(entry: Entry) -> str:
    return entry.message.text.partition("\n")[0] if isinstance(entry.message, CustomMessage) else ""


class Outbox:
    def __init__(
        self,
        pi: Session,
        kind: MessageKind[Reports],
        turn_hook: Hook,
        save: Callable[[], Awaitable[None]],
        outlook: Callable[[list[Notice]], str],
        updates: Updates,
    ) -> None:
        self._pi = pi
        self._kind = kind
        self._turn_hook = turn_hook
        self._save = save
        self._outlook = outlook
        self._updates = updates
        self._waking = False
        self._sender: asyncio.Task[None] | None = None
        self._posting = asyncio.Lock()
        self.notices: dict[str, Notice] = {}

    @property
    def waiting(self) -> list[Notice]:
        return [it for it in self.notices.values() if it.batch is None]

    @property
    def due(self) -> bool:
        """Whether the leader is about to be given something to answer."""
        return self._waking or any(not it.quiet for it in self.waiting)

    def add(self, notice: Notice) -> None:
        self.notices[notice.id] = notice
        self._sender = self._sender or self._pi.start_task(self._deliver())

    def revise(self, work: str, changes: Changes) -> None:
        """A report that still waits must not offer changes that have been applied or discarded since."""
        for notice in self.waiting:
            if notice.work == work and notice.changes:
                self.notices[notice.id] = notice.model_copy(update={"changes": changes})

    async def restore(self, notices: Iterable[Notice]) -> None:
        """Send what an earlier process did not. No run starts for it."""
        self.notices = {it.id: it for it in notices}
        await self._confirm(list(self.notices.values()))
        await self.post()

    async def post(self) -> str | None:
        """Add what waits to the conversation as one message. Returns its mark if it calls for a reply."""
        # Escape cancels the hook that calls this, and must not come between marking and sending.
        return await asyncio.shield(self._post()) if self.waiting else None

    async def gather(self) -> None:
        """Let results that land together travel together."""
        for _ in range(10):
            count = len(self.waiting)
            await asyncio.sleep(_GATHER)
            if len(self.waiting) == count:
                return

    async def _post(self) -> str | None:
        async with self._posting:
            if not (notices := self.waiting):
                return None
            shown = await asyncio.to_thread(_fitted, notices)
            mark = _MARK.format(uuid.uuid4().hex[:8])
            self.notices |= {it.id: it.model_copy(update={"batch": mark}) for it in notices}
            self._updates.announce()
            await self._save()
            content = "\n\n".join(filter(None, [mark, *map(prompts.notice, shown), self._outlook(notices)]))
            await self._kind.send(self._pi, content, Reports(notices=shown))
            return None if all(it.quiet for it in notices) else mark

    async def _deliver(self) -> None:
        try:
            while self.notices:
                await self._turn_hook.switch(self._pi, True)
                await self.gather()
                async with self._posting:
                    sent = [it for it in self.notices.values() if it.batch]
                await self._pi.wait_until_idle()
                await self._confirm(sent)
                # With no user, an idle Pi is about to exit, and prints only if a reply comes last.
                if not self._pi.has_ui:
                    return
                self._waking = self.due
                if mark := await self.post():
                    await self._wake(mark)
                self._waking = False
                self._updates.announce()
                if not self.notices:
                    await self._turn_hook.switch(self._pi, False)
        finally:
            self._sender, self._waking = None, False

    async def _wake(self, mark: str) -> None:
        """The user may start a run first, which then answers it."""
        while True:
            await self._pi.wait_until_idle()
            if mark not in map(_first_line, await self._pi.context(last=1)):
                return
            with suppress(PiError):
                await self._pi.resume()
                return

    async def _confirm(self, sent: list[Notice]) -> None:
        """These were sent before the leader was last idle, so those that the session lacks are lost."""
        if not sent:
            return
        marks = set(map(_first_line, await self._pi.history(last=_LOOK_BACK, roles=["custom"], clip=100)))
        for notice in sent:
            if notice.batch in marks:
                del self.notices[notice.id]
            else:
                self.notices[notice.id] = notice.model_copy(update={"batch": None})
        await self._save()
