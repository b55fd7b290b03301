"""`/queue`. Its words are also ordinary English, so only an exact form is a subcommand."""

from piplug import Command, Session
from piplug.views import Chosen, Entered, Pressed
from piplug_continue import views
from piplug_continue.queue import Prompt, Queue
from piplug_continue.sending import Sender

_WORDS = ("hold", "resume", "clear", "edit", "drop", "move")
_KEYS = {"shift+up": "move up", "shift+down": "move down", "ctrl+d": "delete", "ctrl+r": "hold or resume"}


def queue_command(sender: Sender) -> Command:
    async def queue(pi: Session, args: str) -> None:
        """Add a prompt that goes out when the model is done. Alone, edit the list."""
        async with sender.editing(pi):
            await _run(pi, sender, args)

    def words(pi: Session, typed: str) -> list[str]:
        return [word for word in _WORDS if word.startswith(typed.casefold())]

    command = Command("queue", queue)
    command.completer(words)
    return command


async def _run(pi: Session, sender: Sender, args: str) -> None:
    words = [int(it) if it.isdecimal() and len(it) < 9 else it.casefold() for it in args.split()]
    now = sender.queue(pi)
    match words:
        case [] if pi.mode == "tui" and now.prompts:
            await _browse(pi, sender)
        case []:
            await pi.ui.notify(views.listing(now, held=sender.is_held(pi)))
        case ["hold" | "resume" as word]:
            await sender.hold(pi, word == "hold")
        case ["clear"]:
            await sender.change(pi, lambda it: Queue(next_id=it.next_id))
        case ["edit", int(place)]:
            await _edit(pi, sender, now.at(place))
        case ["drop", int(place)]:
            await sender.change(pi, lambda it: it.without(it.at(place)))
        case ["move", int(place), int(to)]:
            await sender.change(pi, lambda it: it.moving(it.at(place), to))
        case ["edit" | "drop" | "move"] | ["move", int()]:
            await pi.ui.notify("Give the prompt's number, as in /queue edit 2 or /queue move 3 1.", "warning")
        case _:
            await sender.change(pi, lambda it: it.adding(args))


async def _edit(pi: Session, sender: Sender, prompt: Prompt) -> None:
    if (text := await pi.ui.edit("Edit the queued prompt", prompt.text)) and text.strip():
        await sender.change(pi, lambda it: it.rewording(prompt, text.strip()))


async def _browse(pi: Session, sender: Sender) -> None:
    async with pi.ui.pane(
        "Queue", prompt="Type another prompt, or press Enter to edit one", keys=_KEYS
    ) as pane:

        async def show(selected: int | None = None) -> None:
            title = "Queue, held" if sender.is_held(pi) else "Queue"
            await pane.show(title=title, choices=views.choices(sender.queue(pi)), selected=selected)

        await show()
        async for action in pane:
            await show(await _act(pi, sender, action))


async def _act(pi: Session, sender: Sender, action: object) -> int | None:
    """Returns where the cursor goes, if it follows a prompt."""
    ids = [it.id for it in sender.queue(pi).prompts]
    match action:
        case Entered(text):
            await sender.change(pi, lambda it: it.adding(text.strip()))
        case Chosen(Prompt() as prompt):
            await _edit(pi, sender, prompt)
        case Pressed("ctrl+d", Prompt() as prompt):
            await sender.change(pi, lambda it: it.without(prompt))
        case Pressed("ctrl+r"):
            await sender.hold(pi, not sender.is_held(pi))
        case Pressed(key, Prompt() as prompt) if prompt.id in ids:
            index = min(max(ids.index(prompt.id) + (1 if key == "shift+down" else -1), 0), len(ids) - 1)
            await sender.change(pi, lambda it: it.moving(prompt, index + 1))
            return index
    return None
