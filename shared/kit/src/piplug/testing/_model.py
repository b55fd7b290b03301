"""A model on loopback that answers from a script and records what it was asked."""

import json
import secrets
import select
import socket
import socketserver
import sys
import threading
import time
import traceback
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler
from typing import Self
from urllib.parse import unquote, urlsplit

from piplug.testing._apis import dialect_for
from piplug.testing._apis.dialect import Dialect
from piplug.testing._habits import Habit, as_sent
from piplug.testing._process import TIMEOUT
from piplug.testing._replies import Answer, Fail, Reply, as_reply
from piplug.testing._requests import Request, objection
from piplug.testing._usage import PromptCache, Usage, request_tokens, text_usage

Scripted = Answer | Callable[[Request], Answer]


class ScriptedModel:
    """Serves every supported API at `url`, and tells them apart by path."""

    def __init__(self) -> None:
        self.default: Scripted = "OK."
        """The answer when nothing is queued."""
        self.habits = Habit.NONE
        """How the model departs from its script, as real ones do."""
        self.context_windows: dict[str, int] = {}
        """The most tokens that each model id takes under `Habit.REAL_USAGE`."""
        self.requests: list[Request] = []
        self.refusals: list[str] = []
        """Why each malformed or overlong conversation was answered with a 400."""
        self.crashes: list[str] = []
        """Tracebacks from scripted functions that raised."""
        self._queues: defaultdict[str | None, deque[Scripted]] = defaultdict(deque)
        self._cache = PromptCache()
        self._arrived = threading.Condition()
        self._server = _Server(self)
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def script(self, *replies: Scripted, model: str | None = None) -> None:
        """Queue one reply for each coming request. Those for one `model` id go before the shared ones."""
        with self._arrived:
            self._queues[model].extend(replies)

    def wait_for_requests(self, count: int, timeout: float = TIMEOUT) -> list[Request]:
        """Wait until `count` requests have arrived in all."""
        with self._arrived:
            if not self._arrived.wait_for(lambda: len(self.requests) >= count, timeout):
                raise AssertionError(
                    f"Expected {count} model requests in {timeout} s, but got {len(self.requests)}, "
                    f"ending in {[request.messages[-1:] for request in self.requests]}"
                )
            return list(self.requests)

    def close(self) -> None:
        """Stop serving, and release the replies that are stalled."""
        self._server.closed.set()
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _answer(self, request: Request, api: Dialect) -> Reply | Fail:
        with self._arrived:
            self.requests.append(request)
            self._arrived.notify_all()
            reason = objection(request.messages) or api.signature_objection(request.messages)
            if reason := reason or self._overflow(request, api):
                self.refusals.append(reason)
                return Fail(400, reason)
            queue = self._queues[request.model] or self._queues[None]
            scripted = queue.popleft() if queue else self.default
        try:
            reply = as_reply(scripted(request) if callable(scripted) else scripted)
        except Exception as error:
            self.crashes.append(traceback.format_exc())
            return Fail(400, f"The script raised {error!r}")
        if isinstance(reply, Fail):
            return reply
        return replace(reply, calls=[as_sent(call, request.tools, self.habits) for call in reply.calls])

    def _overflow(self, request: Request, api: Dialect) -> str | None:
        window = self.context_windows.get(request.model)
        if Habit.REAL_USAGE in self.habits and window and (tokens := request_tokens(request)) > window:
            return api.overflow(tokens, window)
        return None

    def _usage(self, request: Request, reply: Reply, api: Dialect) -> Usage:
        if Habit.REAL_USAGE not in self.habits:
            return text_usage(request, reply, api.output_limit())
        with self._arrived:
            return self._cache.usage(request, reply, api.output_limit(), caching=api.caches())


# Not http.server's own, which looks up the machine's name and can stall on that for seconds.
class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, model: ScriptedModel) -> None:
        super().__init__(("127.0.0.1", 0), _Exchange)
        self.answer = model._answer
        self.usage = model._usage
        self.closed = threading.Event()


class _Exchange(BaseHTTPRequestHandler):
    server: _Server
    disable_nagle_algorithm = True

    def handle(self) -> None:
        # Pi hangs up whenever a run is aborted.
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        """Stay off stderr, which in the demo is Pi's screen."""

    def do_POST(self) -> None:
        arrival = time.perf_counter()
        raw = self.rfile.read(int(self.headers["content-length"]))
        if self.headers["content-encoding"] == "zstd":
            raw = _decompress(raw)
        path = unquote(urlsplit(self.path).path)
        dialect = dialect_for(path)
        if dialect is None:
            self.send_error(404)
            return
        api = dialect(path, json.loads(raw), secrets.token_hex(6))
        headers = {name.lower(): value for name, value in self.headers.items()}
        read = api.model(), list(api.messages()), api.system(), api.tools()
        request = Request(*read, api.body, raw, headers, arrival, lambda: self._abandoned(0))
        reply = self.server.answer(request, api)
        if isinstance(reply, Fail):
            self._begin(reply.status, "application/json")
            self._write(json.dumps(api.error(reply)))
        else:
            self._stream(api, reply, self.server.usage(request, reply, api))

    def _stream(self, api: Dialect, reply: Reply, usage: Usage) -> None:
        calls = [call.with_id(call.id or f"call_{api.id}_{n}") for n, call in enumerate(reply.calls)]
        reply = replace(reply, calls=calls)
        self._begin(200, "text/event-stream")
        self._write("".join(api.opening(reply, usage)))
        for piece in reply.pieces():
            if reply.delay and self._abandoned(reply.delay):
                return
            self._write(api.delta(piece))
        while reply.hang or (reply.hold and not reply.hold.is_set()):
            if self._abandoned(0.01):
                return
        self._write("".join(api.closing(reply, usage)))

    def _abandoned(self, seconds: float) -> bool:
        """Wait that long for the client to hang up."""
        readable, _, _ = select.select([self.connection], [], [], seconds)
        try:
            left = bool(readable and not self.connection.recv(1, socket.MSG_PEEK))
        except ConnectionError:
            left = True
        return left or self.server.closed.is_set()

    def _begin(self, status: int, content_type: str) -> None:
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("connection", "close")
        self.end_headers()

    def _write(self, text: str) -> None:
        self.wfile.write(text.encode())


def _decompress(body: bytes) -> bytes:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd.decompress(body)
