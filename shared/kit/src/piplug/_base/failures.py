"""A plugin's failure, as one line for the user."""

import os
import sys
import traceback
from contextlib import suppress
from pathlib import Path

from piplug._base.errors import PluginError
from piplug._base.log import pointer_to_log

_CHANGED = " If a package was upgraded or removed while Pi ran, the user has to type /reload."


def describe_failure(error: BaseException, *, loading: bool = False) -> str:
    """One line for the user. An unexpected error also leaves its traceback in the log."""
    if isinstance(error, PluginError):
        return str(error)
    with suppress(OSError):  # a full disk must not keep the answer from going out
        traceback.print_exception(error, file=sys.stderr)
    changed = isinstance(error, ImportError) and not loading
    failure = f"{type(error).__name__}: {error}{place_of(error)}"
    advice = (_CHANGED if changed else "") + pointer_to_log()
    return f"{failure.rstrip('.')}.{advice}" if advice else failure


def place_of(error: BaseException) -> str:
    """The innermost line of the plugin's own code."""
    kit, standard = f"{Path(__file__).parents[1]}{os.sep}", str(Path(traceback.__file__).parent)
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((kit, "<"))
        and (not frame.filename.startswith(standard) or "site-packages" in frame.filename)
    ]
    if not frames:
        return ""
    own = [frame for frame in frames if Path(frame.filename).parent == Path(frames[0].filename).parent]
    return f" ({Path(own[-1].filename).name}, line {own[-1].lineno})"
