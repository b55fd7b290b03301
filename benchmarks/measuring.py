"""What the benchmarks share: interleaved rounds, medians, and a verdict against each target."""

import json
import random
import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from piplug.testing import PiHome

EMPTY_EXTENSION = "export default function () {}\n"
LIKE_THE_SET = ["agent-teams", "btw", "plan-mode"]
FIRST_EIGHT = [*LIKE_THE_SET, "continue", "kagi", "keyboard", "recap", "vision"]


def interleave(cases: Mapping[str, Callable[[], float]], rounds: int, warm_up: int = 2) -> dict[str, float]:
    """Each case's median. Every round runs all of them in a new order, so drift hits them alike."""
    order = random.Random(0)
    samples: dict[str, list[float]] = {name: [] for name in cases}
    for _ in range(warm_up + rounds):
        for name in order.sample(list(cases), len(cases)):
            samples[name].append(cases[name]())
    return {name: statistics.median(values[warm_up:]) for name, values in samples.items()}


def repeated_session(home: PiHome, times: int) -> str:
    """A session file that repeats the tool call which `home.model` has been scripted to make.

    The word NUMBER in it counts the repeats.
    """
    rpc = home.rpc()
    rpc.prompt("go")
    header, *entries = map(json.loads, rpc.session_file.read_text(encoding="utf-8").splitlines())
    rpc.close()
    *entries, call, result, reply = [entry for entry in entries if entry["type"] != "custom"]
    pair, call_id = json.dumps([call, result]), result["message"]["toolCallId"]
    for number in range(times):
        entries += json.loads(pair.replace("NUMBER", str(number)).replace(call_id, f"old{number}"))
    entries.append(reply)
    for number, entry in enumerate(entries):
        entry.update(id=f"{number:08}", parentId=f"{number - 1:08}" if number else None)
    return "".join(f"{json.dumps(entry)}\n" for entry in [header, *entries])


@dataclass
class Verdicts:
    missed: list[str] = field(default_factory=list)

    def show(self, what: str, value: float, unit: str, at_most: float | None = None) -> None:
        verdict = "" if at_most is None else f"{'met' if value <= at_most else 'MISSED'}: at most {at_most:g}"
        print(f"{what:<58} {value:>10.{3 if abs(value) < 10 else 0}f} {unit:<6} {verdict}", flush=True)
        if at_most is not None and value > at_most:
            self.missed.append(what)

    @property
    def exit_code(self) -> int:
        return 1 if self.missed else 0
