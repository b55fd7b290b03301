import json
import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pytest
from pytest_bdd import given, parsers, scenarios, then, when

from piplug.testing import Call, Reply
from piplug_btw.prompts import FORK, SIDE
from piplug_btw.tour import tour

scenarios("btw.feature")

FIXTURE = Path(__file__).parents[1] / "packages/btw/tests/first-release.jsonl"
DOT = "R0lGODlhAQABAIAAAP8AAAAAACwAAAAAAQABAAACAkQBADs="
SEPARATED = "a\u2028b\u2029c 😀"
SHELLY = """@a.txt $(touch made) `touch made`; touch made ' " \\ {cmd} #{pane_id}\n--help"""


def is_side(request):
    return any(it.text.startswith(SIDE) for it in request.messages)


def mains(pi):
    return [it for it in pi.model.requests if it.model == "text" and not is_side(it)]


def last_side(pi):
    return [it for it in pi.model.requests if is_side(it)][-1]


def unmarked(value):
    """Anthropic's cache marker moves to the last message, and is no part of what is cached."""
    if isinstance(value, dict):
        return {key: unmarked(item) for key, item in value.items() if key != "cache_control"}
    return [unmarked(item) for item in value] if isinstance(value, list) else value


def as_cached(request, count=None):
    """In the order in which providers read it: whatever is not a message comes first."""
    body = unmarked(request.body)
    key = next(key for key in ("messages", "input", "contents") if key in body)
    messages = body.pop(key)[:count]
    return json.dumps(body) + json.dumps(messages)[:-1]


def program(path, source):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!{sys.executable}\nimport json, os, subprocess, sys\n{source}\n")
    path.chmod(0o755)
    return path


@when(parsers.re('I ask "(?P<question>[^"]*)"(?: and am told "(?P<answer>.*)")?$'))
def ask(pi, rpc, question, answer):
    pi.model.script(answer or "ASIDE")
    return finish(rpc, question)


def finish(rpc, question):
    before = len(rpc.notices)
    rpc.prompt(f"/btw {question}")
    return rpc.wait_until(lambda: rpc.notices[before:])[0]


# The cache


@then(parsers.parse('the side request repeats the last main request, and ends with "{question}"'))
def repeats(pi, question):
    side = last_side(pi)
    assert as_cached(side).startswith(as_cached(mains(pi)[-1]))
    assert side.messages[-1].text.endswith(question.replace("⏎", "\n"))
    assert pi.model.refusals == []


@then("the main request starts as the side request did")
def warmed(pi):
    assert as_cached(mains(pi)[-1]).startswith(as_cached(last_side(pi), -1))


@then(parsers.parse('the side request has "{text}"'))
def side_has(pi, text):
    assert any(text in it.text for it in last_side(pi).messages)


@when(parsers.parse('the side agent reads a file that holds "{text}"'))
def reads(pi, rpc, text):
    (pi.project / "a.txt").write_text(text)
    pi.model.script(Call("read", path="a.txt"), "Read it.")
    finish(rpc, "what is in it?")


@then(parsers.parse('the side request extends the one before, and has "{text}"'))
def extends(pi, text):
    before, last = pi.model.requests[-2:]
    assert as_cached(last).startswith(as_cached(before))
    side_has(pi, text)


@when(parsers.parse('the main model is changed to "{model}"'))
def change_model(rpc, model):
    rpc.send("set_model", provider="scripted", modelId=model)


@then(parsers.parse('the side request goes to "{model}" with "{text}" and without "{other}"'))
def forked_anew(pi, model, text, other):
    assert (last_side(pi).model, other.encode() in last_side(pi).raw) == (model, False)
    side_has(pi, text)


@then(parsers.parse('the demo\'s model answers "{first}" and "{second}" with "{text}"'))
def toured(pi, rpc, first, second, text):
    pi.model.script(*[tour.reply] * 4)
    assert (text in finish(rpc, first), text in finish(rpc, second)) == (True, True)


@when("the agent starts a slow command")
def slow_command(pi, rpc):
    pi.model.script(Call("bash", command="echo ran >> runs; until [ -e go ]; do sleep 0.02; done"))
    rpc.prompt("work", wait=False)
    rpc.wait_for("tool_execution_start")


@then("the slow command runs once, and the main run completes")
def runs_once(pi, rpc):
    (pi.project / "go").touch()
    rpc.wait_settled()
    assert (pi.project / "runs").read_text() == "ran\n"
    assert rpc.messages()[-1]["stopReason"] == "stop"


