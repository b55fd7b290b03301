"""`/agent-teams` in the terminal: lists of workers, work and roles, and a page for each."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from piplug import PluginError, Session, cut
from piplug.messages import Message
from piplug.views import Action, Chosen, Entered, Highlighted, Pane, Pressed, Styled, Typed, View
from piplug_agent_teams import actions, changes, role_list
from piplug_agent_teams.definitions import Definition
from piplug_agent_teams.permissions import as_granted
from piplug_agent_teams.roster import Worker
from piplug_agent_teams.states import urgency
from piplug_agent_teams.stopping import stoppable
from piplug_agent_teams.team import Team
from piplug_agent_teams.views import keys, screens
from piplug_agent_teams.views.live import Live
from piplug_agent_teams.views.patch import patch_view
from piplug_agent_teams.views.screens import Branch, Subject
from piplug_agent_teams.views.transcript import TranscriptView
from piplug_agent_teams.views.widget import short, spending
from piplug_agent_teams.views.words import worker_state

_FRAME = 0.1
_LISTS = ("Workers", "Board", "Roles")
_EMPTY = "Nothing yet. Ask the model to delegate some work."


@dataclass(frozen=True)
class Diff:
    """It lies over the list or page from which it was opened."""

    subject: Subject
    view: View


async def show(team: Team, pi: Session) -> None:
    team.reread_settings()
    if pi.mode == "tui":
        await _run(team, pi, None)
    else:
        await pi.ui.notify(screens.summary(team, await team.roles.known()))


async def show_diff(team: Team, pi: Session, name: str) -> None:
    patch = await actions.diff(team, name)
    if pi.mode == "tui" and patch:
        await _run(team, pi, Diff(team.roster.lookup(name) or Branch(name), patch_view(patch)))
    else:
        await pi.ui.notify(cut(patch) or f"{name} has changed no file.")


async def _run(team: Team, pi: Session, diff: Diff | None) -> None:
    team.console_open = True
    try:
        async with pi.ui.pane("Team", height=1, live=True) as pane:
            await Console(team, pi, pane, diff).run()
    finally:
        team.console_open = False
        team.updates.announce()


class Console:
    def __init__(self, team: Team, pi: Session, pane: Pane, diff: Diff | None) -> None:
        self._team = team
        self._pi = pi
        self._pane = pane
        self._list = _LISTS[0]
        self._rows: dict[int, Subject] = {}
        """In an order that holds while the list is on screen, so that no row moves from under the cursor."""
        self._cursor: Subject | None = None
        self._opened: Subject | None = None
        self._diff = diff
        self._only_diff = diff is not None
        self._asking: keys.Command | None = None
        self._status: View = []
        self._roles: list[Definition] = []
        self._all_roles: list[Definition] = []
        self._branches: list[Branch] = []
        self._role_page: View = []
        self._transcript = TranscriptView()
        self._stored: tuple[str | None, list[Message] | PluginError] = (None, [])
        self._live = Live(team.updates.announce)

    async def run(self) -> None:
        self._sort()
        await self._draw()
        tasks = [self._pi.start_task(it) for it in (self._follow(), self._find_branches())]
        try:
            async for action in self._pane:
                if isinstance(action, Typed | Highlighted):
                    await self._search(action)
                    continue
                self._status = []
                try:
                    if await self._act(action):
                        return
                except PluginError as error:
                    self._status = Styled((str(error), "warning"))
                await self._draw()
        finally:
            for task in tasks:
                task.cancel()
            await self._live.follow(None)

    # Acting

    async def _act(self, action: Action) -> bool:
        """Returns whether to close."""
        team, opened = self._team, self._opened
        asked, self._asking = self._asking, None
        match action:
            case Pressed("y") if asked and self._only_diff:
                await self._pi.ui.notify(await asked.run())
                return True
            case Pressed("y") if asked:
                self._start(asked)
            case Entered(text) if isinstance(opened, Worker):
                await actions.tell(team, opened, text)
            case _ if asked:
                pass
            case Pressed("q"):
                return True
            case Pressed("escape") if self._only_diff or not (self._diff or opened):
                return True
            case Pressed("escape"):
                await self._back()
            case Chosen(subject):
                await self._open(subject)
            case Pressed("tab" | "shift+tab" as key):
                await self._step(1 if key == "tab" else -1)
            case Pressed("ctrl+o"):
                self._transcript = TranscriptView(expanded=not self._transcript.expanded)
            case Pressed("m"):
                await team.parts.model.choose(self._pi)
                team.reread_settings()
            case Pressed(key, highlighted) if verb := (keys.ON_LISTS | keys.WHILE_TYPING).get(key):
                await self._do(verb, self._diff.subject if self._diff else opened or highlighted)
        return False

    async def _do(self, verb: str, subject: Subject | None) -> None:
        command = keys.command(self._team, verb, subject)
        if subject and verb == "diff":
            self._diff, self._cursor = Diff(subject, patch_view(await command.run())), subject
            await self._pane.show(scroll="top")
        elif command.question:
            self._asking = command
        else:
            self._start(command)

    def _start(self, command: keys.Command) -> None:
        """In a task of the session: closing the console must not cut an apply short."""

        async def finish() -> None:
            try:
                said, failed = await command.run(), False
            except PluginError as error:
                said, failed = str(error), True
            if self._pane.closed.is_set():
                await self._pi.ui.notify(said, "warning" if failed else "info")
                return
            if self._diff:
                await self._back()
            self._status = Styled((said, "warning" if failed else "success"))
            self._team.updates.announce()
            if self._branches:
                await self._find_branches()

        self._status = Styled((f"{command.verb.capitalize()}…", "muted"))
        self._pi.start_task(finish())

    # Moving

    async def _open(self, subject: Subject) -> None:
        if isinstance(subject, Branch):
            await self._do("diff", subject)
            return
        if isinstance(subject, Definition):
            self._role_page = screens.role_page(*await as_granted(self._pi, subject))
        self._opened = subject
        await self._pane.show(scroll="end" if isinstance(subject, Worker) else "top")

    async def _back(self) -> None:
        if self._diff:
            self._diff = None
        else:
            self._opened, self._cursor = None, self._opened
        if self._opened is None:
            self._roles = self._all_roles  # the search went with its input line
            self._sort()
        await self._pane.show(scroll="end" if isinstance(self._opened, Worker) else "top")

    async def _step(self, step: int) -> None:
        """To the next page if one is open, and else to the next list."""
        if self._opened:
            pages: list[Subject] = [it for it in self._rows.values() if not isinstance(it, Branch)]
            await self._open(pages[(pages.index(self._opened) + step) % len(pages)])
            return
        self._list = _LISTS[(_LISTS.index(self._list) + step) % len(_LISTS)]
        if self._list == "Roles":
            self._roles = self._all_roles = await self._team.roles.known()
        self._from_the_top()

    async def _search(self, action: Typed | Highlighted) -> None:
        """Half a word counts too, while it is being typed."""
        if isinstance(action, Typed) and self._list == "Roles" and not self._opened:
            text, roles = action.text.strip().casefold(), self._all_roles
            begun = [it for it in roles if text in f"{it.name} {it.description or ''}".casefold()]
            self._roles = [*{id(it): it for it in [*role_list.ranked(roles, text), *begun]}.values()]
            self._from_the_top()
            await self._draw()

    def _from_the_top(self) -> None:
        self._sort()
        self._cursor = next(iter(self._rows.values()), None)

    def _listed(self) -> list[Subject]:
        team = self._team
        if self._list != "Workers":
            return [*(screens.items_by_urgency(team) if self._list == "Board" else self._roles)]
        workers = screens.workers_by_urgency(team)
        in_need = sum(urgency(team, it) <= 1 for it in workers)
        return [*workers[:in_need], *self._branches, *workers[in_need:]]

    def _sort(self) -> None:
        self._rows = {}
        self._add_new_rows()

    def _add_new_rows(self) -> None:
        now = {id(it) if isinstance(it, Definition) else hash(it): it for it in self._listed()}
        self._rows = {key: it for key, it in (self._rows | now).items() if key in now}

    async def _find_branches(self) -> None:
        with suppress(PluginError, OSError):  # git is missing, or cannot read the repository
            self._branches = [Branch(it) for it in await changes.left_over(self._team)]
            self._team.updates.announce()

    # Drawing

    async def _follow(self) -> None:
        """While the team is busy, time alone changes the page. An idle one needs no clock."""
        updates = self._team.updates
        while True:
            seen = updates.count
            await self._draw()
            with suppress(TimeoutError):
                async with asyncio.timeout(1 if self._team.roster.busy() else None):
                    await updates.after(seen)
            await asyncio.sleep(_FRAME)

    async def _conversation(self, worker: Worker) -> View:
        key = worker.member.transcript
        if not worker.transcript and self._stored[0] != key:
            try:
                self._stored = (key, [*await self._team.archive.read(key)])
            except PluginError as error:
                self._stored = (key, error)
        messages = worker.transcript.messages if worker.transcript else self._stored[1]
        if isinstance(messages, PluginError):
            return ["", Styled((str(messages), "error"))]
        return self._transcript.draw(messages, self._live.output, key if self._pi.file else "not stored")

    async def _draw(self) -> None:
        team, opened, diff, show = self._team, self._opened, self._diff, self._pane.show
        worker = opened if isinstance(opened, Worker) and not diff else None
        await self._live.follow(worker.child if worker else None)
        conversation = await self._conversation(worker) if worker else []
        if opened is not self._opened or diff is not self._diff:
            return
        self._add_new_rows()
        status: View = ["", self._status] if self._status else []
        footer, hints = screens.totals(team), {"tab": "next", "shift+tab": "", "escape": "back"}
        if diff:
            owner = keys.worker_of(team, diff.subject)
            name = owner.name if owner else keys.changes_of(team, diff.subject)
            footer, hints = "", {"a": "apply", "shift+d": "discard", "q": "", "escape": "back"}
            # A failure has to be seen wherever the diff is scrolled to.
            await show(self._status or diff.view, title=f"Changes of {name}", choices=[], prompt=False)
        elif worker:
            name, footer = short(worker.name), spending(worker.member)
            hints = self._hints(keys.WHILE_TYPING, [worker]) | {"ctrl+o": "expand"} | hints
            await show(
                [screens.worker_page(team, worker, conversation, self._live.text), status],
                title=f"{name} · {worker_state(team, worker)}",
                choices=[],
                prompt=f"Message {name}",
            )
        elif isinstance(opened, str):
            item = team.board.items[opened]
            hints = self._hints(keys.ON_LISTS, [opened]) | hints | {"q": "close"}
            await show([self._status, screens.item_page(team, item)], title=item.subject, choices=[])
        elif isinstance(opened, Definition):
            hints |= {"q": "close"}
            await show(self._role_page, title=f"Role {opened.name}", choices=[], prompt=False)
        else:
            hints = await self._draw_list()
        if asking := self._asking:
            footer, hints = asking.question, {"y": asking.verb, "n": "cancel", "escape": ""}
        await show(keys=hints, footer=footer)

    async def _draw_list(self) -> dict[str, str]:
        rows, cursor, self._cursor = [*self._rows.values()], self._cursor, None
        searches = self._list == "Roles"
        await self._pane.show(
            self._status or ([] if rows else "No role matches." if searches else _EMPTY),
            title=f"Team · {self._list}",
            choices=[screens.choice(self._team, it) for it in rows],
            selected=rows.index(cursor) if cursor in rows else None,
            prompt="Search roles" if searches else False,
        )
        following = _LISTS[(_LISTS.index(self._list) + 1) % len(_LISTS)].lower()
        if searches:  # letters go to the search
            return {"tab": following, "shift+tab": ""}
        moves = {"tab": following, "shift+tab": "", "m": "model", "q": "close", "escape": ""}
        return self._hints(keys.ON_LISTS, rows) | moves

    def _hints(self, bound: dict[str, str], subjects: list[Subject]) -> dict[str, str]:
        """Every key stays bound, so that one with nothing to do can say so."""
        verbs = {verb for it in subjects for verb in keys.on_offer(self._team, it)}
        verbs |= {"stop all"} if stoppable(self._team) else set()
        return {key: verb if verb in verbs else "" for key, verb in bound.items()}
