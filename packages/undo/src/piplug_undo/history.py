"""Recording a turn's changes, and swapping them with what they replaced."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from piplug import PluginError
from piplug_undo import files
from piplug_undo.files import Content
from piplug_undo.limits import Limits
from piplug_undo.store import File, Store, Turn


@dataclass(frozen=True)
class Step:
    """What undoing or redoing a turn would do to one file."""

    file: File
    now: Content
    wanted: Content
    obstacle: str
    """Why it cannot be done, if it cannot."""

    @property
    def conflicts(self) -> bool:
        return self.file.mixed or self.now.fingerprint != self.file.expected


@dataclass(frozen=True)
class History:
    store: Store
    limits: Limits

    def before_change(self, turn: int, path: Path) -> None:
        now = files.read(path, self.limits.file_bytes)
        with self.store.transaction():
            known = next(iter(self.store.files(turn, path)), None)
            if known and known.expected == now.fingerprint:
                return
            if known and known.changed:
                self.store.note_mixed(turn, path)
                return
            if not self.make_room(turn, len(now.data or b"")):
                now = Content(problem="the history was full")
            self.store.add_file(turn, path, now, files.missing_folders(path))

    def after_change(self, turn: int, path: Path, *, succeeded: bool) -> None:
        """Also after a failure: a write that is aborted or runs out of space has changed the file."""
        with self.store.transaction():
            self.store.note_result(turn, path, files.read(path, self.limits.file_bytes), succeeded=succeeded)

    def make_room(self, turn: int, needed: int = 0) -> bool:
        return self.store.make_room(needed, limit=self.limits.total_bytes, days=self.limits.days, spare=turn)

    def steps(self, turn: Turn) -> list[Step]:
        """To undo it or, if it is undone, to redo it."""
        with self.store.transaction():
            return list(self._steps(turn))

    def _steps(self, turn: Turn) -> Iterator[Step]:
        for file in self.store.files(turn.id):
            wanted = self.store.copy(turn.id, file.path, "after" if turn.undone else "before")
            now = files.read(file.path, self.limits.file_bytes)
            if wanted and (wanted != now or wanted.problem):
                yield Step(file, now, wanted, _obstacle(file.path, now, wanted))

    def apply(self, turn: Turn, shown: Sequence[Step], *, overwrite: bool) -> dict[Path, str]:
        """Returns each file that was left as it is, with the reason."""
        if self.steps(turn) != list(shown):
            raise PluginError("The files changed while you were deciding, so nothing was done. Try again.")
        left = {
            step.file.path: step.obstacle or "it has a later change"
            for step in shown
            if step.obstacle or (step.conflicts and not overwrite)
        }
        steps = [step for step in shown if step.file.path not in left]
        # What is overwritten is stored first, so the opposite command brings even a later change back.
        with self.store.transaction():
            for step in steps:
                self.store.keep(turn.id, step.file.path, "before" if turn.undone else "after", step.now)
        try:
            with _written(steps), self.store.transaction():
                for step in steps:
                    self.store.note_restored(turn.id, step.file.path, step.wanted)
                self.store.set_undone(turn.id, not turn.undone)
                self.make_room(turn.id)
        finally:
            files.remove_if_empty(made for it in shown for made in it.file.path.parents[: it.file.folders])
        return left


@contextmanager
def _written(steps: Sequence[Step]) -> Iterator[None]:
    """All of them or, if one of them or the block fails, none."""
    begun: list[Step] = []
    try:
        for step in steps:
            begun.append(step)
            files.write(step.file.path, step.wanted)
        yield
    except (OSError, PluginError) as error:
        cause = str(error).removesuffix(".")
        if isinstance(error, OSError):
            cause = f"{begun[-1].file.path} could not be written ({error.strerror})"
        # Backwards, so that each file gets back the space that later ones took.
        stuck = [str(step.file.path) for step in reversed(begun) if not _put_back(step)]
        outcome = f"and these are left changed: {', '.join(stuck)}" if stuck else "so nothing was changed"
        raise PluginError(f"{cause}, {outcome}. Correct that and try again.") from error


def _put_back(step: Step) -> bool:
    with suppress(OSError):
        files.write(step.file.path, step.now)
    return files.read(step.file.path, len(step.now.data or b"")) == step.now


def _obstacle(path: Path, now: Content, wanted: Content) -> str:
    if wanted.problem:
        return f"no copy was kept, as {wanted.problem}"
    if now.problem:
        return now.problem
    if Path(os.path.realpath(path)) != path:
        return "its folder has become a link"
    if now.data is not None and not os.access(path, os.W_OK):
        return "it is read-only"
    folder = path.parents[files.missing_folders(path)]
    if None in (now.data, wanted.data) and not (folder.is_dir() and os.access(folder, os.W_OK)):
        return "its folder cannot be written to"
    return ""


def next_to_undo(turns: Sequence[Turn], session: str) -> Turn | None:
    """The session's own turns come first, so that two sessions in one folder keep out of each other's way."""
    open_turns = (turn for turn in turns if turn.files and not turn.undone)
    return max(open_turns, key=lambda turn: (turn.session == session, turn.id), default=None)


def next_to_redo(turns: Sequence[Turn]) -> Turn | None:
    return max((turn for turn in turns if turn.undone), key=lambda turn: turn.undone or 0, default=None)
