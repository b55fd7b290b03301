import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from pytest_bdd import given, parsers, scenarios, then, when
from tests.waiting import wait_run_ended

from piplug.testing import Call, Habit

scenarios("worktree.feature")


def reply(request):
    last = request.messages[-1]
    if last.role == "user" and last.text.startswith("write "):
        return Call("write", path=last.text.split()[1], content="Light.\n")
    return "Wrote it." if last.role == "tool" else "Noted."


@pytest.fixture
def repository(pi, scene):
    pi.only("worktree")
    pi.model.default = reply
    repository = pi.lived_in()
    scene.before = repository.state()
    scene.files, scene.status = own_files(repository), repository.git("status", "--porcelain")
    return repository


def own_files(repository):
    return {name: it for name, it in repository.files().items() if not name.startswith(".pi/")}


def folder(pi, name="lamp"):
    return pi.project / ".pi/worktrees" / f"worktree-{name}"


def cwd_of(rpc):
    return Path(json.loads(Path(rpc.session_file).read_text().splitlines()[0])["cwd"])


def move(rpc, line, *answers, until):
    rpc.prompt(line, wait=False)
    for answer in answers:
        rpc.dialog().answer(answer)
    rpc.wait_until(lambda: until in json.dumps(rpc.events))
    rpc.wait_settled()


@given("a repository with uncommitted work")
def lived_in(pi, repository):
    pi.only("worktree", "undo", "guard")


@when(parsers.parse('I run Pi with "{args}" and the prompt "{prompt}"'))
def run(pi, scene, args, prompt):
    scene.finished = pi.run(*args.split(), prompt)


@when(parsers.parse('I send "{line}" and answer "{answer}"'))
def send_and_answer(rpc, line, answer):
    rpc.prompt(line, wait=False)
    rpc.dialog().answer(answer)
    rpc.wait_settled()


@when(parsers.parse('the model enters "{name}", writes "{file}" and leaves, and I choose "{answer}"'))
def model_moves(pi, rpc, name, file, answer):
    write = Call("write", path=file, content="Light.\n")
    pi.model.habits = Habit.FILL_OPTIONAL
    pi.model.script(
        [Call("worktree", action="enter", name=name), write], write, Call("worktree", action="exit")
    )
    move(rpc, "Do it apart", answer, until="Noted.")
    assert "is kept" in pi.model.requests[-1].messages[-1].text
    assert pi.model.refusals == []


@when("I undo the last two steps")
def undo(pi, terminal):
    terminal.wait_for("Noted.")
    wait_run_ended(terminal)
    terminal.submit("/undo")
    terminal.wait_for(lambda: terminal.screen.count("lamp.md") and "Undo" in terminal.screen)
    terminal.press("enter")
    terminal.wait_for(lambda: not (pi.project / "lamp.md").exists())


@then(parsers.parse('it fails with "{text}"'))
def fails(scene, text):
    assert scene.finished.returncode == 1
    assert text in scene.finished.stderr


@then(parsers.parse('the model still has "{text}"'))
def still_has(pi, text):
    assert text in [it.text for it in pi.model.wait_for_requests(3)[-1].messages]


@then(parsers.parse('the worktree "{name}" has "{file}"'))
def worktree_has(pi, name, file):
    assert (folder(pi, name) / file).read_text() == "Light.\n"


@then(parsers.parse('the worktree "{name}" has the uncommitted work, uncommitted'))
def has_uncommitted(pi, repository, name):
    assert (folder(pi, name) / "src/app.py").read_bytes() == (pi.project / "src/app.py").read_bytes()
    assert "?? notes.txt" in repository.git("-C", folder(pi, name), "status", "--porcelain")
    assert repository.git("rev-parse", f"worktree/{name}") == repository.git("rev-parse", "HEAD")


@then("the checkout is as it was")
def unchanged(repository, scene):
    assert (own_files(repository), repository.git("status", "--porcelain")) == (scene.files, scene.status)


@then(parsers.parse('the checkout has gained only "{file}"'))
def gained(pi, repository, scene, file):
    files = own_files(repository)
    assert files.pop(file)
    assert files == scene.files
    assert not folder(pi).exists()


@then("nothing is left of the worktree")
def gone(pi, rpc, repository, scene):
    rpc.wait_until(lambda: "is removed" in json.dumps(rpc.events))
    assert not folder(pi).exists()
    assert "worktree" not in repository.git("for-each-ref")
    unchanged(repository, scene)


def test_in_the_terminal_the_flag_holds_the_prompt_or_gives_it_back(pi, repository, scene):
    pi.settings({"worktree": {"start": "HEAD"}})
    terminal = pi.terminal("--worktree", "lamp", "write lamp.md")
    terminal.wait_for("Wrote it.")
    assert terminal.screen.count("The working folder is now") == 1
    worktree_has(pi, "lamp", "lamp.md")
    terminal = pi.terminal("--worktree", "a b", "write other.md")
    terminal.wait_for(lambda: terminal.editor == "write other.md")
    unchanged(repository, scene)
    terminal.press("enter")
    terminal.wait_for("Wrote it.")


