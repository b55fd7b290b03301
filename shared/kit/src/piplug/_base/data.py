"""Pi's JSON as typed Python, and back."""

import json
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, SecretStr, ValidationError
from pydantic.alias_generators import to_camel, to_snake
from pydantic_core import to_jsonable_python

from piplug._base.errors import PluginError

Json = dict[str, Any]


class Data(BaseModel):
    """A record of Pi's. Fields that a newer Pi adds are kept, so a record survives the round trip."""

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, extra="allow", defer_build=True
    )


class WithBulkyFields(Data):
    """A record whose large fields stay in Pi unless the hook asks for them. Reading one then raises."""

    def _leave_out(self, path: str) -> None:
        head, _, rest = path.partition(".")
        if not rest:
            vars(self).pop(to_snake(head), None)
        elif isinstance(inner := vars(self).get(to_snake(head)), WithBulkyFields):
            inner._leave_out(rest)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            if name in type(self).model_fields:
                raise PluginError(f"`{name}` is large, so only a hook with `full=True` is sent it.")
            return super().__getattr__(name)


def jsonable(value: object) -> Any:
    """The `default` of `json.dumps`. Python mode first: pydantic's JSON mode refuses lone surrogates."""
    if isinstance(value, BaseModel):
        return value.model_dump(by_alias=True, exclude_none=isinstance(value, Data))
    return to_jsonable_python(value, by_alias=True)


def revealed(value: object) -> Any:
    """`value` as JSON data with its secrets spelled out, for the places that exist to keep them."""

    def encode(item: object) -> Any:
        return item.get_secret_value() if isinstance(item, SecretStr) else jsonable(item)

    return json.loads(json.dumps(value, default=encode))


def explain(error: ValidationError) -> str:
    """Each fault with its place. Never the value, which may be a secret."""
    return "; ".join(
        ": ".join(
            filter(None, [".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")])
        )
        for fault in error.errors()
    )
