"""`/sessions`: the list, its preview, and what happens to the session that is chosen."""

import asyncio
import os
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from piplug import PluginError, Session
from piplug.projects import project_root
from piplug.views import Chosen, Highlighted, Pane, Pressed, Typed, View
from piplug_sessions import views
from piplug_sessions.entries import CONVERSATION, Passage
from piplug_sessions.forking import fork_session
from piplug_sessions.places import Places
from piplug_sessions.running import Running, other_pis
from piplug_sessions.searching import Found, Search, best_passages, last_passages, passages_of, sessions_named
from piplug_sessions.updating import Updater

_FORK, _SCOPE = "ctrl+f", "tab"
_PREVIEWED = 4
_WITHOUT_PANE = 15


@dataclass(frozen=True)
class Listed:
    found: Found
    words: str
    running: Running | None = None
    latest: Passage | None = None
    """What a running Pi did last."""


async def browse(pi: Session, updater: Updater, words: str) -> None:
    search = Search(words.strip(), skip=pi.file, typing=True)
    if pi.mode == "tui":
        keys = {_FORK: "fork", _SCOPE: "this project"}
        async with pi.ui.pane("Sessions", prompt="Search", keys=keys, height=0.85, live=True) as pane:
            choice = await _Browser(pi, updater, pane, search).choose()
    else:
        choice = await _choose_without_pane(pi, updater, replace(search, limit=_WITHOUT_PANE))
    if choice:
        await _open(pi, *choice)


def listing(search: Search, cwd: Path, places: Places) -> list[Listed]:
    """Pis that run in this project come first, and of those the ones in this very folder."""
    running = {it.file: it for it in other_pis(places)}
    here, root = os.path.realpath(cwd), project_root(cwd)
    near = [it for it in running.values() if project_root(it.cwd) == root]
    near.sort(key=lambda it: it.cwd != here)
    found = {it.file: it for it in search.run(places)}
    if not search.words.strip():
        for it in near:
            new = Found(it.file, "", it.cwd, str(root), "(a new session)", it.since, 0, False, 0)
            found.setdefault(it.file, next((it for it in sessions_named(places, it.file) if it.turns), new))
    listed = []
    for file in dict.fromkeys([*(it.file for it in near if it.file in found), *found]):
        passages = last_passages(file) if file in running else []
        latest = next((it for it in passages[::-1] if it.role in ("user", "assistant", "call")), None)
        listed.append(Listed(found[file], search.words, running.get(file), latest))
    return listed


def preview(listed: Listed) -> View:
    """The matches and the request that led to them; without a search, how the session ended."""
    found, words = listed.found, listed.words
    if found.chunk:
        try:
            passages = passages_of(found)
        except PluginError as error:
            return str(error)
        # A plugin's note is written for the model, so it is shown only if nothing else matches.
        shown = best_passages([it for it in passages if it.role != "note"], words, _PREVIEWED)
        shown = shown or best_passages(passages, words, _PREVIEWED)
        shown += [it for it in passages if it.role in CONVERSATION and it not in shown][:2]
    else:
        passages = last_passages(found.file)
        last = {it.role: number for number, it in enumerate(passages) if it.role in ("user", "assistant")}
        shown = [passages[number] for number in sorted(last.values())]
    return views.draw_preview(listed, shown)


class _Browser:
    def __init__(self, pi: Session, updater: Updater, pane: Pane, search: Search) -> None:
        self._pi, self._updater, self._pane, self._search = pi, updater, pane, search
        self._highlighted: Listed | None = None
        self._listing = asyncio.Lock()

    async def choose(self) -> tuple[Listed, bool] | None:
        """The session, and whether to fork it."""
        await self._pane.show(text=self._search.words)
        await self._updater.refresh(self._pi)
        is_indexing = self._updater.percent is not None
        await self._list()
        following = self._pi.start_task(self._follow_index(is_indexing))
        try:
            async for action in self._pane:
                match action:
                    case Typed(text) if text != self._search.words:
                        self._search = replace(self._search, words=text)
                        await self._list()
                    case Highlighted(Listed() as listed) if listed != self._highlighted:
                        self._highlighted = listed
                        await self._pane.show(await asyncio.to_thread(preview, listed), scroll="top")
                    case Pressed(key) if key == _SCOPE:
                        project = None if self._search.project else project_root(self._pi.cwd)
                        self._search = replace(self._search, project=project)
                        await self._list()
                    case Pressed(_, Listed() as listed):
                        return listed, True
                    case Chosen(listed):
                        return listed, False
        finally:
            following.cancel()
        return None

    async def _follow_index(self, is_indexing: bool) -> None:
        while is_indexing:
            if self._updater.percent is not None:
                await self._updater.next_change()
            is_indexing = self._updater.percent is not None
            await self._list(keep_place=True)

    async def _list(self, *, keep_place: bool = False) -> None:
        async with self._listing:
            search, percent = self._search, self._updater.percent
            listed = await self._updater.read(self._pi, partial(listing, search, self._pi.cwd))
            files = [it.found.file for it in listed]
            kept = self._highlighted.found.file if keep_place and self._highlighted else None
            selected = files.index(kept) if kept in files else 0
            self._highlighted = listed[selected] if listed else None
            body = (
                await asyncio.to_thread(preview, listed[selected])
                if listed
                else views.nothing(search.words, percent)
            )
            await self._pane.show(
                body,
                title=views.list_title(search.project, percent),
                choices=[views.draw_choice(it) for it in listed],
                selected=selected,
                keys={_FORK: "fork", _SCOPE: "all projects" if search.project else "this project"},
                scroll="top",
            )


async def _choose_without_pane(pi: Session, updater: Updater, search: Search) -> tuple[Listed, bool] | None:
    await updater.finish(pi)
    listed = await updater.read(pi, partial(listing, search, pi.cwd))
    lines = {f"{number}. {views.list_line(it)}": it for number, it in enumerate(listed, 1)}
    if not (listed and pi.has_ui):
        await pi.ui.notify("\n".join(lines) or views.nothing(search.words))
        return None
    if not (chosen := await pi.ui.menu("Sessions", lines)):
        return None
    body = await asyncio.to_thread(preview, chosen)
    fork = await pi.ui.menu(chosen.found.title, {"Resume": False, "Fork": True}, body=body)
    return None if fork is None else (chosen, fork)


async def _open(pi: Session, listed: Listed, fork: bool) -> None:
    found = listed.found
    if not Path(found.file).exists():
        raise PluginError("That session has no file: it is deleted, or has no message yet.")
    if not fork:
        if any(it.file == found.file for it in await asyncio.to_thread(other_pis, Places.of(pi))):
            obstacle = "Another Pi has that session open, and both would write to its file."
        elif found.cwd and not Path(found.cwd).is_dir():
            obstacle = f"Its folder, {found.cwd}, is gone."
        else:
            await pi.switch_session(found.file)
        if not await pi.ui.confirm("Fork it into this folder?", obstacle):
            return
    await fork_session(pi, Path(found.file))
