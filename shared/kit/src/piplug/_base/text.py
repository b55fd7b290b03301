"""Text from users, models and files, made safe to show."""

import re

CONTROL = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]"  # cursor and colour sequences
    r"|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # titles, links, clipboard, images
    r"|\x1b[()][0AB]|\x1b[78=>]"  # character sets, as in `tput sgr0`; saved cursor; keypad
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f]"
)


def plain(text: str) -> str:
    """`text` without escape sequences and control characters. Tabs and line feeds stay."""
    return CONTROL.sub("", text)


def one_line(text: str) -> str:
    """Like `plain`, with each run of white space made one space."""
    return " ".join(plain(text).split())


def counted(number: int, noun: str, plural: str = "") -> str:
    """`1 file` or `1,200 files`. Give `plural` where it is not `noun` and an s."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
