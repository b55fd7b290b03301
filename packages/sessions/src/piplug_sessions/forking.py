"""Going on in a copy of a saved session, as `pi --fork` does."""

import asyncio
import json
import uuid
from datetime import UTC, datetime
from pathlib import Path

from piplug import PiError, PluginError, Session, create_file
from piplug_sessions.entries import read_header


async def fork_session(pi: Session, source: Path) -> None:
    """The copy works in this session's folder."""
    if not pi.file:
        raise PluginError("A fork needs a session file. Start Pi without --no-session.")
    try:
        copy = await asyncio.to_thread(_copy, source, pi.file.parent, pi.cwd)
    except OSError as error:
        raise PluginError(f"{source} could not be forked: {error.strerror}.") from error
    try:
        await pi.switch_session(copy)
    except PiError:
        copy.unlink(missing_ok=True)
        raise


def _copy(source: Path, folder: Path, cwd: Path) -> Path:
    with source.open("rb") as stream:
        if not (header := read_header(stream)):
            raise PluginError(f"There is no session in {source}.")
        body = stream.read()
    now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    # The version stays, so Pi migrates the copy as it would the original.
    header |= {"id": str(uuid.uuid4()), "timestamp": now, "cwd": str(cwd), "parentSession": str(source)}
    copy = folder / f"{now.replace(':', '-').replace('.', '-')}_{header['id']}.jsonl"
    data = json.dumps(header).encode() + b"\n" + body
    create_file(copy, data if data.endswith(b"\n") else data + b"\n", source.stat().st_mode & 0o777 | 0o600)
    return copy
