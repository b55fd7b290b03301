"""This feature's part in `piplug demo`."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from piplug.testing import Answer, Call, PiHome, Repository, Request, Tour


@contextmanager
def _prepare(home: PiHome) -> Iterator[None]:
    if shutil.which("git"):
        git = Repository(home.project).git
        git("init", "--initial-branch=main")
        git("config", "user.name", "piplug")
        git("config", "user.email", "piplug@localhost")
        git("add", "--all")
        git("commit", "--allow-empty", "--message=Light the lamp")
    yield


def _reply(request: Request) -> Answer | None:
    *earlier, last = request.messages
    if last.role == "user" and "sketch a foghorn" in last.text:
        return Call("write", path="foghorn.md", content="# Foghorn\n\nTwo blasts a minute.\n")
    if last.role == "tool" and any(it.arguments.get("path") == "foghorn.md" for it in earlier[-1].calls):
        return "The sketch is in `foghorn.md`."
    return None


tour = Tour(
    "worktree",
    {
        "/worktree foghorn": "moves the conversation into a git worktree",
        "sketch a foghorn": "the model writes there, and your checkout stays as it is",
        "/worktree exit": "comes back, and offers to apply the work",
    },
    reply=_reply,
    prepare=_prepare,
)
