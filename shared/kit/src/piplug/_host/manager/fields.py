"""One setting, as the form shows it and reads it back. All of it follows from the plugin's model."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, SecretStr, ValidationError
from pydantic_core import to_jsonable_python

from piplug._base.data import explain
from piplug._base.errors import SettingsError
from piplug._base.secrets import is_secret, secret_keys
from piplug._settings.layers import Settings


def _members(annotation: object) -> Iterator[Any]:
    """The types that a value may have, None aside."""
    if get_origin(annotation) is Annotated:
        yield from _members(get_args(annotation)[0])
    elif get_origin(annotation) in (Union, UnionType):
        for member in get_args(annotation):
            yield from _members(member)
    elif annotation is not NoneType:
        yield annotation


def _options(member: Any) -> list[object]:
    if member is bool:
        return [True, False]
    if isinstance(member, type) and issubclass(member, Enum):
        return [it.value for it in member]
    return list(get_args(member)) if get_origin(member) is Literal else []


def as_json(value: object) -> Any:
    """pydantic masks each secret. A model inside gives only what was set, under names that it reads."""
    match value:
        case BaseModel():
            return value.model_dump(mode="json", by_alias=True, exclude_unset=True)
        case dict():
            return {to_jsonable_python(key): as_json(it) for key, it in value.items()}
        case list() | tuple() | set() | frozenset():
            return [as_json(it) for it in value]
    return to_jsonable_python(value, fallback=str)


def label_of(value: object) -> str:
    data = as_json(value)
    if isinstance(data, bool):
        return "on" if data else "off"
    if data is None:
        return "not set"
    return data if isinstance(data, str) and data else json.dumps(data, ensure_ascii=False)


@dataclass(frozen=True)
class Field:
    """`name` is a field of the model or, in a section whose keys the user names, one of those."""

    settings: Settings[Any]
    name: str

    @property
    def key(self) -> str:
        return self.settings._keys.get(self.name, self.name)

    @property
    def description(self) -> str:
        info = self.settings.model.model_fields.get(self.name)
        return (info and info.description) or ""

    @property
    def _annotation(self) -> object:
        model = self.settings.model
        if info := model.model_fields.get(self.name):
            return info.annotation
        return model.__annotations__.get("__pydantic_extra__", Any)

    @property
    def options(self) -> list[object]:
        """Every value that it can have, if they are few."""
        each = [_options(it) for it in _members(self._annotation)]
        return [it for options in each for it in options] if all(each) else []

    @property
    def kind(self) -> Literal["options", "secret", "holds secrets", "text", "lines", "json"]:
        members = list(_members(self._annotation))
        if members == [SecretStr]:
            return "secret"
        if is_secret(self._annotation) or any(secret_keys(self._annotation)):
            return "holds secrets"
        if self.options:
            return "options"
        if members == [str]:
            return "text"
        return "lines" if members in ([list[str]], [tuple[str, ...]]) else "json"

    def value_in(self, values: BaseModel) -> object:
        return dict(values).get(self.name)

    def text_of(self, value: object) -> str:
        """What the editor starts with."""
        data = as_json(value)
        if data is None:
            return ""
        if self.kind == "lines" and all(it == it.strip() != "" and "\n" not in it for it in data):
            return "\n".join(data) or "[]"
        return data if isinstance(data, str) else json.dumps(data, ensure_ascii=False, indent=2)

    def read(self, text: str) -> object:
        """The value to save for what was typed; None, for the default, if that is blank."""
        if not text.strip():
            return None
        readings: list[object] = [text]
        if self.kind == "lines":
            readings = [[line.strip() for line in text.splitlines() if line.strip()]]
        if self.kind != "text":
            try:
                readings.insert(0, json.loads(text))
            except ValueError as error:
                if self.kind == "json" and text.lstrip().startswith(("{", "[")):
                    raise SettingsError(f"That is not valid JSON: {error}.") from None
        faults = []
        for reading in readings:
            try:
                self.settings._validate({self.name: reading})
            except ValidationError as error:
                faults.append(explain(error).replace(self.name, self.key, 1))
            else:
                return reading
        raise SettingsError(f"{faults[0]}.")


def fields_of(settings: Settings[Any], values: BaseModel) -> list[Field]:
    return [Field(settings, name) for name in dict(values)]
