"""The plan of the current branch. The session holds each revision, and a file holds the latest."""

import asyncio
import secrets
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from piplug import Plugin, PluginError, Session
from piplug_plan_mode import plan_files
from piplug_plan_mode.document import Document, tidy, title_of


class Plan(BaseModel, frozen=True):
    version: Literal[1] = 1
    # A session may come from someone else, and must not name a file outside the folder.
    file: str = Field(pattern=r"^[^/\\:\x00]+\.md$")
    revision: str = Field(pattern=r"^\w+$")
    text: str
    round: int
    """The stay in plan mode that it belongs to. Each has a file of its own."""
    unseen: bool = False
    """Whether it has edits of the user's that the model has yet to read."""

    @property
    def title(self) -> str:
        return title_of(self.text)

    def path(self, pi: Session) -> Path:
        return _folder(pi) / self.file


class Plans:
    def __init__(self, plugin: Plugin) -> None:
        self._entries = plugin.entries(Plan, "plan")

    async def current(self, pi: Session) -> Plan | None:
        """With any edits made to its file. If the file no longer holds this plan, it gets a new one."""
        if (plan := await self._entries.last(pi)) is None:
            return None
        try:
            found = await asyncio.to_thread(plan_files.read, plan.path(pi))
        except PluginError as error:
            await pi.ui.notify(f"{plan.path(pi)} is ignored. {error} The session's copy is used.", "warning")
            found = None
        if found is None or found.revision not in (plan.revision, None):
            return await self._save(pi, None, plan.text, plan.round, unseen=plan.unseen)
        if found.text != plan.text:
            return await self._record(pi, plan.model_copy(update={"text": found.text, "unseen": True}))
        return plan

    async def text_before(self, pi: Session, plan: Plan) -> str | None:
        """The last different text that the plan had in this stay in plan mode."""
        earlier = reversed(await self._entries.all(pi))
        return next((it.text for it in earlier if it.round == plan.round and it.text != plan.text), None)

    async def write(self, pi: Session, earlier: Plan | None, text: str, round: int) -> Plan:
        """Save the model's text."""
        return await self._save(pi, earlier.file if earlier and earlier.round == round else None, text, round)

    async def edit(self, pi: Session, earlier: Plan, text: str) -> Plan:
        """Save the user's text. If the plan has moved on since `earlier`, that revision keeps its file."""
        file = earlier.file if await self.current(pi) == earlier else None
        return await self._save(pi, file, text, earlier.round, unseen=True)

    async def mark_seen(self, pi: Session, plan: Plan) -> None:
        if plan.unseen:
            await self._record(pi, plan.model_copy(update={"unseen": False}))

    async def _save(self, pi: Session, file: str | None, text: str, round: int, unseen: bool = False) -> Plan:
        text, revision = tidy(text), secrets.token_hex(4)
        file = await asyncio.to_thread(plan_files.write, _folder(pi), file, Document(text, revision))
        return await self._record(
            pi, Plan(file=file, revision=revision, text=text, round=round, unseen=unseen)
        )

    async def _record(self, pi: Session, plan: Plan) -> Plan:
        await self._entries.append(pi, plan)
        return plan


def _folder(pi: Session) -> Path:
    return pi.setup.agent_dir / "plans"
