"""Which memories the model gets, and in what words. Each has a budget in characters."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from piplug import one_line
from piplug_memory import prompts
from piplug_memory.memories import Memory

if TYPE_CHECKING:
    from piplug_memory.finding import Match

INDEX_BUDGET = 2_300
PROMPT_BUDGET = 1_200
TRIGGER_BUDGET = 6_000
SEARCH_BUDGET = 6_000
IN_INDEX, IN_PROMPT, IN_FULL = 200, 500, 2_000
"""How many characters of one memory's text each place shows."""
MOST_WITH_PROMPT = 5
NEWEST = 5

_LINE = re.compile(r"(?m)^- \[([^\]\s]+)\] .*$")

Given = Mapping[str, str]
"""By id, the last line that the model got of a memory."""


@dataclass(frozen=True)
class Wording:
    branch: str
    """The branch that is checked out."""

    def line(self, memory: Memory, limit: int) -> str:
        """One line, so that a memory's text cannot pose as another memory or close the prompt's section."""
        from piplug.likely_secrets import mask_secrets

        text = one_line(mask_secrets(memory.text)).replace("</plugin-", "<\u200b/plugin-")
        labels = ["note" if memory.is_note else "user"]
        labels += ["shared by the project"] * (memory.scope == "shared")
        labels += [f"for {kind} {pattern}" for kind, pattern in memory.triggers[:3]]
        labels += [f"from branch {memory.branch}"] * (memory.branch not in ("", self.branch))
        shown = text if len(text) <= limit else f"{text[:limit]}… (search its id for the rest)"
        return f"- [{memory.id}] ({', '.join(labels)}) {shown}"

    def index(self, memories: Sequence[Memory]) -> str:
        """The newest few, then the pinned, then the user's own, then notes; the newest first in each."""
        plain = [it for it in memories if not it.triggers]
        rest = sorted(plain[NEWEST:], key=lambda it: (not it.pinned, it.is_note, it.scope != "user"))
        lines = fitting((self.line(it, IN_INDEX) for it in (plain[:NEWEST] + rest)[:100]), INDEX_BUDGET)
        return prompts.index(lines, len(memories) - len(lines))

    def unseen(self, memories: Iterable[Memory], given: Given, limit: int) -> list[str]:
        """The lines of those that the model does not have, or has only the start of."""
        lines = {it.id: (self.line(it, limit), self.line(it, IN_FULL)) for it in memories}
        return [forms[0] for id, forms in lines.items() if given.get(id) not in forms]

    def corrections(self, memories: Mapping[str, Memory], given: Given) -> list[str]:
        """For what the model was given and has changed since. The old lines stay, as the cache needs."""
        lines = []
        for id, line in given.items():
            if id not in memories:
                lines.append(f"- [{id}] {prompts.FORGOTTEN}")
            elif all(line != self.line(memories[id], limit) for limit in (IN_INDEX, IN_PROMPT, IN_FULL)):
                lines.append(self.line(memories[id], IN_PROMPT))
        return [it for it in lines if it not in given.values()]


def for_prompt(found: Sequence[tuple[Memory, "Match[str]"]]) -> list[Memory]:
    """The convincing matches that are not far behind the best."""
    good = [(memory, match) for memory, match in found if match.is_convincing and not memory.triggers]
    return [
        memory for memory, match in good[:MOST_WITH_PROMPT] if match.strength >= 0.6 * good[0][1].strength
    ]


def fitting(lines: Iterable[str], budget: int) -> list[str]:
    """Those that fit, in order, measured as a request spells them."""
    kept = []
    for line in dict.fromkeys(lines):
        if (size := len(json.dumps(line, ensure_ascii=False))) <= budget:
            kept.append(line)
            budget -= size
    return kept


def lines_in(text: str) -> dict[str, str]:
    return {found[1]: found[0] for found in _LINE.finditer(text)}
