"""The home and its drivers, on plain Pi with JavaScript extensions."""

import sys

import pytest

from piplug._base.errors import PiError
from piplug.testing import PiHome, Reply

EXTENSION = """
    export default function (pi) {
      pi.registerCommand("pick", {
        description: "Pick one",
        handler: async (_args, ctx) => {
          const choice = await ctx.ui.select("Which?", ["red", "green"]);
          ctx.ui.notify(ctx.ui.theme.fg("error", `picked ${choice}`));
          ctx.ui.setStatus("pick", choice);
          ctx.ui.setWidget("pick", [`${choice} ❤️ 👩‍💻 漢字 e\u0301 end`]);
          ctx.ui.setEditorText("one\\n\\ntwo");
        },
      });
      pi.registerCommand("later", { handler: async () => pi.sendUserMessage("sent late") });
      pi.on("input", () => new Promise((resolve) => setTimeout(resolve, 200)));
    }
"""

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")


@pytest.fixture
def pi(pi_command, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "a real key")
    with PiHome(link=False, pi=pi_command) as home:
        home.extension("sample.js", EXTENSION)
        yield home


def test_rpc_follows_dialogs_late_runs_and_reloads(pi):
    rpc = pi.rpc()
    assert {model["provider"] for model in rpc.send("get_available_models")["models"]} == {"scripted"}
    rpc.prompt("/pick", wait=False)
    dialog = rpc.dialog()
    assert (dialog.method, dialog.title, dialog.options) == ("select", "Which?", ["red", "green"])
    dialog.answer("green")
    rpc.wait_settled()
    assert "picked green" in rpc.notices[-1]
    assert (rpc.statuses, list(rpc.widgets), rpc.editor) == ({"pick": "green"}, ["pick"], "one\n\ntwo")

    pi.extension("sample.js", EXTENSION.replace("Pick one", "Pick again"))
    rpc.reload()
    assert rpc.commands()["pick"] == "Pick again"

    rpc.prompt("/later")
    assert rpc.messages()[-1]["content"][0]["text"] == "OK."
    assert "sent late" in rpc.session_file.read_text()

    with pytest.raises(PiError, match="Unknown command"):
        rpc.send("nonsense")
    with pytest.raises(AssertionError, match=r"(?s)a dialog.*agent_settled"):
        rpc.dialog(timeout=0.01)
    rpc.close()
    assert not rpc.alive


def test_rpc_fails_on_stray_output_and_on_a_pi_that_exits(pi):
    pi.extension("noisy.js", 'import fs from "node:fs"; export default () => { fs.writeSync(1, "hi\\n"); };')
    with pytest.raises(AssertionError, match="no JSON record"):
        pi.rpc()
    with pytest.raises(AssertionError, match=r"(?s)Pi exited.*no-such-flag"):
        pi.rpc("--no-extensions", "--no-such-flag")


def test_run_returns_what_pi_printed(pi):
    pi.model.script(lambda request: f"Got {request.messages[-1].text}")
    done = pi.run("-p", stdin="piped")
    assert (done.returncode, done.stdout) == (0, "Got piped\n")


@posix_only
@pytest.mark.parametrize("mode", ["fullscreen", "regular"])
def test_terminal_shows_what_pi_draws(pi, mode):
    pi.settings({"tuiMode": mode, "quietStartup": True})
    terminal = pi.terminal()
    terminal.submit("/pick")
    terminal.wait_for("Which?")
    terminal.press("down", "enter")
    terminal.wait_for(lambda: terminal.editor == "one\n\ntwo")
    assert "green ❤️ 👩‍💻 漢字 e\u0301 end" in terminal.screen
    assert terminal.cell_of("picked green").foreground != terminal.cell_of("two").foreground

    terminal.resize(40, 20)
    terminal.wait_for(lambda: "─" * 40 in terminal.lines and terminal.editor == "one\n\ntwo")

    pi.model.script(Reply("Once upon", hang=True))
    terminal.press("enter")
    terminal.wait_for("Once upon")
    terminal.press("escape")
    terminal.wait_for("aborted")
    terminal.type("abc")
    terminal.press("left", "backspace", "end", "shift+enter", "d")
    terminal.wait_for(lambda: terminal.editor == "ac\nd")
    terminal.press("ctrl+c", "ctrl+d")
    assert terminal.wait_exit() == 0


@posix_only
def test_terminal_is_ready_when_pi_opens_with_a_question(pi):
    pi.extension("local.js", "export default () => {};", project=True)
    pi.terminal().wait_for("Trust")
