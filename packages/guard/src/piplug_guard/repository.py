"""Questions to git. They block, so they are asked from a thread, and none of them changes anything."""

import asyncio
import hashlib
import os
import time
from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from piplug.git import GitError, GitMissingError, GitOutput, StatusEntry, read_status, run_git
from piplug_guard.shell.calls import UnclearError, is_literal
from piplug_guard.shell.git import Command

SECONDS = 20
MAX_COMMITS = 200
_MAX_COMPARED_BYTES = 5_000_000
_NOTHING = GitOutput(128, b"", "")
# `git diff` would otherwise write the index.
_CONFIG = {"diff.autoRefreshIndex": "false", "log.showSignature": "false"}
_COMMIT = "--format=%H%x00%P%x00%at%x00%ct%x00%s"
T = TypeVar("T")


@dataclass(frozen=True)
class Deadline:
    """One verdict's time, which has to end before Pi gives up on the gate."""

    end: float = field(default_factory=lambda: time.monotonic() + SECONDS)

    @property
    def has_passed(self) -> bool:
        return time.monotonic() >= self.end

    def left(self) -> float:
        if (seconds := self.end - time.monotonic()) <= 0:
            raise UnclearError(f"finding what would be lost takes over {SECONDS} seconds")
        return seconds


@dataclass(frozen=True)
class Change:
    """A line of `git status`."""

    path: Path
    kind: Literal["tracked", "untracked", "ignored"]
    staged: bool = False
    unstaged: bool = True
    base: str = ""
    """The file's blob in HEAD, if it has one."""


@dataclass(frozen=True)
class Commit:
    id: str
    parents: Sequence[str]
    authored: int
    committed: int
    subject: str


