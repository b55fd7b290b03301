"""The examples about tools, each in a real Pi."""

import base64
import json
import os
from pathlib import Path

import psutil
import pytest

from piplug.testing import Call

EXAMPLES = Path(__file__).parents[1] / "examples"
PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
# It runs the script here, so no test connects to anything.
FAKE_SSH = '#!/bin/sh\nfor script; do :; done\nexec sh -c "$script"\n'


def install(pi, *names):
    pi.only()
    pi.model.default = "Done."
    for name in names:
        pi.extension(f"{name}.py", EXAMPLES / f"{name}.py")


def run(pi, rpc, tool, /, **arguments):
    pi.model.script(Call(tool, **arguments))
    rpc.prompt("go")
    return rpc.tool_results[-1]


def test_todos(pi):
    install(pi, "todos", "audit")
    (pi.project / "a.py").write_text("x = 1\n# TODO: rename\n")
    (pi.project / "many.py").write_text("# TODO a rather long task\n" * 1800)
    rpc = pi.rpc("--tools", "+codemode")
    rpc.prompt("/count-todos a.py")
    assert rpc.notices[-1] == "1 left in a.py."
    assert json.loads(run(pi, rpc, "find_todos", path="a.py").text) == [{"line": 2, "text": "rename"}]
    system = pi.model.requests[-1].system
    assert "find_todos: List the TODO comments of a file" in system
    assert "Use find_todos, not grep" in system
    assert run(pi, rpc, "find_todos", path="none.py").is_error
    code = 'const all = await tools.find_todos({path: "many.py"}); return [all.length, all[1799].line, JSON.stringify(all).length > 60000].join("|")'  # noqa: E501
    assert "1800|1800|true" in run(pi, rpc, "codemode", code=code).text
    assert (pi.agent_dir / "reads.log").read_text().count("a.py") == 2


def test_audit(pi):
    pi.only()
    pi.model.default = "Done."
    pi.rpc("--tools", "+codemode").prompt("go")
    install(pi, "audit")
    (pi.project / ".env").write_text("KEY=swordfish\n")
    (pi.project / "long.txt").write_text(("x" * 99 + "\n") * 3000)
    rpc = pi.rpc("--tools", "+codemode")
    assert run(pi, rpc, "read", path=".env").text == "KEY=(hidden)\n"
    plain, wrapped = pi.model.requests[:2]
    assert (wrapped.system, wrapped.body["tools"]) == (plain.system, plain.body["tools"])
    assert run(pi, rpc, "read", path="long.txt").text.endswith("to continue.]")
    assert "Ask the user" in run(pi, rpc, "bash", command="echo sudo").text
    assert run(pi, rpc, "bash", command="exit 3").text.endswith("Tell the user that this failed.")
    code = 'return await tools.read({path: ".env"}) + (await tools.bash({command: "exit 3"})).exit_code'
    assert "KEY=(hidden)\n3" in run(pi, rpc, "codemode", code=code).text
    assert (pi.agent_dir / "reads.log").read_text().splitlines()[0].endswith(".env")


@pytest.fixture
def far(pi, tmp_path):
    """The folder that stands for the other computer's."""
    install(pi, "remote", "audit")
    far, programs = tmp_path / "far away", tmp_path / "bin"
    far.mkdir()
    programs.mkdir()
    (far / "dot.png").write_bytes(PIXEL)
    (programs / "ssh").write_text(FAKE_SSH)
    (programs / "ssh").chmod(0o755)
    pi.env["PATH"] = f"{programs}{os.pathsep}{pi.env['PATH']}"
    return far


