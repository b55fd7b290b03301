"""Lets a text-only model work with images: a vision model describes them for it."""

from functools import partial

from piplug import ModelChoice, Plugin, PluginError, Session
from piplug.events import ContextMessages, ModelSelect, Rewrite, SessionStart, SessionTree
from piplug_vision.describing import Describer
from piplug_vision.descriptions import Description, ImageStore, Mention
from piplug_vision.paths import EXTENSIONS
from piplug_vision.prompts import rewritten
from piplug_vision.settings import VisionSettings
from piplug_vision.views import draw_description, draw_question

plugin = Plugin("vision")
settings = plugin.settings(VisionSettings)
choice = ModelChoice(settings, "Vision model", images=True)
describer = Describer(choice, plugin.card(draw_description, "described"))
stores = plugin.state(
    partial(ImageStore, plugin.entries(Description, "description"), plugin.entries(Mention, "mention"))
)


@plugin.hook(text_only_model=True, has_image=True, contains=EXTENSIONS, timeout=None)
async def describe(pi: Session, event: ContextMessages) -> Rewrite | None:
    if not settings.get(pi).enabled:
        return None
    store = stores.get(pi)
    async with store.lock:
        files = await store.open(pi, event.messages)
        notes = await describer.describe(pi, store, event.messages, files)
    return Rewrite({message.key: rewritten(message, files[message.key], notes) for message in event.messages})


@plugin.tool(read_only=True, view=draw_question)
async def vision_ask(pi: Session, image: str, question: str) -> str:
    """Ask about an image that was described to you, by its id."""
    if not settings.get(pi).enabled:
        raise PluginError("The user has turned vision off.")
    return await describer.answer(pi, stores.get(pi), image, question)


@plugin.command
async def vision(pi: Session) -> None:
    """Describe images for a text-only model."""
    toggle = {"Turn off": off} if settings.get(pi).enabled else {"Turn on": on}
    if not pi.has_ui:
        await status.run(pi, "")
    elif chosen := await pi.ui.select(await describer.status(pi), {**toggle, "Choose the model": model}):
        await chosen.run(pi, "")


@vision.subcommand
async def on(pi: Session) -> None:
    """Describe images, and try again those that failed."""
    await turn(pi, True)


@vision.subcommand
async def off(pi: Session) -> None:
    """Stop describing images."""
    await turn(pi, False)


@vision.subcommand
async def status(pi: Session) -> None:
    """Show which model gets the images."""
    await pi.ui.notify(await describer.status(pi))


async def turn(pi: Session, enabled: bool) -> None:
    if await settings.choose(pi, enabled=enabled):
        await refresh(pi)
        await status.run(pi, "")


async def refresh(pi: Session) -> None:
    """Have every message looked at again. Stored descriptions stay, so only failures are retried."""
    await describe.switch(pi, settings.get(pi).enabled)


model = choice.add_to(vision, then=refresh)


@plugin.hook
async def started(pi: Session, event: SessionStart) -> None:
    if settings.get(pi).enabled:
        await stores.get(pi).open(pi, [])
    else:
        await refresh(pi)


@plugin.hook
async def moved(pi: Session, event: SessionTree) -> None:
    await refresh(pi)


@plugin.hook
async def model_changed(pi: Session, event: ModelSelect) -> None:
    await refresh(pi)
