"""One attempt at an item: its worktree, the worker's conversation, the review and the report."""

import asyncio
from contextlib import AsyncExitStack

from piplug import cut
from piplug_agent_teams import prompts, reporting
from piplug_agent_teams.board import Item
from piplug_agent_teams.endings import Ended, Ending
from piplug_agent_teams.review import Review
from piplug_agent_teams.roster import Worker
from piplug_agent_teams.runs import Run
from piplug_agent_teams.team import Team
from piplug_agent_teams.texts import clipped
from piplug_agent_teams.worktrees import Workplace

MAX_RESULT_BYTES = 12_000


class Attempt(Run):
    def __init__(self, team: Team, worker: Worker, item: Item) -> None:
        worker.turns_used, worker.offered_at, worker.member.last_work = 0, None, item.id
        worker.considering = False
        super().__init__(team, worker)
        self.item = item
        self._place = Workplace(team, worker, item)
        self._passed = ""

    async def perform(self) -> None:
        worker = self.worker
        worker.attempting = True
        async with AsyncExitStack() as held:
            ending = await self.run(lambda: self._place.open(held), self._work)
            worker.attempting = False
            worker.does("finishing")
            await self.close()
            await self._place.close()
        result = self.result if ending.status == "completed" else self.result or self.conversation.last_words
        if len(result) > MAX_RESULT_BYTES // 4:
            result = await asyncio.to_thread(cut, result, MAX_RESULT_BYTES)
        asked_by_user = bool(worker.user_said)
        self._conclude(ending, result)
        if asked_by_user and result and self.team.pi.mode != "tui":  # where no row shows the report
            await reporting.tell_user(self.team, worker, result)

    async def _work(self) -> None:
        worker, board, place, id = self.worker, self.team.board, self._place, self.item.id
        resumed = await self.open(self.item.transcript, place.folder)
        board.locate(self.item.claim, transcript=worker.member.transcript)
        self.team.changed()
        review = Review(self.team, worker, self.item, place, self.budget)
        instructed = any(map(worker.obeys, worker.mailbox.waiting))
        text = prompts.brief(
            worker.member, self.item, board, place.notes, resumed=resumed, instructed=instructed
        )
        while board.items[id].state == "claimed":
            await self._submission(text)
            worker.reviewing = True
            if board.items[id].state != "claimed" or await review.passed(self.result):
                self._passed = review.summary
                return
            worker.reviewing, worker.submission, self.result = False, None, ""
            text = prompts.revision(review.fault)

    async def _submission(self, text: str) -> None:
        worker = self.worker
        self.result = await self.talk(text)
        if not self.result and not worker.submission:
            self.result = await self.talk(prompts.REMINDER)
        if worker.submission and worker.submission.outcome == "failed":
            raise Ended("failed", "The worker gave up.")
        if worker.submission and worker.submission.outcome == "released":
            raise Ended("released", "The worker handed it back.")
        if not self.result and not worker.submission:
            raise Ended("no result", "It ended without a result, also after a reminder.")

    def _conclude(self, ending: Ending, result: str) -> None:
        """Change the board and report, with no pause between, so that the two always agree."""
        worker, board, claim = self.worker, self.team.board, self.item.claim
        if ending.status == "completed":
            ending = Ending("completed", self._passed)
            earlier = self.item.result if self.item.ending == "completed" else ""
            item = board.complete(claim, "\n\n".join(filter(None, [clipped(earlier), result])))
        elif ending.status == "parked" and not self.item.nested and not worker.halt:
            item = board.park(claim, ending.reason, result)
        else:
            item = board.release(claim, ending, result, cancelled=worker.member.stopped_by_user)
        if item.state == "superseded":
            ending = Ending("superseded", f"It was replaced {item.note}, so this does not count.")
        worker.heard.add((item.id, item.attempt))
        late = 0 if item.parked else self._drop_late_mail(ending)
        advice = f"It ended before reading {late} message(s)." if late else ""
        reporting.report(self.team, worker, reporting.notice_of(worker, ending, item, result, advice))

    def _drop_late_mail(self, ending: Ending) -> int:
        """A resident reads on. Any other keeps only instructions, and only if the item is still its own."""
        worker, mailbox = self.worker, self.worker.mailbox
        keeps = ending.status not in ("released", "superseded")
        late = [
            it
            for it in mailbox.waiting
            if worker.member.stopped or not (worker.member.resident or (keeps and worker.obeys(it)))
        ]
        for letter in late:
            mailbox.drop(letter)
        if mailbox.waiting:
            worker.turns_used = 0  # the attempt may have left none to read it with
        return sum(not it.fleeting for it in late)
