"""Worktrees, applying, and what survives an ending Pi."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from pytest_bdd import given, parsers, scenarios, then, when
from tests.team_cast import (
    Cast,
    advised,
    agent,
    assign,
    delegate,
    eventually,
    mail,
    start,
    text_of,
)
from tests.waiting import host_of

from piplug.testing import Call, Fail, Habit, Reply

scenarios("agent-teams-work.feature")

STORED = Path(__file__).parents[1] / "packages/agent-teams/tests/version-2"


@pytest.fixture
def cast(pi):
    pi.only("agent-teams")
    return Cast(pi)


@pytest.fixture
def repo(pi):
    return pi.lived_in()


def bash(command):
    return Call("bash", command=command)


def state(repo):
    return {key: it for key, it in repo.state().items() if not key.startswith(".pi/")}


def differences(repo, before):
    now = state(repo)
    return {it for it in {*before, *now} if before.get(it) != now.get(it)}


def branches(repo):
    return repo.git("for-each-ref", "--format=%(refname:short)", "refs/teammate/").split()


@given("a scripted team in a repository with uncommitted work")
def team_in_repository(cast, repo, scene):
    scene.before = state(repo)


@given("undo is loaded too")
def with_undo(pi):
    pi.only("agent-teams", "undo")


@when(parsers.parse('the leader has "{name}" add a line to my uncommitted "{file}" in a worktree'))
def adds_a_line(cast, rpc, scene, name, file):
    cast.will(name, bash(f"echo from {name} >> {file}; pwd"), "Added.")
    said = cast.does(rpc, delegate(name, worktree=True, check="grep -q 9000 src/config.py"))
    assert "Worktree:" in said
    assert "Check: grep" in said
    scene.report = cast.hears(f"{name}: completed")
    rpc.wait_settled()


@then(parsers.parse('the report lists only "{file}", and my files are as they were'))
def nothing_changed(repo, scene, file):
    assert re.findall(r"^  (\S+) \+1 -0", scene.report, re.MULTILINE) == [file]
    assert not differences(repo, scene.before)


@when(parsers.parse('the leader asks "{name}" for one more file'))
def one_more(cast, rpc, name):
    cast.will(name, bash("echo more > more.txt; pwd"), "MORE")
    assert "goes on" in cast.does(rpc, mail(name, "One more file."))
    cast.hears("MORE")


@then(parsers.parse('"{name}" went on in its own folder, with its transcript and the right to write'))
def went_on(cast, name):
    messages = cast.requests[name][-1].messages
    first, second = (it.text for it in messages if it.role == "tool")
    assert first == second
    assert f"teammate-{name}-" in first
    assert messages[-3].text.endswith("Message from leader:\nOne more file.")
    assert "attempt ended" not in text_of(cast.requests[name][-1])


@when(parsers.parse('the leader applies the changes of "{name}"'))
def applies(cast, rpc, scene, name):
    assert cast.does(rpc, advised(scene.report)).startswith(f"Applied the changes of {name}")


@then(parsers.parse('only "{files}" differ from before, and no branch is left'))
def only_these(repo, scene, files):
    assert differences(repo, scene.before) == set(files.split())
    assert len(repo.git("worktree", "list").splitlines()) == 1


@when(parsers.parse('I add a line of my own to "{file}"'))
def own_line(repo, scene, file):
    repo.write({file: (repo.path / file).read_text() + "from me\n"})
    scene.before[file] = state(repo)[file]


@when(parsers.parse('I type "{text}", and it first leaves the markers in'))
def mention(cast, rpc, text):
    cast.will("ada", "LEFT")
    rpc.prompt(text)
    cast.hears("LEFT")
    cast.hears("They conflict with yours in notes.txt", "ada")
    assert text not in text_of(cast.requests["leader"][-1])


@then("applying is refused, with the call that sends it back")
def markers_refused(cast, rpc, scene):
    scene.refusal = cast.does(rpc, agent("apply", "ada"))
    assert "conflict markers in notes.txt" in scene.refusal


@when(parsers.parse('the leader makes that call, and "{name}" keeps both lines'))
def resolves(cast, rpc, scene, name):
    cast.will(name, bash("grep -v '^[<=>]' notes.txt > new; mv new notes.txt"), "RESOLVED")
    cast.does(rpc, advised(scene.refusal))
    cast.hears("RESOLVED")


@then(parsers.parse('"{file}" ends with my line and ada\'s'))
def both_lines(repo, file):
    assert (repo.path / file).read_text() == "Ask about the port.\nfrom me\nfrom ada\n"


@when(parsers.parse('I send "/undo", and agree to take back "{title}"'))
def takes_back(rpc, title):
    rpc.prompt("/undo", wait=False)
    dialog = rpc.dialog()
    assert title in dialog.title
    dialog.answer(True)
    rpc.wait_settled()


@when("I start Pi anew", target_fixture="rpc")
def anew(pi, rpc):
    rpc.close()
    return pi.rpc()


@then(parsers.parse('I am told that workers have left "{branch}"'))
def told(rpc, branch):
    rpc.wait_until(lambda: any(branch in it for it in rpc.notices))


def test_a_worktree_has_what_it_depends_on_and_only_real_changes_keep_a_branch(pi, cast, repo):
    before, rpc = state(repo), pi.rpc()
    (repo.path / ".gitignore").write_text(".env\n.venv/\n")
    before[".gitignore"] = state(repo)[".gitignore"]
    python = f"'{sys.executable}' -E -c 'import sys; sys.path.append(\"src\"); import util'"
    cast.will("a", bash(f"echo A > a.txt; {python}; ls src"), Reply("Done.", hold=cast.go))
    cast.will("b", bash("cp a.txt b.txt"))
    idle = [delegate(f"idle{it}", worktree=True) for it in range(3)]
    cast.does(rpc, [delegate("a", worktree=True), *idle])
    assert "waits for a" in cast.does(rpc, delegate("b", dependsOn=["a"]))
    assert "still at work" in cast.does(rpc, agent("apply", "a"))
    cast.hears("__pycache__", "a")
    cast.go.set()
    for name in "b", "idle0", "idle1", "idle2":
        cast.hears(f"{name}: completed")
    assert [it[:10] for it in branches(repo)] == ["teammate/a", "teammate/b"]
    assert "worktree`" not in text_of(cast.requests["leader"][-1])  # no advice to use what they have
    said = cast.does(rpc, agent("apply", "b"))
    assert differences(repo, before) == {"b.txt"}
    cast.does(rpc, advised(said))
    assert differences(repo, before) == {"a.txt", "b.txt"}
    assert "already applied" in cast.does(rpc, agent("apply", "a"))

    cast.will("a", bash("echo no > no.txt"), "AGAIN")
    cast.does(rpc, mail("a", "More."))
    assert "It changed 1 file" in cast.hears("AGAIN")
    back = re.search(r"`(git .*)`", cast.does(rpc, agent("discard", "a")))[1]
    assert differences(repo, before) == {"a.txt", "b.txt"}
    subprocess.run(back, shell=True, cwd=repo.path, check=True)
    assert repo.git("show", f"{branches(repo)[0]}:no.txt") == "no\n"


def test_the_calls_around_an_apply_see_the_files_before_and_after_it(pi, cast, repo):
    cast.will("a", bash("cp seed.txt a.txt"))
    rpc = pi.rpc()
    cast.does(rpc, [bash("sleep 0.3; echo A > seed.txt"), delegate("a", worktree=True)])
    cast.hears("a: completed")
    cast.does(rpc, [bash("ls > before"), agent("apply", "a"), bash("cp a.txt after")])
    assert "a.txt" not in (repo.path / "before").read_text()
    assert (repo.path / "after").read_text() == "A\n"


def test_ignored_files_come_by_worktreeinclude_or_setup_and_gates_see_setup_and_apply(pi, cast, repo):
    rule = (
        '(e) => (e.input.command === "make" || /locked$/.test(e.input.path)) && {block: true, reason: "No."}'
    )
    pi.extension("gate.js", f'export default (pi) => pi.on("tool_call", {rule});')
    repo.write({".venv/bin/python": "#!/bin/sh\n"})
    (repo.path / ".venv/bin/python").chmod(0o755)
    rpc, options = pi.rpc(), {"worktree": True, "check": ".venv/bin/python"}
    cast.does(rpc, delegate("bare", **options))
    assert "lacks .venv/, which git ignores" in cast.hears("bare: parked")
    repo.write({".worktreeinclude": ".venv/\n"})
    pi.settings({"agent-teams": {"setup": "touch generated"}})
    cast.will("full", bash("ls generated && touch free locked"))
    cast.does(rpc, delegate("full", **options))
    assert "It passed its check.\nIt changed 2 files" in cast.hears("full: completed")
    assert "writing locked is refused: No." in cast.does(rpc, agent("apply", "full"))
    assert not (repo.path / "free").exists()
    pi.settings({"agent-teams": {"setup": "make"}})
    cast.does(rpc, delegate("none", **options))
    assert "(agent-teams.setup) was refused" in cast.hears("none: failed")
    assert (len(branches(repo)), len(repo.git("worktree", "list").splitlines())) == (1, 1)


GIT = """#!/bin/sh
if [ -f "{trap}" ] && echo "$*" | grep -Eq "$(cat "{trap}")"; then
  rm "{trap}"
  case "$*" in *--hard*) "{git}" "$@"; rm "$2/README.md";; esac
  kill -9 $(cat "{trap}.pids")
  exit 1