@then("no main request has anything of btw's")
def unseen(pi):
    assert [it.role for it in mains(pi)[-1].messages] == ["user", "assistant", "user", "assistant", "tool"]
    assert b"remember MARK" in last_side(pi).raw
    assert not [it for it in mains(pi) if b"ASIDE" in it.raw or b"what did I say" in it.raw]


@when("one conversation is held with no plugin, and again with side questions")
def twice(pi):
    for plugins in [], ["btw"]:
        pi.only(*plugins)
        rpc = pi.rpc()
        for prompt in "one", "two":
            if plugins:
                ask(pi, rpc, "why?", None)
            rpc.prompt(prompt)


@then("their main requests are the same, byte for byte")
def identical(pi):
    bodies = [it.raw for it in mains(pi)]
    assert (len(pi.model.requests), bodies[:2]) == (6, bodies[2:])


@given("Pi is running on a compacted session", target_fixture="rpc")
def compacted(pi):
    pi.settings({"compaction": {"keepRecentTokens": 1}})
    rpc = pi.rpc()
    for prompt in "one", "two":
        rpc.prompt(prompt)
    pi.model.default = "SUMMARY"
    rpc.send("compact")
    pi.model.default = "OK."
    return rpc


@given(
    parsers.parse('Pi is running with vision, and has had an image described as "{text}"'),
    target_fixture="rpc",
)
def with_vision(pi, text):
    pi.only("btw", "vision")
    pi.model.script(text, model="vision")
    rpc = pi.rpc()
    rpc.prompt("look", images=[{"type": "image", "mimeType": "image/gif", "data": DOT}])
    return rpc


# The side agent


@given("an extension's provider that answers with the key it was given")
def own_provider(pi):
    source = """
        import { createAssistantMessageEventStream } from "@earendil-works/pi-ai";
        const free = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
        export default (pi) => pi.registerProvider("own", {
          baseUrl: "URL", apiKey: "from-extension", api: "own-api",
          models: [{ id: "echo", name: "echo", input: ["text"], cost: free, contextWindow: 99999 }],
          streamSimple({ api, provider, id }, _, { apiKey }) {
            const stream = createAssistantMessageEventStream();
            const content = [{ type: "text", text: `own key: ${apiKey}` }];
            const usage = { ...free, totalTokens: 0, cost: { ...free, total: 0 } };
            const reply = { role: "assistant", api, provider, model: id, stopReason: "stop", timestamp: 1 };
            stream.push({ type: "done", reason: "stop", message: { ...reply, content, usage } });
            return stream;
          },
        });
    """
    pi.extension("own.ts", source.replace("URL", pi.model.url))


@given("a tool that changes the session's state")
def stateful_tool(pi):
    source = '''
        from piplug import Plugin

        plugin = Plugin("board")

        @plugin.tool(contained=True)
        async def post(pi) -> str:
            """Tell the leader."""
            await pi.add_message("posted")
            return "Posted."
    '''
    pi.extension("board.py", source)


@when("the side agent tries to write in three ways, and then reads in two")
def tries(pi, rpc, scene):
    (pi.project / "a.txt").write_text("KEPT")
    rpc.prompt("hello")
    writes = [Call("write", path="x", content="y"), Call("bash", command="touch x"), Call("post")]
    pi.model.script(writes, [Call("read", path="a.txt"), Call("bash", command="cat a.txt")], "Done.")
    scene.notice = finish(rpc, "look")


@then("nothing changed, and the answer lists what it did and what that cost")
def unchanged(pi, rpc, scene):
    assert [it.name for it in pi.project.iterdir()] == ["a.txt"]
    assert [it["role"] for it in rpc.messages() if it["role"] != "system"] == ["user", "assistant"]
    assert [it.text for it in last_side(pi).messages[-2:]] == ["KEPT", "KEPT"]
    assert as_cached(last_side(pi)).startswith(as_cached(mains(pi)[-1]))
    *lines, totals = scene.notice.split("\n")
    did = ["✗ write x y", "✗ bash touch x", "✗ post", "✓ read a.txt", "✓ bash cat a.txt"]
    assert lines == ["› look", *did, "Done.", ""]
    cost = rpc.send("get_session_stats")["cost"] - rpc.messages()[-1]["usage"]["cost"]["total"]
    assert totals.startswith("↑")
    assert totals.endswith(f"${cost:.4f} · scripted/text")


@when("the side agent reads a file for ever")
def for_ever(pi, rpc):
    pi.model.default = [Call("read", path="a.txt")] * 10
    finish(rpc, "look")


@when("a side answer holds U+2028 and U+2029")
def separators(pi, rpc, scene):
    rpc.prompt("hello")
    scene.notice = ask(pi, rpc, "say it", Reply(SEPARATED, chunk=1))


