"""Which file Pi means by a path that a model or a user wrote."""

import ntpath
import os
import posixpath
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from piplug._base.paths import agent_dir

__all__ = ["agent_dir", "expand_path", "native_path", "resolve_path"]

_WINDOWS = os.name == "nt"
_SHELL_DRIVE = re.compile(r"/(?:mnt/|cygdrive/)?([a-z])(?:/([^\\]*))?", re.IGNORECASE | re.ASCII)
_UNUSUAL_SPACES = re.compile("[\u00a0\u2000-\u200a\u202f\u205f\u3000]")


def native_path(written: str, *, windows: bool = _WINDOWS) -> str:
    r"""On Windows, `C:\x` for the `/c/x` of Git Bash, and for Cygwin's and WSL's forms. Else unchanged."""
    if windows and (found := _SHELL_DRIVE.fullmatch(written)):
        return f"{found[1].upper()}:\\" + (found[2] or "").replace("/", "\\")
    return written


def expand_path(written: str, *, windows: bool = _WINDOWS) -> str:
    """Like `native_path`, and with `~` and a `file://` URL expanded. A relative path stays relative."""
    written = native_path(written, windows=windows)
    if written == "~" or written.startswith(("~/", "~\\") if windows else "~/"):
        return f"{Path.home()}{written[1:]}"
    if not written.startswith("file://"):
        return written
    url = urlsplit(written)
    path = unquote(url.path)
    if not windows:
        return path
    share = url.netloc not in ("", "localhost")
    return (f"//{url.netloc}{path}" if share else path.removeprefix("/")).replace("/", "\\")


def resolve_path(written: str, cwd: Path, *, existing: bool = False, windows: bool = _WINDOWS) -> Path:
    """The absolute path that Pi's tools use for a `path` argument. Links are not followed.

    `read` and `edit` need an `existing` file, and for them Pi forgives the spaces, accents and apostrophes
    that macOS puts in names. `windows` chooses the rules of that system, so that tests can run anywhere.
    """
    rules, expanded = ntpath if windows else posixpath, expand_path(written, windows=windows)
    # Only what was written is respelled, never the folder that it is placed in.
    home = str(Path.home()) if expanded != written and written.startswith("~") else ""
    given = expanded.removeprefix(home)
    spellings = _spellings(given) if existing else [given]
    places = [rules.normpath(rules.join(str(cwd), home + it)) for it in dict.fromkeys(spellings)]
    return Path(next(filter(os.path.lexists, places), places[0]) if len(places) > 1 else places[0])


def _spellings(path: str) -> Iterator[str]:
    for each in path, _UNUSUAL_SPACES.sub(" ", path):
        decomposed = unicodedata.normalize("NFD", each)
        yield each
        yield re.sub(r"(?i) (?=[AP]M\.)", "\u202f", each)
        yield decomposed
        yield each.replace("'", "’")
        yield decomposed.replace("'", "’")
