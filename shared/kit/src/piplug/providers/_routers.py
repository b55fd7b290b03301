"""A virtual model: the user selects it, and a function chooses a real one for each request."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from piplug._base.data import Data, Json, WithBulkyFields
from piplug._base.errors import PluginError
from piplug._base.handlers import Handler, check_name, check_parameters, invoke, summary_or_name
from piplug._base.models import Model, ThinkingLevel
from piplug._session.session import Session
from piplug._wire.protocol.providers import RouterEntry, RouteReply
from piplug.messages import Message


class Attempt(Data):
    """Where an earlier request went. `error` is set if it failed."""

    model: Model
    thinking: ThinkingLevel | None = None
    error: str | None = None


class RouteRequest(WithBulkyFields):
    """A request that needs a model."""

    reason: Literal["user", "continuation", "retry", "direct"]
    """It follows a prompt, a tool's result or a failure, or it is outside the run, as a summary is."""
    thinking: ThinkingLevel
    """The level that the user selected."""
    prompt: str
    """The text of the latest user message."""
    previous: Attempt | None = None
    """The latest request that succeeded. Staying on its model keeps the prompt cache."""
    failed: Attempt | None = None
    state: Any = None
    """What a `Route` last stored on this branch."""
    messages: list[Message] | None = None
    """Only with `full=True`."""


@dataclass(frozen=True)
class Route:
    """Where a request goes. With no `thinking`, the user's level holds."""

    model: Model | str
    thinking: ThinkingLevel | None = None
    _: KW_ONLY
    state: Any = None
    """Anything that JSON can hold, to store on the branch. None keeps what is there."""


@dataclass(frozen=True)
class Router:
    provider: str
    id: str
    function: Handler
    thinking_levels: Sequence[ThinkingLevel]
    context_window: int | None
    full: bool

    def __post_init__(self) -> None:
        check_name("router", self.id, r"[!-~]+", "printable ASCII with no space")
        check_parameters(self.function, "pi", "request")

    def entry(self) -> RouterEntry:
        return {
            "provider": self.provider,
            "id": self.id,
            "name": summary_or_name(self.function),
            "thinkingLevels": self.thinking_levels,
            "contextWindow": self.context_window,
            "full": self.full,
        }

    async def route(self, pi: Session, sent: Json) -> RouteReply:
        request = RouteRequest.model_validate(sent)
        if not self.full:
            request._leave_out("messages")
        answer = await invoke(self.function, pi, request)
        route = Route(answer) if isinstance(answer, Model | str) else answer
        if not isinstance(route, Route):
            raise PluginError(
                f"The router {self.id} returned {type(answer).__name__}, not a model or a Route."
            )
        model = await pi.find_model(route.model) if isinstance(route.model, str) else route.model
        thinking = route.thinking or request.thinking
        reply: RouteReply = {"provider": model.provider, "id": model.id, "thinking": thinking}
        if route.state is not None:
            reply["state"] = route.state
        return reply
