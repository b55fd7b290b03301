"""Snippet commands, a `continue` that picks up an interrupted run, and a queue of prompts."""

from collections.abc import Iterator
from functools import partial

from piplug import Command, Plugin, Session, Setup
from piplug.events import Handled, Input, ReplaceInput
from piplug_continue import prompts, resume
from piplug_continue.loading import load_snippets
from piplug_continue.queue_command import queue_command
from piplug_continue.sending import Sender
from piplug_continue.settings import ContinueSettings
from piplug_continue.snippets import Snippet, split_send_marker

plugin = Plugin("continue")
settings = plugin.settings(ContinueSettings)
queue = queue_command(Sender(plugin))


@plugin.commands
def snippet_commands(setup: Setup) -> Iterator[Command]:
    yield queue  # first, so that a snippet of that name takes its place
    for name, snippet in load_snippets(settings.layers(setup), setup).items():
        if name == "continue":
            yield Command(
                name, partial(resume_or_expand, snippet), f"{snippet.preview} (alone: resume the run)"
            )
        else:
            yield Command(name, partial(expand, snippet), snippet.preview)


async def expand(snippet: Snippet, pi: Session, args: str) -> None:
    send, text = split_send_marker(args)
    message = snippet.expand(text)
    if send and message:
        await pi.send(message)
    else:
        await pi.ui.set_editor_text(message)


async def resume_or_expand(snippet: Snippet, pi: Session, args: str) -> None:
    match None if args else await resume.try_resume(pi):
        case resume.Action.PROMPT:
            await pi.send(prompts.CONTINUE)
        case None:
            await expand(snippet, pi, args)


@plugin.hook(contains=resume.WORDS)
async def bare_continue(pi: Session, event: Input) -> Handled | ReplaceInput | None:
    match await resume.try_resume(pi) if resume.is_bare_continue(event.text) and not event.images else None:
        case resume.Action.RETRY:
            return Handled()
        case resume.Action.PROMPT:
            return ReplaceInput(prompts.CONTINUE)
    return None
