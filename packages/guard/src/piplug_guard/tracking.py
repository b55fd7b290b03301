"""Follows the model's calls, and keeps what it has made in the session file."""

import asyncio
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from piplug import Entries, Session
from piplug.events import ToolEvent
from piplug_guard.authorship import LONG_CALL, SECOND, Authorship, Mark, Notes, now
from piplug_guard.git import stashes
from piplug_guard.places import Places, folded
from piplug_guard.repository import enclosing
from piplug_guard.scene import Scene
from piplug_guard.shell.git import git_commands
from piplug_guard.survey import survey
from piplug_guard.verdict import Review
from piplug_guard.writes import Write, may_write

_SURVEY_PATIENCE = 2
_SECONDS_BETWEEN_ENTRIES = 2


@dataclass
class Tracker:
    entries: Entries[Notes]
    _known: Authorship = field(default_factory=Authorship)
    _unsaved: Notes = field(default_factory=Notes)
    _loading: asyncio.Lock = field(default_factory=asyncio.Lock)
    _loaded: bool = False
    _started: int = field(default_factory=now)
    _surveys: dict[Path, asyncio.Task[None] | None] = field(default_factory=dict)
    _is_slow: dict[Path, bool] = field(default_factory=dict)
    _running: dict[tuple[str, str], Write] = field(default_factory=dict)
    _saving: asyncio.Task[None] | None = None
    _branches: dict[Path, str] = field(default_factory=dict)

    async def authorship(self, pi: Session) -> Authorship:
        async with self._loading:
            if not self._loaded:
                for notes in await self.entries.all(pi):
                    self._known.learn(notes)
                self._loaded = True
        return self._known

    def survey(self, pi: Session, *, in_run: bool = False) -> None:
        """In the background. The one at a prompt is done by the time that the model has answered."""

        async def run() -> None:
            known, began = await self.authorship(pi), now()
            others = [it.started for (caller, _), it in self._running.items() if caller != _caller(pi)]
            until = min([began, *(it for it in others if began - it < LONG_CALL)])
            marks = await asyncio.to_thread(survey, pi.cwd, known, until=until, in_run=in_run)
            self._learn(Notes.model_construct(marks=marks))
            self._is_slow[pi.cwd] = now() - began > _SURVEY_PATIENCE * SECOND

        if (last := self._surveys.get(pi.cwd)) is None or last.done():
            self._surveys[pi.cwd] = pi.start_task(run())

    async def before_edit(self, pi: Session, call: ToolEvent, path: Path) -> None:
        real = [Path(os.path.realpath(path))]
        await self._begin(pi, call, Write(real, real))

    async def before_command(self, pi: Session, call: ToolEvent, review: Review) -> None:
        if not any(map(may_write, review.calls)):
            return
        write = Write.of(review.calls, in_background=review.in_background)
        if write.unstashes:
            await self._surveyed(pi)
            scene = Scene(Places.around(pi.cwd), self._known)
            write.adopted = await asyncio.to_thread(stashes.adopted, git_commands(review.calls), scene)
        await self._begin(pi, call, write)

    async def answered(self, pi: Session) -> None:
        """Pi starts a reply's calls once all have passed the gates, so none of them ran during a question."""
        await self._prepare(pi, [it for (caller, _), it in self._running.items() if caller == _caller(pi)])

    def after(self, pi: Session, result: ToolEvent) -> bool:
        """Whether there is now something to save. It never waits, so it is over before the next verdict."""
        had_spans = bool(self._unsaved.spans)
        if write := self._running.pop(_key(pi, result), None):
            notes = write.end(self._known)
            notes.branches = {it: now() for it in [self._branches.get(pi.cwd)] if it}
            self._learn(notes)
            if self._saving is None or self._saving.done():
                self._saving = pi.start_task(self._save_soon(pi))
        return bool(write) and not had_spans

    async def save(self, pi: Session) -> None:
        """A session in which the model has written nothing stores nothing."""
        if self._unsaved.spans:
            notes, self._unsaved = self._unsaved, Notes()
            await self.entries.append(pi, notes)

    async def save_all(self, pi: Session) -> None:
        """For a branch of the conversation that lacks some of the entries. The files are the same on all."""
        spans = {it for notes in await self.entries.all(pi) for it in notes.spans}
        known = self._known.notes
        if missing := [it for it in known.spans if it not in spans]:
            self._unsaved = known.model_copy(update={"spans": missing}, deep=True)
            await self.save(pi)

    async def _begin(self, pi: Session, call: ToolEvent, write: Write) -> None:
        await self._prepare(pi, [write])
        self._running[_key(pi, call)] = write

    async def _prepare(self, pi: Session, writes: list[Write]) -> None:
        """Mark what the user has saved by now, wherever these calls may write over it."""
        if not writes:
            return
        is_first = pi.cwd not in self._surveys
        await self._surveyed(pi)
        if pi.cwd in self._branches:  # only a worker writes there
            for write in writes:
                write.worktree = enclosing(pi.cwd.resolve())
        elif any(it.needs_survey for it in writes):
            if not is_first and self._has_surveyed(pi):
                self.survey(pi, in_run=True)
                await self._surveyed(pi)
            for write in writes:
                write.lacks_survey = write.needs_survey and not self._has_surveyed(pi)
        for write in writes:
            self._learn(write.begin(self._known))

    def _has_surveyed(self, pi: Session) -> bool:
        task = self._surveys[pi.cwd]
        return task is None or task.done()

    async def _surveyed(self, pi: Session) -> None:
        if not self._loaded:
            await self.authorship(pi)
        if pi.cwd not in self._surveys and not self._is_new_worktree(pi):
            self.survey(pi)
        if (task := self._surveys[pi.cwd]) and not task.done() and not self._is_slow.get(pi.cwd):
            # Without it, the files that this call writes only count as the user's.
            await asyncio.wait([task], timeout=_SURVEY_PATIENCE)

    def _is_new_worktree(self, pi: Session) -> bool:
        """One that was made for a worker in this session holds nothing of the user's alone."""
        root = enclosing(pi.cwd.resolve()) if pi.cwd != pi.leader.cwd else None
        with suppress(OSError, ValueError):
            if (
                root
                and (link := root / ".git").is_file()
                and link.stat().st_mtime_ns // 1_000 > self._started
            ):
                head = root / link.read_text(encoding="utf-8").removeprefix("gitdir:").strip() / "HEAD"
                self._branches[pi.cwd] = head.read_text(encoding="utf-8").partition("refs/heads/")[2].strip()
                self._surveys[pi.cwd] = None
                self._learn(Notes.model_construct(marks={folded(root): Mark("surveyed", now())}))
                return True
        return False

    def _learn(self, notes: Notes) -> None:
        self._known.learn(notes)
        self._unsaved.add(notes)

    async def _save_soon(self, pi: Session) -> None:
        await asyncio.sleep(_SECONDS_BETWEEN_ENTRIES)
        await self.save(pi)


def _key(pi: Session, event: ToolEvent) -> tuple[str, str]:
    return _caller(pi), event.tool_call_id


def _caller(pi: Session) -> str:
    return pi.child.id if pi.child else ""
