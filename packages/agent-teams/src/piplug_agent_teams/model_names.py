"""Which of the user's models a name such as `sonnet` or `provider/id:high` means."""

import re
from collections.abc import Sequence
from typing import cast, get_args

from piplug import Model, ThinkingLevel

_NOISE = re.compile(r"\[\w+\]$|[-@]20\d\d-?\d\d-?\d\d|-v\d+:\d+$|-latest$")


def split_level(name: str, models: Sequence[Model]) -> tuple[str, ThinkingLevel | None]:
    """An id may hold a colon too, as Ollama's do."""
    rest, _, level = name.strip().rpartition(":")
    is_id = any(name.strip().casefold() in (it.id.casefold(), str(it).casefold()) for it in models)
    if rest and level.casefold() in get_args(ThinkingLevel) and not is_id:
        return rest, cast(ThinkingLevel, level.casefold())
    return name.strip(), None


def _parts(name: str) -> tuple[set[str], tuple[int, ...]]:
    """The words and the version, so that `claude-4-sonnet` is `claude-sonnet-4-20250514`."""
    pieces = re.findall(r"[a-z]+|\d+", _NOISE.sub("", name.rpartition("/")[2].casefold()))
    version = [int(it[:12]) for it in pieces if it.isdigit()]
    while version and not version[-1]:
        version.pop()
    return {it for it in pieces if not it.isdigit()}, tuple(version)


def resolve(name: str, models: Sequence[Model], current: Model | None) -> Model | None:
    """Only a name that gives its provider can leave the current one: a guess must not send data elsewhere."""
    provider, _, id = name.casefold().partition("/")
    own = [it for it in models if current and it.provider == current.provider]
    named = [it for it in models if id and it.provider.casefold() == provider]
    exact = [it for it in named if it.id.casefold() == id]
    exact += [it for it in own if it.id.casefold() == name.casefold()]
    return next(iter(exact), None) or _nearest(name, named, current) or _nearest(name, own, current)


def _nearest(name: str, models: Sequence[Model], current: Model | None) -> Model | None:
    """Without a version, the newest of the family. The current model goes first if it is of that family."""
    words, version = _parts(name)
    parts = {str(it): _parts(it.id) for it in models}

    def fits(model: Model) -> bool:
        its_words, its_version = parts[str(model)]
        return bool(words) and words <= its_words and version in ((), its_version)

    def rank(model: Model) -> tuple[bool, int, tuple[int, ...], int]:
        its_words, its_version = parts[str(model)]
        return not version and model == current, -len(its_words), its_version, -len(model.id)

    return max(filter(fits, models), key=rank, default=None)
