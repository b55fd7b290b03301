"""The object that a plugin is. Its decorators only describe; the host registers."""

from collections.abc import Callable, Coroutine, Iterable
from functools import partial
from typing import Any, Literal, TypeVar, Unpack, overload

from pydantic import BaseModel
from pydantic.alias_generators import to_snake

from piplug._base.errors import PluginError
from piplug._base.handlers import Handler, MaybeAsync, add_once, check_name, check_parameters
from piplug._base.setup import Setup
from piplug._plugin.commands import Action, Command, declare_command
from piplug._plugin.hooks import Hook, HookOptions
from piplug._plugin.tools import Tool, ToolOptions
from piplug._plugin.topics import Listener, Topic
from piplug._session.session import Session
from piplug._session.stores import Entries, Flag, Memory, State
from piplug._settings.layers import Settings
from piplug.events import ToolCall
from piplug.events._answers import Block
from piplug.views._blocks import View
from piplug.views._callbacks import check_trigger
from piplug.views._rows import Row
from piplug.views._stored import Card, MessageKind, Stored

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)
H = TypeVar("H", bound=Handler)
Gate = Callable[[Session, ToolCall], MaybeAsync[Block | None]]
Watcher = Callable[[Session, Any], object]
CommandSource = Callable[[Setup], Iterable[Command]]

_NAME = (r"[a-z0-9][a-z0-9_-]*", "lower-case letters, digits, - and _")
# `<name>.json` in Pi's folder is a layer of the plugin's settings, and these are Pi's own files.
_PI_FILES = ("auth", "keybindings", "mcp", "models", "settings", "trust")


class Plugin:
    """Assign one to `plugin` in a module. `name` is also its section in the settings."""

    def __init__(self, name: str) -> None:
        self.name = check_name("plugin", name, *_NAME)
        self._commands: dict[str, Command] = {}
        self._command_sources: list[CommandSource] = []
        self._tools: dict[str, Tool] = {}
        self._hooks: dict[str, Hook] = {}
        self._shortcuts: dict[str, Handler] = {}
        self._flags: dict[str, Flag[Any]] = {}
        self._stored: dict[str, Stored[Any]] = {}
        self._settings: list[Settings[Any]] = []
        self._listeners: list[Listener] = []
        self._screen_tasks: list[Callable[[Session], Coroutine[Any, Any, None]]] = []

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
            add_once(self._tools, tool.name, tool, "tool")
            return function

        return add(function) if function else add

    @overload
    def gate(self, function: Gate, /) -> Hook: ...
    @overload
    def gate(self, /, **options: Unpack[HookOptions]) -> Callable[[Gate], Hook]: ...
    def gate(self, function: Gate | None = None, /, **options: Unpack[HookOptions]) -> Any:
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
        """Run a function of `(pi, record)` on another plugin's topic. Its own model says what it needs."""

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
    def flag(self, name: str, description: str) -> Flag[bool]: ...
    @overload
    def flag(self, name: str, description: str, *, default: str) -> Flag[str]: ...
    def flag(self, name: str, description: str, *, default: Any = False) -> Flag[Any]:
        """`pi --name`, or with a text as its default `pi --name VALUE`."""
        if default is not False and not isinstance(default, str):
            raise PluginError(f"The default of --{name} must be a text, or be left out for an on/off flag.")
        flag: Flag[Any] = Flag(check_name("flag", name.removeprefix("--"), *_NAME), description, default)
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
