"""Diffs, and the lists of turns, prompts and files that the user picks from."""

import stat
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from pathlib import Path

from piplug import counted, one_line
from piplug.git import Difference, FileState, looks_secret
from piplug.views import Styled, View
from piplug_undo import lines
from piplug_undo.plans import LATER_CHANGE, Plan
from piplug_undo.records import JOBS, listed
from piplug_undo.store import Turn

PREVIEW_LINES = 500
DIFF_LINES = 5_000
_MAX_FILES = 1_000
_MAX_WIDTH = 400
_PROMPT_WIDTH = 44
_CONTEXT = 2
_COLOURS = {"+": "success", "-": "error", "@": "dim"}

Namer = Callable[[Path], str]


def cautions(
    plan: Plan,
    name: Namer,
    *,
    foreign: bool,
    uncovered_later: bool,
    jobs: bool,
    workers: list[str],
) -> list[str]:
    this = "This turn" if len(plan.turns) == 1 else "One of these turns"
    facts = {
        f"{this} is from another session.": foreign,
        f"Still working, and may write more: {listed(workers, 5)}.": workers,
        f"{this} also ran shell commands. What they changed is not covered.": any(
            it.shell for it in plan.turns
        ),
        f"{this} has a command that has not finished.": any(it.running for it in plan.turns),
        "A later turn ran only shell commands, which cannot be undone.": uncovered_later,
        f"{this} made commits or moved branches. They stay as they are.": any(
            it.commits for it in plan.turns
        ),
        JOBS: jobs,
        "What git has staged stays staged.": any(it.staged and not it.commits for it in plan.turns),
    }
    found = [text for text, is_so in facts.items() if is_so]
    for step in plan.shown:
        if obstacle := plan.obstacles.get(step.path):
            found.append(f"{name(step.path)} cannot be restored: {obstacle}.")
        elif step.conflict == LATER_CHANGE:
            found.append(f"{name(step.path)} has a later change, which would be overwritten.")
        elif step.conflict:
            found.append(f"{name(step.path)} needs a look: {step.conflict}.")
    return found if len(found) <= 20 else [*found[:20], f"… and {len(found) - 20:,} more such files."]


def preview(plan: Plan, warnings: list[str], name: Namer) -> list[View]:
    steps = plan.doable
    notes = {it.path: " (other changes are kept)" for it in steps if it.merged}
    changes = diff([it.difference for it in steps], name, PREVIEW_LINES, notes)
    summary = [
        Styled((f"{counted(len(steps), 'file')}: {listed([name(it.path) for it in steps], 8)}", "muted"))
    ]
    return [
        *(Styled((it, "warning")) for it in warnings),
        *(summary if len(steps) > 1 else []),
        *(changes or ["No file would change."]),
    ]


def diff(
    differences: Sequence[Difference], name: Namer, most_lines: int, notes: dict[Path, str] | None = None
) -> list[View]:
    """Every file is named, however long the others are."""
    share = max(most_lines // max(len(differences), 1), 5)
    # It may go to a log or to another program. A secret that was moved is one under its new name too.
    secrets = {
        state.data for it in differences if looks_secret(it.path) for state in (it.before, it.after)
    } - {b""}
    view: list[View] = []
    for number, it in enumerate(differences[:_MAX_FILES]):
        fate = " (deleted)" if not it.after.exists else " (created)" if not it.before.exists else ""
        slash = "/" if it.before.is_folder or it.after.is_folder else ""
        view.append(Styled((f"{name(it.path)}{slash}{fate}{(notes or {}).get(it.path, '')}", "bold")))
        if it.before.data != it.after.data and not secrets.isdisjoint([it.before.data, it.after.data]):
            view.append(Styled(("it looks secret, so its lines are not shown", "muted")))
        elif number * share < most_lines:
            changes = _changes(it.before, it.after)
            view += [Styled((_clipped(it), _COLOURS.get(it[:1], "muted"))) for it in islice(changes, share)]
            if rest := sum(1 for _ in changes):
                view.append(Styled((f"… {rest:,} more lines", "dim")))
    if differences[_MAX_FILES:]:
        view.append(Styled((f"… {len(differences) - _MAX_FILES:,} more files", "dim")))
    return view


def brief(prompt: str) -> str:
    """Short enough to leave room for more on a line of 80 columns."""
    line = one_line(prompt) or "(no text)"
    return line if len(line) <= _PROMPT_WIDTH else f"{line[: _PROMPT_WIDTH - 1]}…"


def describe_files(names: list[str]) -> str:
    return f"{counted(len(names), 'file')}: {listed(names, 3)}" if names else "no files"


def turn_label(turn: Turn) -> str:
    return (
        f"{datetime.fromtimestamp(turn.time):%b %d %H:%M} {'(undone) ' if turn.undone else ''}{turn.prompt}"
    )


def _clipped(line: str) -> str:
    return line if len(line) <= _MAX_WIDTH else f"{line[:_MAX_WIDTH]}…"


def _changes(before: FileState, after: FileState) -> Iterator[str]:
    if before.problem or after.problem:
        yield f"no copy was kept, as {before.problem or after.problem}"
        return
    if before.is_file and after.is_file and before.mode != after.mode:
        yield f"mode {stat.S_IMODE(before.mode):o} becomes {stat.S_IMODE(after.mode):o}"
    old, new = (b"a link to " + it.data if it.is_link else it.data for it in (before, after))
    if lines.is_binary(old) or lines.is_binary(new):
        yield from [f"binary: {len(old):,} bytes become {len(new):,}"] if old != new else []
    elif (old_lines := old.splitlines()) == (new_lines := new.splitlines()):
        yield from ["only line endings differ"] if old != new else []
    else:
        yield from (it.decode(errors="replace") for it in _unified(old_lines, new_lines))


def _unified(old: list[bytes], new: list[bytes]) -> Iterator[bytes]:
    shown: int | None = None
    for hunk in lines.hunks(old, new):
        if shown is not None and hunk.start - shown <= 2 * _CONTEXT:
            yield from (b" " + it for it in old[shown : hunk.start])
        else:
            if shown is not None:
                yield from (b" " + it for it in old[shown : shown + _CONTEXT])
            start = max(hunk.start - _CONTEXT, 0)
            yield b"@@ line %d" % (start + 1)
            yield from (b" " + it for it in old[start : hunk.start])
        yield from (b"-" + it for it in old[hunk.start : hunk.end])
        yield from (b"+" + it for it in hunk.lines)
        shown = hunk.end
    yield from (b" " + it for it in old[shown or 0 :][:_CONTEXT])
