"""One child session, as a worker or a reviewer uses it: counted, recorded and held to its caps."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from piplug import PluginError, Session, one_line
from piplug.agents import Child, spawn
from piplug.events import MessageEnd
from piplug.messages import AssistantMessage, CallPart, Message
from piplug.readonly import ReadOnly
from piplug_agent_teams import prompts
from piplug_agent_teams.definitions import Definition
from piplug_agent_teams.roster import Worker

_WARN_FROM = 3


class Ended(Exception):
    """An attempt is over without success. `status` says how, in a word or two."""

    def __init__(self, status: str, reason: str) -> None:
        super().__init__(reason)
        self.status = status
        self.reason = reason


@dataclass
class Budget:
    max_turns: int
    max_cost: float | None
    turns: int = 0
    cost: float = 0

    def exceeded(self, limit: str) -> Ended:
        if limit == "turns":
            return Ended(
                "turn limit", f"It reached the limit of {self.max_turns} turns (agent-teams.maxTurns)."
            )
        return Ended("cost limit", f"It reached the budget of ${self.max_cost:g} (agent-teams.maxCost).")


def describe_call(call: CallPart) -> str:
    subject = next((value for value in call.arguments.values() if isinstance(value, str)), "")
    return one_line(f"{call.name} {subject[:200]}")


async def warm_up(pi: Session) -> None:
    """A process's first child costs several times what later ones do. This one makes no request."""
    if MessageEnd.model_rebuild():  # true only the first time
        with suppress(PluginError):  # a real worker will report it
            await (await spawn(pi, "warm-up")).close()


class Conversation:
    def __init__(self, worker: Worker, budget: Budget, record: Callable[[Message], object]) -> None:
        self._worker = worker
        self._budget = budget
        self._record = record
        self._answers: list[str] = []
        self.child: Child | None = None
        self.last_words = ""

    async def open(
        self,
        pi: Session,
        name: str,
        role: Definition,
        policy: ReadOnly,
        *,
        cwd: Path | None,
        fork: bool = False,
        history: Sequence[Message] = (),
    ) -> Child:
        self.child = await spawn(
            pi,
            name,
            fork=fork,
            system=role.prompt or "",
            model=role.model,
            thinking=role.thinking,
            tools=role.tools,
            cwd=cwd,
            read_only=policy if role.read_only else None,
            history=history,
        )
        await self.child.watch(self._heard, MessageEnd)
        return self.child

    async def say(self, text: str) -> str:
        """Every final answer of the run: mail that arrives late must not push the result out."""
        assert self.child
        budget, self._answers = self._budget, []
        self._worker.does("thinking")
        left = None if budget.max_cost is None else budget.max_cost - budget.cost
        outcome = await self.child.prompt(text, max_turns=budget.max_turns - budget.turns, max_cost=left)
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

    def _heard(self, event: MessageEnd) -> None:
        message, member, budget = event.message, self._worker.member, self._budget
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
