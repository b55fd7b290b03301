"""The user's snippets: the built-in ones, then each settings layer with the files that it includes."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from piplug import Layer, SettingsError, Setup, plain, read_document
from piplug_continue.prompts import CONTINUE
from piplug_continue.settings import ContinueSettings
from piplug_continue.snippets import Snippet

MAX_SNIPPETS = 5_000
_INCLUDE = "_include"
_FORMS = 'use "prefix", [prefix], [prefix, suffix], {prefix, suffix, punctuate} or null'

Definition = tuple[str, str, object]
"""Where it stands, its name, and its value as written."""


def load_snippets(layers: Sequence[Layer[ContinueSettings]], setup: Setup) -> dict[str, Snippet]:
    snippets = dict.fromkeys(["c", "continue"], Snippet(suffix=CONTINUE))
    for layer in layers:
        for source, key, value in _definitions(layer.source, layer.values.snippets, setup):
            name = key.strip().removeprefix("/")
            try:
                if value is None:
                    snippets.pop(name, None)
                elif not re.fullmatch(r"[^\W_][\w.:-]*", name):
                    raise ValueError(
                        "a name starts with a letter or digit, and has no spaces or symbols but _ - . :"
                    )
                elif name not in snippets and len(snippets) >= MAX_SNIPPETS:
                    setup.warn(f"{source}: snippets past the limit of {MAX_SNIPPETS:,} are left out.")
                    break
                else:
                    snippets[name] = parse_snippet(value)
            except ValueError as error:
                setup.warn(f'{source}: the snippet "{key}" is left out: {error}.')
    return snippets


def parse_snippet(value: object) -> Snippet:
    match value:
        case str():
            fields: dict[str, object] = {"prefix": value}
        case [_] | [_, _]:
            fields = dict(zip(["prefix", "suffix"], value, strict=False))
        case dict() if value:
            fields = {str(key).strip().lower(): item for key, item in value.items()}
        case _:
            raise ValueError(_FORMS)
    prefix, suffix, punctuate = (fields.pop(key, None) for key in ("prefix", "suffix", "punctuate"))
    if fields:
        raise ValueError(f'"{min(fields)}" is not one of prefix, suffix and punctuate')
    if not isinstance(prefix, str | None) or not isinstance(suffix, str | None):
        raise ValueError("its prefix and suffix must be texts")
    switch = str(punctuate).lower() if isinstance(punctuate, str | bool | None) else ""
    if switch not in ("none", "true", "yes", "on", "false", "no", "off"):
        raise ValueError("punctuate must be true or false")
    return Snippet(plain(prefix or ""), plain(suffix or ""), switch not in ("false", "no", "off"))


def _definitions(source: str, snippets: object, setup: Setup) -> Iterator[Definition]:
    if isinstance(snippets, str):
        snippets = {_INCLUDE: snippets}
    if not isinstance(snippets, dict | None):
        setup.warn(f"{source}: continue.snippets must hold snippets by name, or be the path of a file.")
        return
    inline = []
    for key, value in (snippets or {}).items():
        if key.lower() != _INCLUDE:
            inline.append((source, key, value))
        elif value is not None:
            for path in value if isinstance(value, list) else [value]:
                try:
                    yield from _included(path, setup)
                except SettingsError as error:
                    setup.warn(f"{source} includes a file that is left out. {error}")
    yield from inline


def _included(written: object, setup: Setup) -> Iterator[Definition]:
    if (
        not isinstance(written, str)
        or not re.search(r"(?i)\.(json|ya?ml)$", written.strip())
        or "\0" in written
    ):
        raise SettingsError(f"{written!r} is not the path of a .json, .yaml or .yml file.")
    try:
        path = setup.agent_dir / Path(written.strip()).expanduser()
    except RuntimeError:
        raise SettingsError(f"{written} starts in the home of a user who does not exist.") from None
    setup.watch(path)
    if path.suffix.lower() == ".json":
        document = read_document(path)
    else:
        from piplug_continue.yaml_text import parse_yaml  # most users never pay for importing it

        document = read_document(path, parse_yaml)
    for key, value in document.items():
        if str(key).lower() == _INCLUDE:
            setup.warn(f"{path}: an included file cannot include others. List them in the settings instead.")
        else:
            yield str(path), str(key), value
