"""The tokens that llama.cpp's server evaluates, which are those that its cache lacks, beside the peers.

    uv run python benchmarks/real_server.py [side-question] [fork] [memory] [lean]

A scripted model gives the replies. Pi's requests then go to a new server, in a fixed order, and it counts.
The first run installs llama.cpp from conda-forge, unless `llama-server` is on the PATH, and gets a tokenizer.
"""

import json
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from lean_replay import NEW, REVIEW, replay
from measuring import Verdicts
from peers import MEMORY, add_memory_peer, add_peers
from recordings import Shape, made_up

from piplug._install.cache import cache_dir
from piplug._install.provision import conda_packages
from piplug.testing import Answer, Call, PiHome, Reply, Request, Rpc

FILES = Path(__file__).parent / "llama"
CACHED = 0.1
TASK = "List the rules that mention tabs."
RULE = "Indent the parser with tabs."
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Count(NamedTuple):
    evaluated: int
    cached: int


@cache
def server_command() -> list[str]:
    program = shutil.which("llama-server") or (
        conda_packages("llama.cpp", ["llama.cpp * cpu*"]) / "bin/llama-server"
    )
    model = cache_dir() / "counting-model.gguf"
    if not model.exists():
        draft = model.with_suffix(".draft")
        subprocess.run(["uv", "run", "--script", FILES / "model.py", draft], check=True)
        draft.replace(model)
    options = "--host 127.0.0.1 --offline --threads 1 --parallel 1 --ctx-size 0 --jinja"
    files = "--model", str(model), "--chat-template-file", str(FILES / "chat.jinja")
    return [str(program), *options.split(), *files]


@contextmanager
def server() -> Iterator[str]:
    """The address of one whose cache is empty."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, command = f"http://127.0.0.1:{port}", [*server_command(), "--port", str(port)]
    with tempfile.TemporaryFile("w+") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            while not is_ready(url):
                if process.poll() is not None:
                    log.seek(0)
                    sys.exit(f"llama-server did not start:\n{log.read()[-2_000:]}")
                time.sleep(0.1)
            yield url
        finally:
            process.kill()


def is_ready(url: str) -> bool:
    with suppress(OSError), DIRECT.open(f"{url}/health", timeout=5):
        return True
    return False


def counted(requests: Sequence[Request]) -> list[Count]:
    def count(request: Request) -> Count:
        body = {name: request.body[name] for name in ("messages", "tools") if name in request.body}
        data = json.dumps(body | {"max_tokens": 1, "temperature": 0}).encode()
        post = urllib.request.Request(
            f"{url}/v1/chat/completions", data, {"content-type": "application/json"}
        )
        with DIRECT.open(post, timeout=600) as response:
            timings = json.load(response)["timings"]
        return Count(timings["prompt_n"], timings["cache_n"])

    with server() as url:
        return [count(it) for it in requests]


@contextmanager
def conversation(peer: str | None) -> Iterator[tuple[PiHome, Rpc]]:
    """A Pi with this peer, or with all of piplug, in which the model has read a file and answered twice."""
    with PiHome(link=peer is None) as home:
        if peer == MEMORY:
            add_memory_peer(home)
        elif peer:
            add_peers(home, peer)
        rules = (f"Rule {n}: the parser keeps the column of each token after a tab.\n" for n in range(250))
        (home.project / "rules.txt").write_text("".join(rules))
        home.model.script(Call("read", path="rules.txt"), "I have read them.")
        rpc = home.rpc()
        for prompt in "Read rules.txt.", "Are they consistent?":
            rpc.prompt(prompt)
        yield home, rpc


def show(verdicts: Verdicts, peer: str | None, requests: Sequence[Request], *last: str) -> None:
    """`last` names the last requests."""
    counts = counted(requests)[-len(last) :]
    print(f"  {peer or 'piplug'}")
    for name, it in zip(last, counts, strict=True):
        sent = it.evaluated + it.cached
        verdicts.show(f"    {name}, of {sent:,}", it.evaluated, "tokens", None if peer else sent // 10)


def side_question(verdicts: Verdicts) -> None:
    for peer in "pi-btw", None:
        with conversation(peer) as (home, rpc):
            before = len(home.model.requests)
            rpc.prompt("/btw what does the parser do with tabs?")
            home.model.wait_for_requests(before + 1)
            rpc.prompt("Go on.")
            requests = list(home.model.requests)
        show(verdicts, peer, requests, "the side question", "the next main request")


def fork(verdicts: Verdicts) -> None:
    calls = {
        "@tintinweb/pi-subagents": Call(
            "Agent",
            subagent_type="general-purpose",
            description="Rules",
            prompt=TASK,
            inherit_context=True,
            run_in_background=True,
        ),
        "pi-subagents": Call("subagent", agent="worker", task=TASK, context="fork", **{"async": True}),
        None: Call("agent", action="delegate", name="scout", prompt=TASK, fork=True),
    }
    for peer, call in calls.items():
        show(verdicts, peer, delegated(peer, call), "the worker's first request", "the leader's next request")


def delegated(peer: str | None, call: Call) -> list[Request]:
    """The last two are sent at the same time. The worker's is put first."""
    workers: list[Request] = []

    def answer(request: Request) -> Answer:
        if any(it.role == "user" and TASK in it.text for it in request.messages):
            workers.append(request)
            return Reply("Working.", hang=True)
        return "OK."

    with conversation(peer) as (home, rpc):
        home.model.default = answer
        home.model.script(call)
        rpc.prompt("Have a worker look into it.")
        assert not rpc.tool_results[-1].is_error, rpc.tool_results[-1].text
        rpc.wait_until(lambda: workers, timeout=120)
        *earlier, leaders = [it for it in home.model.requests if it not in workers]
        return [*earlier, workers[0], leaders]


