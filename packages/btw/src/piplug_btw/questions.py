"""Asking, cancelling and storing side questions."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from piplug import ModelChoice, PiError, Plugin, PluginError, Session
from piplug.agents import Child
from piplug.messages import ImagePart
from piplug.readonly import ReadOnly
from piplug_btw import prompts
from piplug_btw.arguments import check_size
from piplug_btw.forks import Basis, Forks
from piplug_btw.progress import EVENTS, Progress
from piplug_btw.threads import Cleared, Thread, Turn, Use, gather

MAX_TOOL_CALLS = 50
MAX_RUNNING = 16


@dataclass(frozen=True)
class Job:
    turn: Turn
    task: asyncio.Task[None]


class Questions:
    def __init__(self, plugin: Plugin, choice: ModelChoice) -> None:
        self._choice = choice
        self._policy = ReadOnly(plugin, reason=prompts.REFUSAL)
        self._turns = plugin.entries(Turn, "turn")
        self._cleared = plugin.entries(Cleared, "cleared")
        self._jobs = plugin.state(list[Job])
        self._forks = plugin.state(Forks)

    async def threads(self, pi: Session) -> list[Thread]:
        """Those of this branch, the last used first."""
        running = [job.turn for job in self._jobs.get(pi)]
        stored, cleared = await asyncio.gather(self._turns.all(pi), self._cleared.all(pi))
        return gather([*stored, *running], cleared)

    async def clear(self, pi: Session, threads: Sequence[Thread]) -> None:
        for thread in threads:
            self.cancel(pi, thread)
        if threads:
            await self._cleared.append(pi, Cleared(threads=[thread.id for thread in threads]))
            await self._forks.get(pi).keep(None)

    def cancel(self, pi: Session, thread: Thread | None = None) -> int:
        """Stop the answers of one thread, or of all. Returns how many there were."""
        running = [job for job in self._jobs.get(pi) if job.turn.status == "running"]
        chosen = [job for job in running if thread is None or job.turn.thread == thread.id]
        for job in chosen:
            job.turn.status = "cancelled"
            job.task.cancel()
        return len(chosen)

    def ask(
        self,
        pi: Session,
        thread: Thread,
        question: str,
        images: Sequence[ImagePart],
        changed: Callable[[], None],
    ) -> Job:
        """Add a turn to `thread`, to be answered after its earlier ones. `changed` is called as it grows."""
        check_size(question)
        jobs = self._jobs.get(pi)
        if len(jobs) >= MAX_RUNNING:
            raise PluginError(
                f"{MAX_RUNNING} side questions are open, which is the limit. Wait for an answer."
            )
        earlier = Thread(thread.id, list(thread.turns))
        turn = Turn(thread=thread.id, question=question, images=list(images))
        thread.turns.append(turn)
        ahead = [job.task for job in jobs if job.turn.thread == thread.id]
        job = Job(turn, pi.start_task(self._answer(pi, turn, earlier, ahead, changed)))
        jobs.append(job)
        job.task.add_done_callback(lambda _: jobs.remove(job))
        return job

    async def _answer(
        self,
        pi: Session,
        turn: Turn,
        earlier: Thread,
        ahead: list[asyncio.Task[None]],
        changed: Callable[[], None],
    ) -> None:
        forks, fork = self._forks.get(pi), None
        try:
            if ahead:
                await asyncio.wait(ahead)
            fork = await forks.take(pi, await Basis.of(pi, self._choice), self._policy, earlier.turns)
            turn.model = fork.child.model_name
            prompt = (
                prompts.follow_up(turn) if fork.answered else prompts.side_question(turn, earlier.answered)
            )
            await _run(pi, fork.child, turn, prompt, changed)
        except PluginError as error:
            turn.status, turn.error = "error", str(error)
        finally:
            _settle(turn)
            changed()
            try:
                with suppress(PiError):  # the session may be what ended
                    await self._turns.append(pi, turn)
            finally:
                if fork:
                    await forks.give_back(fork, turn)


async def _run(
    pi: Session, child: Child, turn: Turn, prompt: prompts.Prompt, changed: Callable[[], None]
) -> None:
    progress = Progress(turn)

    def take(event: Any) -> None:
        progress.take(event)
        changed()
        if progress.calls > MAX_TOOL_CALLS and not turn.error:
            turn.error = (
                f"Stopped after {MAX_TOOL_CALLS} tool calls. Ask a narrower question, or use --window."
            )
            pi.start_task(child.abort())

    watching = await child.watch(take, *EVENTS)
    outcome = await child.prompt(prompt)
    watching.cancel()
    turn.error = turn.error or outcome.error
    turn.status = "error" if turn.error else "cancelled" if outcome.status == "aborted" else outcome.status


def _settle(turn: Turn) -> None:
    if turn.status == "running":
        turn.status = "cancelled"
    for step in turn.steps:
        if isinstance(step, Use) and step.status == "running":
            step.status = "failed"
