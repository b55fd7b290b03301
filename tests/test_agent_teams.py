import json
import os
import re
import shutil
import signal
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from pytest_bdd import given, parsers, scenarios, then, when
from tests.team_cast import (
    Cast,
    assign,
    delegate,
    eventually,
    git,
    mail,
    start,
    stored,
    text_of,
    work,
    work_id,
)
from tests.waiting import host_of, wait_ended

from piplug.testing import Call, Fail, Reply

scenarios("agent-teams.feature")

STORED = Path(__file__).parents[1] / "packages/agent-teams/tests"


@pytest.fixture
def cast(pi):
    pi.only("agent-teams")
    return Cast(pi)


@given("a scripted team")
def scripted_team(cast):
    pass


@given("every plugin is loaded")
def every_plugin(pi):
    pi.only(*(path.name for path in STORED.parents[1].iterdir()))


@given("a git repository")
def repository(pi):
    git(pi, "init")
    git(pi, "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "--allow-empty", "-m", "First")


@given("git cannot add text files, and commits are signed with a missing program")
def missing_filter(pi):
    (pi.project / ".git/info/attributes").write_text("*.txt filter=broken\n")
    git(pi, "config", "filter.broken.clean", "false")
    git(pi, "config", "filter.broken.required", "true")
    git(pi, "config", "commit.gpgsign", "true")
    git(pi, "config", "gpg.program", "no-such-signer")


@given(parsers.parse('"{name}" will answer "{text}" when it is let go'))
def held_answer(cast, name, text):
    cast.will(name, Reply(text, hold=cast.go))


@given(parsers.parse('"{name}" will take three seconds to answer "{text}"'))
def slow_answer(cast, name, text):
    cast.will(name, Reply(text, delay=3))


@given(parsers.parse('"{name}" will stream "{text}" twice without ending'))
def endless(cast, name, text):
    cast.will(name, Reply(text, hold=cast.go), Reply(f"{text}, again", delay=0.5, hang=True))


@given(parsers.parse('the model of "{name}" will refuse with "{text}"'))
def refusing(cast, name, text):
    cast.will(name, Fail(400, text))


@given(parsers.parse('"{name}" will leave a process in the background and then {end}'))
def background(cast, name, end):
    command = "nohup sleep 300 >/dev/null 2>&1 & echo $! > pid"
    cast.will(name, Call("bash", command=command), Reply("Left.", hang=end == "stall"))


@given(parsers.parse('"{name}" will write to the working directory that its prompt names'))
def writes_in_cwd(cast, name):
    def write(request):
        folder = re.search(r"(?:<cwd>|working directory:)\s*(/\S+)", request.system)[1]
        return Call("write", path=f"{folder}/made.txt", content="edit")

    cast.will(name, write)


@when(parsers.parse('the leader delegates "{task}" to "{name}" after saying "{said}"'))
def delegates(cast, rpc, task, name, said):
    cast.does(rpc, delegate(name, task), saying=said)


@when(parsers.parse('I have the leader delegate "{task}" to "{name}"'))
def delegates_in_terminal(cast, terminal, task, name):
    cast.will("leader", delegate(name, task))
    terminal.submit("go")


@when(parsers.parse('the leader delegates to "{name}" in a worktree'))
def delegates_worktree(cast, rpc, name):
    cast.does(rpc, delegate(name, worktree=True))


@when(parsers.parse('"{name}" is let go'))
def let_go(cast, name):
    cast.go.set()


@when(parsers.parse('"{name}" is let go, and the woken leader inspects and stops it'))
def inspect_and_stop(cast, rpc, name):
    handle = re.search(r"session:\S+", rpc.tool_results[-1].text)[0]
    cast.will("leader", *(Call("agent", action=it, name=name, session=handle) for it in ("inspect", "stop")))
    cast.go.set()
    cast.hears(f"{name} is stopped")
    rpc.wait_settled()


@when(parsers.parse('the leader delegates to "{name}" and is still replying as "{other}" finishes'))
def finishes_meanwhile(cast, rpc, scene, name):
    scene.release, file = threading.Event(), rpc.session_file
    cast.will("leader", delegate(name), Reply("Half", hold=scene.release))
    rpc.prompt("go", wait=False)
    cast.hears("started")
    cast.go.set()
    stored(file, "MARK")


@when("the leader finishes its reply")
def finishes_reply(rpc, scene):
    scene.release.set()
    rpc.wait_settled()


@when(parsers.parse('Escape interrupts the leader while the result of "{name}" waits, and I prompt again'))
def escape(pi, cast, terminal, name):
    cast.will("leader", delegate(name), Reply("Half", hang=True), "Read it.")
    terminal.submit("go")
    terminal.wait_for("Half")
    cast.go.set()
    stored(next(pi.agent_dir.glob("sessions/*/*.jsonl")), "MARK")
    terminal.press("escape")
    terminal.wait_for("MARK")
    time.sleep(0.3)
    assert len(cast.requests["leader"]) == 2
    terminal.submit("again")
    terminal.wait_for("Read it.")


@when("Pi is killed")
def kill(cast, rpc, scene):
    scene.file = rpc.session_file
    eventually(lambda: any("toolResult" in it.read_text() for it in scene.file.parent.glob("*.team/*")))
    stored(scene.file, ".team/")
    os.kill(rpc.pid, signal.SIGKILL)


@when(parsers.parse("{process} is killed the moment that a call to {action} returns"))
def killed_at_once(cast, rpc, process, action):
    cast.does(rpc)
    victim = psutil.Process(rpc.pid) if process == "Pi" else host_of(rpc)
    calls = {"create": work("create", subject="Paint"), "delegate": delegate("a"), "start": start("a")}
    cast.will("a", Reply("Half", hang=True))
    cast.will("leader", calls[action], Reply("Half", hang=True))
    rpc.prompt("go", wait=False)
    rpc.wait_for("tool_execution_end")
    victim.kill()
    with suppress(psutil.NoSuchProcess):
        psutil.Process(rpc.pid).kill()


@given(parsers.parse('"{name}" has read "{text}" from the leader, and is in the middle of a reply'))
def has_read(pi, cast, rpc, scene, name, text):
    pi.settings({"agent-teams": {"maxWorkers": 1}})
    cast.will(name, Reply("First", hold=cast.go), Reply("Half", hang=True))
    scene.ids = {name: work_id(cast.does(rpc, delegate(name)))}
    cast.has_begun(name)
    cast.does(rpc, mail(name, text))
    cast.go.set()
    cast.hears(text, name)


@given(parsers.parse('"{name}" waits in the queue'))
def in_queue(cast, rpc, scene, name):
    said = cast.does(rpc, delegate(name))
    assert "is queued" in said
    scene.ids[name] = work_id(said)


@when(
    parsers.parse('both get "{news}" from the leader and "{note}" from me, just before {event}'),
    target_fixture="rpc",
)
def mail_then(pi, cast, rpc, scene, news, note, event):
    cast.does(rpc, [mail(name, news) for name in scene.ids])
    for name in scene.ids:
        rpc.prompt(f"/agent-teams tell {name} {note}")
    if event == "a reload":
        rpc.reload()
    elif event == "a crash of Pi":
        os.kill(rpc.pid, signal.SIGKILL)
        return pi.rpc("--continue")
    else:
        host_of(rpc).kill()
        rpc.wait_until(lambda: any("Python" in it for it in rpc.notices))
    return rpc


@then(parsers.parse('the leader is told that "{one}" and "{other}" each have {count:d} unread messages'))
def told_of_mail(cast, rpc, one, other, count):
    rpc.prompt("/agent-teams")
    cast.does(rpc)
    for name in one, other:
        cast.hears(f"{name} has {count} unread")


@when("each is assigned its work again")
def assigned_again(cast, rpc, scene):
    for name, id in scene.ids.items():
        cast.does(rpc, assign(id, name))
        cast.hears(f"{name}: completed")
    rpc.wait_settled()


@then(parsers.parse('"{name}" has read each of "{words}" once'))
def read_each_once(cast, name, words):
    cast.hears(words.split()[-1], name)
    assert re.findall("OLD|NEWS|NOTE|AGAIN", text_of(cast.requests[name][-1])) == words.split()


@when(parsers.parse('the session is resumed, and the interrupted work is assigned to a new worker "{name}"'))
def resume_and_assign(pi, cast, scene, name):
    rpc = pi.rpc("--continue")
    stored(scene.file, "a: interrupted")
    listed = cast.does(rpc, work("list"))
    assert "pending/recovery-required" in listed
    assert text_of(cast.requests["leader"][-1]).count("a: interrupted") == 1
    cast.does(rpc, start(name), assign(work_id(listed), name))


@when(parsers.parse('the leader delegates to "{name}" in print mode, and answers its report with "{text}"'))
def in_print_mode(pi, cast, scene, name, text):
    cast.will("leader", delegate(name), "Waiting.", text)
    scene.finished = pi.run("-p", "go")


@when(parsers.parse('the leader starts "{name}" and sends a message to "{to}"'))
def misspelt(cast, rpc, name, to):
    cast.does(rpc, start(name))
    cast.does(rpc, Call("agent_event", to=to, message="hello"))


@when(parsers.parse('the leader delegates to a fork of the role "{role}", which tries to write'))
def forks(cast, rpc, role):
    cast.will("f", Call("write", path="made", content=""))
    cast.does(rpc, delegate("f", role=role, fork=True))
    cast.hears("f: completed")


@then("the fork's first request repeats 99% of the leader's, and its write was refused")
def repeats(pi, cast):
    def cached(request):
        messages = [(it.role, it.text) for it in request.messages]
        return json.dumps([request.body["tools"], request.system, messages])

    leader, fork = cached(cast.requests["leader"][0]), cached(cast.requests["f"][0])
    assert len(os.path.commonprefix([leader, fork])) >= 0.99 * len(leader)  # noqa: RUF071
    assert "You are a scout" in cast.hears("the task", "f")
    assert cast.hears("You may not use write", "f")
    assert (pi.model.refusals, list(pi.project.iterdir())) == ([], [])


@then(parsers.parse('"{name}" was asked "{task}" with the leader\'s tools, and knows nothing of "{secret}"'))
def fresh(cast, name, task, secret):
    cast.hears(task, name)
    (request,) = cast.requests[name]
    assert secret.encode() not in request.raw
    assert request.tools == cast.requests["leader"][0].tools


@then(parsers.parse('"{name}" was asked "{task}" after the earlier call of "{command}"'))
def resumed(pi, cast, name, task, command):
    first, call, *_ = cast.requests[name][0].messages
    assert task in first.text
    assert command in call.calls[0].arguments["command"]
    assert pi.model.refusals == []


@then(parsers.parse('the leader has read "{text}" once, in {count:d} requests'))
def read_once(pi, cast, text, count):
    time.sleep(0.3)  # for a request too many to show itself
    assert (len(cast.requests["leader"]), text_of(cast.requests["leader"][-1]).count(text)) == (count, 1)
    assert pi.model.refusals == []


@then(parsers.parse('the leader hears "{text}"'))
def leader_hears(cast, scene, text):
    scene.report = cast.hears(text)


@then("that process ends")
def process_ends(pi):
    wait_ended(int((pi.project / "pid").read_text()))


@then("Pi has left no process")
def ended(pi):
    def left():
        return [it for it in psutil.process_iter(["cwd"]) if it.info["cwd"] == str(pi.project)]

    eventually(lambda: not left())


@then("the branch that the report names holds the edit, and the checkout is clean")
def on_branch(pi, scene):
    branch = re.search(r"teammate/[\w-]+", scene.report)[0]
    assert git(pi, "show", f"{branch}:made.txt") == "edit"
    assert git(pi, "status", "--porcelain") == ""
    assert len(git(pi, "worktree", "list").splitlines()) == 1


@then("the folder that the report names holds the edit")
def in_folder(scene):
    assert Path(re.search(r"are in (\S+)", scene.report)[1], "made.txt").read_text() == "edit"
    assert "broken" in scene.report


@then("the leader is not advised to retry the work")
def no_false_advice(scene):
    assert "Do not start that work again" in scene.report
    assert "agent_event" not in scene.report


@when(
    parsers.parse(
        'the leader has a finished worker, {count:d} that work, and "{name}" who asks a long question'
    )
)
def large_team(cast, terminal, count, name):
    names = [f"{'a-long-name-' * 4}a-long-{number}" for number in range(count)]
    for it in names:
        cast.will(it, Reply("Half", hang=True))
    cast.will(name, mail("leader", "どの色がいいですか。" * 25 + "\n\n赤、それとも青?", intent="request"))
    task = "a line\n" * 60 + "the end of the task"
    cast.will("leader", [delegate("done"), *(delegate(it, task) for it in names), delegate(name)])
    terminal.submit("go")
    cast.hears("done: completed")
    cast.hears(f"Question from {name}")


@when("the transcripts are damaged")
def damaged(pi):
    for path in pi.agent_dir.glob("sessions/*/*.team/*"):
        path.write_text("not JSON\n")


# Many workers, and caps


def test_64_results_arrive_once_through_a_queue_of_16(pi, cast):
    names = [f"w{number}" for number in range(64)]
    for name in names:
        cast.will(name, Reply(f"<{name}>\u2028", hold=cast.go))
    rpc = pi.rpc()
    cast.does(rpc, [delegate(name) for name in names])
    assert sum("is queued" in it.text for it in rpc.tool_results) == 48
    last_row = ["  58 more, 48 queued · /agent-teams"]
    rpc.wait_until(lambda: rpc.widgets.get("agent-teams", [])[6:] == last_row)
    eventually(lambda: len(pi.model.requests) >= 2 + 16)
    assert len(pi.model.requests) == 2 + 16
    cast.go.set()
    for name in names:
        cast.hears(f"<{name}>")
    rpc.wait_until(lambda: not rpc.widgets)
    assert sorted(re.findall(r"<(w\d+)>", text_of(cast.requests["leader"][-1]))) == sorted(names)


def test_results_that_land_during_a_reply_come_together_and_a_long_one_is_cut(pi, cast):
    cast.will("a", Reply("long\n" + "x" * 100_000 + "END", hold=cast.go))
    cast.will("b", Reply("SHORT", hold=cast.go))
    rpc = pi.rpc()
    file = rpc.session_file

    def once_both_have_ended(request):
        cast.go.set()
        stored(file, "Read on in")
        stored(file, "SHORT")
        return "Waiting."

    cast.does(rpc, [delegate("a"), delegate("b")], once_both_have_ended)
    report = cast.hears("a: completed")
    whole = Path(re.search(r"Read on in (\S+)", report)[1])
    assert whole.read_text().endswith("END")
    whole.unlink()
    assert ("b: completed" in report, len(report) < 13_000, len(cast.requests["leader"])) == (True, True, 3)
    tools = cast.requests["leader"][0].body["tools"][4:]
    assert len(tools) == 3
    assert len(json.dumps(tools, separators=(",", ":"))) <= 3_400


def test_each_cap_and_each_ending_is_reported_as_itself(pi, cast):
    pi.settings({"agent-teams": {"maxTurns": 3, "maxDepth": 1, "maxCost": 0.5}})
    pi.add_model("dear", cost={"input": 1e6, "output": 1e6, "cacheRead": 0, "cacheWrite": 0})
    look = Call("read", path="nothing")
    cast.will("looper", *[look] * 9)
    cast.will("spender", look, look)
    cast.will("deep", delegate("deeper"))
    cast.will("mute", " ", " ")
    cast.will("quitter", work("submit", outcome="failed", result="No disk."))
    cast.will("slow", Reply("Half", hang=True))
    rpc = pi.rpc()
    cast.does(rpc, [*map(delegate, ["looper", "deep", "mute", "quitter"]), delegate("spender", model="dear")])
    for said in "looper: turn limit", "spender: cost limit", "mute: no result", "quitter: failed", "No disk.":
        cast.hears(said)
    assert [len(cast.requests[it]) for it in ("looper", "spender", "mute", "quitter")] == [3, 1, 2, 1]
    cast.hears("agent-teams.maxDepth", "deep")
    cast.hears("deep: completed")
    pi.settings({"agent-teams": {"maxSeconds": 0.3}})
    cast.does(rpc, delegate("slow"))
    cast.hears("slow: time limit")
    rpc.prompt("/agent-teams")
    assert re.search(r"spender · cost limit · \$[1-9]\S+: the task · 1 turn · \S+ tokens", rpc.notices[-1])


# The board and mail


def test_a_resident_works_through_dependencies_in_print_mode(pi, cast):
    chain = [work("create", subject="First step"), work("create", subject="Then", dependsOn=["first-step"])]
    cast.will("leader", start("r"), *chain)
    cast.will(
        "r", work("claim"), "ONE", work("claim", id="then"), work("submit", outcome="success", result="TWO")
    )
    assert pi.run("-p", "go").returncode == 0
    assert "r: completed (then)" in cast.hears("TWO")
    (brief,) = cast.requests["r"][-1].messages
    assert "Result of first-step:\nONE" in brief.text


def test_release_assign_reopen_supersede_and_stale_handles(pi, cast):
    cast.will("a", Reply("OLD", hang=True))
    rpc = pi.rpc()
    said = cast.does(rpc, delegate("a", resources=["src"]))
    id, handle = work_id(said), re.search(r"session:\S+", said)[0]
    cast.has_begun("a")
    assert "needs src, which a holds" in cast.does(rpc, delegate("b", resources=["src/x"]))
    cast.does(rpc, Call("agent", action="stop", name="b"))
    assert "already on the team" in cast.does(rpc, delegate("A"))
    assert "already has" in cast.does(rpc, assign(id, handle))
    assert "a: released" in cast.does(rpc, work("release", id=id, reason="Wrong way."))
    cast.will("a", "NEW")
    cast.does(rpc, assign(id, handle))
    assert f"a: completed ({id})" in cast.hears("NEW")
    assert "Wrong way." in text_of(cast.requests["a"][-1])
    assert cast.does(rpc, work("list", id="a")).endswith("\nNEW")
    cast.does(rpc, work("reopen", id=id, reason="Again."))
    cast.will("a", Reply("LATE", hold=cast.go))
    cast.does(rpc, assign(id, "a"), work("supersede", subject="Better", supersedes=[id], resources=["src"]))
    assert "needs src" in cast.does(rpc, work("list"))
    cast.go.set()
    cast.hears("a: superseded")
    cast.does(rpc, start("a"))
    assert "is stopped" in cast.does(rpc, assign("better", handle))


def test_workers_ask_the_leader_and_each_other(pi, cast):
    pi.settings({"agent-teams": {"maxWorkers": 1}})
    ask = lambda to: Call("agent_event", to=to, message=f"What now, {to}?", intent="request")  # noqa: E731
    cast.will("a", ask("b"), ask("leader"), ask("leader"))
    cast.will("b", Call("agent_event", message="Go left."))

    def leader(request):
        asked = text_of(request).count("Question from a")
        first = asked == 1 and request.messages[-1].role == "user"
        return Call("agent_event", to="a", message="Go right.") if first else "I will not say."

    cast.will("leader", start("b"), delegate("a"), *[leader] * 9)
    assert pi.run("-p", "go").returncode == 0
    answers = [it.text for it in cast.requests["a"][-1].messages if it.role == "tool"]
    assert answers[:2] == ["Message from b:\nGo left.", "Message from leader:\nGo right."]
    assert answers[2].startswith("No answer came.")
    cast.hears("a: completed")


def test_a_peers_late_message_does_not_replace_the_result(pi, cast):
    cast.will("a", Reply("RESULT", hold=cast.go), "Thanks.")
    cast.will("b", lambda _: cast.hears("task", "a") and Call("agent_event", to="a", message="fyi"))
    cast.does(pi.rpc(), delegate("a"), delegate("b"))
    cast.hears("b: completed")
    cast.go.set()
    assert "RESULT\n\nThanks." in cast.hears("a: completed")


# Checks and reviews


def test_checks_and_reviews_send_work_back_once_and_then_park_it(pi, cast):
    gate = 'export default (pi) => pi.on("tool_call", (e) => e.input.command === "make" && {block: true});'
    pi.extension("gate.js", gate)
    cast.will("a", "Done.", Call("write", path="proof", content=""), "Fixed.")
    cast.will("review", "Fine.\nVERDICT: PASS")
    rpc = pi.rpc()
    assert "Check: ls proof" in cast.does(rpc, delegate("a", check="ls proof", verify="It is tidy."))
    assert "It passed its check and its review.\nFixed." in cast.hears("a: completed")
    cast.hears("The check `ls proof` failed", "a")
    assert "attempt 1, submission 2" in cast.hears("It is tidy.", "review")
    assert sorted(cast.requests["review"][0].tools) == ["bash", "find", "grep", "ls", "read"]
    cast.will("review", "VERDICT: FAIL - ugly", "VERDICT: FAIL - still ugly")
    cast.does(rpc, delegate("b", verify="It is tidy."))
    assert "still ugly" in cast.hears("b: parked")
    cast.does(rpc, mail("b", "Once more."))
    cast.hears("twice gave no verdict")
    cast.does(rpc, delegate("c", check="make"))
    assert "`make` was refused" in cast.hears("c: parked")


def test_the_users_stop_of_a_parked_worker_reaches_the_leader_and_frees_others(pi, cast):
    rpc = pi.rpc()
    cast.does(rpc, delegate("a", check="false", resources=["src"]))
    cast.hears("a: parked")
    cast.will("r", work("claim"))
    cast.does(rpc, start("r"), work("create", subject="Next", resources=["src"]))
    rpc.prompt("/agent-teams stop a")
    cast.hears("a: stopped")
    cast.hears("r: completed (next)")
    rpc.prompt("/agent-teams stop a")
    assert "a is already stopped" in rpc.notices[-1]


def test_a_message_to_a_worker_in_the_queue_is_said_to_wait(pi, cast):
    pi.settings({"agent-teams": {"maxWorkers": 1}})
    cast.will("a", Reply("Half", hang=True))
    assert "It waits for r" in cast.does(pi.rpc(), delegate("a"), start("r"), mail("r", "hello"))


# Rights


def test_a_worker_grants_no_more_than_it_has(pi, cast):
    repository(pi)
    touch = Call("bash", command="touch made")
    writer = {"tools": ["bash", "write"], "readOnly": False}
    cast.will(
        "boss",
        [work("create", subject="x"), start("idle"), delegate("p", definition={**writer, "persist": True})],
        [delegate("inner", definition=writer, check="touch checked"), delegate("tree", worktree=True)],
    )
    cast.will("inner", [touch, Call("write", path="made", content="")])
    cast.will("narrow", delegate("sly", check="touch checked"))
    rpc = pi.rpc()
    boss = delegate("boss", definition={"tools": ["agent", "bash"], "readOnly": True})
    cast.does(rpc, [boss, delegate("narrow", definition={"tools": ["agent"]})])
    cast.hears("boss: completed")
    cast.hears("narrow: completed")
    heard = text_of(cast.requests["boss"][-1])
    assert heard.count("Only the leader can") == 3
    assert all(it in heard for it in ["does not get write", "inner: parked", "A worktree is refused"])
    assert "You may not use bash" in cast.hears("sly: parked", "narrow")
    assert "inner" not in text_of(cast.requests["leader"][-1])
    id = work_id(cast.hears("sly started", "narrow"))
    assert "a worker's own task" in cast.does(rpc, assign(id, "narrow"))
    assert [it.name for it in pi.project.iterdir()] == [".git"]


def test_plan_mode_binds_the_team_and_another_child_cannot_command_it(pi, cast):
    repository(pi)
    pi.only("agent-teams", "plan-mode")
    pi.extension("children.py", Path(__file__).parent / "plugins/children.py")
    rpc = pi.rpc()
    cast.will("leader", [delegate("x"), work("create", subject="x"), Call("agent_event", message="x")])
    rpc.prompt('/child {"fork": true}')
    assert text_of(cast.requests["leader"][-1]).count("you are neither") == 3
    rpc.prompt("/plan start")
    assert "cannot be saved" in cast.does(rpc, start("p", definition={"persist": True}))
    cast.will("a", Call("write", path="made", content=""))
    cast.does(rpc, [delegate("a", check="touch checked"), delegate("b", worktree=True)])
    cast.hears("a: parked")
    cast.hears("A worktree is refused")
    assert [it.name for it in pi.project.iterdir()] == [".git"]
    assert "teammate" not in git(pi, "branch")


# Definitions


def define(folder, name, text):
    (folder / "agents").mkdir(parents=True, exist_ok=True)
    (folder / "agents" / name).write_text(text)


def test_definitions_by_priority_with_the_users_trust(pi, cast):
    define(pi.agent_dir, "a.md", "---\ntools: Read\nmodel: reasoning\n---\nUSER")
    define(pi.project / ".pi", "a.md", "PROJECT")
    define(pi.project / ".pi", "a.local.md", "---\ntools: [ls]\n---\nLOCAL")
    pi.settings({"agent-teams": {"model": "vision"}})
    rpc = pi.rpc()
    for answer, role, model, tool in [(0, "USER", "reasoning", "read"), (1, "LOCAL", "vision", "ls")]:
        rpc.send("new_session")
        cast.requests.clear()
        cast.will("leader", delegate("a"))
        rpc.prompt("go", wait=False)
        dialog = rpc.dialog()
        dialog.answer(dialog.options[answer])
        cast.hears("a: completed")
        rpc.wait_settled()
        (request,) = cast.requests["a"]
        assert (role in request.system, request.model) == (True, model)
        assert set(request.tools) == {tool, "work", "agent_event"}
    define(pi.project / ".pi", "a.local.md", "---\ntools: [raed]\n---\n")
    assert "no such tool here: raed" in cast.does(rpc, delegate("a"))
    assert "bash" in cast.does(rpc, start("new", definition={"prompt": "NEW", "persist": True}))
    assert (pi.project / ".pi/agents/new.local.md").read_text().endswith("NEW\n")


@pytest.mark.parametrize(
    ("arguments", "default", "saved", "trusted"),
    [
        ([], "ask", None, False),
        (["--approve"], "never", None, True),
        (["--no-approve"], "always", True, False),
        ([], "always", None, True),
        ([], "never", True, True),
    ],
)
def test_with_no_user_only_a_real_decision_trusts_a_project(pi, cast, arguments, default, saved, trusted):
    define(pi.project / ".pi", "a.md", "PROJECT")
    pi.settings({"defaultProjectTrust": default})
    if saved:
        (pi.agent_dir / "trust.json").write_text(json.dumps({str(pi.project.resolve()): True}))
    cast.will("leader", delegate("a"))
    pi.run(*arguments, "-p", "go")
    assert ("PROJECT" in cast.requests["a"][0].system) == trusted


# Lasting


def test_a_worktree_survives_a_reload_and_ignored_files_are_kept(pi, cast):
    repository(pi)
    (pi.project / ".git/info/exclude").write_text("*.secret\n")
    cast.will("a", Call("bash", command="echo 1 > one; echo 2 > two.secret"), Reply("Half", hang=True))
    rpc = pi.rpc()
    file, id = rpc.session_file, work_id(cast.does(rpc, delegate("a", worktree=True)))
    eventually(lambda: len(cast.requests["a"]) == 2)
    rpc.reload()
    stored(file, "a: interrupted")
    cast.does(rpc, assign(id, "a"))
    report = cast.hears("a: completed")
    assert cast.requests["a"][-1].messages[1].calls[0].name == "bash"
    assert re.search(r"one \+1 -0", report)
    assert Path(re.search(r"folder (\S+) is kept: git ignores", report)[1], "two.secret").exists()


def earlier_session(pi, version):
    shutil.copytree(STORED / version, pi.home / "stored")
    file = pi.home / "stored/session.jsonl"
    file.write_text(file.read_text().replace("@STORED@", str(file.parent)).replace("@CWD@", str(pi.project)))
    return file


def test_a_report_stored_by_an_earlier_release_is_drawn(pi):
    terminal = pi.terminal("--session", earlier_session(pi, "version-2"))
    terminal.wait_for(lambda: re.search(r"bo.*Measure", terminal.screen))
    assert "[team 0a0a0a0a]" not in terminal.screen


def test_a_team_stored_by_an_earlier_release_goes_on(pi, cast):
    rpc = pi.rpc("--session", earlier_session(pi, "version-2"))
    cast.does(rpc, assign("paint", "ada"))
    cast.hears("ada: completed (paint)")
    assert "The brush is in the shed." in text_of(cast.requests["ada"][0])
    assert text_of(cast.requests["leader"][-1]).count("Sanded.") == 1
    assert not any(b"STALE" in it.raw for it in pi.model.requests)


def test_the_session_grows_only_by_what_changes(pi, cast):
    def changes():
        return [it for it in file.read_text().splitlines() if '"agent-teams.change"' in it]

    cast.will("a", Reply("Half", hang=True))
    rpc = pi.rpc()
    file = rpc.session_file
    cast.does(rpc, delegate("a"))
    cast.has_begun("a")
    cast.does(rpc, mail("a", "This entry may also say that it has begun."))
    before = len(changes())
    cast.does(rpc, *(mail("a", f"{number:02}") for number in range(20)), work("list"), work("list"))
    added = changes()[before:]
    assert (len(added), len(set(map(len, added)))) == (20, 1)


def test_an_answer_that_waits_in_the_queue_outlasts_a_reload(pi, cast):
    pi.settings({"agent-teams": {"maxWorkers": 1}})
    cast.will("a", mail("leader", "Which way?", intent="request"))
    cast.will("b", Reply("Half", hang=True))
    rpc = pi.rpc()
    id = work_id(cast.does(rpc, delegate("a")))
    cast.hears("Which way?")
    cast.does(rpc, delegate("b"), mail("a", "Go left."))
    rpc.reload()
    assert "a has 1 unread" in cast.does(rpc, Call("agent", action="inspect", name="a"))
    cast.does(rpc, assign(id, "a"))
    cast.hears("Go left.", "a")


def test_mail_that_a_run_never_read_is_not_dropped_in_silence(pi, cast):
    for name in "a", "r":
        cast.will(name, Reply("Half", hang=True), f"{name} has read it.")
    rpc = pi.rpc()
    id = work_id(cast.does(rpc, delegate("a")))
    cast.does(rpc, start("r"), work("create", subject="x"), assign("x", "r"))
    cast.has_begun("a", "r")
    cast.does(rpc, mail("a", "LATE"), mail("r", "LATE"))
    assert "before reading 1 message" in cast.does(rpc, work("release", id=id, reason="No."))
    cast.does(rpc, work("release", id="x", reason="No."))
    cast.hears("LATE", "r")
