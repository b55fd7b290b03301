"""What folders of roles cost: the time to the first request, its size, and a search."""

import time
from contextlib import ExitStack
from functools import partial

from measuring import Verdicts, interleave

from piplug.testing import Call, PiHome

ROUNDS = 7
COUNTS = (0, 20, 200, 2_000)
ROLE = """\
---
name: expert-{0}
description: >-
  Use this agent for work of kind {0}. {1}
tools: Read, Grep, Bash(git diff:*)
model: sonnet
---
{2}
"""


def home_with(stack: ExitStack, count: int) -> PiHome:
    home = stack.enter_context(PiHome())
    home.only("agent-teams")
    for number in range(count):
        path = home.home / f".claude/agents/group-{number % 20}/expert-{number}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(ROLE.format(number, "It knows the field. " * 25, "Be thorough.\n" * 400))
    return home


def first_request(home: PiHome) -> float:
    """In print mode, where nothing hides the start of Python."""
    home.model.requests.clear()
    start = time.perf_counter()
    home.run("-p", "hello")
    return (home.model.requests[0].time - start) * 1000


def search(home: PiHome) -> float:
    home.model.requests.clear()
    home.model.script(Call("agent", action="roles", query="work of kind 17"), "Found.")
    home.run("-p", "search")
    asked, answered = home.model.requests
    return (answered.time - asked.time) * 1000


def main() -> int:
    verdicts = Verdicts()
    with ExitStack() as stack:
        homes = {f"{count:,} roles": home_with(stack, count) for count in COUNTS}
        took = interleave({name: partial(first_request, it) for name, it in homes.items()}, ROUNDS, warm_up=1)
        sizes = {name: len(it.model.requests[0].system) for name, it in homes.items()}
        for name, home in homes.items():
            verdicts.show(f"to the first request of pi -p, {name}", took[name], "ms")
            added = sizes[name] - sizes["0 roles"]
            verdicts.show(f"added to the system prompt, {name}", added, "chars", at_most=4_100)
            verdicts.show(f"a search, {name}", search(home), "ms")
    return verdicts.exit_code


if __name__ == "__main__":
    raise SystemExit(main())
