"""Write docs/pictures/*.svg: the screen of a real Pi, on the demo's tours."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.metadata import entry_points
from itertools import groupby, islice
from pathlib import Path

from rich.console import Console
from rich.style import Style
from rich.terminal_theme import MONOKAI
from rich.text import Text

from piplug._cli.demo import BASICS, stage
from piplug.testing import PiHome, Terminal

FOLDER = Path(__file__).parents[1] / "docs" / "pictures"
COLUMNS, ROWS = 84, 48
# rich's own template fetches a font from the web.
TEMPLATE = """\
<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg" xml:space="preserve">
<style>
.{unique_id}-matrix {{ font: {char_height}px ui-monospace, Menlo, "DejaVu Sans Mono", monospace; }}
.{unique_id}-title {{ font: bold 18px sans-serif; }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">
{backgrounds}
<g class="{unique_id}-matrix">{matrix}</g>
</g>
</svg>
"""


@contextmanager
def picture(*plugins: str) -> Iterator[Terminal]:
    """Saves what is on screen at the end, between Pi's start-up warnings and its footer."""
    tours = [BASICS, *(point.load() for point in entry_points(group="piplug.demo") if point.name in plugins)]
    with PiHome() as home, stage(home, tours):
        home.only(*plugins)
        (home.agent_dir / "extensions" / "welcome.ts").unlink()
        home.settings({"theme": "dark"})
        home.env["COLORTERM"] = "truecolor"
        terminal = home.terminal(columns=COLUMNS, rows=ROWS)
        yield terminal
        lines = terminal.lines
        first = max((row for row, line in enumerate(lines) if "Warning:" in line), default=-1) + 1
        # A review covers the footer.
        footer = max(
            (row for row, line in enumerate(lines) if line.startswith(str(home.project))), default=len(lines)
        )
        console = Console(file=io.StringIO(), record=True, width=COLUMNS)
        for blank, rows in groupby(range(first, footer), partial(is_blank, terminal)):
            for row in islice(rows, 1 if blank else None):
                console.print(styled_line(terminal, row), no_wrap=True)
        path = FOLDER / f"{plugins[0]}.svg"
        console.save_svg(str(path), title="pi", theme=MONOKAI, code_format=TEMPLATE, unique_id="pi")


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


def is_blank(terminal: Terminal, row: int) -> bool:
    return not terminal.lines[row].strip() and terminal.cell(row, 0).background == "default"


def is_hex(colour: str) -> bool:
    return not colour.strip("0123456789abcdef")


def main() -> None:
    with picture("plan-mode") as terminal:
        terminal.submit("/plan dim the lamp")
        terminal.wait_for("enter select")
        terminal.press("enter")
        terminal.wait_for("Keep planning")
    with picture("btw") as terminal:
        terminal.submit("count the words")
        terminal.wait_for("The tool answered")
        terminal.submit("/btw what do you know?")
        terminal.wait_for("or press Escape.")
        terminal.wait_for("· scripted/")


if __name__ == "__main__":
    main()
