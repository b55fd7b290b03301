"""The rows above the editor. They are drawn on a clock, so their cost does not grow with the team."""

import asyncio
import time
import zlib
from collections import Counter

from piplug import counted
from piplug.views import Styled, View, as_text
from piplug_agent_teams.roster import Member, Worker
from piplug_agent_teams.states import state_of, urgency
from piplug_agent_teams.team import Team
from piplug_agent_teams.views.words import plain_word

MAX_ROWS = 6
_NAME_LENGTH = 24
_FRAME = 0.12
_RPC_FRAME = 0.5
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_COLOURS = ("accent", "mdHeading", "mdLink", "syntaxString", "syntaxFunction", "syntaxType")


def colour_of(name: str) -> str:
    return _COLOURS[zlib.crc32(name.encode()) % len(_COLOURS)]


def short(name: str) -> str:
    """Room for what follows it on a narrow screen. Long names tend to differ at their ends."""
    return name if len(name) <= _NAME_LENGTH else f"{name[: _NAME_LENGTH - 9]}…{name[-8:]}"


def usage(member: Member) -> str:
    tokens = f"{member.tokens / 1000:.1f}k" if member.tokens >= 1000 else str(member.tokens)
    return f"{counted(member.turns, 'turn')} · {tokens} tokens"


def spending(member: Member) -> str:
    return f"{usage(member)} · ${member.cost:.3f}"


class Widget:
    def __init__(self, team: Team) -> None:
        self._team = team

    async def run(self) -> None:
        """For as long as the session lasts. The console says the same, and needs the whole screen."""
        team = self._team
        while True:
            await team.updates.until(lambda: not team.console_open and team.roster.busy())
            await self._draw_while_busy()

    async def _draw_while_busy(self) -> None:
        pi, shown = self._team.pi, ""
        while True:
            await asyncio.sleep(_FRAME if pi.mode == "tui" else _RPC_FRAME)
            if self._team.console_open or not (busy := self._team.roster.busy()):
                break
            view, *shorter = self._forms(busy)
            if (text := as_text(view)) != shown:
                shown = text
                await pi.ui.widget(view, shorter=shorter)
        if shown:
            await pi.ui.widget(None)

    def _forms(self, busy: list[Worker]) -> list[View]:
        """From a row for each worker, the most urgent first, down to one line for all."""
        ordered = sorted(busy, key=lambda it: urgency(self._team, it))
        rows = [self._row(it) for it in ordered[:MAX_ROWS]]
        queued = [self._team.limit.queued(it.handle) for it in ordered]

        def first(count: int) -> View:
            if not (rest := queued[count:]):
                return rows
            text = f"  {len(rest)} more{f', {sum(rest)} queued' if any(rest) else ''} · /agent-teams"
            return [*rows[:count], Styled((text, "muted"), wrap=False)]

        if len(ordered) == 1:
            return [rows]
        # A line that counts one worker is no shorter than that worker's row.
        counts = [len(rows), *range(min(len(rows) - 1, len(ordered) - 2), 0, -1)]
        return [*map(first, counts), self._summary(ordered)]

    def _summary(self, ordered: list[Worker]) -> Styled:
        states = Counter(plain_word(state_of(self._team, it)) for it in ordered)
        counted = ", ".join(f"{count} {state}" for state, count in states.items())
        cost = sum(it.member.cost for it in ordered)
        return Styled(
            ("Team ", "accent"), (counted, "muted"), (f" · ${cost:.3f} · /agent-teams", "dim"), wrap=False
        )

    def _row(self, worker: Worker) -> Styled:
        state, now = state_of(self._team, worker), time.monotonic()
        moving = self._team.pi.mode == "tui" and state != "queued"
        glyph = _SPINNER[int(now / _FRAME) % len(_SPINNER)] if moving else "·"
        doing = {"queued": state, "working": worker.activity, "asking": worker.activity, "starting": state}
        elapsed = f" {now - worker.began_at:.0f}s" if moving else ""
        return Styled(
            (f"{glyph} ", "accent"),
            (short(worker.name), f"bold {colour_of(worker.name)}"),
            (f"{elapsed} ", "dim"),
            (
                doing.get(state, f"{plain_word(state)}: {worker.activity}")[:80],
                "warning" if state == "stalled" else "muted",
            ),
            ("" if state == "queued" else f" · {spending(worker.member)}", "dim"),
            wrap=False,
        )
