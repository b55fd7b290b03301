"""Providers, routers and MCP servers, as they cross the wire."""

from collections.abc import Sequence
from typing import Any, Literal, NotRequired, TypedDict

from piplug._base.data import Json
from piplug._base.models import ThinkingLevel


class ModelPrices(TypedDict):
    input: float
    output: float
    cacheRead: float
    cacheWrite: float


class ModelEntry(TypedDict):
    """With no `api`, Python replies."""

    id: str
    name: str
    api: str | None
    baseUrl: str
    reasoning: bool
    input: Sequence[Literal["text", "image"]]
    cost: ModelPrices
    contextWindow: int
    maxTokens: int


class ProviderEntry(TypedDict):
    id: str
    name: str
    keyVariable: str | None
    hasLogin: bool
    models: list[ModelEntry]


class RouterEntry(TypedDict):
    provider: str
    id: str
    name: str
    thinkingLevels: Sequence[ThinkingLevel]
    contextWindow: int | None
    full: bool


class McpServerEntry(TypedDict):
    name: str
    config: Json


class RouteReply(TypedDict):
    provider: str
    id: str
    thinking: ThinkingLevel
    state: NotRequired[Any]


class StoredLogin(TypedDict):
    """`expires` is in milliseconds, as Pi stores it."""

    access: str
    refresh: str
    expires: float
    data: Json


class LoginQuestion(TypedDict):
    message: str
    secret: bool
    options: Sequence[str]


class LoginNotice(TypedDict, total=False):
    message: str
    url: str
    code: str
