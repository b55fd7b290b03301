"""The records of the operations on commands that a plugin runs, or takes over, for a model."""

from typing import TypedDict


class Permitted(TypedDict, total=False):
    """Either a `refusal`, or how Pi would run the `command` that the gates have made of it."""

    refusal: str
    command: str
    argv: list[str]
    env: dict[str, str]


class RunningShell(TypedDict):
    """`written` is the command before the gates saw it."""

    id: str
    pid: int
    mark: str
    written: str
    command: str
