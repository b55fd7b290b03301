"""The provider APIs that the scripted model speaks, one module each."""

from typing import Literal

from piplug.testing._apis.anthropic import Anthropic
from piplug.testing._apis.completions import Completions
from piplug.testing._apis.dialect import Dialect
from piplug.testing._apis.google import Google
from piplug.testing._apis.responses import Responses

Api = Literal[
    "openai-completions",
    "openai-responses",
    "anthropic-messages",
    "google-generative-ai",
    "openai-codex-responses",
]
APIS: tuple[Api, ...] = (
    "openai-completions",
    "openai-responses",
    "anthropic-messages",
    "google-generative-ai",
)


def dialect_for(path: str) -> type[Dialect] | None:
    dialects: list[type[Dialect]] = [Completions, Responses, Anthropic, Google]
    return next((dialect for dialect in dialects if path.endswith(dialect.endpoint)), None)
