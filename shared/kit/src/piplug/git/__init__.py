"""Running git, and recording the state of a folder. `docs/git.md` is the manual."""

from piplug.git._announcing import FileChange, changing_files
from piplug.git._applying import Application, apply, plan_apply
from piplug.git._commits import commit_working_tree
from piplug.git._locks import WorktreeBusyError
from piplug.git._merging import Span
from piplug.git._running import GitError, GitMissingError, GitOutput, repository_root, run_git
from piplug.git._secret_files import looks_secret
from piplug.git._worktrees import ChangedFile, ConflictError, Opened, Worktree

__all__ = [
    "Application",
    "ChangedFile",
    "ConflictError",
    "FileChange",
    "GitError",
    "GitMissingError",
    "GitOutput",
    "Opened",
    "Span",
    "Worktree",
    "WorktreeBusyError",
    "apply",
    "changing_files",
    "commit_working_tree",
    "looks_secret",
    "plan_apply",
    "repository_root",
    "run_git",
]
