"""What the session stores, and what is kept across /reload."""

from typing import Literal

from pydantic import BaseModel

Outcome = Literal["running", "success", "error"]


class Running(BaseModel):
    """The jobs that the model takes to be running. After a crash, it is told that they are not."""

    version: Literal[1] = 1
    names: list[str] = []


class Notice(BaseModel):
    name: str
    state: str
    outcome: Outcome = "running"
    text: str = ""


class Notices(BaseModel):
    version: Literal[1] = 1
    notices: list[Notice]


class Address(BaseModel):
    """Where the next host finds the supervisor."""

    folder: str = ""
    key: str = ""


class Unwatched(BaseModel):
    """Announced when a job that may change files goes on outside any tool call."""

    name: str
