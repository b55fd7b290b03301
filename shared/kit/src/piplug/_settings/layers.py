"""A plugin's settings: a pydantic model, filled from layers of files and the environment."""

import asyncio
import copy
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ValidationError
from pydantic.alias_generators import to_camel

from piplug._base.data import Json, explain, revealed
from piplug._base.errors import PluginError, SettingsError
from piplug._base.secrets import MASKS, is_secret, secret_keys, secrets_in
from piplug._base.setup import Setup
from piplug._base.threads import methods_wait_in_def
from piplug._session.session import Session
from piplug._settings.files import change_settings, read_settings, stamp_of
from piplug._wire.protocol.shapes import SecretPlaces

S = TypeVar("S", bound=BaseModel)
FileScope = Literal["file", "global", "project"]
Scope = FileScope | Literal["environment"]


AnyCase = BeforeValidator(lambda value: value.strip().casefold() if isinstance(value, str) else value)
"""In `Annotated`: a word from a fixed list may be typed in any letter case."""


class GlobalOnly:
    """In `Annotated`: a project cannot set this field. For endpoints and anything that runs a command."""


@dataclass(frozen=True)
class Env:
    """In `Annotated`: a variable that overrides the files or, as a `fallback`, only fills a gap."""

    name: str
    fallback: bool = False


@dataclass(frozen=True)
class Layer(Generic[S]):
    """What one source sets. `values.model_fields_set` tells its fields from the defaults."""

    scope: Scope
    source: str
    values: S


@dataclass
class _Reading:
    stamp: object
    layers: list[tuple[Scope, str, Json]] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


