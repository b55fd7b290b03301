"""Completions and keys in the editor, and that a plugin that blocks holds up neither."""

import pytest

pytestmark = pytest.mark.posix

PLUGIN = """
import time
from piplug import Completion, Plugin
from piplug.events import SessionStart

plugin = Plugin("typing")

@plugin.completer("@")
def people(pi, typed):
    if typed == "boom":
        raise ValueError("no people")
    (pi.cwd / f"asked for {typed}").touch()
    return [Completion(f"@{name}", "a person") for name in ("ada", "alan") if name.startswith(typed)]

async def keys(pi):
    async with pi.ui.editor_keys(["ctrl+t"], remap={"alt+k": "home ctrl+k"}, watch=True) as keys:
        await pi.ui.status("listening")
        async for key in keys:
            if key.name == "ctrl+t":
                await pi.ui.press("home")
                await pi.ui.paste("TODO: ")
            elif key.text == "%":
                (pi.cwd / "blocking").touch()
                while not (pi.cwd / "go").exists():  # blocks the event loop of every plugin
                    time.sleep(0.02)
            await pi.ui.status(f"draft<{key.draft}>")

@plugin.hook
async def start(pi, event: SessionStart) -> None:
    pi.start_task(pi.ui.complete("$", lambda typed: ["$HOME"]))
    pi.start_task(pi.ui.transform_markdown(str.upper))
    pi.start_task(keys(pi))
"""


@pytest.fixture
def terminal(pi):
    pi.only()
    pi.extension("typing_aids.py", PLUGIN)
    terminal = pi.terminal(columns=80, rows=24)
    terminal.wait_for("listening")
    return terminal


def holds(terminal, text):
    terminal.wait_for(lambda: terminal.editor == text)


def test_completions_and_keys(terminal):
    terminal.type("ask (@al")
    terminal.wait_for(lambda: "@alan" in terminal.screen and "@ada" not in terminal.screen)
    terminal.press("enter")
    holds(terminal, "ask (@alan")
    terminal.type("in $")
    terminal.wait_for("$HOME")
    terminal.press("tab")
    holds(terminal, "ask (@alan in $HOME")
    terminal.press("ctrl+t")
    holds(terminal, "TODO: ask (@alan in $HOME")
    terminal.press("alt+k")
    holds(terminal, "")
    terminal.type("@boom")
    terminal.wait_for("typing: ValueError: no people")
    terminal.wait_for("draft<@boom>")


def test_typing_goes_on_while_a_plugin_blocks_python(pi, terminal):
    terminal.type("%")
    holds(terminal, "%")
    pi.model.script("An answer.")
    terminal.type(" @a and on")
    holds(terminal, "% @a and on")
    terminal.press("alt+k")
    holds(terminal, "")
    terminal.type("/hotk")
    terminal.wait_for("hotkeys")  # Pi's own completions
    terminal.press("escape", "alt+k")
    terminal.wait_gone("hotkeys")
    terminal.submit("a question")
    terminal.wait_for("An answer.")
    assert (pi.project / "blocking").exists()
    assert "draft<" not in terminal.screen
    (pi.project / "go").touch()
    terminal.wait_for("AN ANSWER.")
    terminal.wait_for("draft<")


def test_a_dialog_keeps_the_keys_that_a_plugin_takes_from_the_editor(terminal):
    terminal.submit("/model")
    terminal.wait_for("reasoning")
    terminal.press("ctrl+t", "escape")
    terminal.wait_gone("reasoning")
    terminal.type("x")
    terminal.wait_for("draft<x>")


OTHER_EXTENSION = """
import { appendFileSync, existsSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
export default (pi) => {
  pi.registerMarkdownTransformer((text) => (appendFileSync("laid-out", text + "\\n"), text));
  pi.on("session_start", (_event, ctx) => ctx.ui.addAutocompleteProvider((inner) => ({
    getSuggestions: async (lines) => {
      if (!lines[0].endsWith("@a")) return null;
      while (!existsSync("asked for a")) await setTimeout(5);  // once these have come, Python has little time
      return { prefix: "@a", items: [{ value: "a.txt", label: "a.txt" }] };
    },
    applyCompletion: (...args) => inner.applyCompletion(...args),
  })));
};
"""


@pytest.fixture
def other_extension(pi):
    pi.extension("other.ts", OTHER_EXTENSION)


def test_other_completions_stay_and_come_even_while_python_is_blocked(pi, other_extension, terminal):
    terminal.type("@a")
    terminal.wait_for(lambda: "@alan" in terminal.screen and "a.txt" in terminal.screen)
    terminal.press("up", "tab")
    holds(terminal, "a.txt")
    terminal.type("%")
    terminal.wait_for(lambda: "a.txt %" in terminal.editor)
    terminal.type(" @a")
    terminal.wait_for("→ a.txt")
    assert "@alan" not in terminal.screen
    (pi.project / "go").touch()


def test_a_rewritten_message_is_the_only_one_laid_out_again(pi, other_extension, terminal):
    pi.model.script("First answer.", "Second answer.")
    terminal.submit("first question")
    terminal.wait_for("FIRST ANSWER.")
    terminal.wait_for("FIRST QUESTION")
    (pi.project / "laid-out").unlink()
    terminal.submit("second question")
    terminal.wait_for("SECOND ANSWER.")
    assert "first" not in (pi.project / "laid-out").read_text().lower()
