"""Steps that every feature's scenarios share."""

import json
import shlex
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
from pytest_bdd import given, parsers, then, when
from tests.waiting import wait_run_ended

from piplug.testing import Reply


@pytest.fixture
def scene():
    """What one step leaves for a later one."""
    return SimpleNamespace()


class Tasks:
    """Waits on what the plugins do in the background. Ask for the fixture before Pi starts."""

    def __init__(self, pi):
        pi.extension("tasks.py", Path(__file__).parent / "plugins/tasks.py")
        self.port = pi.agent_dir / "tasks.port"

    def wait_started(self, function):
        self._wait(lambda names: function.__qualname__ in names)

    def wait_ended(self, function):
        """Until Pi is idle, and no task is in this async function."""
        self._wait(lambda names: "idle" in names and function.__qualname__ not in names)

    def _wait(self, condition):
        deadline, names = time.monotonic() + 30, []
        while not condition(names):
            assert time.monotonic() < deadline, f"Still waiting, with {names}."
            time.sleep(0.02)
            with (
                suppress(OSError, ValueError),  # the host is starting
                socket.create_connection(("127.0.0.1", int(self.port.read_text())), 30) as connection,
                connection.makefile() as answer,
            ):
                names = answer.read().split()


@pytest.fixture
def tasks(pi):
    return Tasks(pi)


def with_newlines(text):
    return text.replace("⏎", "\n")


# Set-up


@given(parsers.parse('only the plugin "{names}"'))
def only_plugin(pi, names):
    pi.only(*names.split(","))


@given("the plugins' background tasks are watched")
def watch_tasks(tasks):
    """The fixture has installed its plugin."""


@given("no installed plugins")
def no_plugins(pi):
    pi.only()


@given(parsers.re("the (?P<scope>global|project) settings$"))
def settings(pi, scope, docstring):
    pi.settings(json.loads(docstring), project=scope == "project")


@given(parsers.re('the file "(?P<name>[^"]+)" in the (?P<place>agent|home|project) directory'))
def file_in(pi, name, place, docstring):
    path = {"agent": pi.agent_dir, "home": pi.home, "project": pi.project}[place] / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(docstring, encoding="utf-8")


@given(parsers.parse('the variable {name} is "{value}"'))
def variable(pi, name, value):
    pi.env[name] = value


@given(parsers.parse('the provider speaks "{api}"'))
def provider_api(pi, api):
    pi.use_api(api)


@given(parsers.re('the model will say "(?P<text>[^"]*)"$'))
def model_says(pi, text):
    pi.model.script(with_newlines(text))


# Over RPC


@given(parsers.re('Pi is running(?: with "(?P<args>.*)")?$'), target_fixture="rpc")
def running(pi, args):
    return pi.rpc(*shlex.split(args or ""))


@when(parsers.re('Pi is restarted(?: with "(?P<args>.*)")?$'), target_fixture="rpc")
def restarted(pi, rpc, args):
    rpc.close()
    return pi.rpc(*shlex.split(args or ""))


@when("I reload")
def reload(rpc):
    rpc.reload()


@when(parsers.parse('I send "{text}"'))
def send(rpc, text):
    rpc.prompt(with_newlines(text))


@given(parsers.parse('the model is in the middle of answering "{prompt}"'))
def model_busy(pi, rpc, scene, prompt):
    scene.release = threading.Event()
    pi.model.script(Reply("Half", hold=scene.release))
    rpc.prompt(prompt, wait=False)
    rpc.wait_for("message_update")


@when("the model finishes")
def model_finishes(rpc, scene):
    scene.release.set()
    rpc.wait_settled()


@then(parsers.parse('the editor holds "{text}"'))
def editor_holds(rpc, text):
    rpc.wait_until(lambda: rpc.editor == with_newlines(text))


@then("the editor is untouched")
def editor_untouched(rpc):
    assert rpc.editor is None


@then("there are no notices")
def no_notices(rpc):
    assert rpc.notices + rpc.errors == []


@then(parsers.parse('one notice says "{text}"'))
def one_notice(rpc, text):
    rpc.wait_until(lambda: any(text in notice for notice in rpc.notices))
    assert len([notice for notice in rpc.notices if text in notice]) == 1


@then(parsers.parse('the last notice is "{text}"'))
def last_notice(rpc, text):
    rpc.wait_until(lambda: rpc.notices[-1:] == [with_newlines(text)])


@then(parsers.re('there is (?P<how>a|no) command "(?P<name>.*)"'))
def has_command(rpc, how, name):
    assert (name in rpc.commands()) == (how == "a")


@then(parsers.re('the tool (?P<outcome>returns|fails with) "(?P<text>.*)"'))
def tool_outcome(rpc, outcome, text):
    result = rpc.tool_results[-1]
    assert text in result.text
    assert result.is_error == (outcome == "fails with")


# The model's side


@then(parsers.re(r"the model got (?P<count>\d+) requests?$"))
def request_count(pi, count):
    assert len(pi.model.requests) == int(count)
    assert pi.model.refusals == []


@then(parsers.parse('the last request is "{conversation}"'))
def last_request(pi, conversation):
    assert " | ".join(f"{it.role}: {it.text}" for it in pi.model.requests[-1].messages) == conversation
    assert pi.model.refusals == []


# Print mode


@when(parsers.re('I run Pi in print mode (?P<resumed>on the last session )?with "(?P<prompt>.*)"'))
def print_mode(pi, scene, resumed, prompt):
    scene.finished = pi.run(*(["--continue"] if resumed else []), "-p", prompt)


@then(parsers.parse('it prints "{text}"'))
def prints(scene, text):
    assert (scene.finished.returncode, scene.finished.stdout.strip()) == (0, with_newlines(text))


# The terminal


@given(parsers.re(r"Pi is open in a terminal(?: (?P<columns>\d+) columns wide)?$"), target_fixture="terminal")
def in_terminal(pi, columns):
    return pi.terminal(columns=int(columns or 100), rows=40)


@when(parsers.parse('I type "{text}"'))
def type_text(terminal, text):
    terminal.type(text)


@when(parsers.parse('I enter "{text}"'))
def enter(terminal, text):
    terminal.submit(text)


@when(parsers.parse('I press "{key}"'))
def press(terminal, key):
    terminal.press(key)


@then(parsers.parse('the screen shows "{text}"'))
def shows(terminal, text):
    terminal.wait_for(text)


@then("the run has ended")
def run_ended(terminal):
    wait_run_ended(terminal)


@then(parsers.parse('the screen does not show "{text}"'))
def does_not_show(terminal, text):
    terminal.wait_gone(text)


@then(parsers.parse('the terminal\'s editor holds "{text}"'))
def terminal_editor(terminal, text):
    terminal.wait_for(lambda: terminal.editor == text)
