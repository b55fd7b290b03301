"""Write docs/pictures/*.svg: each plugin's demo tour, in a real Pi on a screen of 80 by 24.

Name plugins as arguments to make only their pictures. Each screen is also printed as text.
"""

import io
import re
import sys
import tempfile
import time
from importlib.metadata import entry_points
from itertools import dropwhile, groupby, islice
from pathlib import Path

from rich.console import Console
from rich.style import Style
from rich.terminal_theme import MONOKAI
from rich.text import Text

from piplug._cli.demo import BASICS, stage
from piplug.testing import PiHome, Terminal

FOLDER = Path(__file__).parents[1] / "docs" / "pictures"
COLUMNS, ROWS = 80, 24
ENTER = ""
COUNT = ("count the words", "The tool answered")
# For each plugin: what to type, and the text that shows when that step is over.
SCENES: dict[str, list[tuple[str, str]]] = {
    "agent-teams": [("send two scouts", "They work in the background")],
    "ask-user": [("paint the tower", "Red stripes")],
    "btw": [COUNT, ("/btw what do you know?", "or press Escape.")],
    "continue": [
        ("tell a long story", "On night 1,"),
        ("/queue write the tests", "Queue 1"),
        ("/queue update the README", "Queue 2"),
    ],
    "goal": [('/goal light the lamp --until "grep lit lamp.txt"', "goal met")],
    "guard": [("clear the sketches", "Run this command?")],
    "jobs": [("serve and build", "The server still runs.")],
    "kagi": [("search for lighthouses", "Allow once")],
    "keyboard": [("light up", "simulated keyboard #0cd20c")],
    "lean": [("polish the prisms", "I got that from"), ("/lean", "tokens in the context")],
    "memory": [
        ("/remember The spare wick is in the blue tin", "/memory undo"),
        ("where is the spare wick?", "as you told me"),
        ("no, we always polish the lens with silk", "Always polish the lens"),
    ],
    "notify": [("/notify test", "This is a test")],
    "plan-mode": [("/plan dim the lamp", "In one step"), (ENTER, "Keep planning")],
    "presets": [("/preset deep", "Preset deep:"), ("/preset", "fast")],
    "recap": [COUNT, ("/recap now", "This recap is scripted")],
    "sessions": [("/sessions foghorn", "sound twice")],
    "skills": [("/skills add ~/keeping", "2 skills"), ("the lens is dirty", "The skill says")],
    "statusline": [("/name Tidy up", "Tidy up"), COUNT],
    "todo": [("do the chores", "The clock needs your key")],
    "undo": [("spoil the log", "The tool answered"), ("/undo", "Cancel")],
    "vision": [("what is in lamp.gif?", "I was told")],
    "watchdog": [("get stuck", "corrected the model")],
    "worktree": [
        ("/worktree foghorn", "worktree/foghorn"),
        ("sketch a foghorn", "The sketch is in"),
        ("/worktree exit", "Leave the worktree"),
    ],
}
# rich's own template fetches a font from the web.
TEMPLATE = """\
<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg" xml:space="preserve">
<style>
.{unique_id}-matrix {{ font: {char_height}px ui-monospace, Menlo, "DejaVu Sans Mono", monospace; }}
.{unique_id}-title {{ font: bold 18px sans-serif; }}
{styles}
</style>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">
{backgrounds}
<g class="{unique_id}-matrix">{matrix}</g>
</g>
</svg>
"""


def photograph(plugin: str) -> list[Text]:
    """Play the plugin's scene, and return the rows of the last screen."""
    tours = [BASICS, entry_points(group="piplug.demo")[plugin].load()]
    with PiHome() as home:
        # Pi writes a folder in the home with a tilde, which keeps this machine's paths off the screen.
        home.project = home.project.rename(home.home / "lighthouse")
        with stage(home, tours):
            home.only(plugin)
            (home.agent_dir / "extensions" / "welcome.ts").unlink()
            home.settings({"theme": "dark"})
            terminal = home.terminal(columns=COLUMNS, rows=ROWS)
            for typed, shown in SCENES[plugin]:
                if typed:
                    terminal.paste(typed)
                terminal.press("enter")
                terminal.wait_for(shown)
                settle(terminal)
            return [styled_line(terminal, row) for row in range(ROWS)]


def settle(terminal: Terminal) -> None:
    """Wait for a still screen, but only briefly: a spinner or a streaming reply never stands still."""
    for _ in range(3):
        before = terminal.screen
        time.sleep(0.5)
        if terminal.screen == before:
            return


def cropped(rows: list[Text]) -> list[Text]:
    """What is below Pi's start-up warnings and any temporary path, with runs of empty rows made one."""
    unwanted = ("Warning:", tempfile.gettempdir())
    last = max((at for at, row in enumerate(rows) if any(it in row.plain for it in unwanted)), default=-1)
    if last >= 0:
        rows = list(dropwhile(lambda row: not is_blank(row), rows[last:]))  # with the rest of its box
    groups = groupby(rows, is_blank)
    return [row for blank, group in groups for row in islice(group, 1 if blank else None)]


def svg(rows: list[Text]) -> str:
    console = Console(file=io.StringIO(), record=True, width=COLUMNS)
    for row in rows:
        console.print(row, no_wrap=True)
    drawn = console.export_svg(title="pi", theme=MONOKAI, code_format=TEMPLATE, unique_id="pi")
    # No row overflows, and text that is only spaces draws nothing.
    drawn = re.sub(r' clip-path="[^"]*"|<text[^>]*>(?:&#160;|\s)*</text>', "", drawn)
    return drawn.replace("&#160;", "\N{NO-BREAK SPACE}")


def styled_line(terminal: Terminal, row: int) -> Text:
    line = Text()
    for cell in (terminal.cell(row, column) for column in range(COLUMNS)):
        colour, background = (f"#{it}" if is_hex(it) else None for it in (cell.foreground, cell.background))
        style = Style(color=colour, bgcolor=background, bold=cell.bold, reverse=cell.reverse)
        if line.spans and line.spans[-1].style == style:
            line.append(cell.text)
            line.spans[-1] = line.spans[-1].extend(len(cell.text))
        else:
            line.append(cell.text, style)
    return line


def is_blank(row: Text) -> bool:
    return not row.plain.strip() and not row.get_style_at_offset(Console(), 0).bgcolor


def is_hex(colour: str) -> bool:
    return not colour.strip("0123456789abcdef")


def main() -> None:
    for plugin in sys.argv[1:] or SCENES:
        rows = cropped(photograph(plugin))
        (FOLDER / f"{plugin}.svg").write_text(svg(rows), encoding="utf-8")
        print(f"# {plugin}", *(row.plain.rstrip() for row in rows), sep="\n")


if __name__ == "__main__":
    main()
