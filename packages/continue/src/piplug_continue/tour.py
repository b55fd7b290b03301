"""This feature's part in `piplug demo`."""

from collections.abc import Iterator
from contextlib import contextmanager

from piplug.testing import PiHome, Tour


@contextmanager
def _prepare(home: PiHome) -> Iterator[None]:
    home.settings({"continue": {"snippets": {"ct": ["create a todo:", "Not yet."]}}})
    yield


tour = Tour(
    "continue",
    {
        "/c finish the tests": "puts it in the editor, ending in Continue",
        "/ct update the docs": "a snippet from the settings",
        "/queue count the words": "during a long story, waits until it is told",
        "continue": "after Escape, resumes with no new message",
    },
    _prepare,
)
