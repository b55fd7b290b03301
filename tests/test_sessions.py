import json
import re
import shlex
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import psutil
import pytest
from pytest_bdd import given, parsers, scenarios, then, when
from tests.waiting import eventually

from piplug.testing import Call, Habit
from piplug_sessions.index import index_file
from piplug_sessions.places import Places
from piplug_sessions.running import other_pis
from piplug_sessions.searching import Search

scenarios("sessions.feature")


@pytest.fixture
def earlier():
    """The bytes of each session that the test wrote."""
    return {}


def write_session(pi, earlier, cwd, asked, heard, version=3):
    number = len(earlier) + 1
    usage = {"input": 100, "output": 100, "cacheRead": 900, "cacheWrite": 0, "totalTokens": 1100}
    reply = {"role": "assistant", "content": [{"type": "text", "text": heard}], "stopReason": "stop"}
    reply |= {"provider": "scripted", "model": "text", "usage": {**usage, "cost": {"total": 0.25}}}
    entries = [
        {"type": "session", "id": f"past-{number}", "cwd": str(cwd)},
        {"type": "message", "message": {"role": "user", "content": asked}},
        {"type": "message", "message": reply},
    ]
    if version > 1:
        additions = [{"version": version}, {"id": "a", "parentId": None}, {"id": "b", "parentId": "a"}]
        entries = [{**entry, **more} for entry, more in zip(entries, additions, strict=True)]
    file = pi.agent_dir / "sessions" / f"--{cwd.name}--" / f"{number}.jsonl"
    file.parent.mkdir(parents=True, exist_ok=True)
    now = {"timestamp": datetime.now(UTC).isoformat()}
    earlier[file] = "".join(f"{json.dumps({**it, **now})}\n" for it in entries).encode()
    file.write_bytes(earlier[file])
    return file


@given(parsers.parse('an earlier session asked "{asked}" and heard "{heard}"'))
def earlier_session(pi, earlier, asked, heard):
    write_session(pi, earlier, pi.project, asked, heard)


@given(parsers.parse('a session of another project asked "{asked}" and heard "{heard}"'))
def other_session(pi, earlier, asked, heard):
    (pi.home / "office").mkdir()
    write_session(pi, earlier, pi.home / "office", asked, heard, version=1)


@given("that Pi has told the others that it is working")
def is_working(pi):
    eventually(lambda: [it.state for it in other_pis(Places(pi.agent_dir))] == ["working"])


@when(parsers.parse('I go on with "{text}"'))
def go_on(pi, terminal, text):
    terminal.wait_for("Resumed session")
    pi.model.script("Going on.")
    terminal.submit(text)
    terminal.wait_for("Going on.")


@then(parsers.parse('the model heard "{text}" before it'))
def heard_before(pi, text):
    assert pi.model.requests[-1].messages[0].text == text


@then(parsers.re(r'(?P<count>\d) sessions? ha(?:s|ve) "(?P<text>.*)"'))
def sessions_have(pi, count, text):
    assert sum(text in it.read_text("utf-8") for it in pi.agent_dir.glob("sessions/*/*.jsonl")) == int(count)


@then("the earlier sessions are unchanged")
def unchanged(earlier):
    assert {file: file.read_bytes() for file in earlier} == earlier


def call(pi, rpc, **arguments):
    pi.model.script(Call("session_search", **arguments), "Done.")
    rpc.prompt("look it up")
    return rpc.tool_results[-1]


@when(parsers.parse('the model searches for "{query}"'))
def searches(pi, rpc, query):
    call(pi, rpc, query=query)


@when("the model reads the first match")
def reads(pi, rpc):
    call(pi, rpc, session=re.search(r"past-\d:\d", rpc.tool_results[-1].text)[0])


