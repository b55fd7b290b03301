import asyncio
import faulthandler
import os
import signal
import sys
import threading
from typing import NoReturn

from piplug._base.secrets import report_secrets
from piplug._host.server import Server
from piplug._wire import protocol
from piplug._wire.channel import Channel

_GRACE = 1.5


def _leave() -> NoReturn:
    """End now, whatever threads are still running, and take the plugins' subprocesses along."""
    if sys.platform != "win32" and os.getpgrp() == os.getpid():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        os.killpg(0, signal.SIGTERM)
    os._exit(0)


async def _serve() -> None:
    loop = asyncio.get_running_loop()
    closed = asyncio.Event()

    def on_close() -> None:
        threading.Timer(_GRACE, _leave).start()  # in case a plugin is blocking the loop
        loop.call_soon_threadsafe(closed.set)

    channel = Channel.take_standard_streams()
    report_secrets(lambda value: channel.post(0, protocol.secret, value=value))
    server = Server(channel)
    sys.breakpointhook = server.stop_at_breakpoint
    faulthandler.enable()
    channel.listen(server.handle, on_close)
    await closed.wait()
    await server.close_all()
    _leave()


asyncio.run(_serve())
