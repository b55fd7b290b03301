"""A worker's worktree, from delegating to applying: `uv run benchmarks/worktrees.py [FILES ...]`."""

import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from measuring import Verdicts

from piplug.testing import Answer, Call, PiHome, Repository, Request, Rpc

ROUNDS = 3
Round = Callable[[PiHome, Rpc, str], dict[str, float]]


def milliseconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return (time.perf_counter() - began) * 1000


def with_git_alone(repository: Repository) -> None:
    """What no implementation can avoid: making the folder, and deleting it."""
    folder = repository.path.parent / "plain"
    repository.git("worktree", "add", "--quiet", "--detach", folder)
    repository.git("worktree", "remove", folder)


def one_worker(home: PiHome, rpc: Rpc, name: str) -> dict[str, float]:
    moments: dict[str, float] = {}

    def reply(request: Request) -> Answer:
        last = request.messages[-1]
        if request.messages[0].text.startswith("You are"):
            moments.setdefault("first", request.time)
            moments["last"] = request.time
            return "Done." if last.role == "tool" else Call("write", path=f"{name}.txt", content="new\n")
        if f"{name}: completed" in last.text:
            moments["report"] = request.time
        if last.text != "go":
            return "OK."
        moments["call"] = request.time
        return Call("agent", action="delegate", name=name, prompt="Add a file.", worktree=True)

    home.model.default = reply
    rpc.prompt("go")
    rpc.wait_until(lambda: "report" in moments)
    rpc.wait_settled()
    times = {
        "from the call to the worker's first request": (moments["first"] - moments["call"]) * 1000,
        "from its last request to the report": (moments["report"] - moments["last"]) * 1000,
        "/agent-teams diff": milliseconds(partial(rpc.prompt, f"/agent-teams diff {name}")),
        "/agent-teams apply": milliseconds(partial(rpc.prompt, f"/agent-teams apply {name}")),
    }
    assert (home.project / f"{name}.txt").exists(), rpc.notices
    return times


def measure(plugin: str, one_round: Round) -> int:
    """Print the medians of `one_round`, and of git alone, for each number of files on the command line."""
    verdicts = Verdicts()
    for files in map(int, sys.argv[1:] or ["1200", "12000"]):
        with PiHome() as home:
            home.only(plugin)
            repository = home.lived_in()
            repository.write({f"many/{it // 100}/{it}.py": f"VALUE = {it}\n" * 40 for it in range(files)})
            repository.git("add", "many")
            repository.git("commit", "--quiet", "--message", "Add many files", "--", "many")
            rpc, samples = home.rpc(), defaultdict[str, list[float]](list)
            rpc.prompt(f"/{plugin}")  # waits for Python to start
            for number in range(ROUNDS):
                for what, taken in one_round(home, rpc, f"w{number}").items():
                    samples[what].append(taken)
                alone = partial(with_git_alone, repository)
                samples["git worktree add and remove, alone"].append(milliseconds(alone))
        for what, taken_each in samples.items():
            verdicts.show(f"{files:,} files: {what}", statistics.median(taken_each), "ms")
    return verdicts.exit_code


if __name__ == "__main__":
    sys.exit(measure("agent-teams", one_worker))
