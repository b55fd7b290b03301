"""Undoing or redoing turns with the user: the preview, the answer, and the report."""

import asyncio
import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from piplug import PluginError, Session, counted
from piplug.paths import resolve_path
from piplug.views import Choice, View, as_text
from piplug_undo import order
from piplug_undo.plans import Plan, Step, carry_out, make_plan
from piplug_undo.project import Project, prompt_ids
from piplug_undo.records import LEFT_OUT, Report, listed
from piplug_undo.store import Turn
from piplug_undo.views import previews

_TURNS_LISTED = 200
_OFFER = "Restore the files too, as they were at that point?", "Restore", "Keep the files"


async def restore(
    pi: Session,
    project: Project,
    turns: Sequence[Turn],
    *,
    leave_out: Sequence[str] = (),
    is_offer: bool = False,
) -> Report | None:
    """Redo those that are undone, and undo the others. None if the user declines.

    With `is_offer`, the user has asked only to move in the conversation.
    """
    await require_idle(pi)
    whole = await asyncio.to_thread(make_plan, project.store, turns)
    if is_offer and not whole.doable:
        return None
    left_out = _matching(whole, leave_out, project)
    plan = whole.without(left_out)
    messages = prompt_ids(await pi.prompts())
    foreign = not all(order.is_own(it, pi.id, messages) for it in turns)
    later = [it for it in await project.turns() if it.position > turns[0].position and it.session == pi.id]
    cautions = previews.cautions(
        plan,
        project.name,
        foreign=foreign,
        uncovered_later=any(it.shell and not it.has_changes for it in later),
        jobs=any(it.jobs for it in (*turns, *later)),
        workers=project.busy_workers(),
    )
    body = await asyncio.to_thread(previews.preview, plan, cautions, project.name)
    action: Literal["undo", "redo"] = "redo" if all(it.undone for it in turns) else "undo"
    prompt = min(turns, key=lambda it: it.position).prompt
    what = f'"{previews.brief(prompt)}"'
    what = what if len(turns) == 1 else f"{len(turns)} turns, from {what} on"
    title, verb, decline = _OFFER if is_offer else (f"{action.title()} {what}?", action.title(), "Cancel")
    if (
        chosen := await _Question(pi, project, plan, title, body).ask(verb, decline, foreign=foreign)
    ) is None:
        return None
    await require_idle(pi)
    # Escape must not part the files from what the history and the model are told of them.
    left = await asyncio.shield(_carry_out(pi, project, whole, chosen)) | dict.fromkeys(left_out, LEFT_OUT)
    return Report(
        action=action,
        prompt=prompt,
        restored=[project.name(it.path) for it in whole.shown if it.path not in left],
        left={project.name(it.path): left[it.path] for it in whole.shown if it.path in left},
        shell=any(it.shell for it in turns),
        turns=len(turns),
        git=any(it.commits or it.staged for it in turns),
        jobs=any(it.jobs for it in turns),
    )


async def _carry_out(pi: Session, project: Project, plan: Plan, chosen: set[Path]) -> dict[Path, str]:
    await project.recorder.update()
    async with project.recorder.paused(it.path for it in plan.steps):
        left = await asyncio.to_thread(carry_out, project.store, plan, chosen, pi.id)
    await project.hold_secrets()
    return left


async def require_idle(pi: Session) -> None:
    if not await pi.is_idle():
        raise PluginError("The model is still working. Wait for it, or press Escape.")


async def pick_turn(pi: Session, project: Project) -> Turn | None:
    turns = [it for it in await project.turns() if it.has_changes][:_TURNS_LISTED]
    choices = []
    for turn in turns:
        facts = [
            previews.describe_files(project.files([turn])),
            "ran shell commands" if turn.shell else "",
            "another session" if turn.session != pi.id else "",
        ]
        choices.append(Choice(previews.turn_label(turn), turn, " · ".join(filter(None, facts))))
    if choices and pi.has_ui:
        return await pi.ui.menu("Local history", choices, search=True)
    lines = [f"{choice.label} · {choice.description}" for choice in choices]
    await pi.ui.notify("\n".join(lines) or "No change has been recorded in this folder.")
    return None


def _matching(plan: Plan, patterns: Sequence[str], project: Project) -> set[Path]:
    found: set[Path] = set()
    for pattern in patterns:
        named = resolve_path(pattern.removeprefix("@"), project.folder, existing=True)
        places = {named, Path(os.path.realpath(named))}
        matches = {
            it.path
            for it in plan.shown
            if any(map(it.path.is_relative_to, places)) or fnmatchcase(project.name(it.path), pattern)
        }
        if not matches:
            names = listed([project.name(it.path) for it in plan.shown])
            raise PluginError(f"{pattern} is not among the files of this turn, which are: {names}.")
        found |= matches
    return found


class _Question:
    def __init__(self, pi: Session, project: Project, plan: Plan, title: str, body: View) -> None:
        self._pi, self._project, self._title, self._body = pi, project, title, body
        self._steps = plan.doable
        self._all = {it.path for it in self._steps}
        self._safe = {it.path for it in self._steps if not it.conflict}

    async def ask(self, verb: str, decline: str, *, foreign: bool) -> set[Path] | None:
        """The files to restore, or None to do nothing."""
        pi = self._pi
        if pi.mode == "tui":
            return await self._ask_in_terminal(verb, decline)
        if pi.mode == "rpc":
            return self._all if await pi.ui.confirm(self._title, as_text(self._body)) else None
        await pi.ui.notify(as_text(self._body))
        if foreign or self._safe != self._all:
            other_way = "" if foreign else f', or leave files out with "/{verb.lower()} except FILE"'
            raise PluginError(
                f"Nothing was changed: that needs your answer. Open Pi in a terminal to give it{other_way}."
            )
        return self._all

    async def _ask_in_terminal(self, verb: str, decline: str) -> set[Path] | None:
        choices: dict[str, set[Path] | Literal["choose"] | None] = {verb: self._all, decline: None}
        if self._safe != self._all:
            others = {f"{verb} only the other files": self._safe} if self._safe else {}
            choices = {decline: None, **others, f"{verb} all, overwriting": self._all}
        if len(self._steps) > 1:
            choices["Choose files…"] = "choose"
        while (answer := await self._pi.ui.menu(self._title, choices, body=self._body)) == "choose":
            if (chosen := await self._choose(verb)) is not None:
                return chosen
        return None if isinstance(answer, str) else answer

    async def _choose(self, verb: str) -> set[Path] | None:
        chosen, place = set(self._safe), 1
        while True:
            choices = [Choice(f"{verb} {counted(len(chosen), 'file')}", 0)] + [
                Choice(
                    f"[{'x' if it.path in chosen else ' '}] {self._project.name(it.path)}", number, _note(it)
                )
                for number, it in enumerate(self._steps, 1)
            ]
            title = "Enter takes a file out or puts it in"
            answer = await self._pi.ui.menu(title, choices, search=len(choices) > 10, selected=place)
            if not answer:
                return None if answer is None or not chosen else chosen
            place = answer
            chosen ^= {self._steps[place - 1].path}


def _note(step: Step) -> str:
    return step.conflict or ("changed while a command ran" if step.by_command else "")
