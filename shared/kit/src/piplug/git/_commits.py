"""Recording a working tree as an ordinary commit."""

import os
import shutil
import tempfile
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from piplug._base.threads import waits_in_def
from piplug.git._running import GitOutput, run_git

_SCRATCH_CONFIG = {"core.splitIndex": "false", "core.safecrlf": "false"}


def nul_joined(items: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(it) + b"\0" for it in items)


@contextmanager
def scratch_index(copy_of: Path | None = None) -> Iterator[Callable[..., Awaitable[GitOutput]]]:
    """A `run_git` that works on an index of its own."""
    with tempfile.TemporaryDirectory(prefix="piplug-") as scratch:
        index = Path(scratch, "index")
        if copy_of:
            with suppress(FileNotFoundError):
                # With its time, by which git tells whether it can trust the times of the files.
                shutil.copy2(copy_of, index)
        config = _SCRATCH_CONFIG if copy_of else {**_SCRATCH_CONFIG, "core.sparseCheckout": "false"}
        yield partial(run_git, env={"GIT_INDEX_FILE": str(index)}, config=config)


@waits_in_def
async def commit_working_tree(folder: Path, message: str, *, leave_out: Sequence[str] = ()) -> str:
    """Commit the tracked and untracked files on top of HEAD. Returns the id: HEAD's, if nothing differs.

    Ignored files and untracked repositories stay out, as do untracked files that match one of the
    `.gitignore` patterns in `leave_out`. The repository's filters run and its hooks do not. No branch
    moves, and the index stays as it is. Point a branch at the commit to keep it.
    """
    index, top = (await run_git(folder, "rev-parse", "--git-path", "index", "--show-toplevel")).lines
    head = (await run_git(folder, "rev-parse", "--quiet", "--verify", "HEAD", ok=(0, 1))).text
    with scratch_index(folder / index) as git:
        await git(top, "add", "--update")
        excluded = [f"--exclude={it}" for it in leave_out]
        others = (await git(top, "ls-files", "-z", "--others", "--exclude-standard", *excluded)).fields
        if files := [it for it in others if not it.endswith("/")]:
            await git(
                top,
                "update-index",
                "--add",
                "--remove",
                "--replace",
                "-z",
                "--stdin",
                input=nul_joined(files),
            )
        tree = (await git(top, "write-tree")).text
    if head and tree == (await run_git(folder, "rev-parse", f"{head}^{{tree}}")).text:
        return head
    return await commit_tree(folder, tree, [head] if head else [], message)


async def commit_tree(folder: Path, tree: str, parents: Sequence[str], message: str) -> str:
    """Unsigned, and in piplug's name if git does not know the user's."""
    known = not (await run_git(folder, "var", "GIT_COMMITTER_IDENT", ok=(0, 128))).code
    made = await run_git(
        folder,
        *("commit-tree", tree, *(part for it in parents for part in ("-p", it))),
        input=f"{message.rstrip()}\n".encode(errors="replace"),
        config=None if known else {"user.name": "piplug", "user.email": "piplug@localhost"},
    )
    return made.text


async def edited_tree(root: Path, commit: str, *, add: Sequence[str] = (), remove: Sequence[str] = ()) -> str:
    """The tree of `commit`, with the files in `add` as they are on disk and without those in `remove`."""
    with scratch_index() as git:
        await git(root, "read-tree", commit)
        for options, paths in (("--add", "--replace"), add), (("--force-remove",), remove):
            if paths:
                await git(root, "update-index", *options, "-z", "--stdin", input=nul_joined(paths))
        return (await git(root, "write-tree")).text
