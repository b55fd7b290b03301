import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from piplug._base.text import one_line, plain

PIECES = ["\x1b", "[", "]", "31m", "\x07", "\\", "_", "\x9b", "\r", "\n", "\t", "a", "한", "\x00", ";"]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_no_control_character_survives(text):
    assert {it for it in plain(text) if unicodedata.category(it) == "Cc"} <= {"\n", "\t"}
    assert "\n" not in one_line(text)


def test_the_words_stay():
    assert plain("\x1b[1;31mred\x1b[0m \x1b]8;;u\x1b\\link\x1b]8;;\x07 [b]\r\n") == "red link [b]\n"


def test_the_short_sequences_of_terminfo_leave_nothing():
    assert plain("\x1b7\x1b[1merror\x1b(B\x1b[m: (B)\x1b8") == "error: (B)"
