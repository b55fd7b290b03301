"""Sections of settings.json that were probably meant for a plugin, and that nothing reads."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from typing import Any

from piplug._base.data import Json
from piplug._base.errors import SettingsError
from piplug._base.setup import Setup
from piplug._settings.files import read_settings
from piplug._settings.layers import Settings

PI_SECTIONS = frozenset(
    [
        "branchSummary",
        "codemode",
        "compaction",
        "extensionChangelogVersions",
        "images",
        "markdown",
        "modelThinkingLevels",
        "notices",
        "retry",
        "terminal",
        "thinkingBudgets",
        "warnings",
    ]
)


def _letters(name: str) -> str:
    return re.sub(r"^piplug[\W_]|[\W_]", "", name.strip().casefold())


def _is_meant_for(settings: Settings[Any], key: str, section: Json) -> bool:
    """Other extensions have sections too, so a name that is only near must also hold a known setting."""
    if key.strip().casefold() == settings.section:
        return False  # reading the settings reports it
    if _letters(key) == _letters(settings.section):
        return True
    fits = settings.model.model_config.get("extra") == "allow" or section.keys() & settings._names.keys()
    return bool(fits) and SequenceMatcher(None, _letters(key), _letters(settings.section)).ratio() >= 0.75


def misspelt_sections(setup: Setup, declared: Sequence[Settings[Any]], names: set[str]) -> Iterator[str]:
    """`names` are those of all plugins, also the ones that are off."""
    known = PI_SECTIONS | names | {it.section for it in declared}
    for path in sorted({path for path, _ in setup._inputs.sections}):
        with suppress(SettingsError):
            for key, section in read_settings(path).items():
                if key in known or not isinstance(section, dict):
                    continue
                if meant := next((it for it in declared if _is_meant_for(it, key, section)), None):
                    setup._inputs.sections.add((path, key.strip().lower().split(".")[0]))
                    yield f'{path}: no plugin reads "{key}". Did you mean "{meant.section}"?'
