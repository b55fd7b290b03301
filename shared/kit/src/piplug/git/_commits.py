"""Recording a working tree as an ordinary commit."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from piplug.git._running import run_git


async def commit_working_tree(folder: Path, message: str) -> str:
    """Commit what `git add --all` would stage, on top of HEAD. Returns the id: HEAD's, if nothing differs.

    The repository's filters run and its hooks do not. No branch moves, and the index stays as it is.
    Point a branch at the commit to keep it.
    """
    index = folder / (await run_git(folder, "rev-parse", "--git-path", "index")).text
    head = (await run_git(folder, "rev-parse", "--quiet", "--verify", "HEAD", ok=(0, 1))).text
    with tempfile.TemporaryDirectory(prefix="piplug-") as scratch:
        env = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
        with suppress(FileNotFoundError):
            # With its time, by which git tells whether it can trust the times of the files.
            shutil.copy2(index, env["GIT_INDEX_FILE"])
        config = {"core.splitIndex": "false", "core.safecrlf": "false"}
        await run_git(folder, "add", "--all", env=env, config=config)
        tree = (await run_git(folder, "write-tree", env=env, config=config)).text
    if head and tree == (await run_git(folder, "rev-parse", f"{head}^{{tree}}")).text:
        return head
    known = not (await run_git(folder, "var", "GIT_COMMITTER_IDENT", ok=(0, 128))).code
    made = await run_git(
        folder,
        *("commit-tree", tree, *(["-p", head] if head else [])),
        input=f"{message.rstrip()}\n".encode(errors="replace"),
        config=None if known else {"user.name": "piplug", "user.email": "piplug@localhost"},
    )
    return made.text
