"""The background half of relay.py. It holds a Pi on an emulated terminal, and takes orders on a socket."""

import json
import os
import signal
import socket
import sys
import time
from contextlib import ExitStack, suppress
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from relay_requests import Exchange, Exchanges, describe

from piplug.testing import Call, Fail, Habit, PiHome, Reply, Terminal

Order = dict[str, Any]
QUIET = 1.5
"""Seconds for which Pi must be idle before `next` gives up. Workers start while their leader is idle."""
TOGETHER = 0.3
"""Requests that arrive within this many seconds are printed together."""
FORGOTTEN = 3_600
"""A relay that gets no order for this many seconds stops."""


class OrderError(Exception):
    """A mistake in an order. Nothing was done."""


class Relay:
    def __init__(self, cleanup: ExitStack, options: Order) -> None:
        self.home = home = cleanup.enter_context(PiHome())
        self.exchanges = Exchanges()
        home.model.default = self.exchanges.hold
        home.model.habits = Habit.REAL_USAGE
        if options["lived_in"]:
            home.lived_in()
        if options["plugins"] is not None:
            home.only(*options["plugins"].split(","))
        tours = entry_points(group="piplug.demo")
        for name in filter(None, options["simulate"].split(",")):
            if name not in tours.names or not (prepare := tours[name].load().prepare):
                raise OrderError(f"No installed plugin called {name} has a demo to set up.")
            cleanup.enter_context(prepare(home))
        # After the demos, which write their example files to the project.
        home.project = Path(options["project"] or home.project)
        home.settings({"httpIdleTimeoutMs": 0, "quietStartup": True, **options["settings"]})
        home.env |= dict(pair.partition("=")[::2] for pair in options["env"])
        self._args = options["pi_args"]
        self._columns, self._rows = map(int, options["size"].split("x"))
        self.terminal = self._start_pi()

    def _start_pi(self, *args: str) -> Terminal:
        return self.home.terminal(*self._args, *args, columns=self._columns, rows=self._rows)

    def run(self, order: Order) -> str:
        match order["command"]:
            case "show":
                return describe(self._find(order["request"]))
            case "screen":
                return self.terminal.screen
            case "restart":
                if order["kill"] and self.terminal.alive:
                    os.kill(self.terminal.pid, signal.SIGKILL)
                self.terminal.close()
                self.terminal = self._start_pi("--continue")
                return "Pi runs again."
            case "reply":
                self._reply(order)
            case "user":
                self.terminal.submit(order["text"])
            case "press":
                self.terminal.press(*order["keys"])
        return self._next(order["wait"])

    def _find(self, number: int) -> Exchange:
        if not 0 < number <= len(self.exchanges.all):
            raise OrderError(f"There is no request {number}. {self._open_requests()}")
        return self.exchanges.all[number - 1]

    def _reply(self, order: Order) -> None:
        shown = [exchange for exchange in self.exchanges.open if exchange.shown]
        if order["to"] is None and len(shown) != 1:
            advice = "Choose one with --to." if shown else "Run `next`."
            raise OrderError(f"{self._open_requests()} {advice}")
        exchange = shown[0] if order["to"] is None else self._find(order["to"])
        if not exchange.open:
            raise OrderError(f"Request {exchange.number} is answered, or Pi withdrew it. Run `next`.")
        if not (order["text"].strip() or order["call"] or order["fail"]):
            raise OrderError("Give text, a --call, or both.")
        reply = Reply(order["text"], calls=[_call(*call) for call in order["call"]])
        exchange.answer = Fail(order["fail"], order["text"] or "Failed.") if order["fail"] else reply
        exchange.answered.set()

    def _next(self, seconds: float) -> str:
        begun = busy_at = time.monotonic()
        while not self.exchanges.unseen and self.terminal.alive and time.monotonic() < begun + seconds:
            if self.terminal.state == "working" and not self.exchanges.open:
                busy_at = time.monotonic()
            elif time.monotonic() > busy_at + QUIET:
                break
            time.sleep(0.05)
        if self.exchanges.unseen:
            time.sleep(TOGETHER)
        news = [self.exchanges.show_new(exchange) for exchange in self.exchanges.unseen]
        return "\n\n".join([*news, f"[{self._open_requests()}{self._state()}]"])

    def _open_requests(self) -> str:
        numbers = [str(exchange.number) for exchange in self.exchanges.open]
        return f"Open requests: {', '.join(numbers)}." if numbers else "No request is open."

    def _state(self) -> str:
        if not self.terminal.alive:
            return " Pi has ended. `screen` shows why, and `restart` starts it again."
        if self.terminal.state == "blocked":
            return " Pi asks the user something: see `screen`, and answer with `press` or `user`."
        if self.exchanges.open:
            return ""
        if self.terminal.state == "working":
            return " Pi is still working: run `next`."
        return " It is the user's turn, unless work goes on in the background: then run `next`."


def _call(tool: str, text: str) -> Call:
    try:
        return Call(tool, **json.loads(text))
    except (ValueError, TypeError) as error:
        raise OrderError(f"The arguments of {tool} must be one JSON object ({error}).") from None


def serve(path: Path, options: Order) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with ExitStack() as cleanup:
        try:
            relay = Relay(cleanup, options)
        except OrderError as error:
            print(json.dumps({"error": str(error)}), flush=True)
            return
        path.unlink(missing_ok=True)
        listener = cleanup.enter_context(socket.create_server(str(path), family=socket.AF_UNIX))
        cleanup.callback(path.unlink, missing_ok=True)
        listener.settimeout(FORGOTTEN)
        print(json.dumps({"text": f"Pi runs in {relay.home.project}. Begin with `user`."}), flush=True)
        while True:
            client, _ = listener.accept()
            # A client may leave before its answer is ready.
            with suppress(ConnectionError), client, client.makefile("rw", encoding="utf-8") as stream:
                if not (line := stream.readline()):
                    continue
                order = json.loads(line)
                if order["command"] == "stop":
                    cleanup.close()
                    print(json.dumps({"text": "Stopped."}), file=stream, flush=True)
                    return
                try:
                    answer = {"text": relay.run(order)}
                except (OrderError, AssertionError, ValueError) as error:
                    answer = {"error": str(error)}
                print(json.dumps(answer), file=stream, flush=True)


if __name__ == "__main__":
    serve(Path(sys.argv[1]), json.loads(sys.argv[2]))
