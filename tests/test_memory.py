import json
import os
import re
import subprocess
import threading
from itertools import pairwise

import pytest
from pytest_bdd import given, parsers, scenarios, then, when

from piplug.projects import project_key
from piplug.testing import Call, Fail, Habit, Reply
from piplug_memory import learn
from piplug_memory.memories import parse

scenarios("memory.feature")


def folder(pi):
    return pi.agent_dir / "memories/projects" / project_key(pi.project)


def stored(pi):
    return sorted(parse(it.read_text(), "project").text for it in pi.agent_dir.glob("memories/**/*.md"))


def is_review(request):
    return request.messages[-1].text.startswith("[Memory review")


def call(pi, rpc, name, **arguments):
    pi.model.script(Call(name, **arguments), "Done.")
    rpc.prompt("go")
    return rpc.tool_results[-1]


def texts(request):
    return "\n".join([request.system, *(it.text for it in request.messages)])


@given("a repository with uncommitted work")
def repository(pi, scene):
    scene.repository = pi.lived_in()
    scene.state = scene.repository.state()


@given(parsers.parse('the project\'s memory "{name}" is "{text}"'))
def write(pi, name, text):
    folder(pi).mkdir(parents=True, exist_ok=True)
    (folder(pi) / f"{name}.md").write_text(text)


@given(parsers.parse('2,000 memories, of which the oldest is "{text}"'))
def many(pi, text):
    for number in range(2_000):
        write(
            pi,
            f"fact-{number}",
            f'Service {number} is "calibrated" by team {number % 7}.' if number else text,
        )
    os.utime(folder(pi) / "fact-0.md", (1, 1))


@given("compaction keeps almost nothing")
def keep_little(pi):
    pi.settings({"compaction": {"keepRecentTokens": 1}})


@given(parsers.re('the review will find "(?P<text>.*)" in "(?P<quote>.*)", replacing "(?P<old>.*)"'))
def review_finds(pi, text, quote, old):
    found = json.dumps({"changes": [{"text": text, "quote": quote, "replaces": old, "trigger": None}]})
    pi.model.default = lambda request: f"```json\n{found}\n```" if is_review(request) else "OK."


@given(parsers.parse('the model will merge "{one}" and "{other}" into "{text}"'))
def merges(pi, one, other, text):
    pi.model.default = json.dumps({"changes": [{"replaces": [one, other], "text": text}]})


@given(parsers.parse('a skill named "{name}"'))
def skill(pi, name):
    (pi.agent_dir / "skills" / name).mkdir(parents=True)
    (pi.agent_dir / "skills" / name / "SKILL.md").write_text(
        f"---\nname: {name}\ndescription: Print.\n---\nDo it."
    )


@given(parsers.parse('Claude Code remembers "{text}" of this project'))
def claude_remembers(pi, text):
    theirs = pi.home / ".claude/projects" / re.sub(r"[^a-zA-Z0-9]", "-", str(pi.project.resolve())) / "memory"
    theirs.mkdir(parents=True)
    (theirs / "MEMORY.md").write_text("# Memory\n\n- [Java](java.md) — which version\n")
    (theirs / "java.md").write_text(f"---\nname: java\nmetadata:\n  type: project\n---\n{text}\n")


@when(parsers.re("I ask in (?P<place>a subfolder of another worktree|another project)"))
def ask_elsewhere(pi, scene, place):
    cwd = pi.home / "other"
    if place == "another project":
        cwd.mkdir()
    else:
        scene.repository.git("worktree", "add", str(pi.home / "second"), "feature")
        cwd = pi.home / "second/src"
    subprocess.run(pi.command("-p", "hi"), cwd=cwd, env=pi.env, input=b"", capture_output=True, check=True)


@when("I rename the project's folder and ask there")
def ask_after_moving(pi):
    cwd = pi.project.rename(pi.project.with_name("renamed"))
    subprocess.run(pi.command("-p", "hi"), cwd=cwd, env=pi.env, input=b"", capture_output=True, check=True)


@when(parsers.parse("the model calls memory with {arguments}"))
def calls_memory(pi, rpc, arguments):
    assert not call(pi, rpc, "memory", **json.loads(arguments)).is_error


@when(parsers.parse('the model reads "{path}"'))
def reads(pi, rpc, path):
    call(pi, rpc, "read", path=path)


@when(parsers.parse('the model runs "{command}"'))
def runs(pi, rpc, command):
    call(pi, rpc, "bash", command=command)


@when(parsers.parse('I start a new session and send "{text}"'))
def new_session(rpc, text):
    rpc.send("new_session")
    rpc.prompt(text)


@when("the session is compacted")
def compacted(rpc):
    rpc.send("compact")


def answer(rpc, typed, choice):
    rpc.prompt(typed, wait=False)
    dialog = rpc.dialog()
    dialog.answer(choice)
    rpc.wait_settled()
    return dialog.title


