"""From a declaration in `protocol` to what crosses the wire, and back."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, get_args

from pydantic import BaseModel, TypeAdapter
from pydantic.alias_generators import to_camel

from piplug._base.data import Json

wire_name = cache(to_camel)


def wire_fields(fields: Mapping[str, object]) -> Json:
    return {wire_name(name): value for name, value in fields.items()}


@cache
def reader(declared: Any) -> Callable[[Any], Any]:
    """What turns JSON into a value of the declared type. Only a type with a record in it needs any work."""
    if isinstance(declared, type) and issubclass(declared, BaseModel):
        return declared.model_validate
    return TypeAdapter(declared).validate_python if _has_record(declared) else lambda value: value


def read_fields(declaration: Callable[..., object], sent: Json) -> dict[str, Any]:
    """The fields of a request, as the declaration's keyword arguments."""
    return {
        name: reader(declared)(sent[wire_name(name)])
        for name, declared in declaration.__annotations__.items()
        if wire_name(name) in sent
    }


def _has_record(declared: Any) -> bool:
    is_record = isinstance(declared, type) and issubclass(declared, BaseModel)
    return is_record or any(map(_has_record, get_args(declared)))
