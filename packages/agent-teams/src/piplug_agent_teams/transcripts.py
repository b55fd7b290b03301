"""What a worker said and was told, in a file of JSON lines beside the session's own."""

import asyncio
import json
import os
import uuid
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from piplug import PluginError, Session
from piplug.messages import Message

_WRITE_AFTER = 0.1


class _Header(BaseModel):
    version: int = 1
    after: str | None = None
    """The transcript that this one goes on from."""


def read(path: str | None) -> list[Message]:
    """With those that it goes on from. A missing file is empty, and a line that a crash cut is left out."""
    adapter: TypeAdapter[Message] = TypeAdapter(Message)
    messages: list[Message] = []
    seen = set()
    while path and path not in seen and Path(path).is_file():
        seen.add(path)
        try:
            lines = [json.loads(line) for line in Path(path).read_bytes().split(b"\n")[:-1]]
            header = _Header.model_validate(lines[0] if lines else {})
            if header.version != 1:
                raise PluginError(f"{path} is from a newer agent-teams. Upgrade it.")
            messages[:0] = map(adapter.validate_python, lines[1:])
        except (OSError, ValueError):
            raise PluginError(f"The transcript {path} cannot be read. Delete it to go without.") from None
        path = header.after
    return messages


class Transcript:
    def __init__(self, pi: Session, after: str | None, earlier: list[Message]) -> None:
        self._pi = pi
        self.path = str(pi.file.with_suffix(".team") / f"{uuid.uuid4().hex}.jsonl") if pi.file else None
        """None with `--no-session`, which must leave nothing on disk."""
        self.key = self.path or uuid.uuid4().hex
        self.messages = list(earlier)
        self._unwritten: list[BaseModel] = [_Header(after=after)]
        self._writing = asyncio.Lock()
        self._writer: asyncio.Task[None] | None = None

    def add(self, message: Message) -> None:
        self.messages.append(message)
        if self.path:
            self._unwritten.append(message)
            self._writer = self._writer or self._pi.start_task(self._write_soon())

    async def flush(self) -> None:
        async with self._writing:
            records, self._unwritten = self._unwritten, []
            if records and self.path:
                try:
                    await asyncio.shield(asyncio.to_thread(_append, Path(self.path), records))
                except OSError as error:
                    self._unwritten[:0] = records
                    self._pi.setup.warn(f"agent-teams cannot save transcripts: {error.strerror}.")

    async def _write_soon(self) -> None:
        try:
            await asyncio.sleep(_WRITE_AFTER)
        finally:  # also when the session ends
            self._writer = None
            await self.flush()


class Archive:
    def __init__(self, pi: Session) -> None:
        self._pi = pi
        self._unsaved: dict[str, Transcript] = {}

    def begin(self, after: str | None, earlier: list[Message]) -> Transcript:
        transcript = Transcript(self._pi, after, earlier)
        if not transcript.path:
            self._unsaved[transcript.key] = transcript
        return transcript

    async def read(self, key: str | None) -> list[Message]:
        if key in self._unsaved:
            return self._unsaved[key].messages
        return await asyncio.to_thread(read, key) if key else []


def _append(path: Path, records: list[BaseModel]) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    lines = [json.dumps(it.model_dump(by_alias=True, exclude_none=True)) + "\n" for it in records]
    path.touch(0o600)
    size = path.stat().st_size
    try:
        with path.open("ab") as file:
            file.write("".join(lines).encode())
    except OSError:
        os.truncate(path, size)  # half a line would spoil all that follows
        raise
