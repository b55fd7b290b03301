"""This feature's part in `piplug demo`."""

from collections.abc import Iterator
from contextlib import contextmanager

from piplug.testing import Answer, Call, PiHome, Request, Tour


@contextmanager
def _prepare(home: PiHome) -> Iterator[None]:
    (home.project / "log.txt").write_text("Monday: calm\nTuesday: fog\nWednesday: gale\n", encoding="utf-8")
    yield


def _reply(request: Request) -> Answer | None:
    last = request.messages[-1]
    if last.role == "user" and last.text.strip() == "spoil the log":
        return Call("write", path="log.txt", content="Monday: calm\nTuesday: sea monsters\n")
    if last.role == "user" and last.text.strip() == "tidy the log":
        return Call("bash", command="sort log.txt > sorted.txt && echo 'See sorted.txt' >> log.txt")
    return None


tour = Tour(
    "undo",
    {
        "spoil the log": "the model overwrites a file",
        "tidy the log": "the model changes two files with a shell command",
        "/diff": "shows what the last turn changed",
        "/rewind": "goes back to before any prompt",
        "/undo": "shows a diff and restores it; /redo goes back",
    },
    reply=_reply,
    prepare=_prepare,
)
