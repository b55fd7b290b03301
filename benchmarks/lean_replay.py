"""The input cost of a replayed session with lean, as a share of its cost in stock Pi.

    uv run python benchmarks/lean_replay.py [SESSION ...] [--cached 0.1] [--model plain] [--plugins lean]

A SESSION is any session file of Pi's. Without one, it replays made-up sessions of several shapes. A scripted
model gives each recorded reply, and each tool returns its recorded result, so no command is run.
"""

import argparse
import json
import threading
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from measuring import Verdicts
from recordings import SHAPES, Recorded, Run, Turn, made_up, read

from piplug.testing import Api, Call, PiHome, Reply, Request

NEW = 1.25
LOOK_BACK = 20
REVIEW = "[Memory review."
"""How memory's fork begins its question, which the recording has no reply to."""
MODELS: dict[str, Api] = {
    "plain": "openai-completions",  # no signed thinking, and a cache that serves any prefix
    "signed": "openai-responses",  # the same cache, with signed thinking in every reply
    "claude": "anthropic-messages",  # signed thinking, and a cache that looks back only 20 blocks
}
TOOLS = """
import { readFileSync, writeFileSync } from "node:fs";
import * as sdk from "@earendil-works/pi-coding-agent";

export default function (pi) {
  const { createReadToolDefinition: read, createBashToolDefinition: bash } = sdk;
  const { createEditToolDefinition: edit, createWriteToolDefinition: write } = sdk;
  const execute = async (id) => JSON.parse(readFileSync(`results/${id.split("|")[0]}.json`, "utf8"));
  for (const make of [read, bash, edit, write]) pi.registerTool({ ...make("."), execute });
  for (const name of OTHERS)
    pi.registerTool({ name, label: name, description: name, parameters: { type: "object" }, execute });
  writeFileSync("results/ready", "");
}
"""


def blocks_of(request: Request) -> list[str]:
    tools = [[name, it.description, it.parameters] for name, it in request.tools.items()]
    messages = [
        [it.role, it.text, it.call_id, [[call.id, call.name, call.arguments] for call in it.calls]]
        for it in request.messages
    ]
    return [json.dumps(it, ensure_ascii=False) for it in (tools, request.system, *messages)]


@dataclass
class Bill:
    """The characters of each request that were cached, and those that were not."""

    looks_back: bool
    requests: list[tuple[int, int]] = field(default_factory=list)
    turn_ends: list[int] = field(default_factory=list)
    """For each recorded reply, the number of requests so far."""
    edits: int = 0
    rereads: int = 0
    breaks: int = 0
    reviews: int = 0
    _recent: deque[list[str]] = field(default_factory=lambda: deque([[]], maxlen=8))

    def add(self, request: Request) -> None:
        blocks, last = blocks_of(request), self._recent[-1]
        self.breaks += blocks[: len(last)] != last
        self._charge(blocks, self._cached(blocks, last))
        self._recent.append(blocks)

    def add_review(self, request: Request) -> None:
        """It runs beside the conversation, which may have gone on by a few requests."""
        blocks = blocks_of(request)
        self.reviews += 1
        self._charge(blocks, max(self._cached(blocks, it) for it in self._recent))

    def _cached(self, blocks: list[str], earlier: list[str]) -> int:
        pairs = enumerate(zip(blocks, earlier, strict=False))
        same = next((n for n, (new, old) in pairs if new != old), len(earlier))
        if same < len(earlier) and self.looks_back and len(blocks) - same > LOOK_BACK:
            same = min(same, 2)
        return sum(map(len, blocks[:same]))

    def _charge(self, blocks: list[str], cached: int) -> None:
        self.requests.append((cached, sum(map(len, blocks)) - cached))

    def running_cost(self, cached_price: float) -> list[float]:
        """After each recorded reply."""
        totals = [0.0]
        for cached, new in self.requests:
            totals.append(totals[-1] + cached * cached_price + new * NEW)
        return [totals[end] for end in self.turn_ends]


def edits_of(call: Recorded) -> list[dict[str, str]]:
    edits = call.arguments.get("edits", [call.arguments]) if call.tool == "edit" else []
    return [it for it in edits if isinstance(it, dict)]


def texts_of(value: object) -> list[str]:
    if isinstance(value, dict | list):
        return [
            text for it in (value.values() if isinstance(value, dict) else value) for text in texts_of(it)
        ]
    return [str(value)]


