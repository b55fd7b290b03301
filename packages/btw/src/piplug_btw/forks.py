"""The fork that answers a side question. The last one is kept, and used until the main session moves on."""

import asyncio
from dataclasses import dataclass

from piplug import Model, ModelChoice, Session, ThinkingLevel
from piplug.agents import Child, spawn
from piplug.readonly import ReadOnly
from piplug_btw.threads import Turn, Use


@dataclass(frozen=True)
class Basis:
    """All that a fork takes from the main session."""

    last_message: list[str]
    tools: list[str]
    restricted: bool
    main_model: Model | None
    own_model: Model | None
    thinking: ThinkingLevel

    @classmethod
    async def of(cls, pi: Session, choice: ModelChoice) -> "Basis":
        last, tools, main, own, thinking = await asyncio.gather(
            pi.history(last=1, clip=0), pi.tools(), pi.model(), choice.get(pi), pi.thinking()
        )
        # The read-only policy lets tools change session state, which the main agent would then see.
        offered = [tool for tool in tools if tool.active]
        allowed = [tool.name for tool in offered if tool.read_only or not tool.contained]
        return cls([it.id for it in last], allowed, len(allowed) < len(offered), main, own, thinking)


@dataclass
class Fork:
    child: Child
    basis: Basis
    answered: Turn | None = None
    """The last turn that it knows of."""


class Forks:
    def __init__(self) -> None:
        self._kept: Fork | None = None

    async def take(self, pi: Session, basis: Basis, policy: ReadOnly, earlier: list[Turn]) -> Fork:
        """The kept one if it answered the last of `earlier` and has missed nothing. Otherwise a new one."""
        kept = self._kept
        if kept and kept.answered and earlier and (kept.basis, kept.answered.id) == (basis, earlier[-1].id):
            self._kept = None
            return kept
        tools = basis.tools if basis.restricted else None
        return Fork(
            await spawn(pi, "btw", fork=True, model=basis.own_model, tools=tools, read_only=policy), basis
        )

    async def give_back(self, fork: Fork, turn: Turn) -> None:
        # Closing is what ends the processes that a command has left behind.
        ran_shell = any(isinstance(step, Use) and step.tool == "bash" for step in turn.steps)
        if turn.status != "completed" or ran_shell:
            await fork.child.close()
        else:
            fork.answered = turn
            await self.keep(fork)

    async def keep(self, fork: Fork | None) -> None:
        older, self._kept = self._kept, fork
        if older:
            await older.child.close()
