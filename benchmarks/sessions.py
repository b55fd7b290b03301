"""Indexing and searching past sessions in a real Pi, beside pi-session-search.

`sessions.py [MEGABYTES] [--alone]`. The sessions are generated, each different, from Pi's own code and docs.
"""

import json
import os
import random
import shutil
import sqlite3
import statistics
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import psutil
from measuring import Verdicts

from piplug._install.cache import path_with
from piplug._install.pi import PACKAGE, PINNED, provision
from piplug.testing import PiHome
from piplug_sessions.browsing import listing, preview
from piplug_sessions.indexing import update
from piplug_sessions.places import Places
from piplug_sessions.searching import Search
from piplug_sessions.usage import make_report

PEER, VERSION = "@kaiserlich-dev/pi-session-search", "1.1.3"
QUERIES = [
    *("the", "con", "error", "session manager", "getSessionFile", "dist/core/tools", "compaction summ"),
    *("keybinding editor theme", "retry timeout abort signal", "nowhereatall", "const nowhereatall"),
]
TIMER = """import { search } from %s;
export default (pi) => pi.registerCommand("time", { handler: async (words, ctx) => {
  const start = performance.now(); search(words); ctx.ui.notify(`took ${performance.now() - start}`);
} });
"""


def corpus() -> tuple[list[tuple[str, str]], list[str]]:
    """Source files with their paths, and paragraphs of prose."""
    _, modules = provision(f"pi-{PINNED}", [f"{PACKAGE}@{PINNED}"], "Pi")
    root = modules / PACKAGE
    paths = sorted(it for kind in ("js", "ts", "md") for it in root.parent.rglob(f"*.{kind}") if it.is_file())
    texts = [(str(it.relative_to(root.parent)), it.read_text("utf-8", "replace")) for it in paths]
    code = [(name, text) for name, text in texts if 2_000 < len(text) < 80 * text.count("\n")]
    prose = [it for name, text in texts if name.endswith(".md") for it in text.split("\n\n") if len(it) > 80]
    return code, [it[:600] for it in prose]


def messages(
    luck: random.Random, code: list[tuple[str, str]], prose: list[str]
) -> Iterator[dict[str, object]]:
    """Of the text, about 40% is reads, 30% edits, 15% shell output and 15% conversation."""
    files = luck.sample(code, 60)

    def piece(text: str, mean: int) -> str:
        size = int(luck.expovariate(1 / mean))
        start = luck.randrange(max(1, len(text) - size))
        return text[start : start + size]

    def said(text: str, *calls: dict[str, object]) -> dict[str, object]:
        tokens = {
            "input": luck.randrange(900),
            "output": luck.randrange(900),
            "cacheRead": 80_000,
            "cacheWrite": 900,
        }
        cost = {**{name: luck.random() / 50 for name in tokens}, "total": luck.random() / 10}
        source = {"api": "anthropic-messages", "provider": "scripted", "model": "text", "stopReason": "stop"}
        content = [{"type": "text", "text": text}, *calls]
        return {"role": "assistant", "content": content, **source, "usage": {**tokens, "cost": cost}}

    while True:
        yield {"role": "user", "content": [{"type": "text", "text": luck.choice(prose)[:200]}]}
        for tool in luck.choices(["read", "edit", "bash"], [1, 3, 3], k=luck.randrange(10)):
            (path, text), id = luck.choice(files), f"toolu_{luck.getrandbits(96):x}"
            arguments: dict[str, object] = {"path": path}
            result = piece(text, 6_000)
            if tool == "edit":
                old = piece(text, 450)
                arguments["edits"] = [{"oldText": old, "newText": old + piece(luck.choice(code)[1], 300)}]
                result = f"Successfully replaced 1 block in {path}."
            elif tool == "bash":
                arguments = {"command": f"git log -p -1 -- {path}"}
                result = f"commit {luck.getrandbits(160):x}\n{piece(text, 500)}"
            call: dict[str, object] = {"type": "toolCall", "id": id, "name": tool, "arguments": arguments}
            yield said(luck.choice(prose)[:120], call)
            content = [{"type": "text", "text": result}]
            yield {
                "role": "toolResult",
                "toolCallId": id,
                "toolName": tool,
                "content": content,
                "isError": False,
            }
        yield said(luck.choice(prose))


def write_sessions(folder: Path, megabytes: int) -> None:
    luck, (code, prose) = random.Random(0), corpus()
    count = max(1, round(megabytes / 1.5))
    for number in range(count):
        start, id = time.time() - 3_600 * (count - number), str(uuid.UUID(int=luck.getrandbits(128)))
        file = folder / f"--project{number % 8}--" / f"{id}.jsonl"
        file.parent.mkdir(parents=True, exist_ok=True)
        header = {"type": "session", "version": 3, "id": id, "cwd": f"/project{number % 8}"}
        with file.open("w", encoding="utf-8") as stream:
            size = stream.write(f"{json.dumps(header)}\n")
            for step, message in enumerate(messages(luck, code, prose)):
                links = {"id": f"{step:08}", "parentId": f"{step - 1:08}" if step else None}
                moment = datetime.fromtimestamp(start + step, UTC).isoformat()
                entry = {"type": "message", **links, "timestamp": moment, "message": message}
                size += stream.write(f"{json.dumps(entry, ensure_ascii=False, separators=(',', ':'))}\n")
                if size > megabytes * 1e6 / count:
                    break
        os.utime(file, (start, start))


