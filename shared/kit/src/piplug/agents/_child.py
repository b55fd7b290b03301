"""Starting a child agent, and driving it."""

import asyncio
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from piplug import events
from piplug._base.errors import PiError, PluginError
from piplug._base.models import Model, ThinkingLevel
from piplug._base.text import one_line
from piplug._base.threads import methods_wait_in_def, waits_in_def
from piplug._session.session import Session, open_children
from piplug._wire import protocol
from piplug._wire.protocol.records import Outcome
from piplug._wire.protocol.sessions import IfBusy, delivery
from piplug._wire.protocol.shapes import Inherited
from piplug.agents._processes import SWEEPER
from piplug.messages import Content, ImagePart, Message, TextPart, parts

if TYPE_CHECKING:
    from piplug._plugin.hooks import Hook
    from piplug.readonly import ReadOnly

MAX_CHILDREN = 256
_WATCHABLE = (
    *(events.MessageStart, events.MessageUpdate, events.MessageEnd),
    *(events.ToolExecutionStart, events.ToolExecutionUpdate, events.ToolExecutionEnd),
    *(events.AgentStart, events.AgentEnd, events.AgentSettled),
)


@methods_wait_in_def
class Child:
    """Close it, or use `async with`. It is also closed when its leader's session ends."""

    def __init__(self, pi: Session, name: str, cwd: Path, model: Model | None) -> None:
        self.id = uuid.uuid4().hex
        self.name = name
        self.cwd = cwd
        self.parent: Child | None = pi.child
        self.model: Model | None = model or (self.parent.model if self.parent else None)
        """None if it runs on its leader's."""
        self.model_name = ""
        self.tools: list[str] = []
        """Those that it may call."""
        self.asked_at = time.time()
        """When the work of its current run was asked for, which may be long before it began."""
        self._runs = 0
        self._pi = pi.leader
        self._role = ""
        self._closing = asyncio.Event()
        self._keeper: asyncio.Task[None] | None = None

    @property
    def is_running(self) -> bool:
        """Whether a `prompt` is under way."""
        return self._runs > 0

    @property
    def session(self) -> Session:
        """The `pi` that its tools get. `shell`, `refusal` and `spawn` then act with its rights."""
        return Session(self._pi._connection, self._pi._plugin, self)

    async def prompt(
        self,
        content: Content,
        *,
        max_turns: int | None = None,
        max_cost: float | None = None,
        asked_at: float | None = None,
    ) -> Outcome:
        """Run until it has nothing left to do. Cancelling this aborts the run.

        No request starts once the run has made `max_turns` of them, or has cost `max_cost` dollars. For work
        that had to wait, give the `time.time()` at which it was `asked_at`; a grandchild's is its parent's.
        """
        self.asked_at = asked_at or (self.parent.asked_at if self.parent else time.time())
        said = parts(content)
        text = "\n\n".join(filter(None, [self._role, *(it.text for it in said if isinstance(it, TextPart))]))
        images, self._role = [it for it in said if isinstance(it, ImagePart)], ""
        self._runs += 1
        try:
            return await self._pi._connection.call(
                protocol.prompt_child,
                id=self.id,
                text=text,
                images=images,
                max_turns=max_turns,
                max_cost=max_cost,
            )
        finally:
            self._runs -= 1

    async def steer(self, text: str, *, when: IfBusy = "steer") -> bool:
        """Add a message after the current tool calls, or as a `follow_up`. False if no run is going."""
        return await self._pi._connection.call(
            protocol.steer_child, id=self.id, text=text, deliver_as=delivery(when)
        )

    async def abort(self) -> None:
        """End the current run; its `prompt` then returns. The child can be prompted again."""
        await self._pi._connection.call(protocol.abort_child, id=self.id)

    async def watch(
        self, listener: Callable[[Any], object], *kinds: type[events.Event]
    ) -> asyncio.Task[None]:
        """Call `listener` with each such event, before `prompt` returns. Cancel the task to stop."""
        if unknown := [kind.__name__ for kind in kinds if kind not in _WATCHABLE]:
            raise PluginError(
                f"A child has no {unknown[0]}. Use {', '.join(it.__name__ for it in _WATCHABLE)}."
            )
        by_name = {kind.pi_name(): kind for kind in kinds}
        connection, plugin = self._pi._connection, self._pi._plugin
        happened = connection.stream(
            protocol.watch_child, id=self.id, omit={name: kind.bulky for name, kind in by_name.items()}
        )

        async def listen() -> None:
            with suppress(PiError):  # it closed first
                async for raw in happened:
                    try:
                        listener(by_name[raw["type"]].model_validate(raw))
                    except Exception as error:
                        connection.report(plugin, error)

        task = self._pi.start_task(listen())
        task.add_done_callback(lambda _: happened.close())
        return task

    async def close(self) -> None:
        """End its run, its own children and every process that it started, and free its memory."""
        self._closing.set()
        if self._keeper:
            await asyncio.wait([self._keeper])

    async def wait_closed(self) -> None:
        """Return once it is being closed, so that what a plugin holds for it can end too."""
        await self._closing.wait()

    async def _keep(self) -> None:
        """A task of the session, so that the session's end and Pi's death both reach the clean-up."""
        children = open_children(self._pi._connection)
        ran_shell = True
        try:
            await self._closing.wait()
            await asyncio.gather(*(it.close() for it in list(children.values()) if it.parent is self))
        finally:
            try:
                with suppress(PiError):
                    ran_shell = await self._pi._connection.call(protocol.close_child, id=self.id)
            finally:
                children.pop(self.id, None)
                if ran_shell:
                    await SWEEPER.get(self._pi).sweep(self.id)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def children(pi: Session) -> list[Child]:
    """The session's open children, whichever plugin started them, oldest first."""
    return list(open_children(pi._connection).values())


