"""What `/skills` does: adding, updating, removing and choosing."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from piplug import PiError, Plugin, PluginError, Session
from piplug.tools import Tool
from piplug_skills import views
from piplug_skills.skill_files import Skill, find_skills, slug
from piplug_skills.sources import Fetched, Source, fetch
from piplug_skills.store import Collection, Store, Use
from piplug_skills.views import Report

_PROBLEMS = 100


class Manager:
    def __init__(self, plugin: Plugin, tool: Tool) -> None:
        self._plugin, self._tool = plugin, tool
        self._report = plugin.card(views.report)

    @asynccontextmanager
    async def reloading(self, pi: Session) -> AsyncIterator[None]:
        """Pi reads pinned skills only as it loads."""

        def pinned() -> object:
            skills = Store(pi.setup).skills().values()
            return [(it.name, it.skill.digest) for it in skills if it.use == "pinned"]

        before = pinned()
        try:
            yield
        except PluginError as error:
            await pi.fail(str(error))
        if pi.has_ui and pinned() != before:
            with suppress(PiError):
                await pi.reload()
            await pi.ui.notify("The pinned skills change when Pi next reloads.")

    async def add(self, pi: Session, written: str) -> None:
        store, source = Store(pi.setup), Source.parse(written, pi.cwd)
        known = store.collections()
        for it in known.values():
            if _place(it.source) == _place(source):
                await self.update(pi, it, source)
                return
        name = _free_name(source, set(known))
        fetched, skills = await _read(pi, source, name)
        added = await asyncio.to_thread(store.install, name, source, fetched, skills)
        if all(it.name != self._tool.name for it in await pi.tools()):
            await self._plugin.add_tools(pi, self._tool)
        await self._tell(pi, f"Added {name}: {views.describe(added)}.", fetched)

    async def update(self, pi: Session, old: Collection, source: Source | None = None) -> None:
        store, source = Store(pi.setup), source or old.source
        fetched, skills = await _read(pi, source, old.name)
        differences = views.differences(old.skills, skills) if fetched.version != old.commit else ""
        question = f"Update {old.name} from {old.commit[:7]} to {fetched.version[:7]}?"
        if differences and pi.has_ui and not await pi.ui.confirm(question, differences):
            return
        whole = all((store.files_of(old) / it.file).is_file() for it in skills)
        if differences or source != old.source or not whole:
            await asyncio.to_thread(store.install, old.name, source, fetched, skills)
        if differences:
            await self._tell(pi, f"Updated {old.name} to {fetched.version[:7]}.\n{differences}", fetched)
        else:
            await self._tell(pi, f"{old.name} is up to date.")

    async def remove(self, pi: Session, name: str) -> None:
        store = Store(pi.setup)
        if name not in (it.parent.name for it in store.records()):  # one that cannot be read can still go
            name = store.collection(name).name
        if not pi.has_ui or await pi.ui.confirm(f"Remove {name}?", "Its source stays as it is."):
            await asyncio.to_thread(store.remove, name)
            await self._tell(pi, f"Removed {name}.")

    async def choose(self, pi: Session, written: str, use: Use) -> None:
        store, names = Store(pi.setup), [it.lower() for it in re.findall(r"[^\s,]+", written)]
        skills = store.skills()
        if unknown := [it for it in names or [""] if it not in skills]:
            raise PluginError(f'No collection has a skill called "{unknown[0]}". /skills lists them.')
        await asyncio.to_thread(store.choose, [skills[it] for it in names], use)
        await self._tell(pi, f"{use.capitalize()}: {', '.join(names)}.")

    async def menu(self, pi: Session) -> None:
        store = Store(pi.setup)
        while name := await views.choose_collection(pi, list(store.collections().values())):
            if name == views.ADD:
                if written := await pi.ui.input("A git URL or a folder"):
                    await self.add(pi, written)
                continue
            match action := await views.choose_action(pi, store.collection(name)):
                case "choose":
                    await _choose_skills(pi, store, name)
                case "on" | "off":
                    await asyncio.to_thread(store.choose_all, name, action)
                case "update":
                    await self.update(pi, store.collection(name))
                case "remove":
                    await self.remove(pi, name)

    async def _tell(self, pi: Session, text: str, fetched: Fetched | None = None) -> None:
        problems = fetched.problems if fetched else []
        more = [f"{len(problems) - _PROBLEMS:,} more"] if problems[_PROBLEMS:] else []
        await self._report.show(pi, Report(text=text, left_out=[*problems[:_PROBLEMS], *more]))


async def _choose_skills(pi: Session, store: Store, name: str) -> None:
    at: int | None = 0
    while True:
        skills = [it for it in store.skills().values() if it.collection == name]
        if (at := await views.choose_skill(pi, skills, at or 0)) is None:
            return
        if use := await views.choose_use(pi, skills[at]):
            await asyncio.to_thread(store.choose, [skills[at]], use)


async def _read(pi: Session, source: Source, name: str) -> tuple[Fetched, list[Skill]]:
    await pi.ui.status(f"reading {name}")
    try:
        fetched = await fetch(source)
        skills = await asyncio.to_thread(find_skills, fetched, name)
    except OSError as error:
        raise PluginError(f"{source} cannot be read: {error}") from None
    finally:
        await pi.ui.status(None)
    if not skills:
        why = fetched.problems[-1] if fetched.problems else "A skill is a folder with a SKILL.md"
        committed = " Only committed files count." if source.is_git else ""
        raise PluginError(f"{source} has no skill. {why}.{committed}")
    return fetched, skills


def _place(source: Source) -> tuple[str, str]:
    return source.location.removesuffix(".git"), source.subfolder


def _free_name(source: Source, taken: set[str]) -> str:
    """Many are called `skills`, so those take the name of their owner or folder too."""
    parts = [it for it in map(slug, re.split(r"[/\\:]", "/".join(_place(source)))) if it] or ["skills"]
    name = "-".join(parts[-2:]) if parts[-1] in {"skills", *taken} else parts[-1]
    return next(it for it in (name, *(f"{name}-{n}" for n in range(2, len(taken) + 2))) if it not in taken)
