"""The commands that take numbers or names offer them. The kit's own tests cover subcommands."""

import pytest

from piplug.testing import Call

pytestmark = pytest.mark.posix


def test_arguments_complete_in_the_terminal(pi):
    pi.only("todo", "undo")
    pi.model.script(
        [Call("write", path=name, content="x") for name in ("one.txt", "my notes.txt")], "Written."
    )
    terminal = pi.terminal()
    terminal.submit("write two files")
    terminal.wait_for("Written.")
    terminal.submit("/todos add polish the lens\nwind the clock")
    terminal.wait_for("#2 wind the clock")  # the bare text is also in the editor, before the command has run
    for typed, listed, completed in [
        ("/todos done 1 wind", "→ 2", "/todos done 1 2"),
        ("/undo except not", "→ my notes.txt", "/undo except 'my notes.txt'"),
        ("/rewind two", "→ 1", "/rewind 1"),
        ("/rewind 1 c", "→ conversation", "/rewind 1 conversation"),
        ("/piplug off to", "→ todo", "/piplug off todo"),
    ]:
        terminal.paste(typed[:-1])
        terminal.type(typed[-1])
        terminal.wait_for(listed)
        terminal.press("tab")
        terminal.wait_for(lambda completed=completed: terminal.editor.strip() == completed)
        terminal.press("ctrl+u")
        terminal.wait_for(lambda: not terminal.editor)
