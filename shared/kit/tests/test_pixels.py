import pytest

from piplug import PluginError
from piplug.views import Pixels, as_text


@pytest.mark.posix
def test_a_picture_is_drawn_two_pixels_to_a_cell_and_shrinks_to_fit(pi, plugin):
    plugin("""
        from piplug.views import Key, Pixels
        RED, GREEN, BLUE = b"\\xff\\0\\0", b"\\0\\xff\\0", b"\\0\\0\\xff"

        @plugin.command
        async def play(pi):
            async with pi.ui.overlay(width=24, releases=True) as box:
                await box.show(["small", Pixels(2, 3, RED + GREEN + BLUE * 2 + GREEN * 2)])
                async for action in box:
                    if isinstance(action, Key):
                        await box.show(["large", Pixels(400, 40, (RED * 200 + BLUE * 200) * 40)])
    """)
    terminal = pi.terminal()

    def colours(label, down, right):
        terminal.wait_for(label)
        row, line = next(it for it in enumerate(terminal.lines) if label in it[1])
        cell = terminal.cell(row + 1 + down, line.index(label) + right)
        return cell.text, cell.foreground, cell.background

    terminal.submit("/play")
    assert colours("small", 0, 0) == ("▀", "ff0000", "0000ff")
    assert colours("small", 0, 1) == ("▀", "00ff00", "0000ff")
    assert colours("small", 1, 0) == ("▀", "00ff00", "default")
    terminal.type("x")
    assert colours("large", 0, 9) == ("▀", "ff0000", "ff0000")
    assert colours("large", 0, 19) == ("▀", "0000ff", "0000ff")
    assert colours("large", 1, 0)[0] != "▀"


def test_elsewhere_it_is_named_and_a_wrong_size_is_refused():
    assert as_text(Pixels(2, 1, bytes(6))) == "[a picture of 2 by 1 pixels]"
    for width, height, size in [(2, 1, 8), (0, 0, 0), (2000, 2000, 12_000_000)]:
        with pytest.raises(PluginError, match="Pixels"):
            Pixels(width, height, bytes(size))
