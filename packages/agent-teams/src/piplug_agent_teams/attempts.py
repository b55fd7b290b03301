"""A stretch of a worker's time: one attempt at an item, or a reply to mail while it has none."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from piplug import PluginError, cut
from piplug.messages import Message, ToolResultMessage, UserMessage
from piplug_agent_teams import prompts
from piplug_agent_teams.board import Item
from piplug_agent_teams.conversation import Budget, Conversation, Ended
from piplug_agent_teams.mail import LEADER, USER
from piplug_agent_teams.review import PARKED, Review
from piplug_agent_teams.roster import Worker

if TYPE_CHECKING:
    from piplug_agent_teams.team import Team

COMPLETED = "completed"
MAX_RESULT_BYTES = 12_000


@dataclass(frozen=True)
class Ending:
    status: str
    reason: str = ""


class Run:
    def __init__(self, team: "Team", worker: Worker) -> None:
        self.team = team
        self.worker = worker
        self.options = options = team.options
        turns = worker.member.role.max_turns or options.max_turns
        self.budget = Budget(turns, options.max_cost, worker.turns_used)
        self.conversation = Conversation(worker, self.budget, self._record)
        self.result = ""

    def _record(self, message: Message) -> None:
        if self.worker.transcript:
            self.worker.transcript.add(message)
        if isinstance(message, UserMessage | ToolResultMessage) and self.worker.mailbox.read(message.text):
            self.team.changed()
        self.team.touch()

    async def run(self, *steps: Callable[[], Awaitable[None]]) -> Ending:
        """The steps in turn, once there is a seat. A halt or the time budget cuts them short."""
        worker, seconds = self.worker, self.options.max_seconds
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
                return Ending(COMPLETED)
        except Ended as ended:
            return Ending(ended.status, ended.reason)
        except TimeoutError:
            pass
        except Exception as error:  # whatever it was, the leader must not be left waiting
            return Ending("failed", str(error) if isinstance(error, PluginError) else repr(error))
        finally:
            worker.clock = None
        if worker.halt:
            return Ending(worker.halt.status, worker.halt.reason)
        return Ending("time limit", f"It reached the budget of {seconds:g} s (agent-teams.maxSeconds).")

    async def open(self, after: str | None, cwd: Path | None, *, read_only: bool = False) -> bool:
        """Returns whether there was a transcript to go on from."""
        worker, member = self.worker, self.worker.member
        history = await self.team.archive.read(after)
        worker.transcript = self.team.archive.begin(after, history)
        member.transcript = worker.transcript.key
        changes = {"prompt": prompts.role(member), "read_only": member.role.read_only or read_only}
        role, policy = member.role.model_copy(update=changes), self.team.parts.policy
        worker.child = await self.conversation.open(
            worker.parent_session, worker.name, role, policy, cwd=cwd, fork=member.fork, history=history
        )
        member.model = worker.child.model_name
        return bool(history)

    async def talk(self, text: str) -> str:
        """Until it has read all of its mail, and heard from all workers of its own."""
        worker, team, answers = self.worker, self.team, []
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
            if any(it.task for it in team.roster.under(worker)):
                worker.does("waiting for its workers")
                async with team.limit.lent(worker.handle):
                    await team.until(
                        lambda: (
                            bool(worker.mailbox.waiting)
                            or not any(it.task for it in team.roster.under(worker))
                        )
                    )
            if not worker.mailbox.waiting:
                return "\n\n".join(filter(None, answers))

    async def close(self) -> None:
        worker, team = self.worker, self.team
        worker.turns_used, worker.submission, worker.reviewing = self.budget.turns, None, False
        team.questions.dismiss(worker.name)
        reason = f"{worker.name}, who started it, has ended."
        await asyncio.gather(*(team.halt(it, "stopped", reason) for it in team.roster.under(worker)))
        worker.child = None
        await self.conversation.close()
        worker.mailbox.take_back()
        team.limit.leave(worker.handle)
        if worker.transcript:
            await worker.transcript.flush()
            worker.transcript = None


class Chat(Run):
    async def perform(self) -> None:
        worker = self.worker
        worker.owes_reply = {it.sender for it in worker.mailbox.waiting}
        ending = await self.run(self._reply)
        await self.close()
        if ending.status == COMPLETED:
            if LEADER in worker.owes_reply and self.result:
                self.team.tell_leader(worker, "message", f"Message from {worker.name}:\n{self.result}")
            if USER in worker.owes_reply and self.result:
                await self.team.tell_user(worker, self.result)
        elif not worker.halt:
            worker.member.stopped = True
            self.team.report(
                worker, ending.status, f"{worker.name}: {ending.status}. {ending.reason} It is stopped."
            )

    async def _reply(self) -> None:
        member, earlier = self.worker.member, self.worker.member.transcript
        # It has a worktree only for work, and must not edit the main checkout meanwhile.
        resumed = await self.open(earlier, None, read_only=bool(member.role.worktree))
        if earlier and member.transcript:
            self.team.board.extend(earlier, member.transcript)
        self.result = await self.talk("" if resumed else prompts.greeting(member))


class Attempt(Run):
    def __init__(self, team: "Team", worker: Worker, item: Item) -> None:
        worker.turns_used, worker.noticed_at, worker.member.last_work = 0, None, item.id
        super().__init__(team, worker)
        self.item = item
        self.passed = ""
        self._opening: asyncio.Task[None] | None = None
        self._folder: Path | None = None

    async def perform(self) -> None:
        worker, team = self.worker, self.team
        worker.attempting = True
        ending = await self.run(self._prepare, self._work)
        worker.attempting = False
        worker.does("finishing")
        if self._opening:
            await asyncio.gather(self._opening, return_exceptions=True)
        await self.close()
        edits = ""
        if self._folder and self.item.tree:
            edits = await team.worktrees.close(worker.parent_session, self.item.tree, self.item.subject)
        result = self.result if ending.status == COMPLETED else self.result or self.conversation.last_words
        if len(result) > MAX_RESULT_BYTES // 4:
            result = await asyncio.to_thread(cut, result, MAX_RESULT_BYTES)
        self._conclude(ending, result, edits)

    async def _prepare(self) -> None:
        if self.worker.member.role.worktree or self.item.tree:
            self.worker.does("making a worktree")
            # git cannot be stopped half way, so a halt has to wait for it and then tidy up.
            self._opening = asyncio.create_task(self._open_tree())
            await asyncio.shield(self._opening)

    async def _open_tree(self) -> None:
        tree = await self.team.worktrees.open(self.worker.parent_session, self.worker.name, self.item.tree)
        self.item = self.team.board.locate(self.item.claim, self.item.transcript, tree)
        self._folder = Path(tree.folder, tree.subfolder)
        await self.team.save()  # before any edit, which a crash must not leave untraceable

    async def _work(self) -> None:
        worker, team = self.worker, self.team
        resumed = await self.open(self.item.transcript, self._folder)
        self.item = item = team.board.locate(self.item.claim, worker.member.transcript, self.item.tree)
        team.changed()
        review = Review(
            worker, item, self._folder or worker.parent_session.cwd, team.parts.policy, self.budget
        )
        text = prompts.brief(worker.member, item, team.board, self._folder, resumed=resumed)
        while team.board.items[item.id].state == "claimed":
            await self._submission(text)
            worker.reviewing = True
            if team.board.items[item.id].state != "claimed" or await review.passed(self.result):
                self.passed = review.summary
                return
            worker.reviewing, worker.submission, self.result = False, None, ""
            text = prompts.revision(review.fault)

    async def _submission(self, text: str) -> None:
        worker = self.worker
        self.result = await self.talk(text)
        if not self.result and not worker.submission:
            self.result = await self.talk(prompts.REMINDER)
        if worker.submission and worker.submission.outcome != "success":
            given_up = worker.submission.outcome == "failed"
            raise Ended(
                worker.submission.outcome, f"The worker {'gave up' if given_up else 'handed it back'}."
            )
        if not self.result and not worker.submission:
            raise Ended("no result", "It ended without a result, also after a reminder.")

    def _conclude(self, ending: Ending, result: str, edits: str) -> None:
        """Change the board and report, with no pause between, so that the two always agree."""
        worker, board, claim = self.worker, self.team.board, self.item.claim
        status, reason, advice = ending.status, ending.reason, ""
        recorded = "\n\n".join(filter(None, [edits, result]))
        if status == COMPLETED:
            item, reason = board.complete(claim, recorded), self.passed
        elif status == PARKED and not self.item.nested and not worker.halt:
            item, advice = board.park(claim, reason, recorded), prompts.PARKED
        else:
            item = board.release(claim, reason, recovery=status != "released", result=recorded)
            advice = "" if item.nested else f"The work is {item.status}. {prompts.retry(worker.member)}"
        if item.state == "superseded":
            status, reason, advice = "superseded", f"It was replaced {item.note}, so this does not count.", ""
        worker.heard.add((item.id, item.attempt))
        if not item.parked and (late := self._drop_late_mail()):
            advice = f"{advice} It ended before reading {late} message(s).".strip()
        head = f"{worker.name}: {status} ({item.id}). {reason}".strip()
        if result and status != COMPLETED:
            result = f"Its last words:\n{result}"
        self.team.report(worker, status, "\n".join(filter(None, [head, advice, edits, result])), item)

    def _drop_late_mail(self) -> int:
        """A resident reads on. One that was hired for a task now answers only the user."""
        member, mailbox = self.worker.member, self.worker.mailbox
        late = [it for it in mailbox.waiting if member.stopped or not (member.resident or it.sender == USER)]
        for letter in late:
            mailbox.drop(letter)
        if mailbox.waiting:
            self.worker.turns_used = 0  # the attempt may have left none to read it with
        return sum(not it.fleeting for it in late)
