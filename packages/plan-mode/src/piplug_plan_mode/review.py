"""The user's verdict on a plan."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import Enum

from piplug import PiError, Plugin, PluginError, Session
from piplug.views import Entered
from piplug_plan_mode import prompts, views
from piplug_plan_mode.changes import Line, changes
from piplug_plan_mode.mode import Switch
from piplug_plan_mode.plans import Plan, Plans

_HEADING = "Review the plan"


class Verdict(Enum):
    HERE = "Implement here"
    FRESH = "Implement in a fresh session"
    EDIT = "Edit the plan"
    FEEDBACK = "Send feedback"
    KEEP = "Keep planning"


@dataclass
class _Open:
    task: asyncio.Task[None] | None = None


class Review:
    def __init__(
        self, plugin: Plugin, switch: Switch, plans: Plans, begin: Callable[[Session], Awaitable[object]]
    ) -> None:
        self._open = plugin.state(_Open)
        self._switch = switch
        self._plans = plans
        self._begin = begin

    async def plan(self, pi: Session) -> Plan:
        """The plan, once it has stopped changing."""
        if not await pi.is_idle():
            raise PluginError("The model is still working. Wait for it, or press Escape.")
        if (plan := await self._plans.current(pi)) is None:
            raise PluginError("There is no plan yet. /plan <prompt> asks for one.")
        return plan

    def open(self, pi: Session, plan: Plan) -> asyncio.Task[None]:
        self.close(pi)
        task = self._open.get(pi).task = pi.start_task(self._run(pi, plan))
        return task

    def close(self, pi: Session) -> None:
        """An RPC client can go on with the dialog open. A late answer must then approve nothing."""
        if task := self._open.get(pi).task:
            task.cancel()

    async def implement(self, pi: Session, plan: Plan, *, fresh: bool) -> None:
        prompt = prompts.implement(plan, plan.path(pi))
        was_on = await self._switch.leave(pi)
        if not fresh:
            await self._plans.mark_seen(pi, plan)
            await pi.send(prompt)
            return
        try:
            await pi.new_session(prompt, name=plan.title)
        except PiError:
            if was_on:
                await self._begin(pi)
            raise

    async def _run(self, pi: Session, plan: Plan) -> None:
        heading = _HEADING
        while verdict := await _ask(pi, heading, plan.text, await self._changes(pi, plan)):
            await pi.wait_until_idle()  # a job or a worker may have woken the model meanwhile
            shown, plan, heading = plan, await self.plan(pi), _HEADING
            match verdict:
                case Verdict.HERE | Verdict.FRESH if plan.text != shown.text:
                    await pi.ui.notify("The plan's file has changed. Review the new text.", "warning")
                    heading = "Its file has changed. Review it again"  # the review may cover that notice
                case Verdict.HERE | Verdict.FRESH:
                    return await self.implement(pi, plan, fresh=verdict is Verdict.FRESH)
                case Verdict.EDIT:
                    plan = await self._edit(pi, plan)
                case Entered(text) if text:
                    await self._begin(pi)
                    return await pi.send(prompts.feedback(text))
                case Verdict.KEEP:
                    await self._begin(pi)
                    break
        return None

    async def _changes(self, pi: Session, plan: Plan) -> list[Line]:
        before = await self._plans.text_before(pi, plan)
        return [] if before is None else await asyncio.to_thread(changes, before, plan.text)

    async def _edit(self, pi: Session, plan: Plan) -> Plan:
        text = plan.text
        while (typed := await pi.ui.edit("Edit the plan", text)) and typed.strip() != plan.text:
            try:
                return await self._plans.edit(pi, plan, typed)
            except PluginError as error:
                await pi.ui.notify(f"Not saved. {error}", "warning")
                text = typed
        return plan


async def _ask(pi: Session, heading: str, text: str, changed: list[Line]) -> Verdict | Entered | None:
    body = views.draw_review(text, changed, styled=pi.mode == "tui")
    choices = {verdict.value: verdict for verdict in Verdict}
    if pi.mode == "tui":
        del choices[Verdict.FEEDBACK.value]  # it has a line to type in, below the plan
    answer = await pi.ui.review(
        views.review_title(heading, changed), body, choices, prompt="Or type feedback"
    )
    if answer is Verdict.FEEDBACK:
        return Entered((await pi.ui.edit(f"What should change?\n\n{text}") or "").strip())
    return answer
