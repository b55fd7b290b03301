import asyncio
from unittest.mock import AsyncMock, Mock

from piplug_agent_teams.delivery import Outbox
from piplug_agent_teams.notices import Notice


def test_results_that_land_together_reach_an_idle_leader_in_one_message():
    async def first_message():
        sent = asyncio.Queue()
        pi = AsyncMock(has_ui=True, start_task=asyncio.create_task)
        kind = Mock(send=lambda pi, text, reports: sent.put(reports))
        outbox = Outbox(pi, kind, AsyncMock(), AsyncMock(), lambda _: "", Mock())
        outbox._wake = lambda mark: asyncio.Event().wait()
        # This timer is set before the outbox's own, so it fires first however busy the machine is.
        asyncio.get_running_loop().call_later(0.04, outbox.add, Notice(worker="b", status="completed"))
        outbox.add(Notice(worker="a", status="completed"))
        return await sent.get()

    assert [it.worker for it in asyncio.run(first_message()).notices] == ["a", "b"]
