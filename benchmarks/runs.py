"""What the plugins add to whole runs: 50 tool calls and a long stream, on a new and on a 20 MB session."""

import argparse
import gc
import json
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from measuring import EMPTY_EXTENSION, FIRST_EIGHT, Verdicts, interleave, repeated_session

from piplug.testing import Call, PiHome, Reply, Request

ALONE, DECLARED, EIGHT, EVERY = "Pi alone", "only the eight's tools, in JavaScript", "eight", "all"
Replies = Sequence[Call | Reply]
Timer = Callable[[PiHome, Path, Replies], float]

SOURCE = "".join(f"def lit_{hour}(hour):\n    return hour == {hour}\n\n\n" for hour in range(100))
TRIVIAL = [Call("write", path="a.txt", content="x"), Call("bash", command="true")] * 25
EVERYDAY = [
    call
    for n in range(10)
    for call in (
        Call("bash", command=f"grep -rn 'lit_{n}(' src | head -20"),
        Call("read", path=f"src/{n}.py"),
        Call("edit", path=f"src/{n}.py", edits=[{"oldText": f"def lit_{n}(", "newText": "def is_lit("}]),
        Call("write", path=f"test_{n}.py", content=SOURCE[:1_000]),
        Call("bash", command="git status --short && git diff --stat"),
    )
]


def stream(tokens: int) -> Replies:
    return [Reply("word " * tokens, chunk=5, calls=[Call("read", path="page.txt", limit=1)])]


def unrecorded(home: PiHome, reply: Call | Reply, _: Request) -> Call | Reply:
    """Fifty requests of 20 MB would fill gigabytes, and paging them in would be most of the noise."""
    home.model.requests.clear()
    return reply


def over_rpc(home: PiHome, session: Path, replies: Replies) -> float:
    with closing(home.rpc("--session", session)) as rpc:
        home.model.script(TRIVIAL[:2])
        rpc.prompt("warm up")
        time.sleep(0.5)  # the host has started by the time that a user has typed
        home.model.script(*(partial(unrecorded, home, it) for it in replies))
        start = time.perf_counter()
        rpc.prompt("go", timeout=300)
        elapsed = time.perf_counter() - start
        assert not any(it.is_error for it in rpc.tool_results)
        rpc.events.clear()
    return elapsed


def in_terminal(home: PiHome, session: Path, replies: Replies) -> float:
    with closing(home.terminal("--session", session)) as terminal:
        home.model.script(TRIVIAL[:2], "WARM", *replies, "THE END")
        terminal.submit("warm up")
        terminal.wait_for("WARM", timeout=60)
        time.sleep(0.5)
        start = time.perf_counter()
        terminal.submit("go")
        terminal.wait_for("THE END", timeout=300)
        return time.perf_counter() - start


def printed(home: PiHome, session: Path, replies: Replies) -> float:
    """The whole process, Python's start included."""
    home.model.script(*replies)
    start = time.perf_counter()
    home.run("--session", session, "-p", "go").check_returncode()
    elapsed = time.perf_counter() - start
    time.sleep(0.2)  # lets the host leave
    return elapsed


def sample(timer: Timer, home: PiHome, stored: str, replies: Replies) -> float:
    """In a new Pi each time: two processes of the same Pi can differ by a tenth for as long as they run."""
    (session := home.home / "session.jsonl").write_text(stored, encoding="utf-8")
    git(home, "checkout", ".")
    git(home, "clean", "--force")
    home.model.requests.clear()
    gc.collect()
    elapsed = timer(home, session, replies)
    home.model.requests.clear()
    return elapsed * 1000


def git(home: PiHome, *arguments: str) -> None:
    subprocess.run(["git", *arguments], cwd=home.project, env=home.env, check=True, capture_output=True)