@methods_wait_in_def
class Settings(Generic[S]):
    """A plugin's settings, from files and variables. `plugin.settings` makes them."""

    def __init__(self, section: str, model: type[S]) -> None:
        self.section = section
        self.model = model
        fields = model.model_fields
        if required := [name for name, info in fields.items() if info.is_required()]:
            raise PluginError(f"Give the setting {required[0]} a default: a new user has no settings.")
        self._keys = {name: info.alias or to_camel(name) for name, info in fields.items()}
        self._names = {spelling: name for name, key in self._keys.items() for spelling in (name, key)}

    def get(self, pi: Session | Setup) -> S:
        """The settings as they are now. A bad file or value is reported once and left out."""
        merged: Json = {}
        for _, _, values in self._sound_layers(_setup(pi)):
            merged = _merge(merged, values)
        return self._validate(merged)

    def layers(self, pi: Session | Setup) -> list[Layer[S]]:
        """Each source that sets something, weakest first, for plugins that merge in their own way."""
        layers: list[Layer[S]] = []
        merged: Json = {}
        for scope, source, values in self._sound_layers(_setup(pi)):
            merged = _merge(merged, values)
            try:
                own = self._validate(values)
            except ValidationError:  # it sets only a part of something, and the layers below have the rest
                whole = self._validate(merged)
                own = self.model.model_construct(**{name: getattr(whole, name) for name in values})
            layers.append(Layer(scope, source, own))
        return layers

    def faults(self, pi: Session | Setup) -> list[str]:
        """Why something that the user wrote was left out. A gate should not lose a rule in silence."""
        return list(self._read(_setup(pi)).faults)

    async def save(self, pi: Session, scope: FileScope = "global", /, **changes: object) -> None:
        """Write fields to one file. None removes a field."""
        await self.update(pi, lambda _: changes, scope)

    async def choose(self, pi: Session, /, **changes: object) -> bool:
        """Save what the user chose in a command. If a stronger source undoes it, warn and return False."""
        await self.save(pi, **changes)
        removed = {name for name, value in changes.items() if value is None}
        if any(
            scope == "file" and removed & values.keys() for scope, _, values in self._sound_layers(pi.setup)
        ):
            await self.save(pi, "file", **dict.fromkeys(removed))
        layers = self.layers(pi)
        for name, value in changes.items():
            setters = [it for it in layers if name in it.values.model_fields_set]
            if setters and getattr(setters[-1].values, name) != value:
                key = f"{self.section}.{self._keys.get(name, name)}"
                await pi.ui.notify(f"Saved, but {setters[-1].source} sets {key}. Remove it there.", "warning")
                return False
        return True

    async def update(
        self, pi: Session, change: Callable[[S], Mapping[str, object]], scope: FileScope = "global"
    ) -> None:
        """Like `save`, for changes computed from what that file holds. No other Pi can come between."""
        files = self._files(pi.setup)
        if scope not in files:
            raise SettingsError("Nothing was saved: this project has no trusted .pi/settings.json.")
        path = files[scope]

        def edit(document: Json) -> bool:
            section = self._section_of(document, path, scope)
            known = self._known(section, scope, lambda _: None, lambda _: None)
            changes = change(self._validate(self._sound({}, known, lambda _: None)))
            secrets = [self._put(section, name, value, scope) for name, value in changes.items()]
            if scope != "file" and section:
                document[self.section] = section
            return any(secrets)

        try:
            await asyncio.to_thread(change_settings, path, edit)
        except SettingsError as error:
            raise SettingsError(f"Nothing was saved. {error}") from error

    def _put(self, section: Json, name: str, value: object, scope: FileScope) -> bool:
        """Returns whether the value holds a secret."""
        if name not in self._keys and self.model.model_config.get("extra") != "allow":
            raise SettingsError(f"{self.section} has no setting called {name}.")
        key = self._keys.get(name, name)
        if key != name:
            section.pop(name, None)
        if value is None:
            section.pop(key, None)
            return False
        if scope == "project" and name in self._keys and self._global_only(name):
            raise SettingsError(f"A project cannot set {self.section}.{key}.")
        section[key] = revealed(value)
        try:
            secrets = set(secrets_in(dict(self._validate({name: section[key]}))[name]))
        except ValidationError as error:
            raise SettingsError(f"{self.section}.{explain(error)}.") from None
        if any(mask in secret for mask in MASKS for secret in secrets):
            raise SettingsError(f"The secret given for {self.section}.{key} is a mask. Give its real value.")
        return bool(secrets)

    def _secret_places(self, setup: Setup) -> SecretPlaces | None:
        if not (keys := sorted(set(secret_keys(self.model)))):
            return None
        fields = [info for info in self.model.model_fields.values() if is_secret(info.annotation)]
        files = self._files(setup).items()
        return {
            "variables": [it.name for info in fields for it in info.metadata if isinstance(it, Env)],
            "files": [(str(path), None if scope == "file" else self.section) for scope, path in files],
            "keys": keys,
        }

    def _files(self, setup: Setup) -> dict[FileScope, Path]:
        files: dict[FileScope, Path] = {
            "file": setup.agent_dir / f"{self.section}.json",
            "global": setup.agent_dir / "settings.json",
        }
        if setup.project:
            files["project"] = setup.project / ".pi" / "settings.json"
        return files

    def _sound_layers(self, setup: Setup) -> list[tuple[Scope, str, Json]]:
        return self._read(setup).layers

    def _read(self, setup: Setup) -> _Reading:
        """Gates read their settings on every call, so unchanged files are not parsed again."""
        files = self._files(setup)
        before, after = (list(self._variables(setup, fallback=it)) for it in (True, False))
        stamp = (before, after, [stamp_of(path) for path in files.values()])
        known = setup._readings.get(self)
        if isinstance(known, _Reading) and known.stamp == stamp:
            return known
        reading = _Reading(stamp)
        merged: Json = {}
        for scope, source, section in [*before, *self._sections(setup, files, reading.faults), *after]:
            dropped: list[str] = []
            barred: list[str] = []
            if values := self._sound(
                merged, self._known(section, scope, dropped.append, barred.append), dropped.append
            ):
                merged = _merge(merged, values)
                reading.layers.append((scope, source, values))
            reading.faults += [f"{source}: {self.section}.{it}. It is ignored." for it in dropped]
            for problem in barred:
                setup.warn(f"{source}: {self.section}.{problem}. It is ignored.")
        for fault in reading.faults:
            setup.warn(fault)
        setup._readings[self] = reading
        return reading

    def _sections(
        self, setup: Setup, files: dict[FileScope, Path], faults: list[str]
    ) -> Iterator[tuple[Scope, str, Json]]:
        for scope, path in files.items():
            if scope == "file":
                setup.watch(path)
            else:
                setup._inputs.sections.add((path, self.section))
            try:
                yield scope, str(path), self._section_of(read_settings(path), path, scope)
            except SettingsError as error:
                faults.append(str(error))

    def _variables(self, setup: Setup, *, fallback: bool) -> Iterator[tuple[Scope, str, Json]]:
        for name, info in self.model.model_fields.items():
            for marker in info.metadata:
                if isinstance(marker, Env) and marker.fallback == fallback:
                    setup._inputs.variables.add(marker.name)
                    if value := os.environ.get(marker.name, "").strip():
                        yield "environment", f"${marker.name}", {name: value}

    def _section_of(self, document: Json, path: Path, scope: FileScope) -> Json:
        if scope == "file":
            return document
        section = document.get(self.section)
        if section is None:
            for key in document:
                if key.startswith(f"{self.section}."):
                    inner = key.partition(".")[2]
                    raise SettingsError(f'{path}: write "{key}" as "{self.section}": {{"{inner}": ...}}.')
                if key != self.section and key.strip().casefold() == self.section:
                    raise SettingsError(f'{path}: write "{key}" as "{self.section}".')
            return {}
        if not isinstance(section, dict):
            raise SettingsError(f'{path}: "{self.section}" must hold names with their values, as in {{...}}.')
        return section

    def _known(
        self, section: Json, scope: Scope, warn: Callable[[str], None], bar: Callable[[str], None]
    ) -> Json:
        """By field name. An unknown key may be another program's, so only a likely typo is reported."""
        values = {}
        for key, value in section.items():
            name = self._names.get(key)
            if name is None and self.model.model_config.get("extra") == "allow":
                values[key] = value  # a section whose keys the user names
            elif name is None:
                spellings = {known.casefold(): known for known in self._keys.values()}
                for near in get_close_matches(key.strip().casefold(), spellings, 1, 0.8):
                    warn(f'{key} is not a setting; "{spellings[near]}" is')
            elif scope == "project" and self._global_only(name):
                bar(f"{key} can be set only in the global settings")
            else:
                values[name] = value
        return values

    def _sound(self, below: Json, values: Json, warn: Callable[[str], None]) -> Json:
        """`values` less the fields that are not valid on top of `below`."""
        while values:
            try:
                self._validate(_merge(below, values))
                break
            except ValidationError as error:
                fault = error.errors()[0]
                name, *inner = fault["loc"] or ("*",)
                place = ".".join(map(str, [self._keys.get(str(name), name), *inner]))
                warn(f"{place}: {fault['msg'].removeprefix('Value error, ')}")
                values = {key: values[key] for key in values if key != name} if name in values else {}
        return values

    def _global_only(self, name: str) -> bool:
        markers = self.model.model_fields[name].metadata
        return any(marker is GlobalOnly or isinstance(marker, GlobalOnly) for marker in markers)

    def _validate(self, values: Json) -> S:
        return self.model.model_validate(copy.deepcopy(values), by_alias=False, by_name=True)


def _setup(pi: Session | Setup) -> Setup:
    return pi if isinstance(pi, Setup) else pi.setup


def _merge(below: Json, above: Json) -> Json:
    """As Pi merges its own settings: mappings key by key, anything else replaced."""
    merged = dict(below)
    for key, value in above.items():
        both = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = _merge(merged[key], value) if both else value
    return merged
