"""The work board: a state machine that knows nothing of Pi. A refused change changes nothing."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

from pydantic import BaseModel, ConfigDict

from piplug import PluginError

MAX_DEPENDENCIES = 32
MAX_RESOURCES = 32
MAX_UNFINISHED = 1_000
_SLUG_LENGTH = 48


class Tree(BaseModel, frozen=True):
    """The git worktree in which an item is worked on."""

    repository: str
    folder: str
    subfolder: str
    branch: str
    base: str


class Item(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    subject: str
    description: str = ""
    depends_on: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()
    verify: str = ""
    check: str = ""
    nested: bool = False
    """A worker wrote it, so it must never run with the rights of another."""
    state: Literal["pending", "claimed", "completed", "superseded"] = "pending"
    owner: str | None = None
    """The handle of the worker that holds it, and with it its resources."""
    attempt: int = 0
    recovery: bool = False
    parked: bool = False
    note: str = ""
    """Why it is in this state."""
    result: str = ""
    transcript: str | None = None
    tree: Tree | None = None

    @property
    def unfinished(self) -> bool:
        return self.state in ("pending", "claimed")

    @property
    def status(self) -> str:
        detail = "/recovery-required" if self.recovery else "/parked" if self.parked else ""
        return self.state + detail

    @property
    def claim(self) -> "Claim":
        return Claim(self.id, self.attempt)


@dataclass(frozen=True)
class Claim:
    """One attempt's authority over an item. It lapses when the item leaves that attempt's hands."""

    id: str
    attempt: int


def overlap(one: str, other: str) -> bool:
    """Whether two resource tags are equal, or one is inside the other."""
    first, second = (
        [part for part in re.split(r"[/\\]", tag.strip().casefold()) if part not in ("", ".")]
        for tag in (one, other)
    )
    return all(a == b for a, b in zip(first, second, strict=False))


class Board:
    def __init__(self, items: Iterable[Item] = ()) -> None:
        self.items = {item.id: item for item in items}

    def get(self, id: str) -> Item:
        if id not in self.items:
            near = get_close_matches(id[:100], self.items, 3)
            advice = f"Did you mean {', '.join(near)}?" if near else "The action list shows the ids."
            raise PluginError(f"There is no work {id[:100]}. {advice}")
        return self.items[id]

    def held_by(self, owner: str) -> Item | None:
        return next((item for item in self.items.values() if item.owner == owner), None)

    def holds(self, claim: Claim) -> bool:
        item = self.items[claim.id]
        return item.owner is not None and item.attempt == claim.attempt

    def obstacle(self, item: Item) -> str | None:
        """Why nobody can begin it now."""
        if waiting := [id for id in item.depends_on if self.items[id].state != "completed"]:
            return f"waits for {', '.join(waiting)}"
        for other in self.items.values() if item.resources else ():
            if other.owner and other.id != item.id:
                for tag in other.resources:
                    if any(overlap(tag, own) for own in item.resources):
                        return f"needs {tag}, which {other.owner} holds for {other.id}"
        return None

    def claimable(self) -> list[Item]:
        pending = (it for it in self.items.values() if it.state == "pending")
        return [it for it in pending if not (it.recovery or it.nested or self.obstacle(it))]

    def unfinished_first(self) -> list[Item]:
        return sorted(self.items.values(), key=lambda it: not it.unfinished)

    def free_id(self, subject: str) -> str:
        slug = "-".join(re.findall(r"[^\W_]+", subject.casefold()))[:_SLUG_LENGTH].rstrip("-") or "work"
        id, number = slug, 1
        while id in self.items:
            number += 1
            id = f"{slug}-{number}"
        return id

    # The leader's changes

    def create(self, item: Item) -> Item:
        self._admit(item)
        self.items[item.id] = item
        return item

    def delegate(self, item: Item, owner: str) -> Item:
        self._admit(item)
        return self._grant(item, owner)

    def assign(self, id: str, owner: str) -> Item:
        item = self._shared(id)
        if item.state == "claimed" and item.owner == owner and not item.parked:
            return item
        if item.state != "pending":
            advice = {
                "claimed": f" {item.owner} holds it: release it first.",
                "completed": " Reopen it first.",
            }
            raise PluginError(f"{id} is {item.status}.{advice.get(item.state, '')}")
        return self._grant(item, owner)

    def reopen(self, id: str, reason: str) -> Item:
        item = self._shared(id)
        if item.state != "completed":
            raise PluginError(f"{id} is {item.status}. Only completed work can be reopened.")
        if held := [it.id for it in self.items.values() if it.owner and id in it.depends_on]:
            raise PluginError(f"{', '.join(held)} depends on {id} and is being worked on. Release it first.")
        return self._change(item, state="pending", result="", note=reason, transcript=None)

    def supersede(self, item: Item, ids: Sequence[str]) -> list[Item]:
        """Returns the replaced items. Those that are held stay with their holders until these let go."""
        self._admit(item)
        replaced = [self.get(id) for id in dict.fromkeys(ids)]
        if finished := [it for it in replaced if not it.unfinished]:
            raise PluginError(f"{finished[0].id} is {finished[0].state}. Only unfinished work is superseded.")
        if looped := self._upstream(item) & set(ids):
            raise PluginError(f"That would make a cycle: the new work depends on {min(looped)}.")
        for other in list(self.items.values()):
            if set(other.depends_on) & set(ids):
                repointed = (item.id if id in ids else id for id in other.depends_on)
                self._change(other, depends_on=tuple(dict.fromkeys(repointed)))
        self.items[item.id] = item
        changes = {"state": "superseded", "note": f"by {item.id}", "recovery": False, "parked": False}
        return [
            self._change(self.items[it.id], owner=None if it.parked else it.owner, **changes)
            for it in replaced
        ]

    def recover(self, reason: str) -> list[Item]:
        """Take back whatever is held, because no holder is left."""
        held = [item for item in self.items.values() if item.owner]
        return [self.release(item.claim, reason, recovery=True) for item in held]

    # An attempt's changes

    def claim(self, owner: str, id: str | None = None) -> Item:
        if id is None:
            if not (free := self.claimable()):
                raise PluginError("No work can be claimed now.")
            return self._grant(free[0], owner)
        item = self._shared(id)
        if item.state != "pending" or item.recovery:
            raise PluginError(f"{id} is {item.status}, so it cannot be claimed.")
        return self._grant(item, owner)

    def complete(self, claim: Claim, result: str) -> Item:
        item = self._held(claim)
        if item.state == "superseded":
            return self._change(item, owner=None)
        return self._change(item, state="completed", owner=None, parked=False, note="", result=result)

    def release(self, claim: Claim, reason: str, *, recovery: bool, result: str = "") -> Item:
        item = self._held(claim)
        if item.state == "superseded":
            return self._change(item, owner=None)
        changes = {"recovery": recovery, "note": reason, "result": result}
        return self._change(item, state="pending", owner=None, parked=False, **changes)

    def park(self, claim: Claim, reason: str, result: str) -> Item:
        item = self._held(claim)
        if item.state == "superseded":
            return self._change(item, owner=None)
        return self._change(item, parked=True, note=reason, result=result)

    def locate(self, claim: Claim, transcript: str | None, tree: Tree | None) -> Item:
        """Record where the attempt leaves its traces, so that a later one can go on from them."""
        return self._change(self._held(claim), transcript=transcript, tree=tree)

    def extend(self, transcript: str, longer: str) -> None:
        """Its worker has talked on since the attempt, and a retry should know what was said."""
        for item in [it for it in self.items.values() if it.recovery and it.transcript == transcript]:
            self._change(item, transcript=longer)

    def _held(self, claim: Claim) -> Item:
        if not self.holds(claim):
            raise PluginError(f"That attempt at {claim.id} is over, and can change nothing.")
        return self.items[claim.id]

    def _shared(self, id: str) -> Item:
        item = self.get(id)
        if item.nested:
            raise PluginError(f"{id} is part of a worker's own task. Delegate it anew if it is needed.")
        return item

    def _admit(self, item: Item) -> None:
        if item.id in self.items:
            raise PluginError(f"There is already work called {item.id}.")
        if len(item.depends_on) > MAX_DEPENDENCIES or len(item.resources) > MAX_RESOURCES:
            raise PluginError(
                f"The limits are {MAX_DEPENDENCIES} dependencies and {MAX_RESOURCES} resources."
            )
        if not all(tag.strip() for tag in item.resources):
            raise PluginError("A resource cannot be blank. Name a path or a topic.")
        if sum(it.unfinished for it in self.items.values()) >= MAX_UNFINISHED:
            raise PluginError(f"The board is at its limit of {MAX_UNFINISHED:,} unfinished items.")
        for dependency in map(self.get, item.depends_on):
            if dependency.state == "superseded":
                raise PluginError(f"{dependency.id} is superseded {dependency.note}. Depend on that instead.")

    def _grant(self, item: Item, owner: str) -> Item:
        if held := self.held_by(owner):
            raise PluginError(f"{owner} already holds {held.id}, and a worker holds one item at a time.")
        if obstacle := self.obstacle(item):
            raise PluginError(f"The work cannot begin: it {obstacle}.")
        return self._change(item, state="claimed", owner=owner, attempt=item.attempt + 1, recovery=False)

    def _upstream(self, item: Item) -> set[str]:
        found, waiting = set[str](), list(item.depends_on)
        while waiting:
            if (id := waiting.pop()) not in found:
                found.add(id)
                waiting += self.items[id].depends_on
        return found

    def _change(self, item: Item, **changes: object) -> Item:
        self.items[item.id] = changed = item.model_copy(update=changes)
        return changed
