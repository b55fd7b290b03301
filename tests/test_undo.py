import threading
from pathlib import Path

import psutil
from pytest_bdd import given, parsers, scenarios, then, when

from piplug.testing import Call, Reply

scenarios("undo.feature")

SCRIPT = b"\xef\xbb\xbf#!/bin/sh\r\necho one\r\n"
LARGE = b"\0" * 1_000_000


def edit(word):
    return Call("edit", path="run.sh", edits=[{"oldText": "one", "newText": word}])


@given("a script with a BOM, CRLF and its own mode, in a folder without git")
def script(pi, scene):
    scene.script = pi.project / "run.sh"
    scene.script.write_bytes(SCRIPT)
    scene.script.chmod(0o750)
    scene.mode = scene.script.stat().st_mode


@given(parsers.parse('the model will edit the script to say "{word}"'))
def will_edit(pi, word):
    pi.model.script(edit(word), "Edited.")


@when(parsers.parse('the model edits the script to say "{word}" and runs a command'))
def edits(pi, rpc, word):
    pi.model.script(edit(word), Call("bash", command="true"))
    rpc.prompt("change it")


@when(parsers.re('the model writes "(?P<name>[^"]+)"$'))
def writes(pi, rpc, name):
    pi.model.script(Call("write", path=name, content="new"))
    rpc.prompt("add a file")


@when(parsers.parse('the model writes "{first}", and then "{second}" for a message queued meanwhile'))
def queued(pi, rpc, first, second):
    release = threading.Event()
    one, two = (Call("write", path=name, content="new") for name in (first, second))
    pi.model.script(one, Reply("Half", hold=release), two)
    rpc.prompt("first", wait=False)
    rpc.wait_for(lambda event: "Half" in str(event))
    rpc.send("follow_up", message="second")
    release.set()
    rpc.wait_settled()


@when(parsers.parse('I change the script to say "{word}"'))
def my_change(scene, word):
    scene.script.write_bytes(SCRIPT.replace(b"one", word.encode()))


@when("I put a folder in the script's place")
def displaced(scene):
    scene.script.unlink()
    scene.script.mkdir()


@when(parsers.parse('I answer {reply} to "{command}", which shows "{text}"'))
def answer(rpc, reply, command, text):
    rpc.prompt(command, wait=False)
    dialog = rpc.dialog()
    shown = next(it["message"] for it in rpc.events[::-1] if it.get("method") == "confirm")
    assert text.replace("⏎", "\n") in shown
    dialog.answer(reply == "yes")
    rpc.wait_settled()


@then(parsers.parse('"{command}" in print mode fails and says "{text}"'))
def no_user(pi, command, text):
    finished = pi.run("--continue", "-p", command)
    assert (finished.returncode, text in finished.stderr) == (1, True)


@then("the project holds only the script")
def only_script(pi):
    assert [it.name for it in pi.project.iterdir()] == ["run.sh"]


@then(parsers.parse('the script says "{word}"'))
def says(scene, word):
    assert scene.script.read_bytes() == SCRIPT.replace(b"one", word.encode())


@then("the script is exactly as it was")
def original(scene):
    assert (scene.script.read_bytes(), scene.script.stat().st_mode) == (SCRIPT, scene.mode)


@then(parsers.parse('the model is told "{first}" and "{second}"'))
def told(pi, first, second):
    *_, undone, redone, _ = pi.model.requests[-1].messages
    assert (first in undone.text, second in redone.text) == (True, True)


@given("a large file")
def large(pi):
    (pi.project / "video").write_bytes(LARGE)


@given("Pi is running with its history in memory", target_fixture="rpc")
def unsaved(pi):
    return pi.rpc("--no-session")


@when("the model edits the script and shortens the large file")
def shortens(pi, rpc):
    pi.model.script([edit("two"), Call("write", path="video", content="short")])
    rpc.prompt("change both")


@when("plugins have room for only half of it")
def limit_files(rpc, size=500_000):
    (host,) = psutil.Process(rpc.pid).children()
    host.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))


@when("they have room again")
def room(rpc):
    limit_files(rpc, psutil.RLIM_INFINITY)


@then("both files are as the model left them")
def untouched(pi, scene):
    says(scene, "two")
    assert (pi.project / "video").read_bytes() == b"short"


@then("the large file is whole")
def whole(pi):
    assert (pi.project / "video").read_bytes() == LARGE


@given("a plugin that starts children")
def children_plugin(pi):
    pi.extension("children.py", Path(__file__).parent / "plugins/children.py")


@when(parsers.parse('a child edits the script to say "{word}"'))
def child_edits(pi, rpc, word):
    pi.model.script(edit(word))
    rpc.prompt("/child {}")
