import json
import os
import shutil
import signal
import time
from pathlib import Path

import pytest
from pytest_bdd import given, parsers, scenarios, then, when

from piplug.testing import Call

scenarios("guard.feature")


def answer(rpc, prompt, choice):
    rpc.prompt(prompt, wait=False)
    dialog = rpc.dialog()
    dialog.answer(choice)
    rpc.wait_settled()
    return dialog.title


@given("a lived-in repository", target_fixture="repo")
def repository(pi):
    return pi.lived_in()


@given(parsers.parse('the model will run "{command}"'))
def will_run(pi, command):
    for name in "a", "b":  # folders outside the project, which scenarios delete again and again
        (pi.home / name).mkdir(exist_ok=True)
    pi.model.script(Call("bash", command=command))


@when(parsers.re('the model runs "(?P<command>[^"]*)"$'))
def runs(pi, rpc, command):
    will_run(pi, command)
    rpc.prompt("go")


@when(parsers.parse('the model runs "{command}" and I answer {reply} to "{text}"'))
def runs_and_asks(pi, rpc, command, reply, text):
    will_run(pi, command)
    assert text in answer(rpc, "go", reply.title())


@when(parsers.parse('the model runs "{command}" and I answer "{choice}"'))
def runs_and_is_answered(pi, rpc, command, choice):
    will_run(pi, command)
    answer(rpc, "go", choice)
    assert not rpc.tool_results[-1].is_error


@when(parsers.parse('the model runs "{command}" and I decline, saying "{reason}"'))
def declined_with_a_reason(pi, rpc, command, reason):
    will_run(pi, command)
    rpc.prompt("go", wait=False)
    rpc.dialog().answer("No, and tell the model why")
    rpc.dialog().answer(reason)
    rpc.wait_settled()


@when(parsers.parse('the model writes "{new}" and edits "{clean}" and "{dirty}"'))
def writes_and_edits(pi, rpc, new, clean, dirty):
    edits = [
        Call("edit", path=path, edits=[{"oldText": old, "newText": old.upper()}])
        for path, old in [(clean, "small"), (dirty, "hello")]
    ]
    pi.model.script([Call("write", path=new, content="An idea.\n"), *edits])
    rpc.prompt("go")
    assert [it.is_error for it in rpc.tool_results] == [False] * 3


@given("a plugin that starts workers")
def workers(pi):
    pi.extension("a.py", Path(__file__).with_name("plugins") / "children.py")


@when(parsers.parse('a worker runs "{command}"'))
def worker_runs(pi, rpc, command):
    will_run(pi, command)
    rpc.prompt("/child {}")
    rpc.wait_until(lambda: "by-worker.txt" in "".join(stored_notes(rpc)))


def stored_notes(rpc):
    return [it for it in rpc.session_file.read_text(encoding="utf-8").splitlines() if '"guard.notes"' in it]


@when(parsers.parse('I add a line to "{name}"'))
def adds_a_line(pi, name):
    with (pi.project / name).open("a") as file:
        file.write("Mine.\n")


