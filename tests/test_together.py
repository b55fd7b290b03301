import base64
import json
import re
import threading
import time
from contextlib import ExitStack
from itertools import pairwise

import psutil
import pytest
from peers import JAVASCRIPT_SET, add_peers
from pytest_bdd import given, parsers, scenarios, then, when

from piplug.testing import Call, Fail, Reply
from piplug_kagi.tour import tour as kagi_tour
from piplug_keyboard.tour import tour as keyboard_tour

scenarios("together.feature")

DOT = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="
WRITES = [
    Call("write", path="x", content="x"),
    Call("bash", command="touch y"),
    Call("bash", command="echo read"),
]


class Cast:
    """Scripts by who is asking: an agent is known by the last of these words that a user message holds."""

    def __init__(self):
        self.scripts, self.requests = {}, {}

    def give(self, word, *replies):
        self.scripts.setdefault(word, []).extend(replies)

    def __call__(self, request):
        said = [it.text for it in reversed(request.messages) if it.role == "user"]
        word = next((word for text in said for word in self.scripts if word in text), None)
        self.requests.setdefault(word, []).append(request)
        return self.scripts[word].pop(0) if self.scripts.get(word) else "Fine."

    def told(self, word):
        return [it.text for it in self.requests.get(word, [])[-1].messages if it.role == "tool"]

    def count(self, word):
        return len(self.requests.get(word, []))


@pytest.fixture(autouse=True)
def cast(pi):
    pi.model.default = Cast()
    return pi.model.default


def delegate(cast, name, word, **options):
    """The prompt's first line is a title that the leader sees again, so the worker's word comes later."""
    cast.give("LEAD", Call("agent", action="delegate", name=name, prompt=f"A task.\n\n{word}", **options))


def ask_aside(rpc, cast, command="/btw", calls=()):
    cast.give("ASIDE", *calls, "An aside.")
    rpc.prompt(f"{command} ASIDE")
    rpc.wait_until(lambda: any("An aside." in notice for notice in rpc.notices))


def wait_for_report(rpc, cast, text):
    def heard():
        requests = [*cast.requests.get("LEAD", []), *cast.requests.get("AGAIN", [])]
        return any(text in it.text for request in requests for it in request.messages if it.role == "user")

    rpc.wait_until(heard)
    rpc.wait_settled()


@when("a side question tries to write")
def aside_writes(rpc, cast):
    ask_aside(rpc, cast, calls=[WRITES])


@when("a worker tries to write")
def worker_writes(rpc, cast):
    delegate(cast, "w", "WORKER")
    cast.give("WORKER", WRITES, "Tried.")
    rpc.prompt("LEAD")
    wait_for_report(rpc, cast, "Tried.")


@then("each was refused, could still read, and the project is unchanged")
def refused(pi, cast):
    for word in "ASIDE", "WORKER":
        write, touch, read = cast.told(word)
        assert "refused" in write
        assert "read-only" in touch
        assert read.strip() == "read"
    assert list(pi.project.iterdir()) == []


@given("a simulated Kagi and a simulated keyboard")
def simulators(pi):
    with ExitStack() as stack:
        for tour in kagi_tour, keyboard_tour:
            stack.enter_context(tour.prepare(pi))
        yield


@when("a worker searches twice, one search after the other")
def searches(terminal, cast):
    delegate(cast, "scout", "WORKER", role="worker")
    cast.give("WORKER", Call("kagi_search", query="first thing"), Call("kagi_search", query="second thing"))
    terminal.submit("LEAD")


@then("the keyboard shows that Pi is waiting")
def yellow(terminal):
    def is_yellow():
        found = re.search(r"simulated keyboard #(\w{6})", terminal.screen)
        red, green, blue = bytes.fromhex(found[1]) if found else (0, 0, 0)
        return min(red, green) > 100 and blue < 50

    terminal.wait_for(is_yellow)


@then("the worker got its results and asks again")
def asks_again(terminal, cast):
    terminal.wait_for(lambda: "second thing" in terminal.screen.partition("Send this to Kagi?")[2])
    assert cast.count("WORKER") == 2
    assert "docs.example.org" in cast.told("WORKER")[0]


@when("I choose to deny it")
def deny(terminal):
    terminal.press("up", "up")
    terminal.wait_for("→ Deny once")
    terminal.press("enter")


@then(parsers.parse('the worker was told "{text}"'))
def worker_told(terminal, cast, text):
    terminal.wait_for(lambda: cast.count("WORKER") == 3)
    assert text in cast.told("WORKER")[-1]


