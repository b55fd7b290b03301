"""What a submission has to pass: a command, and a fresh reviewer."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from piplug import PluginError
from piplug.agents import shell
from piplug.git import run_git
from piplug_agent_teams import prompts
from piplug_agent_teams.board import Item
from piplug_agent_teams.conversation import Budget, Conversation
from piplug_agent_teams.definitions import BUILT_IN
from piplug_agent_teams.endings import Ended
from piplug_agent_teams.permissions import grantable
from piplug_agent_teams.roster import Worker
from piplug_agent_teams.team import Team
from piplug_agent_teams.worktrees import Workplace

_OUTPUT_KEPT = 4_000
_VERDICT = re.compile(r"^[ \t*_`#>-]*VERDICT[*_ ]*:[*_` ]*(PASS|FAIL)\b(.*)$", re.IGNORECASE | re.MULTILINE)


def verdict_of(review: str) -> bool | None:
    """The last verdict counts. A pass must end the review, unqualified, so that a quoted one does not."""
    found = list(_VERDICT.finditer(review))
    if found and found[-1][1].upper() == "FAIL":
        return False
    return True if found and not re.search(r"\w", review[found[-1].start(2) :]) else None


async def _describe_head(folder: Path) -> str:
    """Names the code in a folder for a reviewer. Empty outside a repository."""
    with suppress(PluginError):
        head = await run_git(folder, "rev-parse", "--short=12", "HEAD")
        return f"commit {head.text} plus any uncommitted changes"
    return ""


@dataclass
class Review:
    team: Team
    worker: Worker
    item: Item
    place: Workplace
    budget: Budget
    submissions: int = 0
    fault: str = ""

    async def passed(self, result: str) -> bool:
        """Otherwise `fault` says what is wrong. A second failure, or one that cannot be judged, parks."""
        role = self.worker.member.role
        check, verify = self.item.check or role.check, self.item.verify or role.verify
        self.submissions += 1
        fault = await self._check(check) if check else ""
        if verify and not fault:
            fault = await self._review(verify, result)
        if fault and self.submissions > 1:
            raise Ended("parked", f"It did not pass, twice. {fault}")
        self.fault = fault
        return not fault

    @property
    def summary(self) -> str:
        role = self.worker.member.role
        used = {"check": self.item.check or role.check, "review": self.item.verify or role.verify}
        names = " and its ".join(name for name, given in used.items() if given)
        return f"It passed its {names}." if names else ""

    @property
    def _folder(self) -> Path:
        return self.place.folder or self.worker.parent_session.cwd

    async def _check(self, command: str) -> str:
        worker = self.worker
        worker.does(f"check {command}")
        rights = (
            worker.child.session if worker.child and worker.member.role.read_only else worker.parent_session
        )
        ran = await shell(rights, command, cwd=self._folder)
        if ran.refused:
            raise Ended("parked", f"Its check `{command}` was refused: {ran.output}")
        if ran.ok:
            return ""
        output = ran.output[-_OUTPUT_KEPT:]
        return f"The check `{command}` failed:\n{output}\n{await self.place.missing(command, output)}".strip()

    async def _review(self, verify: str, result: str) -> str:
        worker, item = self.worker, self.item
        place = ", ".join(filter(None, [f"the files in {self._folder}", await _describe_head(self._folder)]))
        since = f"; it began at commit {self.place.base}" if self.place.base else ""
        candidate = f"{item.id}, attempt {item.attempt}, submission {self.submissions}: {place}{since}"
        reviewer = next(it for it in BUILT_IN if it.name == "reviewer")
        allowed = grantable(await worker.parent_session.tools(), worker.boss)
        tools = [name for name in reviewer.tools or () if name in allowed]
        role = reviewer.model_copy(update={"tools": tools, "model": worker.member.role.model})
        # Turns of its own, but the worker's money.
        budget = Budget(self.budget.max_turns, self.budget.max_cost, cost=self.budget.cost)
        conversation = Conversation(self.team, worker, budget, lambda _: self.team.updates.announce())
        try:
            worker.reviewer = await conversation.open(f"{worker.name} review", role, cwd=self._folder)
            review = await conversation.say(prompts.review(item, verify, candidate, result, self.fault))
            if verdict_of(review) is None:
                review += f"\n{await conversation.say(prompts.NO_VERDICT)}"
        except Ended as ended:
            raise Ended("parked", f"Its review did not finish. {ended}") from None
        finally:
            self.budget.cost, worker.reviewer = budget.cost, None
            await conversation.close()
        verdict = verdict_of(review)
        if verdict is None:
            raise Ended("parked", f"Its reviewer twice gave no verdict:\n{review[-_OUTPUT_KEPT:]}")
        return "" if verdict else f"The review says:\n{review[-_OUTPUT_KEPT:]}"
