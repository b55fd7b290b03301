"""Background jobs beside pi-unified-exec and pi-processes: `uv run benchmarks/jobs.py [--quick]`.

It measures what each adds to a request, what a day's commonest use costs, the time from a job's end to the
model's request, and what 32 jobs with one flood do to typing and to the host's memory.
"""

import json
import os
import re
import shlex
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field

import psutil
from measuring import Verdicts, interleave

from piplug._install.pi import PACKAGE, PINNED, provision
from piplug.testing import Answer, Call, PiHome, Request, Rpc, Terminal

QUICK = "--quick" in sys.argv
BUILD_SECONDS, ROUNDS, KEYS = (3, 5, 30) if QUICK else (60, 30, 100)
PEERS = {"pi-unified-exec": "0.11.0", "@aliou/pi-processes": "0.12.0"}
PROMPT = "Start the server, wait until it is ready, run the build, and report."
SERVER = f"sleep 0.5; exec {shlex.quote(sys.executable)} -u -m http.server --bind 127.0.0.1 0"
BUILD = f"for n in $(seq 60); do echo compiled src/module$n.ts; sleep {BUILD_SECONDS / 60}; done; echo built"
REPORT = "The server is up, and the build has passed."
Step = Answer | Callable[[Request], Answer]


def wait_for_session(request: Request) -> Call:
    id = re.findall(r"session_id\D+(\d+)", request.messages[-1].text)[0]
    return Call("write_stdin", session_id=int(id), yield_time_ms=290_000)


# For each, the fewest requests with one call in a reply, no polling, and the build in the background.
SCRIPTS: dict[str, list[Step]] = {
    "jobs": [
        Call("job", action="start", name="server", command="./serve", ready="Serving"),
        Call("job", action="start", name="build", command="./build"),
        "Waiting.",
    ],
    "pi-unified-exec": [
        Call("exec_command", cmd="./serve", yield_time_ms=3000),
        Call("exec_command", cmd="./build", yield_time_ms=250),
        wait_for_session,
    ],
    "@aliou/pi-processes": [
        Call(
            "process",
            action="start",
            name="server",
            command="./serve",
            notify={"logMatches": [{"pattern": "Serving"}]},
        ),
        "Waiting.",
        Call("process", action="start", name="build", command="./build"),
        "Waiting.",
    ],
}
WAKING: dict[str, Callable[[str], Call]] = {
    "jobs": lambda command: Call("job", action="start", command=command),
    "pi-unified-exec": lambda command: Call("exec_command", cmd=command, yield_time_ms=250, on_exit="wake"),
    "@aliou/pi-processes": lambda command: Call("process", action="start", name="job", command=command),
}


def size(request: Request) -> int:
    return len(json.dumps(request.body, separators=(",", ":"), ensure_ascii=False))


@dataclass
class Contender:
    name: str
    home: PiHome
    rpc: Rpc = field(init=False)

    def __post_init__(self) -> None:
        if self.name in PEERS:
            packages = [f"{name}@{version}" for name, version in {PACKAGE: PINNED, **PEERS}.items()]
            _, modules = provision(f"job-peers-{PINNED}-{'-'.join(PEERS.values())}", packages, "the peers")
            self.home.settings({"packages": [str(modules / self.name)]})
        else:
            self.home.only(self.name)
        for name, script in {"serve": SERVER, "build": BUILD}.items():
            (self.home.project / name).write_text(f"#!/bin/sh\n{script}\n")
            (self.home.project / name).chmod(0o755)
        os.mkfifo(self.home.project / "gate")
        self.rpc = self.home.rpc(driver=False)

    def serve_and_build(self) -> list[int]:
        model, script = self.home.model, [*SCRIPTS[self.name], REPORT]
        model.script(*script)
        self.rpc.prompt(PROMPT, wait=False)
        requests = model.wait_for_requests(len(script), timeout=BUILD_SECONDS + 60)
        if any(it.is_error for it in self.rpc.tool_results):
            raise SystemExit(f"A call of {self.name} failed: {self.rpc.tool_results}")
        return list(map(size, requests))

    def end_to_request(self) -> float:
        model = self.home.model
        time.sleep(0.3)
        model.requests.clear()
        model.script(WAKING[self.name]("read line <gate; echo built"), "Waiting.", "Done.")
        self.rpc.prompt("build", wait=False)
        model.wait_for_requests(2)
        time.sleep(0.5)  # Pi is idle
        with (self.home.project / "gate").open("w") as gate:
            ended = time.perf_counter()
            gate.write("\n")
        return (model.wait_for_requests(3)[2].time - ended) * 1000


def compare(verdicts: Verdicts) -> None:
    with ExitStack() as stack:
        bare = stack.enter_context(PiHome(link=False))
        bare.run("-p", PROMPT)
        everyone = [
            Contender(it, stack.enter_context(PiHome(link=it not in PEERS))) for it in (*PEERS, "jobs")
        ]
        costs = {it.name: it.serve_and_build() for it in everyone}
        times = interleave({it.name: it.end_to_request for it in everyone}, ROUNDS)
    for name, sizes in costs.items():
        is_ours, added = name not in PEERS, sizes[0] - size(bare.model.requests[0])
        half = min(sum(costs[it]) for it in PEERS) / 2
        verdicts.show(f"{name}, added to a request", added, "chars", 1_400 if is_ours else None)
        verdicts.show(
            f"{name}, serve and build, {len(sizes)} requests", sum(sizes), "chars", half if is_ours else None
        )
        fastest = round(min(times[it] for it in PEERS), 2)
        verdicts.show(f"{name}, end to request", times[name], "ms", fastest if is_ours else None)


def key_time(terminal: Terminal) -> float:
    """The median, from a key to the frame that shows it."""
    times = []
    for number in range(KEYS):
        wanted = "" if number % 2 else "x"
        time.sleep(0.025)  # Pi draws at most one frame in 16 ms
        began = time.perf_counter()
        terminal.press("x" if wanted else "backspace")
        terminal.wait_for(lambda: terminal.editor == wanted)  # noqa: B023 (it runs at once)
        times.append((time.perf_counter() - began) * 1000)
    return statistics.median(times)


def crowd(verdicts: Verdicts) -> None:
    with PiHome() as pi:
        pi.only("jobs")
        terminal = pi.terminal()
        terminal.submit("/jobs")
        terminal.wait_for("There are no jobs")
        host = next(it for it in psutil.Process(terminal.pid).children() if "piplug._host" in it.cmdline())
        verdicts.show("a key, with no job", key_time(terminal), "ms")
        before = host.memory_info().rss
        commands = [*["while sleep 1; do date; done"] * 31, "yes"]
        pi.model.script([Call("job", action="start", command=it) for it in commands], "All started.")
        terminal.submit("go")
        terminal.wait_for("All started.", timeout=120)
        verdicts.show("a key, with 32 jobs, one of them yes", key_time(terminal), "ms", 16)
        verdicts.show("the host's growth", (host.memory_info().rss - before) / 1e6, "MB", 20)
        (supervisor,) = host.children()
        own = [it.memory_full_info().uss for it in supervisor.children()]
        verdicts.show("the supervisor's memory", supervisor.memory_info().rss / 1e6, "MB")
        verdicts.show("a keeper's own memory", statistics.median(own) / 1e6, "MB")
        verdicts.show("the supervisor's share of a core", supervisor.cpu_percent(0.5), "%")


def main() -> int:
    verdicts = Verdicts()
    compare(verdicts)
    crowd(verdicts)
    return verdicts.exit_code


if __name__ == "__main__":
    sys.exit(main())
