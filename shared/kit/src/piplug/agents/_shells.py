"""For a plugin that runs a model's command itself, or takes one over from Pi's `bash`."""

import asyncio
import time
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from piplug._base.errors import PiError, PluginError
from piplug._base.threads import methods_wait_in_def, waits_in_def
from piplug._session.session import Session
from piplug._wire import protocol
from piplug.readonly._seal import was_confined


@methods_wait_in_def
@dataclass
class ShellPermit:
    """A command that the gates have allowed. `bash` would run it as `argv`, with `env`, in `cwd`."""

    command: str
    """As the gates have left it."""
    argv: list[str]
    env: dict[str, str] = field(repr=False)
    cwd: str
    read_only: bool
    """Whether a read-only policy has confined it."""
    _pi: Session = field(repr=False)
    _id: str
    _began: float | None = field(default_factory=time.monotonic)

    async def end(self, output: str, *, ok: bool) -> str:
        """Tell the extensions that the call is over. Returns `output` as their hooks on results leave it."""
        if (began := self._began) is None:
            raise PluginError("This call has already ended. Pass later output to shell_output.")
        self._began = None
        return await _result(self._pi, self._id, self.command, output, ok, time.monotonic() - began)


async def _result(pi: Session, id: str, command: str, output: str, ok: bool, seconds: float | None) -> str:
    return await pi._connection.call(
        protocol.shell_result,
        id=id,
        child=pi.child.id if pi.child else None,
        cwd=pi.cwd,
        command=command,
        output=output,
        ok=ok,
        milliseconds=None if seconds is None else seconds * 1000,
    )


@asynccontextmanager
async def permit_shell(pi: Session, command: str) -> AsyncIterator[ShellPermit]:
    """Put `command` to the gates as a `bash` call, which lasts for the block. A refusal raises `PluginError`.

    Leave the block when the model stops waiting. Plugins such as undo take whatever changes meanwhile for
    the command's work, so a server must not keep its call open.
    """
    id, child = f"piplug-{uuid.uuid4()}", pi.child.id if pi.child else None
    answer = await pi._connection.call(protocol.permit_shell, id=id, child=child, cwd=pi.cwd, command=command)
    if "refusal" in answer:
        raise PluginError(answer["refusal"])
    allowed = answer["command"]
    permit = ShellPermit(
        allowed, answer["argv"], answer["env"], str(pi.cwd), was_confined(command, allowed), pi, id
    )
    try:
        yield permit
    finally:
        if permit._began is not None:
            with suppress(PiError):  # the session may be what ended
                await asyncio.shield(permit.end("", ok=False))


@waits_in_def
async def shell_output(pi: Session, command: str, output: str, *, ok: bool) -> str:
    """What a command printed after its call had ended, as the hooks on results of `bash` leave it."""
    return output and await _result(pi, f"piplug-{uuid.uuid4()}", command, output, ok, None)


@dataclass(frozen=True)
class RunningBash:
    """A `bash` call of the main agent's. Its shell, `pid`, leads a session of its own."""

    id: str
    command: str
    pid: int
    read_only: bool
    mark: str
    """The value of `PIPLUG_CALL` in its environment, by which a daemon that it started can be found."""


@waits_in_def
async def running_bash(pi: Session) -> list[RunningBash]:
    """The calls of Pi's own `bash` that the model is waiting for. With no user there are none."""
    return [
        RunningBash(
            it["id"], it["written"], it["pid"], was_confined(it["written"], it["command"]), it["mark"]
        )
        for it in await pi._connection.call(protocol.running_shells)
    ]


@waits_in_def
async def release_bash(pi: Session, call: RunningBash, socket: str, note: str) -> bool:
    """End the call with its output so far and `note`, and leave its command running. False if it has ended.

    Pi sends the output, from its start, to the Unix socket at `socket`. It writes the exit code to
    `<socket>.exit` before it hangs up. Ending the command is the caller's task from now on.
    """
    return await pi._connection.call(protocol.release_shell, id=call.id, socket=socket, note=note)
