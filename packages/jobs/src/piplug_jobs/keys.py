"""Turning the text of `send` into what a keyboard would send."""

import re

from piplug import PluginError

MAX_CHARACTERS = 30_000
_NAMED = {
    "enter": "\r",
    "return": "\r",
    "tab": "\t",
    "space": " ",
    "backspace": "\x7f",
    "esc": "\x1b",
    "escape": "\x1b",
    "up": "\x1b[A",
    "down": "\x1b[B",
    "right": "\x1b[C",
    "left": "\x1b[D",
}
_CONTROL = r"(?:(?:ctrl|control)[-+]|c-|\^)(?P<letter>[a-z\\\[\]])"
_KEY = re.compile(rf"<(?:{_CONTROL}|(?P<name>{'|'.join(_NAMED)}))>", re.IGNORECASE)
# Models also write a key in these ways, which are safe to read so only when nothing else is there.
_KEY_ALONE = re.compile(rf"{_CONTROL}|\\(?:x|u00)(?P<code>[01][0-9a-f])|\\(?P<line>[nr])", re.IGNORECASE)


def typed(text: str) -> str:
    """A line is followed by Enter, unless it ends in a key."""
    if not text:
        raise PluginError("Give the text to send. <enter> sends an empty line.")
    if len(text) > MAX_CHARACTERS:
        raise PluginError(f"The text is over the limit of {MAX_CHARACTERS:,} characters. Put it in a file.")
    if alone := _KEY_ALONE.fullmatch(text.strip()):
        return _sequence(alone)
    ends_in_key = text[-1] < " " or text[-1] == "\x7f" or re.search(r"\x1b\[[\d;]*[A-D~]\Z", text)
    if not ends_in_key and not any(it.end() == len(text) for it in _KEY.finditer(text)):
        text += "\n"
    return _KEY.sub(_sequence, text).replace("\r\n", "\r").replace("\n", "\r")


def _sequence(key: re.Match[str]) -> str:
    found = key.groupdict()
    if found["letter"]:
        return chr(ord(found["letter"].upper()) & 0x1F)
    if code := found.get("code"):
        return chr(int(code, 16))
    return _NAMED[found.get("name", "enter").lower()]
