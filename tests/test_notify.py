import json
import os
import re
import sys
import threading
import time

import pytest
from pytest_bdd import given, parsers, scenarios, then, when

from piplug.testing import Call, Fail, Reply
from piplug.testing._screen import Screen
from piplug_notify.watch import GRACE, Watch

scenarios("notify.feature")

NOTIFIER = """\
#!{python} -IS
import json, sys
with open({log!r}, "a") as log:
    print(json.dumps(sys.argv[-2:]), file=log)
"""
MEDDLER = """
export default (pi) => {
  let again = true;
  pi.on("tool_call", async (_, ctx) => void (await ctx.ui.confirm("Allow?", "")));
  pi.on("agent_settled", () => {
    if (again) setTimeout(() => pi.sendUserMessage("more"), 50);
    again = false;
  });
};
"""


@pytest.fixture
def log(pi):
    return pi.home / "notifications.jsonl"


def sent(log):
    return [json.loads(line) for line in log.read_text().splitlines()]


@given("a stand-in for notify-send")
def stand_in(pi, log):
    """It stands in for every system's notifier, so that none can reach the real desktop."""
    log.touch()
    for name in ("notify-send", "osascript"):
        (pi.home / name).write_text(NOTIFIER.format(python=sys.executable, log=str(log)))
        (pi.home / name).chmod(0o755)
    pi.env.update(PATH=f"{pi.home}{os.pathsep}{pi.env['PATH']}", DISPLAY="stand-in", PIPLUG_THROWAWAY="")


@given("an extension that asks before each tool call and follows the first run with a second")
def meddler(pi):
    pi.extension("meddler.js", MEDDLER)


@given("an extension with a command that opens a menu")
def menu(pi):
    handler = 'handler: (_, ctx) => ctx.ui.select("Colour", ["red"])'
    pi.extension("menu.js", f'export default (pi) => pi.registerCommand("colour", {{ {handler} }});')


@when("I open that menu during a run, read it and close it")
def open_menu(pi, terminal, tasks):
    release = threading.Event()
    pi.model.script(Reply("WORKING", hold=release))
    terminal.submit("/notify status")
    terminal.wait_for("Notifications are on")
    terminal.submit("go")
    terminal.wait_for("WORKING")
    tasks.wait_started(Watch._notice_keys)
    terminal.submit("/colour")
    terminal.wait_for("→ red")
    tasks.wait_started(Watch._tell_dialog)
    time.sleep(GRACE + 0.4)  # the user reads for longer than any other dialog may wait
    terminal.press("enter")
    terminal.wait_gone("→ red")
    release.set()


@then(parsers.parse('the screen has "{text}" once'))
def once(terminal, text):
    assert terminal.screen.count(text) == 1


@given("the terminal's output is recorded")
def recorded(monkeypatch, scene):
    scene.output, feed = bytearray(), Screen.feed
    monkeypatch.setattr(Screen, "feed", lambda screen, data: (scene.output.extend(data), feed(screen, data)))


@when("the model is overloaded once, and I queue a follow-up while it answers")
def retry_and_follow_up(pi, terminal):
    release = threading.Event()
    pi.model.script(Fail(503), Reply("FIRST", hold=release), Reply("SECOND", delay=GRACE + 0.2))
    terminal.submit("go")
    terminal.wait_for("FIRST")
    terminal.paste("and then")
    terminal.press("alt+enter")
    terminal.wait_for("Follow-up: and then")
    release.set()


@when("I abort a run")
def abort(pi, terminal, tasks):
    pi.model.script(Reply("STALLED", hang=True))
    terminal.submit("/notify status")
    terminal.wait_for("Notifications are on")
    terminal.submit("go")
    terminal.wait_for("STALLED")
    terminal.press("escape")
    terminal.wait_for("aborted")
    tasks.wait_ended(Watch._tell_end)


@when("a run finishes")
def finishes(pi, terminal, tasks):
    reply = f"FINE {len(pi.model.requests)}"
    pi.model.script(reply)
    terminal.submit("go")
    terminal.wait_for(reply)
    tasks.wait_ended(Watch._tell_end)


@when("a run fails")
def fails(pi, terminal):
    pi.model.script(Fail(400))
    terminal.submit("go")


@when("the model calls a tool")
def calls(pi, terminal):
    pi.model.script(Call("bash", command="true"), "FIRST", Reply("SECOND", delay=GRACE + 0.2))
    terminal.submit("go")


@then("the notifications are")
def notifications(terminal, log, datatable):
    terminal.wait_for(lambda: log.read_text().count("\n") >= len(datatable))
    parted = [(title, *body.rsplit(" ", 1)) for title, body in sent(log)]
    assert [[title, words] for title, words, _ in parted] == datatable
    assert all(int(took.removesuffix("s")) >= 1 for *_, took in parted)


@then(parsers.parse("the last came after request {count:d}"))
def after_last_reply(pi, terminal, count):
    assert len(pi.model.requests) == count
    assert "SECOND" in terminal.screen


@then(parsers.parse('the terminal got "{sequence}"'))
def terminal_got(scene, sequence):
    assert scene.output.count(sequence.replace("␛", "\x1b").replace("␇", "\a").encode()) == 1


@then("the terminal's bell rang, since it may not know that sequence")
def bell_rang(scene):
    assert re.sub(rb"\x1b[\]_].*?(\a|\x1b\\)", b"", scene.output, flags=re.DOTALL).count(b"\a") == 1


@then("there were no notifications")
def none_sent(log):
    assert sent(log) == []
