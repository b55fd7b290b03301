"""Finding the image files that a prompt names."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from piplug.paths import expand_path

EXTENSIONS = (".png", ".jpg", ".jpeg", ".gif", ".webp")
MAX_NAMES = 200
MAX_STARTS = 50
MAX_LENGTH = 1_024

_END = re.compile(rf"(?:{'|'.join(map(re.escape, EXTENSIONS))})(?![a-z0-9_/-]|\.[a-z0-9])", re.IGNORECASE)
# After a space that is not escaped, after opening punctuation, and where a script without spaces ends.
_START = re.compile(r"""^|(?<=[\s"'`(\[<@=,;:*“‘「（：，])(?<!\\.)(?=\S)|(?<=[\u3000-\ud7ff])(?=[!-~])""")
_QUOTED_FILE = re.compile(r'<(/?)(?:file|skill)(?: name="|>)')


def find_images(prompt: str, cwd: Path) -> list[Path]:
    """Nothing marks where a path with spaces begins, so the longest reading that is a file wins."""
    text = _typed(prompt)
    found: dict[Path, None] = {}
    for end in islice(_END.finditer(text), MAX_NAMES):
        before = text[max(0, end.end() - MAX_LENGTH) : end.end()].rpartition("\n")[2]
        starts = [start.start() for start in _START.finditer(before)][-MAX_STARTS:]
        files = (cwd / spelling for start in starts for spelling in _spellings(before[start:]))
        # Unlike Path.is_file, this says no to a name that is too long or cannot be searched.
        if file := next(filter(os.path.isfile, files), None):
            found[file] = None
    return list(found)


def _typed(prompt: str) -> str:
    """Less the files and skills that Pi has pasted in: their images are attached, or not the user's point."""
    kept, position, inside = [], 0, False
    for tag in _QUOTED_FILE.finditer(prompt):
        if not inside:
            kept.append(prompt[position : tag.start()])
        position, inside = tag.end(), not tag[1]
    return "\n".join([*kept, prompt[position:]])


def _spellings(text: str) -> Iterator[str]:
    if text.startswith("file:///"):
        text = expand_path(text)
    unescaped = re.sub(r"\\(.)", r"\1", re.sub(r"""'(\\'|"'")'""", "'", text))
    # macOS puts a narrow space before the AM or PM in a screenshot's name, and people type a plain one.
    for spelling in dict.fromkeys([text, unescaped, re.sub(r" (?=[AP]M\.)", "\u202f", unescaped)]):
        # Two slashes begin the rest of a URL, or a Windows share that merely looking at would log in to.
        if not re.match(r"[/\\]{2}", spelling) and "\0" not in spelling:
            yield spelling if spelling.startswith("file://") else expand_path(spelling)
