"""Showing answers as they are written: the terminal's overlay, and its stand-in elsewhere."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager

from piplug import PluginError, Session, counted
from piplug.messages import ImagePart
from piplug.views import Action, Chosen, Entered, Pressed
from piplug_btw.handover import Handover, answered
from piplug_btw.questions import Questions
from piplug_btw.threads import Thread
from piplug_btw.views import as_choices, draw_below_title, draw_with_totals, title_of, totals

# None of these is an editing key of the input line.
_KEYS = {"ctrl+x": "copy", "ctrl+s": "hand over", "ctrl+r": "summary", "ctrl+t": "threads"}
_LIST_KEYS = {"n": "new", "x": "delete"}
_FRAME = 1 / 40


@asynccontextmanager
async def _painting(pi: Session, paint: Callable[[], Awaitable[None]]) -> AsyncIterator[Callable[[], None]]:
    """Gives a function that asks for a repaint. Tokens come far faster than anyone can see them."""
    stale = asyncio.Event()

    async def keep_up() -> None:
        while await stale.wait():
            stale.clear()
            await paint()
            await asyncio.sleep(_FRAME)

    task = pi.start_task(keep_up())
    try:
        yield stale.set
    finally:
        task.cancel()


async def answer_plainly(
    pi: Session, questions: Questions, thread: Thread, question: str, images: Sequence[ImagePart]
) -> None:
    """Outside the terminal, a pane is a widget that ends as a notice."""

    async def paint() -> None:
        await pane.show(draw_with_totals(Thread(thread.id, [job.turn])))

    async with pi.ui.pane("btw") as pane, _painting(pi, paint) as changed:
        job = questions.ask(pi, thread, question, images, changed)
        await asyncio.wait([job.task])
        if job.turn.error and not job.turn.steps:
            raise PluginError(job.turn.error)
        await paint()
    if job.turn.error and not pi.has_ui:
        raise PluginError("The answer is incomplete.")


class Overlay:
    """Shows one thread or, with none, the list of them."""

    def __init__(self, pi: Session, questions: Questions, handover: Handover, thread: Thread | None) -> None:
        self._pi = pi
        self._questions = questions
        self._handover = handover
        self._thread = thread
        self._pane = pi.ui.pane("btw")
        self._remark = ""

    async def run(self, question: str = "", images: Sequence[ImagePart] = ()) -> None:
        try:
            async with _painting(self._pi, self._paint) as self._changed:
                if question:
                    self._ask(question, images)
                async with self._pane:
                    await self._open(self._thread)
                    async for action in self._pane:
                        if not await self._try(action):
                            break
        finally:
            self._questions.cancel(self._pi)

    async def _try(self, action: Action) -> bool:
        self._remark = ""
        self._changed()
        try:
            return await self._act(action)
        except PluginError as error:
            self._remark = str(error)
            self._changed()
            return True

    async def _act(self, action: Action) -> bool:
        """Returns whether the overlay stays open."""
        pi, thread = self._pi, self._thread
        match action:
            case Entered(text):
                self._ask(text.strip())
                await self._open(self._thread)
            case Chosen(chosen):
                await self._open(chosen)
            case Pressed("n"):
                await self._open(Thread())
            case Pressed("x", Thread() as chosen):
                await self._questions.clear(pi, [chosen])
                await self._open(None)
            case Pressed("ctrl+t"):
                await self._open(None)
            case Pressed("escape") if thread:
                return self._questions.cancel(pi, thread) > 0
            case Pressed("ctrl+x") if thread:
                await pi.ui.copy(answered(thread)[-1].answer)
                self._remark = "Copied."
                self._changed()
            case Pressed("ctrl+s") if thread:
                await self._handover.answer(pi, thread)
                return False
            case Pressed("ctrl+r") if thread and answered(thread):
                pi.start_task(self._handover.summary(pi, thread))
                return False
        return True

    def _ask(self, question: str, images: Sequence[ImagePart] = ()) -> None:
        self._thread = self._thread or Thread()
        self._questions.ask(self._pi, self._thread, question, images, self._changed)

    async def _open(self, thread: Thread | None) -> None:
        threads = [] if thread else await self._questions.threads(self._pi)
        self._thread = None if threads else thread or Thread()
        if threads:
            title, choices = f"btw · {counted(len(threads), 'thread')}", as_choices(threads)
            await self._pane.show([], title=title, choices=choices, prompt=False, keys=_LIST_KEYS, footer="")
        else:
            await self._pane.show(title=title_of(self._thread or Thread()), choices=[], scroll="end")
            await self._paint()

    async def _paint(self) -> None:
        if (thread := self._thread) is None:
            return
        await self._pane.show(
            draw_below_title(thread),
            title=title_of(thread),
            prompt="Ask a follow-up" if thread.turns else "Ask a side question",
            footer=self._remark or totals(thread.turns),
            keys={"ctrl+t": "threads", "escape": "cancel"} if thread.running else _KEYS,
        )
