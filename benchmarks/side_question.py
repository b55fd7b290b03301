"""`/btw` beside pi-btw, on sessions from two lines to 2 MB: `uv run benchmarks/side_question.py`.

With `--sizes`, it asks once and times nothing, so a busy machine gives the same figures.
"""

import json
import os
import statistics
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial

from measuring import Verdicts, interleave
from peers import add_peers

from piplug.testing import PiHome, Reply, Request, Rpc

SIZES_ONLY = "--sizes" in sys.argv
ROUNDS = 30
STARTS = 7
QUESTION = "what does the parser do with tabs?"


def as_cached(request: Request) -> str:
    """In the order in which a provider reads it: the tools, then the system prompt and the messages."""
    return json.dumps([request.body.get("tools"), request.body["messages"]])[:-2]


@dataclass
class Contender:
    home: PiHome
    clear: str
    follow_up: str
    turns: int
    words: int
    rpc: Rpc = field(init=False)
    main: str = field(init=False)
    uncached: list[int] = field(default_factory=list)
    repeated: list[float] = field(default_factory=list)

    def start(self) -> None:
        """A new Pi, in which the conversation has just been held."""
        self.rpc = self.home.rpc(driver=False)
        for _ in range(self.turns):
            self.home.model.script("word " * self.words)
            self.rpc.prompt("word " * self.words)
        for prompt in "write a parser", "test it":
            self.rpc.prompt(prompt)
        self.main = as_cached(self.home.model.requests[-1])
        time.sleep(1)  # the user types, and the host has started

    def ask(self, command: str) -> float:
        self.home.model.requests.clear()
        began = time.perf_counter()
        self.rpc.prompt(f"{command} {QUESTION}")
        [request] = self.home.model.wait_for_requests(1)
        time.sleep(0.1 + self.turns / 100)  # the answer ends before the other's turn begins
        return (request.time - began) * 1000

    def new_thread(self) -> float:
        self.rpc.prompt(self.clear)
        taken = self.ask("/btw")
        side = as_cached(self.home.model.requests[-1])
        shared = len(os.path.commonprefix([side, self.main]))  # noqa: RUF071
        self.uncached.append(len(side) - shared)
        self.repeated.append(100 * shared / len(self.main))
        return taken

    def first(self) -> float:
        self.start()
        taken = self.ask("/btw")
        self.rpc.close()
        return taken


def timed(both: dict[str, Contender]) -> dict[str, dict[str, float]]:
    times = {"first question": interleave({name: it.first for name, it in both.items()}, STARTS, 1)}
    for it in both.values():
        it.start()
    times["new thread"] = interleave({name: it.new_thread for name, it in both.items()}, ROUNDS)
    follow_ups = {name: partial(it.ask, it.follow_up) for name, it in both.items()}
    return times | {"follow-up": interleave(follow_ups, ROUNDS)}


def compare(verdicts: Verdicts, size: str, turns: int, words: int) -> None:
    with ExitStack() as stack:
        ours = Contender(stack.enter_context(PiHome()), "/btw --clear", "/btw --more", turns, words)
        peer = Contender(stack.enter_context(PiHome(link=False)), "/btw:clear", "/btw", turns, words)
        both = {"btw": ours, "pi-btw": peer}
        ours.home.only("btw")
        add_peers(peer.home, "pi-btw")
        for it in both.values():
            it.home.add_model("text", contextWindow=100_000_000)
        if SIZES_ONLY:
            for it in both.values():
                it.start()
                it.new_thread()
        times = {} if SIZES_ONLY else timed(both)
    for name, it in both.items():
        missed = 100 - min(it.repeated)
        verdicts.show(f"{size}: {name}, main request not repeated", missed, "%", 1 if it is ours else None)
    theirs = statistics.median(peer.uncached)
    verdicts.show(f"{size}: pi-btw, uncached input", theirs, "chars")
    verdicts.show(f"{size}: btw, uncached input", max(ours.uncached), "chars", theirs / 10)
    for case, took in times.items():
        verdicts.show(f"{size}: pi-btw, command to request, {case}", took["pi-btw"], "ms")
        verdicts.show(f"{size}: btw, command to request, {case}", took["btw"], "ms", round(took["pi-btw"], 2))


def whole_answer(verdicts: Verdicts, characters: int) -> None:
    text = "".join(f"Point {n} is about `code`, and **matters**.\n\n" for n in range(characters // 44))
    with PiHome() as pi:
        pi.only("btw")
        pi.model.default = Reply(f"{text}THE END", chunk=20)
        rpc, terminal = pi.rpc(), pi.terminal()

        def since_request() -> float:
            return (time.perf_counter() - pi.model.requests[-1].time) * 1000

        def over_rpc() -> float:
            before = len(rpc.notices)
            rpc.prompt("/btw go")
            rpc.wait_until(lambda: rpc.notices[before:])
            return since_request()

        def on_screen() -> float:
            terminal.submit("/btw go")
            terminal.wait_for("ctrl+x copy")
            taken = since_request()
            terminal.press("escape")
            terminal.wait_gone("THE END")
            return taken

        def printed() -> float:
            pi.run("-p", "/btw go").check_returncode()
            return since_request()

        for name, median in interleave({"RPC": over_rpc, "terminal": on_screen, "print": printed}, 5).items():
            verdicts.show(f"request to answer, {characters:,} characters, {name}", median, "ms")


def main() -> int:
    verdicts = Verdicts()
    compare(verdicts, "2 lines", 0, 0)
    compare(verdicts, "20 kB", 4, 500)
    compare(verdicts, "2 MB", 20, 10_000)
    for characters in () if SIZES_ONLY else (5_000, 50_000):
        whole_answer(verdicts, characters)
    return verdicts.exit_code


if __name__ == "__main__":
    sys.exit(main())
