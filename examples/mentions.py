"""Type # to complete the name of a git branch. In messages, `PEP 8` is shown as a link."""

import re

from piplug import Completion, Plugin, Session
from piplug.git import repository_root, run_git

plugin = Plugin("mentions")


@plugin.completer("#")
async def branches(pi: Session, typed: str) -> list[Completion]:
    if not await repository_root(pi.cwd):
        return []
    listing = await run_git(pi.cwd, "branch", "--format=%(refname:short) %(subject)")
    pairs = [line.partition(" ") for line in listing.lines]
    return [Completion(name, subject) for name, _, subject in pairs if typed in name]


@plugin.markdown
def link_peps(pi: Session, text: str) -> str:
    return re.sub(r"\bPEP (\d+)", lambda it: f"[{it[0]}](https://peps.python.org/pep-{it[1]:0>4}/)", text)