@when("I send an image, ask a side question, and fork a worker")
def image_everywhere(pi, rpc, cast):
    pi.model.script("A RED DOT", model="vision")
    rpc.prompt("look", images=[{"type": "image", "data": DOT, "mimeType": "image/png"}])
    ask_aside(rpc, cast)
    delegate(cast, "twin", "WORKER", fork=True)
    cast.give("WORKER", "Seen.")
    rpc.prompt("LEAD")
    wait_for_report(rpc, cast, "Seen.")


@then("the vision model got 1 request, and the three others hold its description")
def described_once(pi, cast):
    (seen,) = [it for it in pi.model.requests if it.model == "vision"]
    assert seen.messages[0].images == [base64.b64decode(DOT)]
    (first,) = {cast.requests[word][0].messages[0].text for word in ("LEAD", "ASIDE", "WORKER")}
    assert "A RED DOT" in first


@given("Pi is killed while a worker is halfway")
def crash(rpc, cast, scene):
    delegate(cast, "first", "WORKER")
    cast.give("WORKER", Call("bash", command="echo HALF$((1+1))"), Reply("Then", hang=True))
    rpc.prompt("LEAD")
    scene.work = re.search(r"work:[\w-]+", cast.told("LEAD")[0])[0]
    rpc.wait_until(lambda: cast.count("WORKER") == 2 and scene.work in rpc.session_file.read_text())
    stored = rpc.session_file.parents[2]
    rpc.wait_until(lambda: any(b"HALF2" in it.read_bytes() for it in stored.rglob("*.jsonl")))
    psutil.Process(rpc.pid).kill()


@when("the leader assigns that work to a new worker")
def reassign(rpc, cast, scene):
    assign = Call("work", action="assign", id=scene.work, target={"session": "second"})
    cast.give("AGAIN", Call("agent", action="start", name="second"), assign)
    cast.give("WORKER", "ALL DONE")
    rpc.prompt("AGAIN", streamingBehavior="followUp")
    wait_for_report(rpc, cast, "ALL DONE")


@then("the new worker knows what the first one did, and the leader hears its result once")
def goes_on(cast):
    assert cast.told("WORKER")[0].strip() == "HALF2"
    assert cast.requests["AGAIN"][-1].raw.count(b"ALL DONE") == 1


@when("the leader sees an image, uses tools, plans, forks a worker, and gets a side question and a recap")
def everything(pi, rpc, cast):
    pi.model.script("A RED DOT", model="vision")
    calls = [Call("write", path="a.txt", content="a"), Call("work", action="create", subject="Later")]
    cast.give("LEAD", [*calls, Call("todo", add=["One"])])
    rpc.prompt("LEAD", images=[{"type": "image", "data": DOT, "mimeType": "image/png"}])
    for typed in "/todos done 1", "/plan start", "think", "/plan exit":
        rpc.prompt(typed)
    delegate(cast, "twin", "WORKER", fork=True)
    cast.give("WORKER", "Forked.")
    rpc.prompt("LEAD again")
    wait_for_report(rpc, cast, "Forked.")
    ask_aside(rpc, cast)
    rpc.prompt("/recap now")
    rpc.prompt("last")


@then("every request was accepted, with schemas that each provider allows")
def accepted(pi, rpc, cast):
    assert pi.model.refusals + rpc.errors == []
    assert not any(result.is_error for result in rpc.tool_results)
    tools = cast.requests["LEAD"][0].tools
    assert {"agent", "kagi_search", "plan_write", "todo", "vision_ask"} <= set(tools)
    for name, tool in tools.items():
        assert re.fullmatch(r"[A-Za-z_][\w-]{0,63}", name)
        assert tool.parameters["type"] == "object"
        assert not tool.parameters.keys() & {"anyOf", "oneOf", "allOf"}
        assert not re.search(r'"\$ref"|"\$defs"|"items": \{\}', json.dumps(tool.parameters)), name


@then("each of the leader's requests extends the one before")
def extends(cast):
    leader = [request for request in cast.requests["LEAD"] if request.tools]
    assert len(leader) >= 6
    for before, after in pairwise(leader):
        assert (after.system, after.tools) == (before.system, before.tools)
        assert after.messages[: len(before.messages)] == before.messages


@then("the fork and the side question repeat a request of the leader's, within the limit of cache marks")
def cached(pi, cast):
    sent = next(it for it in cast.requests["LEAD"] if it.messages[-1].text == "LEAD again")
    assert "A RED DOT" in sent.messages[0].text
    for word in "WORKER", "ASIDE":
        fork = cast.requests[word][0]
        assert (fork.system, [*fork.tools.items()]) == (sent.system, [*sent.tools.items()])
        assert fork.messages[: len(sent.messages)] == sent.messages
    # Anthropic refuses a request with more.
    assert max(request.raw.count(b'"cache_control"') for request in pi.model.requests) <= 4


