"""The examples about sessions and the event bus, each in a real Pi."""

import json
from pathlib import Path

import pytest

from piplug.testing import Call

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def start(pi):
    def start(name, *args):
        pi.only()
        pi.extension(f"{name}.py", EXAMPLES / f"{name}.py")
        return pi.rpc(*args)

    return start


def sent(pi):
    return [message.text for message in pi.model.requests[-1].messages]


def leave(rpc, command):
    before = rpc.session_file
    rpc.prompt(command)
    rpc.wait_until(lambda: rpc.session_file != before)


def test_bookmarks(pi, start):
    pi.model.script("A plan.", "A dead end.", "It failed.")
    rpc = start("bookmarks")
    for text in ("plan", "/mark good", "try it", "/mark", "/back good", "try again"):
        rpc.prompt(text)
    assert rpc.notices == ["good: A plan."]
    assert "It failed." in sent(pi)[2]
    assert "A dead end." not in sent(pi)
    leave(rpc, "/branch-off good")
    rpc.prompt("go")
    assert (sent(pi), rpc.send("get_state")["sessionName"]) == (["plan", "A plan.", "go"], "From good")


def test_handoff(pi, start):
    other = pi.home / "other"
    other.mkdir()
    (other / "a.txt").write_text("over there")
    pi.model.script("Port 81.", "The port is 81. Write docs.", "Written.", Call("read", path="a.txt"))
    rpc = start("handoff")
    rpc.prompt("which port?")
    first = rpc.session_file
    leave(rpc, "/handoff write docs")
    assert sent(pi)[2] == "[User]: which port?\n\n[Assistant]: Port 81.\n\nTask: write docs"
    rpc.wait_until(lambda: rpc.editor == "The port is 81. Write docs.")
    rpc.prompt(rpc.editor)
    assert len(sent(pi)) == 1
    leave(rpc, "/handback")
    assert rpc.session_file == first
    leave(rpc, f"/cd {other}")
    rpc.prompt("read it")
    assert (sent(pi)[0], rpc.tool_results[-1].text) == ("which port?", "over there")


def test_trim(pi, start):
    (pi.project / "a.txt").write_text("word\n" * 1000)
    pi.settings({"compaction": {"keepRecentTokens": 1}})
    pi.model.script(Call("read", path="a.txt"))
    rpc = start("trim")
    for text in ("read", "/trim", "next"):
        rpc.prompt(text)
    assert "[trimmed]" in sent(pi)[2]
    rpc.prompt("/trim undo")
    rpc.prompt("/trim auto")
    pi.model.script(Call("read", path="a.txt"))
    rpc.prompt("again")
    assert ["[trimmed]" in text for text in (sent(pi)[2], sent(pi)[-1])] == [False, True]
    assert "ask for small ranges" in json.dumps(pi.model.requests[-1].body)
    pi.model.script("Two reads.")
    compaction = rpc.send("compact")
    assert (compaction["summary"], compaction["details"]) == ("Two reads.", {"messages": 9})
    assert rpc.notices + rpc.errors == []


def test_aliases(pi, start):
    (pi.agent_dir / "prompts").mkdir()
    (pi.agent_dir / "prompts/review.md").write_text("Review $@.")
    pi.settings({"theme": "light"})
    rpc = start("aliases", "--models", "scripted/text")
    for text in ("/alias s /setup", "/s", "/alias r /review the", "/r tests"):
        rpc.prompt(text)
    pi.model.wait_for_requests(1)
    rpc.wait_settled()
    assert (rpc.notices, sent(pi)) == (["light; scripted/text"], ["Review the tests."])
    rpc.prompt("/alias reset")
    rpc.wait_until(lambda: rpc.commands().keys() & {"alias", "r"} == {"alias"})


@pytest.mark.posix
def test_an_alias_completes_in_the_terminal(pi):
    pi.only()
    pi.extension("aliases.py", EXAMPLES / "aliases.py")
    terminal = pi.terminal()
    terminal.submit("/alias zebra /setup")
    terminal.submit("/setup")
    terminal.wait_for("every model")
    terminal.type("/zeb")
    terminal.wait_for("Runs /setup")


LISTENER = """
export default (pi) => {
  pi.on("session_start", (_, ctx) => {
    pi.events.on("checkpoints:made", ({ reason, commit }) => ctx.ui.notify(`${reason}: ${commit}`));
  });
  pi.registerCommand("snap", { handler: () => pi.events.emit("checkpoints:take", { reason: "asked" }) });
}
"""


def test_checkpoints(pi, start):
    repository = pi.lived_in()
    before = (pi.project / "src/app.py").read_text()
    pi.extension("listener.js", LISTENER)
    pi.model.script(Call("write", path="src/app.py", content="gone\n"))
    rpc = start("checkpoints")
    rpc.prompt("go")
    rpc.prompt("/snap")
    rpc.wait_until(lambda: len(rpc.notices) == 3)
    commits = dict(notice.split(": ") for notice in rpc.notices)
    kept = {
        reason: repository.git("show", f"{commit}:src/app.py").strip() for reason, commit in commits.items()
    }
    assert kept == {"turn 0": before.strip(), "turn 1": "gone", "asked": "gone"}
