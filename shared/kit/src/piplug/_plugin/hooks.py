"""Hooks on Pi's events. A gate is a hook on `ToolCall` that Pi always waits for."""

import asyncio
import copy
import inspect
import re
from collections.abc import Sequence
from typing import TypedDict, get_type_hints

from pydantic.alias_generators import to_camel

from piplug._base.data import Json
from piplug._base.errors import PluginError
from piplug._base.handlers import Handler, check_parameters, invoke
from piplug._base.threads import methods_wait_in_def
from piplug._plugin.wrappers import lend
from piplug._session.session import Session
from piplug._session.stores import State
from piplug._wire import protocol
from piplug._wire.protocol.shapes import HookEntry, HookReply
from piplug.events import (
    BeforeAgentStart,
    BeforeRequest,
    ContextMessages,
    Event,
    Input,
    PromptSection,
    RunWith,
    SessionBeforeFork,
    SessionBeforeSwitch,
    SessionShutdown,
    SessionStart,
    ToolCall,
    ToolEvent,
)

# Around these the session begins or ends, so a hook that Pi did not wait for would be cut off.
# A request is announced only so that a hook can act first.
_ALWAYS_AWAITED = (SessionStart, SessionShutdown, SessionBeforeSwitch, SessionBeforeFork, BeforeRequest)


class HookOptions(TypedDict, total=False):
    tools: Sequence[str]
    """Only for these tools."""
    except_tools: Sequence[str]
    """For every tool but these."""
    contains: Sequence[str]
    """Only if the input, prompt, `!` command or call's JSON contains one of these, in any letter case."""
    matches: str
    """For `Input`: only if this regular expression, in JavaScript's syntax, is found in the text."""
    has_image: bool
    """Only if the event holds an image."""
    min_size: int
    """For `BeforeRequest`: only once the branch has this many characters, an image, an edit or a compaction.
    Until then Pi does not wait for Python."""
    has_ui: bool
    """Only in the terminal and over RPC, so that `pi -p` never waits for the hook."""
    text_only_model: bool
    """Only while the session's model cannot see images."""
    restores: bool
    """For `SessionStart`: only if the branch has entries of the plugin's, or one of its flags was typed.
    Otherwise Pi need not wait for Python to learn that the plugin's hooks are still off."""
    if_exists: Sequence[str]
    """For `PromptSection` and `BeforeAgentStart`: only if one of these paths exists, so that Pi need not wait
    for Python otherwise. One may start with `~` or `$VARIABLE`. A relative one is looked for in the working
    folder and above. A `BeforeAgentStart` hook that the plugin has switched on runs regardless."""
    enabled: bool
    """Whether each session starts with the hook on. True by default."""
    full: bool
    """Also bring the event's bulky fields, such as the transcript."""
    wait: bool
    """Whether Pi waits for the hook even if it is annotated `-> None`."""
    timeout: float | None
    """Seconds that Pi waits for an answer, 30 by default. Time in dialogs and in `pi.ask` is free."""