def install_peer() -> Path:
    packages = ["--legacy-peer-deps", f"{PEER}@{VERSION}"]
    node, modules = provision(f"session-search-{VERSION}", packages, "the session search peer")
    if not (modules / "better-sqlite3/build/Release/better_sqlite3.node").exists():
        env = {**os.environ, "PATH": path_with(node), "npm_config_nodedir": str(node.parent.parent)}
        npm = shutil.which("npm", path=env["PATH"]) or "npm"
        subprocess.run(
            [npm, "rebuild", "better-sqlite3", "--build-from-source"], cwd=modules.parent, env=env, check=True
        )
    return modules / PEER


def cpu_seconds(pid: int) -> float:
    top = psutil.Process(pid)
    return sum(sum(it.cpu_times()[:4]) for it in [top, *top.children(recursive=True)])


def watch(pid: int, ask: Callable[[], object], is_done: Callable[[], bool]) -> tuple[float, float, float]:
    """The seconds and CPU seconds until the index is built, and the longest wait for Pi meanwhile, in ms."""
    start, cpu, waits = time.perf_counter(), cpu_seconds(pid), [0.0]
    while not is_done():
        waits.append(timed(ask))
        time.sleep(0.25)
    return time.perf_counter() - start, cpu_seconds(pid) - cpu, max(waits)


def timed(action: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    start = clock()
    action()
    return (clock() - start) * 1000


def query_times(home: PiHome, clock: Callable[[], float]) -> list[float]:
    """What `/sessions` does for a key: the list, and the preview of its first session."""

    def show(words: str) -> object:
        found = listing(Search(words, typing=True), home.project, Places(home.agent_dir))
        return [preview(it) for it in found[:1]]

    return [statistics.median(timed(partial(show, it), clock) for _ in range(5)) for it in QUERIES]


def megabytes_in(folder: Path) -> float:
    return sum(it.stat().st_size for it in folder.iterdir()) / 1e6


def ours(home: PiHome) -> list[float]:
    home.only("sessions")
    rpc, places = home.rpc(), Places(home.agent_dir)
    rpc.prompt("/usage none")  # answered by the host, so it shows that neither Pi nor Python is held up
    rpc.send("prompt", wait=False, message="/sessions nowhereatall")
    figures = watch(
        rpc.pid,
        lambda: rpc.send("prompt", message="/usage none"),
        lambda: any("No session has" in str(it) for it in rpc.notices),
    )
    rpc.close()
    return [*figures, megabytes_in(places.cache), *summary(query_times(home, time.perf_counter))]


def peers(home: PiHome, folder: Path) -> list[float]:
    home.only()
    home.settings({"packages": [str(folder)]})
    home.extension("timer.ts", TIMER % json.dumps(str(folder / "extensions/indexer.ts")))
    rpc = home.rpc()

    def is_done() -> bool:
        return any(it.get("statusKey") == "session-search" and not it.get("statusText") for it in rpc.events)

    def query(words: str) -> float:
        rpc.prompt(f"/time {words}", timeout=300)
        return float(str(rpc.notices[-1]).split()[-1])

    figures = watch(rpc.pid, lambda: rpc.send("get_state", timeout=300), is_done)
    queries = [min(query(it) for _ in range(2)) for it in QUERIES]
    rpc.close()
    with closing(sqlite3.connect(home.home / ".pi-session-search/index.db")) as db:
        db.execute("pragma wal_checkpoint(truncate)")  # a log that is left over is no part of its size
    return [*figures, megabytes_in(home.home / ".pi-session-search"), *summary(queries)]


def summary(times: list[float]) -> list[float]:
    return [statistics.median(times), max(times)]


def main() -> int:
    size = next((int(it) for it in sys.argv[1:] if it.isdigit()), 300)
    folder, verdicts = None if "--alone" in sys.argv else install_peer(), Verdicts()
    names = [
        "first index",
        "first index, CPU",
        "longest wait for Pi",
        "size",
        "median query",
        "slowest query",
    ]
    units = ["s", "s", "ms", "MB", "ms", "ms"]
    limits = [None, None, 100, None, 30, 30] if size <= 300 else [None] * 6
    with PiHome() as home:
        write_sessions(home.agent_dir / "sessions", size)
        own, places = ours(home), Places(home.agent_dir)
        for name, value, unit, limit in zip(names, own, units, limits, strict=True):
            verdicts.show(f"{size} MB: {name}", value, unit, limit)
        verdicts.show("slowest query, CPU", max(query_times(home, time.process_time)), "ms")
        verdicts.show("an update with nothing new", timed(lambda: update(places)), "ms")
        verdicts.show("usage of all time", timed(lambda: make_report(None, places)), "ms")
        if folder:
            for name, value, unit, mine in zip(names, peers(home, folder), units, own, strict=True):
                verdicts.show(f"pi-session-search: {name}", value, unit)
                if unit != "ms":
                    verdicts.show(f"{name}, ours to theirs", mine / value, "", None if "CPU" in name else 0.5)
        next(home.agent_dir.glob("sessions/*/*.jsonl")).unlink()
        verdicts.show("an update after a session is deleted", timed(lambda: update(places)), "ms")
    return verdicts.exit_code


if __name__ == "__main__":
    sys.exit(main())
