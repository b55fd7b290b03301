"""What watchdog adds to a long stream and, given a recorded session, how many alarms it raises there.

    uv run python benchmarks/watchdog.py [SESSION]

SESSION is as for `guard_replay.py`, with each call's `result`. None of its commands is run.
"""

import json
import random
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from measuring import Verdicts, interleave
from runs import ALONE, EVERY, contender, over_rpc, sample

from piplug.events import RepeatedCall
from piplug.messages import TextPart
from piplug.testing import Reply
from piplug_watchdog.calls import LONGEST_CYCLE
from piplug_watchdog.loops import Watch


def alarms(session: Path) -> int:
    """The worst case: no call is taken to have waited, and the user's messages reset nothing."""
    watch, count = Watch(), 0
    calls: list[object] = []
    for number, line in enumerate(filter(str.strip, session.read_text(encoding="utf-8").splitlines()), 1):
        row = json.loads(line)
        text = row.get("reply", "")
        count += sum(bool(watch.read(number, "text", text[at : at + 200])) for at in range(0, len(text), 200))
        for call in row.get("calls", []):
            same = call["tool"], call["arguments"], call.get("result")
            repeats = [back for back, it in enumerate(reversed(calls[-LONGEST_CYCLE:]), 1) if it == same]
            calls.append(same)
            event = RepeatedCall(
                tool_name=call["tool"],
                tool_call_id="",
                args=call["arguments"],
                content=[TextPart(text=str(call.get("result")))],
                is_error=False,
                duration_ms=0,
                number=len(calls),
                repeats=repeats,
            )
            count += bool(watch.saw(event))
    return count


def main() -> int:
    verdicts = Verdicts()
    if sys.argv[1:]:
        verdicts.show("alarms in the recorded session", alarms(Path(sys.argv[1])), "", 0)
    words = random.Random(0).choices(
        ["the", "lamp", "dims", "at", "dawn", "and", "we", "test", "it."], k=130_000
    )
    replies = [Reply(" ".join(words)[:500_000], chunk=5)]
    with ExitStack() as stack:
        homes = {name: stack.enter_context(contender(name, 0)) for name in (ALONE, EVERY)}
        homes[EVERY][0].only("watchdog")
        took = interleave({name: partial(sample, over_rpc, *it, replies) for name, it in homes.items()}, 7, 1)
    verdicts.show("100,000 tokens over RPC, Pi alone", took[ALONE], "ms")
    verdicts.show("  with watchdog", took[EVERY] / took[ALONE], "×", 1.05)
    return verdicts.exit_code


if __name__ == "__main__":
    raise SystemExit(main())
