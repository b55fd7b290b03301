"""Asking the user, and remembering the answers that last."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from piplug import Block, Memory, Session, Settings, SettingsError
from piplug.paths import expand_path
from piplug.views import View
from piplug_guard import prompts, views
from piplug_guard.concerns import Concern
from piplug_guard.settings import Rules, combined


class Approved(BaseModel):
    subjects: list[str] = []


@dataclass(frozen=True)
class Question:
    title: str
    detail: View
    concerns: Sequence[Concern] = ()
    subjects: Sequence[str] = ()
    """What a lasting answer is remembered by, if the call needs one even without a concern."""
    is_one_call: bool = False
    """Whether `detail` is short, and shows the very call that the concerns are about."""


@dataclass(frozen=True)
class Approvals:
    settings: Settings[Rules]
    memory: Memory[Approved]

    def always(self, pi: Session) -> list[str]:
        saved = combined(layer.values for layer in self.settings.layers(pi)).always
        return [it for folder, subjects in saved.items() if _is_project(folder, pi) for it in subjects]

    async def for_session(self, pi: Session) -> list[str]:
        return (await self.memory.get(pi)).subjects

    async def forget(self, pi: Session) -> None:
        await self.memory.set(pi, Approved())
        for layer in self.settings.layers(pi):
            if layer.scope != "environment" and any(_is_project(it, pi) for it in layer.values.always):
                await self.settings.update(pi, lambda old: {"always": _without(old, pi) or None}, layer.scope)

    async def is_approved(self, pi: Session, subjects: Sequence[str]) -> bool:
        return bool(subjects) and {*subjects} <= {*self.always(pi), *await self.for_session(pi)}

    async def ask(self, pi: Session, question: Question, turn: asyncio.Lock) -> Block | None:
        """With `turn`, a lasting answer also settles the questions of workers that wait behind this one."""
        async with turn:
            concerns = [it for it in question.concerns if not await self.is_approved(pi, it.subjects)]
            if not concerns and (not question.subjects or await self.is_approved(pi, question.subjects)):
                return None
            if not pi.has_ui:
                return Block(prompts.nobody_to_ask(concerns))
            subjects = [
                *dict.fromkeys([*(it for each in concerns for it in each.subjects), *question.subjects])
            ]
            if not all(it.subjects for it in concerns):
                subjects = []
            body = views.question(concerns, question.detail, is_one_call=question.is_one_call)
            answers = views.answers(subjects, concerns, question.detail, is_one_call=question.is_one_call)
            match await pi.ui.menu(question.title, answers, body=body):
                case "yes":
                    pass
                case "session":
                    await self.memory.set(pi, Approved(subjects=[*await self.for_session(pi), *subjects]))
                case "always":
                    await self._save(pi, subjects)
                case "explain":
                    reason = await pi.ui.input("What should the model do instead?")
                    return Block(prompts.declined(concerns, reason and reason.strip()))
                case _:
                    return Block(prompts.declined(concerns, None))
        return None

    async def _save(self, pi: Session, subjects: Sequence[str]) -> None:
        project = str(pi.leader.cwd.resolve())

        def added(old: Rules) -> dict[str, object]:
            return {
                "always": old.always | {project: [*dict.fromkeys([*old.always.get(project, []), *subjects])]}
            }

        try:
            await self.settings.update(pi, added)
        except SettingsError as error:
            await pi.ui.notify(f"The call runs, but guard will ask again. {error}", "warning")
        else:
            await pi.ui.notify(
                "Saved in your settings. /guard lists such answers, and /guard forget removes them."
            )


def _is_project(folder: str, pi: Session) -> bool:
    path = Path(expand_path(folder))
    return path.is_absolute() and path.resolve() == pi.leader.cwd.resolve()


def _without(rules: Rules, pi: Session) -> dict[str, list[str]]:
    return {folder: it for folder, it in rules.always.items() if not _is_project(folder, pi)}
