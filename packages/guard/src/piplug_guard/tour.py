"""This feature's part in `piplug demo`."""

from collections.abc import Iterator
from contextlib import contextmanager

from piplug.testing import Answer, Call, PiHome, Request, Tour


@contextmanager
def _prepare(home: PiHome) -> Iterator[None]:
    (home.home / "old-photos").mkdir()
    (home.project / "sketch.txt").write_text("A taller lamp room.\n", encoding="utf-8")
    yield


def _reply(request: Request) -> Answer | None:
    last = request.messages[-1]
    if last.role == "user" and "free some space" in last.text:
        return Call("bash", command="cd ~ && rm -rf old-photos")
    if last.role == "user" and "clear the sketches" in last.text:
        return Call("bash", command="rm -f sketch*")
    return None


tour = Tour(
    "guard",
    {
        "clear the sketches": "the question names the file of yours that would be lost",
        "free some space": "a delete outside the project has to ask first",
        "/guard check git push -f": "a verdict, with nothing run",
    },
    reply=_reply,
    prepare=_prepare,
)