fi
exec "{git}" "$@"
"""


@pytest.mark.posix
def test_pi_is_killed_at_every_step_of_a_worktrees_life(pi, cast, repo):
    trap, shim = pi.home / "trap", pi.home / "bin/git"
    shim.parent.mkdir()
    shim.write_text(GIT.format(trap=trap, git=shutil.which("git")))
    shim.chmod(0o755)
    pi.env["PATH"] = f"{shim.parent}{os.pathsep}{pi.env['PATH']}"
    pi.settings({"agent-teams": {"setup": "git version setup"}})
    before = state(repo)

    def worker(request):
        last = request.messages[-1]
        done = last.role == "tool" and "edited" in last.text
        return "DONE" if done else bash("echo mine > mine.txt; git version editing; echo edited")

    def leader(request):
        """It makes the last call that it was advised to make."""
        if request.messages[-1].role == "tool":
            return "OK."
        advice = [it.text for it in request.messages if it.text.startswith("[team ")]
        return advised(advice[-1]) if advice else delegate("a", worktree=True, check="git version checking")

    cast.will("a", *[worker] * 99)
    cast.will("leader", *[leader] * 99)
    steps = [
        "add --update",
        "worktree add",
        "reset --hard",
        "version setup",
        "version editing",
        "version checking",
    ]
    steps += [
        "ls-files .*--directory",
        "worktree remove",
        "checkout-index",
        "update-ref --stdin",
    ]
    for number, step in enumerate(steps):
        rpc = pi.rpc(*["--continue"] * bool(number))
        rpc.prompt("/agent-teams")
        trap.with_suffix(".pids").write_text(f"{rpc.pid} {host_of(rpc).pid}")
        trap.write_text(step)
        rpc.prompt("go", wait=False)
        eventually(lambda rpc=rpc: not rpc.alive)
        assert differences(repo, before) <= {"mine.txt"}, step
    rpc = pi.rpc("--continue")
    rpc.prompt("go")
    assert differences(repo, before) == {"mine.txt"}
    assert [it.name for it in (repo.path / ".pi/worktrees").iterdir()] == [".gitignore"]
    assert repo.git("for-each-ref", "refs/piplug") == ""
    cast.scripts.clear()
    assert "changes" not in cast.does(rpc, agent("inspect")).partition("Roles")[0]


def test_a_copy_of_the_session_says_who_has_a_worker_and_leaves_it_alone(pi, cast, repo):
    cast.will("a", bash("echo mine > mine.txt"), Reply("DONE", hold=cast.go))
    first = pi.rpc()
    cast.does(first, delegate("a", worktree=True))
    eventually(lambda: len(cast.requests["a"]) == 2)
    cast.does(first, saying="later")
    original = first.session_file
    copy = pi.rpc("--fork", original)
    for refused in mail("a", "Go on."), agent("discard", "a"):
        assert "nother Pi" in cast.does(copy, refused)
    assert f"another Pi (process {first.pid})" in cast.hears("a: elsewhere")
    assert "left alone" in cast.does(copy, start("b"), assign("a", "b"))
    copy.send("new_session")
    assert "teammate/" not in cast.does(copy, agent("inspect"))
    copy.close()
    cast.go.set()
    assert "mine.txt +1" in cast.hears("a: completed")

    first.wait_settled()
    first.send("fork", entryId=first.send("get_fork_messages")["messages"][-1]["entryId"])
    cast.does(first)
    assert "from which this one was copied" in cast.hears("a: elsewhere")
    assert "interrupted" not in text_of(cast.requests["leader"][-1])
    assert repo.git("show", f"{branches(repo)[0]}:mine.txt") == "mine\n"


def test_after_a_crash_of_the_host_the_leader_knows_before_it_answers(pi, cast):
    cast.will("a", Reply("Half", hang=True))
    rpc = pi.rpc()
    cast.does(rpc, delegate("a"))
    cast.has_begun("a")
    host_of(rpc).kill()
    rpc.wait_until(lambda: any("Python" in it for it in rpc.notices))
    asked = len(cast.requests["leader"])
    rpc.prompt("well?")
    assert "a: interrupted" in text_of(cast.requests["leader"][asked])
    rpc.prompt("/agent-teams retry a")
    cast.hears("a: completed")


def test_a_worker_that_has_compacted_twice_goes_on_after_a_failure(pi, cast):
    pi.model.habits = Habit.REAL_USAGE
    pi.add_model("small", contextWindow=30_000)
    pi.settings(
        {"retry": {"enabled": False}, "compaction": {"reserveTokens": 8_000, "keepRecentTokens": 3_000}}
    )
    summaries, answer = [], cast.answer
    pi.model.default = lambda it: answer(it) if it.tools else summaries.append(it) or "You are a. SUMMARY"
    cast.will(
        "a",
        *[bash("yes word | head -c 9000 | tr '\\n' ' '; seq 1000 1900 | xargs")] * 18,
        Fail(500, "Broken"),
        "DONE",
    )
    rpc = pi.rpc()
    cast.does(rpc, delegate("a", model="small"))
    cast.does(rpc, advised(cast.hears("a: failed")))
    cast.hears("DONE")
    assert len(summaries) >= 2
    assert len(cast.requests["a"][-1].raw) < 30_000 * 4


def test_plan_mode_interrupts_the_workers_that_write_and_their_reports_say_so(pi, cast):
    pi.only("agent-teams", "plan-mode")
    cast.will("writer", Reply(calls=[Call("write", path="made", content="")], hold=threading.Event()))
    cast.will("reader", Reply("READ", hold=cast.go))
    rpc = pi.rpc()
    cast.does(rpc, [delegate("writer"), delegate("reader", role="scout")])
    cast.has_begun("writer", "reader")
    rpc.prompt("/plan a cache", wait=False)
    rpc.dialog().answer(False)
    rpc.wait_until(lambda: rpc.editor == "/plan a cache")
    assert not rpc.statuses
    rpc.prompt("/plan start", wait=False)
    rpc.dialog().answer(True)
    rpc.wait_settled()
    cast.go.set()
    cast.hears("reader: completed")
    report = cast.hears("writer: interrupted")
    assert "Plan mode began" in report
    rpc.wait_settled()
    rpc.prompt("/plan exit")
    cast.will("writer", Call("write", path="made", content=""))
    cast.does(rpc, advised(report))
    cast.hears("writer: completed")
    assert (pi.project / "made").exists()


def test_a_worktree_of_the_first_release_goes_on_and_is_applied(pi, cast, repo):
    """It has a branch from HEAD, uncommitted edits, and no record in git of where it began."""
    folder, head = repo.path / ".pi/worktrees/teammate-ada-0a1b2c", repo.git("rev-parse", "HEAD").strip()
    repo.write({".pi/worktrees/.gitignore": "*\n"})
    before = state(repo)
    repo.git("worktree", "add", "--quiet", "-b", "teammate/ada-0a1b2c", folder)
    (folder / "half.txt").write_text("half")
    tree = {"repository": str(repo.path), "folder": str(folder), "subfolder": "", "base": head}
    stored = (STORED / "session.jsonl").read_text().replace("@CWD@", str(repo.path))
    stored = stored.replace(
        '"tree": null', f'"tree": {json.dumps({**tree, "branch": "teammate/ada-0a1b2c"})}'
    )
    (pi.home / "old.jsonl").write_text(stored.replace('"readOnly": true', '"readOnly": false'))
    rpc = pi.rpc("--session", pi.home / "old.jsonl")
    cast.does(rpc)
    cast.does(rpc, advised(cast.hears("ada: interrupted").partition("ada: interrupted")[2]))
    cast.does(rpc, advised(cast.hears("It changed 1 file")))
    assert differences(repo, before) == {"half.txt"}


def test_a_worker_in_a_subfolder_applies_its_own_workers_changes_to_its_worktree(pi, cast, repo):
    before = state(repo)
    cast.will("boss", bash("echo 1 > boss.txt"), delegate("inner", worktree=True), "Waiting.")
    cast.will("boss", agent("apply", "inner"), "BOTH")
    cast.will("inner", bash("cp boss.txt inner.txt"))
    cast.will("leader", delegate("boss", worktree=True), "Waiting.", agent("apply", "boss"))
    subprocess.run(
        pi.command("-p", "go"), cwd=repo.path / "src", env=pi.env, stdin=subprocess.DEVNULL, check=True
    )
    assert differences(repo, before) == {"src/boss.txt", "src/inner.txt"}
