"""Live and raw panes, and overlays."""

import pytest

from piplug._base.keys import classic_sequence

pytestmark = pytest.mark.posix

PLUGIN = """
from piplug import Plugin
from piplug.views import Choice, Chosen, Entered, Highlighted, Key, Resized, Typed

plugin = Plugin("panes")
FRUIT = ["apple", "apricot", "banana"]

@plugin.command
async def search(pi):
    async with pi.ui.pane("Fruit", prompt="Search", live=True) as pane:
        await pane.show(text="ap")
        async for action in pane:
            match action:
                case Typed(text):
                    await pane.show(choices=[Choice(it, it) for it in FRUIT if text in it], selected=0)
                case Highlighted(value):
                    await pane.show(f"preview of {value}")
                case Chosen(value) | Entered(value):
                    await pi.ui.notify(f"{type(action).__name__} {value}")
                    return

@plugin.command
async def raw(pi):
    seen = []
    async with pi.ui.overlay("Keys", width=50, releases=True, close="ctrl+q") as pane:
        async for action in pane:
            match action:
                case Resized(columns, rows):
                    await pane.show(footer=f"{columns} columns")
                case Key(name="?"):
                    await pi.ui.confirm("Covered?")
                case Key():
                    seen.append(f"{action.name} {action.action} {action.sequence!r}")
                    await pane.show(seen)
    await pi.ui.notify("It closed.")

@plugin.command
async def corner(pi):
    async def stay():
        async with pi.ui.overlay(anchor="top-right", width=20, focus=False) as pane:
            await pane.show("in the corner")
            await pane.closed.wait()
    pi.start_task(stay())
"""


@pytest.fixture
def terminal(pi):
    pi.only()
    pi.extension("panes.py", PLUGIN)
    return pi.terminal(columns=80, rows=24)


def test_a_live_pane_searches_as_the_user_types(terminal):
    terminal.submit("/search")
    terminal.wait_for("preview of apple")
    terminal.press("down")
    terminal.wait_for("preview of apricot")
    terminal.type("x")
    terminal.wait_for("preview of None")
    terminal.press("backspace", "backspace", "n")
    terminal.wait_for("preview of banana")
    terminal.press("enter")
    terminal.wait_for("Chosen banana")


def test_an_overlay_gets_raw_keys_and_makes_way_for_a_dialog(terminal):
    terminal.submit("/raw")
    terminal.wait_for("46 columns")
    terminal.press("escape", "ctrl+c", "left", "é")
    terminal.type("\x1b[1;1:3D\x1b[97;1:2u")
    terminal.paste("two words")
    terminal.wait_for("paste press 'two words'")
    for line in (
        r"escape press '\x1b'",
        r"ctrl+c press '\x03'",
        r"left press '\x1b[D'",
        "é press 'é'",
        "left release ''",
        "a repeat 'a'",
    ):
        assert f"│ {line}" in terminal.screen
    terminal.type("?")
    terminal.wait_for(lambda: "Covered?" in terminal.screen and "Keys" not in terminal.screen)
    while "Covered?" in terminal.screen:  # at first, keys are still the overlay's
        terminal.press("enter")
        try:
            terminal.wait_gone("Covered?", timeout=1)
        except AssertionError:
            continue
    terminal.wait_for("Keys")
    terminal.press("ctrl+q")
    terminal.wait_for("It closed.")


def test_an_overlay_without_focus_leaves_the_editor_its_keys_and_ends_with_the_session(terminal):
    terminal.submit("/corner")
    terminal.wait_for("in the corner")
    assert terminal.lines[1].endswith("│ in the corner    │")
    terminal.submit("/new")
    terminal.wait_gone("in the corner")


@pytest.mark.parametrize(
    ("key", "sent"),
    [
        ("ctrl+d", "\x04"),
        ("ctrl+space", "\x00"),
        ("ctrl+]", "\x1d"),
        ("alt+b", "\x1bb"),
        ("shift+tab", "\x1b[Z"),
        ("shift+enter", "\r"),
        ("ctrl+right", "\x1b[1;5C"),
        ("pageUp", "\x1b[5~"),
        ("f1", "\x1bOP"),
        ("super+a", ""),
    ],
)
def test_a_key_has_the_sequence_that_programs_expect(key, sent):
    assert classic_sequence(key) == sent
