"""The object that a plugin is. Its decorators only describe; the host registers."""

import re
from collections import ChainMap
from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeVar, Unpack, overload

from pydantic import BaseModel
from pydantic.alias_generators import to_snake

from piplug._base.errors import PluginError
from piplug._base.handlers import Handler, MaybeAsync, add_once, check_name, check_parameters, invoke
from piplug._base.models import ThinkingLevel
from piplug._base.setup import Setup
from piplug._base.threads import methods_wait_in_def
from piplug._plugin.commands import Action, Command, declare_command
from piplug._plugin.hooks import Hook, HookOptions
from piplug._plugin.tools import Conditions, Tool, ToolOptions
from piplug._plugin.topics import Listener, Topic
from piplug._plugin.wrappers import Original, Wrapper
from piplug._session.session import Session
from piplug._session.stores import Entries, Flag, Memory, State
from piplug._session.tools import ToolOutput
from piplug._settings.layers import Settings
from piplug._wire import protocol
from piplug._wire.protocol.shapes import ToolEntry
from piplug.events import BeforeAgentStart, SessionStart, ToolCall
from piplug.events._answers import Block
from piplug.views._blocks import View
from piplug.views._callbacks import check_trigger
from piplug.views._rows import Row, ToolView
from piplug.views._stored import Card, MessageKind, Stored

if TYPE_CHECKING:  # loaded only by a plugin that declares one of these
    from piplug.providers import McpServer, Provider
    from piplug.providers._mcp import McpOptions
    from piplug.providers._routers import Router

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)
H = TypeVar("H", bound=Handler)
C = TypeVar("C", bound=ToolCall)
V = TypeVar("V", bound=ToolView)
W = TypeVar("W", bound=Callable[[Session, Any, Original], MaybeAsync[ToolOutput | str]])
Gate = Callable[[Session, C], MaybeAsync[Block | None]]
ToolSource = Callable[[Session], MaybeAsync[Iterable[Tool]]]
Watcher = Callable[[Session, Any], object]
CommandSource = Callable[[Setup], Iterable[Command]]

_NAME = (r"[a-z0-9][a-z0-9_-]*", "lower-case letters, digits, - and _")
# `<name>.json` in Pi's folder is a layer of the plugin's settings, and these are Pi's own files.
_PI_FILES = ("auth", "keybindings", "mcp", "models", "settings", "trust")


