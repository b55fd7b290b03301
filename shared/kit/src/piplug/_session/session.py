"""The `pi` that every handler is given."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NoReturn, cast, get_args

from piplug._base.data import Data
from piplug._base.errors import PiError, PluginError
from piplug._base.models import Model, ThinkingLevel, resolve_model
from piplug._base.setup import Setup
from piplug._base.text import plain
from piplug._session.navigation import new_session
from piplug._session.ui import UI
from piplug._wire.connection import Live, Mode, OnPart
from piplug._wire.totals import Totals
from piplug.messages import AssistantMessage, Content, Entry, Part, parts

if TYPE_CHECKING:
    from piplug.agents import Child

Delivery = Literal["followUp", "steer"]
_LONGEST_TIMER = 2**31 - 1  # Node fires a longer one at once


class ToolInfo(Data):
    name: str
    description: str
    active: bool
    read_only: bool
    contained: bool


class ContextUsage(Data):
    tokens: int | None = None
    context_window: int


class Session:
    """One Pi session, as one plugin sees it. When the session ends, its handlers are cancelled."""

    def __init__(
        self,
        live: Live,
        plugin: str,
        child: "Child | None" = None,
        *,
        tool_call_id: str | None = None,
        batch: str | None = None,
    ) -> None:
        self._live = live
        self._plugin = plugin
        self.tool_call_id = tool_call_id
        """Inside a tool, the id of its call."""
        self.batch = batch
        """Inside a tool, an id that it shares with the other calls of the same reply."""
        self.child = child
        """The child agent whose tool call or request this handler is for. Then `cwd`, `model`, `abort`
        and dialogs are the child's. Everything else, state and messages included, is still the leader's."""
        self.ui = UI(self)

    async def _call(self, operation: str, on_part: OnPart | None = None, /, **arguments: object) -> Any:
        return await self._live.call(operation, arguments, on_part)

    @property
    def id(self) -> str:
        return self._live.facts.id

    @property
    def file(self) -> Path | None:
        """Where Pi stores the session; None with `--no-session`."""
        return self._live.facts.file

    @property
    def cwd(self) -> Path:
        return self.child.cwd if self.child else self._live.facts.cwd

    @property
    def mode(self) -> Mode:
        return self._live.facts.mode

    @property
    def has_ui(self) -> bool:
        """Whether someone can answer a dialog: in the terminal and over RPC."""
        return self.mode in ("tui", "rpc")

    @property
    def is_child(self) -> bool:
        return self.child is not None

    @property
    def leader(self) -> "Session":
        """This session as the user's own agent has it, whether or not this handler is for a child."""
        return Session(self._live, self._plugin)

    @property
    def setup(self) -> Setup:
        return self._live.setup

    def start_task(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[None]:
        """Run `work` in the background until the session ends. A failure is reported."""
        return self._live.start(self._plugin, work)

    async def progress(self, text: str) -> None:
        """Inside a tool, show how far it is."""
        if self.tool_call_id is None:
            raise PluginError("pi.progress works only inside a tool. Elsewhere, use pi.ui.status.")
        await self._call("progress", id=self.tool_call_id, text=text)

    async def fail(self, text: str) -> None:
        """From a hook, say that what the user asked for did not happen. `pi -p` then exits with 1."""
        await self._call("fail", text=plain(text))

    # The conversation

    async def send(self, content: Content, *, if_busy: Delivery = "followUp") -> None:
        """Send a message as the user. It does not wait for the reply."""
        await self._call("send", content=parts(content), deliverAs=if_busy)

    async def add_message(
        self, content: Content, *, display: bool = True, run: bool = False, if_busy: Delivery = "steer"
    ) -> None:
        """Add a message from the plugin to the model's context. With `run`, the model answers it."""
        message = {"customType": self._plugin, "content": parts(content), "display": display}
        await self._call("addMessage", message=message, triggerTurn=run, deliverAs=if_busy)

    async def resume(self) -> None:
        """Start a run on the conversation as it stands, adding nothing to it."""
        await self._call("resume")

    async def context(self, last: int | None = None) -> list[Entry]:
        """The messages that the model would get now, or the last few, without the system prompt."""
        return [Entry.model_validate(entry) for entry in await self._call("context", last=last)]

    async def history(
        self,
        *,
        first: int = 0,
        last: int = 0,
        after: str | None = None,
        roles: Sequence[str] | None = None,
        clip: int = 1_000,
    ) -> list[Entry]:
        """The `first` and `last` few messages of the branch, compacted ones included, in a light form.

        Long texts lose their middle, down to `clip` characters. Images, thinking and details stay behind,
        as does whatever is kept from the model. `after` is the id of an entry.
        """
        selection = {"first": first, "last": last, "after": after, "roles": roles, "clip": max(clip, 100)}
        return [Entry.model_validate(entry) for entry in await self._call("history", **selection)]

    async def forget(self, entries: Sequence[Entry]) -> None:
        """Keep these out of the model's context on this branch. The transcript keeps them."""
        await self._call("forget", ids=[entry.id for entry in entries])

    async def context_usage(self) -> ContextUsage | None:
        usage = await self._call("contextUsage")
        return ContextUsage.model_validate(usage) if usage else None

    async def totals(self) -> Totals:
        """Tokens, cost and context. Only what is new is read, so a long session may ask on every turn."""
        return Totals.model_validate(await self._call("totals"))

    async def system_prompt(self) -> str:
        return str(await self._call("systemPrompt"))

    async def name(self) -> str | None:
        return cast(str | None, await self._call("name"))

    async def set_name(self, name: str) -> None:
        await self._call("setName", name=name)

    async def new_session(self, prompt: Content, *, name: str | None = None) -> NoReturn:
        """Start a new session from `prompt`, on this one's model. For commands and background tasks.

        This session ends, which cancels the caller. If an extension stops that, it raises `PiError`.
        """
        await new_session(self, prompt, name)

    # The run

    async def is_idle(self) -> bool:
        return bool(await self._call("isIdle"))

    async def wait_until_idle(self) -> None:
        """For commands and background tasks. A tool or a gate would wait for itself."""
        await self._call("waitUntilIdle")

    async def wait_until_away(self, seconds: float) -> None:
        """Return once no key has been pressed for that long. Outside the terminal, it only waits."""
        await self._call("waitUntilAway", milliseconds=min(seconds * 1000, _LONGEST_TIMER))

    async def abort(self) -> None:
        """End the run, as Escape does."""
        await (self.child.abort() if self.child else self._call("abort"))

    async def compact(self, instructions: str | None = None) -> None:
        await self._call("compact", instructions=instructions)

    async def quit(self) -> None:
        """End Pi once it is idle."""
        await self._call("quit")

    async def tools(self) -> list[ToolInfo]:
        return [ToolInfo.model_validate(tool) for tool in await self._call("tools")]

    async def set_active_tools(self, names: Sequence[str]) -> None:
        """Change what the model is offered. This costs the provider's prompt cache; a gate does not."""
        await self._call("setActiveTools", names=list(names))

    # Models

    async def ask(
        self,
        content: str | Sequence[Part],
        *,
        model: Model | str | None = None,
        system: str = "",
        thinking: ThinkingLevel = "off",
        max_tokens: int | None = None,
        timeout: float = 120,
        on_text: Callable[[str], Awaitable[object]] | None = None,
    ) -> AssistantMessage:
        """One reply from a model, the session's by default, outside the conversation.

        `on_text` gets each piece as it arrives. A failure raises `PiError`; cancelling ends the request.
        """
        chosen = await self.find_model(model) if isinstance(model, str) else model or await self.model()
        if chosen is None:
            raise PiError("No model is selected. Choose one with /model.")
        question = {
            "plugin": self._plugin,
            "model": {"provider": chosen.provider, "id": chosen.id},
            "system": system,
            "content": parts(content),
            "thinking": _checked(thinking),
            "maxTokens": max_tokens,
            "stream": on_text is not None,
        }
        pieces: asyncio.Queue[str | None] = asyncio.Queue()
        call = asyncio.create_task(self._call("ask", pieces.put_nowait, **question))
        call.add_done_callback(lambda _: pieces.put_nowait(None))
        try:
            async with asyncio.timeout(timeout):
                while on_text and (piece := await pieces.get()) is not None:
                    await on_text(piece)
                reply = AssistantMessage.model_validate(await call)
        except TimeoutError:
            raise PiError(f"{chosen} gave no answer in {timeout:g} s.") from None
        finally:
            call.cancel()
        if reply.stop_reason in ("error", "aborted"):
            raise PiError(f"{chosen} failed: {reply.error_message or reply.stop_reason}")
        return reply

    async def images_blocked(self) -> bool:
        """Whether Pi's setting `images.blockImages` keeps images from every model."""
        return bool(await self._call("imagesBlocked"))

    async def model(self) -> Model | None:
        if self.child and self.child.model:
            return self.child.model
        current = await self._call("model")
        return Model.model_validate(current) if current else None

    async def models(self) -> list[Model]:
        """Those that the user has credentials for."""
        return [Model.model_validate(model) for model in await self._call("models")]

    async def find_model(self, name: str, provider: str | None = None) -> Model:
        """By `provider/id` or by id; with `provider`, among its models alone. An error lists near matches."""
        return resolve_model(name, await self.models(), provider)

    async def set_model(self, model: Model | str) -> Model:
        """For this session only: the user's default stays."""
        chosen = await self.find_model(model) if isinstance(model, str) else model
        if not await self._call("setModel", provider=chosen.provider, id=chosen.id):
            raise PiError(f"Pi has no credentials for {chosen}. Run /login.")
        return chosen

    async def thinking(self) -> ThinkingLevel:
        return cast(ThinkingLevel, await self._call("thinking"))

    async def thinking_levels(self) -> list[ThinkingLevel]:
        """Those that the session's model supports, lowest first."""
        return cast(list[ThinkingLevel], await self._call("thinkingLevels"))

    async def set_thinking(self, level: ThinkingLevel) -> ThinkingLevel:
        """For this session only. Returns the level in force, which is the nearest that the model has."""
        return cast(ThinkingLevel, await self._call("setThinking", level=_checked(level)))


def _checked(level: ThinkingLevel) -> ThinkingLevel:
    if level not in get_args(ThinkingLevel):
        raise PluginError(f'"{level}" is no thinking level. Use {", ".join(get_args(ThinkingLevel))}.')
    return level
