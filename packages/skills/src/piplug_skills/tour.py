"""This feature's part in `piplug demo`."""

from collections.abc import Iterator
from contextlib import contextmanager

from piplug.testing import Answer, Call, PiHome, Request, Tour

_SKILLS = {
    "polish-lens": ("Clean and polish the lens of a lighthouse.", "Use a soft cloth, and work from the top."),
    "tide-tables": ("Read tide tables and plan a crossing.", "Cross in the hour before low water."),
}


@contextmanager
def _prepare(home: PiHome) -> Iterator[None]:
    for name, (description, body) in _SKILLS.items():
        folder = home.home / "keeping" / name
        folder.mkdir(parents=True)
        (folder / "SKILL.md").write_text(f"---\nname: {name}\ndescription: {description}\n---\n\n{body}\n")
    yield


def _reply(request: Request) -> Answer | None:
    *earlier, last = request.messages
    if last.role == "user" and "the lens is dirty" in last.text:
        if "skill" not in request.tools:
            return "Add the collection first: `/skills add ~/keeping`."
        return Call("skill", query="clean lens")
    if last.text.startswith("<skill name="):
        return f"The skill says: {last.text.splitlines()[3]}"
    if last.role == "tool" and [call.name for call in earlier[-1].calls] == ["skill"]:
        return (
            Call("skill", name="polish-lens") if "polish-lens:" in last.text else "I found no skill for that."
        )
    return None


tour = Tour(
    "skills",
    {
        "/skills add ~/keeping": "adds a collection of two skills",
        "the lens is dirty": "the model searches the skills, and loads one",
        "tide-tables": "a skill's name runs it",
    },
    reply=_reply,
    prepare=_prepare,
)
