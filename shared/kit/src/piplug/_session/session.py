"""The `pi` that every handler is given."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, get_args

from piplug._base.errors import PiError, PluginError
from piplug._base.models import Model, ThinkingLevel, resolve_model
from piplug._base.setup import Setup
from piplug._base.text import one_line, plain
from piplug._base.threads import handler_thread, methods_wait_in_def, on_loop
from piplug._session.background import Background
from piplug._session.ui import UI
from piplug._wire import protocol
from piplug._wire.connection import Connection
from piplug._wire.protocol.records import ContextUsage, Prompt, ToolInfo, Totals
from piplug._wire.protocol.shapes import Delivery, Mode, PluginMessage
from piplug.messages import AssistantMessage, Content, Entry, Part, TextPart, parts
from piplug.views._display import Display

if TYPE_CHECKING:
    from piplug.agents import Child

_EVERY_MESSAGE = 2**31
_LONGEST_TIMER = 2**31 - 1  # Node fires a longer one at once


def open_children(connection: Connection) -> "dict[str, Child]":
    """The session's child agents, by id."""
    return connection.state(open_children, dict)


@methods_wait_in_def
class Session:
    """One Pi session, as one plugin sees it. When the session ends, its handlers are cancelled."""

    def __init__(self, connection: Connection, plugin: str, child: "Child | None" = None) -> None:
        self._connection = connection
        self._plugin = plugin
        self._display = Display(connection, plugin, child.name if child else None)
        self.tool_call_id: str | None = None
        """Inside a tool, the id of its call."""
        self.batch: str | None = None
        """Inside a tool, an id that it shares with the other calls of the same reply."""
        self.child = child
        """The child agent whose tool call or request this handler is for. Then `cwd`, `model`, `abort`
        and dialogs are the child's. Everything else, state and messages included, is still the leader's."""
        self.ui = UI(self._display)
        self.background = Background(connection, plugin)
        """Work that goes on while the model is idle: this plugin's, to declare, and everyone's, to see."""

    @property
    def id(self) -> str:
        """Pi's id of the session."""
        return self._connection.facts.id

    @property
    def file(self) -> Path | None:
        """Where Pi stores the session; None with `--no-session`."""
        return self._connection.facts.file

    @property
    def cwd(self) -> Path:
        """The folder that the agent works in."""
        return self.child.cwd if self.child else self._connection.facts.cwd

    @property
    def mode(self) -> Mode:
        """How Pi was started: `tui` in the terminal, else `rpc`, `json` or `print`."""
        return self._connection.facts.mode

    @property
    def has_ui(self) -> bool:
        """Whether someone can answer a dialog: in the terminal and over RPC."""
        return self._display.has_user

    @property
    def is_child(self) -> bool:
        """Whether this handler runs for a child agent."""
        return self.child is not None

    @property
    def leader(self) -> "Session":
        """This session as the user's own agent has it, whether or not this handler is for a child."""
        return Session(self._connection, self._plugin)

    @property
    def setup(self) -> Setup:
        """Pi's folder, the trusted project, and a way to warn the user once."""
        return self._connection.setup

    @property
    def cancelled(self) -> bool:
        """For a plain `def`, which cannot be interrupted: whether Escape or a time limit has cancelled it."""
        thread = handler_thread()
        return bool(thread and thread.cancelled)

    def start_task(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[None]:
        """Run `work` in the background until the session ends. A failure is reported."""
        return on_loop(lambda: self._connection.start(self._plugin, work))

    async def progress(self, text: str) -> None:
        """Inside a tool, show how far it is."""
        if self.tool_call_id is None:
            raise PluginError("pi.progress works only inside a tool. Elsewhere, use pi.ui.status.")
        await self._connection.call(protocol.progress, id=self.tool_call_id, text=text)

    async def fail(self, text: str) -> None:
        """From a hook, say that what the user asked for did not happen. `pi -p` then exits with 1."""
        await self._connection.call(protocol.fail, text=plain(text))

    # The conversation

    async def send(self, content: Content, *, if_busy: Delivery = "followUp") -> None:
        """Send a message as the user. It does not wait for the reply."""
        await self._connection.call(protocol.send, content=parts(content), deliver_as=if_busy)

    async def add_message(
        self, content: Content, *, display: bool = True, run: bool = False, if_busy: Delivery = "steer"
    ) -> None:
        """Add a message from the plugin to the model's context. With `run`, the model answers it."""
        message: PluginMessage = {"customType": self._plugin, "content": parts(content), "display": display}
        await self._connection.call(
            protocol.add_message, message=message, trigger_turn=run, deliver_as=if_busy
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
    ) -> list[Entry]:
        """The branch's messages, or its `first` and `last` few, compacted ones included, in a light form.

        Long texts lose their middle, down to `clip` characters. Images, thinking and details stay behind,
        as does whatever is kept from the model. `after` is the id of an entry.
        """
        if first is None and last is None:
            last = _EVERY_MESSAGE
        return await self._connection.call(
            protocol.history, first=first or 0, last=last or 0, after=after, roles=roles, clip=max(clip, 100)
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

    async def go_to(self, entry_id: str) -> None:
        """Move to an entry of this session, as /tree does with no summary. For commands and background tasks.

        For a message of the user's, it moves to just before it, and the terminal puts its text in an empty
        editor. If the model is working or an extension stops the move, it raises `PiError`.
        """
        if not await self._connection.call(protocol.go_to, id=entry_id):
            raise PiError("An extension cancelled the move in the conversation.")

    async def forget(self, entries: Sequence[Entry]) -> None:
        """Keep these out of the model's context on this branch. The transcript keeps them."""
        await self._connection.call(protocol.forget, ids=[entry.id for entry in entries])

    async def context_usage(self) -> ContextUsage | None:
        """How full the context is; None with no model."""
        return await self._connection.call(protocol.context_usage)

    async def totals(self) -> Totals:
        """Tokens, cost and context. Only what is new is read, so a long session may ask on every turn."""
        return await self._connection.call(protocol.totals)

    async def system_prompt(self) -> str:
        """The system prompt as it is now."""
        return await self._connection.call(protocol.system_prompt)

    async def name(self) -> str | None:
        """The session's name, if it has one."""
        return await self._connection.call(protocol.name)

    async def set_name(self, name: str) -> None:
        """Name the session, as `/name` does."""
        await self._connection.call(protocol.set_name, name=name)

    async def new_session(self, prompt: Content, *, name: str | None = None) -> NoReturn:
        """Start a new session from `prompt`, on this one's model. For commands and background tasks.

        This session ends, which cancels the caller. If an extension stops that, it raises `PiError`.
        """
        content = parts(prompt)
        if all(isinstance(part, TextPart) and not part.text.strip() for part in content):
            raise PluginError("A new session needs a prompt to start from.")
        if self.tool_call_id or self.is_child:
            raise PluginError(
                "pi.new_session does not work in a tool or a child session. Call it in a command."
            )
        await self._connection.call(protocol.new_session, content=content, name=name and one_line(name))
        raise PiError("An extension cancelled the new session.")

    # The run

    async def is_idle(self) -> bool:
        """Whether no run is going."""
        return await self._connection.call(protocol.is_idle)

    async def wait_until_idle(self) -> None:
        """For commands and background tasks. A tool or a gate would wait for itself."""
        await self._connection.call(protocol.wait_until_idle)

    async def wait_until_away(self, seconds: float) -> None:
        """Return once no key has been pressed for that long. Outside the terminal, it only waits."""
        await self._connection.call(
            protocol.wait_until_away, milliseconds=min(seconds * 1000, _LONGEST_TIMER)
        )

    async def abort(self) -> None:
        """End the run, as Escape does."""
        await (self.child.abort() if self.child else self._connection.call(protocol.abort))

    async def compact(self, instructions: str | None = None) -> None:
        """Summarize the older messages, as `/compact` does, and wait for it."""
        await self._connection.call(protocol.compact, instructions=instructions)

    async def quit(self) -> None:
        """End Pi once it is idle."""
        await self._connection.call(protocol.quit)

    async def tools(self) -> list[ToolInfo]:
        """Every tool that Pi knows, whether or not the model is offered it."""
        return await self._connection.call(protocol.tools)

    async def set_active_tools(self, names: Sequence[str]) -> None:
        """Change what the model is offered. This costs the provider's prompt cache; a gate does not."""
        await self._connection.call(protocol.set_active_tools, names=list(names))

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
        pieces = self._connection.stream(
            protocol.ask,
            plugin=self._plugin,
            model={"provider": chosen.provider, "id": chosen.id},
            system=system,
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


def _checked(level: ThinkingLevel) -> ThinkingLevel:
    if level not in get_args(ThinkingLevel):
        raise PluginError(f'"{level}" is no thinking level. Use {", ".join(get_args(ThinkingLevel))}.')
    return level