@then("they are unchanged in the notice, the session file and the follow-up's request")
def separators_kept(pi, rpc, scene):
    assert SEPARATED in scene.notice
    assert json.loads(rpc.session_file.read_bytes().splitlines()[-1])["data"]["steps"] == [SEPARATED]
    ask(pi, rpc, "--more again", None)
    side_has(pi, SEPARATED)


@when(parsers.parse('two side answers stall after "{first}" and "{second}"'))
def stall(pi, rpc, scene, first, second):
    scene.texts = [first, second]
    for text in scene.texts:
        pi.model.script(Reply(text, hang=True))
        rpc.prompt("/btw well?")


@then("each has a widget")
def widgets(rpc, scene):
    rpc.wait_until(lambda: sorted(lines[1] for lines in rpc.widgets.values()) == scene.texts)


@then("both end as cancelled, and their widgets go")
def both_cancelled(rpc):
    rpc.wait_until(lambda: sum("Cancelled." in it for it in rpc.notices) == 2)
    rpc.wait_until(lambda: not rpc.widgets)


@then("a new session has no widget and no thread")
def new_session(rpc):
    rpc.send("new_session")
    assert finish(rpc, "--threads") == "There are no side threads."
    assert (rpc.widgets, rpc.errors) == ({}, [])


@then("the main reply is complete")
def main_complete(rpc):
    assert rpc.messages()[-1]["stopReason"] == "stop"


# Threads


@then(parsers.parse('the main agent is told "{text}" and "{more}"'))
def told(pi, text, more):
    def arrived():
        return any(text in it.messages[-1].text and more in it.messages[-1].text for it in mains(pi))

    while not arrived():
        pi.model.wait_for_requests(len(pi.model.requests) + (not arrived()))


@when(parsers.parse('I answer the editor of a bare /btw with "{text}"'))
def bare(rpc, text):
    rpc.wait_settled()
    before = len(rpc.notices)
    rpc.prompt("/btw")
    dialog = rpc.dialog()
    assert dialog.method == "editor"
    dialog.answer(text.replace("⏎", "\n"))
    rpc.wait_until(lambda: rpc.notices[before:])


@given("Pi is running on the first release's session", target_fixture="rpc")
def first_release(pi):
    copy = pi.home / "old.jsonl"
    copy.write_text(FIXTURE.read_text().replace('"/project"', json.dumps(str(pi.project))))
    return pi.rpc("--session", copy)


@when("I pick the only thread from the list")
def pick(rpc):
    rpc.prompt("/btw --threads")
    dialog = rpc.dialog()
    assert dialog.options == ["which port?"]
    dialog.answer("which port?")


@then(parsers.parse('the answer is on standard error, from the model "{model}"'))
def printed(pi, scene, model):
    assert (scene.finished.returncode, pi.model.requests[-1].model) == (0, model)
    assert "› hi\nOK.\n" in scene.finished.stderr


@then(parsers.parse('it fails with "{text}"'))
def fails(scene, text):
    assert scene.finished.returncode == 1
    assert text in scene.finished.stderr


# The terminal


@when("the main reply and a side answer are both streaming")
def both_streaming(pi, terminal, scene):
    scene.release = threading.Event()
    main = Reply("Main so far", hold=scene.release, calls=[Call("bash", command="true")])
    pi.model.script(main, Reply("Side so far", hang=True), "Main is done")
    terminal.submit("work")
    terminal.wait_for("Main so far")
    terminal.submit("/btw well?")
    terminal.wait_for("Side so far")


@then("the main reply goes on to its end")
def main_goes_on(terminal, scene):
    scene.release.set()
    terminal.wait_for("Main is done")


@given("a stand-in clipboard")
def clipboard(pi, scene):
    scene.clipboard = pi.home / "clipboard"
    source = f"open({str(scene.clipboard)!r}, 'w').write(sys.stdin.read())"
    folder = program(pi.home / "bin/termux-clipboard-set", source).parent
    pi.env |= {"PATH": f"{folder}{os.pathsep}{pi.env['PATH']}", "TERMUX_VERSION": "1"}


@when("I ask in the terminal for a long answer")
def long_answer(pi, terminal):
    pi.model.script(Reply("**Heading**\n\n" + "".join(f"- item {n}\n" for n in range(1, 61)), chunk=20))
    terminal.submit(f"/btw a list{'界' * 100}")


@then("the heading is drawn as Markdown")
def heading(terminal):
    terminal.wait_for("Heading")
    assert terminal.cell_of("Heading").bold
    assert "**" not in terminal.screen


