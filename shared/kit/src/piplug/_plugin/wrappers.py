"""Functions that stand around Pi's own tools, and the operations that they lend those tools."""

import base64
import inspect
import itertools
import uuid
from collections.abc import Iterable
from pathlib import Path

from piplug._base.data import Json
from piplug._base.errors import PluginError
from piplug._base.handlers import Handler, check_parameters, invoke
from piplug._base.operations import Operations
from piplug._base.threads import waits_in_def
from piplug._plugin.output import MAX_BYTES, MAX_LINES, fit_output
from piplug._plugin.tools import Conditions, as_reply, check_options, conditions
from piplug._session.session import Session
from piplug._session.stores import State
from piplug._session.tools import ToolOutput, output_of
from piplug._wire import protocol
from piplug._wire.protocol.shapes import Operated, OperationName, ToolReply, WrapperEntry
from piplug.events import ToolCall
from piplug.messages import parts

BUILTIN_TOOLS = ("read", "write", "edit", "bash", "powershell", "grep", "find", "ls")
_LENT = State(dict[str, Operations])


class Original:
    """The tool that a wrapper stands around."""

    def __init__(self, pi: Session, call: ToolCall) -> None:
        self._pi = pi
        self._call = call
        self._outputs: list[ToolOutput] = []

    @waits_in_def
    async def __call__(self, operations: Operations | None = None) -> ToolOutput:
        """Run it on `call.input` as that is now. With `operations`, it uses them and not this computer."""
        pi, call = self._pi, self._call
        if operations and call.tool_name == "grep":
            raise PluginError("Pi's grep always searches this computer. Have the wrapper search by itself.")
        lent = None if operations is None else lend(pi, operations)
        try:
            ran = await pi._connection.call(
                protocol.run_original, key=pi._call_key or "", input=call.input, lent=lent
            )
        finally:
            _LENT.get(pi).pop(lent or "", None)
        self._outputs.append(output_of(ran))
        return self._outputs[-1]

    def _data_is_stale(self, output: ToolOutput) -> bool:
        return any(it.data is output.data and it.text not in output.text for it in self._outputs)


class Wrapper:
    def __init__(self, name: str, function: Handler, options: Conditions) -> None:
        if name not in BUILTIN_TOOLS:
            raise PluginError(
                f"{name!r} is none of Pi's own tools, which are {', '.join(BUILTIN_TOOLS)}. "
                "A gate and a ToolResult hook can stand around any other."
            )
        check_parameters(function, "pi", "call", "original")
        check_options(name, options, Conditions)
        self.name = name
        self.when = options.get("when")
        self._function = function
        self._options = options

    def entry(self, plugin: str) -> WrapperEntry:
        return {
            "plugin": plugin,
            "name": self.name,
            "conditions": conditions(self._options),
            "interruptible": inspect.iscoroutinefunction(self._function),
        }

    async def run(self, pi: Session, given: Json) -> ToolReply:
        call = ToolCall(tool_call_id=pi.tool_call_id or "", tool_name=self.name, input=given)
        original = Original(pi, call)
        output = await invoke(self._function, pi, call, original)
        if isinstance(output, str):
            output = ToolOutput(output)
        if not isinstance(output, ToolOutput):
            raise PluginError(f"The wrapper of {self.name} must return a text or a ToolOutput.")
        # Pi's own output is already cut, and ends in a note that a second cut would lose.
        reply = as_reply(output, fit_output(parts(output.content), 2 * MAX_BYTES, 2 * MAX_LINES))
        if original._data_is_stale(output):  # it would show a script what the wrapper took out
            reply.pop("structuredContent", None)
        return reply


def lend(pi: Session, operations: Operations) -> str:
    """The key by which the bridge asks for them."""
    if not isinstance(operations, Operations):
        raise PluginError(f"{operations!r} is no instance of piplug.tools.Operations.")
    key = uuid.uuid4().hex
    _LENT.get(pi)[key] = operations
    return key


async def operate(
    pi: Session, key: str, method: OperationName, path: Path, text: str, limit: int
) -> Operated:
    """One step of a tool, on the operations that were lent under `key`."""
    if not (operations := _LENT.get(pi).get(key)):
        raise PluginError("The plugin's operations are gone, so nothing was done. Try again.")
    if method == "run":
        del _LENT.get(pi)[key]  # a call runs one command, and nothing else ends the loan to a `!`
        return {"value": await _run(pi, key, operations, text, path)}
    try:
        match method:
            case "read":
                return {"value": base64.b64encode(await invoke(operations.read, path)).decode()}
            case "write":
                await invoke(operations.write, path, text.encode(errors="replace"))
                return {}
            case "is_folder":
                return {"value": bool(await invoke(operations.is_folder, path))}
            case "names":
                return {"value": _texts(await invoke(operations.names, path), None)}
            case "glob":
                return {"value": _texts(await invoke(operations.glob, path, text), limit)}
    except FileNotFoundError:
        return {"missing": True}


def _texts(found: Iterable[object], limit: int | None) -> list[str]:
    return [str(it) for it in itertools.islice(found, limit)]


async def _run(pi: Session, key: str, operations: Operations, command: str, cwd: Path) -> int:
    connection = pi._connection

    def output(data: bytes) -> None:
        encoded = base64.b64encode(data).decode()
        connection.channel.post(connection.number, protocol.command_output, key=key, data=encoded)

    code = await invoke(operations.run, command, cwd, output)
    if not isinstance(code, int):
        raise PluginError(f"{type(operations).__name__}.run must return the command's exit code.")
    return 128 - code if code < 0 else code  # Python gives a signal as a negative code
