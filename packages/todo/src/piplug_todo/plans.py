"""The steps of a plan that is written in Markdown."""

import re

from piplug import one_line
from piplug_todo.items import MAX_CHARACTERS

_FENCED = re.compile(r"^[ \t]*(`{3,}|~{3,}).*?(?:^[ \t]*\1|\Z)", re.MULTILINE | re.DOTALL)
# Titles of the sections that hold the steps, the surest first, and of those that never do.
_STEP_TITLES = r"(?:implementation |proposed )?(?:steps|tasks)", r"implementation|(?:implementation )?plan"
_OTHER_TITLES = (
    r"context|background|summary|overview|(?:non-)?goals?|assumptions|(?:open )?questions|risks"
    r"|alternatives(?: considered)?|out of scope|notes|references"
)
# An item goes on over indented lines, up to a list inside it.
_TEXT = r"(\S.*(?:\n +(?![-*+] |\d+[.)] )\S.*)*)"
_NUMBERED_HEADING = r"(?im)^#{2,6} +(?:(?:step|phase) +\d+[.:)]?|\d+[.)]) +(?:[-–—] +)?(\S.*)"
_NUMBERED = rf"(?m)^ ?\d+[.)] +{_TEXT}"
_CHECKBOX = rf"(?m)^ ?[-*+] +\[ \] +{_TEXT}"
_BULLET = rf"(?m)^ ?[-*+] +(?!\[[xX]\]){_TEXT}"


def steps_of(plan: str) -> list[str]:
    """Plain bullets count only under a heading such as "Steps": elsewhere they are files or remarks."""
    text = _FENCED.sub("", plan.replace("\r\n", "\n"))
    shapes = _NUMBERED_HEADING, _NUMBERED, _CHECKBOX
    sections = [it[0] for titles in _STEP_TITLES for it in _section(titles).finditer(text)]
    searches = [(shape, it.partition("\n")[2]) for it in sections for shape in (*shapes, _BULLET)]
    rest = _section(_OTHER_TITLES).sub("", text)
    searches += [(shape, rest) for shape in shapes]
    found: list[str] = next(filter(None, (re.findall(*search) for search in searches)), [])
    lines = [one_line(re.sub(r"^\[ \] |\*\*(\S.*?)\*\*", r"\1", step)) for step in found]
    return [it if len(it) <= MAX_CHARACTERS else f"{it[: MAX_CHARACTERS - 1]}…" for it in lines if it]


def _section(titles: str) -> re.Pattern[str]:
    """A heading, and what follows it up to one that is no deeper."""
    heading = rf"^(#{{2,6}}) +[*_]*(?:\d+[.)] )?(?:{titles})[*_: ]*$"
    return re.compile(rf"(?im){heading}(?:\n(?!(?!\1#)#+ ).*)*")
