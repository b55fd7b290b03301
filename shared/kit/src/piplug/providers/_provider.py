"""A provider: its models, and how the user signs in to it."""

import inspect
import re
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass
from typing import TypedDict, TypeVar, Unpack

from piplug._base.data import Json
from piplug._base.errors import PluginError
from piplug._base.handlers import Handler, MaybeAsync, add_once, check_name, check_parameters, invoke
from piplug._base.setup import Setup
from piplug._base.text import one_line
from piplug._session.session import Session
from piplug._wire.protocol.providers import ModelEntry, ProviderEntry, StoredLogin
from piplug.providers._login import Credential, Login
from piplug.providers._replies import Piece, Request, stream_reply

Reply = Callable[[Session, Request], AsyncIterator[Piece] | Iterator[Piece]]
SignIn = Callable[[Session, Login], MaybeAsync[Credential]]
Refresh = Callable[[Session, Credential], MaybeAsync[Credential]]
R = TypeVar("R", bound=Reply)


class ModelOptions(TypedDict, total=False):
    name: str
    context_window: int
    max_tokens: int
    reasoning: bool
    sees_images: bool
    input_price: float
    output_price: float
    cache_read_price: float
    cache_write_price: float


@dataclass(frozen=True)
class ModelSpec:
    """One model. Either `reply` answers for it, or Pi itself speaks `api` to `base_url`.

    Prices are dollars for a million tokens.
    """

    id: str
    reply: Reply | None = None
    _: KW_ONLY
    api: str | None = None
    """One of Pi's, such as `openai-completions` or `anthropic-messages`."""
    base_url: str = ""
    name: str = ""
    context_window: int = 128_000
    max_tokens: int = 16_384
    reasoning: bool = False
    sees_images: bool = False
    input_price: float = 0
    output_price: float = 0
    cache_read_price: float = 0
    cache_write_price: float = 0

    def __post_init__(self) -> None:
        check_name("model", self.id, r"[!-~]+", "printable ASCII with no space")
        if bool(self.reply) == bool(self.api and self.base_url):
            raise PluginError(f"The model {self.id} needs either a function, or both `api` and `base_url`.")
        if self.reply:
            check_parameters(self.reply, "pi", "request")
            if not (inspect.isasyncgenfunction(self.reply) or inspect.isgeneratorfunction(self.reply)):
                raise PluginError(f"The function of the model {self.id} must `yield` its reply.")

    def _entry(self) -> ModelEntry:
        return {
            "id": self.id,
            "name": one_line(self.name or self.id),
            "api": None if self.reply else self.api,
            "baseUrl": self.base_url,
            "reasoning": self.reasoning,
            "input": ["text", "image"] if self.sees_images else ["text"],
            "cost": {
                "input": self.input_price,
                "output": self.output_price,
                "cacheRead": self.cache_read_price,
                "cacheWrite": self.cache_write_price,
            },
            "contextWindow": self.context_window,
            "maxTokens": self.max_tokens,
        }


class Provider:
    """A source of models, which Pi lists as `id/model`. `plugin.provider` makes one."""

    def __init__(self, id: str, name: str | None = None, key_variable: str | None = None) -> None:
        self.id = check_name("provider", id, r"[a-z0-9][a-z0-9._-]*", "lower-case letters, digits, . - and _")
        self._name = one_line(name or id)
        if key_variable and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", key_variable):
            raise PluginError(f"The `key_variable` of {id} must be the name of a variable, in capitals.")
        self._key_variable = key_variable
        self._declared: dict[str, ModelSpec] = {}
        self._sources: list[Callable[[Setup], Iterable[ModelSpec]]] = []
        self._sign_in: Handler | None = None
        self._refresh: Handler | None = None

    def model(self, id: str, **options: Unpack[ModelOptions]) -> Callable[[R], R]:
        """A model, as a generator of `(pi, request)`. The options are `ModelSpec`'s. Stack it for several."""

        def add(reply: R) -> R:
            add_once(self._declared, id, ModelSpec(id, reply, **options), "model")
            return reply

        return add

    def models(
        self, source: Callable[[Setup], Iterable[ModelSpec]]
    ) -> Callable[[Setup], Iterable[ModelSpec]]:
        """Models that depend on settings or files. `source` runs when Pi loads the plugin."""
        check_parameters(source, "setup")
        self._sources.append(source)
        return source

    def login(self, function: SignIn) -> SignIn:
        """What /login runs for this provider: a function of `(pi, login)` that returns a `Credential`."""
        check_parameters(function, "pi", "login")
        self._sign_in = function
        return function

    def refresh(self, function: Refresh) -> Refresh:
        """A function of `(pi, credential)` that returns a new one, for when that is about to expire."""
        check_parameters(function, "pi", "credential")
        self._refresh = function
        return function

    def _offer(self, setup: Setup) -> "Offer":
        listed = {spec.id: spec for source in self._sources for spec in source(setup)}
        return Offer(self, {**listed, **self._declared})


@dataclass(frozen=True)
class Offer:
    """A provider, with the models that it has under one set of settings."""

    provider: Provider
    models: dict[str, ModelSpec]

    def entry(self) -> ProviderEntry:
        return {
            "id": self.provider.id,
            "name": self.provider._name,
            "keyVariable": self.provider._key_variable,
            "hasLogin": self.provider._sign_in is not None,
            "models": [spec._entry() for spec in self.models.values()],
        }

    async def reply(self, pi: Session, sent: Json, stream: str) -> None:
        request = Request.model_validate(sent)
        spec = self.models.get(request.model)
        if not (spec and spec.reply):
            raise PluginError(f"{self.provider.id} has no model {request.model}. Choose one with /model.")
        await stream_reply(pi, spec.reply, request, stream)

    async def login(self, pi: Session, dialog: str) -> StoredLogin:
        return await self._credential(self.provider._sign_in, pi, Login(pi._connection, dialog))

    async def refresh(self, pi: Session, stored: StoredLogin) -> StoredLogin:
        return await self._credential(self.provider._refresh, pi, Credential._from_pi(stored))

    async def _credential(self, function: Handler | None, pi: Session, given: object) -> StoredLogin:
        if function is None:
            raise PluginError(f"The login to {self.provider.id} has expired. Run /login.")
        credential = await invoke(function, pi, given)
        if not isinstance(credential, Credential):
            raise PluginError(f"{function.__name__} returned {type(credential).__name__}, not a Credential.")
        return credential._for_pi()