def test_with_no_user_the_model_can_enter_and_leave_and_the_work_is_kept(pi, repository, scene):
    write = Call("write", path="lamp.md", content="Light.\n")
    pi.model.script(
        Call("worktree", action="enter", name="Lamp"), write, Call("worktree", action="exit"), "Back."
    )
    finished = pi.run("-p", "Do it apart")
    assert (finished.returncode, finished.stdout.strip()) == (0, "Back.")
    worktree_has(pi, "lamp", "lamp.md")
    refused = pi.run("-p", "/worktree remove lamp")
    assert (refused.returncode, "needs a yes" in refused.stderr) == (1, True)
    unchanged(repository, scene)


@pytest.mark.parametrize("trusted", [True, False])
def test_a_worktree_has_the_trust_that_was_given_for_one_session(pi, repository, trusted):
    repository.write({".pi/APPEND_SYSTEM.md": "Mind the gulls.\n"})
    terminal = pi.terminal()
    terminal.wait_for("Trust project folder?")
    wanted = f"{'Trust' if trusted else 'Do not trust'} (this session only)"
    for _ in range(5):
        if any("→" in it and wanted in it for it in terminal.lines):
            break
        seen = terminal.screen
        terminal.press("down")
        terminal.wait_for(lambda seen=seen: terminal.screen != seen)
    terminal.press("enter")
    terminal.wait_for("(main)")
    terminal.submit("/worktree lamp --uncommitted")
    terminal.wait_for("The working folder is now")
    terminal.submit("hello")
    assert ("Mind the gulls." in pi.model.wait_for_requests(1)[-1].system) == trusted


def test_after_a_crash_the_conversation_is_taken_up_where_it_went_on(pi, repository):
    rpc = pi.rpc()
    rpc.prompt("first")
    rpc.prompt("/worktree lamp")  # answered only once the next prompt can follow
    rpc.prompt("write lamp.md")
    os.kill(rpc.pid, signal.SIGKILL)
    rpc = pi.rpc("--continue")
    rpc.wait_until(lambda: any("/worktree lamp takes it up" in it for it in rpc.notices))
    rpc.prompt("/worktree lamp")
    assert cwd_of(rpc) == folder(pi)
    rpc.prompt("and?")
    assert {"first", "write lamp.md"} <= {it.text for it in pi.model.requests[-1].messages}


def test_a_worktree_stays_while_another_pi_works_in_it(pi, repository):
    inside, outside = pi.rpc(), pi.rpc()
    inside.prompt("/worktree lamp")
    inside.prompt("write lamp.md")
    other = f"another Pi (process {inside.pid})"
    move(outside, "/worktree remove lamp", until=f"lamp is kept, since {other} works in it")
    move(outside, "/worktree apply lamp", until=f"The worktree is kept for {other}")
    assert (pi.project / "lamp.md").exists()
    assert (folder(pi) / "lamp.md").exists()
    move(inside, "/worktree exit keep", until="lamp is kept")
    move(outside, "/worktree apply lamp", until="The worktree is removed")
    assert [it.name for it in folder(pi).parent.iterdir()] == [".gitignore"]


def test_a_team_works_inside_the_worktree(pi, repository, scene):
    pi.only("worktree", "agent-teams", "undo", "guard")
    rpc = pi.rpc("--worktree", "lamp")
    delegate = Call("agent", action="delegate", name="ada", prompt="write lamp.md", worktree=True)

    def cast(request):
        last = request.messages[-1]
        if last.role == "user" and "write lamp.md" in last.text and "Have ada" not in request.raw.decode():
            return Call("write", path="lamp.md", content="Light.\n")
        return delegate if last.text == "Have ada do it" else "Done."

    pi.model.default = cast
    rpc.prompt("Have ada do it")
    rpc.wait_until(
        lambda: any(
            "lamp.md" in it.messages[-1].text
            for it in pi.model.requests[1:]
            if "Have ada" in it.raw.decode() and it.messages[-1].role == "user"
        )
    )
    rpc.wait_settled()
    rpc.prompt("/agent-teams apply ada")
    worktree_has(pi, "lamp", "lamp.md")
    unchanged(repository, scene)
    move(rpc, "/worktree exit apply", until="Applied lamp")
    gained(pi, repository, scene, "lamp.md")


def test_the_flag_works_with_another_flag_and_from_a_subfolder(pi, repository, scene):
    """`--plan` takes the prompt for its value, and its state has to be there before the move copies it."""
    pi.only("worktree", "plan-mode")
    pi.model.script(Call("write", path="lamp.md", content="Light.\n"))
    command = pi.command("--worktree", "lamp", "-p", "--plan", "write lamp.md")
    subprocess.run(
        command, cwd=pi.project / "src", env=pi.env, stdin=subprocess.DEVNULL, timeout=60, check=True
    )
    assert str(folder(pi) / "src") in pi.model.requests[0].system
    assert "plan mode" in pi.model.requests[1].messages[-1].text.lower()
    assert list(pi.project.rglob("lamp.md")) == []


def test_the_tool_is_short(pi, repository):
    pi.run("-p", "hello")
    pi.only()
    pi.run("-p", "hello")
    offered, without = pi.model.requests
    assert len(offered.raw) - len(without.raw) <= 550
