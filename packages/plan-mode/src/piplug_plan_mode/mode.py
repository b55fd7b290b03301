"""Entering and leaving plan mode, and the model that goes with it."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel

from piplug import ModelChoice, Plugin, PluginError, Session, ThinkingLevel
from piplug_plan_mode import prompts


class Earlier(BaseModel, frozen=True):
    model: str
    thinking: ThinkingLevel


class Mode(BaseModel, frozen=True):
    version: Literal[1] = 1
    on: bool = False
    round: int = 0
    """How often plan mode has been entered on this branch."""
    earlier: Earlier | None = None
    """What the planning model has replaced."""


@dataclass
class _Live:
    mode: Mode = field(default_factory=Mode)
    briefed: bool = True
    """False only while the model surely knows nothing of this round."""
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class Switch:
    """The session's entries say which mode holds. `enforce` makes it so."""

    def __init__(
        self, plugin: Plugin, choice: ModelChoice, enforce: Callable[[Session, bool], Awaitable[None]]
    ) -> None:
        self._entries = plugin.entries(Mode, "mode")
        self._live = plugin.state(_Live)
        self._choice = choice
        self._enforce = enforce

    def get(self, pi: Session) -> Mode:
        return self._live.get(pi).mode

    def note_briefing(self, pi: Session) -> None:
        self._live.get(pi).briefed = True

    async def enter(self, pi: Session) -> bool:
        """False if plan mode was on already."""
        live = self._live.get(pi)
        async with live.lock:
            if live.mode.on:
                return False
            await self._enforce(pi, True)  # first, because Escape can cancel a command half way
            await self._record(pi, Mode(on=True, round=live.mode.round + 1))
            live.briefed = False
            await self._use_planning_model(pi)
        return True

    async def leave(self, pi: Session) -> bool:
        """False if plan mode was off already."""
        live = self._live.get(pi)
        async with live.lock:
            if not live.mode.on:
                return False
            await _go_back(pi, live.mode.earlier)
            await self._record(pi, Mode(round=live.mode.round))
            await self._enforce(pi, False)
            if live.briefed:
                await pi.add_message(prompts.ENDED, display=False)
        return True

    async def follow_branch(self, pi: Session, *, keep_model: bool = False) -> None:
        """Take on the branch's mode. Pi keeps its model across `/tree`, so that has to follow too."""
        live = self._live.get(pi)
        async with live.lock:
            before, live.mode = live.mode, await self._entries.last(pi) or Mode()
            await self._enforce(pi, live.mode.on)
            if live.mode != before and not keep_model:
                live.briefed = True
                await _go_back(pi, before.earlier)
                await self._use_planning_model(pi)

    async def follow_settings(self, pi: Session) -> None:
        async with self._live.get(pi).lock:
            await self._use_planning_model(pi)

    async def _use_planning_model(self, pi: Session) -> None:
        if not (mode := self.get(pi)).on:
            return
        current = await pi.model()
        try:
            if (wanted := await self._choice.get(pi)) is None:
                if mode.earlier:
                    await _go_back(pi, mode.earlier)
                    await self._record(pi, mode.model_copy(update={"earlier": None}))
                return
            if current and not mode.earlier:
                earlier = Earlier(model=str(current), thinking=await pi.thinking())
                await self._record(pi, mode.model_copy(update={"earlier": earlier}))
            if str(wanted) != str(current):
                await pi.set_model(wanted)
        except PluginError as error:
            await pi.ui.notify(f"Planning stays on {current}. {error}", "warning")

    async def _record(self, pi: Session, mode: Mode) -> None:
        await self._entries.append(pi, mode)
        self._live.get(pi).mode = mode


async def _go_back(pi: Session, earlier: Earlier | None) -> None:
    if earlier is None:
        return
    try:
        if str(await pi.model()) != earlier.model:
            await pi.set_model(earlier.model)
        await pi.set_thinking(earlier.thinking)
    except PluginError as error:
        await pi.ui.notify(f"The earlier model was not restored. {error}", "warning")
