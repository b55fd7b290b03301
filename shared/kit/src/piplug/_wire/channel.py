"""Requests in both directions between the host and the bridge, as JSON lines."""

import asyncio
import itertools
import json
import os
import sys
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, BinaryIO, ParamSpec, Self

from piplug._base.data import Json, jsonable
from piplug._base.errors import PiError
from piplug._base.failures import describe_failure
from piplug._base.log import StampedLines
from piplug._wire.coding import wire_fields, wire_name

P = ParamSpec("P")
OnPart = Callable[[Any], None]
Serve = Callable[[str, int, Json], Awaitable[object]]


class _Answer(asyncio.Future[Any]):
    """The bridge hears of a cancellation at once, and so before any request that follows it."""

    def __init__(self, on_cancel: Callable[[], None]) -> None:
        super().__init__()
        self._on_cancel = on_cancel

    def cancel(self, msg: object = None) -> bool:
        if cancelled := super().cancel(msg):
            self._on_cancel()
        return cancelled


class Channel:
    def __init__(self, incoming: BinaryIO, outgoing: BinaryIO) -> None:
        self._incoming = incoming
        self._outgoing = outgoing
        self._ids = itertools.count(1)
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self._listeners: dict[int, OnPart] = {}
        self._serving: dict[int, asyncio.Task[None]] = {}
        self._closed = False

    @classmethod
    def take_standard_streams(cls) -> Self:
        """Afterwards `print` and subprocesses write to the log and read nothing."""
        channel = cls(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr = StampedLines(2)
        channel._outgoing.write(b"\n")  # ends whatever a .pth file printed before this
        return channel

    def listen(self, serve: Serve, on_close: Callable[[], None]) -> None:
        """Read in a thread: it works on Windows' pipes, and notices Pi's end while the loop is blocked."""
        loop = asyncio.get_running_loop()

        def read() -> None:
            try:
                with suppress(OSError):
                    for line in self._incoming:
                        loop.call_soon_threadsafe(self._receive, line, serve)
            finally:
                self._closed = True
                on_close()

        threading.Thread(target=read, name="piplug-channel", daemon=True).start()

    def request(
        self, session: int, operation: str, fields: Json, on_part: OnPart | None = None
    ) -> asyncio.Future[Any]:
        """Send it now. Cancelling the answer cancels the request."""
        if self._closed:
            raise PiError("Pi has ended.")
        number = next(self._ids)
        self._send({"id": number, "op": operation, "session": session, "args": fields})
        self._waiting[number] = answer = _Answer(lambda: self._cancel(number))
        if on_part:
            self._listeners[number] = on_part
        return answer

    def post(self, session: int, operation: Callable[P, object], /, *_: P.args, **fields: P.kwargs) -> None:
        """A request that wants no answer. Safe from any thread."""
        self._send({"op": wire_name(operation.__name__), "session": session, "args": wire_fields(fields)})

    def _cancel(self, number: int) -> None:
        self._forget(number)
        self._send({"cancel": number})

    def _forget(self, number: int) -> asyncio.Future[Any] | None:
        self._listeners.pop(number, None)
        return self._waiting.pop(number, None)

    def _send(self, message: Json) -> None:
        line = json.dumps(message, default=jsonable, allow_nan=False, separators=(",", ":"))
        with suppress(OSError):  # Pi is gone, and the reader is about to say so
            self._outgoing.write(f"{line}\n".encode())
            self._outgoing.flush()

    def _receive(self, line: bytes, serve: Serve) -> None:
        message = json.loads(line)
        if "op" in message:
            number = message["id"]
            self._serving[number] = task = asyncio.create_task(self._answer(message, serve))
            task.add_done_callback(lambda _: self._serving.pop(number))
        elif "cancel" in message:
            if served := self._serving.get(message["cancel"]):
                served.cancel()
        elif "part" in message:
            if listener := self._listeners.get(message["re"]):
                listener(message["part"])
        elif answer := self._forget(message["re"]):
            if "error" in message:
                answer.set_exception(PiError(message["error"]))
            else:
                answer.set_result(message.get("result"))

    async def _answer(self, message: Json, serve: Serve) -> None:
        try:
            result = await serve(message["op"], message["session"], message["args"])
            self._send({"re": message["id"], "result": result})
        except asyncio.CancelledError:
            self._send({"re": message["id"], "error": "It was cancelled."})
        except BaseException as error:  # a plugin's sys.exit() is a failure like any other
            self._send({"re": message["id"], "error": describe_failure(error)})
