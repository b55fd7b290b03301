import asyncio
import subprocess

import pytest

from piplug.agents._processes import Sweeper


@pytest.mark.posix
def test_a_group_is_ended_only_while_a_known_member_shows_that_its_id_is_not_reused():
    ours, stranger, gone = (subprocess.Popen(["sleep", "60"], start_new_session=True) for _ in range(3))
    try:
        sweeper = Sweeper()
        for process in ours, gone:
            sweeper.note_shell("mark", process.pid)
        gone.kill()
        gone.wait()
        groups = sweeper.groups["mark"]
        groups[stranger.pid] = groups.pop(gone.pid)
        asyncio.run(sweeper.sweep("mark"))
        assert (ours.wait(30), stranger.poll(), sweeper.groups) == (-9, None, {})
    finally:
        for process in ours, stranger, gone:
            process.kill()
            process.wait()
