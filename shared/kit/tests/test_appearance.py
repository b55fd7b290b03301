"""What a plugin did to the screen is undone when the host dies or the session ends."""

import json
from pathlib import Path

import pytest

pytestmark = pytest.mark.posix

PLUGIN = """
import asyncio, os
from piplug import Plugin
from piplug.views import Styled

plugin = Plugin("looks")

async def keys(pi):
    box = pi.ui.overlay(anchor="top-right", width=12, focus=False)
    async with pi.ui.editor_keys(["z"]) as keys, box:
        await box.show("a box")
        async for _ in keys:
            os._exit(1)

@plugin.command
async def dress(pi):
    pi.start_task(keys(pi))
    pi.start_task(pi.ui.transform_markdown(str.upper))
    await pi.ui.title("Dressed\\x1b]0;x\\x07")
    await pi.ui.header("Our header")
    await pi.ui.thinking_label("Pondering")
    await pi.ui.set_tools_expanded(True)
    await pi.ui.status(Styled(("coloured", "accent")))
    await pi.ui.set_theme("light")

@plugin.command
async def look(pi, args):
    theme = await pi.ui.theme()
    await pi.ui.notify(f"{args}: {theme.name} {theme.dark} {await pi.ui.tools_expanded()}")

@plugin.command
async def theme(pi, args):
    await pi.ui.set_theme(args)

@plugin.command
async def countdown(pi):
    answers = [
        await pi.ui.confirm("Sure?", timeout=0.05),
        await pi.ui.select("Which?", ["a"], timeout=0),
        await pi.ui.input("Name?", timeout=0.05),
    ]
    await pi.ui.notify(f"answers {answers}")

@plugin.command
async def cancel(pi):
    program = pi.start_task(pi.ui.run_in_terminal("sh", "-c", "touch $F; exec cat", env={"F": "started"}))
    while not (pi.cwd / "started").exists():
        await asyncio.sleep(0.02)
    program.cancel()
    await pi.ui.notify("It was ended.")
"""


@pytest.fixture
def home(pi):
    pi.only()
    pi.settings({"theme": "dark", "hideThinkingBlock": True})
    pi.extension("looks.py", PLUGIN)
    return pi


@pytest.mark.parametrize("ending", ["the host dies", "/new", "/reload"])
def test_everything_is_undone(home, ending):
    home.model.script("An answer.")
    terminal = home.terminal(rows=50)
    terminal.submit("a question")
    terminal.wait_for("An answer.")
    terminal.submit("/dress")
    terminal.wait_for(
        lambda: all(it in terminal.screen for it in ("AN ANSWER.", "Our header", "a box", "coloured"))
    )
    terminal.submit("/look before")
    terminal.wait_for("before: light False True")
    assert terminal.title == "Dressed"
    if ending.startswith("/"):
        terminal.submit(ending)
        terminal.wait_for("New session started" if ending == "/new" else "Reloaded")
    else:
        terminal.type("z")
        terminal.wait_for("Python process stopped")
    terminal.wait_for(
        lambda: not any(it in terminal.screen for it in ("ANSWER", "Our header", "a box", "coloured"))
    )
    terminal.type("/look z")
    terminal.wait_for(lambda: terminal.editor == "/look z")
    terminal.press("enter")
    terminal.wait_for("z: dark True False")
    assert terminal.title == "π - project"
    assert json.loads((home.agent_dir / "settings.json").read_text())["theme"] == "dark"


def test_a_status_follows_the_theme_and_a_wrong_theme_changes_nothing(home):
    terminal = home.terminal()
    terminal.submit("/dress")
    terminal.wait_for("coloured")
    terminal.submit("/theme ligt")
    terminal.wait_for("There is no theme called ligt. Pi has")
    light = terminal.cell_of("coloured").foreground
    terminal.submit("/theme dark")
    terminal.wait_for(lambda: terminal.cell_of("coloured").foreground != light)


def test_countdowns_end_dialogs_and_cancelling_takes_the_terminal_back(home):
    terminal = home.terminal()
    terminal.submit("/countdown")
    terminal.wait_for("answers [False, None, None]")
    terminal.submit("/cancel")
    terminal.wait_for("It was ended.")
    terminal.type("typing")
    terminal.wait_for(lambda: terminal.editor == "typing")
    rpc = home.rpc()
    rpc.prompt("/countdown")
    assert rpc.notices == ["answers [False, None, None]"]


def test_hidden_thinking_gets_the_label(home):
    home.model.script("An answer.")
    rpc = home.rpc()
    rpc.prompt("a question")
    file = Path(rpc.session_file)
    rpc.close()
    answer = '{"type":"text","text":"An answer."}'
    file.write_text(file.read_text().replace(answer, f'{{"type":"thinking","thinking":"Hm."}},{answer}'))
    terminal = home.terminal("--continue")
    terminal.wait_for("Thinking...")
    terminal.submit("/dress")
    terminal.wait_for("Pondering")
