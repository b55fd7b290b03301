"""Shortening a command's long output before the model first sees it. The command itself is never changed."""

import re
import tempfile
from collections.abc import Iterator
from enum import Enum
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from piplug import plain
from piplug.logs import explain, fold
from piplug_lean import prompts

if TYPE_CHECKING:
    from piplug.bash import Node

SHORT = 4_000
_HEAD, _TAIL = 1_000_000, 7_000_000
"""How many bytes are read from each end of a saved output."""
_WORTH_IT = 0.8
_PIS_NOTES = re.compile(
    r"(?:\n\n\[Showing (?:lines|last) [^\n]*?(?:Full output: (?P<file>[^\n]*)|Could not save[^\n]*)\])?"
    r"(?:\n\n(?P<status>Command (?:exited with|timed out|aborted|terminated)[^\n]*))?\Z"
)
_MASK = re.compile(r"<secret hidden[^>]*>")
"""The kit hides these in whatever is stored or sent, and so in the saved output too."""
_WRAPPER = re.compile(r"sudo|env|time|timeout|nice|nohup|command|xargs|stdbuf|-.*|\w+=.*|\d+[smh]?")
_SHOWS = re.compile(
    r"(?:z?cat|bat|head|tail|sed|g?awk|[efz]?grep|rg|ag|ack|find|fd|ls|tree|diff|jq|yq|nl|less|more|sort"
    r"|uniq|cut|column|xxd|od|hexdump|strings|man|curl|ps|printenv|sqlite3|psql|mysql)(?: |$)"
    r"|(?:git|jj|hg|svn|gh) (?:.* )?(?:diff|show|log|blame|grep|status|ls-files|api|list)(?: |$)"
    r"|.* --help(?: |$)"
)
_BUILDS = re.compile(
    r"(?:make|ninja|cmake|ctest|gradlew?|mvnw?|bazel|pytest|tox|nox|jest|vitest|rspec|tsc)(?: |$)"
    r"|python[\d.]* -m (?:pytest|unittest|build|pip install)"
    r"|(?:npm|pnpm|yarn|bun|npx|cargo|go|pip3?|uv|poetry|docker|podman|dotnet"
    r"|apt|apt-get|brew|bundle|mix|swift) "
    r"(?:run |compose )?(?:install|ci|add|sync|update|upgrade|build|compile|test|pytest|jest|vitest|pull)\b"
)


class Purpose(Enum):
    SHOWS = "shows"
    """The output is what the model asked for."""
    BUILDS = "builds"
    """It builds, installs or tests, so the outcome is what counts."""
    UNKNOWN = "unknown"


def _last_commands(node: "Node") -> Iterator[str]:
    """Those whose output reaches the model: the last of each pipeline, unless that is only `tee`."""
    from piplug.bash import text_of

    if node.type == "command":
        words = [text_of(it).strip("'\"") for it in node.named_children]
        while words and _WRAPPER.fullmatch(words[0]):
            words.pop(0)
        if words:
            yield " ".join([PurePosixPath(words[0]).name, *words[1:]])
    elif node.type == "pipeline":
        stages = ([*_last_commands(it)] for it in reversed(node.named_children))
        yield from next((it for it in stages if it and not it[-1].startswith("tee")), [])
    elif node.type != "command_substitution":
        for child in node.named_children:
            yield from _last_commands(child)


def purpose_of(command: str) -> Purpose:
    from piplug.bash import parse  # it loads a grammar, which most sessions never need

    commands = [it for it in _last_commands(parse(command)) if not re.match(r"cat$|grep -\w*q", it)]
    builds = [index for index, it in enumerate(commands) if _BUILDS.match(it)]
    # A look at the folder before a build is not what the call is for.
    shown = [
        it for at, it in enumerate(commands) if not (builds and at < builds[-1] and it.split()[0] == "ls")
    ]
    if any(map(_SHOWS.match, shown)):
        return Purpose.SHOWS
    return Purpose.BUILDS if builds else Purpose.UNKNOWN


def _is_pis_own(file: Path) -> bool:
    return file.parent == Path(tempfile.gettempdir()) and file.match("pi-*.log")


def saved_file(result: str) -> str | None:
    """Where a result says that its whole output is, if Pi cut it."""
    notes = _PIS_NOTES.search(result, max(0, len(result) - 2_000))
    return notes["file"] if notes and notes["file"] and _is_pis_own(Path(notes["file"])) else None


def _whole_output(file: Path, shown: str) -> str:
    """What Pi saved, if the result is its end. Otherwise an extension may have hidden a part of it."""
    try:
        with file.open("rb") as saved:
            data = saved.read(_HEAD)
            if (size := file.stat().st_size) > _HEAD + _TAIL:
                saved.seek(size - _TAIL)
                data = data.rpartition(b"\n")[0] + b"\n[...]\n" + saved.read().partition(b"\n")[2]
            else:
                data += saved.read()
    except OSError:
        return shown
    whole = data.decode(errors="replace")
    end = plain(whole[-4 * len(shown) :]).rstrip()
    pieces = _MASK.split(plain(shown).rstrip().partition("\n")[2])
    return whole if end.endswith(pieces[-1]) and all(piece in end for piece in pieces) else shown


def shortened(
    command: str, result: str, *, failed: bool, file: Path | None, id: str, limit: int
) -> str | None:
    """The result as the model should get it, or None to leave it alone."""
    if len(result) <= SHORT or (purpose := purpose_of(command)) is Purpose.SHOWS:
        return None
    last_lines = max(0, len(result) - 2_000)
    notes = _PIS_NOTES.search(result, last_lines)
    assert notes, "the pattern matches an empty ending"
    output = result[: notes.start()]
    # After a timeout only the text names the file, and a command can print any text.
    if not file and notes["file"] and _is_pis_own(Path(notes["file"])):
        file = Path(notes["file"])
    if not failed and purpose is Purpose.UNKNOWN:
        short = fold(output) + result[notes.start() :]
        short = f"{short}\n\n{prompts.shortened(id, None)}"
        return short if len(short) < _WORTH_IT * len(result) else None
    whole = _whole_output(file, output) if file else output
    kept = explain(whole, limit if failed else min(limit, SHORT))
    short = "\n\n".join(
        filter(None, [kept, prompts.shortened(id, str(file) if file else None), notes["status"]])
    )
    return short if whole is not output or len(short) < _WORTH_IT * len(result) else None