@waits_in_def
async def spawn(
    pi: Session,
    name: str,
    *,
    fork: bool = False,
    system: str = "",
    model: Model | str | None = None,
    thinking: ThinkingLevel | None = None,
    tools: Sequence[str] | None = None,
    cwd: Path | None = None,
    read_only: "ReadOnly | None" = None,
    history: Sequence[Message] = (),
    gates: "Sequence[Hook]" = (),
    without: Sequence[Inherited] = (),
) -> Child:
    """An idle child of `pi`'s agent, with that agent's model, tools and folder unless others are given.

    A `fork` starts from the conversation so far and repeats its requests, so the provider's cache serves
    it; `system` then leads its first prompt instead of joining the system prompt. `history` is what an
    earlier child said and was told, to go on from. `gates` are on for this child and its own, even while
    they are off for the leader. `without` keeps skills or `AGENTS.md` files out of a new system prompt.
    """
    children = open_children(pi._connection)
    if len(children) >= MAX_CHILDREN:
        raise PluginError(f"{MAX_CHILDREN} child sessions are open, which is the limit. Close some first.")
    folder = pi.cwd / cwd if cwd else pi.cwd
    if not folder.is_dir():
        raise PluginError(f"{folder} is not a folder.")
    chosen = await pi.find_model(model) if isinstance(model, str) else model
    child = Child(pi, one_line(name), folder, chosen)
    children[child.id] = child
    try:
        started = await pi._connection.call(
            protocol.spawn,
            id=child.id,
            plugin=pi._plugin,
            name=child.name,
            parent=child.parent.id if child.parent else None,
            fork=fork,
            history=history,
            cwd=folder,
            model={"provider": chosen.provider, "id": chosen.id} if chosen else None,
            thinking=thinking,
            system="" if fork else system,
            tools=tools,
            hooks=[hook.key for hook in (*gates, *(read_only._hooks if read_only else ()))],
            without=without,
        )
    except PiError:
        del children[child.id]
        raise
    except asyncio.CancelledError:
        child._closing.set()  # the bridge may have made it already
        pi.start_task(child._keep())
        raise
    child.tools, child.model_name = started["tools"], started["model"]
    child._role = system if fork and not history else ""
    child._keeper = pi.start_task(child._keep())
    return child
