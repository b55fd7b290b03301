"""Delegation beside @tintinweb/pi-subagents: `uv run benchmarks/delegation.py`."""

import json
import os
import re
import statistics
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import psutil
from measuring import Verdicts, interleave
from peers import add_peers

from piplug.testing import APIS, Answer, Api, Call, PiHome, Reply, Request, Rpc

PEER = "@tintinweb/pi-subagents"
# The user's own extension, which has to bind the children. It also notes when Pi had the first call.
GATE = """
    export default (pi) => {
      let first;
      pi.on("tool_call", ({ input }) => {
        first ??= performance.timeOrigin + performance.now();
        return input.command === "sudo" ? { block: true } : undefined;
      });
      pi.on("session_start", () => void (first = undefined));
      pi.registerCommand("called", { handler: async (_, { ui }) => ui.notify(`${first}`) });
    };
"""
Delegate = Callable[[int], Call]


class Launch(NamedTuple):
    from_call: float
    from_reply: float
    """Also counts the time that Pi takes to read the reply, which no extension changes."""


def ours(number: int) -> Call:
    return Call("agent", action="delegate", name=f"w{number}", prompt=f"TASK {number}")


def theirs(number: int) -> Call:
    return Call("Agent", subagent_type="general-purpose", description="A task", prompt=f"TASK {number}")


def is_child(request: Request) -> bool:
    return any("TASK" in it.text for it in request.messages[:1])


def reports(request: Request) -> int:
    return sum(it.text.count("Done.") for it in request.messages)


@contextmanager
def home_for(delegate: Delegate) -> Iterator[PiHome]:
    with PiHome(link=delegate is ours) as home:
        home.extension("gate.js", GATE)
        if delegate is ours:
            home.only("agent-teams")
            home.settings({"agent-teams": {"maxWorkers": 64}})
        else:
            add_peers(home, PEER)
        yield home


def settled(home: PiHome) -> Rpc:
    """A Pi that has started and had one exchange, as it has before anyone delegates."""
    home.model.default = "OK."
    rpc = home.rpc()
    rpc.prompt("hello")
    time.sleep(1)
    return rpc


def launch(
    home: PiHome, rpc: Rpc, delegate: Delegate, count: int, reply: Callable[[Request], Answer]
) -> Launch:
    """Until the last child's first request."""
    arrivals: list[float] = []
    called: list[float] = []

    def answer(request: Request) -> Answer:
        if is_child(request):
            arrivals.append(request.time)
            return reply(request)
        if called:
            return "OK."
        called.append(time.perf_counter())
        return [delegate(number) for number in range(count)]

    home.model.default = answer
    rpc.prompt("go")
    rpc.wait_until(lambda: len(arrivals) >= count)
    rpc.prompt("/called")
    last = max(arrivals) + time.time() - time.perf_counter()
    return Launch(last * 1000 - float(rpc.notices[-1]), (max(arrivals) - called[0]) * 1000)


def speed(verdicts: Verdicts) -> None:
    whole: defaultdict[tuple[Delegate, int, bool], list[float]] = defaultdict(list)

    def once(home: PiHome, running: Rpc | None, delegate: Delegate, count: int) -> float:
        rpc, release = running or settled(home), threading.Event()
        taken = launch(home, rpc, delegate, count, lambda _: Reply("Done.", hold=release))
        release.set()
        if delegate is ours:  # until the leader has read the reports, a new session asks first
            rpc.wait_until(lambda: reports(home.model.requests[-1]) >= count)
        time.sleep(0.5)
        rpc.wait_settled()
        if running:
            rpc.send("new_session")
            time.sleep(0.2)
        else:
            rpc.close()
        whole[delegate, count, running is None].append(taken.from_reply)
        return taken.from_call

    with home_for(ours) as own, home_for(theirs) as peer:
        for kind, rounds in ("first in a process", 15), ("later", 15):
            sides = {"piplug": (own, ours), "peer": (peer, theirs)}
            cases: dict[str, Callable[[], float]] = {}
            for side, (home, delegate) in sides.items():
                running = settled(home) if kind == "later" else None
                cases |= {f"{side} {it}": partial(once, home, running, delegate, it) for it in (1, 8)}
            times = interleave(cases, rounds, warm_up=1)
            for count in 1, 8:
                theirs_ms, what = times[f"peer {count}"], f"{count} started, {kind}"
                verdicts.show(f"{what}, {PEER}", theirs_ms, "ms")
                verdicts.show(
                    f"{what}, piplug", times[f"piplug {count}"], "ms", at_most=round(theirs_ms / 2, 1)
                )
                for side, (_, delegate) in sides.items():
                    median = statistics.median(whole[delegate, count, kind != "later"][1:])
                    verdicts.show(f"  counted from the model's reply, {side}", median, "ms")


