"""Every command and tool, in the terminal, over RPC and in print mode, at the usual size and ten times it.

A command is timed until its last output, and a tool from the model's call to the request with its result.
Each is the first use in its Pi. Print mode is timed as a whole process, less one that runs an empty command.
"""

import re
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from workload import INTERFACES, Step, Workload, steps, workload

from piplug.testing import Call, Rpc

ROUNDS = 3
PATIENCE = 20
SCALES = (1, 10)
NOTHING = 'export default (pi) => pi.registerCommand("nothing", { handler: async () => {} });'
SPINNER = re.compile(r".*[\u2800-\u28ff].*")
DIALOGS = ("select", "confirm", "input", "editor")


def last_change(output: Callable[[], object], quiet: float) -> float:
    """When `output` last changed, once it has then stayed the same for `quiet` seconds."""
    seen, start = output(), (changed := time.perf_counter())
    while time.perf_counter() - changed < quiet:
        if changed - start > PATIENCE:
            raise SystemExit(f"Pi's output was still changing after {PATIENCE} s:\n{seen}")
        time.sleep(0.002)
        if (now := output()) != seen:
            seen, changed = now, time.perf_counter()
    return changed


def begin(work: Workload, step: Step) -> str:
    """Ready the model, and return the line to send."""
    work.home.model.requests.clear()
    if isinstance(step.action, str):
        return step.action
    work.calls = [step.action]
    return "act"


def taken(work: Workload, step: Step, seconds: float) -> float:
    """A tool that asks, or that ends the run, counts until its last output."""
    requests = work.home.model.requests
    results = [it for it in requests if it.messages[-1].role == "tool"]
    if isinstance(step.action, Call) and results and not step.accept:
        return results[0].time - requests[0].time
    return seconds


def in_terminal(work: Workload, session: Path, todo: list[Step]) -> Iterator[float]:
    quiet = 0.2 + work.scale / 50
    with closing(work.home.terminal("--session", session)) as terminal:
        last_change(lambda: terminal.screen, 1.5)
        for step in todo:
            terminal.paste(begin(work, step))
            last_change(lambda: terminal.screen, 0.05)
            start = time.perf_counter()
            terminal.press("enter")
            # A tool's row keeps spinning while its question is open.
            shown = (lambda: SPINNER.sub("", terminal.screen)) if step.accept else lambda: terminal.screen
            yield taken(work, step, last_change(shown, quiet) - start)
            terminal.press(*(["enter"] if step.accept else ["escape", "ctrl+u"]))
            last_change(lambda: terminal.screen, quiet)
            if terminal.editor.strip():
                terminal.press("ctrl+c")


def over_rpc(work: Workload, session: Path, todo: list[Step]) -> Iterator[float]:
    quiet = 0.1 + work.scale / 50
    with closing(work.home.rpc("--session", session)) as rpc:
        time.sleep(1.5)
        for step in todo:
            line, before, start = begin(work, step), len(rpc.events), time.perf_counter()
            rpc.prompt(line, wait=False)
            seconds = last_change(lambda: len(rpc.events), quiet) - start
            for _ in [it for it in rpc.events[before:] if it.get("method") in DIALOGS]:
                dialog = rpc.dialog()
                if step.accept:
                    dialog.answer(next(iter(dialog.options), True))
                else:
                    dialog.cancel()
            rpc.wait_settled()
            last_change(lambda: len(rpc.events), quiet)
            check(rpc, step, before)
            yield taken(work, step, seconds)


def check(rpc: Rpc, step: Step, before: int) -> None:
    """The time that it takes to fail is no figure."""
    for event in rpc.events[before:]:
        if event.get("notifyType") == "error" or event.get("isError"):
            raise SystemExit(f"{step.label} failed: {str(event)[:500]}")


def printed(work: Workload, session: Path, todo: list[Step]) -> Iterator[float]:
    def run(line: str) -> float:
        start = time.perf_counter()
        done = work.home.run("--session", session, "-p", line)
        if done.returncode:
            raise SystemExit(f"{line[:40]} failed: {done.stderr}")
        return time.perf_counter() - start

    work.home.extension("nothing.js", NOTHING)
    empty = statistics.median(run("/nothing") for _ in range(5))
    for step in todo:
        yield taken(work, step, run(begin(work, step)) - empty)


def left_out(work: Workload) -> set[str]:
    with closing(work.home.rpc()) as rpc:
        rpc.prompt("hi")
        ours = [it["name"] for it in rpc.send("get_commands")["commands"] if "piplug.ts" in str(it)]
    tools = set(work.home.model.requests[-1].tools) - {"read", "edit"}
    return {*tools, *(f"/{name}" for name in ours)} - {step.label.split()[0] for step in steps(1)}


def main() -> int:
    samples: defaultdict[tuple[str, str, int], list[float]] = defaultdict(list)
    for scale in SCALES:
        with workload(scale) as work:
            if missing := left_out(work):
                raise SystemExit(f"Add {', '.join(sorted(missing))} to the steps in workload.py.")
            for interface, drive in zip(INTERFACES, [in_terminal, over_rpc, printed], strict=True):
                todo = [step for step in steps(scale) if interface in step.interfaces]
                for _ in range(1 if drive is printed else ROUNDS):
                    for step, seconds in zip(todo, drive(work, work.reset(), todo), strict=True):
                        samples[step.label, interface, scale].append(seconds * 1000)
    columns = [(interface, scale) for interface in INTERFACES for scale in SCALES]
    print(f"{'ms':<24}", *(f"{f'{interface} {scale}×':>13}" for interface, scale in columns))
    for label in dict.fromkeys(step.label for step in steps(1)):
        found = [samples[label, *column] for column in columns]
        print(f"{label:<24}", *(f"{statistics.median(it):>13.0f}" if it else f"{'-':>13}" for it in found))
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