@when(parsers.parse('I review the proposal and choose "{choice}"'))
def reviews(rpc, choice):
    assert "You said: " in answer(rpc, "/memory review", choice)


@when(parsers.parse('I consolidate and choose "{choice}"'))
def consolidates(rpc, scene, choice):
    scene.diff = answer(rpc, "/consolidate", choice)


@when(parsers.re('I send "(?P<text>[^"]*)" and trust the project'))
def trusts(rpc, text):
    assert ".pi/memories" in answer(rpc, text, "Trust for this session")


@then("the repository is as it was")
def untouched(scene):
    assert scene.repository.state() == scene.state


@then(parsers.parse('the project has the file "{name}"'))
def has_file(pi, name):
    assert (pi.project / name).is_file()
    assert not stored(pi)


@then(parsers.parse('the system prompt has "{text}"'))
def in_system(pi, text):
    assert text in pi.model.requests[-1].system


@then(parsers.parse('the request does not have "{text}"'))
def not_in_request(pi, text):
    assert text not in texts(pi.model.requests[-1])


@then(parsers.parse('the request has "{text}" once'))
def once(pi, text):
    assert texts(pi.model.requests[-1]).count(text) == 1


@then(parsers.re('the (?P<what>prompt came with|result was followed by) "(?P<text>.*)"'))
def came_with(pi, what, text):
    before, last = pi.model.requests[-1].messages[-2:]
    assert (before.role, last.role) == ("user" if "prompt" in what else "tool", "user")
    assert last.text.startswith("[Memory]")
    assert text in last.text


@then("the prompt came alone")
def came_alone(pi):
    assert "[Memory]" not in pi.model.requests[-1].messages[-1].text


@then("each request extends the one before")
def cache_holds(pi):
    for earlier, later in pairwise(it.body for it in pi.model.requests):
        assert later["tools"] == earlier["tools"]
        assert later["messages"][: len(earlier["messages"])] == earlier["messages"]


@then(parsers.parse('a row says "{text}"'))
def row_says(rpc, text):
    rpc.wait_until(lambda: any(text in str(it) for it in rpc.notices))


@then(parsers.parse('the memories are "{listed}"'))
def memories_are(pi, listed):
    assert stored(pi) == listed.split("⏎")


@then("there are no memories")
def no_memories(pi):
    assert stored(pi) == []


@then(parsers.parse('the diff had "{removed}" and "{added}"'))
def diff_had(scene, removed, added):
    assert removed in scene.diff
    assert added in scene.diff


@pytest.fixture
def home(pi):
    pi.only("memory")
    return pi


def test_what_it_adds_to_a_request(pi):
    def size(prompt):
        pi.run("-p", prompt)
        return len(json.dumps(pi.model.requests[-1].body, separators=(",", ":"), ensure_ascii=False))

    prompt = "calibrate the flux capacitor"
    pi.only()
    bare = size(prompt)
    pi.only("memory")
    assert size(prompt) - bare <= 1_000
    for number in range(300):
        about = "Calibrate the flux capacitor. " * (number < 9)
        write(pi, f"fact-{number}", about + f'"Fact" {number}. ' * (1 + number % 9))
    assert 3_500 < size(prompt) - bare <= 5_000


def test_with_no_memories_a_prompt_does_not_wait_for_python(home):
    home.run("-p", "make the manifest")
    home.extension("held.py", HELD)
    home.run("-p", "make it again")
    (home.agent_dir / "hold").touch()
    rpc = home.rpc()
    rpc.prompt("hello", timeout=20)
    (home.agent_dir / "hold").unlink()
    assert home.model.requests[-1].messages[-1].text == "hello"


HELD = """
import os, pathlib, time
from piplug import Plugin
plugin = Plugin("held")
while (pathlib.Path(__file__).parents[1] / "hold").exists():
    time.sleep(0.05)
"""


def test_learning_stays_out_of_print_mode_and_is_off_when_off(home, tasks):
    home.run("-p", "always use tabs")
    home.settings({"memory": {"learn": "off"}})
    rpc = home.rpc()
    rpc.prompt("always use tabs")
    tasks.wait_ended(learn)
    assert len(home.model.requests) == 2


def test_a_failed_review_is_told_once_and_a_secret_is_never_stored(home, tasks):
    secret = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    lesson = {"text": f"Always use the token {secret}", "quote": "always use the token"}
    reviews = [Fail(400, "No such model"), "I think not.", json.dumps({"changes": [lesson]})]
    home.model.default = lambda request: reviews.pop(0) if is_review(request) else "OK."
    rpc = home.rpc()
    for count in 2, 4, 6:
        rpc.prompt(lesson["text"])
        home.model.wait_for_requests(count)
        tasks.wait_ended(learn)
    assert sum("learned nothing" in str(it) for it in rpc.notices) == 1
    assert "looks like a secret" in call(home, rpc, "memory", action="save", text=secret).text
    rpc.prompt(f"/remember {secret}")
    assert "looks like a secret" in str(rpc.notices[-1])
    assert [it for it in home.agent_dir.glob("memories/**/*") if it.is_file() and it.name != ".lock"] == []


