import os
import sqlite3
import subprocess
import threading
import zlib
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from pytest_bdd import given, parsers, scenarios, then, when
from tests.team_cast import Cast, agent, delegate, eventually
from tests.waiting import host_of

from piplug.testing import Call, Reply

scenarios("undo.feature")

SCRIPT = b"\xef\xbb\xbf#!/bin/sh\r\necho one\r\n"
LARGE = b"\0" * 1_000_000
LONG = "".join(f"line {number}\n" for number in range(20))
ENV = "API_KEY=sk-0123456789\nDEBUG=0\n"


def edit(word, path="run.sh", old="one"):
    return Call("edit", path=path, edits=[{"oldText": old, "newText": word}])


def write(name):
    return Call("write", path=name, content="new")


def bash(command):
    return Call("bash", command=command)


def names(pi):
    return sorted(it.name for it in pi.project.iterdir())


@given("a script with a BOM, CRLF and its own mode, in a folder without git")
def script(pi, scene):
    scene.script = pi.project / "run.sh"
    scene.script.write_bytes(SCRIPT)
    scene.script.chmod(0o750)
    scene.mode = scene.script.stat().st_mode


@given(parsers.parse('the model will edit the script to say "{word}" and write "{name}"'))
def will_edit(pi, word, name):
    pi.model.script([edit(word), write(name)], "Edited.")


@when(parsers.re('the model edits the script to say "(?P<word>[^"]+)"$'))
def edits(pi, rpc, word):
    pi.model.script(edit(word))
    rpc.prompt("change it")


@when(parsers.re('the model writes "(?P<name>[^"]+)"$'))
def writes(pi, rpc, name):
    pi.model.script(write(name))
    rpc.prompt(f"add {name}")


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
    (scene.script / "mine").touch()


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
    assert text in finished.stderr
    assert finished.returncode == 1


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
    host_of(rpc).rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))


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


@then(parsers.parse('the project holds "{listed}"'))
def holds(pi, listed):
    assert names(pi) == listed.split()


@when(parsers.parse('the model runs "{command}"'))
def runs(pi, rpc, command):
    pi.model.script(bash(command))
    rpc.prompt(f"run {command}")
    assert not rpc.tool_results[-1].is_error


@when(parsers.parse('I save "{name}"'))
def save(pi, name):
    (pi.project / name).write_text("mine")


# In a repository


@given("the project is a lived-in repository")
def repository(pi, scene):
    scene.repository, scene.remembered = pi.lived_in(), {}
    remember(scene, "start")


@when(parsers.parse('I remember the files as "{name}"'))
def remember(scene, name):
    scene.remembered[name] = scene.repository.files()


@then(parsers.parse('the files are as I remember "{name}"'))
def as_remembered(scene, name):
    assert scene.repository.files() == scene.remembered[name]


@when("the model only reads")
def reads(pi, rpc):
    pi.model.script([Call("read", path="README.md"), bash("git log --oneline | head -3; grep -rn e src")])
    rpc.prompt("look around")


@then("no snapshot has been taken")
def no_snapshot(pi):
    assert list(pi.agent_dir.glob("undo/snapshots/*/*")) == []


@when("the model moves a file with git, runs sed on five files, edits one and formats it")
def refactors(pi, rpc):
    five = "src/app.py src/config.py src/draft.py notes.txt scripts/build.bat"
    sed = f"for it in {five}; do sed -i.bak 's/^/ /' $it; rm $it.bak; done"
    formatter = bash("echo formatted >> notes.txt")
    pi.model.script(
        bash("git mv src/util.py src/text.py"), bash(sed), edit("Tell", "notes.txt", "Ask"), formatter
    )
    rpc.prompt("refactor")
    assert not any(it.is_error for it in rpc.tool_results)


@when("the model edits the top of a long file, I change its end while it thinks, and it runs a command")
def both_work(pi, rpc):
    file = pi.project / "long.txt"
    file.write_text(LONG)

    def thinking(request):
        file.write_text(file.read_text().replace("line 19", "mine"))
        return bash("sed -i.bak 's/line 9/model/' long.txt; rm long.txt.bak; echo mine > during.txt")

    pi.model.script(edit("model", "long.txt", "line 0"), thinking)
    rpc.prompt("change it")
    assert file.read_text().count("model") == 2


@then("the long file has only my change")
def only_mine(pi):
    assert (pi.project / "long.txt").read_text() == LONG.replace("line 19", "mine")


# Workers


@when("the model delegates a refactor, and the worker writes files before and after my next prompt")
def delegates(pi, rpc, scene):
    cast, typo_fixed, scene.finish = Cast(pi), threading.Event(), threading.Event()
    late = Reply("", calls=[bash("echo late > late.txt")], hold=typo_fixed)
    cast.will("ada", write("early.txt"), late, Reply("REFACTORED", hold=scene.finish))
    cast.does(rpc, delegate("ada"), saying="refactor")
    eventually(lambda: len(cast.requests["ada"]) == 2)
    cast.does(rpc, edit("two"), saying="fix a typo")
    typo_fixed.set()
    eventually(lambda: len(cast.requests["ada"]) == 3)
    scene.cast = cast


