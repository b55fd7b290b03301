"""The texts for the model."""

from collections.abc import Sequence

from piplug_skills.store import Installed

_RESULTS = 8
_DESCRIPTION = 300
_NAMES = 2_000


def instructions(skill: Installed, request: str = "") -> str:
    """In the form that Pi gives `/skill:name`, which it also draws folded."""
    tag = f'<skill name="{skill.name}" location="{skill.file}">'
    opening = f"{tag}\nReferences are relative to {skill.file.parent}."
    return f"{opening}\n\n{skill.read().body}\n</skill>\n\n{request}".strip()


def results(found: Sequence[Installed]) -> str:
    lines = [f"{it.name}: {_short(it.skill.description)}" for it in found[:_RESULTS]]
    more = f"{len(found) - _RESULTS:,} more match less well. " if len(found) > _RESULTS else ""
    return "\n".join([*lines, f"{more}Call again with a name to load that skill."])


def overview(skills: Sequence[Installed]) -> str:
    if not skills:
        return "No skills are switched on."
    names = ", ".join(it.name for it in skills)
    if len(names) <= _NAMES:
        return f"The skills are: {names}."
    return f"There are {len(skills):,} skills. Search with other keywords, or go on without one."


def _short(text: str) -> str:
    return text if len(text) <= _DESCRIPTION else f"{text[: _DESCRIPTION - 1]}…"
