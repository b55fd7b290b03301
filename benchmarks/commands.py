"""Every command and tool, in the terminal, over RPC and in print mode, at the usual size and ten times it.

A command is timed until its last output, and a tool from the model's call to the request with its result.
Each is the first use in its Pi.
"""

import argparse
import json
import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import psutil
from workload import INTERFACES, Step, Workload, steps, workload

PATIENCE = 30
QUIET = 0.07
SPINNER = re.compile(r".*[\u2800-\u28ff].*")
EMPTY_EDITOR = re.compile(r"^──.*─\n *\n──.*─$", re.MULTILINE)
DIALOGS = ("select", "confirm", "input", "editor")
# Print mode takes its messages one after another, and this one goes between them.
MARK = """
import { appendFileSync } from "node:fs";
export default (pi) =>
  pi.registerCommand("mark", { handler: async () => appendFileSync(PATH, `${performance.now()}\\n`) });
"""


def cpu_time(pid: int) -> float | None:
    """Of Pi and all that it started. None while one of them runs or waits for a core."""
    with suppress(psutil.NoSuchProcess):
        family = [pi := psutil.Process(pid), *pi.children(recursive=True)]
        threads = (
            (psutil.Process(it.id) for own in family for it in own.threads()) if psutil.LINUX else family
        )
        if not any(it.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP) for it in threads):
            return float(sum(sum(it.cpu_times()) for it in family))
    return None


def last_change(output: Callable[[], object], pid: int, quiet: float = QUIET) -> float:
    """When `output` last changed, once it has stayed the same, and Pi has been idle, for `quiet` seconds."""
    seen, used = output(), None
    start = changed = checked = time.perf_counter()
    while (now := time.perf_counter()) - start < PATIENCE:
        if (shown := output()) != seen:
            seen, changed = shown, time.perf_counter()
        elif now - max(changed, checked) > quiet / 2:
            before, used, checked = used, cpu_time(pid), now
            if used is not None and used == before and now - changed > quiet:
                return changed
        time.sleep(0.002)
    raise SystemExit(f"Pi was still busy after {PATIENCE} s:\n{seen}")


def line_for(work: Workload, step: Step) -> str:
    return step.action if isinstance(step.action, str) else work.prompt_for(step.action)


def taken(work: Workload, step: Step, line: str, seconds: float) -> float:
    """A tool that asks, or that ends the run, counts until its last output."""
    if not work.has_acted(line):
        work.failures.append(f"The model was never asked to call {step.label}.")
    return seconds if step.accept else work.seconds.get(line, seconds)


def in_terminal(work: Workload, session: Path, todo: list[Step]) -> Iterator[float]:
    with closing(work.home.terminal("--session", session)) as terminal:

        def settle(quiet: float = QUIET) -> float:
            # A tool's row keeps spinning while its question is open.
            return last_change(lambda: SPINNER.sub("", terminal.screen), terminal.pid, quiet)

        settle(2.5)  # the index of past sessions is checked after two seconds
        for step in todo:
            terminal.paste(line := line_for(work, step))
            terminal.wait_for(lambda: terminal.editor.strip())
            start = time.perf_counter()
            terminal.press("enter")
            terminal.wait_for(partial(work.has_acted, line))
            if step.accept:
                terminal.wait_for(lambda: not EMPTY_EDITOR.search(terminal.screen))
            seconds = settle() - start
            if step.accept:
                terminal.press("enter")
                settle()
            for _ in range(5):
                terminal.press("escape", "ctrl+u")
                settle(QUIET / 2)
                if EMPTY_EDITOR.search(terminal.screen):
                    break
                if step.label.startswith("/c "):
                    terminal.press("ctrl+c")
            yield taken(work, step, line, seconds)


