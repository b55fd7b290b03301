"""What the leader reads about roles: a list of bounded size, and a search for the rest."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches

from piplug import one_line
from piplug_agent_teams.definitions import BUILT_IN_SOURCE, Definition

BUDGET = 4_000
"""Characters of the list in the system prompt."""
SEARCH = 'agent(action="roles", query="…")'

_HEAD = "The user's roles for the agent tool. When a task fits one, pass it as `role`, before a built-in one."
_WIDTHS = (400, 200, 120, 80, 50)
_FOUND = 12
_EXAMPLES = re.compile(r"(?is)(?:\bexamples?\W*)?<example.*")


def purpose(role: Definition) -> str:
    """Claude Code's descriptions end in long examples, with their line breaks spelled out."""
    text = (role.description or role.prompt or "")[:2_000].replace("\\n", " ")
    return one_line(_EXAMPLES.sub("", text))


def _line(name: str, text: str, width: int) -> str:
    if len(text) > width:
        text = f"{text[:width].rsplit(' ', 1)[0]}…"
    return f"- {name}: {text}" if text else f"- {name}"


def overview(roles: Sequence[Definition], untrusted: int = 0) -> str:
    """As much about each as fits. Past that the first keep a description, and the next only their names."""
    own = {it.name: purpose(it) for it in roles if it.source != BUILT_IN_SOURCE and it.advertised}
    # Nothing that an untrusted project wrote is shown, not even a name.
    ending = [f"The project has {untrusted} role(s) of its own. To see them, call {SEARCH}."] * bool(
        untrusted
    )
    if not own:
        return "".join(ending)
    for width in _WIDTHS:
        text = "\n".join([_HEAD, *(_line(*it, width) for it in own.items()), *ending])
        if len(text) <= BUDGET:
            return text
    ending.insert(0, f"There are {len(own)} in all. To find the best one for a task, call {SEARCH}.")
    room = BUDGET - len("\n".join([_HEAD, "Also: ", "", *ending]))
    described = _fitting([_line(*it, _WIDTHS[-2]) for it in own.items()], room // 2, 1)
    named = _fitting([*own][len(described) :], room - len("\n".join(described)), 2)
    return "\n".join([_HEAD, *described, f"Also: {', '.join(named)}", *ending])


def _fitting(texts: Sequence[str], room: int, gap: int) -> list[str]:
    kept = []
    for text in texts:
        if (room := room - len(text) - gap) < 0:
            break
        kept.append(text)
    return kept


def _stems(text: str) -> set[str]:
    """Roughly, so that `review` finds `reviewer` and `tests` finds `testing`."""
    words = re.findall(r"[^\W_]+[+#]*", text.casefold())
    return {re.sub(r"(?<=\w{3})(?:ing|ers?|ors?|ed|es|e|s|y)$", "", it)[:6] for it in words}


def ranked(roles: Sequence[Definition], query: str) -> list[Definition]:
    """Those that share a word with the query. A rare word counts most, and one in the name thrice."""
    wanted = _stems(query[:1_000])
    names = [_stems(" ".join([it.name, *it.aliases])) & wanted for it in roles]
    hits = [name | (_stems(purpose(it)) & wanted) for it, name in zip(roles, names, strict=True)]
    counts = Counter(word for it in hits for word in it)
    scores = [
        sum(math.log(1 + len(roles) / counts[word]) * (3 if word in name else 1) for word in sorted(hit))
        for name, hit in zip(names, hits, strict=True)
    ]
    return [role for score, role in sorted(zip(scores, roles, strict=True), key=lambda it: -it[0]) if score]


def search(roles: Sequence[Definition], query: str | None) -> str:
    found = ranked(roles, query) if query else roles
    lines = [f"Roles: {len(found)} of {len(roles)} match." if query else f"Roles: {len(roles)}."]
    lines += [_line(it.name, purpose(it), _WIDTHS[0]) for it in found[:_FOUND]]
    if not found:
        lines.append("Try other words, or delegate with no role, which gives the worker your tools.")
    elif len(found) > _FOUND:
        lines.append(f"These are the first {_FOUND}. For others, call {SEARCH}.")
    return "\n".join(lines)


def instead_of(name: str, roles: Sequence[Definition], untrusted: int = 0) -> str:
    """What to try in place of a role that does not exist."""
    names = [it.name for it in roles]
    if len(names) <= 2 * _FOUND and not untrusted:
        return f"There are: {', '.join(names)}."
    near = [*get_close_matches(name, names, 3), *(it.name for it in ranked(roles, name)[:5])]
    advice = f"The nearest are: {', '.join(dict.fromkeys(near))}. " if near else ""
    return f"{advice}To search all roles, call {SEARCH}."
