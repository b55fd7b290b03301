"""Adding to the conversation, reading it, and editing what the model gets of it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from piplug._base.errors import PluginError
from piplug._base.threads import methods_wait_in_def
from piplug._session.base import SessionBase
from piplug._wire import protocol
from piplug._wire.protocol.records import ContextUsage, Prompt, Totals
from piplug._wire.protocol.sessions import IfBusy, delivery
from piplug._wire.protocol.shapes import PluginMessage
from piplug.events._prompt import PromptParts
from piplug.messages import Content, Entry, Message, Replacement, parts

_EVERY_MESSAGE = 2**31


@methods_wait_in_def
class Conversation(SessionBase):
    async def send(self, content: Content, *, if_busy: IfBusy = "follow_up") -> None:
        """Send a message as the user. It does not wait for the reply.

        The text stays text, even if it starts with a slash: `run_command` runs a command.
        """
        await self._connection.call(protocol.send, content=parts(content), deliver_as=delivery(if_busy))

    async def add_message(
        self,
        content: Content,
        *,
        display: bool = True,
        run: bool = False,
        if_busy: IfBusy = "steer",
        with_next_prompt: bool = False,
    ) -> None:
        """Add a message from the plugin to the model's context. With `run`, the model answers it.

        `with_next_prompt` holds it back until the user sends something.
        """
        if run and with_next_prompt:
            raise PluginError("A message that waits for the next prompt cannot start a run.")
        message: PluginMessage = {"customType": self._plugin, "content": parts(content), "display": display}
        await self._connection.call(
            protocol.add_message,
            message=message,
            trigger_turn=run,
            deliver_as="nextTurn" if with_next_prompt else delivery(if_busy),
        )

    async def resume(self) -> None:
        """Start a run on the conversation as it stands, adding nothing to it."""
        await self._connection.call(protocol.resume)

    async def context(self, last: int | None = None) -> list[Entry]:
        """The messages that the model would get now, or the last few, without the system prompt."""
        return await self._connection.call(protocol.context, last=last)

    async def history(
        self,
        *,
        first: int | None = None,
        last: int | None = None,
        after: str | None = None,
        roles: Sequence[str] | None = None,
        clip: int = 1_000,
        originals: bool = False,
    ) -> list[Entry]:
        """The branch's messages, or its `first` and `last` few, compacted ones included, in a light form.

        Long texts lose their middle, down to `clip` characters. Images, thinking and details stay behind,
        as does whatever is kept from the model. `after` is the id of an entry. With `originals`, a message
        whose content was replaced in the context comes as it was stored.
        """
        if first is None and last is None:
            last = _EVERY_MESSAGE
        return await self._connection.call(
            protocol.history,
            first=first or 0,
            last=last or 0,
            after=after,
            roles=roles,
            clip=max(clip, 100),
            originals=originals,
        )

    async def prompts(
        self,
        *,
        last: int | None = None,
        at: str | None = None,
        until: float | None = None,
        clip: int | None = 200,
    ) -> list[Prompt]:
        """The user's messages on this branch, oldest first, compacted ones included.

        Args:
            last: Only this many, from the end.
            at: The id of an entry, for the branch that ends with it.
            until: Only those that had joined the conversation by this time.
            clip: How many characters of each text to bring. None for all.
        """
        return await self._connection.call(protocol.prompts, at=at, last=last, until=until, clip=clip)

    async def forget(self, entries: Sequence[Entry]) -> None:
        """Keep these out of the model's context on this branch. The transcript keeps them."""
        await self._connection.call(protocol.forget, ids=[entry.id for entry in entries])

    async def edit_context(self, changes: Mapping[str, Replacement | None]) -> None:
        """By entry id, what the model gets in a message's place from now on; None drops the message.

        The edits belong to this branch, and the transcript keeps the originals. If one is wrong, or leaves a
        tool's result without its call, it raises `PiError` and none is made.
        """
        await self._connection.call(
            protocol.edit_context,
            changes={key: None if it is None else parts(it) for key, it in changes.items()},
        )

    async def context_edits(self) -> dict[str, Literal["dropped", "replaced"]]:
        """By entry id, the messages that the model does not get as they were stored, whoever edited them."""
        return await self._connection.call(protocol.context_edits)

    async def restore_context(self, entry_ids: Iterable[str]) -> None:
        """Take back the edits of these entries, those of `forget` included."""
        await self._connection.call(protocol.restore_context, ids=list(entry_ids))

    async def transcript(self, messages: Sequence[Message] | None = None) -> str:
        """The context, or these messages, as Pi words them for a summary. Long tool results are cut."""
        return await self._connection.call(protocol.transcript, messages=messages)

    async def context_usage(self) -> ContextUsage | None:
        """How full the context is; None with no model."""
        return await self._connection.call(protocol.context_usage)

    async def totals(self) -> Totals:
        """Tokens, cost and context. Only what is new is read, so a long session may ask on every turn."""
        return await self._connection.call(protocol.totals)

    async def system_prompt(self) -> str:
        """The system prompt as it is now."""
        return await self._connection.call(protocol.system_prompt)

    async def prompt_parts(self) -> PromptParts:
        """A copy of what the system prompt is built from, before any hook has changed it."""
        return PromptParts(await self._connection.call(protocol.prompt_options))
