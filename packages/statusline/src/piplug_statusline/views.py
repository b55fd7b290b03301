"""What each segment says. One with nothing to say is left out."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from types import MappingProxyType
from unicodedata import east_asian_width

from piplug import one_line
from piplug.views import FooterFacts, Strip, Styled, as_text
from piplug_statusline.settings import Segment, StatuslineSettings

PRIORITY: Mapping[Segment, int] = MappingProxyType(
    {
        "context": 90,
        "model": 70,
        "branch": 60,
        "statuses": 55,
        "cost": 50,
        "session": 40,
        "folder": 35,
        "tokens": 30,
        "cache": 20,
        "speed": 10,
    }
)
GAUGE_CELLS = 5
MAX_CELLS = 40


def draw(options: StatuslineSettings, cwd: Path, facts: FooterFacts) -> Strip:
    """Of segments with one priority, the longest goes first. No status is ever left out."""
    priority = {**PRIORITY, **options.priority}
    said = [(text, name) for name in options.segments for text in _say(name, cwd, facts)]
    ranked = sorted(said, key=lambda it: (priority[it[1]], -_cells(as_text(it[0]))))
    statuses = [text for text, name in said if name == "statuses"]
    return Strip(*((it[0], ranked.index(it)) for it in said), overflow=statuses)


def _say(segment: Segment, cwd: Path, facts: FooterFacts) -> Iterator[Styled]:
    totals, reply = facts.totals, facts.totals.last_reply
    match segment:
        case "session":
            yield Styled((_short(facts.name or cwd.name or str(cwd)), "bold accent"))
        case "folder":
            yield Styled((_short(cwd.name or str(cwd)), "muted"))
        case "branch" if facts.branch:
            yield Styled((_short(facts.branch), "success"))
        case "model" if facts.model:
            routed = f" → {_short(facts.routed_model.id)}" if facts.routed_model else ""
            level = f" {facts.thinking}" if facts.model.reasoning else ""
            yield Styled((_short(facts.model.id) + routed, "mdLink"), (level, "muted"))
        case "model":
            yield Styled(("no model", "warning"))
        case "context" if totals.context_window > 0:
            yield _gauge(totals.context_tokens, totals.context_window)
        case "cost" if totals.cost:
            amount = f"${totals.cost:.{2 if totals.cost >= 1 else 3}f}"
            yield Styled((amount, "mdHeading"), (" sub" if facts.subscription else "", "muted"))
        case "tokens" if sent := totals.input + totals.cache_read + totals.cache_write:
            yield Styled((f"↑{count(sent)} ↓{count(totals.output)}", "muted"))
        case "cache" if reply and (totals.cache_read or totals.cache_write):
            prompt = reply.usage.input + reply.usage.cache_read + reply.usage.cache_write
            yield Styled((f"cache {100 * reply.usage.cache_read // max(prompt, 1)}%", "muted"))
        case "speed" if reply and reply.duration_ms and reply.usage.output:
            yield Styled((f"{count(round(1000 * reply.usage.output / reply.duration_ms))} tok/s", "muted"))
        case "statuses":
            texts = (one_line(text) for _, text in sorted(facts.statuses.items()))
            yield from (Styled((text, "warning")) for text in texts if text)


def _gauge(tokens: int | None, window: int) -> Styled:
    share = (tokens or 0) / window
    colour = "error" if share > 0.9 else "warning" if share > 0.7 else "success"
    full = min(round(share * GAUGE_CELLS), GAUGE_CELLS)
    figure = "?" if tokens is None else f"{share:.{1 if 0 < share < 0.0995 else 0}%}"
    return Styled(
        ("█" * full, colour),
        ("░" * (GAUGE_CELLS - full), "dim"),
        (f" {figure}", colour),
        (f"/{count(window)}", "muted"),
    )


def count(number: int) -> str:
    if number < 1000:
        return str(number)
    size, unit = (number / 1000, "k") if number < 999_500 else (number / 1_000_000, "M")
    return f"{size:.{1 if size < 10 else 0}f}".removesuffix(".0") + unit


def _short(text: str) -> str:
    line = one_line(text)[: MAX_CELLS + 1]
    if _cells(line) <= MAX_CELLS:
        return line
    while _cells(line) >= MAX_CELLS:
        line = line[:-1]
    return f"{line}…"


def _cells(text: str) -> int:
    return sum(2 if east_asian_width(character) in ("W", "F") else 1 for character in text)
