"""The supervisor's loop: it serves one host at a time, and ends every job when it has none."""

import asyncio
import hmac
import itertools
import os
import shutil
import signal
import socket
import sys
import traceback
from contextlib import suppress
from pathlib import Path

import psutil

from piplug_jobs.supervisor import protocol, tree
from piplug_jobs.supervisor.job import Job
from piplug_jobs.supervisor.protocol import RefusedError, Request

if sys.platform != "win32":
    import fcntl

MAX_RUNNING = 64
_KEPT_ENDED = 32
_STOP_GRACE, _LEAVING_GRACE = 3, 1
_RELOAD_SECONDS = 60
_LOCKED = "locked"
Host = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Server:
    def __init__(self, folder: Path, pi: psutil.Process, key: bytes) -> None:
        self._folder = folder
        self._pi = pi
        self._key = key
        self._jobs: dict[int, Job] = {}
        self._ids = itertools.count(1)
        self._tasks: set[asyncio.Task[None]] = set()
        self._writer: asyncio.StreamWriter | None = None
        self._announced: list[protocol.Status] | None = None
        self._has_changed = False
        self._job_changed = asyncio.Event()
        self._next_host: asyncio.Queue[Host | None] | None = None

    async def run(self, first: socket.socket) -> None:
        idling = asyncio.create_task(self._check_idle())
        host: Host | None = await asyncio.open_connection(sock=first)
        try:
            while host:
                await self._serve(*host)
                host = await self._wait_for_host()
        finally:
            idling.cancel()
            await self._stop(list(self._jobs.values()))

    async def _stop(self, jobs: list[Job]) -> None:
        await asyncio.gather(*(it.stop("owner", _LEAVING_GRACE) for it in jobs))

    # The host

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._writer, self._announced, self._next_host = writer, None, None
        self._announce()
        while isinstance(message := await protocol.read(reader), tuple):
            task = asyncio.create_task(self._answer(writer, *message))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        writer.close()

    async def _listen(self) -> None:
        """Only between two hosts is there a socket to connect to, and only the next one has the key."""
        hosts = self._next_host = asyncio.Queue()

        async def greet(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            with suppress(ValueError, ConnectionError):
                key, version = (await reader.readline()).split()
                if hmac.compare_digest(key, self._key):
                    return hosts.put_nowait((reader, writer) if version == protocol.VERSION else None)
            return writer.close()

        self._listener = await asyncio.start_unix_server(greet, self._folder / protocol.SOCKET)

    async def _wait_for_host(self) -> Host | None:
        if not self._next_host:
            return None
        try:
            for _ in range(_RELOAD_SECONDS * 10):
                with suppress(TimeoutError):
                    async with asyncio.timeout(0.1):
                        return await self._next_host.get()
                if not tree.is_alive(self._pi):
                    break
            return None
        finally:
            self._listener.close()

    def _changed(self) -> None:
        self._job_changed.set()
        if not self._has_changed:
            self._has_changed = True
            asyncio.get_running_loop().call_soon(self._announce)

    def _announce(self) -> None:
        self._has_changed = False
        statuses = [job.status for job in self._jobs.values()]
        if self._writer and statuses != self._announced:
            protocol.write(self._writer, statuses)
            self._announced = statuses

    async def _answer(self, writer: asyncio.StreamWriter, number: int, request: Request[object]) -> None:
        try:
            value = await self._handle(request)
        except RefusedError as error:
            value = error
        except Exception as error:
            traceback.print_exc()
            value = RefusedError(f"The process that holds the jobs failed: {error}")
        self._announce()  # first, so that the host's list is never older than an answer
        protocol.write(writer, protocol.Answer(number, value))

    async def _handle(self, request: Request[object]) -> object:
        match request:
            case protocol.Start() | protocol.Adopt():
                return await self._add(request)
            case protocol.Look(id, brief, output):
                return self._job(id).look(brief=brief, with_output=output)
            case protocol.Expect(id, is_waiting):
                self._job(id).expect(is_waiting=is_waiting)
            case protocol.Forget(id):
                self._jobs.pop(id).forget()
            case protocol.Search(id, pattern):
                return self._job(id).search(pattern)
            case protocol.Tail(id, lines, after):
                return await self._job(id).tail(lines, after)
            case protocol.Inspect(id):
                return self._job(id).inspect()
            case protocol.Send(id, text, by_user):
                return await self._job(id).send(text, by_user=by_user)
            case protocol.Stop(id, by):
                await self._job(id).stop(by, _LEAVING_GRACE if by == "owner" else _STOP_GRACE)
            case protocol.Leave(returning=True):
                await self._listen()
                await self._stop([it for it in self._jobs.values() if it.status.spec.owner])
            case protocol.Leave():
                await self._stop(list(self._jobs.values()))
        return None

    # The jobs

    def _job(self, id: int) -> Job:
        if id not in self._jobs:
            raise RefusedError("That job is no longer kept.")
        return self._jobs[id]

    async def _add(self, request: protocol.Start | protocol.Adopt) -> object:
        if sum(it.status.has_processes for it in self._jobs.values()) >= MAX_RUNNING:
            raise RefusedError(f"{MAX_RUNNING} jobs are running, which is the limit. Stop one first.")
        job = Job(id := next(self._ids), request.spec, request.limits, self._folder, self._changed)
        try:
            if isinstance(request, protocol.Adopt):
                path = await job.adopt(request.pid, request.mark)
            else:
                await job.start(request.argv, request.env, request.cwd)
        except BaseException:
            job.remove()
            raise
        self._jobs[id] = job
        statuses = [it.status for it in self._jobs.values()]
        over = [it.id for it in statuses if not (it.is_running or it.has_processes or it.has_news)]
        for old in over[:-_KEPT_ENDED]:
            self._jobs.pop(old).remove()
        self._changed()
        return (job.status, path) if isinstance(request, protocol.Adopt) else job.status

    async def _check_idle(self) -> None:
        while True:
            self._job_changed.clear()
            if not any(job.may_be_idle for job in self._jobs.values()):
                await self._job_changed.wait()
            await asyncio.sleep(0.5)
            for job in self._jobs.values():
                job.check_idle()


def _remove_abandoned(own: Path) -> None:
    """The logs of a supervisor that was killed together with its host."""
    for folder in own.parent.glob(f"{protocol.FOLDER_PREFIX}*"):
        with suppress(OSError):
            if folder != own and folder.lstat().st_uid == os.getuid():
                with (folder / _LOCKED).open() as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder)


def main() -> None:
    """The arguments are the folder for logs and Pi's process id. The input is a socket to the host."""
    folder, pi = Path(sys.argv[1]), psutil.Process(int(sys.argv[2]))
    host = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for number in signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        # It gets its name only once it is held, so no other supervisor finds it free.
        fcntl.flock(os.open(folder / "locking", os.O_CREAT, 0o600), fcntl.LOCK_EX)
        (folder / "locking").rename(folder / _LOCKED)
        _remove_abandoned(folder)
        with suppress(KeyboardInterrupt):
            asyncio.run(Server(folder, pi, host.recv(protocol.KEY_LENGTH, socket.MSG_WAITALL)).run(host))
    finally:
        shutil.rmtree(folder, ignore_errors=True)
