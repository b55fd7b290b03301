"""Taking an answer out of its thread: to the clipboard, or to the main agent."""

from piplug import ModelChoice, Plugin, PluginError, Session
from piplug_btw import prompts
from piplug_btw.threads import Handed, Thread, Turn
from piplug_btw.views import draw_handed


def answered(thread: Thread) -> list[Turn]:
    if turns := thread.answered:
        return turns
    raise PluginError("This thread has no answer yet.")


class Handover:
    def __init__(self, plugin: Plugin, choice: ModelChoice) -> None:
        self._message = plugin.message(draw_handed, "handed")
        self._choice = choice

    async def answer(self, pi: Session, thread: Thread, note: str = "") -> None:
        turn = answered(thread)[-1]
        record = Handed(kind="answer", question=turn.question, text=turn.answer, note=note)
        content = prompts.handover("an answer", prompts.transcript([turn]), note)
        await self._message.send(pi, content, record, run=True)

    async def summary(self, pi: Session, thread: Thread, note: str = "") -> None:
        turns = answered(thread)
        await pi.ui.status("btw: summarising…")
        try:
            model = await self._choice.get(pi)
            reply = await pi.ask(prompts.transcript(turns), system=prompts.SUMMARISE, model=model)
        finally:
            await pi.ui.status(None)
        if not reply.text.strip():
            raise PluginError("The model wrote no summary. /btw --send hands over the last answer instead.")
        record = Handed(kind="summary", question=turns[0].question, text=reply.text, note=note)
        await self._message.send(pi, prompts.handover("a summary", reply.text, note), record, run=True)
