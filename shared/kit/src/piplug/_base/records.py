"""A plugin's record, in a form that comes back from Pi as it was."""

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from piplug._base.data import jsonable

_EXACT_IN_JAVASCRIPT = 2**53


def storable(record: BaseModel) -> object:
    """JSON has only texts for keys, and Pi would round a large integer. pydantic reads both from texts."""
    return _exact(jsonable(record))


def _exact(value: object) -> object:
    match value:
        case dict():
            return {_key(key): _exact(item) for key, item in value.items()}
        case list() | tuple() | set() | frozenset():
            return [_exact(item) for item in value]
        case int() if abs(value) > _EXACT_IN_JAVASCRIPT:
            return str(value)
    return value


def _key(key: object) -> object:
    return key if isinstance(key, str) else next(iter(to_jsonable_python({key: None})))
