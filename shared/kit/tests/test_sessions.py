"""The tree, edits of the context, other sessions, commands and programs, in a real Pi."""

import json
import sys
import time
from contextlib import suppress

import psutil
import pytest

from piplug.testing import Call

PLUGIN = '''
from piplug._base.data import jsonable

@plugin.command
async def py(pi: Session, args: str) -> None:
    """Reports the value of an expression, in which `ids` are those of the context's entries."""
    names = {**globals(), "pi": pi, "ids": [entry.id for entry in await pi.context()]}
    exec(f"async def run(): return {args}", names)
    await pi.ui.notify(json.dumps(await names["run"](), default=jsonable))
'''


@pytest.fixture(autouse=True)
def probing(plugin):
    plugin(PLUGIN)


def py(rpc, expression):
    rpc.prompt(f"/py {expression}")
    said = rpc.notices[-1]
    return said if said.startswith("/py") else json.loads(said)


def leave(rpc, expression):
    before = rpc.send("get_state")["sessionId"]
    rpc.prompt(f"/py await {expression}")
    rpc.wait_until(lambda: rpc.send("get_state")["sessionId"] != before)


def sent(pi):
    return [message.text for message in pi.model.requests[-1].messages]


def test_the_tree_has_every_branch_and_other_extensions_entries(pi):
    source = 'export default (pi) => pi.on("agent_end", () => void pi.appendEntry("theirs", { n: 1 }))'
    pi.extension("other.js", source)
    pi.model.script("one", "two", "The summary.", "three")
    rpc = pi.rpc()
    rpc.prompt("first")
    rpc.prompt("second")
    assert py(rpc, "[it.data for it in await pi.tree.branch(types=['theirs'], full=True)]") == [{"n": 1}] * 2
    py(rpc, "await pi.tree.set_label(ids[3], 'old\\nend')")
    py(rpc, "await pi.go_to(ids[1], summarize=True, instructions='Be terse.', label='left')")
    assert "Be terse." in sent(pi)[-1]
    rpc.prompt("third")
    assert py(rpc, "[it.text for it in await pi.tree.branch(types=['user'])]") == ["first", "third"]
    assert py(rpc, "[it.text for it in await pi.tree.all(types=['user'])]") == ["first", "second", "third"]
    assert py(rpc, "[*(await pi.tree.labels()).values()]") == ["old end", "left"]
    assert py(rpc, "(await pi.tree.get(ids[0])).message.text") == "first"
    assert py(rpc, "(await pi.tree.leaf()).custom_type") == "theirs"
    assert py(rpc, "await pi.tree.get('nope')") == "/py: This session has no entry nope."


def test_context_edits_are_made_together_and_taken_back(pi):
    (pi.project / "a.txt").write_text("long text")
    pi.model.script(Call("read", path="a.txt"), "Read.")
    rpc = pi.rpc()
    rpc.prompt("go")
    assert "without their calls" in py(rpc, "await pi.edit_context({ids[0]: 'changed', ids[1]: None})")
    assert "no entry nope" in py(rpc, "await pi.edit_context({ids[0]: 'changed', 'nope': None})")
    assert py(rpc, "await pi.context_edits()") == {}
    py(rpc, "await pi.edit_context({ids[2]: 'short', ids[3]: None})")
    assert py(rpc, "[*(await pi.context_edits()).values()]") == ["replaced", "dropped"]
    assert py(rpc, "await pi.transcript()") == (
        '[User]: go\n\n[Assistant tool calls]: read(path="a.txt")\n\n[Tool result]: short'
    )
    rpc.prompt("again")
    assert sent(pi) == ["go", "", "short", "again"]
    py(rpc, "await pi.restore_context(await pi.context_edits())")
    assert py(rpc, "await pi.context_edits()") == {}
    rpc.prompt("more")
    assert sent(pi)[2:4] == ["long text", "Read."]
    assert pi.model.refusals == []


def test_forks_and_switches_reach_other_folders(pi):
    other = pi.home / "other"
    other.mkdir()
    pi.model.script("one", "two")
    rpc = pi.rpc()
    assert "nothing to fork" in py(rpc, "await pi.fork()")
    rpc.prompt("first")
    rpc.prompt("second")
    original = rpc.session_file
    assert "no session in" in py(rpc, "await pi.switch_session('absent.jsonl')")
    assert "no folder" in py(rpc, "await pi.fork(cwd='absent')")
    assert "message of the user's" in py(rpc, "await pi.fork(ids[1], before=True)")

    leave(rpc, "pi.fork(ids[2], before=True, name='Retry', draft='try this')")
    rpc.wait_until(lambda: rpc.editor == "try this")
    assert py(rpc, "[await pi.name(), len(ids)]") == ["Retry", 2]

    leave(rpc, f"pi.fork(cwd={str(other)!r}, message='You moved.', prompt='where?')")
    pi.model.wait_for_requests(3)
    rpc.wait_settled()
    assert sent(pi) == ["first", "one", "You moved.", "where?"]
    assert py(rpc, "pi.cwd") == str(other)
    assert py(rpc, "[it.file for it in await pi.saved_sessions()]") == [str(rpc.session_file)]
    assert py(rpc, "len(await pi.saved_sessions(everywhere=True))") == 3

    leave(rpc, f"pi.switch_session({str(original)!r})")
    assert py(rpc, "[pi.cwd, len(ids)]") == [str(pi.project), 4]
    leave(rpc, f"pi.new_session(cwd={str(other)!r})")
    assert py(rpc, "[pi.cwd, ids]") == [str(other), []]
    assert rpc.errors == []


