"""The gate and the hook that hold a session to reading."""

import asyncio
from collections.abc import Awaitable, Callable

from piplug._base.errors import PluginError
from piplug._base.handlers import check_parameters, invoke
from piplug._base.threads import methods_wait_in_def
from piplug._plugin.plugin import Plugin
from piplug._session.session import Session
from piplug._session.stores import State
from piplug.events import Block, ReplaceResult, ToolCall, ToolResult
from piplug.messages import TextPart
from piplug.readonly._confinement import Confinement
from piplug.readonly._mechanisms import Mechanism, choose
from piplug.readonly._options import SETTINGS, Options
from piplug.readonly._readers import only_reads
from piplug.readonly._seal import as_written, is_sealed, seal

MAX_COMMAND_BYTES = 32_000

_CONFINEMENT = State(Confinement)


@methods_wait_in_def
class ReadOnly:
    """Declares a policy on `plugin`. It is off in each session until `switch` turns it on.

    `reason` tells the model why it may not write and what to do instead. `allow` is asked about each call
    that would be refused, other than shell commands, and lets it through by returning True.
    """

    def __init__(
        self,
        plugin: Plugin,
        *,
        reason: str = "This session is read-only.",
        allow: Callable[[Session, ToolCall], Awaitable[bool] | bool] | None = None,
    ) -> None:
        if allow:
            check_parameters(allow, "pi", "call")
        self._reason = reason
        self._allow = allow
        self._chosen: dict[Options, Mechanism] = {}
        self._choosing = asyncio.Lock()
        self._hooks = (
            plugin.gate(enabled=False)(self._read_only),
            plugin.hook(enabled=False, tools=["bash", "codemode"])(self._explain_refusal),
        )

    async def switch(self, pi: Session, on: bool) -> None:
        """Turn it on or off for this session. Nothing is stored, so do it again in a `SessionStart` hook."""
        for hook in self._hooks:
            await hook.switch(pi, on)

    async def mechanism(self, pi: Session) -> Mechanism:
        """What confines this policy's shell commands."""
        return await self._mechanism(SETTINGS.get(pi))

    async def _mechanism(self, options: Options) -> Mechanism:
        async with self._choosing:
            if options not in self._chosen:
                self._chosen[options] = await asyncio.to_thread(choose, options)
        return self._chosen[options]

    async def _read_only(self, pi: Session, call: ToolCall) -> Block | None:
        try:
            if call.tool_name == "bash":
                await self._confine(pi, call)
            elif call.tool_name == "powershell":
                raise PluginError("PowerShell cannot be kept read-only. Use bash or the read tools.")
            elif not await self._passes(pi, call):
                raise PluginError(f"{call.tool_name} is refused, because it is not known to be read-only.")
        except PluginError as refusal:
            return Block(f"{refusal} {self._reason}")
        return None

    async def _passes(self, pi: Session, call: ToolCall) -> bool:
        return await only_reads(pi, call) or (
            self._allow is not None and await invoke(self._allow, pi, call) is True
        )

    async def _confine(self, pi: Session, call: ToolCall) -> None:
        if is_sealed(call):
            return  # by another policy, and all of them share one set of settings
        command = call.input.get("command")
        if not isinstance(command, str) or "\0" in command:
            raise PluginError("The command must be text with no NUL character.")
        # Linux takes 128 KiB in one argument, which has to hold the command quoted and its seal.
        if len(command.encode(errors="replace")) + 4 * command.count("'") > MAX_COMMAND_BYTES:
            raise PluginError(f"The command is over the limit of {MAX_COMMAND_BYTES:,} bytes. Split it.")
        options = SETTINGS.get(pi)
        chosen = await self._mechanism(options)
        # New content would cost a script the structured result of its call, so codemode's own gets the note.
        explained = call.parent_tool_call_id or call.tool_call_id
        script = _CONFINEMENT.get(pi).rewrite(pi, explained, command, chosen.name, options)
        call.input["command"] = seal(call, script)

    async def _explain_refusal(self, pi: Session, result: ToolResult) -> ReplaceResult | None:
        if (refusals := _CONFINEMENT.get(pi).take_refusals(pi, result.tool_call_id)) is None:
            return None
        # A script can go on after a command of its has failed.
        failed = result.is_error or result.tool_name == "codemode"
        if not (note := refusals.note(as_written(result), result.text, failed=failed)):
            return None
        return ReplaceResult([*result.content, TextPart(text=f"[{note} {self._reason}]")])
