"""What the model still has after a compaction: the user's own words, and a summary that needs no model."""

import re
from collections.abc import Iterable, Sequence

from piplug import one_line
from piplug_lean import gaps, prompts
from piplug_lean.keeping import Keeping, command_of, path_of
from piplug_lean.recalling import TOOL, Stored

_SHORTEST_SHARE = 300
_LIST, _TEXT = 40, 2_000
_KEPT_TEXTS, _EARLIER_SUMMARY = 16_000, 8_000
_LATELY = 30
"""A command that failed more calls ago than this has been dealt with in some other way."""
_COMMIT = re.compile(r"^\[[^\]\n]+ (?P<id>[0-9a-f]{7,40})\] (?P<subject>.+)$", re.MULTILINE)
_OPEN = re.compile(r"^\s*(?:[-*] \[ \]|#\d+ \[(?:open|started)\]) (.+)$", re.MULTILINE)
_LISTED = re.compile(r"^\s*(?:[-*] \[[ xX]\]|#\d+ \[(?:open|started|done)\]) ", re.MULTILINE)


def _clipped(it: Stored, limit: int) -> str:
    """Both ends stay, since a pasted log tends to lie between what the user says about it."""
    if len(it.text) <= limit:
        return it.text
    return f"{it.text[: limit * 2 // 3]} {prompts.placeholder('more', it.id)} {it.text[-(limit // 3) :]}"


def users_words(stored: Iterable[Stored], budget: int) -> str:
    """The longest messages lose their middles first. If that is not enough, the first and the newest stay."""
    said = list({it.text.strip(): it for it in stored if it.role == "user" and it.text.strip()}.values())
    if not said or not budget:
        return ""

    def lines(limit: int) -> list[str]:
        return [f"- {_clipped(it, limit).strip()}" for it in said]

    limit = budget
    while limit > _SHORTEST_SHARE and sum(min(len(it.text), limit + 50) + 3 for it in said) > budget:
        limit = max(_SHORTEST_SHARE, limit * 9 // 10)
    first, *rest = lines(limit)
    room, newest = budget - len(first), []
    while rest and (room := room - len(rest[-1]) - 1) >= 0:
        newest.append(rest.pop())
    gap = [f"({len(rest)} more are left out here. {TOOL} can search them.)"] if rest else []
    return "\n".join([first[:budget], *gap, *reversed(newest)])


def _listed(items: Iterable[str]) -> str:
    """Each once, and only the latest if there are many."""
    unique = list(dict.fromkeys(reversed(list(items))))[::-1]
    more = [f"({len(unique) - _LIST} earlier ones are not listed.)"] if len(unique) > _LIST else []
    return "\n".join([*more, *(f"- {it}" for it in unique[-_LIST:])])


def _open_points(stored: Sequence[Stored]) -> list[str]:
    lists = [it for it in stored if _LISTED.search(it.text) and (not it.call or it.call.name == "todo")]
    points = [one_line(point) for point in _OPEN.findall(lists[-1].text)] if lists else []
    calls = [it for it in stored if it.call][-_LATELY:]
    latest = {command: it for it in calls if it.call and (command := command_of(it.call))}
    return points + [
        f"{gaps.subject(it.call)} failed when it last ran (recall {it.id})."
        for it in latest.values()
        if it.failed and it.call
    ]


def _kept_texts(stored: Sequence[Stored], keeping: Keeping) -> str:
    """Instructions, skills, plans and reports: the newest in full while there is room, and the rest by id."""
    latest: dict[str, Stored] = {}
    for it in stored:
        is_kept = keeping.call(it.call) if it.call else it.role == "custom"
        if is_kept and not it.failed and not it.text.startswith(prompts.EARLIER_WORDS):
            key = f"{it.call.name} {it.call.arguments}" if it.call else it.text
            latest.pop(key, None)
            latest[key] = it
    room, texts = _KEPT_TEXTS, []
    for it in list(latest.values())[: -_LIST - 1 : -1]:
        written = (
            [text for text in it.call.arguments.values() if len(str(text)) > _SHORTEST_SHARE]
            if it.call
            else []
        )
        text = "\n".join([*map(str, written), it.text])
        fits = len(text) <= room
        room -= len(text) if fits else 0
        texts.append(f"### {it.title}\n{text if fits else prompts.placeholder('its text', it.id)}")
    return "\n\n".join(reversed(texts))


def summary(stored: Sequence[Stored], older: int, keeping: Keeping, budget: int) -> str:
    """Of a branch whose first `older` messages are being compacted."""
    gone = stored[:older]
    done = [(it.call, it) for it in stored if it.call and not it.failed]
    changed = [path for call, _ in done if (path := path_of(call)) and call.name != "read"]
    read = [path for call, _ in done if (path := path_of(call)) and call.name == "read"]
    commits = [
        f"{found['id']} {found['subject']}"
        for call, it in done
        if "git" in (command_of(call) or "")
        for found in _COMMIT.finditer(it.text)
    ]
    # A bare slash command or a greeting is no goal.
    goal = next((it for it in stored if it.role == "user" and len(it.text.split()) > 2), None)
    written = [
        it for it in stored if it.role == "compactionSummary" and not it.text.startswith(prompts.SUMMARY)
    ]
    replies = [it for it in gone if it.role == "assistant" and it.text.strip()]
    sections = {
        "Goal": _clipped(goal, _TEXT) if goal else "",
        "An earlier summary": _clipped(written[-1], _EARLIER_SUMMARY) if written else "",
        "The user's messages": users_words(gone, budget),
        "Instructions, plans and reports": _kept_texts(gone, keeping),
        "Files changed": _listed(changed),
        "Files only read": _listed(path for path in read if path not in set(changed)),
        "Commits": _listed(commits),
        "Open points": _listed(_open_points(stored)),
        "Your last words before the messages that follow": _clipped(replies[-1], _TEXT) if replies else "",
    }
    return "\n\n".join([prompts.SUMMARY, *(f"## {name}\n{text}" for name, text in sections.items() if text)])
