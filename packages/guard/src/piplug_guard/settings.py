"""The user's rules, and the answers that they chose to keep."""

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field

from piplug import GlobalOnly

Patterns = Annotated[list[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]


class Rules(BaseModel):
    allow: Annotated[Patterns, GlobalOnly] = Field(
        [], description="Commands that run unasked although they are destructive."
    )
    ask: Patterns = Field([], description="Commands to ask about. A project's are added to yours.")
    deny: Patterns = Field([], description="Commands to refuse. A project's are added to yours.")
    always: Annotated[dict[str, Patterns], GlobalOnly] = Field(
        {}, description='For each project\'s folder, the exact commands that you answered "Always" for.'
    )


class Mode(BaseModel):
    version: Literal[1] = 1
    ask: bool = False


def combined(layers: Iterable[Rules]) -> Rules:
    """Layers add up, so that a project cannot take a rule away."""
    rules = Rules.model_construct(allow=[], ask=[], deny=[], always={})
    for layer in layers:
        rules.allow += layer.allow
        rules.ask += layer.ask
        rules.deny += layer.deny
        for project, commands in layer.always.items():
            rules.always[project] = [*rules.always.get(project, []), *commands]
    return rules