@then(parsers.parse('the overlay is at rest with "{text}"'))
def at_rest(terminal, text):
    terminal.wait_for(lambda: all(it in terminal.screen for it in (text, "ctrl+x copy", "$0.00")))


@then(parsers.parse('the clipboard holds "{text}"'))
def copied(terminal, scene, text):
    terminal.wait_for("Copied.")
    assert scene.clipboard.read_text() == text


# Windows


@given("a stand-in launcher, and a stand-in for Pi")
def stand_ins(pi, scene):
    scene.seen = pi.home / "seen.json"
    record = "json.dumps([sys.argv[1:], os.getcwd(), os.environ['KEY']])"
    binary = program(pi.home / "my bin/pi", f"open({str(scene.seen)!r}, 'w').write({record})")
    # As terminals do, it reads its argument as a command line, in an environment of its own.
    source = "subprocess.Popen(sys.argv[1], shell=True, cwd='/', env={'PATH': os.defpath})"
    launcher = program(pi.home / "terminal", source)
    pi.env |= {"PI_BTW_PI": str(binary), "PI_BTW_LAUNCH": f'{launcher} "{{cmd}}"', "KEY": "k'y"}


@when("I open a window with a question full of shell syntax")
def open_window(rpc):
    assert finish(rpc, f"--window {SHELLY}") == "Opened a fork of this session."


@then("the stand-in got the session and the question, and nothing else ran")
def stand_in_got(pi, rpc, scene):
    seen = json.loads(rpc.wait_until(lambda: scene.seen.exists() and scene.seen.read_text()))
    assert seen == [["--fork", str(rpc.session_file), f"{FORK}\n\n{SHELLY}"], str(pi.project), "k'y"]
    assert list(pi.project.iterdir()) == []


@pytest.fixture
def tmux(pi):
    with tempfile.TemporaryDirectory() as folder:

        def run(*args):
            command = ["tmux", "-S", f"{folder}/socket", "-f", os.devnull, *args]
            env = {"PATH": pi.env["PATH"], "HOME": str(pi.home), "SHELL": "/bin/sh"}
            return subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout.strip()

        run("new-session", "-d", "-x", "160", "-y", "30", "cat")
        yield run
        run("kill-server")


@given("a tmux server of the test's own")
def in_tmux(pi, tmux):
    pi.env["TMUX"] = tmux("display", "-p", "#{socket_path},#{pid},0")
    pi.env["PIPLUG_PI"] = str(
        program(pi.home / "pi", f"a = {pi.command()}; os.execv(a[0], a + sys.argv[1:])")
    )
    source = """
        export default (pi) => pi.registerCommand("back", {
          handler: (_, c) => c.navigateTree(c.sessionManager.getBranch().find((it) => it.message?.api).id),
        });
    """
    pi.extension("back.ts", source)


@when("I go back to the first reply")
def go_back(rpc):
    rpc.prompt("/back")


@then(parsers.parse('a second pane\'s Pi asks "{question}", knowing "{known}" and not "{unknown}"'))
def second_pane(pi, tmux, question, known, unknown):
    request = pi.model.wait_for_requests(3)[-1]
    assert [it.text for it in request.messages] == [known, "OK.", f"{FORK}\n\n{question}"]
    assert unknown.encode() not in request.raw
    assert len(tmux("list-panes").splitlines()) == 2
    assert request.tools == pi.model.requests[0].tools


@when(parsers.parse('I ask "{text}" with an image attached'))
def ask_with_image(rpc, text):
    rpc.prompt(text, images=[{"type": "image", "mimeType": "image/gif", "data": DOT}])


@then(parsers.parse('the side agent sees the image with "{question}"'))
def sees_image(pi, rpc, question):
    rpc.wait_until(lambda: any(f"› {question}" in notice for notice in rpc.notices))
    asked = pi.model.requests[-1].messages[-1]
    assert (asked.text.endswith(question), len(asked.images)) == (True, 1)


@then("the main agent has seen no image")
def no_image(pi):
    (said,) = pi.model.requests[1].messages
    assert (said.text, said.images) == ("the main conversation moves on", [])


@given("Pi is open in a terminal of 80 by 24", target_fixture="terminal")
def small_terminal(pi):
    return pi.terminal(columns=80, rows=24)


@when(parsers.parse('I ask "{question}" and the answer is longer than the screen'))
def ask_for_much(pi, terminal, question):
    pi.model.script("".join(f"Point {number}.\n\n" for number in range(30)))
    terminal.submit(f"/btw {question}")


@then(parsers.parse('the screen shows "{question}" once, and the end of the answer'))
def question_in_view(terminal, question):
    terminal.wait_for(lambda: "Point 29." in terminal.screen and terminal.screen.count(question) == 1)
