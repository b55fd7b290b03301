"""Taking the conversation into a worktree and back.

A move ends the session, so what remains to be done waits in Pi's memory for the next one. If Pi ends in
between, that is forgotten and the worktree is simply kept.
"""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from pydantic import BaseModel

from piplug import Plugin, PluginError, Session
from piplug_worktree import prompts, work
from piplug_worktree.places import Place, name_of
from piplug_worktree.work import Decision, Ending

_PROJECT_SETTINGS = ".pi/settings.json"


class Departure(BaseModel):
    """Stored in a session as its conversation leaves for another folder."""

    version: int = 1
    name: str
    folder: Path
    time: float


class Arrival(BaseModel):
    """What the next session has to do."""

    folder: Path | None = None
    decision: Decision | None = None
    go_on: bool = False


@dataclass(frozen=True)
class Move:
    name: str
    folder: Path
    message: str
    decision: Decision | None = None
    """Only on the way back."""
    session: Path | None = None
    """A session there that already holds this conversation."""


class Moves:
    def __init__(self, plugin: Plugin) -> None:
        self._departures = plugin.entries(Departure)
        self._arrival = plugin.memory(Arrival, lasts="process")

    async def into(self, pi: Session, place: Place, name: str, *, uncommitted: bool) -> Move:
        """Make the worktree if need be. The session stays where it is."""
        tree = place.worktree(name)
        if place.inside:
            raise PluginError(f"The session is in the worktree {name_of(place.inside)}. Exit that first.")
        _check_saved(pi)
        async with tree.held():
            new = await tree.is_new()
            await tree.make(uncommitted=uncommitted)
        folder = tree.folder / place.subfolder
        folder.mkdir(parents=True, exist_ok=True)
        lacking = await tree.lacks(place.checkout)
        if (pi.cwd / _PROJECT_SETTINGS).exists() and not (folder / _PROJECT_SETTINGS).exists():
            lacking.insert(0, _PROJECT_SETTINGS)
        left_behind = await place.uncommitted_files() if new and not uncommitted else 0
        message = prompts.entered(folder, place.checkout, left_behind, lacking)
        name, later = name_of(tree), None if new else await self.went_on(pi)
        return Move(name, folder, message, session=later[1] if later and later[0] == name else None)

    async def out(self, pi: Session, ending: Ending | None) -> Move | None:
        """Settle what becomes of the worktree. None if the user would rather stay."""
        place = await Place.of(pi.cwd)
        if not place.inside:
            raise PluginError("The session is in no worktree.")
        _check_saved(pi)
        if not (decision := await work.decide(pi, place.inside, ending)):
            return None
        return Move(decision.name, place.way_back, prompts.left(place.way_back), decision)

    async def go(self, pi: Session, move: Move, *, go_on: bool = False) -> NoReturn:
        """With `go_on`, the model gets a turn there."""
        await self._arrival.set(pi, Arrival(folder=move.folder, decision=move.decision, go_on=go_on))
        command, entering = "/worktree" if move.decision or go_on else None, not move.decision
        try:
            if move.session:
                await pi.switch_session(move.session, command=command, keep_trust=True)
            await self._departures.append(pi, Departure(name=move.name, folder=move.folder, time=time.time()))
            name = await pi.name()
            await pi.fork(
                cwd=move.folder, name=name, message=move.message, command=command, keep_trust=entering
            )
        except PluginError:
            await self._arrival.set(pi, Arrival())
            raise

    async def arrive(self, pi: Session) -> bool:
        """Finish the move that led to this session. False if there is none to finish."""
        arrival = await self._arrival.get(pi)
        if arrival.folder != pi.cwd or not (arrival.decision or arrival.go_on):
            return False
        await self._arrival.set(pi, Arrival())
        said = []
        if decision := arrival.decision:
            try:
                said.append(
                    await work.carry_out(pi, (await Place.of(pi.cwd)).worktree(decision.name), decision)
                )
            except PluginError as error:
                await pi.add_message(str(error), display=False)
                raise
        await pi.add_message(" ".join([*said, *[prompts.GO_ON] * arrival.go_on]), run=arrival.go_on)
        return True

    async def went_on(self, pi: Session) -> tuple[str, Path] | None:
        """The worktree and session in which this conversation went on, unless it has also gone on here."""
        departure = await self._departures.last(pi)
        if not departure or departure.folder == pi.cwd or not departure.folder.is_dir():
            return None
        if any(it.time > departure.time for it in await pi.prompts(last=1)):
            return None
        copies = (it.file for it in await pi.saved_sessions(departure.folder) if it.parent == pi.file)
        return next(((departure.name, it) for it in copies), None)


def _check_saved(pi: Session) -> None:
    if not pi.file:
        raise PluginError("Only a saved session can change its folder. Start Pi without --no-session.")
