"""What all of a user's Pis share: each one's request, and the lighting to give back."""

import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field

from piplug import PluginError
from piplug_keyboard.devices import STATE_FILE, Board
from piplug_keyboard.lighting import SavedLighting
from piplug_keyboard.requests import Request

_TIMEOUT = 3
_STATE_LOCK = Path(STATE_FILE).stem


class SavedBoard(BaseModel):
    board: str
    path: str
    zones: dict[str, SavedLighting] = Field(default_factory=dict)


class Record(BaseModel, validate_by_name=True, serialize_by_alias=True):
    version: Literal[1] = 1
    requests: dict[str, Request] = Field(default_factory=dict, alias="cues")
    shown: Request | None = None
    boards: list[SavedBoard] = Field(default_factory=list, alias="borrowed")

    def saved(self, board: Board, present: list[Board]) -> dict[str, SavedLighting]:
        """Two keyboards of a kind differ only in their paths, and a path can change on replugging."""
        name, path = f"{board.usb_id} {board.serial}".strip(), board.path.hex()
        taken = {other.path.hex() for other in present if other.usb_id == board.usb_id}
        alike = [it for it in self.boards if it.board == name and (it.path == path or it.path not in taken)]
        if not alike:
            alike.append(SavedBoard(board=name, path=path))
            self.boards += alike
        entry = max(alike, key=lambda it: it.path == path)
        entry.path = path
        return entry.zones


class SharedState:
    """One Pi's access. It holds a lock while it has a request, and the system frees that if it dies."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file = folder / STATE_FILE
        self._name = uuid.uuid4().hex
        self._presence = self._lock(self._name)

    @contextmanager
    def post(self, request: Request | None) -> Iterator[Record]:
        """Enter this Pi's request, or withdraw it. No other Pi touches the keyboards until the block ends."""
        try:
            self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            with self._lock(_STATE_LOCK).acquire(_TIMEOUT, poll_interval=0.002):
                record = self._load()
                if request:
                    if not self._presence.is_locked:
                        self._presence.acquire(0)
                    record.requests[self._name] = request
                else:
                    record.requests.pop(self._name, None)
                    self._presence.release()
                self._drop_ended_pis(record)
                yield record
                self.save(record)
        except Timeout:
            raise PluginError("Another Pi is holding the keyboard. /keyboard on tries again.") from None
        except OSError as error:
            raise PluginError(
                f"The keyboard's own lighting cannot be saved in {self._folder}: {error.strerror}. "
                "Make that folder writable, then run /keyboard on."
            ) from error
        finally:
            if not request:
                self._presence.release()

    def save(self, record: Record) -> None:
        kept = record.model_copy(update={"boards": [it for it in record.boards if it.zones]})
        if kept.requests or kept.boards:
            # No fsync: it takes longer than the lights do, and a power cut resets the keyboard too.
            draft = self._file.with_suffix(".draft")
            draft.write_text(kept.model_dump_json(), encoding="utf-8")
            draft.replace(self._file)
        else:
            self._file.unlink(missing_ok=True)

    def _load(self) -> Record:
        with suppress(FileNotFoundError, ValueError):  # a damaged file has nothing left to restore
            match json.loads(self._file.read_bytes()):
                case {"version": int(version)} if version > 1:
                    raise PluginError(f"{self._file} is from a newer piplug-keyboard. Upgrade this one.")
                case stored:
                    return Record.model_validate(stored)
        return Record()

    def _drop_ended_pis(self, record: Record) -> None:
        alive = {self._name} if self._presence.is_locked else set()
        for name in {path.stem for path in self._folder.glob("*.lock")} - {_STATE_LOCK, *alive}:
            try:
                with self._lock(name).acquire(0):
                    pass
                (self._folder / f"{name}.lock").unlink(missing_ok=True)
            except Timeout:
                alive.add(name)
        if record.requests.keys() - alive:
            record.requests = {name: request for name, request in record.requests.items() if name in alive}
            record.shown = None  # anything may have happened to the keyboard since

    def _lock(self, name: str) -> FileLock:
        return FileLock(self._folder / f"{name}.lock", thread_local=False)
