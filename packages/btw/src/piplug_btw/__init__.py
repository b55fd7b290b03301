"""Side questions: answered at once by a read-only fork, and never seen by the main conversation."""

from collections.abc import Coroutine, Sequence

from piplug import Completion, ModelChoice, Plugin, PluginError, Session, counted
from piplug.messages import ImagePart
from piplug.views import as_text
from piplug_btw import window
from piplug_btw.arguments import OPTIONS, check_size, parse
from piplug_btw.handover import Handover, answered
from piplug_btw.overlay import Overlay, answer_plainly
from piplug_btw.questions import Questions
from piplug_btw.settings import BtwSettings
from piplug_btw.threads import Thread
from piplug_btw.views import as_choices, draw_with_totals

plugin = Plugin("btw")
settings = plugin.settings(BtwSettings)
choice = ModelChoice(settings, "Side question model")
side_questions = Questions(plugin, choice)
handover = Handover(plugin, choice)
windows = plugin.entries(window.Window, "window")


@plugin.command
async def btw(pi: Session, args: str, *, images: Sequence[ImagePart] = ()) -> None:
    """Ask a side question that the main conversation never sees. -- lists options."""
    option, text = parse(args)
    check_size(text)
    if images and not (text and option in (None, "--more")):
        raise PluginError(
            "An image needs a question. Attach it to /btw <question> or /btw --more <question>."
        )
    match option:
        case None:
            await in_background(pi, show(pi, Thread(), text, images) if text else reopen(pi))
        case "--more":
            await in_background(pi, show(pi, await last_thread(pi), text, images))
        case "--threads":
            await in_background(pi, browse(pi))
        case "--window":
            await in_background(pi, open_window(pi, text))
        case "--copy":
            await pi.ui.copy(answered(await last_thread(pi))[-1].answer)
            await pi.ui.notify("Copied the last side answer.")
        case "--send":
            await handover.answer(pi, await last_thread(pi), text)
        case "--summary":
            await in_background(pi, handover.summary(pi, await last_thread(pi), text))
        case "--cancel":
            await pi.ui.notify(f"Stopped {counted(side_questions.cancel(pi), 'side answer')}.")
        case "--clear":
            threads = await side_questions.threads(pi)
            await side_questions.clear(pi, threads)
            await pi.ui.notify(f"Cleared {counted(len(threads), 'side thread')}.")
        case "--model":
            await choice.choose(pi, text)


@btw.completer
async def options(pi: Session, typed: str) -> list[str | Completion]:
    if not typed:  # while Pi shows a list, Enter picks from it
        return []
    if typed.startswith("--model "):
        names = [*map(str, await pi.models()), "default"]
        wanted = typed.removeprefix("--model ").strip().casefold()
        return [Completion(f"--model {name}", label=name) for name in names if wanted in name.casefold()]
    return [Completion(name, it.description) for name, it in OPTIONS.items() if name.startswith(typed)]


async def in_background(pi: Session, work: Coroutine[None, None, None]) -> None:
    """Pi holds back input, and an RPC client its reply, until a command returns. Only `pi -p` has to wait."""

    async def reported() -> None:
        try:
            await work
        except PluginError as error:
            await pi.ui.notify(f"/btw: {error}", "error")

    if pi.has_ui:
        pi.start_task(reported())
    else:
        await work


async def last_thread(pi: Session) -> Thread:
    if threads := await side_questions.threads(pi):
        return threads[0]
    raise PluginError("There is no side thread yet. Start one with /btw <question>.")


async def show(pi: Session, thread: Thread, question: str = "", images: Sequence[ImagePart] = ()) -> None:
    if pi.mode == "tui":
        await Overlay(pi, side_questions, handover, thread).run(question, images)
    elif question:
        await answer_plainly(pi, side_questions, thread, question, images)
    else:
        await pi.ui.notify(as_text(draw_with_totals(thread)))


async def reopen(pi: Session) -> None:
    if not pi.has_ui or await side_questions.threads(pi):
        await show(pi, await last_thread(pi))
    elif question := (await pi.ui.edit("Side question") or "").strip():
        await show(pi, Thread(), question)


async def browse(pi: Session) -> None:
    if pi.mode == "tui":
        await Overlay(pi, side_questions, handover, None).run()
    elif not (threads := await side_questions.threads(pi)):
        await pi.ui.notify("There are no side threads.")
    elif not pi.has_ui:
        for each in reversed(threads):
            await show(pi, each)
    elif thread := await pi.ui.menu("Side threads", as_choices(threads)):
        await show(pi, thread)


async def open_window(pi: Session, question: str) -> None:
    chosen = settings.get(pi)
    command = window.pi_command(chosen.pi, pi.file, await choice.get(pi), question)
    await windows.append(pi, window.Window())
    await window.launch(chosen.launch, command, pi.cwd)
    await pi.ui.notify("Opened a fork of this session.")
