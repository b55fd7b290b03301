"""The work board: a state machine that knows nothing of Pi. A refused change changes nothing."""

import re
import uuid
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

from pydantic import BaseModel, ConfigDict

from piplug import PluginError
from piplug_agent_teams.endings import Changes, Ending, Refused, Status
from piplug_agent_teams.texts import call, title_of

MAX_DEPENDENCIES = 32
MAX_RESOURCES = 32
MAX_UNFINISHED = 1_000
MAX_TASK_CHARACTERS = 200_000
_SLUG_LENGTH = 48
_DELEGATED = "work:"


class Tree(BaseModel, frozen=True):
    """The git worktree in which an item is worked on."""

    repository: str
    folder: str
    subfolder: str
    branch: str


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
    assignee: str | None = None
    """The handle of the worker that gets it as soon as it can begin."""
    worker: str | None = None
    """The handle of the worker that last held it."""
    attempt: int = 0
    ending: Status | None = None
    """How its last finished attempt ended."""
    recovery: bool = False
    """It is pending, and no idle worker may take it."""
    cancelled: bool = False
    """The user stopped it."""
    parked: bool = False
    note: str = ""
    """Why it is in this state."""
    result: str = ""
    transcript: str | None = None
    tree: Tree | None = None
    changes: Changes | None = None

    @property
    def delegated(self) -> bool:
        """Then its id is generated, and means nothing to a person."""
        return is_generated(self.id)

    @property
    def unfinished(self) -> bool:
        return self.state in ("pending", "claimed")

    @property
    def status(self) -> str:
        if self.cancelled:
            return f"{self.state}/stopped by the user"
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


def new_work_id() -> str:
    return f"{_DELEGATED}{uuid.uuid4()}"


def is_generated(id: str) -> bool:
    return id.startswith(_DELEGATED)


def name_of(handle: str) -> str:
    """The name in a worker's handle, `session:<name>:<id>`."""
    return handle.removeprefix("session:").partition(":")[0]


def draft(
    id: str,
    subject: str,
    description: str | None,
    resources: Sequence[str] | None = None,
    verify: str | None = None,
    check: str | None = None,
    depends_on: Sequence[str] | None = None,
) -> Item:
    texts = [subject, description or "", verify or "", check or "", *(resources or ())]
    if sum(map(len, texts)) > MAX_TASK_CHARACTERS:
        raise Refused(
            f"The task is over {MAX_TASK_CHARACTERS:,} characters.",
            f"Put it in a file with {call('write', path='…', content='…')}, and repeat this call with a "
            "short task that names the file.",
        )
    title = title_of(subject)
    return Item(
        id=id,
        subject=title,
        description="\n\n".join(filter(None, ["" if title == subject.strip() else subject, description])),
        depends_on=tuple(dict.fromkeys(depends_on or ())),
        resources=tuple(it for it in resources or () if it.strip()),
        verify=(verify or "").strip(),
        check=(check or "").strip(),
    )


def overlap(one: str, other: str) -> bool:
    """Whether two resource tags are equal, or one is inside the other."""
    first, second = (
        [part for part in re.split(r"[/\\]", tag.strip().casefold()) if part not in ("", ".")]
        for tag in (one, other)
    )
    return all(a == b for a, b in zip(first, second, strict=False))


def label(item: Item) -> str:
    """Its id, or its worker's name if the id is generated. Tools take either."""
    handle = item.owner or item.assignee or item.worker
    return name_of(handle) if item.delegated and handle else item.id


