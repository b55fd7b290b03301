"""Going back to an earlier prompt, and keeping the files in step with moves in the conversation."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Literal, cast, get_args

from piplug import PluginError, Prompt, Session, counted, one_line
from piplug.views import Choice
from piplug_undo import prompts, restoring
from piplug_undo.project import Project, prompt_ids
from piplug_undo.records import Report, Rewound
from piplug_undo.store import Turn
from piplug_undo.views import previews

Part = Literal["both", "files", "conversation"]
_PARTS: dict[str, Part] = {
    "Files and conversation": "both",
    "Files only": "files",
    "Conversation only": "conversation",
}
_PROMPTS_LISTED = 200
_USAGE = "Use /rewind, or /rewind NUMBER and then files, conversation or both. The last prompt is number 1."


def turns_between(turns: Sequence[Turn], source: list[Prompt], target: list[Prompt]) -> list[Turn]:
    """What has to be undone, and redone, for the files to follow a move from one branch to another."""
    leaving, coming = prompt_ids(source) - prompt_ids(target), prompt_ids(target) - prompt_ids(source)
    return [it for it in turns if it.has_changes and it.message in (coming if it.undone else leaving)]


async def rewind(
    pi: Session, project: Project, args: str, tell: Callable[[Session, Report], Awaitable[None]]
) -> Rewound | None:
    """None unless the conversation moved. `tell` is called while it still has the turns that were undone."""
    await restoring.require_idle(pi)
    branch, history = await pi.prompts(), await project.turns()
    number, part = _read(args, len(branch))
    if not (number := number or await _pick(pi, project, branch, history)):
        return None
    prompt, turns = branch[-number], turns_between(history, branch, branch[:-number])
    if not (part := part or await _pick_part(pi, project, prompt, turns)):
        return None
    report = None
    if part != "conversation" and turns:
        if not (report := await restoring.restore(pi, project, turns)):
            return None
        await tell(pi, report)
    elif part == "files":
        await pi.ui.notify("No file has been changed since that prompt.")
    if part != "files":
        project.is_rewinding = True
        try:
            await pi.go_to(prompt.id)
        finally:
            project.is_rewinding = False
        if report and (report.left or report.shell or report.git or report.jobs):
            await pi.add_message(prompts.rewound(report), display=False)
    if not (await pi.ui.editor_text()).strip():
        (whole,) = await pi.prompts(at=prompt.id, last=1, clip=None)
        await pi.ui.set_editor_text(whole.text)
    return None if part == "files" else Rewound(prompt=one_line(prompt.text)[:100], files=report)


async def follow(pi: Session, project: Project, source: list[Prompt], target: list[Prompt]) -> Report | None:
    """Offer to bring the files along. None if there are none, or if the user would rather keep them."""
    turns = turns_between(await project.turns(), source, target)
    return (
        await restoring.restore(pi, project, turns, is_offer=True) if turns and await pi.is_idle() else None
    )


def _read(args: str, prompts: int) -> tuple[int | None, Part | None]:
    number, part, *rest = [*args.lower().split(), "", ""]
    if any(rest) or (number and not number.isdecimal()) or part not in ("", *get_args(Part)):
        raise PluginError(_USAGE)
    if number and not 1 <= int(number) <= prompts:
        raise PluginError(f"This conversation has {counted(prompts, 'prompt')}. {_USAGE}")
    return int(number) if number else None, cast(Part, part) or None


async def _pick(pi: Session, project: Project, branch: list[Prompt], history: list[Turn]) -> int | None:
    choices = []
    for number, prompt in enumerate(branch[::-1][:_PROMPTS_LISTED], 1):
        files = project.files([it for it in history if it.message == prompt.id and not it.undone])
        label, facts = (
            f"{number}. {previews.brief(prompt.text)}",
            previews.describe_files(files),
        )
        choices.append(
            Choice(label, number, facts) if pi.mode == "tui" else Choice(f"{label} · {facts}", number)
        )
    if choices and pi.has_ui:
        return await pi.ui.menu("Go back to before which prompt?", choices, search=True)
    lines = [*(it.label for it in choices), _USAGE]
    await pi.ui.notify("\n".join(lines) if choices else "There is no earlier prompt to go back to.")
    return None


async def _pick_part(pi: Session, project: Project, prompt: Prompt, turns: list[Turn]) -> Part | None:
    if not turns:
        return "conversation"
    if not pi.has_ui:
        raise PluginError(_USAGE)
    since = f"Changed since then: {previews.describe_files(project.files(turns))}"
    return await pi.ui.menu(f'Go back to before "{previews.brief(prompt.text)}"', _PARTS, body=since)
