"""Changes to files: a diff in the theme's colours, and the list of an item's files."""

from collections.abc import Iterable, Iterator

from piplug import counted
from piplug.views import Styled, View
from piplug_agent_teams.endings import Changes
from piplug_agent_teams.texts import listed

MOST_LINES = 5_000
_LINE_LENGTH = 1_000
_STYLES = {"+": "toolDiffAdded", "-": "toolDiffRemoved", "@": "dim", "\\": "dim"}


def coloured(lines: Iterable[str], indent: str = "") -> View:
    """Lines that each start with `+`, `-` or a space."""
    return [
        Styled((indent + line[:_LINE_LENGTH].expandtabs(4), _STYLES.get(line[:1], "toolDiffContext")))
        for line in lines
    ]


def patch_view(patch: str) -> View:
    lines = patch.removesuffix("\n").split("\n")
    more = len(lines) - MOST_LINES
    rest: View = (
        ["", Styled((f"… and {counted(more, 'more line')}, which git diff shows.", "dim"))]
        if more > 0
        else []
    )
    return [*list(_patch(lines[:MOST_LINES]))[1:], rest] if patch else "No file is changed."


def _patch(lines: Iterable[str]) -> Iterator[View]:
    """git's header of each file shrinks to its name, and to what the hunks do not show."""
    in_header = False
    for line in lines:
        in_header = line.startswith("diff --git ") or (in_header and not line.startswith("@@"))
        if line.startswith("diff --git "):
            both = line.removeprefix("diff --git ")
            old, new = both[: len(both) // 2], both[len(both) // 2 + 1 :]
            same = old.replace("a/", "", 1) == new.replace("b/", "", 1)
            yield from ("", Styled((new.replace("b/", "", 1) if same else both, "bold accent")))
        elif not in_header:
            yield coloured([line])
        elif not line.startswith(("index ", "--- ", "+++ ")):
            yield Styled((line, "muted"))


def files_view(changes: Changes) -> list[View]:
    view: list[View] = []
    for file in changes.files:
        sizes = [(f" +{file.added}", "toolDiffAdded"), (f" -{file.removed}", "toolDiffRemoved")]
        view.append(Styled(f"  {file.path}", *([(" binary", "dim")] if file.added is None else sizes)))
    if (more := changes.count - len(changes.files)) > 0:
        view.append(Styled((f"  and {more:,} more", "dim")))
    if changes.conflicts and changes.waiting:
        view.append(Styled((f"They conflict with your files in {listed(changes.conflicts)}.", "warning")))
    if changes.folder:
        view.append(Styled((f"Its folder {changes.folder} is kept: {changes.why_kept}", "warning")))
    return view
