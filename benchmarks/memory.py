"""What memory finds, what it adds to a request, and how long a prompt waits for it."""

import json
import time
from contextlib import ExitStack
from functools import partial
from statistics import median

import memory_set
from measuring import Verdicts, interleave

from piplug.testing import PiHome, Request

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
    tenfold = [f"{text} ({copy})" for copy in range(10) for text in memories]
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
        recall(homes["2,000"], parts, verdicts)
    return verdicts.exit_code


if __name__ == "__main__":
    raise SystemExit(main())
