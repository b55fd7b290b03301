"""One child session, as a worker or a reviewer uses it: counted, recorded and held to its caps."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from piplug import PluginError, Session, one_line
from piplug.agents import Child, spawn
from piplug.events import MessageEnd
from piplug.messages import AssistantMessage, CallPart, Message
from piplug_agent_teams import prompts
from piplug_agent_teams.definitions import Definition
from piplug_agent_teams.endings import Ended
from piplug_agent_teams.pacing import Backoff, is_rate_limit
from piplug_agent_teams.roster import Worker
from piplug_agent_teams.team import Team

_WARN_FROM = 3
_MARGIN = 4


@dataclass
class Budget:
    max_turns: int
    max_cost: float | None
    turns: int = 0
    cost: float = 0

    def exceeded(self, limit: Literal["turns", "cost"]) -> Ended:
        if limit == "turns":
            return Ended(
                "turn limit", f"It reached the limit of {self.max_turns} turns (agent-teams.maxTurns)."
            )
        return Ended("cost limit", f"It reached the budget of ${self.max_cost:g} (agent-teams.maxCost).")


def describe_call(call: CallPart) -> str:
    """Models give their arguments in any order, and a file's content says less than its path."""
    given = [call.arguments.get(it) for it in ("action", "command", "pattern", "path", "message")]
    subject = next((it for it in [*given, *call.arguments.values()] if it and isinstance(it, str)), "")
    return one_line(f"{call.name} {subject[:200]}")


async def warm_up(pi: Session) -> None:
    """A process's first child costs several times what later ones do. This one makes no request."""
    if MessageEnd.model_rebuild():  # true only the first time
        with suppress(PluginError):  # a real worker will report it
            await (await spawn(pi, "warm-up")).close()


class Conversation:
    def __init__(
        self, team: Team, worker: Worker, budget: Budget, record: Callable[[Message], object]
    ) -> None:
        self._team = team
        self._worker = worker
        self._budget = budget
        self._record = record
        self._answers: list[str] = []
        self.child: Child | None = None
        self.last_words = ""

    async def open(
        self,
        name: str,
        role: Definition,
        *,
        cwd: Path | None,
        fork: bool = False,
        history: Sequence[Message] = (),
    ) -> Child:
        self._watch_limits()
        self.child = await spawn(
            self._worker.parent_session,
            name,
            fork=fork,
            system=role.prompt or "",
            model=role.model,
            thinking=role.thinking,
            tools=role.tools,
            cwd=cwd,
            read_only=self._team.parts.policy if role.read_only else None,
            history=history,
            gates=[self._team.parts.role_rules] if role.rules or role.command_seconds else [],
            without=role.without,
        )
        await self.child.watch(self._heard, MessageEnd)
        return self.child

    async def say(self, text: str) -> str:
        """Every final answer of the run: mail that arrives late must not push the result out."""
        assert self.child
        budget, self._answers = self._budget, []
        while True:
            self._worker.does("thinking")
            left = None if budget.max_cost is None else budget.max_cost - budget.cost
            turns, refused = budget.max_turns - budget.turns, self._backoff.refused_at
            outcome = await self.child.prompt(
                text, max_turns=turns, max_cost=left, asked_at=self._worker.asked_at
            )
            # Pi counts a refused request as a turn, and gives up after a few.
            miscounted = (
                outcome.limit == "turns"
                and budget.turns < budget.max_turns
                and refused != self._backoff.refused_at
            )
            if not (miscounted or is_rate_limit(outcome.error)) or self._backoff.hopeless(time.monotonic()):
                break
            text = prompts.AFTER_RATE_LIMIT
        if outcome.limit:
            raise budget.exceeded(outcome.limit)
        if outcome.status == "error":
            raise Ended("failed", f"{self.child.model_name} failed: {outcome.error}")
        if outcome.status == "length":
            raise Ended("output limit", "Its reply was cut off at the model's output limit.")
        if outcome.status == "aborted":
            raise Ended("aborted", "An extension aborted its run.")
        return "\n\n".join(self._answers)

    async def close(self) -> None:
        if self.child:
            await self.child.close()
            self._team.requests.under_way.discard(self.child.id)

    @property
    def _backoff(self) -> Backoff:
        return self._team.backoffs[self.child.model_name.partition("/")[0] if self.child else ""]

    def _watch_limits(self) -> None:
        """From some requests before the limit, since each worker may send another before Pi hears of it."""
        team, now = self._team, time.monotonic()
        near = team.requests.used + _MARGIN * team.limit.taken >= team.options.max_requests
        team.switch(team.parts.requesting, near or any(it.active(now) for it in team.backoffs.values()))

    def _count(self, message: Message) -> None:
        count, id = self._team.requests, self.child.id if self.child else ""
        if not isinstance(message, AssistantMessage):
            if not self._worker.held_back:
                count.under_way.add(id)
            return
        count.under_way.discard(id)
        if is_rate_limit(message.error_message):
            self._backoff.refused(time.monotonic())
        elif message.stop_reason not in ("error", "aborted"):
            self._backoff.served()
            count.answered += 1
        self._watch_limits()

    def _heard(self, event: MessageEnd) -> None:
        message, member, budget = event.message, self._worker.member, self._budget
        self._count(message)
        self._record(message)
        if not isinstance(message, AssistantMessage):
            self._worker.does("thinking")
            return
        usage = message.usage
        member.cost += usage.cost.total
        member.tokens += usage.input + usage.output + usage.cache_read + usage.cache_write
        budget.cost += usage.cost.total
        if message.stop_reason in ("error", "aborted"):
            return
        member.turns += 1
        budget.turns += 1
        self.last_words = message.text.strip() or self.last_words
        if message.calls:
            self._worker.does(describe_call(message.calls[0]))
            if self.child and budget.turns == budget.max_turns - 1 and budget.max_turns >= _WARN_FROM:
                self.child.session.start_task(self.child.steer(prompts.LAST_TURN))
        elif message.text.strip() and message.stop_reason == "stop":
            self._answers.append(message.text.strip())
