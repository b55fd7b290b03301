"""scripts/relay.py, driven as from a shell."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from relay_requests import Exchange, describe

from piplug.testing import Message, Request, ToolSchema

SCRIPT = Path(__file__).parents[1] / "scripts" / "relay.py"
PLUGIN = '''
from piplug import Plugin, Session

plugin = Plugin("probe")

@plugin.tool
async def consult(pi: Session) -> str:
    """Ask the user, then two models."""
    import asyncio
    if await pi.ui.confirm("Only the user reads this."):
        answers = await asyncio.gather(pi.ask("First?"), pi.ask("Second?"))
        return " and ".join(it.text for it in answers)
'''


@pytest.fixture
def relay(pi_command):
    def run(*args, stdin=""):
        command = [sys.executable, SCRIPT, "--name", f"test-{os.getpid()}", *args]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True)
        return done.stdout if done.returncode == 0 else f"refused: {done.stderr}"

    yield run
    run("stop")


def until(relay, printed, wanted):
    for _ in range(20):
        if wanted in printed:
            return printed
        printed += relay("next")
    raise AssertionError(printed)


@pytest.mark.posix
def test_a_job_is_done_from_the_shell(relay, tmp_path):
    (tmp_path / ".pi" / "extensions").mkdir(parents=True)
    (tmp_path / ".pi" / "extensions" / "probe.py").write_text(PLUGIN)
    assert "not running" in relay("next")
    assert str(tmp_path) in relay("start", "--project", tmp_path, "--plugins", "", "--", "--approve")
    assert "running already" in relay("start")

    first = until(relay, relay("user", "Find out."), "Request 1")
    assert "consult: Ask the user, then two models." in first
    assert "one JSON object" in relay("reply", "--call", "consult", "{oops")
    asked = until(relay, relay("reply", "--call", "consult", "-", stdin="{}"), "Pi asks the user")
    assert "Only the user" not in asked
    assert "Only the user reads this." in relay("screen")

    until(relay, relay("press", "enter"), "Request 3")
    assert "--to" in relay("reply", "Which?")
    relay("reply", "--to", "3", "Yes", "--wait", "0")
    last = until(relay, relay("reply", "Yes"), "Request 4")
    assert "Request 4 (text): continues request 1 =====\n--- result of consult ---\nYes and Yes\n" in last
    assert "Find out." in relay("show", "4")
    until(relay, relay("press", "escape"), "No request is open.")
    assert "withdrew" in relay("reply", "--to", "4", "Too late.")
    assert relay("stop") == "Stopped.\n"


def test_another_conversation_shows_only_what_differs():
    def exchange(number, system, tools, *texts):
        schemas = {name: ToolSchema(f"Does {name}.", {}) for name in tools}
        messages = [Message("user", text) for text in texts]
        return Exchange(number, Request("text", messages, system, schemas, {}, b"", {}, 0))

    rules = "A long rule that every conversation has.\n" * 3
    leader = exchange(1, rules, ["read", "write"], "a", "b")
    assert describe(exchange(2, f"{rules}Be a scout.", ["read", "tell"], "look"), [leader]).splitlines() == [
        "===== Request 2 (text): a new conversation =====",
        "--- system: as in request 1, with these lines changed ---",
        "+Be a scout.",
        "--- tools: read, tell ---",
        "tell: Does tell.",
        "  {}",
        "--- user ---",
        "look",
    ]
    assert describe(exchange(3, rules, ["read", "write"], "a", "c"), [leader]).splitlines() == [
        "===== Request 3 (text): has the first 1 messages of request 1, then these =====",
        "--- user ---",
        "c",
    ]