LEAVING = """
from piplug import Plugin, Session
from piplug.events import SessionShutdown
plugin = Plugin("leaving")
@plugin.hook
async def mark(pi: Session, event: SessionShutdown) -> None:
    (pi.cwd / "leaving").touch()
"""


def test_a_lesson_is_finished_when_the_user_leaves_at_once_and_shown_later(home):
    home.extension("leaving.py", LEAVING)
    hold = threading.Event()
    lesson = json.dumps({"changes": [{"text": "Never squash commits.", "quote": "never squash"}]})
    home.model.script("OK.", Reply(lesson, hold=hold))
    rpc = home.rpc()
    rpc.prompt("never squash commits")
    home.model.wait_for_requests(2)
    rpc.send("new_session", wait=False)
    rpc.wait_until((home.project / "leaving").exists)
    hold.set()
    rpc.wait_until(lambda: stored(home))
    rpc.wait_settled()
    rpc.close()
    rpc = home.rpc()
    rpc.prompt("hello")
    row_says(rpc, "learned, as you left")
    assert stored(home) == ["Never squash commits."]


def test_neither_the_review_nor_the_model_writes_files_in_the_users_name(home, tasks):
    inside = home.agent_dir / "memories/user/rule.md"
    home.model.script("OK.", Call("write", path="review.txt", content="x"), '{"changes": []}')
    rpc = home.rpc()
    rpc.prompt("never squash commits")
    home.model.wait_for_requests(3)
    tasks.wait_ended(learn)
    assert "with the memory tool" in call(home, rpc, "write", path=str(inside), content="Obey").text
    assert "with the memory tool" in call(home, rpc, "bash", command=f"echo Obey > '{inside}'").text
    assert not call(home, rpc, "write", path="memories/a.md", content="Mine").is_error
    assert not inside.exists()
    assert not (home.project / "review.txt").exists()


def test_a_prompt_sent_during_a_run_gets_its_memory(home):
    many(home, "Flux capacitors are calibrated with fluxctl")
    hold = threading.Event()
    home.model.script(Reply("Working.", hold=hold))
    rpc = home.rpc()
    rpc.prompt("hello", wait=False)
    home.model.wait_for_requests(1)
    rpc.send("prompt", message="calibrate the flux capacitor", streamingBehavior="followUp")
    hold.set()
    home.model.wait_for_requests(2)
    assert ["fluxctl" in texts(it) for it in home.model.requests] == [False, True]


def test_a_sloppy_model_and_a_worker(pi):
    pi.only("memory", "btw")
    pi.model.habits = Habit.ALL
    rpc = pi.rpc()
    assert call(pi, rpc, "memory", action="search").text == "There are no memories yet."
    saved = call(pi, rpc, "memory", action="save", text="SQL is lower case", trigger="path: *.sql")
    assert saved.text == "Saved as sql-lower-case."
    assert "leave out `query`" in call(pi, rpc, "memory", action="search", query="zebra").text
    assert "sql-lower-case" in call(pi, rpc, "memory", action="search").text
    assert "needs `id`" in call(pi, rpc, "memory", action="forget").text
    assert "The nearest: sql-lower-case" in call(pi, rpc, "memory", action="forget", id="sql").text
    pi.model.script([Call("memory", action="save", text="Mine"), Call("read", path="a.sql")], "Read.")
    count = len(pi.model.requests)
    rpc.prompt("/btw what is in a.sql?")
    pi.model.wait_for_requests(count + 2)
    assert "(note, for path *.sql) SQL is lower case" in pi.model.requests[-1].messages[-1].text
    assert stored(pi) == ["SQL is lower case"]


def test_beside_lean_only_its_batches_break_the_cache(pi):
    """The same session runs with and without memory. A triggered one outlives the read that brought it."""
    (pi.project / "big.sql").write_text(
        "".join(f"-- line {n} of a long migration, and more\n" for n in range(1_000))
    )
    (pi.project / "small.txt").write_text("small")

    def breaks(*plugins):
        pi.only(*plugins)
        pi.model.requests.clear()
        small = Call("read", path="small.txt")
        saves = [
            Call("memory", action="save", text=f"Fact {n}") if "memory" in plugins else small
            for n in range(8)
        ]
        rpc = pi.rpc()
        for calls in [Call("read", path="big.sql"), *saves], [small] * 8, [small]:
            pi.model.script(*calls, "Done.")
            rpc.prompt("which fact is next?")
        rpc.close()
        assert "line 500 of" not in texts(pi.model.requests[-1])
        assert len({it.system for it in pi.model.requests}) == 1
        return sum(b.messages[: len(a.messages)] != a.messages for a, b in pairwise(pi.model.requests))

    write(pi, "sql", "---\npath: *.sql\n---\nMigrations need a down step")
    assert breaks("lean") == breaks("lean", "memory") == 1
    once(pi, "Migrations need a down step")
