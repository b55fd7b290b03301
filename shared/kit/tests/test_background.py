"""Background work: the questions before it would end, and print mode."""

import os
import signal

import pytest

from piplug.testing import Call, Fail

PLUGIN = '''
@plugin.command
async def serve(pi: Session) -> None:
    pi.background.declare([Work("server", "port \\x1b[31m80", endless=True)])
    await pi.ui.notify(f"{len(pi.background.work)} declared, busy: {pi.background.busy}")

@plugin.command
def rest(pi: Session) -> None:
    pi.background.declare([])
    pi.background.wait()
    pi.ui.notify("resting")

@plugin.command
async def crash(pi: Session) -> None:
    os._exit(1)

@plugin.tool
async def build(pi: Session) -> str:
    """Build."""
    async def finish():
        await pi.wait_until_idle()
        if not os.environ.get("STUCK"):
            await pi.add_message("The build passed.", run=True)
            pi.background.declare([])

    pi.background.declare([Work("build")])
    pi.start_task(finish())
    return "Started."
'''
QUESTION = "Still running in the background:"


@pytest.fixture(autouse=True)
def working(plugin):
    plugin(PLUGIN)


def serving(terminal):
    terminal.submit("/serve")
    terminal.wait_for("1 declared, busy: False")
    return terminal


@pytest.mark.posix
def test_the_terminal_asks_before_each_way_out(pi):
    terminal = serving(pi.terminal(columns=80, rows=24))
    ways = {"/new": "Start a new session", "/reload": "Reload", "/quit": "Quit", "ctrl+d": "Quit"}
    for way, choice in ways.items():
        terminal.submit(way) if way.startswith("/") else terminal.press(way)
        terminal.wait_for(f"{choice}, and stop this work")
        assert "server: port 80" in terminal.screen
        terminal.press("escape" if way == "/new" else "enter")
        terminal.wait_gone(QUESTION)
    terminal.submit("/reload")
    terminal.wait_for(QUESTION)
    terminal.press("down", "enter")
    terminal.wait_for("Reloaded")
    terminal.submit("/new")  # the work ended with the reload
    terminal.wait_for("New session started")
    serving(terminal).press("ctrl+c", "ctrl+c")
    terminal.wait_for(QUESTION)
    terminal.press("down", "enter")
    terminal.wait_exit()


@pytest.mark.posix
@pytest.mark.parametrize("ending", ["signal", "/rest", "/crash"])
def test_nothing_asks_on_a_signal_or_once_the_work_is_gone(pi, ending):
    terminal = serving(pi.terminal())
    if ending == "signal":
        os.kill(terminal.pid, signal.SIGTERM)
    else:
        terminal.submit(ending)
        terminal.wait_for("resting" if ending == "/rest" else "host.log")
        terminal.press("ctrl+d")
    terminal.wait_exit()


def test_an_rpc_client_is_asked_before_a_switch_or_a_fork(pi):
    commands = """export default (pi) => {
      const copy = (_, ctx) => ctx.fork(ctx.sessionManager.getLeafId(), { position: "at" });
      pi.registerCommand("copy", { handler: copy });
      pi.registerCommand("go", { handler: (file, ctx) => ctx.switchSession(file) });
    }"""
    pi.extension("moves.js", commands)
    rpc = pi.rpc()
    rpc.prompt("hello")
    rpc.prompt("/serve")
    file = rpc.session_file
    for command, choice in ("/copy", "Fork the session"), (f"/go {file}", "Switch sessions"):
        rpc.prompt(command, wait=False)
        dialog = rpc.dialog()
        assert dialog.options == ["Stay", f"{choice}, and stop this work"]
        dialog.answer("Stay")
        rpc.wait_settled()
    assert rpc.session_file == file


def test_print_mode_stays_for_the_answer_to_the_result(pi):
    pi.model.script(Call("build"), "Waiting.", "It passed.")
    done = pi.run("-p", "/serve", "build it")
    assert (done.returncode, done.stdout) == (0, "It passed.\n")
    assert pi.model.requests[-1].messages[-1].text == "The build passed."


def test_print_mode_stays_neither_for_endless_work_nor_after_a_failure(pi):
    assert pi.run("-p", "/serve").returncode == 0
    pi.env["STUCK"] = "1"
    pi.model.script(Call("build"), Fail(400, "No."))
    assert pi.run("-p", "build it").returncode == 1
