"""The keys at the top of a Markdown file.

Pi's subagent plugins and OpenCode forgive much that is not YAML, such as a colon in a description, and
people's files rely on that. Each key is therefore read by itself, and one that fails spoils no other.
"""

import codecs
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from piplug._base.text import plain

__all__ = ["Entry", "decoded", "split"]

MAX_CHARACTERS = 32_000

_FENCED = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_KEY = re.compile(r"""^(["']?)([A-Za-z_][\w-]*(?: [\w-]+)?)\1[ ]*:(?!//)""", re.MULTILINE)
_INDICATORS = tuple("[{\"'|>&!#")
_COMMENT = re.compile(r"(?:^|\s)#.*")
_STARRED = re.compile(r"^( +(?:- )?|- )(\*.*?)(?=: |:$|$)", re.MULTILINE)


@dataclass(frozen=True)
class Entry:
    """One key, with its value and the line of the file on which it starts."""

    key: str
    value: object
    """Text, or lists and maps of it: `check: true` is a command and `thinking: off` a level."""
    line: int
    fault: str = ""
    """Why it is not YAML. `value` is then the text as it stands."""


def decoded(data: bytes, errors: str = "strict") -> str:
    """A file's text, from UTF-8 or from UTF-16 with its mark, with every line ending a line feed."""
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return re.sub(r"\r\n?", "\n", data.decode("utf-16" if wide else "utf-8-sig", errors))


def split(text: str) -> tuple[list[Entry] | None, str]:
    """The entries, or None if there is no front matter, and the body. A fault is a `ValueError`."""
    if not (fenced := _FENCED.match(text)):
        if text.lstrip().startswith("---"):
            raise ValueError("the front matter has no closing ---")
        return None, text.strip()
    if len(fenced[1]) > MAX_CHARACTERS:
        raise ValueError(f"the front matter is over the limit of {MAX_CHARACTERS:,} characters")
    front = textwrap.dedent(plain(fenced[1]).replace("\N{NO-BREAK SPACE}", " ").expandtabs(2))
    return list(_entries(front, text.count("\n", 0, fenced.start(1)) + 1)), text[fenced.end() :].strip()


def _entries(front: str, line: int) -> Iterator[Entry]:
    keys = list(_KEY.finditer(front))
    bounds = [*(it.start() for it in keys), len(front)]
    if _COMMENT.sub("", head := front[: bounds[0]]).strip():
        # A map in braces is the one form that has no key at the start of a line.
        whole = _entry("", f" {front.strip()}", line).value
        if not isinstance(whole, dict):
            raise ValueError("the front matter must hold lines such as `tools: read, grep`")
        yield from (Entry(key, value, line) for key, value in whole.items())
        return
    line += head.count("\n")
    for found, end in zip(keys, bounds[1:], strict=True):
        yield _entry(found[2], front[found.end() : end], line)
        line += front.count("\n", found.start(), end)


def _entry(key: str, written: str, line: int) -> Entry:
    text = written.strip()
    if "\n" not in written.rstrip() and not text.startswith(_INDICATORS):
        return Entry(key, _COMMENT.sub("", text).strip(), line)
    import yaml

    # libyaml is ten times as fast, but deep nesting overflows its stack. A text has none.
    loader = (
        yaml.CBaseLoader if yaml.__with_libyaml__ and text.startswith(tuple("\"'|>")) else yaml.BaseLoader
    )
    source = written if text.startswith(tuple("\"'|>")) else _STARRED.sub(r"\1'\2'", written)
    try:
        document = yaml.load(f"key: {source}", loader)
    except (yaml.YAMLError, RecursionError) as error:
        cause = getattr(error, "problem", None) or getattr(error, "reason", "it is nested too deeply")
        return Entry(key, text, line, str(cause))
    if len(document) > 1:
        return Entry(key, text, line, "a line is not indented")
    return Entry(key, document["key"], line)
