"""Finding a preset by its name, and the order of cycling."""

from difflib import get_close_matches

from piplug import PluginError


def match_name(typed: str, names: list[str]) -> str:
    """Letter case only breaks ties."""
    found = [typed] if typed in names else [name for name in names if name.casefold() == typed.casefold()]
    if len(found) == 1:
        return found[0]
    offered = found or get_close_matches(typed, names, 10, 0)
    raise PluginError(f'No preset is called "{typed}". There are: {", ".join(offered)}.')


def cycle_order(names: list[str], current: str | None, step: int) -> list[str]:
    """Every name, in the order in which cycling from `current` meets them."""
    ordered = names[::step]
    start = ordered.index(current) + 1 if current in ordered else 0
    return ordered[start:] + ordered[:start]