@given("the JavaScript set is installed too")
def with_peers(pi):
    add_peers(pi, *JAVASCRIPT_SET)


@when(parsers.parse('I ask a side question with "{command}"'))
def our_btw(rpc, cast, command):
    ask_aside(rpc, cast, command)


@then("our side question is answered, and no command reached the model")
def answered(pi, rpc, cast):
    assert cast.requests["ASIDE"][0].messages[0].text == "hello"
    assert not any(b"/btw:btw" in request.raw for request in pi.model.requests)
    assert rpc.errors == []


@given(parsers.parse('a gate that keeps the model from reading "{name}"'))
def read_gate(pi, name):
    (pi.project / name).write_bytes(base64.b64decode(DOT))
    gate = f'({{ input }}) => input.path?.endsWith("{name}") && {{ block: true, reason: "Private." }}'
    pi.extension("private.js", f'export default (pi) => pi.on("tool_call", {gate});')


@when(parsers.parse('the leader names "{name}" in a worker\'s task'))
def name_image(rpc, cast, name):
    delegate(cast, "w", f"WORKER: what is in {name}?")
    cast.give("WORKER", "Unseen.")
    rpc.prompt("LEAD")
    wait_for_report(rpc, cast, "Unseen.")


@then("no model sees the image, and the worker is told why")
def unseen(pi, cast):
    assert not any(message.images for request in pi.model.requests for message in request.messages)
    assert "Private." in cast.requests["WORKER"][0].messages[0].text


# Who makes the model go on

LIGHT = Call("write", path="lamp.txt", content="lit")
SPENT = Fail(400, "You have hit your usage limit. Try again in 2 hours.")


def prompts(pi):
    return [it.text for it in pi.model.requests[-1].messages if it.role == "user"]


@given(parsers.parse('the model will fail a round, ask "{question}", meet a spent quota, and light the lamp'))
def goal_script(pi, question):
    pi.model.script("Done.", question, SPENT, LIGHT, "Lit.")


@then(parsers.parse('the queue shows "{text}"'))
def queue_shows(rpc, text):
    rpc.wait_until(lambda: text in str(rpc.widgets))


@when(parsers.parse('I answer "{text}", and retry once the quota is waited for'))
def answer_and_retry(rpc, text):
    rpc.wait_settled()
    rpc.prompt(text, wait=False)
    rpc.wait_until(lambda: "Quota spent" in str(rpc.widgets))
    rpc.prompt("/watchdog retry")


@then(parsers.parse('the model was prompted with "{words}"'))
def prompted_with(pi, rpc, words):
    rpc.wait_until(lambda: prompts(pi)[-1].startswith(words.split(", ")[-1]))
    rpc.wait_settled()
    assert [it.split()[0] for it in prompts(pi)] == words.split(", ")
    assert sum("goal · met" in it for it in rpc.notices) == 1


@when("a goal of one round fails, with an item open and a prompt queued")
def one_round(pi, terminal):
    queued = threading.Event()
    pi.model.script(Call("todo", add=["Light it"]), Reply("Done.", hold=queued))
    terminal.submit("/goal light the lamp --until 'cat lamp.txt' --rounds 1")
    terminal.wait_for("Done.")
    terminal.submit("/queue commit it")
    terminal.wait_for("next: commit it")
    queued.set()


@then("the model gets no request until I write")
def left_alone(pi, terminal):
    terminal.submit("and now?")
    assert "and now?" in [it.text for it in pi.model.wait_for_requests(3)[2].messages]


@when(parsers.parse('I plan with an item open, and queue "{text}"'))
def plans_with_item(pi, terminal, text):
    pi.model.script(Call("todo", add=["Light it"]), "I have looked.")
    terminal.submit("/plan look around")
    terminal.wait_for("I have looked.")
    terminal.submit(f"/queue {text}")


@then(parsers.parse('"{text}" is the next thing that the model hears'))
def heard_next(pi, text):
    assert text in [it.text for it in pi.model.wait_for_requests(3)[2].messages]


