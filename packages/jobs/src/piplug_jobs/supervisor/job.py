"""One job: its processes, its output, and what the model has yet to hear of it."""

import asyncio
import os
import re
import signal
import socket
import time
import uuid
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil

from piplug_jobs.supervisor import keeper, tree
from piplug_jobs.supervisor.idling import IdleCheck, ServerCheck
from piplug_jobs.supervisor.log import Log
from piplug_jobs.supervisor.output import Output
from piplug_jobs.supervisor.patterns import Pattern
from piplug_jobs.supervisor.protocol import (
    Idle,
    Limits,
    News,
    Reader,
    RefusedError,
    Report,
    Spec,
    Status,
    Stopper,
)
from piplug_jobs.supervisor.streams import Sink, Source, open_streams
from piplug_jobs.supervisor.watch import BATCH_SECONDS, Watch

_BRIEF = 800
_REMEMBERED_COMMANDS = 500
# How long `send` waits: for more after a prompt, for more after other output, for a prompt, and in all.
_AFTER_PROMPT, _AFTER_OUTPUT, _FOR_PROMPT, _FOR_ANSWER = 0.04, 0.3, 3, 10
_PIPE_KEYS = re.compile("([\x03\x04])")


class Job:
    def __init__(
        self, id: int, spec: Spec, limits: Limits, folder: Path, announce: Callable[[], None]
    ) -> None:
        self._status = Status(id, spec, time.time())
        self._spec = spec
        self._limit = limits.output_characters
        self._announce = announce
        self._mark = uuid.uuid4().hex
        self._input = Sink(None)
        self._source: Source | None = None
        self.output = Output(Log(folder / f"{id}.log", limits.log_bytes), self._answer, is_pipe=not spec.tty)
        self._printed = asyncio.Event()
        self._ready = Pattern(spec.ready) if spec.ready else None
        self._watch = Watch(spec.watch) if spec.watch else None
        self._news = News()
        self._batch: asyncio.TimerHandle | None = None
        self._idle = IdleCheck(time.monotonic())
        self._serving: ServerCheck | None = ServerCheck(time.monotonic())
        """None once the model has heard that it seems to be a server. A wait after that is meant."""
        self._owes_answer = self._user_typed = self._is_waited_for = False
        self._told_idle = -1
        """The version of the output at which the model last heard that it is idle."""
        self._folder = ""
        self._earlier: deque[str] = deque(maxlen=_REMEMBERED_COMMANDS)
        self._since: deque[str] = deque(maxlen=_REMEMBERED_COMMANDS)

    @property
    def status(self) -> Status:
        status, news = self._status, self._news
        has_news = news.ended or news.ready or news.idle or news.dropped or (news.matches and not self._batch)
        # Until the model has heard that it is idle, or `pi -p` would end it on a guess.
        is_given_up = status.idle and not news.idle
        awaited = self._ends_by_itself and not is_given_up and (status.is_running or news.ended)
        return replace(status, has_news=bool(has_news), awaited=awaited)

    @property
    def _ends_by_itself(self) -> bool:
        return not self._status.is_ready and bool(self._spec.ready or not self._spec.watch)

    def _change(self, status: Status) -> None:
        self._status = status
        self._announce()

    # Its processes

    async def start(self, argv: list[str], env: dict[str, str], cwd: str) -> None:
        (input, output), theirs = open_streams(tty=self._spec.tty)
        self._input, self._folder = Sink(input), cwd
        try:
            await self._keep(keeper.Command(argv, env, cwd, *theirs))
        finally:
            self._source = Source(output, self._take, lambda: None)
            for descriptor in set(theirs):
                os.close(descriptor)

    async def adopt(self, pid: int, mark: str) -> str:
        """Pi stays the shell's parent. It sends the output, and writes the exit code before it hangs up."""
        path = self.output.log.path.with_suffix(".socket")

        def ended() -> None:
            code = None
            with suppress(OSError, ValueError):
                code = int(Path(f"{path}.exit").read_bytes())
            self._status = replace(self._status, has_processes=bool(self._tree.members()))
            self._end(code)

        async def accept() -> None:
            with listener:
                try:
                    async with asyncio.timeout(10):
                        connection, _ = await asyncio.get_running_loop().sock_accept(listener)
                    self._source = Source(connection.detach(), self._take, ended)
                except TimeoutError:
                    ended()

        listener = socket.create_server(str(path), family=socket.AF_UNIX)
        listener.setblocking(False)
        self._mark = mark
        await self._keep(pid)
        self._accepting = asyncio.create_task(accept())
        return str(path)

    async def _keep(self, command: keeper.Command | int) -> None:
        pid, connection = keeper.fork(command, self._mark)
        lines, self._keeper = await asyncio.open_connection(sock=connection)
        first = (await lines.readline()).decode().strip()
        if not first.isdigit():
            self._keeper.close()
            os.waitpid(pid, 0)
            raise RefusedError(f"The job could not be started: {first}")
        self._root, is_own = int(first), not isinstance(command, int)
        self._tree = tree.Tree(self._root, self._mark, pid, inherits=keeper.INHERITS_ORPHANS and is_own)
        self._keeping = asyncio.create_task(self._follow(pid, lines, is_own))

    async def _follow(self, pid: int, lines: asyncio.StreamReader, is_own: bool) -> None:
        with suppress(ConnectionError):
            async for line in lines:
                code, _, alone = line.partition(b" ")
                self._status = replace(self._status, has_processes=not alone)
                self._end(int(code))
        self._keeper.close()
        if os.waitpid(pid, 0)[1]:  # the keeper was killed, so another has to end what it held
            pid, connection = keeper.fork(self._root, self._mark)
            lines, self._keeper = await asyncio.open_connection(sock=connection)
            await lines.readline()
            self._keeper.write(bytes([1]))
            return await self._follow(pid, lines, True)
        if is_own:
            self._end(None)
        self._input.close(at_once=True)
        return self._change(replace(self._status, has_processes=False))

    def _end(self, code: int | None) -> None:
        if self._source:
            self._source.drain()
        if self._status.is_running:
            self._scan(self.output.terminal.unfinished)
            self._news.ended, self._news.idle = self._status.stopped_by in ("", "user"), ""
            self._change(replace(self._status, ended=time.time(), code=code, idle=""))
            self._printed.set()

    async def stop(self, by: Stopper, grace: int) -> None:
        if self._status.is_running:
            self._status = replace(self._status, stopped_by=self._status.stopped_by or by)
        if not self._keeper.is_closing():
            self._keeper.write(bytes([grace]))
        await asyncio.shield(self._keeping)
        with suppress(TimeoutError):  # Pi has yet to report the end of a shell that it started
            async with asyncio.timeout(grace):
                while self._status.is_running:
                    await self._next_output()
        self._end(None)

    def forget(self) -> None:
        self._accepting.cancel()
        self._keeper.write(bytes([keeper.LET_GO]))
        self.remove()

    def remove(self) -> None:
        self._input.close(at_once=True)
        if self._source:
            self._source.close()
        self.output.log.remove()

    # Its output

    def _take(self, data: bytes) -> None:
        lines = self.output.add(data)
        self._idle = IdleCheck(time.monotonic())
        if self._status.idle in ("prompt", "silent"):
            self._news.idle = ""
            self._change(replace(self._status, idle=""))
        self._scan(lines)
        self._printed.set()

    def _scan(self, lines: str) -> None:
        try:
            if self._ready and (found := self._ready.find(f"{lines}\n{self.output.terminal.unfinished}")):
                self._ready, self._news.ready = None, found[0][1]
                self._change(replace(self._status, is_ready=True))
        except RefusedError as error:
            self._ready, self._news.dropped = None, str(error)
            self._announce()
        try:
            is_first = not self._news.matches
            if self._watch and self._watch.scan(lines, self._news, time.monotonic()) and is_first:
                self._batch = asyncio.get_running_loop().call_later(BATCH_SECONDS, self._close_batch)
        except RefusedError as error:
            self._watch, self._news.dropped = None, str(error)
            self._announce()

    def _close_batch(self) -> None:
        self._batch = None
        self._announce()

    async def _next_output(self, seconds: float | None = None) -> None:
        self._printed.clear()
        async with asyncio.timeout(seconds):
            await self._printed.wait()

    def look(self, *, brief: bool, with_output: bool) -> Report:
        status, news, self._news = self.status, self._news, News()
        output, is_whole = "", True
        if with_output or news.ended or news.ready or news.idle:
            went_well = status.is_running or status.code == 0 or bool(status.stopped_by)
            is_short = brief and went_well and not self._owes_answer
            output, is_whole = self.output.unseen(min(_BRIEF, self._limit) if is_short else self._limit)
            if is_whole or status.is_running or not is_short:  # else `output` can still give the rest
                self.output.mark_seen()
        self._owes_answer &= status.idle != "prompt"
        self._announce()
        return Report(status, news, output, "" if is_whole else self.output.share())

    def search(self, pattern: str) -> Report:
        output, is_whole = self.output.search(pattern, self._limit)
        status, news = self.status, News(ended=self._news.ended)
        self._news.ended = False
        self._announce()
        return Report(status, news, output, "" if is_whole else self.output.share())

    async def tail(self, lines: int, after: int) -> tuple[int, str]:
        with suppress(TimeoutError):
            if self.output.version <= after:
                await self._next_output(1)
        return self.output.version, self.output.tail(lines)

    # Its input

    def _answer(self, text: str) -> None:
        """What a terminal replies by itself, as when it is asked where the cursor is."""
        if self._spec.tty:
            with suppress(RefusedError):
                self._input.write(text)

    def inspect(self) -> Reader:
        self._check_input()
        children = tree.family()
        shells = list(filter(tree.is_waiting_shell, self._tree.members(children)))
        if shells and shells[-1].pid not in children:
            with suppress(psutil.Error):
                self._folder = shells[-1].cwd()
                self._earlier += self._since
                self._since.clear()
        return Reader(bool(shells), self._folder, list(self._earlier), list(self._since))

    def _check_input(self) -> None:
        if not self._status.is_running:
            raise RefusedError(f"{self._spec.name} has ended, so it takes no input.")
        if not self._input.is_open:
            raise RefusedError(f"The input of {self._spec.name} is closed.")

    async def send(self, text: str, *, by_user: bool) -> bool:
        self._check_input()
        had_prompt, version = self.output.terminal.at_prompt, self.output.version
        self._since.append(text.replace("\r", "\n"))
        self._user_typed, self._idle = by_user, IdleCheck(time.monotonic())
        if self._spec.tty:
            self._input.write(text)
        else:
            self._write_to_pipe(text)
        if by_user:
            return True
        with suppress(TimeoutError):
            async with asyncio.timeout(_FOR_ANSWER if had_prompt else _FOR_PROMPT):
                await self._answered(version, had_prompt)
                if self._status.is_running and self._ends_by_itself and self._status.idle != "listening":
                    self._change(replace(self._status, idle="prompt"))
                return True
        self._owes_answer = had_prompt
        return False

    def _write_to_pipe(self, text: str) -> None:
        """Do by hand what a terminal does for Ctrl+C, Ctrl+D and Enter."""
        for piece in _PIPE_KEYS.split(text):
            if piece == "\x03":
                with suppress(OSError):
                    os.killpg(self._root, signal.SIGINT)
            elif piece == "\x04":
                self._input.close()
            elif self._input.is_open:
                self._input.write(piece.replace("\r", "\n"))

    async def _answered(self, version: int, had_prompt: bool) -> None:
        """Return at the next prompt. For a job that shows none, return when it has come to rest."""
        quiet = 0.0
        while self._status.is_running:
            at_prompt = self.output.version > version and self.output.terminal.at_prompt
            try:
                await self._next_output(_AFTER_PROMPT if at_prompt else _AFTER_OUTPUT)
                quiet = 0
            except TimeoutError:
                quiet += _AFTER_OUTPUT
                if (at_prompt or not had_prompt) and not tree.is_working(self._tree.glance()):
                    return
                if quiet >= _FOR_PROMPT:
                    raise

    # Whether it is still going anywhere

    @property
    def may_be_idle(self) -> bool:
        status = self._status
        is_expected = self._ends_by_itself or self._owes_answer or self._is_waited_for
        return status.is_running and not status.idle and is_expected

    def expect(self, *, is_waiting: bool) -> None:
        """A wait for a server or a REPL would never end, so it is broken off once, with the reason."""
        self._is_waited_for = is_waiting and self._told_idle != self.output.version
        if self._is_waited_for:
            self._change(replace(self._status, idle=""))

    def check_idle(self) -> None:
        now = time.monotonic()
        if self.may_be_idle and (idle := self._judge(now)):
            is_known = self._user_typed or (idle == "prompt" and not self.output.has_unseen)
            if self._is_waited_for or not is_known:
                self._news.idle, self._told_idle = idle, self.output.version
                self._serving = None if idle == "listening" else self._serving
            self._change(replace(self._status, idle=idle))

    def _judge(self, now: float) -> Idle:
        if self._serving and self._serving.is_due(now):
            processes = self._tree.glance()
            is_server = self._serving.is_server(now, tree.processor_time(processes), tree.ports(processes))
            if is_server and self._idle.has_just_printed(now):
                return "listening"
        if not self._idle.is_due(now):
            return ""
        return self._idle.judge(now, self._tree.glance(), at_prompt=self.output.terminal.at_prompt)
