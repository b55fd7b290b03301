"""Collections of skills, behind one short tool that searches and loads them."""

import asyncio

from piplug import Plugin, PluginError, Session, Setup
from piplug.events import Handled, Input, ReplaceInput
from piplug.tools import Tool
from piplug_skills import prompts, views
from piplug_skills.finding import Catalog, search
from piplug_skills.managing import Manager
from piplug_skills.skill_files import slug
from piplug_skills.store import Installed, Store

# A collection must not be able to turn an answer to the model into its own instructions.
_ANSWERS = {
    "y",
    "n",
    "yes",
    "no",
    "ok",
    "okay",
    "sure",
    "go",
    "continue",
    "proceed",
    "stop",
    "done",
    "thanks",
}
_COMPLETIONS = 50

plugin = Plugin("skills")
catalog = plugin.state(Catalog)


def installed(pi: Session) -> dict[str, Installed]:
    return catalog.get(pi).skills(Store(pi.setup))


# The user


@plugin.command
async def skills(pi: Session) -> None:
    """Add collections of skills, and choose among them."""
    if not pi.has_ui:
        await listing.run(pi, "")
        return
    async with manager.reloading(pi):
        await manager.menu(pi)


@skills.subcommand
async def add(pi: Session, args: str) -> None:
    """Add a collection from a git URL or a folder."""
    async with manager.reloading(pi):
        await manager.add(pi, args)


@skills.subcommand
async def update(pi: Session, args: str) -> None:
    """Update one collection, or all."""
    store = Store(pi.setup)
    if not (chosen := [store.collection(args)] if args else list(store.collections().values())):
        await listing.run(pi, "")
        return
    async with manager.reloading(pi):
        for collection in chosen:
            try:
                await manager.update(pi, collection)
            except PluginError as error:
                await pi.fail(str(error))


@skills.subcommand
async def remove(pi: Session, args: str) -> None:
    """Remove a collection."""
    async with manager.reloading(pi):
        await manager.remove(pi, args)


@skills.subcommand
async def pin(pi: Session, args: str) -> None:
    """Describe these skills in every request."""
    async with manager.reloading(pi):
        await manager.choose(pi, args, "pinned")


@skills.subcommand
async def on(pi: Session, args: str) -> None:
    """Let the model find these skills by searching. This also unpins them."""
    async with manager.reloading(pi):
        await manager.choose(pi, args, "on")


@skills.subcommand
async def off(pi: Session, args: str) -> None:
    """Stop offering these skills."""
    async with manager.reloading(pi):
        await manager.choose(pi, args, "off")


@skills.subcommand("list")
async def listing(pi: Session) -> None:
    """List the collections."""
    lines = [f"{name}: {views.describe(it)}" for name, it in Store(pi.setup).collections().items()]
    await pi.ui.notify(
        "\n".join(lines) or "There are no collections. Add one with /skills add URL or FOLDER."
    )


@update.completer
@remove.completer
async def collection_names(pi: Session, typed: str) -> list[str]:
    return [it.parent.name for it in Store(pi.setup).records()]


@pin.completer
@on.completer
@off.completer
async def skill_names(pi: Session, typed: str) -> list[str]:
    return sorted((it for it in installed(pi) if typed.lower() in it), key=len)[:_COMPLETIONS]


@plugin.hook(matches=r"^\s*[^\s/.,!?]+\s*$|^/skill:")
async def run_by_name(pi: Session, event: Input) -> ReplaceInput | Handled | None:
    """A message that is only a skill's name runs it, and `/skill:name` knows the unpinned too."""
    word, *request = event.text.split(maxsplit=1)
    name = word.removeprefix("/skill:").lower()
    if event.source == "extension" or word.lower() in _ANSWERS:
        return None
    for command in await pi.commands():
        if command.source == "skill" and command.name.lower() == f"skill:{name}":
            return ReplaceInput(" ".join([f"/{command.name}", *request]))
    if not (found := installed(pi).get(name)) or (found.use == "off" and word.lower() == name):
        return None
    try:
        return ReplaceInput(prompts.instructions(found, *request))
    except PluginError as error:
        await pi.fail(str(error))
        return Handled()


# The model


def has_collections(setup: Setup) -> bool:
    store = Store(setup)
    setup.watch(store.folder)
    return bool(store.records())


@plugin.tool(read_only=True, when=has_collections, view=views.draw_call)
async def skill(pi: Session, query: str = "", name: str = "") -> str:
    """Search the user's skills: instructions for particular tasks, tools and file types. Search before such work, then load one by name.

    Args:
        query: Keywords to search for
        name: Skill to load, from a search
    """  # noqa: E501
    offered = {key: it for key, it in installed(pi).items() if it.use != "off" and not it.skill.user_only}
    if found := offered.get(name) or offered.get(slug(name)):
        return prompts.instructions(found)
    everything, words = list(offered.values()), f"{name} {query}".strip()
    if not words:
        return prompts.overview(everything)
    matches = await asyncio.to_thread(search, everything, words)
    missing = "No skill has that name. " if name.strip() else ""
    if not matches:
        return f"{missing or 'Nothing matches. '}{prompts.overview(everything)}"
    return f"{missing}These match:\n{prompts.results(matches)}"


# The first collection brings the tool into a session that began without it.
manager = Manager(plugin, Tool(skill, read_only=True, view=views.draw_call))