@methods_wait_in_def
class Plugin:
    """Assign one to `plugin` in a module. `name` is also its section in the settings."""

    def __init__(self, name: str) -> None:
        self.name = check_name("plugin", name, *_NAME)
        self._commands: dict[str, Command] = {}
        self._command_sources: list[CommandSource] = []
        self._tools: dict[str, Tool] = {}
        self._added_tools = State(dict[str, Tool])
        self._wrappers: dict[str, Wrapper] = {}
        self._tool_views: dict[str, ToolView] = {}
        self._loaded = False
        self._hooks: dict[str, Hook] = {}
        self._shortcuts: dict[str, Handler] = {}
        self._flags: dict[str, Flag[Any]] = {}
        self._stored: dict[str, Stored[Any]] = {}
        self._settings: list[Settings[Any]] = []
        self._listeners: list[Listener] = []
        self._screen_tasks: list[Callable[[Session], Coroutine[Any, Any, None]]] = []
        self._providers: dict[str, Provider] = {}
        self._routers: dict[str, Router] = {}
        self._mcp_servers: dict[str, McpServer] = {}

    @overload
    def command(self, target: Action, /) -> Command: ...
    @overload
    def command(self, target: str, /) -> Callable[[Action], Command]: ...
    def command(self, target: Action | str, /) -> Any:
        """A slash command, named after the function unless a name is given."""
        return declare_command(self._commands, target)

    def commands(self, source: CommandSource) -> CommandSource:
        """Commands that depend on settings or files. `source` runs when Pi loads the plugin."""
        check_parameters(source, "setup")
        self._command_sources.append(source)
        return source

    @overload
    def tool(self, function: H, /) -> H: ...
    @overload
    def tool(self, /, **options: Unpack[ToolOptions]) -> Callable[[H], H]: ...
    def tool(self, function: Handler | None = None, /, **options: Unpack[ToolOptions]) -> Any:
        """A tool for the model, described by its docstring and the parameters after `pi`."""

        def add(function: Handler) -> Handler:
            tool = Tool(function, **options)
            self._refuse_late(f"The tool {tool.name}", "Use `await plugin.add_tools(pi, Tool(function))`.")
            add_once(self._tools, tool.name, tool, "tool")
            return function

        return add(function) if function else add

    def tools(self, source: ToolSource) -> ToolSource:
        """Tools that `source` finds as each session starts. The first request waits for them."""
        check_parameters(source, "pi")
        self._refuse_late(f"The tools of {source.__name__}", "Use `await plugin.add_tools(pi, ...)`.")

        async def find_tools(pi: Session, event: SessionStart) -> None:
            await self.add_tools(pi, *await invoke(source, pi))

        async def hold_request(pi: Session, event: BeforeAgentStart) -> None:
            """Pi waits for a hook that starts off until the plugin's SessionStart hooks have run."""

        self.hook(find_tools)
        self.hook(enabled=False, wait=True)(hold_request)
        return source

    async def add_tools(self, pi: Session, *tools: Tool) -> None:
        """Add tools to this session, or replace the plugin's own. The next request has them.

        A name that another extension has raises `PluginError`, after the others were added.
        """
        if strays := [it for it in tools if not isinstance(it, Tool)]:
            raise PluginError(f"{strays[0]!r} is no Tool. Make one with piplug.tools.Tool(function).")
        wanted = [tool for tool in tools if not tool.when or tool.when(pi.setup)]
        self._added_tools.get(pi).update({tool.name: tool for tool in wanted})
        await self._register(pi, [tool._entry() for tool in wanted])

    async def remove_tools(self, pi: Session, *names: str) -> None:
        """Take tools of the plugin's out of this session, so that nothing can call them."""
        own = self._tools_in(pi)
        if unknown := [name for name in names if name not in own]:
            raise PluginError(f"{self.name} has no tool called {unknown[0]}.")
        await self._register(
            pi, [{**own[name]._entry(), "options": {"exposure": "hidden"}} for name in names]
        )

    async def _register(self, pi: Session, tools: list[ToolEntry]) -> None:
        if clashes := await pi._connection.call(protocol.add_tools, plugin=self.name, tools=tools):
            raise PluginError(" ".join(clashes))

    def wrap(self, *tools: str, **conditions: Unpack[Conditions]) -> Callable[[W], W]:
        """Run a function of `(pi, call, original)` in place of Pi's own tools, after the gates.

        `await original()` runs the tool. Its schema, its lines in the prompt and its row stay Pi's.
        """
        if not tools or not all(isinstance(name, str) for name in tools):
            raise PluginError('Name the tools to wrap, as in @plugin.wrap("read").')

        def add(function: W) -> W:
            for name in tools:
                self._refuse_late(f"The wrapper of {name}")
                add_once(self._wrappers, name, Wrapper(name, function, conditions), "wrapper of")
            return function

        return add

    def tool_view(self, *tools: str) -> Callable[[V], V]:
        """Draw the rows of any tools, whoever they belong to. A `*` in a name stands for any text."""
        if not tools or not all(isinstance(name, str) for name in tools):
            raise PluginError('Name the tools to draw, as in @plugin.tool_view("read").')

        def add(view: V) -> V:
            check_parameters(view, "run")
            for name in tools:
                self._refuse_late(f"The view of {name}")
                self._tool_views[f"^{'.*'.join(map(re.escape, name.split('*')))}$"] = view
            return view

        return add

    def _refuse_late(self, what: str, advice: str = "Declare it at the top level of the module.") -> None:
        if self._loaded:
            raise PluginError(f"{what} came after Pi had loaded {self.name}. {advice}")

    def _tools_in(self, pi: Session) -> Mapping[str, Tool]:
        return ChainMap(self._added_tools.get(pi), self._tools)

    def _view_of(self, pi: Session, name: str) -> ToolView | None:
        tool = self._tools_in(pi).get(name)
        matching = (view for pattern, view in self._tool_views.items() if re.match(pattern, name))
        return next(matching, tool.view if tool else None)

    @overload
    def gate(self, function: Gate[C], /) -> Hook: ...
    @overload
    def gate(self, /, **options: Unpack[HookOptions]) -> Callable[[Gate[C]], Hook]: ...
    def gate(self, function: Gate[C] | None = None, /, **options: Unpack[HookOptions]) -> Any:
        """Judge tool calls before they run. If the gate fails or is late, the call is blocked."""
        return self._declare_hook(function, options, gate=True)

    @overload
    def hook(self, function: Watcher, /) -> Hook: ...
    @overload
    def hook(self, /, **options: Unpack[HookOptions]) -> Callable[[Watcher], Hook]: ...
    def hook(self, function: Watcher | None = None, /, **options: Unpack[HookOptions]) -> Any:
        """Handle the event that the second parameter is annotated with. `-> None` never delays Pi."""
        return self._declare_hook(function, options, gate=False)

    def _declare_hook(self, function: Handler | None, options: HookOptions, *, gate: bool) -> Any:
        def add(function: Handler) -> Hook:
            key = f"{self.name}.{function.__name__}"
            while key in self._hooks:
                key += "'"
            return add_once(self._hooks, key, Hook(key, function, options, gate=gate), "hook")

        return add(function) if function else add

    def card(self, draw: Callable[[M], Row | View], name: str | None = None) -> Card[M]:
        """A kind of transcript row for the user alone. `draw` takes the record that the session stores.

        It is stored under `name` or the function's name. Old sessions need that name.
        """
        card = Card(self.name, draw, name)
        add_once(self._stored, card.name, card, "card")
        return card

    def message(self, draw: Callable[[M], Row | View], name: str | None = None) -> MessageKind[M]:
        """Like `card`, for a message that the model reads too."""
        kind = MessageKind(self.name, draw, name)
        add_once(self._stored, kind.name, kind, "message")
        return kind

    def topic(self, model: type[M]) -> Topic[M]:
        """Something to announce to other plugins. In `plan-mode`, `Approved` is `plan-mode.approved`."""
        return Topic(f"{self.name}.{to_snake(model.__name__)}")

    def listener(self, topic: str) -> Callable[[H], H]:
        """Run a function of `(pi, data)` on a topic, or on any event of `pi.events`.

        pydantic checks `data` against its annotation, so a model of the listener's own says what it needs.
        """

        def add(function: H) -> H:
            self._listeners.append(Listener(self.name, topic, function))
            return function

        return add

    def completer(self, trigger: str) -> Callable[[H], H]:
        """Complete words in the editor that start with `trigger`, by a function of `(pi, typed)`.

        `typed` is what follows the trigger. The value that the user chooses replaces the whole word.
        """
        check_trigger(trigger)

        def add(function: H) -> H:
            check_parameters(function, "pi", "typed")
            self._screen_tasks.append(lambda pi: pi.ui.complete(trigger, partial(function, pi)))
            return function

        return add

    def markdown(self, function: H) -> H:
        """Rewrite how messages are shown, by a function of `(pi, text)`. The model sees no change."""
        check_parameters(function, "pi", "text")
        self._screen_tasks.append(lambda pi: pi.ui.transform_markdown(partial(function, pi)))
        return function

    def provider(self, id: str, *, name: str | None = None, key_variable: str | None = None) -> "Provider":
        """A source of models. With `key_variable`, it needs a key from that variable or from /login."""
        from piplug.providers import Provider

        return add_once(self._providers, id, Provider(id, name, key_variable), "provider")

    def router(
        self,
        id: str,
        *,
        provider: str | None = None,
        thinking_levels: Sequence[ThinkingLevel] = ("off",),
        context_window: int | None = None,
        full: bool = False,
    ) -> Callable[[H], H]:
        """A model that is a function of `(pi, request)`, which returns a real model or a `Route`.

        It is listed under `provider`, or under the plugin's name. `full` also brings `request.messages`.
        """
        from piplug.providers._routers import Router

        def add(function: H) -> H:
            router = Router(provider or self.name, id, function, thinking_levels, context_window, full)
            add_once(self._routers, f"{router.provider}/{id}", router, "router")
            return function

        return add

    def mcp_server(self, name: str, **options: "Unpack[McpOptions]") -> "McpServer":
        """An MCP server for every session. Write a secret as `${VARIABLE}`, since this is cached on disk."""
        from piplug.providers import McpServer

        return add_once(self._mcp_servers, name, McpServer(name, **options), "MCP server")

    def shortcut(self, key: str) -> Callable[[H], H]:
        """Run a function of `(pi)` on a key such as `"ctrl+alt+p"`."""
        check_name("key", key, r"(?i)((ctrl|shift|alt|super)\+)*(\w+|\S)", 'the form "ctrl+alt+p"')

        def add(function: H) -> H:
            check_parameters(function, "pi")
            action: Handler = function
            add_once(self._shortcuts, key, action, "shortcut")
            return function

        return add

    @overload
    def flag(self, name: str, description: str, *, command: str | None = None) -> Flag[bool]: ...
    @overload
    def flag(self, name: str, description: str, *, default: str, command: str | None = None) -> Flag[str]: ...
    def flag(
        self, name: str, description: str, *, default: Any = False, command: str | None = None
    ) -> Flag[Any]:
        """`pi --name`, or with a text as its default `pi --name VALUE`.

        `command` names one of the plugin's, which the flag runs with its value as Pi starts. Prompts wait for
        it, follow it to another session, and are not sent if it fails.
        """
        if default is not False and not isinstance(default, str):
            raise PluginError(f"The default of --{name} must be a text, or be left out for an on/off flag.")
        flag: Flag[Any] = Flag(
            check_name("flag", name.removeprefix("--"), *_NAME), description, default, command
        )
        return add_once(self._flags, flag.name, flag, "flag")

    def settings(self, model: type[M]) -> Settings[M]:
        """The plugin's settings. Every field of `model` needs a default."""
        if self.name in _PI_FILES:
            raise PluginError(f"A plugin called {self.name} cannot have settings: {self.name}.json is Pi's.")
        settings = Settings(self.name, model)
        self._settings.append(settings)
        return settings

    def state(self, factory: Callable[[], T]) -> State[T]:
        """An object for each session, which `factory` makes on first use."""
        return State(factory)

    def memory(self, model: type[M], lasts: Literal["session", "process"] = "session") -> Memory[M]:
        """Like state, but it survives `/reload`. Every field of `model` needs a default."""
        return Memory(f"{self.name}.{model.__name__}", model, lasts)

    def entries(self, model: type[M], name: str | None = None) -> Entries[M]:
        """Records in the session, stored under `name` or the model's name. Old sessions need that name."""
        return Entries(f"{self.name}.{name or to_snake(model.__name__)}", model)