def memory(verdicts: Verdicts) -> None:
    calls = {
        MEMORY: Call("memory_remember", type="fact", key="pref.indent", value=RULE),
        None: Call("memory", action="save", text=RULE),
    }
    for peer, call in calls.items():
        with conversation(peer) as (home, rpc):
            home.model.script(call)
            rpc.prompt("Save that.")
            assert not rpc.tool_results[-1].is_error, rpc.tool_results[-1].text
            rpc.prompt("Indent the parser.")
            requests = list(home.model.requests)
        show(verdicts, peer, requests, "the request after the write", "the next prompt")
    with conversation(None) as (home, rpc):
        rpc.prompt("No, always indent with tabs.")
        rpc.wait_until(lambda: home.model.requests[-1].messages[-1].text.startswith(REVIEW))
        rpc.prompt("Go on.")
        requests = list(home.model.requests)
    show(verdicts, None, requests, "the review of a correction", "the next prompt")


def lean(verdicts: Verdicts) -> None:
    runs = made_up(Shape(prompts=6, steps=3, returns=0.7, commands=1))
    for name, plugins in ("stock Pi", None), ("lean", ["lean"]):
        requests: list[Request] = []
        bill = replay(runs, "plain", plugins, CACHED, requests.append)
        counts = counted(requests)
        evaluated, cached = map(sum, zip(*counts, strict=True))
        # The server evaluates a request's last token again.
        missed = [now.evaluated for before, now in pairwise(counts) if now.cached < sum(before) - 1]
        print(f"  {name}: {len(requests)} requests, {bill.breaks} batches")
        verdicts.show("    requests that missed some of the cache", len(missed), "", bill.breaks)
        verdicts.show("    evaluated in those", sum(missed), "tokens")
        verdicts.show("    evaluated in all", evaluated, "tokens")
        verdicts.show("    served from the cache", cached, "tokens")
        verdicts.show("    the last request", sum(counts[-1]), "tokens")
        verdicts.show(f"    cost, at {CACHED} and {NEW}", cached * CACHED + evaluated * NEW, "")
        verdicts.show("    the same by the character", bill.running_cost(CACHED)[-1], "")


CASES: dict[str, Callable[[Verdicts], None]] = {
    "side-question": side_question,
    "fork": fork,
    "memory": memory,
    "lean": lean,
}


def main() -> int:
    if unknown := set(sys.argv[1:]) - set(CASES):
        sys.exit(f"There is no case called {min(unknown)}. There are: {', '.join(CASES)}.")
    verdicts = Verdicts()
    for name in sys.argv[1:] or CASES:
        print(name, flush=True)
        CASES[name](verdicts)
    return verdicts.exit_code


if __name__ == "__main__":
    sys.exit(main())