@when("Pi is killed and I resume the session", target_fixture="rpc")
def killed_and_resumed(pi, rpc):
    os.kill(rpc.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
    return pi.rpc("--continue")


@then("my unsaved work is all there")
def work_is_there(repo):
    assert "__main__" in (repo.path / "src/app.py").read_text()
    assert (repo.path / "src/draft.py").exists()
    assert "introduction" in repo.git("stash", "list")
    assert "feature" in repo.git("branch")


@then(parsers.parse('my own settings hold "{path}" for this project'))
def saved(pi, path):
    always = json.loads((pi.agent_dir / "settings.json").read_text())["guard"]["always"]
    assert always == {str(pi.project.resolve()): [f"rm -rf {pi.home}{path[1:]}"]}
    assert not (pi.project / ".pi").exists()


@then(parsers.parse("the photos are {state}"))
def photos(pi, state):
    assert (pi.home / "photos/a.txt").exists() == (state == "there")


@then("a rule denies each of these, and x is not made")
def denied(pi, rpc, datatable):
    for (command,) in datatable:
        runs(pi, rpc, command)
        assert "matches the deny rule" in rpc.tool_results[-1].text
    assert not (pi.project / "x").exists()


@then("a write asks first, with a diff")
def write_asks(pi, rpc):
    pi.model.script(Call("read", path="x"), Call("write", path="b.txt", content="MARK"))
    assert answer(rpc, "go", "No") == "Allow write?\n\nb.txt (new)\n@@ -0,0 +1 @@\n+MARK"
    assert [it.is_error for it in rpc.tool_results[-2:]] == [False, True]
    assert not (pi.project / "b.txt").exists()


@when(parsers.parse('the model tries "{first}" and "{second}" in print mode on that session'))
def in_print_mode(pi, rpc, first, second):
    rpc.close()
    pi.model.script([Call("bash", command=first), Call("bash", command=second)])
    pi.run("--continue", "-p", "go")


@then("both are refused for want of a user")
def no_user(pi):
    assert ["there is no user" in it.text for it in pi.model.requests[-1].messages[-2:]] == [True, True]


@given("a plugin that confines the shell before guard sees it")
def confining(pi):
    pi.only()
    pi.extension("a.py", Path(__file__).parent / "plugins/children.py")
    pi.extension("z.py", "from piplug_guard import plugin\n")


@then(parsers.parse('a child that runs "{command}" has to ask'))
def child_asks(pi, rpc, command):
    will_run(pi, command)
    asked = answer(rpc, f"/child {json.dumps({})}", "No")
    assert asked.startswith("[kid] Run this command?")
    assert asked.endswith(f"$ {command}\nIt deletes ~/photos, outside the project.")


@when("I keep pressing Enter until the call is declined")
def declines(terminal):
    def declined():
        terminal.press("enter")
        return "The user declined" in terminal.screen

    terminal.wait_for(declined)


def test_a_typo_in_the_settings_does_not_lift_a_rule(pi):
    pi.only("guard")
    (pi.agent_dir / "guard.json").write_text('{"deny": ["touch"],}')
    pi.model.script(Call("bash", command="touch made"))
    pi.run("-p", "go")
    assert "guard.json, line 1" in pi.model.requests[-1].messages[-1].text
    assert not (pi.project / "made").exists()


@pytest.mark.posix
def test_ordinary_commands_add_no_git_to_the_one_survey_of_a_prompt(pi):
    pi.only("guard")
    pi.lived_in()
    log, spy = pi.home / "git.log", pi.home / "bin/git"
    spy.parent.mkdir()
    spy.write_text(f'#!/bin/sh\necho "$@" >> {log}\nexec {shutil.which("git")} "$@"\n')
    spy.chmod(0o755)
    pi.env["PATH"] = f"{spy.parent}{os.pathsep}{pi.env['PATH']}"
    commands = [
        "ls",
        "mkdir out; echo 1 > out/a",
        "cp out/a b",
        "sed -i.bak s/1/2/ b",
        "rm b b.bak; rm -r .venv",
    ]
    pi.model.script(*(Call("bash", command=it) for it in commands))
    rpc = pi.rpc()
    rpc.prompt("go")
    assert [it.is_error for it in rpc.tool_results] == [False] * 5
    assert ["status" in it for it in log.read_text().splitlines()] == [True]


@pytest.mark.posix
def test_a_file_that_passes_as_the_models_is_copied_first_or_asks(pi):
    pi.only("guard")
    pi.lived_in()
    rpc = pi.rpc()
    runs(pi, rpc, "seq 2 | split -l 1")
    store = pi.agent_dir / "guard/copies"
    rpc.prompt("/guard check rm xaa")
    assert not store.exists()
    runs(pi, rpc, "rm xaa")
    (copy,) = store.glob("*/xaa")
    assert (copy.read_text(), (pi.project / "xaa").exists()) == ("1\n", False)
    rpc.wait_until(lambda: any("xaa" in str(it) and copy.parent.name in str(it) for it in rpc.notices))
    store.rename(store.with_name("moved"))
    store.touch()
    will_run(pi, "rm xab")
    assert "no copy could be kept" in answer(rpc, "go", "No")


def test_the_branch_of_a_worker_is_the_models_to_delete(pi):
    pi.only("guard")
    workers(pi)
    repo, folder = pi.lived_in(), pi.home / "side"
    rpc = pi.rpc()
    rpc.prompt("hello")
    rpc.prompt("/guard check true")  # it has started before the worktree is made
    repo.git("worktree", "add", "--quiet", "-b", "side", folder)
    pi.model.script(Call("bash", command="seq 2 | split -l 1"), "Made.")
    rpc.prompt(f"/child {json.dumps({'cwd': str(folder)})}")
    rpc.wait_until(lambda: '"side"' in "".join(stored_notes(rpc)))
    repo.git("-C", folder, "add", "xaa", "xab")
    repo.git("-C", folder, "commit", "-m", "What the worker left")
    repo.git("worktree", "remove", folder)
    rpc.prompt("/guard check git branch -D side")
    assert "without a question" in str(rpc.notices[-1])


def test_a_lasting_answer_settles_the_same_question_in_the_same_reply(pi):
    pi.only("guard")
    pi.model.script(
        [Call("bash", command="echo true > s; cat s | sh")] * 2 + [Call("bash", command="cat t | sh")]
    )
    rpc = pi.rpc()
    rpc.prompt("go", wait=False)
    rpc.dialog().answer("Yes, for this session")
    other = rpc.dialog()
    assert other.title.endswith("$ cat t | sh")
    other.cancel()
    rpc.wait_settled()
    assert sorted(it.is_error for it in rpc.tool_results) == [False, False, True]


@pytest.mark.parametrize("during", ["the reply", "a question about the next call"])
def test_a_save_in_mid_run_stays_the_users_after_a_formatter(pi, during):
    pi.only("guard")
    repo = pi.lived_in()
    repo.write({"format.sh": "for f in *.md; do echo >> $f; done; echo x > made"})
    calls = [Call("bash", command="sh format.sh"), Call("bash", command="cat missing | sh")]

    def save():
        repo.write({"idea.md": "Mine."})
        os.utime(repo.path / "idea.md", (0, time.time() - 60))  # so that it cannot meet the call before

    def reply(request):
        if during == "the reply":
            save()
        return calls[0] if during == "the reply" else calls

    pi.model.script(Call("bash", command="touch first"), reply)
    rpc = pi.rpc()
    rpc.prompt("go", wait=False)
    if during != "the reply":
        dialog = rpc.dialog()
        save()
        dialog.answer("Yes")
    rpc.wait_settled()
    rpc.prompt("/guard check rm idea.md made README.md")
    assert rpc.notices[-1].endswith("nowhere else: idea.md (untracked).")
