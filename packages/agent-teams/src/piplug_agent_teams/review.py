"""What a submission has to pass: a command, and a fresh reviewer."""

import asyncio
import re
from dataclasses import dataclass
from pathlib import Path

from piplug import Session
from piplug.agents import shell
from piplug.readonly import ReadOnly
from piplug_agent_teams import prompts
from piplug_agent_teams.board import Item
from piplug_agent_teams.conversation import Budget, Conversation, Ended
from piplug_agent_teams.definitions import BUILT_IN
from piplug_agent_teams.permissions import grantable
from piplug_agent_teams.roster import Worker
from piplug_agent_teams.worktrees import describe_head

PARKED = "parked"
_OUTPUT_KEPT = 4_000
_VERDICT = re.compile(r"^[ \t*_`#>-]*VERDICT[*_ ]*:[*_` ]*(PASS|FAIL)\b(.*)$", re.IGNORECASE | re.MULTILINE)


def verdict_of(review: str) -> bool | None:
    """The last verdict counts. A pass must end the review, unqualified, so that a quoted one does not."""
    found = list(_VERDICT.finditer(review))
    if found and found[-1][1].upper() == "FAIL":
        return False
    return True if found and not re.search(r"\w", review[found[-1].start(2) :]) else None


@dataclass
class Review:
    worker: Worker
    item: Item
    folder: Path
    policy: ReadOnly
    budget: Budget
    submissions: int = 0
    fault: str = ""

    async def passed(self, result: str) -> bool:
        """Otherwise `fault` says what is wrong. A second failure, or a gate that cannot judge, parks."""
        role = self.worker.member.role
        check, verify = self.item.check or role.check, self.item.verify or role.verify
        self.submissions += 1
        fault = await self._check(check) if check else ""
        if verify and not fault:
            fault = await self._review(verify, result)
        if fault and self.submissions > 1:
            raise Ended(PARKED, f"It failed its gate twice. {fault}")
        self.fault = fault
        return not fault

    @property
    def summary(self) -> str:
        role = self.worker.member.role
        used = {"check": self.item.check or role.check, "review": self.item.verify or role.verify}
        names = " and its ".join(name for name, gate in used.items() if gate)
        return f"It passed its {names}." if names else ""

    async def _check(self, command: str) -> str:
        worker = self.worker
        worker.does(f"check {command}")
        rights: Session = (
            worker.child.session if worker.child and worker.member.role.read_only else worker.parent_session
        )
        ran = await shell(rights, command, cwd=self.folder)
        if ran.refused:
            raise Ended(PARKED, f"Its check `{command}` was refused: {ran.output}")
        return "" if ran.ok else f"The check `{command}` failed:\n{ran.output[-_OUTPUT_KEPT:]}"

    async def _review(self, verify: str, result: str) -> str:
        worker, item = self.worker, self.item
        head = await asyncio.to_thread(describe_head, self.folder)
        place = ", ".join(filter(None, [f"the files in {self.folder}", head]))
        since = f"; it began at commit {item.tree.base}" if item.tree else ""
        candidate = f"{item.id}, attempt {item.attempt}, submission {self.submissions}: {place}{since}"
        reviewer = next(it for it in BUILT_IN if it.name == "reviewer")
        allowed = grantable(await worker.parent_session.tools(), worker.boss)
        tools = [name for name in reviewer.tools or () if name in allowed]
        role = reviewer.model_copy(update={"tools": tools, "model": worker.member.role.model})
        # Turns of its own, but the worker's money.
        budget = Budget(self.budget.max_turns, self.budget.max_cost, cost=self.budget.cost)
        conversation = Conversation(worker, budget, lambda _: None)
        try:
            await conversation.open(
                worker.parent_session, f"{worker.name} review", role, self.policy, cwd=self.folder
            )
            review = await conversation.say(prompts.review(item, verify, candidate, result, self.fault))
            if verdict_of(review) is None:
                review += f"\n{await conversation.say(prompts.NO_VERDICT)}"
        except Ended as ended:
            raise Ended(PARKED, f"Its review did not finish. {ended.reason}") from None
        finally:
            self.budget.cost = budget.cost
            await conversation.close()
        verdict = verdict_of(review)
        if verdict is None:
            raise Ended(PARKED, f"Its reviewer twice gave no verdict:\n{review[-_OUTPUT_KEPT:]}")
        return "" if verdict else f"The review says:\n{review[-_OUTPUT_KEPT:]}"
