"""Telling that a job is not going to end by itself."""

import subprocess
import sys
import time

import psutil
import pytest

from piplug_jobs.supervisor.idling import IdleCheck, ServerCheck

pytestmark = pytest.mark.posix
LISTEN = "import socket; server = socket.create_server(('127.0.0.1', 0))"


@pytest.mark.parametrize(
    ("code", "at_prompt", "verdicts"),
    [
        ("pass", True, ["", "prompt", "prompt", "prompt"]),
        (LISTEN, False, ["", "", "listening", "listening"]),
        ("pass", False, ["", "", "", "silent"]),
        (f"{LISTEN}; import os; print(flush=True); os.execvp('sleep', ['sleep', '600'])", True, [""] * 4),
    ],
)
def test_what_a_quiet_job_is_taken_for(code, at_prompt, verdicts):
    argv = [sys.executable, "-c", f"{code}; print(flush=True); input()"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        process = psutil.Process(child.pid)
        while process.status() != psutil.STATUS_SLEEPING or ("execvp" in code) != (process.name() == "sleep"):
            time.sleep(0.01)
        check = IdleCheck(0)
        found = [check.judge(now, [process], at_prompt=at_prompt) for now in (1, 3, 11, 301)]
        child.kill()
    assert found == verdicts


@pytest.mark.parametrize(
    ("share_of_a_core", "ports", "seconds"),
    [
        (0.05, lambda now: {80}, 15),
        (0.05, lambda now: {80} if now >= 60 else set(), 70),
        (1, lambda now: {80}, 305),
        (0.05, lambda now: {now}, None),
        (0, lambda now: set(), None),
    ],
)
def test_when_a_job_that_keeps_printing_is_taken_for_a_server(share_of_a_core, ports, seconds):
    check = ServerCheck(0)
    found = (now for now in range(5, 900, 5) if check.is_server(now, now * share_of_a_core, ports(now)))
    assert next(found, None) == seconds
