import re
import time
from pathlib import Path

from pytest_bdd import given, parsers, scenarios, then, when
from tests.waiting import wait_run_ended

from piplug.testing import Call

scenarios("views.feature")


@given("the views plugin")
def views_plugin(pi, scene):
    scene.plugin = pi.extension("views.py", Path(__file__).parent / "plugins/views.py")
    painter = """
        export default (pi) => pi.registerCommand("paint", { handler: async (name, { ui }) => {
          ui.setTheme(name);
          const line = (theme) => [theme.fg("accent", `painted ${name}`)];
          ui.setWidget("paint", (_, theme) => ({ render: () => line(theme), invalidate() {} }));
        } });
    """
    pi.extension("painter.js", painter)


@given(parsers.parse("Pi is open in a terminal of {rows:d} rows"), target_fixture="terminal")
def short_terminal(pi, rows):
    return pi.terminal(rows=rows)


@when(parsers.parse('the model calls "{tool}" for "{what}"'))
def call(pi, terminal, tool, what):
    pi.model.script(Call(tool, what=what), f"That was {what}.")
    terminal.submit("go")
    if what != "gold":
        terminal.wait_for(f"That was {what}.")
        wait_run_ended(terminal)


@then("the row has a spinner and a running clock")
def ticking(terminal):
    seen = set()
    terminal.wait_for(
        lambda: seen.update(re.findall(r"[⠋-⠿] dig gold · \d+\.\ds", terminal.screen)) or len(seen) > 2
    )


@when("the digging ends")
def bottom(pi):
    (pi.project / "bottom").touch()


@when("the views plugin's wording is changed")
def reword(scene):
    scene.plugin.write_text(scene.plugin.read_text().replace("plots", "lots").replace("says", "reads"))


@when("Pi is opened again on that session", target_fixture="terminal")
def reopen(pi, terminal):
    terminal.close()
    return pi.terminal("--continue", rows=50)


@then("the model got the letter and not the card")
def letter_only(pi):
    assert b"Dear model" in pi.model.requests[-1].raw
    assert b"MARK" not in pi.model.requests[-1].raw


@when(parsers.parse("the terminal is resized to {columns:d} columns"))
def resize(terminal, columns):
    terminal.resize(columns, 40)


@then(parsers.parse("the frame spans {columns:d} columns"))
def frame_width(terminal, columns):
    terminal.wait_for(f" ╭{'─' * (columns - 4)}╮")


@then(parsers.parse('a change of theme changes the colour of "{text}"'))
def themed(pi, terminal, text):
    colours = []
    for theme in "dark", "light":
        terminal.submit(f"/paint {theme}")
        terminal.wait_for(f"painted {theme}")
        # The extension paints its own words in the theme's accent.
        terminal.wait_for(lambda: terminal.cell_of(text).foreground == terminal.cell_of("painted").foreground)
        colours.append(terminal.cell_of(text).foreground)
    assert colours[0] != colours[1]


@given(parsers.parse('a JavaScript extension that asks when the pane\'s input gets a "{key}"'))
def interrupter(pi, key):
    """It also feeds Pi the keys that are on their way, which a test could not send in time for certain."""
    source = f"""
        import {{ readFileSync }} from "node:fs";
        export default (pi) => pi.on("session_start", (_, ctx) => {{
          const tell = (answer) => ctx.ui.notify(`answered ${{answer}}`);
          const ask = () => {{
            ctx.ui.confirm("Delete everything?", "").then(tell);
            setImmediate(() => process.stdin.emit("data", readFileSync("late-keys", "utf8")));
          }};
          ctx.ui.onTerminalInput((data) => void (data === "{key}" && setTimeout(ask)));
        }});
    """
    pi.extension("ask.js", source)


@when(parsers.parse('I type "{first}" and go on with "{rest}" and Enter as the dialog opens'))
def type_through(pi, terminal, first, rest):
    (pi.project / "late-keys").write_bytes(f"{rest}\r".encode())
    terminal.type(first)


@when("I pause, and choose No")
def choose_no(terminal):
    time.sleep(1)  # the user's pause is the input here: a dialog takes no keys from someone who is typing
    terminal.press("down", "enter")
