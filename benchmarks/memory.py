"""What memory finds, what it adds to a request, and how long its prompts, commands and tool take."""

import json
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from statistics import median

import memory_set
from measuring import Verdicts, interleave

from piplug.testing import Call, PiHome, Request

ROUNDS = 5
PROMPT = "install the lodash package in the web app"


def home_with(stack: ExitStack, memories: list[str] | None) -> PiHome:
    """With None, the plugin is off."""
    home = stack.enter_context(PiHome())
    home.only(*["memory"] * (memories is not None))
    home.settings({"memory": {"learn": "off"}})
    for number, text in enumerate(memories or []):
        path = home.agent_dir / f"memories/user/memory-{number}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"---\nsource: user\n---\n{text}\n", encoding="utf-8")
    return home


def first_request(home: PiHome) -> float:
    """In print mode, where nothing hides the start of Python."""
    home.model.requests.clear()
    start = time.perf_counter()
    home.run("-p", PROMPT)
    return (home.model.requests[0].time - start) * 1000


def later_prompt(home: PiHome) -> float:
    rpc, waits = home.rpc(), []
    for _ in range(4 * ROUNDS):
        start = time.perf_counter()
        rpc.prompt(PROMPT)
        waits.append((home.model.requests[-1].time - start) * 1000)
    rpc.close()
    return median(waits[1:])


def operations(home: PiHome) -> dict[str, float]:
    """Each command and each action of the tool, over RPC. They leave the store as it was."""
    rpc, times = home.rpc(), dict[str, list[float]]()

    def command(text: str) -> float:
        start, count = time.perf_counter(), len(rpc.notices)
        rpc.prompt(text, timeout=300)
        took = time.perf_counter() - start
        assert rpc.notices[count:], f"{text} said nothing"
        return took

    def tool(**arguments: str) -> float:
        """From the request that the model answers with the call to the one that brings its result."""
        home.model.script(Call("memory", **arguments), "Done.")
        rpc.prompt("go", timeout=300)
        assert not rpc.tool_results[-1].is_error, rpc.tool_results[-1].text
        return home.model.requests[-1].time - home.model.requests[-2].time

    steps: dict[str, Callable[[], float]] = {
        "/memory": lambda: command("/memory"),
        "/memory <words>": lambda: command("/memory install packages zebra"),
        "/remember": lambda: command("/remember Zebra crossings blink twice"),
        "/memory forget": lambda: command("/memory forget zebra-crossings-blink"),
        "/memory undo": lambda: command("/memory undo"),
        "tool: search": lambda: tool(action="search", query=PROMPT),
        "tool: update": lambda: tool(action="update", id="zebra-crossings-blink", text="They blink once"),
        "tool: forget": lambda: tool(action="forget", id="zebra-crossings-blink"),
        "tool: save": lambda: tool(action="save", text="Quokkas nest in the build cache"),
    }
    rpc.prompt(PROMPT, timeout=300)  # the first read of the store is timed with the first request
    for _ in range(ROUNDS):
        for name, step in steps.items():
            times.setdefault(name, []).append(step() * 1000)
        command("/memory undo")
    rpc.close()
    return {name: median(it) for name, it in times.items()}


def size(request: Request) -> int:
    return len(json.dumps(request.body, separators=(",", ":"), ensure_ascii=False))


def recall(home: PiHome, parts: dict[str, memory_set.Part], verdicts: Verdicts) -> None:
    """Each prompt is the first of its conversation in a real Pi. A memory in the index counts as found."""
    rpc = home.rpc()

    def sent(prompt: str) -> Request:
        rpc.send("new_session")
        rpc.prompt(prompt)
        return home.model.requests[-1]

    for name, part in parts.items():
        requests = [(text, sent(prompt)) for text, prompt in part.questions]
        found = sum(text in it.system + it.messages[-1].text for text, it in requests)
        brought = sum(len(sent(prompt).messages) > 1 for prompt in part.unrelated)
        verdicts.show(f"{name}: right memory missing", 100 - 100 * found / len(requests), "%", at_most=10)
        share = 100 * brought / len(part.unrelated)
        verdicts.show(f"{name}: unrelated prompts that bring any", share, "%", at_most=10)


def main() -> int:
    verdicts, (memories, parts) = Verdicts(), memory_set.load()
    tenfold = [f"{text} ({copy})" for copy in range(10) for text in memories][1:]  # room to save one
    stores = {"off": None, "empty": [], "20": memories[:20], "2,000": memories, "20,000": tenfold}
    with ExitStack() as stack:
        homes = {name: home_with(stack, it) for name, it in stores.items()}
        took = interleave({name: partial(first_request, it) for name, it in homes.items()}, ROUNDS, warm_up=1)
        sizes = {name: size(it.model.requests[0]) for name, it in homes.items()}
        for name, home in homes.items():
            verdicts.show(f"to the first request of pi -p, {name}", took[name], "ms")
            verdicts.show(f"from a later prompt to its request, {name}", later_prompt(home), "ms")
            limit = 5_000 if stores[name] else 1_000
            verdicts.show(f"added to the request, {name}", sizes[name] - sizes["off"], "chars", at_most=limit)
        for name in "2,000", "20,000":
            for operation, milliseconds in operations(homes[name]).items():
                verdicts.show(f"{operation}, {name}", milliseconds, "ms")
        recall(homes["2,000"], parts, verdicts)
    return verdicts.exit_code


if __name__ == "__main__":
    raise SystemExit(main())
