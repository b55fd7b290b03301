"""What the host holds for one open session."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from piplug._base.data import Data, Json
from piplug._base.failures import describe_failure
from piplug._base.setup import Setup

if TYPE_CHECKING:
    from piplug.agents import Child

Mode = Literal["tui", "rpc", "json", "print"]
OnPart = Callable[[Any], None]
"""Takes each part of an answer that the bridge sends ahead of its end."""


class Facts(Data):
    id: str
    file: Path | None = None
    cwd: Path
    mode: Mode
    flags: dict[str, bool | str]


@dataclass
class Live:
    facts: Facts
    setup: Setup
    call: Callable[[str, Json, OnPart | None], Awaitable[Any]]
    states: dict[object, object] = field(default_factory=dict)
    children: "dict[str, Child]" = field(default_factory=dict)
    tasks: set[asyncio.Task[Any]] = field(default_factory=set)

    def own(self, task: asyncio.Task[Any]) -> None:
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)

    def start(self, plugin: str, work: Coroutine[Any, Any, object]) -> asyncio.Task[None]:
        async def guarded() -> None:
            try:
                await work
            except (Exception, SystemExit) as error:
                self.setup.warn(f"{plugin}: {describe_failure(error)}")

        task = asyncio.create_task(guarded())
        task.add_done_callback(lambda _: work.close())  # it never began if the task was cancelled first
        self.own(task)
        return task
