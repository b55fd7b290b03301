"""A plan's text, its title, and the form that it has in a file."""

import re
from dataclasses import dataclass
from itertools import pairwise

from piplug import PluginError, one_line, plain

MAX_CHARACTERS = 100_000
_MAX_TITLE = 100
_MAX_SLUG = 60
_TITLE_WITHIN = 4_000
_STAMP = re.compile(r"\s*<!-- piplug-plan version=(\d{1,9}) revision=(\w+) -->")


@dataclass(frozen=True)
class Document:
    text: str
    revision: str | None
    """Which save the file comes from. None if the user has removed that line."""

    def encode(self) -> bytes:
        return f"<!-- piplug-plan version=1 revision={self.revision} -->\n{self.text}\n".encode()

    @classmethod
    def decode(cls, data: bytes) -> "Document":
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise PluginError("It is not UTF-8 text.") from None
        if not (stamp := _STAMP.match(text)):
            return cls(tidy(text), None)
        if stamp[1] != "1":
            raise PluginError("A newer piplug-plan-mode wrote it.")
        return cls(tidy(text[stamp.end() :]), stamp[2])


def tidy(text: str) -> str:
    """Without what a screen would hide, so that the user approves the text that the model gets."""
    if len(text) > MAX_CHARACTERS:
        raise PluginError(f"The plan is over the limit of {MAX_CHARACTERS:,} characters. Shorten it.")
    text = plain(re.sub(r"\r\n?", "\n", text)).encode(errors="replace").decode().strip()
    if not text:
        raise PluginError("The plan is empty.")
    return text


def title_of(text: str) -> str:
    """The first heading near the start, or else the first line."""
    from markdown_it import MarkdownIt

    start = text.lstrip()[:_TITLE_WITHIN]
    tokens = MarkdownIt("commonmark").disable("inline").parse(start)
    headings = (inner.content for token, inner in pairwise(tokens) if token.type == "heading_open")
    return one_line(next(filter(None, headings), start.partition("\n")[0]))[:_MAX_TITLE]


def slug_of(text: str) -> str:
    return "-".join(re.findall(r"\w+", title_of(text).lower()))[:_MAX_SLUG].rstrip("-") or "plan"
