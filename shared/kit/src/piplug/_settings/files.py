"""Reading and changing JSON files that Pi and people also edit."""

import json
import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from piplug._base.data import Json
from piplug._base.errors import SettingsError
from piplug._base.files import replace_file

MAX_BYTES = 5_000_000
_STALE_LOCK = 10.0  # proper-lockfile's default, which Pi uses
_LOCK_PATIENCE = 15.0
_TIME_GRAIN = 2.0


def read_document(path: Path, parse: Callable[[bytes], Any] = json.loads) -> Json:
    """The mapping in a file, empty if the file is blank. `parse` reports a fault as a ValueError."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise SettingsError(f"{path} is not a file.")
        if status.st_size > MAX_BYTES:
            raise SettingsError(f"{path} is larger than the limit of {MAX_BYTES // 1_000_000} MB.")
        data = path.read_bytes()
        document = parse(data) if data.strip(b"\xef\xbb\xbf \t\r\n") else None
    except OSError as error:
        raise SettingsError(f"{path} cannot be read: {error.strerror}.") from error
    except json.JSONDecodeError as error:
        raise SettingsError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}).") from error
    except UnicodeDecodeError as error:
        raise SettingsError(f"{path} is not Unicode text. Save it as UTF-8.") from error
    except ValueError as error:
        raise SettingsError(f"{path}, {error}") from error
    except RecursionError as error:
        raise SettingsError(f"{path} is nested too deeply.") from error
    if not isinstance(document, dict | None):
        raise SettingsError(f"{path} must hold names with their values, as in {{...}}.")
    return document or {}


def read_settings(path: Path) -> Json:
    """A settings file's content, empty if it does not exist."""
    if not path.exists():
        return {}
    with suppress(SettingsError):
        if document := read_document(path):
            return document
    # Pi rewrites the file in place, under its lock: what looked blank or broken may be half written.
    deadline = time.monotonic() + 0.2
    while _lock_path(path).exists() and time.monotonic() < deadline:
        time.sleep(0.005)
    return read_document(path)


def stamp_of(path: Path) -> object:
    """Equal to an earlier one only if the file is unchanged."""
    try:
        status = path.stat()
    except OSError as error:
        return error.errno
    # File times are coarse, so a file that has just changed may change again under the same time.
    settled = abs(time.time() - status.st_mtime) > _TIME_GRAIN
    return (status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino) if settled else object()


def change_settings(path: Path, change: Callable[[Json], bool]) -> None:
    """Let `change` edit the file's content under Pi's lock. A file that does not parse is left alone.

    `change` returns whether it put a secret there. The file is then its owner's alone.
    """
    try:
        with _locked(path):
            document = read_document(path) if path.exists() else {}
            before = json.dumps(document)
            private = change(document)
            if json.dumps(document) == before and not private:
                return
            if path.exists() and not os.access(path, os.W_OK):
                raise SettingsError(f"{path} is read-only.")
            replace_file(path, json.dumps(document, indent=2, ensure_ascii=False) + "\n", private=private)
    except OSError as error:
        raise SettingsError(f"{path} cannot be written: {error.strerror}.") from error


def _lock_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.lock")


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    lock = _lock_path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    deadline = time.monotonic() + _LOCK_PATIENCE
    while True:
        try:
            lock.mkdir()
            break
        except FileExistsError:
            if time.monotonic() > deadline:
                raise SettingsError(f"{path} stays locked. If no Pi is running, remove {lock}.") from None
            with suppress(FileNotFoundError):
                if time.time() - lock.stat().st_mtime > _STALE_LOCK:
                    lock.rmdir()
            time.sleep(0.003)
    try:
        yield
    finally:
        with suppress(FileNotFoundError):
            lock.rmdir()
