"""What may be learned from the user's words: the screen, and the checks on a model's proposals."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from pydantic import BaseModel, ValidationError, field_validator

from piplug import PluginError, one_line
from piplug_memory.memories import Change, Memory, Trigger, checked_text, read_trigger
from piplug_memory.words import EMPTY

MOST_CHANGES = 3
_LONGEST_LESSON = 500
_LONGEST_TYPED = 1_200

_PASTED = re.compile(r"(?ms)^\s*(```|~~~).*?(?:^\s*\1|\Z)|^\s*>[^\n]*|<(file|skill)\b.*?</\2>")
_SIGNS = re.compile(
    r"""(?ix)
    \b(?: always | never(?!\ ?mind) | from\ now\ on | in\ (?:the\ )?future | going\ forward | next\ time
      | every\ time | whenever | remember | keep\ in\ mind | note\ that | for\ the\ record | fyi
      | i\ (?:prefer|like|hate|dislike|told\ you|said|already\ said) | i['’]d\ (?:rather|prefer)
      | we\ (?:use|prefer|don['’]?t|do\ not|only|moved|switched|renamed|no\ longer)
      | no\ longer | any\ ?more
      | our\ (?:convention|policy|rule|style) | in\ this\ (?:repo|repository|project|codebase|team)
      | that['’]?s\ (?:wrong|incorrect|outdated) | you\ (?:keep|forgot|shouldn['’]?t|should\ not|must)
      | immer | niemals | ab\ jetzt | toujours | jamais | désormais | siempre | nunca | sempre
      | altijd | nooit | всегда | никогда | запомни )\b
    | (?:^|[.!;,]\s+)(?:please\ )?(?: don['’]?t(?!\ worry) | do\ not | stop\ \w+ing
      | forget\ (?:that|about|what)\ \w )
    | ^(?:no|nope|wrong|actually)[,.!:]\s+\S+\s+\S
    | \buse\b[^.\n]{1,60}(?:,\ not|\ instead|\ rather\ than)\b
    | 记住 | 以后 | 总是 | 不要 | 永远 | 今後 | 必ず | 覚えて | 常に | 항상 | 앞으로 | 기억해
    """
)
_YES = re.compile(r"(?i)(?:yes|yep|yeah|correct|right|exactly|sure|ok(?:ay)?|ja|oui|sí|是|はい)\b")
_OFFER = re.compile(r"(?i)\b(?:always|never|remember|from now on|in (?:the )?future|by default|prefer)\b")
_WORD = re.compile(r"[\u3040-\u9fff\uac00-\ud7a3]|[^\W_\u3040-\u9fff\uac00-\ud7a3]+")
# A rule is put in these words, whoever states it.
_RULE_WORDS = "user prefers project repository repo avoid run write keep make longer future code file work"


class Suggestion(BaseModel, defer_build=True):
    """One change, as a model words it."""

    text: str = ""
    quote: str = ""
    scope: str = ""
    trigger: str = ""
    replaces: list[str] = []

    @field_validator("text", "quote", "scope", "trigger", mode="before")
    @classmethod
    def _null_is_empty(cls, value: Any) -> Any:
        return value or ""

    @field_validator("replaces", mode="before")
    @classmethod
    def _one_is_a_list(cls, value: Any) -> Any:
        return [value] if value and isinstance(value, str) else value or []


class _Reply(BaseModel, defer_build=True):
    changes: list[Suggestion]


@dataclass(frozen=True)
class Said:
    """A message of the user's, without what was pasted into it."""

    words: str
    confirmed: str = ""
    """The model's question, if the message says yes to one."""


@dataclass(frozen=True)
class Lesson:
    change: Change
    quote: str
    is_grounded: bool
    """Whether it says only what the user said. Any other needs the user's yes."""


def own_words(typed: str) -> str:
    """In a long message, only a short first and last paragraph are taken to be typed."""
    text = _PASTED.sub("", typed[:200_000]).strip()
    if len(text) <= _LONGEST_TYPED:
        return text
    paragraphs = re.split(r"\n\s*\n", text)
    return "\n\n".join(it for it in (paragraphs[0], paragraphs[-1]) if len(it) <= _LONGEST_TYPED // 3)


def may_teach(words: str) -> bool:
    """A first look, which needs nothing but the message."""
    return bool(_YES.match(words)) or _states_a_rule(words)


def screened(words: str, reply_before: str) -> Said | None:
    """The message, if it is worth a request."""
    question = reply_before.strip().rpartition("\n\n")[2][-400:]
    confirmed = question if _YES.match(words) and "?" in question else ""
    return Said(words, confirmed) if _states_a_rule(words) or _OFFER.search(confirmed) else None


def suggestions(reply: str) -> list[Suggestion]:
    """From JSON that may be in a fence, or after some thoughts."""
    end = reply.rfind("}") + 1
    for start in re.finditer(r'\{\s*"changes"', reply):
        with suppress(ValidationError):
            return _Reply.model_validate_json(reply[start.start() : end]).changes
    raise PluginError("The model did not answer with the JSON that it was asked for.")


def judged(
    suggested: Sequence[Suggestion],
    said: Sequence[Said],
    related: Mapping[str, Memory],
    outside: str,
    branch: str,
) -> list[Lesson]:
    """`outside` is the text of the session's tool results. What has no quote of the user's is dropped."""
    lessons, replaceable = [], {id: it for id, it in related.items() if it.scope != "shared"}
    for it in suggested[:MOST_CHANGES]:
        quote = " ".join(_words(it.quote))
        origin = next(
            (one for one in said if quote and f" {quote} " in f" {' '.join(_words(one.words))} "), None
        )
        if not origin:
            continue
        old = tuple(replaceable.pop(id) for name in it.replaces if (id := name.strip("[] ")) in replaceable)
        spoken = f"{origin.words} {origin.confirmed}"
        # A memory is taken away unasked only if the user spoke of its subject.
        on_subject = all(_stems(memory.text) & _stems(spoken) - _stems(_RULE_WORDS) for memory in old)
        if not it.text.strip():
            lessons += [Lesson(Change(old), it.quote, on_subject)] if old else []
            continue
        with suppress(PluginError):
            personal = it.scope.strip().lower() == "user"
            text = one_line(checked_text(it.text, _LONGEST_LESSON))
            new = Memory(
                text,
                "user" if personal else "project",
                "learned",
                _triggers(it.trigger),
                pinned=any(memory.pinned for memory in old),
                branch="" if personal else branch,
            )
            known = " ".join([spoken, *(memory.text for memory in old if not memory.is_note)])
            lessons.append(
                Lesson(Change(old, new), it.quote, on_subject and is_grounded(text, known, outside))
            )
    return lessons


def is_grounded(text: str, spoken: str, outside: str) -> bool:
    """Whether `text` adds to the user's words at most a few plain ones, none of them from a tool's result."""
    stems = _stems(text)
    added = stems - _stems(f"{spoken} {_RULE_WORDS}")
    literals = [it.strip("`'\"()[].,;:!?") for it in text.split()]
    if any(
        re.search(r"[/\\|$=@<>]|^-|\w[.:_]\w|\d", it) and it.lower() not in spoken.lower() for it in literals
    ):
        return False
    return len(added) <= len(stems) // 3 and not (added and added & _stems(outside))


def replies_before(messages: Iterable[tuple[bool, str]]) -> dict[str, str]:
    """From `(is_user, text)` pairs: for each of the user's texts, the reply that it answers."""
    return {
        text: before for (by_user, before), (is_user, text) in pairwise(messages) if is_user and not by_user
    }


def _states_a_rule(words: str) -> bool:
    sentences = re.split(r"(?<=[.!?])\s+|\n", words)
    stated = [it for it in sentences if not it.endswith("?") or re.match(r"(?i)(?:can|could|would) you", it)]
    return bool(_SIGNS.search(" ".join(stated)) or any(_SIGNS.search(it) for it in stated))


def _triggers(written: str) -> tuple[Trigger, ...]:
    with suppress(PluginError):
        return (read_trigger(written),)
    return ()


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _stems(text: str) -> set[str]:
    return {re.sub(r"(?<=\w{3})(?:ing|ed|es|e|s)$", "", it)[:7] for it in set(_words(text)) - EMPTY}
