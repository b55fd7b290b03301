"""Running git, and recording the state of a folder. `docs/git.md` is the manual."""

from piplug.git._announcing import FileChange, changing_files
from piplug.git._applying import Application, apply, plan_apply
from piplug.git._commits import commit_working_tree
from piplug.git._file_states import Difference, FileState, find_obstacles, read_state, writing_files
from piplug.git._locks import WorktreeBusyError
from piplug.git._merging import Span
from piplug.git._running import GitError, GitMissingError, GitOutput, repository_root, run_git
from piplug.git._scanning import SnapshotLimitError
from piplug.git._secret_files import looks_secret
from piplug.git._snapshot_store import erase_snapshots, trim_snapshots
from piplug.git._snapshots import Snapshot, Snapshots
from piplug.git._status import StatusEntry, read_status
from piplug.git._user_worktrees import Contents, UserWorktree
from piplug.git._worktrees import ChangedFile, ConflictError, Opened, Worktree

__all__ = [
    "Application",
    "ChangedFile",
    "ConflictError",
    "Contents",
    "Difference",
    "FileChange",
    "FileState",
    "GitError",
    "GitMissingError",
    "GitOutput",
    "Opened",
    "Snapshot",
    "SnapshotLimitError",
    "Snapshots",
    "Span",
    "StatusEntry",
    "UserWorktree",
    "Worktree",
    "WorktreeBusyError",
    "apply",
    "changing_files",
    "commit_working_tree",
    "erase_snapshots",
    "find_obstacles",
    "looks_secret",
    "plan_apply",
    "read_state",
    "read_status",
    "repository_root",
    "run_git",
    "trim_snapshots",
    "writing_files",
]
