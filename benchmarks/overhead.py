"""What a gate adds to a tool call, and what all plugins together add to requests and memory."""

import json
import statistics
import time

import psutil
from measuring import LIKE_THE_SET, Verdicts
from peers import JAVASCRIPT_SET, add_peers

from piplug.testing import Call, PiHome, Terminal

SMALL = ["goal", "watchdog", "ask-user", "worktree", "skills"]
GATE = """
from piplug import Block, Plugin

plugin = Plugin("gate")

@plugin.gate
async def gate(pi, call):
    return Block("No.") if "sudo" in str(call.input) else None
"""
# Pi runs these in the order of loading: one before piplug's gate, one after it.
BEFORE = 'export default (pi) => pi.on("tool_call", () => void (globalThis.began = performance.now()));'
AFTER = """
export default (pi) => {
  const took = [];
  pi.on("tool_call", () => void took.push(performance.now() - globalThis.began));
  pi.registerCommand("took", { handler: async (_, ctx) => ctx.ui.notify(JSON.stringify(took)) });
};
"""


def gate_time(size: int) -> float:
    with PiHome() as home:
        home.only()
        for name, source in {"a.js": BEFORE, "gate.py": GATE, "z.js": AFTER}.items():
            home.extension(name, source)
        home.model.script(*[Call("write", path="a.txt", content="x" * size)] * 100)
        home.settings({"compaction": {"enabled": False}})
        rpc = home.rpc()
        rpc.prompt("go", timeout=120)
        rpc.prompt("/took")
        return float(statistics.median(json.loads(rpc.notices[-1])))


def request_size(*peers: str, plugins: list[str] | None = None) -> int:
    with PiHome(link=not peers) as home:
        if peers:
            add_peers(home, *peers)
        if plugins is not None:
            home.only(*plugins)
        home.rpc().prompt("hi")
        return len(home.model.requests[0].raw.decode())


def sizes(verdicts: Verdicts) -> None:
    bare = request_size(plugins=[])
    peers = request_size(*JAVASCRIPT_SET) - bare
    verdicts.show("added to a request by the JavaScript set", peers, "chars")
    verdicts.show(
        "by agent-teams, btw and plan-mode", (request_size(plugins=LIKE_THE_SET) - bare) / peers, "×", 0.5
    )
    verdicts.show(
        "by goal, watchdog, ask-user, worktree and skills", request_size(plugins=SMALL) - bare, "chars", 1_500
    )
    verdicts.show("by every plugin", request_size() - bare, "chars", 11_500)


def idle_host(verdicts: Verdicts, what: str, plugins: list[str] | None, *, terminal: bool = False) -> None:
    with PiHome() as home:
        if plugins:
            home.only(*plugins)
        pi = home.terminal() if terminal else home.rpc()
        home.model.script("Good day.")
        if isinstance(pi, Terminal):
            pi.submit("hi")
            pi.wait_for("Good day.")
        else:
            pi.prompt("hi")
        time.sleep(2)
        (host,) = psutil.Process(pi.pid).children()
        woken = sum(host.num_ctx_switches())
        time.sleep(5)
        verdicts.show(f"idle host with {what}", host.memory_info().rss / 1e6, "MB", 55)
        verdicts.show("times that it woke in 5 s", sum(host.num_ctx_switches()) - woken, "", 0)


def main() -> int:
    verdicts = Verdicts()
    verdicts.show("a gate, on a call with 100 characters", gate_time(100), "ms", 1)
    verdicts.show("a gate, on a call with 20,000 characters", gate_time(20_000), "ms", 1)
    sizes(verdicts)
    idle_host(verdicts, "every plugin", None)
    idle_host(verdicts, "every plugin, in the terminal", None, terminal=True)
    return verdicts.exit_code


if __name__ == "__main__":
    raise SystemExit(main())
