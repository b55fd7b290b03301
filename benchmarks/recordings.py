"""Sessions to replay: read from a file, or made up from a folder of source files."""

import json
import random
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class Recorded:
    tool: str
    arguments: dict[str, Any]
    result: str
    failed: bool = False


@dataclass
class Turn:
    text: str
    calls: list[Recorded] = field(default_factory=list)


@dataclass
class Run:
    prompt: str
    turns: list[Turn] = field(default_factory=list)


def _text(content: str | list[dict[str, Any]]) -> str:
    return content if isinstance(content, str) else "\n".join(it["text"] for it in content if "text" in it)


def _from_pi(entries: list[dict[str, Any]]) -> Iterator[str | Turn]:
    """The branch that the file ends on. Compactions and edits are passed over, so all of it is replayed."""
    branch = entries
    if "parentId" in entries[-1]:
        by_id, branch = {it.get("id"): it for it in entries}, [entries[-1]]
        while parent := by_id.get(branch[-1].get("parentId") or ""):
            branch.append(parent)
        branch.reverse()
    waiting: dict[str, Recorded] = {}
    for message in (it["message"] for it in branch if it.get("type") == "message"):
        if message["role"] == "user":
            yield _text(message["content"])
        elif message["role"] == "assistant" and message.get("stopReason") not in ("error", "aborted"):
            calls = [it for it in message["content"] if it["type"] == "toolCall"]
            waiting = {
                it["id"]: Recorded(it["name"], it["arguments"], "No result provided", True) for it in calls
            }
            yield Turn(_text(message["content"]), list(waiting.values()))
        elif message["role"] == "toolResult" and (call := waiting.get(message["toolCallId"])):
            call.result, call.failed = _text(message["content"]), message.get("isError", False)


def read(path: Path) -> list[Run]:
    """A session file of Pi's, or rows of `{"user": …}` and `{"reply": …, "calls": […]}`."""
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8-sig").split("\n") if line.strip()]
    if rows and "type" in rows[0]:
        steps = list(_from_pi(rows))
    else:
        steps = [
            it["user"] if "user" in it else Turn(it["reply"], [Recorded(**c) for c in it.get("calls", [])])
            for it in rows
        ]
    runs: list[Run] = []
    for step in steps:
        if isinstance(step, str):
            unanswered = runs.pop().prompt + "\n" if runs and not runs[-1].turns else ""
            runs.append(Run(unanswered + step))
        elif step.text.strip() or step.calls:
            if not runs or (runs[-1].turns and not runs[-1].turns[-1].calls):
                runs.append(Run("Go on."))
            runs[-1].turns.append(step)
    return [run for run in runs if run.turns]


@dataclass(frozen=True)
class Shape:
    """How a made-up session goes."""

    prompts: int
    steps: int
    """The mean number of changes for one prompt."""
    returns: float
    """The chance that a change is to a file that was open before."""
    commands: float
    """The chance of a command after a change."""


SHAPES = {
    "one feature": Shape(prompts=40, steps=4, returns=0.9, commands=0.5),
    "a sweep": Shape(prompts=3, steps=30, returns=0.1, commands=0.2),
    "debugging": Shape(prompts=25, steps=3, returns=0.7, commands=1),
    "a short task": Shape(prompts=2, steps=4, returns=0.5, commands=0.5),
}


def made_up(shape: Shape, seed: int = 0) -> list[Run]:
    """A model reads and edits files of Python's standard library, and returns most to the recent ones."""
    chance = random.Random(seed)
    sources = sorted(
        it for it in Path(sysconfig.get_path("stdlib")).glob("*/*.py") if 3_000 < it.stat().st_size < 25_000
    )
    chance.shuffle(sources)
    files: dict[str, list[str]] = {}

    def words(count: int) -> str:
        return " ".join(chance.choices(["check", "the", "parser", "now", "value", "returns", "fix"], k=count))

    def change() -> Iterator[Turn]:
        if files and chance.random() < shape.returns:
            path = list(files)[-min(len(files), int(chance.paretovariate(1.2)))]
            lines = files[path] = files.pop(path)
        else:
            source = sources.pop()
            path = f"{source.parent.name}/{source.name}"
            lines = files[path] = source.read_text(encoding="utf-8", errors="replace").split("\n")
            yield Turn(words(12), [Recorded("read", {"path": path}, "\n".join(lines))])
        start, length = chance.randrange(max(1, len(lines) - 15)), chance.randrange(3, 15)
        old = lines[start : start + length]
        new = lines[start : start + length] = [*old[1:], f"    # {words(8)} {chance.random()}"]
        edit = {"path": path, "edits": [{"oldText": "\n".join(old), "newText": "\n".join(new)}]}
        yield Turn(words(15), [Recorded("edit", edit, f"Successfully replaced 1 block(s) in {path}.")])
        if chance.random() < shape.commands:
            output = "\n".join(
                f"{path}:{n}: {words(8)}" for n in range(int(4 * chance.paretovariate(1)) % 300)
            )
            command = {"command": chance.choice(["make check", f"python -m tests {path}"])}
            yield Turn(words(8), [Recorded("bash", command, output or "ok")])

    def run() -> Run:
        turns = [turn for _ in range(chance.randint(1, 2 * shape.steps)) for turn in change()]
        return Run(words(25), [*turns, Turn(words(70))])

    return [run() for _ in range(shape.prompts)]
