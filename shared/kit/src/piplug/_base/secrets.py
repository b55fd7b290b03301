"""What counts as a secret: whatever is held in a `SecretStr`."""

from collections.abc import Callable, Iterator
from typing import get_args

from pydantic import BaseModel, SecretStr
from pydantic.alias_generators import to_camel

MASKS = ("<secret hidden by piplug>", "**********")
"""What stands in a secret's place: the bridge's text for the model, and pydantic's."""


def report_secrets(report: Callable[[str], None]) -> None:
    """From now on, pass each new secret to `report`, in the thread that makes it."""
    construct = SecretStr.__init__
    known = {"", *MASKS}

    def construct_and_report(self: SecretStr, secret_value: str) -> None:
        construct(self, secret_value)
        if isinstance(secret_value, str) and secret_value not in known:
            report(secret_value)
            known.add(secret_value)

    SecretStr.__init__ = construct_and_report  # type: ignore[method-assign, assignment]


def secrets_in(value: object) -> Iterator[str]:
    """The secrets in a validated value, at any depth."""
    match value:
        case SecretStr():
            yield value.get_secret_value()
        case BaseModel() | dict():
            yield from secrets_in([*dict(value).values()])
        case list() | tuple() | set() | frozenset():
            for item in value:
                yield from secrets_in(item)


def is_secret(annotation: object) -> bool:
    """Whether it is `SecretStr`, alone or in a union, list or mapping."""
    if isinstance(annotation, type) and issubclass(annotation, SecretStr):
        return True
    return any(map(is_secret, get_args(annotation)))


def secret_keys(annotation: object, within: tuple[object, ...] = ()) -> Iterator[str]:
    """Each way to spell a field that holds a secret, in a model and the models inside it."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel) and annotation not in within:
        for name, field in annotation.model_fields.items():
            if is_secret(field.annotation):
                yield from (name, field.alias or to_camel(name))
            yield from secret_keys(field.annotation, (*within, annotation))
    for argument in get_args(annotation):
        yield from secret_keys(argument, within)
