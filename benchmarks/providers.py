"""A long reply from a Python generator, against the same reply from the scripted HTTP server.

`providers.py TOKENS ROUNDS` runs it at another size.
"""

import sys
import time
from functools import partial

from measuring import Verdicts, interleave

from piplug.testing import PiHome, Reply, Rpc

TOKEN = "abc "
PLUGIN = """
import asyncio
from piplug import Plugin

plugin = Plugin("stream")

@plugin.provider("python").model("eager", context_window=10**7)
async def eager(pi, request):
    for _ in range(int(request.prompt)):
        yield "abc "

provider = plugin.provider("stepwise")

@provider.model("awaiting", context_window=10**7)
async def awaiting(pi, request):
    for _ in range(int(request.prompt)):
        await asyncio.sleep(0)
        yield "abc "

@provider.model("threaded", context_window=10**7)
def threaded(pi, request):
    for _ in range(int(request.prompt)):
        yield "abc "
"""
MODELS = {
    "scripted/text": "",
    "python/eager": "from a generator that never waits",
    "stepwise/awaiting": "from one that awaits before every token",
    "stepwise/threaded": "from a plain def",
}


def reply_time(rpc: Rpc, model: str, tokens: int) -> float:
    provider, name = model.split("/")
    rpc.send("new_session")
    rpc.send("set_model", provider=provider, modelId=name)
    rpc.events.clear()
    began = time.perf_counter()
    rpc.prompt(str(tokens), timeout=600)
    took = time.perf_counter() - began
    if rpc.messages()[-1]["content"][0]["text"] != TOKEN * tokens:
        raise SystemExit(f"The reply of {model} did not arrive whole.")
    return took * 1000


def main(tokens: int = 100_000, rounds: int = 3) -> int:
    verdicts = Verdicts()
    with PiHome() as home:
        home.only()
        home.extension("stream.py", PLUGIN)
        home.add_model("text", contextWindow=10**7)
        home.model.default = Reply(TOKEN * tokens, chunk=len(TOKEN))
        took = interleave(
            {it: partial(reply_time, home.rpc(), it, tokens) for it in MODELS}, rounds, warm_up=1
        )
    http = took.pop("scripted/text")
    verdicts.show(f"{tokens:,} tokens from the HTTP server", http, "ms")
    for model, milliseconds in took.items():
        verdicts.show(MODELS[model], milliseconds / http, "×", 1.2)
    return verdicts.exit_code


if __name__ == "__main__":
    raise SystemExit(main(*map(int, sys.argv[1:])))
