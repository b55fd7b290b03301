"""Working out what undoing or redoing turns would do to each file, and doing it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from piplug import PluginError
from piplug.git import Difference, FileState, find_obstacles, read_state, writing_files
from piplug_undo import lines
from piplug_undo.records import LEFT_OUT
from piplug_undo.store import Change, Store, Turn

LATER_CHANGE = "it has a later change"
_UNKNOWN = "there is no copy to tell whether it has a later change"
_OVERWRITTEN = "it holds a later change that /redo brought back"


@dataclass(frozen=True)
class _Reversal:
    """Reversing `change` takes its file from `source` to `target`."""

    change: Change
    source: FileState
    target: FileState


@dataclass(frozen=True)
class Step:
    """What a plan does to one path."""

    difference: Difference
    reversals: list[_Reversal]
    conflict: str
    """Why the user has to agree to it, if they do."""
    merged: bool
    """It keeps changes that are not the turns' own."""

    @property
    def path(self) -> Path:
        return self.difference.path

    @property
    def by_command(self) -> bool:
        return any(it.change.by_command for it in self.reversals)

    @property
    def changes_anything(self) -> bool:
        return self.difference.before != self.difference.after or bool(self.difference.after.problem)

    @property
    def is_folder(self) -> bool:
        return all(it.is_folder or not it.exists for it in (self.difference.before, self.difference.after))


@dataclass(frozen=True)
class Plan:
    turns: list[Turn]
    """Those that are undone get redone, and the others get undone."""
    steps: list[Step]
    obstacles: dict[Path, str]

    @cached_property
    def shown(self) -> list[Step]:
        """The steps that the user decides on. A folder comes and goes with the files in it."""
        changing = [it for it in self.steps if it.changes_anything]
        implied = folders_of(it.path for it in changing)
        return [it for it in changing if not (it.is_folder and it.path in implied)]

    @property
    def doable(self) -> list[Step]:
        return [it for it in self.shown if it.path not in self.obstacles]

    def without(self, paths: Collection[Path]) -> "Plan":
        folders = folders_of(paths)
        steps = [
            it for it in self.steps if it.path not in paths and not (it.is_folder and it.path in folders)
        ]
        return replace(self, steps=steps)


def folders_of(paths: Iterable[Path]) -> set[Path]:
    """Every folder that one of them is in, at any depth."""
    return {folder for parent in {it.parent for it in paths} for folder in (parent, *parent.parents)}


def make_plan(store: Store, turns: Sequence[Turn]) -> Plan:
    undone = {turn.id: bool(turn.undone) for turn in turns}
    by_path: dict[Path, list[Change]] = defaultdict(list)
    with store.transaction(writes=False):
        for change in sorted(store.changes(undone), key=lambda it: (it.undone, -it.sequence)):
            if change.undone == undone[change.turn]:
                by_path[change.path].append(change)
        steps = [_step(store, path, changes) for path, changes in sorted(by_path.items())]
    return Plan(list(turns), steps, find_obstacles([it.difference for it in steps if it.changes_anything]))


def _step(store: Store, path: Path, changes: list[Change]) -> Step:
    now = state = read_state(path, store.limits.file_bytes)
    reversals: list[_Reversal] = []
    merged = False
    for change in changes:
        left, replaced = (change.before, change.after) if change.undone else (change.after, change.before)
        untouched = store.copies.name(state, secret=change.secret) == left
        target = store.copies.load(replaced)
        base = state if untouched else store.copies.load(left)
        result = target if untouched else _merge(base, state, target)
        if result is None:
            is_unknown = left.problem or (change.secret and base.problem)
            return _overwriting(store, now, changes, _UNKNOWN if is_unknown else LATER_CHANGE)
        merged = merged or result != target
        reversals.append(_Reversal(change, state, result))
        state = result
    doubt = next((it.doubt for it in changes if it.doubt and not it.undone), "")
    return Step(Difference(path, now, state), reversals, doubt, merged and state.is_file)


def _merge(base: FileState, now: FileState, target: FileState) -> FileState | None:
    """`now`, with the change from `base` to `target`. None if that would lose some of `now`."""
    if now == target or (now.is_folder and target.is_folder) or (base.is_folder and not now.exists):
        return now if now.exists else target
    if base.is_folder and (now.is_folder or not target.exists):
        return target if now.is_folder else now
    if not (base.is_file and now.is_file and target.is_file):
        return None
    data = lines.merge(base.data, now.data, target.data)
    return None if data is None else FileState(target.mode if now.mode == base.mode else now.mode, data)


def _overwriting(store: Store, now: FileState, changes: list[Change], conflict: str) -> Step:
    """The file goes back whole, to what it was before the first of the changes."""
    *others, first = changes
    target = store.copies.load(first.after if first.undone else first.before)
    reversal = _Reversal(first if first.undone else replace(first, doubt=_OVERWRITTEN), now, target)
    reversals = [*(_Reversal(it, now, now) for it in others), reversal]
    return Step(Difference(first.path, now, target), reversals, conflict, merged=False)


def carry_out(store: Store, plan: Plan, chosen: Collection[Path], session: str) -> dict[Path, str]:
    """For the `chosen` paths. Returns each of the others, with the reason that it was left as it is."""
    limit = store.limits.file_bytes
    left = {it.path: it.conflict or LEFT_OUT for it in plan.shown if it.path not in chosen} | plan.obstacles
    needed = {path for path in chosen if path not in left}
    needed |= folders_of(needed)
    steps = [
        it for it in plan.steps if it.path not in left and (it.path in needed or not it.changes_anything)
    ]
    left |= find_obstacles([it.difference for it in steps if it.changes_anything])
    steps = [it for it in steps if it.path not in left]
    differences = [it.difference for it in steps if it.changes_anything]
    with store.transaction():
        stored = {it.sequence for it in store.changes(turn.id for turn in plan.turns)}
        known = all(it.change.sequence in stored for step in steps for it in step.reversals)
        if not known or any(read_state(it.path, limit) != it.before for it in differences):
            raise PluginError("The files changed while you were deciding, so nothing was done. Try again.")
        # Each change becomes what was really done, so the opposite command brings even a later change back.
        for step in steps:
            for it in step.reversals:
                states = (it.source, it.target) if it.change.undone else (it.target, it.source)
                store.add(replace(it.change, undone=not it.change.undone), *states)
            store.remove(it.change for it in step.reversals)
        store.set_undone([it for it in plan.turns if not it.undone], session)
        store.set_redone([it for it in plan.turns if it.undone])
        store.make_room([it.id for it in plan.turns])
        with writing_files(differences, in_place={it.path for it in steps if not it.by_command}):
            store.commit()
    return left
