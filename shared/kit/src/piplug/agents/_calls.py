"""Calls that a plugin makes on a model's behalf, and that the user's gates must therefore see."""

import uuid
from dataclasses import dataclass
from pathlib import Path

from piplug._base.threads import waits_in_def
from piplug._session.session import Session
from piplug._wire import protocol
from piplug._wire.protocol.shapes import GatedResult
from piplug.agents._processes import SWEEPER


@dataclass(frozen=True)
class ShellResult:
    """How a command ended. It is `ok` if it exited with 0."""

    ok: bool
    output: str
    """As Pi's bash tool gives it. For a refused command, the gate's reason."""
    refused: bool = False


async def _gated(
    pi: Session, tool: str, arguments: dict[str, object], cwd: Path, mark: str | None
) -> GatedResult:
    child = pi.child.id if pi.child else None
    return await pi._connection.call(
        protocol.gated_call, child=child, tool=tool, input=arguments, cwd=cwd, mark=mark
    )


@waits_in_def
async def refusal(pi: Session, tool: str, /, **arguments: object) -> str | None:
    """Why the gates would refuse this call; None if they allow it. Nothing runs, but a gate may ask."""
    verdict = await _gated(pi, tool, arguments, pi.cwd, None)
    return verdict.get("refusal")


@waits_in_def
async def shell(pi: Session, command: str, *, cwd: Path | None = None, timeout: float = 600) -> ShellResult:
    """Run a command as if the model had called `bash`. Nothing that it starts outlives it."""
    mark = uuid.uuid4().hex
    try:
        ran = await _gated(pi, "bash", {"command": command, "timeout": timeout}, cwd or pi.cwd, mark)
    finally:
        await SWEEPER.get(pi).sweep(mark)
    if "refusal" in ran:
        return ShellResult(False, ran["refusal"], refused=True)
    return ShellResult(ran["ok"], ran["output"])