@pytest.mark.posix
def test_the_terminal_survives_bad_moves_and_keeps_a_draft(pi):
    (pi.project / "notes.jsonl").write_text("not a session\n")
    pi.model.script("The reply.")
    terminal = pi.terminal()
    terminal.submit("first")
    terminal.wait_for("The reply.")
    terminal.submit("/py await pi.switch_session('notes.jsonl')")
    terminal.wait_for("not a valid")
    terminal.submit("/py await pi.fork(draft='a' + ' draft')")
    terminal.wait_for(lambda: terminal.editor == "a draft")


def test_reload_replaces_the_host(pi, plugin):
    plugin(
        "@plugin.hook\nasync def start(pi, event: SessionStart): await pi.ui.status(event.reason)", "starts"
    )
    rpc = pi.rpc()
    before = py(rpc, "os.getpid()")
    rpc.prompt("/py await pi.reload()")
    rpc.wait_until(lambda: rpc.statuses == {"starts": "reload"})
    assert py(rpc, "os.getpid()") != before
    assert rpc.errors == []


def test_commands_are_listed_added_and_run(pi):
    source = (
        'export default (pi) => pi.registerCommand("js", { handler: (a, ctx) => ctx.ui.notify(`js ${a}`) })'
    )
    pi.extension("other.js", source)
    (pi.agent_dir / "prompts").mkdir()
    (pi.agent_dir / "prompts/greet.md").write_text("Say hello to $1.")
    rpc = pi.rpc()
    listed = py(rpc, "{it.name: it.source for it in await pi.commands()}")
    assert (listed["js"], listed["greet"]) == ("extension", "prompt")
    py(rpc, "await pi.run_command('/js one')")
    assert rpc.notices[-2] == "js one"
    assert "has the command /model" in py(rpc, "await pi.run_command('/model')")
    py(rpc, "await pi.run_command('/greet Ann')")
    pi.model.wait_for_requests(1)
    rpc.wait_settled()
    assert sent(pi) == ["Say hello to Ann."]
    py(rpc, "await Command('late', lambda pi, args: pi.ui.notify(f'late {args}')).add(pi)")
    rpc.prompt("/late x")
    assert rpc.notices[-1] == "late x"
    assert "already a command called /js" in py(rpc, "await Command('js', lambda pi: None).add(pi)")


def test_exec(pi):
    rpc = pi.rpc()
    run = f"await pi.exec({sys.executable!r}, '-c', "
    result = py(rpc, run + "'import os, sys; print(os.getcwd(), sys.argv[1]); sys.exit(3)', '$HOME; é')")
    assert (result["code"], result["stdout"].strip()) == (3, f"{pi.project} $HOME; é")
    assert py(rpc, run + "'exit(\"bad\")', check=True)").endswith("failed with exit code 1. bad")
    assert py(rpc, run + "'import time; time.sleep(60)', timeout=0.1)").endswith("did not finish in 0.1 s.")
    assert "is not installed" in py(rpc, "await pi.exec('no-such-program')")


@pytest.mark.posix
def test_a_cancelled_exec_ends_what_the_program_started(pi, plugin):
    plugin(
        """
        import asyncio

        @plugin.command
        async def cancel(pi) -> None:
            "Cancel a program once its children run."
            script = "(sleep 600 & echo $! > pids); trap '' TERM; sleep 600 & echo $! >> pids; >up; wait"
            running = pi.start_task(pi.exec("sh", "-c", script))
            while not (pi.cwd / "up").exists():
                await asyncio.sleep(0.01)
            running.cancel()
        """,
        "cancelling",
    )
    rpc = pi.rpc()
    assert py(rpc, "(await pi.exec('sh', '-c', 'sleep 600 & echo $! > left; echo hi')).stdout") == "hi\n"
    psutil.Process(int((pi.project / "left").read_text())).kill()  # one that ends by itself may leave some
    rpc.prompt("/cancel")
    orphan, stubborn = map(int, (pi.project / "pids").read_text().split())
    deadline = time.monotonic() + 30
    for pid in orphan, stubborn:
        with suppress(psutil.NoSuchProcess):
            while psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                assert time.monotonic() < deadline
                time.sleep(0.02)


def test_settings_usage_scoped_models_and_held_messages(pi):
    pi.settings({"compaction": {"enabled": False}})
    rpc = pi.rpc("--models", "scripted/text,scripted/reasoning:high")
    assert py(rpc, "[await pi.setting(it) for it in ('compaction.enabled', 'no.such')]") == [False, None]
    assert py(rpc, "[(it.model.id, it.thinking) for it in await pi.scoped_models()]") == [
        ["text", None],
        ["reasoning", "high"],
    ]
    assert py(rpc, "await pi.has_pending_messages()") is False
    assert py(rpc, "'piplug.providers' in sys.modules") is False
    assert "read" in py(rpc, "(await pi.prompt_parts()).tools")
    py(rpc, "await pi.add_usage('own/model', Usage(input=7, cost=Cost(total=0.5)))")
    assert py(rpc, "[(totals := await pi.totals()).input, totals.cost]") == [7, 0.5]
    py(rpc, "await pi.add_message('held', with_next_prompt=True)")
    assert py(rpc, "ids") == []
    rpc.prompt("go")
    assert sent(pi) == ["go", "held"]
    py(rpc, "await pi.ask('3?', history=[(await pi.context())[0].message, ('1?', 'one')])")
    assert sent(pi) == ["go", "1?", "one", "3?"]
    assert "no way to deliver" in py(rpc, "await pi.send('x', if_busy='later')")