@when("the worker finishes")
def finishes(rpc, scene):
    scene.finish.set()
    scene.cast.hears("REFACTORED")
    rpc.wait_settled()


def test_four_workers_that_edit_one_file_at_once_are_undone(pi):
    pi.only("undo", "agent-teams")
    file, text = pi.project / "shared.txt", "".join(f"line {number};\n" for number in range(20_000))
    file.write_text(text)
    cast, rpc, workers = Cast(pi), pi.rpc(), "abcd"
    for place, name in enumerate(workers):
        edits = [edit(name, file.name, f"line {4 * it + place};") for it in range(5)]
        cast.will(name, Reply("", calls=edits[:1], hold=cast.go), *edits[1:], "EDITED")
    cast.does(rpc, [delegate(name) for name in workers])
    cast.go.set()
    for name in workers:
        cast.hears(f"{name}: completed")
    rpc.wait_settled()
    assert file.read_text().startswith("a\nb\nc\nd\n" * 5)
    answer(rpc, "yes", "/undo", "+line 19;")
    assert (rpc.notices[-1], file.read_text() == text) == ("Undone: shared.txt.", True)


@pytest.mark.posix
def test_applying_a_workers_branch_is_undone_whoever_applied_it(pi):
    pi.only("undo", "agent-teams")
    repository = pi.lived_in()
    cast, rpc, start = Cast(pi), pi.rpc(), repository.files()
    cast.will("ada", bash("rm notes.txt; mkdir lib; echo a > lib/a"), "MADE")
    cast.will("bob", write("b"), "MADE")
    cast.does(rpc, [delegate(name, worktree=True) for name in ("ada", "bob")])
    for name in "ada", "bob":
        cast.hears(f"{name}: completed")
    cast.does(rpc, agent("apply", "ada"), saying="take ada's")
    rpc.prompt("/agent-teams apply bob")
    answer(rpc, "yes", "/undo", "b (deleted)")
    assert (pi.project / "lib/a").exists()
    answer(rpc, "yes", "/undo", "2 files: lib/a, notes.txt")
    assert {name: it for name, it in repository.files().items() if not name.startswith(".pi")} == start
    rpc.prompt("/undo")
    assert rpc.notices[-1] == "Nothing to undo."


def test_each_of_two_pis_redoes_only_its_own(pi):
    pi.only("undo")
    first, second = pi.rpc(), pi.rpc()
    for rpc, name in (first, "first"), (second, "second"):
        writes(pi, rpc, name)
    for rpc, name in (first, "first"), (second, "second"):
        answer(rpc, "yes", "/undo", f"{name} (deleted)")
    answer(first, "yes", "/redo", "first (created)")
    first.prompt("/redo")
    assert (names(pi), first.notices[-1].startswith("Nothing to redo")) == (["first"], True)


# Secrets


@given('an ignored ".env" with a key in it')
def env_file(pi):
    (pi.project / ".gitignore").write_text(".env\n")
    (pi.project / ".env").write_text(ENV)


@when('the model edits another line of ".env"')
def edits_env(pi, rpc):
    pi.model.script(edit("DEBUG=1", ".env", "DEBUG=0"), bash("echo DEBUG=2 >> .env"))
    rpc.prompt("debug")


@then("the history has no copy of the key")
def no_key(pi):
    with closing(sqlite3.connect(pi.agent_dir / "undo/history.sqlite")) as history:
        copies = [zlib.decompress(data) for (data,) in history.execute("SELECT data FROM chunks")]
    (private,) = pi.agent_dir.glob("undo/snapshots/*/")
    copies.append(
        subprocess.check_output(["git", "-C", private, "cat-file", "--batch", "--batch-all-objects"])
    )
    copies += [it.read_bytes() for it in (pi.agent_dir / "undo").rglob("*") if it.is_file()]
    assert [it for it in copies if b"sk-0123" in it] == []


@then('".env" is as it was')
def env_restored(pi):
    assert (pi.project / ".env").read_text() == ENV


# Moving in the conversation


@when(parsers.parse('I rewind to "{prompt}" with "{part}"'))
def rewind(rpc, prompt, part):
    rpc.prompt("/rewind", wait=False)
    for choice in prompt, part:
        dialog = rpc.dialog()
        assert choice in dialog.options
        dialog.answer(choice)
    if "Files" in part:
        rpc.dialog().answer(True)
    rpc.wait_settled()


@then(parsers.parse('the model has been asked only "{first}" and "{second}"'))
def asked(pi, first, second):
    assert [it.text for it in pi.model.requests[-1].messages if it.role == "user"] == [first, second]


@when("I fork from my last prompt and restore the files")
def fork(rpc):
    last = rpc.send("get_fork_messages")["messages"][-1]["entryId"]
    rpc.send("fork", wait=False, entryId=last)
    rpc.dialog().answer(True)
    rpc.wait_settled()