@methods_wait_in_def
class Hook:
    """A function that handles one of Pi's events. `plugin.hook` and `plugin.gate` make one."""

    def __init__(self, key: str, function: Handler, options: HookOptions, *, gate: bool) -> None:
        check_parameters(function, "pi", "event")
        hints = get_type_hints(function)
        event = hints.get(list(inspect.signature(function).parameters)[1])
        if gate and not (isinstance(event, type) and issubclass(event, ToolCall)):
            event = ToolCall
        if not (isinstance(event, type) and issubclass(event, Event)) or _is_only_a_base(event):
            raise PluginError(f"Annotate the event of {function.__name__} with a class from piplug.events.")
        _check_options(function.__name__, event, options)
        if issubclass(event, ToolEvent) and event.only_tool:
            options = {"tools": [event.only_tool], **options}
        self.key = key
        self.event: type[Event] = event
        self._function = function
        self._options = options
        may_answer = bool(event.answers) and hints.get("return") is not type(None)
        edits = event.editable is not None and (not event.answers or options.get("full", False))
        self._awaited = bool(
            gate or may_answer or edits or options.get("wait") or issubclass(event, _ALWAYS_AWAITED)
        )
        self._omitted = () if options.get("full") else event.bulky
        self._order = State(asyncio.Lock)

    async def switch(self, pi: Session, on: bool) -> None:
        """Turn the hook on or off for this session. While it is off, it costs Pi nothing."""
        await pi._connection.call(protocol.switch_hook, key=self.key, on=on)

    def _entry(self) -> HookEntry:
        options = self._options
        timeout = options.get("timeout", 2 if issubclass(self.event, SessionShutdown) else 30)
        return {
            "key": self.key,
            "event": self.event.pi_name(),
            "awaited": self._awaited,
            "enabled": options.get("enabled", True),
            "timeout": timeout and timeout * 1000,
            "omit": self._omitted,
            "tools": options.get("tools"),
            "exceptTools": options.get("except_tools", ()),
            "contains": options.get("contains"),
            "matches": options.get("matches"),
            "hasImage": options.get("has_image", False),
            "minSize": options.get("min_size", 0),
            "restores": options.get("restores", False),
            "hasUi": options.get("has_ui", False),
            "ifExists": options.get("if_exists"),
            "textOnlyModel": options.get("text_only_model", False),
        }

    async def _run(self, pi: Session, raw: Json) -> HookReply:
        event = self.event.model_validate(raw)
        for path in self._omitted:
            event._leave_out(path)
        field = self.event.editable or ""
        before = copy.deepcopy(vars(event).get(field))
        if self._awaited:
            answer = await invoke(self._function, pi, event)
        else:
            # Pi runs ahead of a hook that only watches, and it should still see one event at a time.
            async with self._order.get(pi):
                answer = await invoke(self._function, pi, event)
        reply: HookReply = {}
        if vars(event).get(field) != before:
            reply["edit"] = (to_camel(field), getattr(event, field))
        if answer is not None:
            if not isinstance(answer, self.event.answers):
                allowed = "".join(f"{kind.__name__} or " for kind in self.event.answers)
                raise TypeError(
                    f"{self._function.__name__} returned {type(answer).__name__}, not {allowed}None"
                )
            if isinstance(answer, RunWith):
                reply["lent"] = lend(pi, answer.operations)
            else:
                reply["answer"] = answer._in_reply_to(raw)
        if reply and not self._awaited:
            raise TypeError(
                f"Pi does not wait for {self._function.__name__}, because it is annotated `-> None`"
            )
        return reply


def _is_only_a_base(event: type[Event]) -> bool:
    own = next(it for it in event.__mro__ if it.__module__ == Event.__module__)
    below: list[type] = own.__subclasses__()
    return any(it.__module__ == Event.__module__ for it in below)


def _is_pattern(text: str) -> bool:
    """Python's inline flags and named groups are errors in JavaScript."""
    try:
        return isinstance(text, str) and not re.search(r"\(\?[a-zA-Z]", re.compile(text).pattern)
    except re.error:
        return False


def _check_options(name: str, event: type[Event], options: HookOptions) -> None:
    if unknown := options.keys() - HookOptions.__annotations__.keys():
        raise PluginError(f"{name}: a hook has no option called {min(unknown)}.")
    if any(isinstance(options.get(it), str) for it in ("tools", "except_tools", "contains")):
        raise PluginError(f'{name}: `tools` and `contains` take a list, as in ["bash"].')
    if options.keys() & {"tools", "except_tools"} and not issubclass(event, ToolEvent):
        raise PluginError(f"{name}: `tools` filters only the events of tools.")
    if "restores" in options and not issubclass(event, SessionStart):
        raise PluginError(f"{name}: `restores` is only for SessionStart.")
    if "if_exists" in options and (
        isinstance(options["if_exists"], str) or not issubclass(event, PromptSection | BeforeAgentStart)
    ):
        raise PluginError(
            f"{name}: `if_exists` takes a list of paths, and is only for PromptSection and BeforeAgentStart."
        )
    if "matches" in options and not (issubclass(event, Input) and _is_pattern(options["matches"])):
        raise PluginError(f"{name}: `matches` takes a regular expression as text, and is only for Input.")
    if "min_size" in options and not issubclass(event, BeforeRequest):
        raise PluginError(f"{name}: `min_size` is only for BeforeRequest.")
    has_text = event.model_fields.keys() & {"text", "prompt", "command"}
    if "contains" in options and not (has_text or issubclass(event, ContextMessages | ToolCall)):
        raise PluginError(
            f"{name}: `contains` filters only Input, BeforeAgentStart, UserBash, ToolCall "
            "and ContextMessages."
        )