@when(parsers.parse('the model searches all projects for "{query}" and I say {answer}'))
def searches_all(pi, rpc, query, answer):
    pi.model.script(Call("session_search", query=query, all_projects=True), "Done.")
    rpc.prompt("look everywhere", wait=False)
    rpc.dialog().answer(answer == "yes")
    rpc.wait_settled()


@then(parsers.parse('it is told "{text}"'))
def is_told(rpc, text):
    assert text in rpc.tool_results[-1].text


@then(parsers.parse('no request held "{text}"'))
def never_sent(pi, text):
    assert [it for it in pi.model.requests if text in json.dumps(it.body)] == []


@then(parsers.re('"piplug-sessions (?P<arguments>[^"]*)" prints "(?P<text>.*)"'))
def prints(pi, arguments, text):
    command = [Path(sys.executable).with_name("piplug-sessions"), *shlex.split(arguments)]
    assert text in subprocess.check_output(command, env=pi.env, cwd=pi.project, encoding="utf-8")


def test_it_adds_at_most_450_characters_to_a_request(pi):
    sizes = []
    for plugins in [], ["sessions"]:
        pi.only(*plugins)
        pi.model.script("Hello.")
        pi.run("-p", "hi")
        sizes.append(len(pi.model.requests[-1].raw))
    assert 0 < sizes[1] - sizes[0] <= 450


def test_a_model_that_fills_in_everything_stays_in_its_project(pi, earlier):
    pi.only("sessions")
    pi.model.habits = Habit.FILL_OPTIONAL | Habit.JSON_TEXT
    write_session(pi, earlier, pi.project, "Dim the lamp", "Dimmed.")
    write_session(pi, earlier, pi.home, "Sell the lamp", "Sold.")
    pi.settings({"sessions": {"otherProjects": "DENY"}})
    pi.settings({"sessions": {"otherProjects": "allow"}}, project=True)
    rpc = pi.rpc("--approve")
    assert call(pi, rpc).text.startswith("The newest 1 session in this project.")
    assert call(pi, rpc, query="how did we dim it").text.startswith("No session has all of the words. 1 ")
    assert "past-1:1 assistant: Dimmed." in call(pi, rpc, session="past-1", query="dimmed").text
    for arguments in {"session": "past-2"}, {"session": "past-2", "all_projects": True}, {"session": "none"}:
        assert call(pi, rpc, **arguments).is_error
    never_sent(pi, "Sell the lamp")

    index_file(Places(pi.agent_dir)).write_bytes(b"not a database" * 500)
    assert "Dim the lamp" in call(pi, rpc, query="lamp").text


def test_the_index_is_built_unasked_and_a_killed_pi_is_not_running(pi, earlier):
    pi.only("sessions")
    write_session(pi, earlier, pi.project, "Dim the lamp", "Dimmed. " * 200_000)
    rpc, places = pi.rpc(), Places(pi.agent_dir)
    rpc.wait_until(lambda: index_file(places).exists() and Search("lamp").run(places))
    assert [it.state for it in other_pis(places)] == ["idle"]
    host = psutil.Process(other_pis(places)[0].pid)
    for process in psutil.Process(rpc.pid), host:
        with suppress(psutil.NoSuchProcess):  # the host ends by itself once Pi is gone
            process.kill()
    eventually(lambda: not other_pis(places))
    assert list(places.cache.glob("*.running")) == []


def test_without_a_terminal(pi, earlier):
    pi.only("sessions")
    file = write_session(pi, earlier, pi.project, "Dim the lamp", "Dimmed.", version=1)
    assert "1. Dim the lamp" in pi.run("-p", "/sessions lamp").stderr
    rpc = pi.rpc()
    rpc.prompt("/sessions dimmed", wait=False)
    dialog = rpc.dialog()
    dialog.answer(dialog.options[0])
    rpc.dialog().answer("Resume")
    rpc.wait_until(lambda: rpc.session_file == file)
    rpc.prompt("/usage all")
    rpc.wait_until(lambda: any("All time: $0.25" in it for it in map(str, rpc.notices)))
