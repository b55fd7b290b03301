import re
import sys
import threading

import pytest
from pytest_bdd import given, parsers, scenarios, then, when
from tests.team_cast import Cast, delegate, eventually

from piplug import Background
from piplug.testing import Call, Reply
from piplug_keyboard.simulator import Bus, Firmware
from piplug_notify.watch import Watch

scenarios("team-console.feature")
pytestmark = pytest.mark.posix

FOR_THE_MODEL = re.compile(
    r"\b(parked|gates?|boss|resident|agent_event)\b|action=|\bwork:|session:|You are \w+\.|Do not "
)
HUES = {"thinking": 165, "unread": 85}


@pytest.fixture
def cast(pi):
    pi.only("agent-teams")
    return Cast(pi)


@given("a scripted team in a repository with uncommitted work")
def team(pi, cast, scene):
    scene.repo = pi.lived_in()
    scene.repo.write({"notes.txt": "OLD LINE\n"})


@given('"ada" will edit a file, run two commands at once, and then wait in a third')
def busy_worker(pi, cast):
    edit = Call("edit", path="notes.txt", edits=[{"oldText": "OLD LINE", "newText": "NEW LINE"}])
    both = [Call("bash", command="echo FIRST"), Call("bash", command="echo SECOND")]
    waits = f"echo $((6*7)) so far; touch {pi.home}/began; until test -e {pi.home}/go; do sleep 0.05; done"
    cast.will("ada", edit, both, Call("bash", command=waits), "Fixed network:3f2a9c1b77de.")


@given('"slow" will work without end, "maker" will write a file, and "stuck" will fail its check')
def three_workers(cast):
    cast.will("slow", Reply("Hm", hang=True))
    cast.will("maker", Call("write", path="made.txt", content="x"), "Made.")
    cast.will("stuck", "Done.", "Done, really.", Call("write", path="passed", content=""), "Now it is.")


@given('"ada" will write a file and then work without end')
def writer(cast):
    cast.will("ada", Call("write", path="made.txt", content="x"), Reply("Hm", hang=True))


def lead(cast, terminal, *calls):
    cast.will("leader", *calls, "LEADER RESTS")
    terminal.submit("go")
    terminal.wait_for("LEADER RESTS")


@when('the leader delegates to "ada" in a worktree')
def delegates_in_worktree(cast, terminal):
    lead(cast, terminal, delegate("ada", worktree=True))


@when('the leader delegates to "ada"')
def delegates(cast, terminal):
    lead(cast, terminal, delegate("ada"))
    eventually(lambda: len(cast.requests["ada"]) == 2)
    terminal.wait_for("thinking · 1 turn")  # the plugin, too, has heard of the edit


@when("the leader delegates to all three")
def delegates_three(cast, terminal):
    calls = [delegate("slow"), delegate("maker", worktree=True), delegate("stuck", check="test -e passed")]
    cast.will("leader", calls)
    terminal.submit("go")
    cast.hears("maker: completed")
    cast.hears("stuck: parked")


@when('I open the page of "ada" once its third command has gone quiet')
def open_page(pi, terminal):
    eventually((pi.home / "began").exists)
    terminal.resize(80, 40)
    terminal.submit("/agent-teams")
    terminal.wait_for("ada · working")
    terminal.press("enter")


@then("the page shows the edit as a diff, each result under its call, and the output so far")
def page(terminal):
    terminal.wait_for("42 so far")
    shown = "\n".join(line.strip() for line in terminal.lines)
    assert re.search(r"edit notes.txt\n-\s*1 OLD LINE\n\+\s*1 NEW LINE\n", shown), shown
    assert "$ echo FIRST\nFIRST\n● $ echo SECOND\nSECOND\n" in shown
    assert terminal.cell_of("OLD LINE").foreground != terminal.cell_of("NEW LINE").foreground


@when("the third command ends")
def command_ends(pi, cast, terminal):
    (pi.home / "go").touch()
    terminal.wait_for("Fixed network:3f2a9c1b77de.")


@then("nothing on screen is meant for the model")
def for_people(terminal):
    assert not FOR_THE_MODEL.search(terminal.screen), terminal.screen


@then("my file has the new line")
def applied(pi):
    assert (pi.project / "notes.txt").read_text() == "NEW LINE\n"


@then(parsers.parse('the list is "{rows}"'))
def listed(terminal, rows):
    row = re.compile(r"^[ →]+(\w+ · [\w ]+) · \$", re.MULTILINE)
    terminal.wait_for("Team · Workers")
    terminal.wait_for(lambda: row.findall(terminal.screen) == rows.split(", "))


@when("I quit in spite of the question, and resume", target_fixture="terminal")
def quit_and_resume(pi, terminal):
    terminal.wait_gone("Still running")
    terminal.press("ctrl+d")
    terminal.wait_for("Quit, and stop this work")
    terminal.press("down", "enter")
    terminal.wait_exit()
    return pi.terminal("--continue", columns=80)


@given("todo, notify, recap and a simulated keyboard are on")
def companions(pi, cast, scene, tasks, tmp_path):
    pi.only("agent-teams", "todo", "notify", "recap", "keyboard")
    scene.log, scene.recaps, scene.keyboard = pi.home / "notifications", [], Bus(tmp_path).keyboard()
    scene.log.touch()
    scene.keyboard.plug(Firmware())
    pi.env["PIPLUG_KEYBOARD_SIMULATOR"] = str(tmp_path)
    append = f"import sys; print(sys.argv[-1], file=open({str(scene.log)!r}, 'a'))"
    notify = {"command": [sys.executable, "-ISc", append]}
    pi.settings({"notify": notify, "recap": {"autoRecap": True}})
    pi.model.default = lambda it: cast.answer(it) if it.tools else scene.recaps.append(it) or "RECAPPED"


@when("the leader lists todos, delegates to two workers and ends its turn")
def delegates_two(cast, terminal, scene):
    scene.ends = {name: threading.Event() for name in "ab"}
    for name, end in scene.ends.items():
        cast.will(name, Reply("Done.", hold=end))
    lead(cast, terminal, [Call("todo", add=["one", "two"]), delegate("a"), delegate("b")])


@when(parsers.re("the (?P<which>first|second) worker reports"))
def reports(cast, terminal, scene, which):
    cast.will("leader", f"HEARD THE {which}")
    scene.ends["a" if which == "first" else "b"].set()
    terminal.wait_for(f"HEARD THE {which}")


def reminders(cast):
    return sum("still open" in it.text for it in cast.requests["leader"][-1].messages)


def shows(scene, state):
    return eventually(lambda: scene.keyboard.firmware.lights["rgb_matrix"].hue == HUES[state])


@then("the keyboard shows thinking, and there was no reminder, notification or recap")
def quiet(cast, scene, tasks):
    tasks.wait_started(Background.wait)
    tasks.wait_started(Watch._notice_keys)  # or a menu that I open would be announced as a question
    assert shows(scene, "thinking")
    assert (reminders(cast), scene.log.read_text(), scene.recaps) == (0, "", [])


@then('there is one reminder, one "Finished" and one recap, and the keyboard shows unread')
def finished(cast, terminal, scene):
    terminal.wait_for("RECAPPED")
    assert re.fullmatch(r"Finished in \d+s\n", eventually(scene.log.read_text))
    assert (reminders(cast), len(scene.recaps)) == (1, 1)
    assert shows(scene, "unread")
