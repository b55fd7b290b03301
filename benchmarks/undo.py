"""How long undo makes a call wait, in the lived-in repository, with a model that thinks for a moment."""

import statistics
from collections.abc import Callable
from itertools import pairwise

from measuring import Verdicts, interleave

from piplug.testing import Call, PiHome, Reply

CALLS = 20
KINDS: dict[str, Callable[[int], Call]] = {
    "read": lambda _: Call("read", path="README.md"),
    "a command that only reads": lambda _: Call("bash", command="git status --short"),
    "write": lambda number: Call("write", path="a.txt", content=str(number)),
    "a command that writes": lambda number: Call("bash", command=f"echo {number} > a.txt"),
}


def call_time(kind: str, plugins: list[str]) -> float:
    with PiHome() as pi:
        pi.only(*plugins)
        pi.lived_in()
        pi.model.script(*(Reply("…", calls=[KINDS[kind](it)], delay=0.05) for it in range(CALLS)), "Done.")
        pi.rpc(driver=False).prompt("go")
        return statistics.median(b.time - a.time for a, b in pairwise(pi.model.requests)) * 1000


def main() -> int:
    verdicts = Verdicts()
    for kind in KINDS:
        cases = {"on": lambda: call_time(kind, ["undo"]), "off": lambda: call_time(kind, [])}  # noqa: B023
        took = interleave(cases, rounds=3, warm_up=0)
        verdicts.show(f"added to {kind}", took["on"] - took["off"], "ms")
    return verdicts.exit_code


if __name__ == "__main__":
    raise SystemExit(main())