class Player:
    """Gives the recorded replies, and reads a file again before an edit of text that has left the context."""

    def __init__(self, home: PiHome, model: str, watch: Callable[[Request], None]) -> None:
        self.watch, self.lock = watch, threading.Lock()
        self.home, self.thinking = home, "Hm." * (model != "plain")
        self.bill = Bill(looks_back=model == "claude")
        self.turns: list[Turn] = []
        self.shown: list[str] = []
        self.lines: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self.has_reread = False
        self.calls = 0

    def __call__(self, request: Request) -> Reply:
        with self.lock:
            self.watch(request)
            if request.messages[-1].text.startswith(REVIEW):
                self.bill.add_review(request)
                return Reply('{"changes": []}')
            return self.next_reply(request)

    def next_reply(self, request: Request) -> Reply:
        assert (self.home.project / "results/ready").exists(), "The tools were not replaced."
        self.home.model.requests.clear()
        if not self.turns:  # a plugin has made the model go on
            return Reply("OK.")
        self.bill.add(request)
        turn = self.turns[0]
        edits = [call for call in turn.calls if call.tool == "edit" and not call.failed]
        if edits and not self.has_reread and (missing := self.missing(request, edits)):
            self.has_reread = True
            self.bill.rereads += len(missing)
            reads = [
                Recorded("read", {"path": it}, "\n".join(self.lines[it])) for it in dict.fromkeys(missing)
            ]
            return self.reply(Turn("", reads), ends_run=False)
        self.has_reread = False
        self.bill.edits += len(edits)
        self.bill.turn_ends.append(len(self.bill.requests))
        self.remember(self.turns.pop(0))
        return self.reply(turn, ends_run=not self.turns)

    def missing(self, request: Request, edits: list[Recorded]) -> list[str]:
        now = "\n".join(
            texts_of([[it.text, [call.arguments for call in it.calls]] for it in request.messages])
        )
        ever, paths = "\n".join(self.shown), []
        for call in edits:
            old = [line.strip() for it in edits_of(call) for line in it.get("oldText", "").split("\n")]
            lines = [line for line in old if len(line) >= 20]
            if not all(line in now for line in lines) and all(line in ever for line in lines):
                paths.append(str(call.arguments.get("path")))
        return paths

    def remember(self, turn: Turn) -> None:
        self.shown.append(turn.text)
        for call in turn.calls:
            self.shown += [*texts_of(call.arguments), call.result]
            written = [it.get(key, "") for it in edits_of(call) for key in ("oldText", "newText")]
            own = {"read": [call.result], "write": [call.arguments.get("content", "")], "edit": written}
            for text in [] if call.failed else own.get(call.tool, []):
                self.lines[str(call.arguments.get("path"))].update(dict.fromkeys(text.split("\n")))

    def reply(self, turn: Turn, *, ends_run: bool) -> Reply:
        calls = []
        for call in turn.calls:
            self.calls += 1
            id = f"call_{self.calls:015}"
            result = {"content": [{"type": "text", "text": call.result or "(no output)"}], "details": {}}
            stored = result | {"isError": call.failed, "terminate": ends_run}
            (self.home.project / f"results/{id}.json").write_text(json.dumps(stored))
            calls.append(Call(call.tool, **call.arguments).with_id(id))
        return Reply(turn.text, calls=calls, thinking=self.thinking)


def replay(
    runs: list[Run],
    model: str,
    plugins: list[str] | None,
    cached_price: float,
    watch: Callable[[Request], None] = lambda _: None,
) -> Bill:
    """With no `plugins`, in stock Pi."""
    with PiHome(link=plugins is not None) as home:
        if plugins and plugins != ["all"]:
            home.only(*plugins)
        home.use_api(MODELS[model])
        cost = {"input": 1, "output": 4, "cacheRead": cached_price, "cacheWrite": NEW}
        home.add_model("text", contextWindow=100_000_000, cost=cost)
        # Should the tools fail to be replaced, there is still no shell.
        home.settings({"shellPath": str(home.project / "no-shell")})
        (home.project / "results").mkdir()
        names = {call.tool for run in runs for turn in run.turns for call in turn.calls}
        others = sorted(names - {"read", "bash", "edit", "write"})
        home.extension("recorded.ts", TOOLS.replace("OTHERS", json.dumps(others)))
        home.model.default = player = Player(home, model, watch)
        rpc = home.rpc("--no-session")
        for run in runs:
            player.turns = list(run.turns)
            player.shown.append(run.prompt)
            while left := len(player.turns):
                rpc.prompt(f" {run.prompt}" if left == len(run.turns) else "Go on.", timeout=3_600)
                rpc.events.clear()
                assert len(player.turns) < left, f"The replay is stuck: {home.model.refusals or rpc.errors}"
        return player.bill


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sessions", nargs="*", type=Path)
    parser.add_argument(
        "--cached", nargs="+", type=float, default=[0.1, 0.05, 0.025], help="a cached token's price"
    )
    parser.add_argument("--model", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--plugins", nargs="+", default=["lean"], help="names, or `all`")
    options = parser.parse_args()
    sessions = {it.name: read(it) for it in options.sessions} or {n: made_up(it) for n, it in SHAPES.items()}
    verdicts = Verdicts()
    for name, runs in sessions.items():
        stock = replay(runs, "plain", None, 0.1)
        print(f"{name}: {len(stock.requests)} requests, {stock.edits} edits")
        for model in options.model:
            for price in options.cached:
                bill = replay(runs, model, options.plugins, price)
                shares = [
                    a / b for a, b in zip(bill.running_cost(price), stock.running_cost(price), strict=True)
                ]
                is_headline = (model, price) == ("plain", 0.1) and len(stock.requests) >= 300
                what = f"  {model}, cached at {price}, {bill.breaks} batches: input cost"
                verdicts.show(what, shares[-1], "×", 0.55 if is_headline else 1.01)
                verdicts.show(
                    "    had the session ended at the worst moment", max(shares[10:] or shares), "×"
                )
                verdicts.show(
                    "    edits that first need a re-read", 100 * bill.rereads / (bill.edits or 1), "%", 12
                )
                if bill.reviews:
                    verdicts.show("    memory's reviews, which are in that cost", bill.reviews, "")
        added = bill.requests[0][1] - stock.requests[0][1]
        verdicts.show("  added to a request", added, "chars", 400 if options.plugins == ["lean"] else None)
    return verdicts.exit_code


if __name__ == "__main__":
    raise SystemExit(main())
