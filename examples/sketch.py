"""/sketch opens a drawing board over the screen, and Enter pastes the drawing into the editor.

The arrows move, and a key leaves its sign. In a terminal that reports releases, holding Space draws a line.
"""

from piplug import Plugin, Session
from piplug.views import Key, Pressed, Styled, View

plugin = Plugin("sketch")
COLUMNS, ROWS = 40, 8
MOVES = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}


def draw(board: list[list[str]], x: int, y: int) -> View:
    return [
        Styled(*((sign, "reverse" if (column, row) == (x, y) else "") for column, sign in enumerate(line)))
        for row, line in enumerate(board)
    ]


@plugin.command
async def sketch(pi: Session) -> None:
    """Draw a diagram for the model."""
    if pi.mode != "tui":
        await pi.ui.notify("Sketching needs the terminal.")
        return
    board = [[" "] * COLUMNS for _ in range(ROWS)]
    x, y, pen_down = 0, 0, False
    async with pi.ui.overlay("Sketch", width=COLUMNS + 4, keys={"enter": "paste"}, releases=True) as pane:
        async for action in pane:
            match action:
                case Key("space"):
                    pen_down = action.action != "release"
                case Key(action="release"):
                    continue
                case Key(name) if name in MOVES:
                    x, y = (x + MOVES[name][0]) % COLUMNS, (y + MOVES[name][1]) % ROWS
                case Key(text=sign) if len(sign) == 1:
                    board[y][x], x, pen_down = sign, (x + 1) % COLUMNS, False
                case Pressed("enter"):
                    await pi.ui.paste("\n".join("".join(line).rstrip() for line in board).strip("\n"))
                    return
            if pen_down:
                board[y][x] = "*"
            await pane.show(draw(board, x, y))
