"""Reading what follows `/goal`. It is prose with a few options in it, so a shell's rules would not do."""

import re
from difflib import get_close_matches

from pydantic import ValidationError

from piplug import PluginError
from piplug_goal import prompts
from piplug_goal.goals import Amounts, Goal
from piplug_goal.settings import GoalSettings

MAX_CHARACTERS = 20_000
OPTIONS = ("until", "rounds", "minutes", "cost")
_NAME = rf"(?:--|[–—])(?:{'|'.join(OPTIONS)})(?![\w-])"
_OPTION = re.compile(rf"(?<!\S)({_NAME})(?:=|\s*)", re.IGNORECASE)
_QUOTED = re.compile(r"""(?:"((?:\\.|[^"\\])*)"|'([^']*)'|“([^”]*)”|`([^`]*)`)(?!\S)""", re.DOTALL)
_TO_NEXT_OPTION = re.compile(rf".*?(?=\s+{_NAME}|\s*$)", re.IGNORECASE | re.MULTILINE)
_WORD = re.compile(r"\S*")


def read_goal(typed: str, defaults: GoalSettings) -> Goal:
    if len(typed) > MAX_CHARACTERS:
        raise PluginError(
            f"A goal may have {MAX_CHARACTERS:,} characters. Put the rest in a file, and name it."
        )
    given, prose, at = {}, [], 0
    while option := _OPTION.search(typed, at):
        name = option[1].lstrip("-–—").lower()
        if name in given:
            raise PluginError(f'--{name} is given twice. Join two commands as in --until "one && other".')
        prose.append(typed[at : option.start()])
        given[name], at = _value(typed, option.end(), name)
    text = " ".join(filter(None, map(str.strip, [*prose, typed[at:]])))
    for word in re.findall(r"(?<!\S)--([a-z]+)", text):
        for near in get_close_matches(word, OPTIONS, 1, 0.8):
            raise PluginError(f"There is no option --{word}. Did you mean --{near}?")
    until = given.pop("until", None)
    if not (text or until):
        raise PluginError('Say what the goal is, as in /goal fix the parser --until "pytest -q"')
    try:
        limits = GoalSettings.model_validate(defaults.model_dump() | given)
    except ValidationError as error:
        raise PluginError(f"--{error.errors()[0]['loc'][0]} takes a number above 0.") from None
    return Goal(text=text or prompts.ONLY_A_COMMAND, until=until, limits=Amounts(**limits.model_dump()))


def _value(typed: str, at: int, name: str) -> tuple[str, int]:
    """The value, and where it ends."""
    if found := _QUOTED.match(typed, at):
        value = found[1].replace('\\"', '"') if found[1] else found[found.lastindex or 0]
    else:
        found = (_TO_NEXT_OPTION if name == "until" else _WORD).match(typed, at)
        assert found
        value = found[0] if name == "until" else found[0].removeprefix("$")
        if value.startswith(tuple("\"'“")) and value.count(value[:1]) % 2:
            raise PluginError(f"The quotation mark after --{name} is not closed.")
    if not value.strip() or _OPTION.match(value):
        raise PluginError(f"--{name} needs a value after it.")
    return value.strip(), found.end()
