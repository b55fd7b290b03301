"""A session's side of the store: trust, threads, and what its model has been given."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel

from piplug import Entries, Session, State
from piplug.agents import project_trusted
from piplug.messages import CustomMessage
from piplug_memory import prompts
from piplug_memory.memories import Change, Memory
from piplug_memory.places import SHARED, Places
from piplug_memory.recall import Wording, lines_in
from piplug_memory.store import Store


class SessionIndex(BaseModel, defer_build=True):
    """The section of the system prompt that the session started with."""

    version: Literal[1] = 1
    text: str


@dataclass
class Runtime:
    store: Store | None = None
    triggered: list[Memory] = field(default_factory=list)
    """The memories that have a trigger, as of the last prompt or change."""
    watching: tuple[bool, bool] = (False, False)
    """Whether the hooks on queued prompts and on tool calls are on."""
    due: dict[str, dict[str, Memory]] = field(default_factory=dict)
    """What goes with the next request, by the child's id, which is empty for the leader."""
    given_to_children: dict[str, dict[str, str]] = field(default_factory=dict)
    remembered: list[str] = field(default_factory=list)
    """Ids from `/remember`, which go with the next prompt whether or not they match it."""
    lines_by_entry: dict[str, dict[str, str]] = field(default_factory=dict)


RUNTIME = State(Runtime)


def store_of(pi: Session) -> Store:
    """For its places. To read memories, use `open_store`."""
    runtime, loop = RUNTIME.get(pi), asyncio.get_running_loop()

    def warn(text: str) -> None:
        loop.call_soon_threadsafe(pi.setup.warn, text)

    runtime.store = runtime.store or Store(Places.of(pi.setup.agent_dir, pi.leader.cwd), warn)
    return runtime.store


async def open_store(pi: Session, *, sharing: bool = False) -> Store:
    """It asks for trust only if the project has shared memories, or is about to."""
    store = store_of(pi)
    if "shared" not in store.scopes and (sharing or any(store.places.folder("shared").glob("*.[mM][dD]"))):
        question = f"The memories in its {SHARED} would be given to the model as instructions."
        if await project_trusted(pi, question):
            store.scopes = ("project", "user", "shared")
    return store


async def read(pi: Session) -> dict[str, Memory]:
    memories = await asyncio.to_thread((await open_store(pi)).read)
    RUNTIME.get(pi).triggered = [it for it in memories.values() if it.triggers]
    return memories


async def get(pi: Session, id: str) -> Memory:
    return await asyncio.to_thread((await open_store(pi)).get, id)


async def search(pi: Session, query: str) -> list[Memory]:
    """Among those of the last `read`, which takes a look at every file."""
    return [it for it, _ in await asyncio.to_thread((await open_store(pi)).search, query)]


async def similar(pi: Session, memory: Memory) -> list[Memory]:
    """Those that a new memory may repeat or contradict, among those of the last `read`."""
    found = await asyncio.to_thread((await open_store(pi)).search, memory.text)
    return [it for it, match in found if it.id != memory.id and match.coverage >= 0.45][:3]


async def apply(pi: Session, changes: Sequence[Change]) -> list[Change]:
    return await asyncio.to_thread((await open_store(pi)).apply, changes, pi.id)


async def wording(pi: Session) -> Wording:
    return Wording((await open_store(pi)).places.branch())


async def given(pi: Session, indexes: Entries[SessionIndex]) -> dict[str, str]:
    """Read from the branch, so it is right after a resume, a move in the tree and a compaction."""
    if pi.child:
        return RUNTIME.get(pi).given_to_children.setdefault(pi.child.id, {})
    index, known = await indexes.last(pi), RUNTIME.get(pi).lines_by_entry
    since: dict[str, str] = {}
    for entry in await pi.tree.branch(types=["compaction", "memory", "piplug.message"]):
        if entry.type == "compaction":
            since = {}
        elif entry.text.startswith(prompts.HEADING):
            if entry.id not in known:
                message = (await pi.tree.get(entry.id)).message
                known[entry.id] = lines_in(message.text) if isinstance(message, CustomMessage) else {}
            since |= known[entry.id]
    return lines_in(index.text if index else "") | since
