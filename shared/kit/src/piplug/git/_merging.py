"""Three-way merges of commits, which touch no file, index or branch."""

from dataclasses import dataclass
from pathlib import Path

from piplug.git._commits import commit_tree
from piplug.git._running import GitError, run_git

_BAD_USAGE = (128, 129)


@dataclass(frozen=True)
class Span:
    """The changes that lead from the commit `base` to the commit `tip`."""

    base: str
    tip: str


@dataclass(frozen=True)
class Merged:
    """A tree. The files in `conflicts` have conflict markers in it, if they are text."""

    tree: str
    conflicts: list[str]


async def tree_of(folder: Path, commit: str) -> str:
    return (await run_git(folder, "rev-parse", f"{commit}^{{tree}}")).text


async def merge(folder: Path, onto: str, span: Span) -> Merged:
    """Make the changes of `span`, and no others, to `onto`, which is a commit or a tree."""
    names = [f"{it}^{{tree}}" for it in (span.base, onto, span.tip)]
    base, ours, theirs = (await run_git(folder, "rev-parse", *names)).lines
    if base in (ours, theirs) or ours == theirs:
        return Merged(theirs if base == ours else ours, [])
    # git finds the merge base by ancestry, so both sides become children of it.
    sides = [await commit_tree(folder, it, [span.base], "One side of a merge") for it in (ours, theirs)]
    try:
        options = ("--write-tree", "--name-only", "--no-messages", "-z")
        tree, *conflicts = (await run_git(folder, "merge-tree", *options, *sides, ok=(0, 1))).fields
    except GitError as error:
        if error.code in _BAD_USAGE and ("usage:" in str(error) or "--write-tree" in str(error)):
            raise GitError("Merging needs git 2.38 or later. Upgrade git, and try again.") from None
        raise
    return Merged(tree, [it for it in conflicts if it])
