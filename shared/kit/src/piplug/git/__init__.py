"""Running git, and recording the state of a folder. `docs/git.md` is the manual."""

from piplug.git._announcing import FileChange, changing_files
from piplug.git._commits import commit_working_tree
from piplug.git._running import GitError, GitMissingError, GitOutput, repository_root, run_git
from piplug.git._secret_files import looks_secret

__all__ = [
    "FileChange",
    "GitError",
    "GitMissingError",
    "GitOutput",
    "changing_files",
    "commit_working_tree",
    "looks_secret",
    "repository_root",
    "run_git",
]
