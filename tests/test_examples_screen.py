"""The examples that use the screen, each in a real Pi."""

import json
import threading
from pathlib import Path

import pytest

from piplug.testing import Reply

pytestmark = pytest.mark.posix
EXAMPLES = Path(__file__).parents[1] / "examples"


def install(pi, *names):
    pi.only()
    for name in names:
        pi.extension(f"{name}.py", EXAMPLES / f"{name}.py")


def start(pi, name, *args):
    install(pi, name)
    return pi.terminal(*args, columns=80, rows=30)


def holds(terminal, text):
    terminal.wait_for(lambda: terminal.editor == text)


def test_mentions(pi):
    pi.lived_in()
    pi.model.script("See PEP 8.")
    terminal = start(pi, "mentions")
    terminal.submit("Which style?")
    terminal.wait_for("peps.python.org/pep-0008")
    terminal.type("merge #feat")
    terminal.wait_for(lambda: "→ feature" in terminal.screen and "merged" not in terminal.screen)
    terminal.press("tab")
    holds(terminal, "merge feature")
    pi.model.script("Done.")
    terminal.press("enter")
    terminal.wait_for("Done.")
    assert pi.model.requests[-1].messages[1].text == "See PEP 8."
    terminal.close()
    pi.terminal("--continue").wait_for("peps.python.org/pep-0008")


def test_production(pi):
    release = threading.Event()
    pi.model.script(Reply("One moment", hold=release))
    terminal = start(pi, "production")
    terminal.submit("/production")
    terminal.wait_for("Tool output: expanded")
    terminal.wait_for("This session works on a live system.")
    terminal.wait_for(lambda: terminal.title == "PRODUCTION project")
    terminal.wait_for("● live")
    assert terminal.cell_of("● live").foreground != terminal.cell_of("project").foreground
    terminal.submit("go")
    terminal.wait_for("▲ Working on the live system")
    terminal.wait_for("△ Working on the live system")
    terminal.submit("/production off")
    terminal.wait_for("Tool output: collapsed")
    terminal.wait_gone("live")
    terminal.wait_for(lambda: terminal.title == "π - project")
    release.set()


def test_theme_picker(pi):
    pi.settings({"theme": "dark"})
    terminal = start(pi, "theme_picker")
    terminal.submit("/themes")
    terminal.wait_for("The accent of")
    terminal.type("ligh")
    terminal.wait_for("The accent of light is #")
    accent = terminal.screen.partition("light is #")[2][:6]
    assert terminal.cell_of("The accent").foreground.lstrip("#") == accent
    terminal.press("enter")
    terminal.wait_for("Keep light?")
    terminal.wait_for("s)")

    def saved():
        return json.loads((pi.agent_dir / "settings.json").read_text())["theme"]

    assert saved() == "dark"
    terminal.press("enter")
    terminal.wait_gone("Keep light?")
    terminal.submit("/themes")
    terminal.wait_for("The accent of")
    assert saved() == "light"


def test_sketch(pi):
    terminal = start(pi, "sketch")
    terminal.submit("/sketch")
    terminal.wait_for("Sketch")
    terminal.type("a ")
    terminal.press("right", "right")
    terminal.type("\x1b[32;1:3u")  # Space is released
    terminal.press("right", "right", "b")
    terminal.wait_for("│ a*** b")
    terminal.press("enter")
    terminal.wait_gone("Sketch")
    holds(terminal, "a*** b")


def test_stopwatch(pi):
    release = threading.Event()
    pi.model.script(Reply("One moment", hold=release))
    terminal = start(pi, "stopwatch")
    terminal.submit("go")
    terminal.wait_for("│ busy 0:")
    assert "Working" not in terminal.screen
    release.set()
    terminal.wait_gone("busy")


def test_vi_keys(pi):
    terminal = start(pi, "vi_keys")
    terminal.wait_for("insert")
    terminal.type("one two")
    terminal.press("escape")
    terminal.wait_for("normal")
    terminal.type("0xqwDA")
    terminal.wait_for("insert")
    terminal.type("w")
    holds(terminal, "new")


def test_terminal_programs(pi):
    terminal = start(pi, "terminal_programs")
    terminal.submit("""/run sh -c 'test -t 0 && echo Your" "name?; read name; echo $name > name; exit 3'""")
    terminal.wait_for("Your name?")
    terminal.type("Ada\r")
    terminal.wait_for("sh ended with code 3.")
    assert (pi.project / "name").read_text() == "Ada\n"
    terminal.submit("/run no-such-program")
    terminal.wait_for("no-such-program could not be started: it is not installed")
    terminal.type("still here")
    holds(terminal, "still here")


def test_outside_the_terminal_each_says_what_it_can(pi):
    install(
        pi, "mentions", "production", "sketch", "stopwatch", "terminal_programs", "theme_picker", "vi_keys"
    )
    pi.model.default = "See PEP 8."
    rpc = pi.rpc()
    for prompt in ("/production", "/sketch", "/themes", "/run true", "hello"):
        rpc.prompt(prompt)
    assert rpc.statuses == {"production": "● live"}
    assert [it["title"] for it in rpc.events if it.get("method") == "setTitle"] == ["PRODUCTION project"]
    assert rpc.notices == [
        "Sketching needs the terminal.",
        "There are themes only in the terminal.",
        "/run: true needs a terminal, and Pi is not running in one.",
    ]
    printed = pi.run("-p", "/production", "hello")
    assert (printed.stdout, printed.stderr, printed.returncode) == ("See PEP 8.\n", "", 0)
