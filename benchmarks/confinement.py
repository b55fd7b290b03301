"""What the read-only policy adds to a shell command in a real Pi: `uv run benchmarks/confinement.py`."""

import os
import statistics
import sys
from itertools import pairwise

from rich.console import Console
from rich.table import Table

from piplug._install.cache import cache_dir
from piplug.testing import Call, PiHome

TARGET_MS = 15
ROUNDS, CALLS = 20, 10
MECHANISMS = ["seatbelt" if sys.platform == "darwin" else "bubblewrap", "landlock", "allowlist"]

PLUGIN = '''
from piplug import Plugin, Session
from piplug.readonly import ReadOnly

plugin = Plugin("confine")
policy = ReadOnly(plugin)

@plugin.command
async def confine(pi: Session, args: str) -> None:
    """Switch the policy."""
    await policy.switch(pi, args == "on")
    await pi.ui.notify((await policy.mechanism(pi)).name)
'''


def measure(mechanism: str) -> tuple[float, float] | None:
    """Median milliseconds from one model request to the next across a `bash` call, policy off and on."""
    with PiHome() as pi:
        # The tests install bubblewrap here on a machine that has none.
        pi.env["PATH"] += f"{os.pathsep}{cache_dir() / 'bubblewrap' / 'bin'}"
        pi.only()
        pi.extension("confine.py", PLUGIN)
        pi.settings({"read-only": {"mechanism": mechanism}})
        rpc = pi.rpc()
        times: dict[str, list[float]] = {"off": [], "on": []}
        for state in [*times] * ROUNDS:
            rpc.send("new_session")
            rpc.prompt(f"/confine {state}")
            if rpc.notices[-1] != mechanism:
                return None
            pi.model.script(*(Call("bash", command="echo hello") for _ in range(CALLS)), "Done.")
            rpc.prompt("go")
            assert rpc.tool_results[-1].text == "hello\n"
            requests = pi.model.requests[-CALLS - 1 :]
            times[state] += [(after.time - before.time) * 1000 for before, after in pairwise(requests)]
    return statistics.median(times["off"]), statistics.median(times["on"])


def main() -> int:
    table = Table("mechanism", "plain, ms", "confined, ms", f"added, ms (target {TARGET_MS})")
    missed = False
    for mechanism in MECHANISMS:
        if medians := measure(mechanism):
            plain, confined = medians
            missed |= confined - plain > TARGET_MS
            table.add_row(mechanism, f"{plain:.1f}", f"{confined:.1f}", f"{confined - plain:.1f}")
        else:
            table.add_row(mechanism, "", "", "does not work here")
    Console().print(table)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
