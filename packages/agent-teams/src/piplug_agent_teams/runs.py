"""One conversation of a worker's, from its place in the queue to its end."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from piplug import PluginError
from piplug.messages import Message, ToolResultMessage, UserMessage
from piplug_agent_teams import prompts, reporting, stopping
from piplug_agent_teams.conversation import Budget, Conversation
from piplug_agent_teams.endings import Ended, Ending
from piplug_agent_teams.mail import LEADER, USER
from piplug_agent_teams.notices import Notice
from piplug_agent_teams.roster import Halt, Worker
from piplug_agent_teams.team import Team


class Run:
    def __init__(self, team: Team, worker: Worker) -> None:
        self.team = team
        self.worker = worker
        self.options = options = team.options
        turns = worker.member.role.max_turns or options.max_turns
        self.budget = Budget(turns, options.max_cost, worker.turns_used)
        self.conversation = Conversation(team, worker, self.budget, self._record)
        self.result = ""

    def _record(self, message: Message) -> None:
        if self.worker.transcript:
            self.worker.transcript.add(message)
        self.worker.edits.note(message)
        if isinstance(message, UserMessage | ToolResultMessage) and self.worker.mailbox.read(message.text):
            self.team.changed()
        self.team.updates.announce()

    async def run(self, *steps: Callable[[], Awaitable[None]]) -> Ending:
        """The steps in turn, once it has left the queue. A halt or the time budget cuts them short."""
        worker, own = self.worker, self.worker.member.role.max_seconds
        seconds = min(filter(None, [own, self.options.max_seconds]), default=None)
        worker.began_at = time.monotonic()
        worker.does("starting")
        try:
            if not worker.halt:
                async with asyncio.timeout(None) as worker.clock:
                    await self.team.limit.take(worker.handle)
                    worker.began_at = time.monotonic()
                    if seconds and not worker.halt:
                        worker.clock.reschedule(asyncio.get_running_loop().time() + seconds)
                    for step in steps:
                        await step()
                return Ending("completed")
        except Ended as ended:
            return ended.ending
        except TimeoutError:
            pass
        except Exception as error:  # whatever it was, the leader must not be left waiting
            return Ending("failed", str(error) if isinstance(error, PluginError) else repr(error))
        finally:
            worker.clock = None
        if worker.halt:
            return worker.halt.ending
        source = "its role's timeoutMs" if seconds == own else "agent-teams.maxSeconds"
        return Ending("time limit", f"It reached the budget of {seconds:g} s ({source}).")

    async def open(self, after: str | None, cwd: Path | None, *, read_only: bool = False) -> bool:
        """Returns whether there was a transcript to go on from."""
        worker, member = self.worker, self.worker.member
        history = await self.team.archive.read(after)
        worker.transcript = self.team.archive.begin(after, history)
        member.transcript = worker.transcript.key
        changes = {"prompt": prompts.role(member), "read_only": member.role.read_only or read_only}
        role = member.role.model_copy(update=changes)
        worker.child = await self.conversation.open(
            worker.name, role, cwd=cwd, fork=member.fork, history=history
        )
        member.model = worker.child.model_name
        return bool(history)

    async def talk(self, text: str) -> str:
        """Until it has read all of its mail, and heard from all workers of its own."""
        worker, team, answers = self.worker, self.team, []

        def waits_for_others() -> bool:
            return not worker.mailbox.waiting and any(it.task for it in team.roster.under(worker))

        while True:
            letters = map(str, worker.mailbox.take())
            try:
                answers.append(await self.conversation.say("\n\n".join(filter(None, [text, *letters]))))
            except Ended:
                if not worker.submission:  # mail that came after it may have used up the turns
                    raise
            text = ""
            if worker.submission:
                return worker.submission.result or "\n\n".join(answers)
            if not worker.mailbox.waiting:
                team.questions.dismiss(worker.name)
            if waits_for_others():
                worker.does("waiting for its workers")
                async with team.limit.lent(worker.handle):
                    await team.updates.until(lambda: not waits_for_others())
            if not worker.mailbox.waiting:
                return "\n\n".join(filter(None, answers))

    async def close(self) -> None:
        worker, team = self.worker, self.team
        worker.turns_used, worker.submission, worker.reviewing = self.budget.turns, None, False
        team.questions.dismiss(worker.name)
        # If it was told to end, its own report says all that there is to say.
        order = Halt(
            Ending("stopped", f"{worker.name}, who started it, has ended."), takes_report=bool(worker.halt)
        )
        if helpers := team.roster.under(worker):
            await stopping.halt_all(team, helpers, order)
        worker.child = None
        await self.conversation.close()
        worker.mailbox.take_back()
        team.limit.leave(worker.handle)
        if worker.transcript:
            await worker.transcript.flush()
            worker.transcript = None


class Chat(Run):
    """A reply to mail, by a worker that holds no item."""

    async def perform(self) -> None:
        team, worker = self.team, self.worker
        worker.owes_reply = {it.sender for it in worker.mailbox.waiting}
        ending = await self.run(self._reply)
        await self.close()
        worker.user_said = []
        if ending.status == "completed":
            if LEADER in worker.owes_reply and self.result:
                reporting.tell_leader(team, Notice(worker=worker.name, status="message", result=self.result))
            if USER in worker.owes_reply and self.result:
                await reporting.tell_user(team, worker, self.result)
        elif not worker.halt:
            worker.member.stopped = True
            ending = Ending(ending.status, f"{ending.reason} It is stopped.")
            reporting.report(team, worker, reporting.notice_of(worker, ending, None))

    async def _reply(self) -> None:
        member, earlier = self.worker.member, self.worker.member.transcript
        last = self.team.work_of(self.worker)
        # It has a worktree only for work, and must not edit the main checkout meanwhile.
        resumed = await self.open(earlier, None, read_only=bool(member.role.worktree or (last and last.tree)))
        if earlier and member.transcript:
            self.team.board.extend(earlier, member.transcript)
        self.result = await self.talk("" if resumed else prompts.greeting(member))