def over_rpc(work: Workload, session: Path, todo: list[Step]) -> Iterator[float]:
    with ThreadPoolExecutor() as pool, closing(work.home.rpc("--session", session)) as rpc:
        answered = 0

        def is_asking() -> bool:
            return answered < sum(it.get("method") in DIALOGS for it in rpc.events)

        def settle(response: Future[object]) -> float:
            while not (wait([response], timeout=0.002).done or is_asking()):
                pass
            if response.done():
                response.result()
            return last_change(lambda: len(rpc.events), rpc.pid)

        last_change(lambda: len(rpc.events), rpc.pid, 2.5)
        for step in todo:
            line, before, start = line_for(work, step), len(rpc.events), time.perf_counter()
            response = pool.submit(rpc.send, "prompt", message=line)
            rpc.wait_until(partial(work.has_acted, line))
            seconds = settle(response) - start
            while is_asking():
                dialog, answered = rpc.dialog(), answered + 1
                if step.accept:
                    dialog.answer(next(iter(dialog.options), True))
                else:
                    dialog.cancel()
                settle(response)
            rpc.wait_settled()
            for event in rpc.events[before:]:
                if event.get("notifyType") == "error" or event.get("isError"):
                    work.failures.append(f"{step.label}: {str(event)[:500]}")
            yield taken(work, step, line, seconds)


def printed(work: Workload, session: Path, todo: list[Step]) -> Iterator[float]:
    marks = work.home.home / "marks"
    work.home.extension("mark.js", MARK.replace("PATH", json.dumps(str(marks))))
    lines = [line_for(work, step) for step in todo]
    messages = [it for line in ["/watchdog", *lines] for it in (line, "/mark")]  # the first waits for Python
    done = work.home.run("--session", session, "-p", *messages, timeout=300)
    if done.returncode:
        work.failures.append(f"In print mode: {done.stderr}")
    moments = [float(it) / 1000 for it in marks.read_text(encoding="utf-8").split()]
    for step, line, start, end in zip(todo, lines, moments[:-1], moments[1:], strict=True):
        yield taken(work, step, line, end - start)


def left_out(work: Workload) -> set[str]:
    with closing(work.home.rpc()) as rpc:
        ours = [it["name"] for it in rpc.send("get_commands")["commands"] if "piplug.ts" in str(it)]
        work.home.model.script("Hello.")
        rpc.prompt("hi")
    tools = work.home.model.requests[-1].tools
    timed = {step.label.split()[0] for own in steps(1).values() for step in own}
    return {*tools, *(f"/{name}" for name in ours)} - timed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plugins", nargs="*", metavar="PLUGIN", help=f"some of: {', '.join(steps(1))}")
    parser.add_argument("--scale", nargs="+", type=int, default=[1, 10])
    parser.add_argument("--interface", nargs="+", choices=INTERFACES, default=INTERFACES)
    chosen = parser.parse_args()
    if unknown := set(chosen.plugins) - set(steps(1)):
        parser.error(f"There are no steps for {min(unknown)}. There are some for: {', '.join(steps(1))}.")
    drivers = dict(zip(INTERFACES, [in_terminal, over_rpc, printed], strict=True))
    rows: dict[str, dict[str, float]] = {}
    failures = []
    for scale in chosen.scale:
        wanted = [
            it for name, own in steps(scale).items() if name in (chosen.plugins or [name]) for it in own
        ]
        with workload(scale) as work:
            if missing := left_out(work):
                raise SystemExit(f"Add {', '.join(sorted(missing))} to the steps in workload.py.")
            for step in wanted:
                rows.setdefault(step.label, {})
            for interface in chosen.interface:
                todo = [step for step in wanted if interface in step.interfaces]
                for step, seconds in zip(todo, drivers[interface](work, work.reset(), todo), strict=True):
                    rows[step.label].setdefault(f"{interface} {scale}×", max(seconds, 0) * 1000)
        failures += work.failures
    columns = [f"{interface} {scale}×" for interface in chosen.interface for scale in chosen.scale]
    print(f"{'ms':<24}", *(f"{it:>13}" for it in columns))
    for label, row in rows.items():
        print(f"{label:<24}", *(f"{row[it]:>13.0f}" if it in row else f"{'-':>13}" for it in columns))
    for failure in failures:
        print(f"FAILED {failure}")
    return 1 if failures else 0


if __name__ == "__main__":
    raise SystemExit(main())
