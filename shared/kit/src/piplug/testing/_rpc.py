"""Driving Pi in `--mode rpc`."""

import itertools
import json
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, TypeVar

from piplug._base.errors import PiError
from piplug.testing._process import TIMEOUT, end

DRIVER = Path(__file__).with_name("_driver.ts")

Json = dict[str, Any]
T = TypeVar("T")


@dataclass(frozen=True)
class ToolOutcome:
    """How one tool call ended."""

    name: str
    text: str
    is_error: bool
    details: Any


@dataclass(frozen=True)
class Dialog:
    """A question that Pi is waiting on. `method` is select, confirm, input or editor."""

    method: str
    title: str
    options: list[str]
    request: Json = field(repr=False)
    """The whole record, with `message`, `placeholder` or `prefill`."""
    _respond: Callable[[Json], None] = field(repr=False)

    def answer(self, value: str | bool) -> None:
        """Choose an option, type a text, or say yes or no."""
        if self.method == "select" and value not in self.options:
            raise AssertionError(f"{value!r} is not among {self.options}.")
        self._respond({"confirmed" if self.method == "confirm" else "value": value})

    def cancel(self) -> None:
        """Dismiss it, as Escape does."""
        self._respond({"cancelled": True})


class Rpc:
    """A running Pi, ready for commands unless it is asking a question at start-up."""

    def __init__(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> None:
        self.events: list[Json] = []
        """Every record from Pi but the responses to commands."""
        self.stderr = ""
        self._responses: dict[str, Json] = {}
        self._unawaited: list[str] = []
        self._dialogs_taken = 0
        self._prompted_at = 0
        self._running = False
        self._garbage: list[bytes] = []
        self._ended = False
        self._closed = False
        self._ids = itertools.count(1)
        self._changed = threading.Condition()
        self._driven = str(DRIVER) in argv
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            argv, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
        )
        self.pid = self._process.pid
        self._stderr_reader = threading.Thread(target=self._read_stderr, args=[self._process.stderr])
        self._stdout_reader = threading.Thread(target=self._read_stdout, args=[self._process.stdout])
        for reader in self._stderr_reader, self._stdout_reader:
            reader.daemon = True
            reader.start()

    def send(self, type: str, /, *, wait: bool = True, timeout: float = TIMEOUT, **fields: Any) -> Any:
        """Send one RPC command and return its `data`. Raises PiError if Pi refuses it.

        For one that opens a dialog, pass `wait=False`, answer, and then `wait_settled`.
        """
        id = self._post(type, fields)
        if wait:
            return self._response(id, f"the response to {type} {fields}", timeout)
        self._unawaited.append(id)
        return None

    def prompt(self, message: str, *, wait: bool = True, timeout: float = TIMEOUT, **fields: Any) -> None:
        """Type a message or a /command, and wait until it is handled and any run it started has settled.

        A run that was already going is not waited for. `fields` are Pi's: `images`, `streamingBehavior`.
        """
        busy = self._running
        self._prompted_at = len(self.events)
        id = self._post("prompt", {"message": message, **fields})
        if not wait:
            self._unawaited.append(id)
            return
        self._response(id, f"Pi to take {message!r}", timeout)
        if not busy:
            self._wait_idle(timeout)

    def abort(self) -> None:
        """Stop the run, as Escape does, and wait until it has stopped."""
        self.send("abort")

    def reload(self) -> None:
        """Do what /reload does."""
        if not self._driven:
            raise PiError("This Pi was started with driver=False, so it cannot reload.")
        self.send("prompt", message="/piplug-testing-reload")

    def wait_settled(self, timeout: float = TIMEOUT) -> None:
        """Wait until every prompt so far is handled and the agent has nothing left to do."""
        while self._unawaited:
            self._response(self._unawaited.pop(0), "Pi to take an earlier prompt", timeout)
        self._wait_idle(timeout)

    def wait_for(self, wanted: str | Callable[[Json], object], timeout: float = TIMEOUT) -> Json:
        """The first event since the last prompt that has this type or passes this test."""
        matches = wanted if callable(wanted) else lambda event: event["type"] == wanted
        return self._wait(
            lambda: next(filter(matches, self.events[self._prompted_at :]), None), f"event {wanted}", timeout
        )

    def wait_until(self, condition: Callable[[], T | None], timeout: float = TIMEOUT) -> T:
        """Wait until `condition()` is true, and return its value."""
        return self._wait(condition, "a condition", timeout)

    def dialog(self, timeout: float = TIMEOUT) -> Dialog:
        """Wait for the next dialog."""
        request = self._wait(lambda: self._dialogs()[self._dialogs_taken :], "a dialog", timeout)[0]
        self._dialogs_taken += 1
        return Dialog(
            request["method"],
            request["title"],
            request.get("options", []),
            request,
            lambda answer: self._write({"type": "extension_ui_response", "id": request["id"], **answer}),
        )

    def commands(self) -> dict[str, str]:
        """The description of each /command that extensions, prompts and skills add, by name."""
        commands = self.send("get_commands")["commands"]
        return {
            command["name"]: command.get("description", "")
            for command in commands
            if not command["name"].startswith("piplug-testing-")
        }

    def messages(self) -> list[Json]:
        """The conversation, as Pi holds it."""
        return list(self.send("get_messages")["messages"])

    @property
    def session_file(self) -> Path:
        """Where Pi stores the session."""
        return Path(self.send("get_state")["sessionFile"])

    @property
    def notices(self) -> list[str]:
        """Every notice so far, oldest first."""
        return [request["message"] for request in self._ui("notify")]

    @property
    def editor(self) -> str | None:
        """The text last put in the editor."""
        return next((request["text"] for request in reversed(self._ui("set_editor_text"))), None)

    @property
    def statuses(self) -> dict[str, str]:
        """The footer's statuses now, by key."""
        latest = {request["statusKey"]: request.get("statusText") for request in self._ui("setStatus")}
        return {key: text for key, text in latest.items() if text is not None}

    @property
    def widgets(self) -> dict[str, list[str]]:
        """The lines of each widget now, by key."""
        latest = {request["widgetKey"]: request.get("widgetLines") for request in self._ui("setWidget")}
        return {key: lines for key, lines in latest.items() if lines is not None}

    @property
    def errors(self) -> list[str]:
        """What extensions have thrown."""
        return [event["error"] for event in self._of("extension_error")]

    @property
    def tool_results(self) -> list[ToolOutcome]:
        """Every tool call so far, in the order in which they ended."""
        return [
            ToolOutcome(
                event["toolName"],
                "\n".join(part["text"] for part in event["result"]["content"] if part["type"] == "text"),
                event["isError"],
                event["result"].get("details"),
            )
            for event in self._of("tool_execution_end")
        ]

    @property
    def alive(self) -> bool:
        """Whether Pi still runs."""
        return self._process.poll() is None

    def close(self) -> None:
        """End Pi as a client would, by closing its input."""
        if self._closed:
            return
        self._closed = True
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()
        end(self._process)
        self._stdout_reader.join(5)
        self._check_output()

    def _wait_started(self) -> None:
        id = self._post("get_state", {})
        self._wait(lambda: id in self._responses or self._dialogs(), "Pi to start", TIMEOUT)

    def _wait_idle(self, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        while True:
            self._wait(lambda: not self._running, "the run to settle", deadline - time.monotonic())
            if self._driven:
                id = self._post("prompt", {"message": "/piplug-testing-drain"})
                self._response(id, "a message from an extension to settle", deadline - time.monotonic())
            state = self.send("get_state")
            # Pi calls itself idle while its agent_settled hooks are still running.
            if not (state["isStreaming"] or state["isCompacting"] or self._running):
                return
            if time.monotonic() > deadline:
                raise AssertionError(f"Pi was still busy after {timeout} s.\n{self._seen()}")
            with self._changed:
                self._changed.wait(0.05)

    def _wait(self, condition: Callable[[], T | None], what: str, timeout: float) -> T:
        __tracebackhide__ = True
        deadline = time.monotonic() + timeout
        while True:
            ended, seen = self._ended, (len(self.events), len(self._responses))
            self._check_output()
            if value := condition():
                return value
            if ended:
                raise AssertionError(f"Pi exited while the test waited for {what}.\n{self._seen()}")
            if time.monotonic() > deadline:
                raise AssertionError(f"Waited {timeout:.3g} s for {what}.\n{self._seen()}")
            with self._changed:
                if seen == (len(self.events), len(self._responses)):
                    # A condition may watch something other than Pi's output, such as a file.
                    self._changed.wait(0.05)

    def _seen(self) -> str:
        recent = [json.dumps(event)[:300] for event in self.events if event["type"] != "message_update"]
        return "\n".join(["Latest events:", *recent[-12:], "Pi's stderr:", self.stderr[-2000:]])

    def _check_output(self) -> None:
        if self._garbage:
            raise AssertionError(f"Pi's stdout had a line that is no JSON record: {self._garbage.pop(0)!r}")

    def _post(self, type: str, fields: Json) -> str:
        id = str(next(self._ids))
        self._write({**fields, "type": type, "id": id})
        return id

    def _response(self, id: str, what: str, timeout: float) -> Any:
        response = self._wait(lambda: self._responses.get(id), what, timeout)
        if not response["success"]:
            raise PiError(f"Pi refused {response['command']}: {response['error']}")
        return response.get("data")

    def _write(self, record: Json) -> None:
        assert self._process.stdin
        # If Pi is gone, the wait that follows says so, with its stderr.
        with suppress(OSError):
            self._process.stdin.write(json.dumps(record).encode() + b"\n")
            self._process.stdin.flush()

    def _of(self, type: str) -> list[Json]:
        return [event for event in self.events if event["type"] == type]

    def _ui(self, *methods: str) -> list[Json]:
        return [request for request in self._of("extension_ui_request") if request["method"] in methods]

    def _dialogs(self) -> list[Json]:
        return self._ui("select", "confirm", "input", "editor")

    def _read_stdout(self, stream: IO[bytes]) -> None:
        with stream:
            for line in stream:
                with self._changed:
                    self._take(line)
                    self._changed.notify_all()
        self._process.wait()  # a dying process closes its output before it has ended
        self._stderr_reader.join(1)
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def _take(self, line: bytes) -> None:
        try:
            record = json.loads(line)
            type = record["type"]
        except (ValueError, KeyError, TypeError):
            self._garbage.append(line)
            return
        if type == "response":
            self._responses[record.get("id", "")] = record
            return
        if type in ("agent_start", "agent_settled"):
            self._running = type == "agent_start"
        self.events.append(record)

    def _read_stderr(self, stream: IO[bytes]) -> None:
        with stream:
            for line in stream:
                self.stderr += line.decode(errors="replace")
