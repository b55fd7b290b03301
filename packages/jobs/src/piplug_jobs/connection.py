"""The host's end of the socket to the supervisor."""

import asyncio
import itertools
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Self, TypeVar, cast

from piplug import PluginError
from piplug_jobs.records import Address
from piplug_jobs.supervisor import protocol

R = TypeVar("R")
_GONE = "The process that held the jobs has ended, and they with it. Start the job again."


class Connection:
    def __init__(self, address: Address, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.address = address
        self._reader = reader
        self._writer = writer
        self._numbers = itertools.count()
        self._answers: dict[int, asyncio.Future[object]] = {}

    @classmethod
    async def launch(cls) -> Self:
        """Start a supervisor, in a session of its own so that the host's end does not take it along."""
        folder = tempfile.mkdtemp(prefix=protocol.FOLDER_PREFIX)
        address = Address(folder=folder, key=secrets.token_hex(protocol.KEY_LENGTH // 2))
        script = Path(protocol.__file__).with_name("launch.py")
        ours, theirs = socket.socketpair()
        with theirs:
            argv = [sys.executable, "-P", "-E", "-X", "utf8", str(script), folder, str(os.getppid())]
            process = subprocess.Popen(argv, stdin=theirs.fileno(), cwd="/", start_new_session=True)
        threading.Thread(target=process.wait, daemon=True).start()
        ours.sendall(address.key.encode())
        return cls(address, *await asyncio.open_connection(sock=ours))

    @classmethod
    async def reopen(cls, address: Address) -> Self:
        """Raises OSError if that supervisor has gone."""
        reader, writer = await asyncio.open_unix_connection(Path(address.folder, protocol.SOCKET))
        writer.write(b"%s %s\n" % (address.key.encode(), protocol.VERSION))
        return cls(address, reader, writer)

    async def listen(self, changed: Callable[[list[protocol.Status]], None]) -> None:
        """Returns only if the supervisor has died."""
        try:
            while (message := await protocol.read(self._reader)) is not None:
                if isinstance(message, list):
                    changed(message)
                elif isinstance(message, protocol.Answer):
                    self._settle(message.number, message.value)
            shutil.rmtree(self.address.folder, ignore_errors=True)
        finally:
            self._writer.close()
            for number in list(self._answers):
                self._settle(number, protocol.RefusedError(_GONE))

    def _settle(self, number: int, value: object) -> None:
        if (answer := self._answers.pop(number, None)) and not answer.done():
            answer.set_result(value)

    async def ask(self, request: protocol.Request[R]) -> R:
        if self._writer.is_closing():
            raise PluginError(_GONE)
        answer = self._answers[number := next(self._numbers)] = asyncio.get_running_loop().create_future()
        protocol.write(self._writer, (number, request))
        if isinstance(value := await answer, protocol.RefusedError):
            raise PluginError(str(value))
        return cast(R, value)