def test_rewinding_in_print_mode(pi):
    pi.only("undo")
    rpc = pi.rpc()
    for name in "abc":
        writes(pi, rpc, name)
    rpc.prompt("/rewind 4")
    assert "This conversation has 3 prompts" in rpc.notices[-1]
    rpc.close()
    listed = pi.run("--continue", "-p", "/rewind", "/rewind 2 files")
    assert ("2. add b · 1 file: b" in listed.stderr, listed.returncode, names(pi)) == (True, 0, ["a"])
    assert pi.run("--continue", "-p", "/rewind 2 conversation").returncode == 0
    pi.run("--continue", "-p", "and now?")
    asked(pi, "add a", "and now?")


@when("Pi and its plugins are killed during a command that has deleted the script")
def killed(pi, rpc, scene):
    os.mkfifo(pipe := pi.home / "pipe")
    pi.model.script(bash(f"rm run.sh; cat {pipe}"))
    rpc.prompt("tidy up", wait=False)
    with pipe.open("w"):
        processes = [host_of(rpc), psutil.Process(rpc.pid)]
        for process in processes:
            process.kill()
        rpc.wait_until(lambda: not rpc.alive)


# The terminal


@when("I close it")
def close(terminal):
    terminal.press("escape")
    terminal.wait_gone("changed by")


@then(parsers.parse('typing "{typed}" offers "{offer}"'))
def offers(terminal, typed, offer):
    terminal.type(typed)
    terminal.wait_for(lambda: terminal.editor == typed and f"→ {offer.split()[-1]}" in terminal.screen)
    terminal.press("tab")
    terminal.wait_for(lambda: terminal.editor.strip().endswith(offer))
    terminal.press("ctrl+u")
    terminal.wait_for(lambda: not terminal.editor.strip())


@when(parsers.parse('I choose "{label}"'))
def choose(terminal, label):
    def selected():
        return next((line.strip() for line in terminal.lines if line.strip().startswith("→")), "")

    terminal.wait_for(lambda: selected() and any(it.strip(" →").startswith(label) for it in terminal.lines))
    while not (now := selected()).startswith(f"→ {label}"):
        terminal.press("down")
        terminal.wait_for(lambda: selected() != now)
    terminal.press("enter")


@when("I go to my first prompt in the tree")
def tree(terminal):
    terminal.submit("/tree")
    terminal.wait_for("Session Tree")
    terminal.press("ctrl+u")
    terminal.wait_for("(1/1)")
    terminal.press("enter")
    choose(terminal, "No summary")


# Other ways to change a file

STAMP = """
import { writeFileSync } from "node:fs";
export default (pi) => pi.registerTool({
  name: "stamp", label: "Stamp", description: "Stamp.", parameters: { type: "object", properties: {} },
  execute: async () => (writeFileSync("../stamped", "x"), { content: [], details: {} }),
});
"""
TIDY = '''
from piplug import Plugin
from piplug.agents import refusal, shell
from piplug.git import changing_files

plugin = Plugin("tidy")

@plugin.command
async def tidy(pi):
    await refusal(pi, "bash", command="touch nothing")
    await pi.call_tool("bash", command="touch called")
    async with changing_files(pi, "Tidy up"):
        (pi.cwd / "app.py").unlink()

@plugin.tool(contained=True)
async def check(pi) -> str:
    """Check."""
    return (await shell(pi, "touch checked")).output
'''


@pytest.mark.posix
def test_any_tool_a_script_a_plugin_and_an_aborted_command_from_a_subfolder(pi):
    pi.only("undo")
    pi.extension("stamp.js", STAMP)
    pi.extension("tidy.py", TIDY)
    repository = pi.lived_in()
    pi.project, start = pi.project / "src", repository.files()
    rpc = pi.rpc("--no-session", "--tools", "bash,write,stamp,check,codemode")
    script = 'await tools.bash({command: "touch one"}); await tools.write({path: "two", content: "2"});'
    pi.model.script(
        Call("stamp"), Call("check"), Call("codemode", code=script), bash("touch three; sleep 60")
    )
    rpc.prompt("all of it", wait=False)
    eventually((pi.project / "three").exists)
    rpc.abort()
    rpc.wait_settled()
    rpc.prompt("/tidy")
    repository.write({"mine": "mine"})
    runs(pi, rpc, "touch four")
    for shown in (
        "four (deleted)",
        "app.py (created)",
        "6 files: called, checked, one, three, two, ../stamped",
    ):
        answer(rpc, "yes", "/undo", shown)
    assert repository.files().keys() - start.keys() == {"mine"}
    assert not (pi.agent_dir / "undo").exists()


def test_an_edit_begins_the_first_snapshot_and_a_read_does_not(pi):
    pi.only("undo")
    pi.lived_in()
    pi.model.script(Call("read", path="README.md"), bash("git status"), "Read.", write("new.txt"))
    rpc, snapshots = pi.rpc(), pi.agent_dir / "undo/snapshots"
    rpc.prompt("look")
    assert not snapshots.exists()
    rpc.prompt("write")
    rpc.wait_until(lambda: any(snapshots.glob("*/index")))
