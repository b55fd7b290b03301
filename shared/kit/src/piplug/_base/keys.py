"""The bytes that a terminal sends for a key, named as in Pi's keybindings."""

_MODIFIERS = {"shift": 1, "alt": 2, "ctrl": 4}
_CHARACTERS = {"enter": "\r", "tab": "\t", "space": " ", "backspace": "\x7f", "escape": "\x1b"}
_LETTERED = {"up": "A", "down": "B", "right": "C", "left": "D", "home": "H", "end": "F"}
_NUMBERED = {"insert": 2, "delete": 3, "pageup": 5, "pagedown": 6} | {
    f"f{index}": code for index, code in enumerate([11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 23, 24], start=1)
}


def sequence(key: str) -> str:
    *held, name = key.lower().split("+") if len(key) > 1 else [key]
    known = len(name) == 1 or name in {*_CHARACTERS, *_LETTERED, *_NUMBERED}
    if not known or not set(held) <= set(_MODIFIERS):
        raise ValueError(f"Unknown key {key!r}. Write it like enter, up, f5, ctrl+o or shift+tab.")
    modifiers = f";{1 + sum(_MODIFIERS[modifier] for modifier in held)}" if held else ""
    if name in _LETTERED:
        return f"\x1b[{'1' if held else ''}{modifiers}{_LETTERED[name]}"
    if name in _NUMBERED:
        return f"\x1b[{_NUMBERED[name]}{modifiers}~"
    character = _CHARACTERS.get(name, name)
    # Kitty's form is unambiguous: a bare ESC would merge with the next key into Alt+key.
    return f"\x1b[{ord(character)}{modifiers}u" if held or name == "escape" else character


def classic_sequence(key: str) -> str:
    """The same for a terminal without the Kitty protocol. Empty if such a terminal has no such key."""
    *held, name = key.lower().split("+") if len(key) > 1 else [key]
    if held == ["shift"] and name == "tab":
        return "\x1b[Z"
    if not held and name in ("f1", "f2", "f3", "f4"):
        return "\x1bO" + "PQRS"[int(name[1]) - 1]
    if not set(held) <= set(_MODIFIERS):
        return ""
    if name in _LETTERED or name in _NUMBERED:
        return sequence(key)
    character = _CHARACTERS.get(name, name)
    if len(character) != 1:
        return ""
    if "ctrl" in held and (character == " " or "@" <= character.upper() <= "_"):
        character = chr(ord(character.upper()) & 0x1F)
    elif "shift" in held:
        character = character.upper()
    return "\x1b" * ("alt" in held) + character