@dataclass
class Repository:
    """Outside a repository, and with no git program, every answer is empty."""

    cwd: Path
    deadline: Deadline
    env: Mapping[str, str] = field(default_factory=dict)
    is_absent: bool = False
    """Whether a question has shown that there is no repository, or no git."""
    _answers: dict[tuple[object, ...], GitOutput] = field(default_factory=dict)
    _statuses: dict[tuple[str, ...], list[StatusEntry] | None] = field(default_factory=dict)

    @classmethod
    def of(cls, git: Command, deadline: Deadline) -> Self:
        """The one that a command acts on. Its `-c` settings are left out, as they can name programs."""
        env = {name: it for name, it in git.call.variables.items() if name in ("GIT_DIR", "GIT_WORK_TREE")}
        for option, name in ("--git-dir", "GIT_DIR"), ("--work-tree", "GIT_WORK_TREE"):
            if given := git.globals.values(option):
                env[name] = git.call.path(str(git.cwd), given[-1])
        if not is_literal(str(git.cwd), *env.values()):
            raise UnclearError("the repository that it acts on is known only when it runs")
        # A folder that the command is about to make belongs to the repository around it.
        return cls(next((it for it in (git.cwd, *git.cwd.parents) if it.is_dir()), git.cwd), deadline, env)

    def run(self, *arguments: str, input: str | None = None, ok: Sequence[int] = (0,)) -> GitOutput:
        if (key := (*arguments, input)) not in self._answers:
            data = None if input is None else input.encode()
            question = partial(run_git, input=data, ok=ok, config=_CONFIG)
            self._answers[key] = self._ask(question, arguments) or _NOTHING
        return self._answers[key]

    def _ask(self, question: Callable[..., Coroutine[Any, Any, T]], arguments: Sequence[str]) -> T | None:
        if not is_literal(*arguments):
            raise UnclearError("the commit or files that it acts on are known only when it runs")
        env = {**self.env, "GIT_NO_LAZY_FETCH": "1"}
        try:
            return asyncio.run(question(self.cwd, *arguments, env=env, timeout=self.deadline.left()))
        except GitError as error:
            absent = "not a git repository" in str(error) or "must be run in a work tree" in str(error)
            if not (absent or isinstance(error, GitMissingError)):
                raise UnclearError(f"git could not say what would be lost ({error})") from error
        self.is_absent = True
        return None

    @cached_property
    def root(self) -> Path:
        if not self.env and (found := enclosing(self.cwd.resolve())):
            return found
        return Path(self.run("rev-parse", "--show-toplevel").text or self.cwd)

    @cached_property
    def git_folder(self) -> Path:
        return self.cwd / self.run("rev-parse", "--git-common-dir").text

    @property
    def works(self) -> bool:
        return self._status() is not None

    def _status(self, *paths: str) -> list[StatusEntry] | None:
        if paths not in self._statuses:
            self._statuses[paths] = self._ask(partial(read_status, ignored=True), paths)
        return self._statuses[paths]

    def changes(self, *paths: str) -> list[Change]:
        """An ignored folder and a nested repository are one change each."""
        listed = self._status(*paths) or []
        return [Change(self.root / it.name, it.kind, it.staged, it.unstaged, it.base) for it in listed]

    def unwatched(self, *paths: str) -> list[Change]:
        """Files whose changes git has been told not to report, as with `--skip-worktree`."""
        lines = self.run("ls-files", "-z", "-v", "--full-name", "--", *paths).fields
        return [Change(self.root / it[2:], "tracked", base="?") for it in lines if it[0] in "hsS"]

    def commit_id(self, revision: str) -> str:
        return self.run("rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}", ok=(0, 1)).text

    def tree(self, revision: str) -> dict[Path, str]:
        """Each file's blob."""
        if not is_literal(revision) or not (commit := self.commit_id(revision)):
            return {}
        lines = (it.partition("\t") for it in self.run("ls-tree", "-r", "-z", "--full-tree", commit).fields)
        return {self.root / name: about.rpartition(" ")[2] for about, _, name in lines}

    def blobs(self, revision: str) -> set[str]:
        if not is_literal(revision) or not (commit := self.commit_id(revision)):
            return set()
        lines = self.run("ls-tree", "-r", "-z", "--full-tree", commit).fields
        return {it.partition("\t")[0].rpartition(" ")[2] for it in lines}

    def staged_blobs(self) -> set[str]:
        return {it.split(" ", 2)[1] for it in self.run("ls-files", "-z", "--stage", ":/").fields}

    def commits(self, *selection: str) -> list[Commit]:
        """Newest first."""
        lines = self.run("log", _COMMIT, f"-n{MAX_COMMITS + 1}", "--ignore-missing", *selection, "--").lines
        return [
            Commit(name, parents.split(), int(authored), int(committed), subject)
            for name, parents, authored, committed, subject in (it.split("\0", 4) for it in lines)
        ]

    def stashes(self) -> list[Commit]:
        return self.commits("--walk-reflogs", "refs/stash") if self.commit_id("refs/stash") else []

    def written(self, commits: Iterable[Commit]) -> dict[str, dict[Path, str]]:
        """For each commit, the blobs that it adds to its first parent."""
        lines = "".join(" ".join([it.id, *it.parents[:1]]) + "\n" for it in commits)
        fields = iter(self.run("diff-tree", "--stdin", "-r", "-z", "--root", "--always", input=lines).fields)
        found: dict[str, dict[Path, str]] = {}
        files: dict[Path, str] = {}
        for each in fields:
            if not each.startswith(":"):
                files = found.setdefault(each, {})
            elif (path := self.root / next(fields)) and not each.endswith("D"):
                files[path] = each.split()[3]
        return found


def enclosing(folder: Path) -> Path | None:
    """The top of the repository that holds `folder`, found without running git."""
    return next((it for it in (folder, *folder.parents) if os.path.lexists(it / ".git")), None)


def blob_ids(path: Path) -> set[str]:
    """What git would call this file's bytes, in either of its hashes. Empty and large files have none."""
    try:
        if path.is_symlink() or not path.is_file() or not 0 < path.stat().st_size <= _MAX_COMPARED_BYTES:
            return set()
        data = path.read_bytes()
    except OSError:
        return set()
    return {hashlib.new(name, b"blob %d\0%s" % (len(data), data)).hexdigest() for name in ("sha1", "sha256")}
