"""What a plugin file needs, by its PEP 723 header. Only a file that has one pays for importing this."""

import platform
import re
import tomllib
from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, distribution

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from piplug._base.data import explain
from piplug._base.errors import PluginError

_START, _END = "# /// script", "# ///"


class _Header(BaseModel):
    model_config = ConfigDict(extra="forbid")

    dependencies: list[str] = Field(default_factory=list)
    python: str = Field("", alias="requires-python")
    tool: object = None


def _block(source: str) -> str:
    """The TOML between the header's first and last line."""
    lines = [line.rstrip() for line in re.split(r"\r\n?|\n", source)]
    if _START not in lines:
        return ""
    content: list[str] = []
    for line in lines[lines.index(_START) + 1 :]:
        if line == _END:
            return "\n".join(content)
        if line[:1] not in ("", "#"):
            break
        content.append(line[1:])
    raise PluginError(f"its `{_START}` header has no closing `{_END}` line.")


def declared(source: bytes) -> list[Requirement]:
    """Those that apply to this Python. A header that is faulty, or wants another Python, raises."""
    try:
        header = _Header.model_validate(tomllib.loads(_block(source.decode("utf-8-sig", "replace"))))
        pythons = SpecifierSet(header.python)
        requirements = [Requirement(text) for text in header.dependencies]
    except (tomllib.TOMLDecodeError, InvalidRequirement, InvalidSpecifier, ValidationError) as error:
        cause = explain(error) if isinstance(error, ValidationError) else " ".join(str(error).split())
        raise PluginError(f"its `{_START}` header is not valid: {cause.rstrip(' ^~')}.") from None
    if not pythons.contains(version := platform.python_version(), prereleases=True):
        raise PluginError(f"it needs Python {pythons}, and piplug is installed for {version}.")
    return [it for it in requirements if not it.marker or it.marker.evaluate()]


def needs_of(name: str, extra: str = "") -> Iterator[Requirement]:
    """What an installed distribution requires, with that extra."""
    for requirement in map(Requirement, distribution(name).requires or ()):
        if not requirement.marker or requirement.marker.evaluate({"extra": extra}):
            yield requirement


def is_installed(requirement: Requirement, within: frozenset[tuple[str, str]] = frozenset()) -> bool:
    try:
        version = distribution(requirement.name).version
    except PackageNotFoundError:
        return False
    extras = {(requirement.name, extra) for extra in requirement.extras} - within
    return requirement.specifier.contains(version, prereleases=True) and all(
        is_installed(it, within | extras) for extra in extras for it in needs_of(*extra)
    )