def test_a_goal_counts_no_time_in_a_dialog_or_waiting_for_a_quota(pi):
    pi.only("goal", "watchdog", "ask-user")
    question = {"question": "Which lamp?", "header": "Lamp", "options": ["Red", "Green"]}
    pi.model.script(Call("ask_user", questions=[question]), SPENT, LIGHT, "Lit.")
    rpc = pi.rpc()
    began = time.monotonic()
    rpc.prompt("/goal light the lamp --until 'cat lamp.txt'", wait=False)

    def stand_still():
        rpc.prompt("/goal")  # Python has now heard all that came before
        start = time.monotonic()
        time.sleep(0.5)  # the time that must not count
        return time.monotonic() - start

    dialog = rpc.dialog()
    waited = stand_still()
    dialog.answer(dialog.options[0])
    rpc.wait_until(lambda: "Quota spent" in str(rpc.widgets))
    waited += stand_still()
    rpc.prompt("/watchdog retry")
    rpc.wait_until(lambda: any("goal · met" in it for it in rpc.notices))
    worked = time.monotonic() - began - waited
    rpc.wait_settled()
    entries = map(json.loads, rpc.session_file.read_text().splitlines())
    *_, goal = (it["data"] for it in entries if it.get("customType") == "goal.goal")
    assert 0 < goal["used"]["minutes"] * 60 <= worked


@when(parsers.parse("the model enters a worktree to meet a goal, {how}"))
def goal_moves(pi, scene, how):
    scene.repository = pi.lived_in()
    scene.status = scene.repository.git("status", "--porcelain")
    pi.model.script(Call("worktree", action="enter", name="lamp"), LIGHT, "Lit.")
    goal = "/goal light the lamp --until 'cat lamp.txt'"
    if how == "over RPC":
        rpc = pi.rpc()
        rpc.prompt(goal, wait=False)
        scene.said = rpc.wait_until(lambda: "".join(it for it in rpc.notices if "after round" in it))
    else:
        printed = pi.run("-p", goal)
        assert printed.returncode == 0, printed.stderr
        scene.said = printed.stderr


@then("the goal is met there after one round, and my checkout is as it was")
def met_there(pi, scene):
    assert "goal · met after round 1" in scene.said
    assert (pi.project / ".pi/worktrees/worktree-lamp/lamp.txt").exists()
    assert scene.repository.git("status", "--porcelain") == scene.status


@when(parsers.parse('the model starts a server and submits a plan, with "{text}" queued'))
def plans_with_job(pi, rpc, scene, text):
    queued = threading.Event()
    server = Call(
        "job", action="start", command="echo up; until test -e down; do sleep 0.1; done", ready="up"
    )
    pi.model.script(server, Reply(calls=[Call("plan_write", markdown="# Light it")], hold=queued))
    rpc.prompt("plan it", wait=False)
    pi.model.wait_for_requests(2)
    rpc.prompt(f"/queue {text}")
    queued.set()
    scene.review = rpc.dialog()


@when("the job ends and wakes the model")
def job_ends(pi):
    (pi.project / "down").touch()
    pi.model.wait_for_requests(3)


@when("I approve the plan")
def approve(scene):
    scene.review.answer("Implement here")


@then(parsers.parse('the plan is implemented before "{text}" is sent'))
def implemented_first(pi, rpc, text):
    rpc.wait_until(lambda: text in prompts(pi))
    said = prompts(pi)
    assert any("# Light it" in it for it in said[: said.index(text)])
    assert len(pi.model.requests) == 5


@given(
    "I work in a worktree, where I save a memory and a worker leaves changes unapplied", target_fixture="rpc"
)
def work_in_worktree(pi, cast, scene):
    scene.repository = pi.lived_in()
    scene.status = scene.repository.git("status", "--porcelain")
    rpc = pi.rpc("--worktree", "lamp")
    cast.give("LEAD", Call("bash", command="echo lit > lamp.txt"))
    delegate(cast, "ada", "WORKER", worktree=True)
    cast.give("WORKER", Call("write", path="lens.txt", content="clean"), "Polished.")
    rpc.prompt("/remember The lamp burns rapeseed oil")
    rpc.prompt("LEAD")
    wait_for_report(rpc, cast, "Polished.")
    return rpc


@when("I leave the worktree and apply it")
def leave_worktree(rpc):
    rpc.prompt("/worktree exit apply", wait=False)
    rpc.wait_until(lambda: "The worktree is removed" in json.dumps(rpc.events))
    rpc.wait_settled()


@then("my checkout has the work of both, and the model still knows the memory")
def came_home(pi, rpc):
    assert [(pi.project / it).exists() for it in ("lamp.txt", "lens.txt")] == [True, True], rpc.notices
    rpc.send("new_session")
    rpc.prompt("What does the lamp burn?")
    assert b"rapeseed" in pi.model.requests[-1].raw


@then("two undos leave my checkout as it was")
def undone(rpc, scene):
    for _ in range(2):
        rpc.prompt("/undo", wait=False)
        rpc.dialog().answer(True)
        rpc.wait_settled()
    assert scene.repository.git("status", "--porcelain") == scene.status
