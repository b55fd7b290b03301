"""The session's model, the others that the user has, and asking one of them."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import get_args

from piplug._base.errors import PiError, PluginError
from piplug._base.models import Model, ThinkingLevel, resolve_model
from piplug._base.threads import methods_wait_in_def
from piplug._session.base import SessionBase
from piplug._wire import protocol
from piplug._wire.protocol.sessions import ScopedModel
from piplug.messages import (
    AssistantMessage,
    Message,
    Part,
    TextPart,
    Usage,
    UserMessage,
    parts,
)


@methods_wait_in_def
class Models(SessionBase):
    async def ask(
        self,
        content: str | Sequence[Part],
        *,
        model: Model | str | None = None,
        system: str = "",
        history: Sequence[Message | tuple[str, str]] = (),
        thinking: ThinkingLevel = "off",
        max_tokens: int | None = None,
        timeout: float = 120,
        on_text: Callable[[str], Awaitable[object]] | None = None,
    ) -> AssistantMessage:
        """One reply from a model, the session's by default, outside the conversation.

        `history` comes before `content`: messages, or pairs of a question and its answer.
        `on_text` gets each piece as it arrives. A failure raises `PiError`; cancelling ends the request.
        """
        chosen = await self.find_model(model) if isinstance(model, str) else model or await self.model()
        if chosen is None:
            raise PiError("No model is selected. Choose one with /model.")
        pieces = self._connection.stream(
            protocol.ask,
            plugin=self._plugin,
            model={"provider": chosen.provider, "id": chosen.id},
            system=system,
            history=[message for item in history for message in _messages(item, chosen)],
            content=parts(content),
            thinking=_checked(thinking),
            max_tokens=max_tokens,
            stream=on_text is not None,
        )
        try:
            async with asyncio.timeout(timeout):
                if on_text:
                    async for piece in pieces:
                        await on_text(piece)
                reply = await pieces.answer()
        except TimeoutError:
            raise PiError(f"{chosen} gave no answer in {timeout:g} s.") from None
        finally:
            pieces.close()
        if reply.stop_reason in ("error", "aborted"):
            raise PiError(f"{chosen} failed: {reply.error_message or reply.stop_reason}")
        return reply

    async def add_usage(self, model: Model | str, usage: Usage, note: str | None = None) -> None:
        """Count in the session's totals what the plugin spent by itself. `ask` and children count already.

        `model` may be any name of the form `provider/id`.
        """
        provider, slash, name = str(model).partition("/")
        if not slash:
            raise PluginError(f'Name the model as "provider/id", not as "{model}".')
        await self._connection.call(
            protocol.add_usage,
            plugin=self._plugin,
            model={"provider": provider, "id": name},
            usage=usage,
            note=note,
        )

    async def images_blocked(self) -> bool:
        """Whether Pi's setting `images.blockImages` keeps images from every model."""
        return await self._connection.call(protocol.images_blocked)

    async def model(self) -> Model | None:
        """The agent's model; None if none is selected."""
        if self.child and self.child.model:
            return self.child.model
        return await self._connection.call(protocol.model)

    async def models(self) -> list[Model]:
        """Those that the user has credentials for."""
        return await self._connection.call(protocol.models)

    async def scoped_models(self) -> list[ScopedModel]:
        """Those that `--models` or /scoped-models chose. Empty if the user has not narrowed them."""
        return await self._connection.call(protocol.scoped_models)

    async def find_model(self, name: str, provider: str | None = None) -> Model:
        """By `provider/id` or by id; with `provider`, among its models alone. An error lists near matches."""
        return resolve_model(name, await self.models(), provider)

    async def set_model(self, model: Model | str) -> Model:
        """For this session only: the user's default stays."""
        chosen = await self.find_model(model) if isinstance(model, str) else model
        if not await self._connection.call(protocol.set_model, provider=chosen.provider, id=chosen.id):
            raise PiError(f"Pi has no credentials for {chosen}. Run /login.")
        return chosen

    async def thinking(self) -> ThinkingLevel:
        """The session's thinking level."""
        return await self._connection.call(protocol.thinking)

    async def thinking_levels(self) -> list[ThinkingLevel]:
        """Those that the session's model supports, lowest first."""
        return await self._connection.call(protocol.thinking_levels)

    async def set_thinking(self, level: ThinkingLevel) -> ThinkingLevel:
        """For this session only. Returns the level in force, which is the nearest that the model has."""
        return await self._connection.call(protocol.set_thinking, level=_checked(level))


def _messages(item: Message | tuple[str, str], model: Model) -> list[Message]:
    if not isinstance(item, tuple):
        return [item]
    question, answer = item
    reply = AssistantMessage(
        content=[TextPart(text=answer)],
        provider=model.provider,
        model=model.id,
        usage=Usage(),
        stop_reason="stop",
    )
    return [UserMessage(content=question), reply]


def _checked(level: ThinkingLevel) -> ThinkingLevel:
    if level not in get_args(ThinkingLevel):
        raise PluginError(f'"{level}" is no thinking level. Use {", ".join(get_args(ThinkingLevel))}.')
    return level