class Board:
    def __init__(self, items: Iterable[Item] = ()) -> None:
        self.items = {item.id: item for item in items}

    def get(self, id: str) -> Item:
        if id not in self.items:
            near = get_close_matches(id[:100], self.items, 3)
            advice = f"Did you mean {', '.join(near)}? " if near else ""
            raise Refused(
                f"There is no work {id[:100]}.", f"{advice}{call('work', action='list')} shows the ids."
            )
        return self.items[id]

    def held_by(self, owner: str) -> Item | None:
        return next((item for item in self.items.values() if item.owner == owner), None)

    def reserved_for(self, handle: str) -> Item | None:
        return next((item for item in self.items.values() if item.assignee == handle), None)

    def upstream(self, item: Item) -> list[Item]:
        """All that it depends on, each after its own dependencies."""
        found: dict[str, Item] = {}
        seen, waiting = set[str](), [(id, False) for id in reversed(item.depends_on)]
        while waiting:
            id, expanded = waiting.pop()
            if expanded:
                found[id] = self.items[id]
            elif id not in seen:
                seen.add(id)
                waiting += [(id, True), *((it, False) for it in reversed(self.items[id].depends_on))]
        return list(found.values())

    def holds(self, claim: Claim) -> bool:
        item = self.items[claim.id]
        return item.owner is not None and item.attempt == claim.attempt

    def obstacle(self, item: Item) -> str | None:
        """Why nobody can begin it now."""
        if waiting := [it for it in map(self.get, item.depends_on) if it.state != "completed"]:
            return f"waits for {', '.join(map(label, waiting))}"
        for other in self.items.values() if item.resources else ():
            if other.owner and other.id != item.id:
                for tag in other.resources:
                    if any(overlap(tag, own) for own in item.resources):
                        return f"needs {tag}, which {name_of(other.owner)} holds"
        return None

    def claimable(self) -> list[Item]:
        pending = (it for it in self.items.values() if it.state == "pending")
        return [it for it in pending if not (it.recovery or it.nested or it.assignee or self.obstacle(it))]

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
        """If it cannot begin yet, it is reserved. A worker's own task has to begin at once."""
        self._admit(item)
        return self._grant(item, owner) if item.nested else self._grant_or_reserve(item, owner)

    def assign(self, id: str, owner: str) -> Item:
        """If it cannot begin yet, or the worker holds another, it is reserved."""
        item = self._shared(id)
        if item.parked:
            item = self._change(item, state="pending", owner=None, parked=False)
        if item.state == "completed":
            more = call("agent_event", to=name_of(item.worker or "…"), message="…")
            anew = call("work", action="reopen", id=id, reason="…")
            raise Refused(
                f"{label(item)} is completed.", f"For one more thing: {more}. To start it anew: {anew}."
            )
        if item.state != "pending":
            raise self._unavailable(item)
        return self._grant_or_reserve(item, owner)

    def resume(self, id: str, owner: str) -> Item:
        """Its last worker goes on with it, whether it was completed, parked or cut short."""
        item = self.items[id]
        if item.worker != owner or item.state == "superseded" or (item.owner and not item.parked):
            raise self._unavailable(item)
        return self._grant(item, owner)

    def start_reserved(self, id: str) -> bool:
        item = self.items[id]
        if not item.assignee or self.held_by(item.assignee) or self.obstacle(item):
            return False
        self._grant(item, item.assignee)
        return True

    def withdraw(self, id: str) -> Item:
        """Take back a reservation. What was delegated to one worker is not for any idle one to take."""
        item = self.items[id]
        return self._change(item, assignee=None, recovery=item.delegated)

    def unreserve(self, handle: str, *, cancelled: bool) -> None:
        while item := self.reserved_for(handle):
            item = self.withdraw(item.id)
            self._change(item, recovery=item.recovery or cancelled, cancelled=cancelled)

    def give_up(self, id: str, reason: str) -> None:
        """Free the worker of a parked item."""
        if (item := self.items[id]).parked:
            self.release(item.claim, Ending("stopped", reason), item.result)

    def reopen(self, id: str, reason: str) -> Item:
        item = self._shared(id)
        if item.state != "completed":
            raise self._unavailable(item)
        if held := [it for it in self.items.values() if it.owner and id in it.depends_on]:
            cause = f"{label(held[0])} depends on {label(item)} and is being worked on."
            raise Refused(cause, f"First {call('work', action='release', id=held[0].id, reason='…')}.")
        return self._change(item, state="pending", result="", note=reason, transcript=None, ending=None)

    def supersede(self, item: Item, ids: Sequence[str]) -> list[Item]:
        """Returns the replaced items. Those that are held stay with their holders until these let go."""
        self._admit(item, set(ids))
        replaced = [self.get(id) for id in dict.fromkeys(ids)]
        if finished := [it for it in replaced if not it.unfinished]:
            cause = f"{label(finished[0])} is {finished[0].state}. Only unfinished work is superseded."
            raise Refused(cause, "Leave it out of `supersedes`, or use the action create.")
        if looped := {it.id for it in self.upstream(item)} & set(ids):
            raise Refused("That would make a cycle.", f"Leave what needs {min(looped)} out of `dependsOn`.")
        for other in list(self.items.values()):
            if set(other.depends_on) & set(ids):
                repointed = (item.id if id in ids else id for id in other.depends_on)
                self._change(other, depends_on=tuple(dict.fromkeys(repointed)))
        self.items[item.id] = item
        changes: dict[str, object] = {
            "state": "superseded",
            "note": f"by {item.id}",
            "recovery": False,
            "parked": False,
        }
        changes |= {"assignee": None, "cancelled": False}
        return [
            self._change(self.items[it.id], owner=None if it.parked else it.owner, **changes)
            for it in replaced
        ]

    def record(self, id: str, changes: Changes) -> Item:
        return self._change(self.items[id], changes=changes)

    # An attempt's changes

    def claim(self, owner: str, id: str | None = None) -> Item:
        """A worker that holds another gets it next."""
        if id is None:
            if not (free := self.claimable()):
                raise Refused("No work can be claimed now.", "End your turn. You are told when some is free.")
            return self._grant(free[0], owner)
        item = self._shared(id)
        if item.state != "pending" or item.recovery or item.assignee not in (None, owner):
            raise Refused(
                f"{label(item)} is not free.",
                f"Take another with {call('work', action='claim')}, or end your turn.",
            )
        return self._grant_or_reserve(item, owner)

    def complete(self, claim: Claim, result: str) -> Item:
        return self._end(claim, "completed", state="completed", note="", result=result)

    def release(self, claim: Claim, ending: Ending, result: str = "", *, cancelled: bool = False) -> Item:
        flags = {"recovery": ending.status != "released", "cancelled": cancelled}
        return self._end(claim, ending.status, state="pending", note=ending.reason, result=result, **flags)

    def park(self, claim: Claim, reason: str, result: str) -> Item:
        return self._end(
            claim, "parked", owner=self._held(claim).owner, parked=True, note=reason, result=result
        )

    def locate(self, claim: Claim, *, transcript: str | None = None, tree: Tree | None = None) -> Item:
        """Record where the attempt leaves its traces, so that a later one can go on from them."""
        item = self._held(claim)
        return self._change(item, transcript=transcript or item.transcript, tree=tree or item.tree)

    def extend(self, transcript: str, longer: str) -> None:
        """Its worker has talked on since the attempt, and the next should know what was said."""
        for item in [it for it in self.items.values() if it.transcript == transcript]:
            self._change(item, transcript=longer)

    def _end(self, claim: Claim, ending: Status, **changes: object) -> Item:
        item = self._held(claim)
        if item.state == "superseded":
            return self._change(item, owner=None, ending="superseded")
        return self._change(item, **{"owner": None, "parked": False, "ending": ending, **changes})

    def _unavailable(self, item: Item) -> Refused:
        if item.state == "superseded":
            return Refused(f"{label(item)} is superseded {item.note}.", "Use that item instead.")
        if item.owner:
            more = call("agent_event", to=name_of(item.owner), message="…")
            back = call("work", action="release", id=item.id, reason="…")
            return Refused(
                f"{name_of(item.owner)} holds that work.", f"To instruct it: {more}. To take it back: {back}."
            )
        return Refused(
            f"{label(item)} is pending.",
            f"To start it: {call('work', action='assign', id=item.id, name='…')}.",
        )

    def _held(self, claim: Claim) -> Item:
        if not self.holds(claim):
            raise PluginError(f"That attempt at {claim.id} is over, and can change nothing.")
        return self.items[claim.id]

    def _shared(self, id: str) -> Item:
        item = self.get(id)
        if item.nested:
            anew = call("agent", action="delegate", name="…", prompt="…")
            raise Refused("That is part of a worker's own task.", f"If it is needed: {anew}.")
        return item

    def _admit(self, item: Item, replaced: Container[str] = ()) -> None:
        if item.id in self.items:
            raise Refused(f"There is already work called {item.id}.", "Give another `id`, or none.")
        if len(item.depends_on) > MAX_DEPENDENCIES:
            raise Refused(
                f"{len(item.depends_on):,} dependencies are over the limit of {MAX_DEPENDENCIES}.",
                f"Gather some under one item, with {call('work', action='create', subject='…')} and "
                "`dependsOn`, and depend on that.",
            )
        if len(item.resources) > MAX_RESOURCES:
            raise Refused(
                f"{len(item.resources):,} resources are over the limit of {MAX_RESOURCES}.",
                "Repeat the call with their folders as `resources`: a folder holds all that is in it.",
            )
        if sum(it.unfinished and it.id not in replaced for it in self.items.values()) >= MAX_UNFINISHED:
            raise Refused(
                f"The board is at its limit of {MAX_UNFINISHED:,} unfinished items.",
                f"Call again once some are done, or merge several into one with "
                f"{call('work', action='supersede', subject='…')} and `supersedes`.",
            )
        for dependency in map(self.get, item.depends_on):
            if dependency.state == "superseded":
                raise self._unavailable(dependency)

    def _grant_or_reserve(self, item: Item, owner: str) -> Item:
        if self.held_by(owner) or self.obstacle(item):
            return self._change(item, assignee=owner, recovery=False, cancelled=False)
        return self._grant(item, owner)

    def _grant(self, item: Item, owner: str) -> Item:
        if (held := self.held_by(owner)) and held.id != item.id:
            raise Refused(f"{name_of(owner)} already holds other work.", "Call again once that is reported.")
        if obstacle := self.obstacle(item):
            raise Refused(f"The work cannot begin: it {obstacle}.", "Call again once that is reported.")
        cleared = {"assignee": None, "recovery": False, "cancelled": False, "parked": False}
        return self._change(
            item, state="claimed", owner=owner, worker=owner, attempt=item.attempt + 1, **cleared
        )

    def _change(self, item: Item, **changes: object) -> Item:
        self.items[item.id] = changed = item.model_copy(update=changes)
        return changed
