"""Tells a test which async functions the plugins are in, so that it can wait for work that shows nothing."""

import asyncio

from piplug import Plugin
from piplug.events import SessionStart

plugin = Plugin("tasks")


def running():
    for task in asyncio.all_tasks():
        coroutine = task.get_coro()
        while hasattr(coroutine, "cr_await"):
            yield coroutine.cr_code.co_qualname
            coroutine = coroutine.cr_await


async def serve(pi):
    async def answer(_, writer):
        idle = await pi.is_idle()
        await pi.is_idle()  # by now, the hooks for all earlier events have begun
        writer.write(" ".join(["idle" if idle else "busy", *running()]).encode())
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1") as server:
        (pi.setup.agent_dir / "tasks.port").write_text(str(server.sockets[0].getsockname()[1]))
        await server.serve_forever()


@plugin.hook
async def start(pi, event: SessionStart):
    pi.start_task(serve(pi))
