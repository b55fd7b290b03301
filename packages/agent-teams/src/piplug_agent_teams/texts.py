"""Shortening and listing text, for the model and the user alike."""

from collections.abc import Sequence

from piplug import one_line

_RESULT_LINES = 40
_RESULT_BYTES = 4_000


def clipped(text: str) -> str:
    start = text.encode(errors="replace")[:_RESULT_BYTES].decode(errors="ignore")
    start = "\n".join(start.split("\n")[:_RESULT_LINES])
    return text if len(start) == len(text) else f"{start}\n[…]"


def title_of(text: str) -> str:
    line = one_line(text[:400].strip().partition("\n")[0])
    return line if len(line) <= 80 else f"{line[:79]}…"


def listed(names: Sequence[str], most: int = 20) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(one_line, names[:most])) + more


def call(tool: str, /, **arguments: str) -> str:
    """A tool call, as advice names it."""
    given = ", ".join(f'{key}="{value}"' for key, value in arguments.items())
    return f"{tool}({given})"