def declarations() -> str:
    """An extension that has the eight's tools and does nothing. It shows what Pi spends on a longer list."""
    with PiHome() as home:
        home.only(*FIRST_EIGHT)
        home.rpc().prompt("hi")
        tools = [tool["function"] for tool in home.model.requests[0].body["tools"]]
    ours = json.dumps([tool for tool in tools if tool["name"] not in ("read", "bash", "edit", "write")])
    return f"export default (pi) => {ours}.forEach((it) => pi.registerTool({{ ...it, execute() {{}} }}));"


@contextmanager
def contender(name: str, megabytes: int) -> Iterator[tuple[PiHome, str]]:
    """A home with a small repository, and a session of one real exchange, repeated."""
    with PiHome(link=name in (EIGHT, EVERY)) as home:
        if name == EIGHT:
            home.only(*FIRST_EIGHT)
        elif name != EVERY:
            home.extension("other.ts", EMPTY_EXTENSION if name == ALONE else declarations())
        home.add_model("text", contextWindow=100_000_000, maxTokens=1_000_000)
        (home.project / "page.txt").write_text("Some words on a line.\n" * 900)
        (home.project / "src").mkdir()
        for number in range(10):
            (home.project / f"src/{number}.py").write_text(SOURCE)
        git(home, "init")
        git(home, "add", ".")
        home.model.script(Call("read", path="page.txt"))
        yield home, repeated_session(home, megabytes * 50)


class Run(NamedTuple):
    what: str
    timer: Timer
    replies: Replies
    rounds: int
    megabytes: int = 0
    others: Sequence[str] = (EIGHT, EVERY)


THOUGHTFUL = [Reply("Next.", calls=[call], delay=0.1) for call in EVERYDAY]
RUNS = {
    "paced": Run("RPC, 50 everyday calls at 100 ms a reply", over_rpc, THOUGHTFUL, 5, others=[EVERY]),
    "trivial": Run("RPC, 50 trivial calls", over_rpc, TRIVIAL, 51, others=[DECLARED, EIGHT, EVERY]),
    "everyday": Run("RPC, 50 everyday calls", over_rpc, EVERYDAY, 51, others=[DECLARED, EIGHT, EVERY]),
    "everyday-long": Run("RPC, 50 everyday calls", over_rpc, EVERYDAY, 7, megabytes=20),
    "stream": Run("RPC, 100,000 tokens", over_rpc, stream(100_000), 11),
    "stream-long": Run("RPC, 100,000 tokens", over_rpc, stream(100_000), 11, megabytes=20),
    "terminal": Run("terminal, 50 everyday calls", in_terminal, EVERYDAY, 15),
    "terminal-stream": Run("terminal, 10,000 tokens", in_terminal, stream(10_000), 15),
    "print-reply": Run("print, no call", printed, [], 15),
    "print": Run("print, 50 everyday calls", printed, EVERYDAY, 11),
}


def compare(verdicts: Verdicts, run: Run) -> None:
    with ExitStack() as stack:
        homes = {name: stack.enter_context(contender(name, run.megabytes)) for name in (ALONE, *run.others)}
        cases = {name: partial(sample, run.timer, *it, run.replies) for name, it in homes.items()}
        took = interleave(cases, run.rounds, 1)
    verdicts.show(f"{run.what}, {run.megabytes} MB, Pi alone", alone := took.pop(ALONE), "ms")
    for name, median in took.items():
        verdicts.show(f"  with {name}", median / alone, "×", None if name == DECLARED else 1.05)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", metavar="RUN", help=f"some of: {', '.join(RUNS)}")
    parser.add_argument("--rounds", type=int)
    chosen = parser.parse_args()
    if unknown := set(chosen.runs) - set(RUNS):
        parser.error(f"There is no run called {min(unknown)}. There are: {', '.join(RUNS)}.")
    verdicts = Verdicts()
    for run in (RUNS[name] for name in chosen.runs or RUNS):
        compare(verdicts, run._replace(rounds=chosen.rounds or run.rounds))
    return verdicts.exit_code


if __name__ == "__main__":
    raise SystemExit(main())