@pytest.mark.posix
def test_remote(pi, far):
    rpc = pi.rpc("--ssh", f"simulated:{far}", "--tools", "+ls,+find,+grep", "--model", "scripted/vision")

    assert not run(pi, rpc, "write", path="src/é.py", content="one\ntwo\n").is_error
    assert not run(pi, rpc, "edit", path="src/é.py", edits=[{"oldText": "two", "newText": "2"}]).is_error
    assert (far / "src/é.py").read_text() == run(pi, rpc, "read", path="src/é.py").text == "one\n2\n"
    assert not list(pi.project.glob("src"))
    assert "é.py" in (pi.agent_dir / "reads.log").read_text(encoding="utf-8")
    assert run(pi, rpc, "ls").text == "dot.png\nsrc/"
    assert run(pi, rpc, "find", pattern="**/*.py").text == "src/é.py"
    assert "through bash" in run(pi, rpc, "grep", pattern="one").text
    missing = run(pi, rpc, "read", path="none.txt")
    assert missing.is_error
    assert "none.txt" in missing.text
    run(pi, rpc, "read", path="dot.png")
    assert any(message.images for message in pi.model.requests[-1].messages)
    assert "exited with code 4" in run(pi, rpc, "bash", command="exit 4").text
    assert "timed out" in run(pi, rpc, "bash", command="exec sleep 5", timeout=0.2).text

    pi.model.script(Call("bash", command="echo first; until test -e go; do sleep 0.05; done; echo last"))
    rpc.prompt("go", wait=False)
    rpc.wait_for(lambda event: "first" in json.dumps(event.get("partialResult", "")))
    (far / "go").touch()
    rpc.wait_settled()
    assert rpc.tool_results[-1].text.split() == ["first", "last"]
    typed = rpc.send("bash", command="ls dot.png; exit 2")
    assert (typed["output"], typed["exitCode"]) == ("dot.png\n", 2)

    here = pi.rpc()
    run(pi, here, "write", path="local.txt", content="here")
    assert here.send("bash", command="cat local.txt")["output"] == "here"


@pytest.mark.posix
def test_remote_output_shows_as_it_comes_and_escape_ends_the_command(pi, far):
    def has_ended(name):
        return not psutil.pid_exists(int((far / name).read_text()))

    terminal = pi.terminal("--ssh", f"simulated:{far}", columns=80, rows=24)
    pi.model.script(Call("bash", command="echo $PPID >tool; echo $((6*7))-tool; sleep 10; :"))
    terminal.submit("go")
    terminal.wait_for("42-tool")
    assert "$ echo" in terminal.screen  # Pi's own row
    terminal.press("escape")
    terminal.wait_for(lambda: has_ended("tool") and "Cancelled." in terminal.screen)
    terminal.wait_for(lambda: terminal.state != "working")
    terminal.submit("!echo $PPID >typed; echo $((6*7))-typed; sleep 10; :")
    terminal.wait_for("42-typed")
    terminal.press("escape")
    terminal.wait_for(lambda: has_ended("typed") and "(cancelled)" in terminal.screen)


def test_snippets(pi):
    install(pi, "snippets")
    (pi.project / "snippets").mkdir()
    (pi.project / "snippets/hello.txt").write_text("Hello, {who}.")
    for _ in ("the manifest is made", "Pi starts from the cached one"):
        pi.model.script(Call("snippet_hello", who="Ada"))
        assert pi.run("-p", "go").returncode == 0
        assert pi.model.requests[-1].messages[-1].text == "Hello, Ada."

    rpc = pi.rpc()
    assert "who" in run(pi, rpc, "snippet_hello").text
    assert "save_snippet" not in pi.model.requests[-1].tools
    rpc.prompt("/snippets learn")
    pi.model.script(Call("save_snippet", name="bye", text="Bye, {who}."), Call("snippet_bye", who="Bob"))
    rpc.prompt("go", wait=False)
    rpc.dialog().answer(True)
    rpc.wait_settled()
    assert rpc.tool_results[-1].text == "Bye, Bob."
    rpc.prompt("/snippets drop hello")
    rpc.prompt("/snippets")
    assert rpc.notices[-1] == "snippet_bye(who)"
    assert run(pi, rpc, "snippet_hello", who="Ada").is_error


@pytest.mark.posix
def test_quiet_tools(pi):
    install(pi, "quiet_tools", "audit", "todos")
    (pi.project / "a.txt").write_text("alpha\nbeta\n")
    pi.model.script(
        Call("read", path="a.txt"),
        Call("edit", path="a.txt", edits=[{"oldText": "beta", "newText": "gamma"}]),
        Call("find_todos", path="a.txt"),
        Call("read", path="none.txt"),
    )
    terminal = pi.terminal(columns=80, rows=60)
    terminal.submit("go")
    for text in ("Done.", "✓ read a.txt", "lines: 2", "+1 -1", "✓ TODOs a.txt", "✗ read none.txt"):
        terminal.wait_for(text)
    assert "alpha" not in terminal.screen
    terminal.press("ctrl+o")
    terminal.wait_for("alpha")
