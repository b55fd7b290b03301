"""One open session's tie to Pi: its calls, and what lasts as long as it does."""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any, ParamSpec, TypeVar, cast, get_args

from piplug._base.failures import describe_failure
from piplug._base.log import running_plugin
from piplug._base.setup import Setup
from piplug._wire.channel import Channel
from piplug._wire.coding import reader, wire_fields, wire_name
from piplug._wire.protocol.records import Facts
from piplug._wire.stream import Stream

P = ParamSpec("P")
T = TypeVar("T")
Part = TypeVar("Part")


@dataclass
class Connection:
    """`call` and `stream` take an operation from `protocol`, and then its fields."""

    channel: Channel
    number: int
    facts: Facts
    setup: Setup
    _states: dict[object, object] = field(default_factory=dict)
    _tasks: set[asyncio.Task[Any]] = field(default_factory=set)

    async def call(self, operation: Callable[P, T], /, *_: P.args, **fields: P.kwargs) -> T:
        """Wait for the answer. A refusal raises `PiError`, and cancelling reaches the bridge."""
        answer = await self.channel.request(self.number, wire_name(operation.__name__), wire_fields(fields))
        return cast(T, reader(operation.__annotations__["return"])(answer))

    def stream(
        self, operation: Callable[P, Stream[Part, T]], /, *_: P.args, **fields: P.kwargs
    ) -> Stream[Part, T]:
        """The request is on its way when this returns, so whatever is sent next arrives after it."""
        read_part, read_answer = map(reader, get_args(operation.__annotations__["return"]))
        name = wire_name(operation.__name__)
        answer = self.channel.request(self.number, name, wire_fields(fields), lambda it: parts.receive(it))
        parts: Stream[Any, T] = Stream(answer, read_answer)
        return parts.map(read_part)

    def state(self, key: object, factory: Callable[[], T]) -> T:
        """The session's one value under `key`, made on first use."""
        if key not in self._states:
            self._states.setdefault(key, factory())
        return cast(T, self._states[key])

    def own(self, task: asyncio.Task[Any]) -> None:
        """Cancel `task` when the session ends."""
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def start(self, plugin: str, work: Coroutine[Any, Any, object]) -> asyncio.Task[None]:
        """Run `work` until it or the session ends, and tell the user if it fails."""

        async def guarded() -> None:
            running_plugin.set(plugin)
            try:
                await work
            except (Exception, SystemExit) as error:
                self.report(plugin, error)

        task = asyncio.create_task(guarded())
        task.add_done_callback(lambda _: work.close())  # it never began if the task was cancelled first
        self.own(task)
        return task

    def report(self, plugin: str, error: BaseException) -> None:
        """Tell the user of a failure that has no caller to go to."""
        self.setup.warn(f"{plugin}: {describe_failure(error)}")

    async def close(self) -> None:
        if tasks := set(self._tasks):
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks, timeout=1)