def crowd(verdicts: Verdicts) -> None:
    def megabytes() -> float:
        pi = psutil.Process(rpc.pid)
        return float(sum(it.memory_info().rss for it in [pi, *pi.children(recursive=True)]) / 1e6)

    def results() -> list[str]:
        return re.findall(r"DONE \d+", "\n".join(it.text for it in home.model.requests[-1].messages))

    def reply(request: Request) -> Answer:
        return Reply(f"DONE {request.messages[0].text.split()[-1]}", hold=release)

    with home_for(ours) as home:
        rpc, release = settled(home), threading.Event()
        before = megabytes()
        verdicts.show("64 started", launch(home, rpc, ours, 64, reply).from_call, "ms")
        time.sleep(0.5)
        verdicts.show("64 workers at once add", megabytes() - before, "MB", at_most=64)
        asked, began = len(home.model.requests), time.perf_counter()
        release.set()
        rpc.wait_until(lambda: len(set(results())) == 64)
        verdicts.show("64 results reach the leader", (home.model.requests[-1].time - began) * 1000, "ms")
        time.sleep(0.5)
        verdicts.show("results that came twice", len(results()) - 64, "", at_most=0)
        verdicts.show("leader requests that they took", len(home.model.requests) - asked, "")


def requests(verdicts: Verdicts, api: Api) -> None:
    def cached(request: Request) -> str:
        """In the order in which providers cache it."""
        return json.dumps(
            [request.body["tools"], request.system, [[it.role, it.text] for it in request.messages]]
        )

    with PiHome() as home:
        home.use_api(api)
        home.only()
        home.run("-p", "hello")
        home.only("agent-teams")
        home.model.script(Call("agent", action="delegate", name="scout", prompt="TASK", fork=True))
        home.run("-p", "hello")
        without, leader, *later = home.model.requests
    fork = next(it for it in later if "You are scout." in it.messages[-1].text)
    verdicts.show(f"added to a request, {api}", len(leader.raw) - len(without.raw), "chars", at_most=3_400)
    shared = len(os.path.commonprefix([cached(leader), cached(fork)]))  # noqa: RUF071
    verdicts.show(f"not repeated by a fork, {api}", 100 - 100 * shared / len(cached(leader)), "%", at_most=1)


def without_a_team(verdicts: Verdicts) -> None:
    def run(home: PiHome) -> float:
        began = time.perf_counter()
        home.run("-p", "hello").check_returncode()
        return (time.perf_counter() - began) * 1000

    with PiHome() as bare, PiHome() as home:
        bare.only("continue")
        home.only("continue", "agent-teams")
        times = interleave({"without": partial(run, bare), "with": partial(run, home)}, rounds=9)
    verdicts.show("added to pi -p, with no team", times["with"] - times["without"], "ms", at_most=50)


def main() -> int:
    verdicts = Verdicts()
    for api in APIS:
        requests(verdicts, api)
    without_a_team(verdicts)
    crowd(verdicts)
    speed(verdicts)
    return verdicts.exit_code


if __name__ == "__main__":
    sys.exit(main())
