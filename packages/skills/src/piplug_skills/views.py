"""What the user is shown and asked."""

from collections import Counter
from collections.abc import Sequence

from pydantic import BaseModel

from piplug import Session, one_line
from piplug.views import Choice, Row, ToolRun
from piplug_skills.skill_files import Skill
from piplug_skills.store import Collection, Installed, Use

ADD = " add"
_NAMED = 20
_MARKS = {"pinned": "★", "on": "●", "off": "○"}


class Report(BaseModel):
    """It stays in the transcript, which a notice would not when Pi reloads."""

    version: int = 1
    text: str
    left_out: list[str] = []


def count(number: int) -> str:
    return f"{number:,} skill{'' if number == 1 else 's'}"


def report(record: Report) -> Row:
    lines = [f"Left out {one_line(it)}" for it in record.left_out]
    return Row(
        summary=record.text, body="\n".join(lines) or None, preview=5, label="skills", status="success"
    )


def draw_call(run: ToolRun) -> Row:
    return Row(str(run.input.get("name") or run.input.get("query") or ""), body=run.text)


def describe(collection: Collection) -> str:
    uses = Counter(collection.uses.get(it.name, collection.others) for it in collection.skills)
    chosen = "".join(f", {uses[it]:,} {it}" for it in ("pinned", "off") if uses[it])
    return f"{count(len(collection.skills))}{chosen}, from {collection.source} at {collection.commit[:7]}"


def differences(old: Sequence[Skill], new: Sequence[Skill]) -> str:
    before, after = ({it.name: it.digest for it in side} for side in (old, new))
    kinds = {
        "New": [it for it in after if it not in before],
        "Changed": [it for it in after if before.get(it, after[it]) != after[it]],
        "Gone": [it for it in before if it not in after],
    }
    lines = [
        f"{kind}: {', '.join(names[:_NAMED])}"
        + (f" and {len(names) - _NAMED:,} more" if names[_NAMED:] else "")
        for kind, names in kinds.items()
        if names
    ]
    return "\n".join(lines) or "Only files outside the skills' folders differ."


async def choose_collection(pi: Session, collections: Sequence[Collection]) -> str | None:
    choices = [Choice(it.name, it.name, describe(it)) for it in collections]
    return await pi.ui.menu(
        "Skills", [*choices, Choice("Add a collection", ADD, "from a git URL or a folder")]
    )


async def choose_action(pi: Session, collection: Collection) -> str | None:
    choices = {
        "Choose skills": "choose",
        "Switch all on": "on",
        "Switch all off, except the pinned": "off",
        "Update": "update",
        "Remove": "remove",
    }
    return await pi.ui.menu(collection.name, choices, body=describe(collection))


async def choose_skill(pi: Session, skills: Sequence[Installed], selected: int) -> int | None:
    choices = [
        Choice(f"{_MARKS[it.use]} {it.name}", at, it.skill.description[:160]) for at, it in enumerate(skills)
    ]
    return await pi.ui.menu("★ pinned  ● on  ○ off", choices, search=True, selected=selected)


async def choose_use(pi: Session, skill: Installed) -> Use | None:
    choices: list[Choice[Use]] = [
        Choice("Pinned", "pinned", "described in every request"),
        Choice("On", "on", "found by searching"),
        Choice("Off", "off", "not offered"),
    ]
    body = [skill.skill.description, "", skill.read().body]
    return await pi.ui.menu(
        skill.name, choices, body=body, selected=[it.value for it in choices].index(skill.use)
    )
