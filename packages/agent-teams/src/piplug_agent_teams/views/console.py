"""`/agent-teams` in the terminal: the roster, the board, and a live page for each worker."""

import asyncio
from contextlib import suppress

from piplug import PluginError, Session
from piplug.agents import Child
from piplug.events import MessageEnd, MessageStart, MessageUpdate
from piplug.views import Chosen, Entered, Pane, Pressed, Styled, View
from piplug_agent_teams import actions
from piplug_agent_teams.definitions import Definition
from piplug_agent_teams.roster import Worker
from piplug_agent_teams.states import state_of, urgency
from piplug_agent_teams.team import Team
from piplug_agent_teams.views import screens
from piplug_agent_teams.views.screens import Subject
from piplug_agent_teams.views.widget import short, spending

_FRAME = 0.1
_JOINED_LATE = "…"


class Console:
    def __init__(self, team: Team, pi: Session, pane: Pane, roles: list[Definition]) -> None:
        self._team = team
        self._pi = pi
        self._pane = pane
        self._roles = roles
        self._on_board = False
        self._opened: Subject | None = None
        self._left: Subject | None = None
        """The page that was just closed, for the list's cursor to return to."""
        self._to_stop: Worker | None = None
        self._status = ""
        self._saved: tuple[str | None, View] = (None, [])
        # Sorted once, so that no row moves from under the cursor. What is new joins at the end.
        self._workers = dict.fromkeys(sorted(team.roster.all.values(), key=lambda it: urgency(team, it)))
        self._items = dict.fromkeys(it.id for it in team.board.unfinished_first())
        self._streaming = ""
        self._watched: Child | None = None
        self._watch: asyncio.Task[None] | None = None

    async def run(self) -> None:
        await self._draw()
        following = self._pi.start_task(self._follow())
        try:
            async for action in self._pane:
                if isinstance(action, Pressed) and self._closes(action.key):
                    return
                self._status = ""
                try:
                    await self._act(action)
                except PluginError as error:
                    self._status = str(error)
                await self._draw()
        finally:
            following.cancel()
            await self._listen(None)

    def _closes(self, key: str) -> bool:
        return key == "q" or (key == "escape" and self._opened is None and self._to_stop is None)

    async def _act(self, action: Entered | Chosen | Pressed) -> None:
        team, opened = self._team, self._opened
        to_stop, self._to_stop = self._to_stop, None
        match action:
            case Pressed("y") if to_stop:
                self._pi.start_task(actions.stop(team, to_stop))
            case Entered(text) if isinstance(opened, Worker):
                await actions.tell(team, opened, text)
            case _ if to_stop:
                pass
            case Chosen(subject):
                await self._open(subject)
            case Pressed("tab" | "shift+tab" as key) if opened:
                await self._open(self._beside(opened, 1 if key == "tab" else -1))
            case Pressed("escape"):
                self._opened, self._left = None, opened
            case Pressed("tab"):
                self._on_board = not self._on_board
            case Pressed("m"):
                await team.parts.model.choose(self._pi)
                team.reread_settings()
            case Pressed("x" | "ctrl+x", subject):
                self._to_stop = self._worker_of(opened or subject)

    async def _open(self, subject: Subject) -> None:
        self._opened = subject
        await self._pane.show(scroll="end" if isinstance(subject, Worker) else "top")

    def _beside(self, subject: Subject, step: int) -> Subject:
        kind = (
            self._workers
            if isinstance(subject, Worker)
            else self._items
            if isinstance(subject, str)
            else self._roles
        )
        subjects: list[Subject] = [*kind]
        return subjects[(subjects.index(subject) + step) % len(subjects)]

    def _worker_of(self, subject: Subject | None) -> Worker:
        if isinstance(subject, str):
            subject = self._team.roster.all.get(self._team.board.items[subject].owner or "")
        if not isinstance(subject, Worker) or subject.member.stopped:
            raise PluginError("There is no worker to stop here.")
        return subject

    async def _follow(self) -> None:
        """While the team is busy, time alone changes the page. An idle one needs no clock."""
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._team.updates.next(), 1 if self._team.roster.busy() else None)
            await asyncio.sleep(_FRAME)
            await self._draw()

    async def _listen(self, child: Child | None) -> None:
        """Tokens cross from Pi only for the one worker that is on screen."""
        if child is not self._watched:
            if self._watch:
                self._watch.cancel()
            self._watched, self._streaming = child, _JOINED_LATE
            self._watch = (
                await child.watch(self._heard, MessageStart, MessageUpdate, MessageEnd) if child else None
            )

    def _heard(self, event: MessageStart | MessageUpdate | MessageEnd) -> None:
        self._streaming = self._streaming + event.text if isinstance(event, MessageUpdate) else ""
        self._team.updates.announce()

    async def _transcript(self, worker: Worker) -> View:
        key = worker.member.transcript
        place = key if self._pi.file else "not stored"
        if worker.transcript:
            return screens.transcript(worker.transcript.messages, place)
        if self._saved[0] != key:
            try:
                self._saved = (key, screens.transcript(await self._team.archive.read(key), place))
            except PluginError as error:
                self._saved = (key, ["", Styled((str(error), "error"))])
        return self._saved[1]

    async def _draw(self) -> None:
        team, opened, show = self._team, self._opened, self._pane.show
        await self._listen(opened.child if isinstance(opened, Worker) else None)
        transcript = await self._transcript(opened) if isinstance(opened, Worker) else []
        if opened is not self._opened:
            return
        self._workers |= dict.fromkeys(team.roster.all.values())
        self._items |= dict.fromkeys(team.board.items)
        footer, keys = screens.totals(team), {"tab": "next", "shift+tab": "", "escape": "back"}
        if opened is None:
            if self._on_board:
                page, other, choices = "Board", "roster", screens.board(team, self._items)
            else:
                page, other, choices = "Roster", "board", screens.roster(team, self._workers, self._roles)
            keys = {"tab": other, "x": "stop", "m": "model", "q": "close", "escape": ""}
            empty = "" if choices else "No work yet. Ask the model to delegate or to create some."
            left, self._left = self._left, None
            at = next((index for index, it in enumerate(choices) if it.value == left), None)
            await show(empty or [], title=f"Team · {page}", choices=choices, selected=at, prompt=False)
        elif isinstance(opened, Worker):
            name, stopped, footer = short(opened.name), opened.member.stopped, spending(opened.member)
            keys |= {} if stopped else {"ctrl+x": "stop"}
            streaming = "" if self._streaming == _JOINED_LATE else self._streaming
            await show(
                screens.worker_page(team, opened, transcript, streaming),
                title=f"{name} · {state_of(team, opened)}",
                choices=[],
                prompt=False if stopped else f"Message {name}",
            )
        else:
            keys |= {"q": "close"}
            if isinstance(opened, str):
                item = team.board.items[opened]
                await show(screens.item_page(team, item), title=item.subject, choices=[])
            else:
                await show(screens.role_page(opened), title=f"role {opened.name}", choices=[])
        if self._to_stop:
            keys, footer = {"y": "stop", "n": "keep", "escape": ""}, f"Stop {short(self._to_stop.name)}?"
        await show(keys=keys, footer=self._status or footer)
