"""The files that hold work which exists nowhere else, and which the model did not make."""

import filecmp
import os
from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from piplug.git import looks_secret
from piplug_guard import generated, history
from piplug_guard.concerns import MAX_LOSSES, Loss
from piplug_guard.places import folded, upwards
from piplug_guard.repository import Change, Repository, blob_ids, enclosing
from piplug_guard.scene import Scene
from piplug_guard.shell.calls import Call, is_literal
from piplug_guard.shell.git import Command, git_commands

_MAX_PATHSPECS = 50


@dataclass(frozen=True)
class Unsaved:
    """Seen from one call, since what the command has stashed, committed or moved by then is safe."""

    scene: Scene
    call: Call
    moved_away: Set[Path] = frozenset()

    def at(self, paths: Iterable[Path]) -> list[Loss]:
        """What would go with these files and folders. Git runs only if one of them may be at stake."""
        by_root: dict[Path | None, list[Path]] = {}
        roots: dict[Path, Path | None] = {}
        for path in paths:
            self.scene.deadline.left()
            if os.path.lexists(path) and not self._is_disposable(path):
                if path.parent not in roots:
                    roots[path.parent] = enclosing(path.parent)
                by_root.setdefault(roots[path.parent], []).append(path)
        losses = (loss for root, inside in by_root.items() for loss in self._below(root, inside))
        return list(islice(losses, MAX_LOSSES))

    def among(self, repository: Repository, changes: Sequence[Change], kept: str = "HEAD") -> list[Loss]:
        """Those of the changes that would be a loss. Content that the commit `kept` has is none."""
        saved = self._saved(repository)
        at_stake = (it for it in changes if it not in saved)
        return list(islice(self._among(repository, at_stake, kept), MAX_LOSSES))

    def _is_disposable(self, path: Path) -> bool:
        project = self.scene.places.project_of(path)
        names = path.parts[len(project.parts) :] if project else [path.name]
        if generated.is_cache(names):
            return True
        # Build output needs no copy, but only git can say that it is such.
        if (path.is_dir() and not path.is_symlink()) or generated.is_output(path, names):
            return False
        return self.scene.releases(path)

    def _below(self, root: Path | None, paths: Sequence[Path]) -> Iterator[Loss]:
        repository = root and self.scene.repository(root)
        listed = repository.changes(*(tops := _tops(repository.root, paths))) if repository else []
        if not repository or repository.is_absent:
            for path in paths:
                yield from self._walk(path, None)
            return
        wanted = {folded(it) for it in paths}
        changes = {folded(it.path): it for it in [*repository.unwatched(*tops), *listed]}
        hit = [it for key, it in changes.items() if not wanted.isdisjoint(upwards(key))]
        for path in paths:
            # Git reports an ignored folder as one, whatever it holds.
            around = next((changes[it] for it in upwards(folded(path.parent)) if it in changes), None)
            if around and around.kind == "ignored" and self._holds_project(around.path):
                yield from self._walk(path, None)
            elif around:
                hit.append(replace(around, path=path))
            elif path.name.casefold() == ".git":
                yield from self._history(path.parent)
        yield from self.among(repository, hit)

    def _holds_project(self, folder: Path) -> bool:
        """A project that a repository around it ignores is no build output, whatever its name."""
        return any(it.is_relative_to(folder) for it in self.scene.places.projects)

    def _among(self, repository: Repository, changes: Iterable[Change], kept: str) -> Iterator[Loss]:
        blobs: set[str] | None = None
        for change in changes:
            path, names = change.path, change.path.parts[len(repository.root.parts) :]
            self.scene.deadline.left()
            if change.kind != "tracked" and generated.is_cache(names):
                continue
            if path.is_dir() and not path.is_symlink():
                yield from self._walk(path, repository.root if change.kind == "ignored" else None)
            elif change.kind == "ignored":
                yield from self._file(path, repository.root)
            elif os.path.lexists(path) and not self._is_safe(path, change.base):
                blobs = repository.blobs(kept) if blobs is None else blobs
                if (change.staged and change.unstaged) or blobs.isdisjoint(blob_ids(path)):
                    note = "untracked" if change.kind == "untracked" else "uncommitted changes"
                    yield Loss(self.scene.places.name(path), note)

    def _walk(self, top: Path, ignored_by: Path | None) -> Iterator[Loss]:
        """For what git does not track. `ignored_by` is the top of the repository that ignores it."""
        waiting = [top]
        while waiting:
            path = waiting.pop()
            self.scene.deadline.left()
            if generated.is_cache([path.name]):
                continue
            if path.is_symlink() or not path.is_dir():
                yield from self._file(path, ignored_by)
            elif path.name.casefold() == ".git":
                yield from self._history(path.parent)
            elif os.path.lexists(path / ".git") and (nested := self.scene.repository(path)).works:
                yield from self.among(nested, nested.changes())
                yield from self._history(path)
            elif not generated.is_marked(path):
                is_output = ignored_by and _is_output(path, ignored_by) and not self._has_moved_work(path)
                waiting += self._strays(path, ignored_by) if ignored_by and is_output else _listed(path)

    def _has_moved_work(self, folder: Path) -> bool:
        marks = self.scene.authorship.mark_for(folder), *self.scene.authorship.marks_within(folder).values()
        return any(it and it.kind == "moved" for it in marks)

    def _strays(self, output: Path, root: Path) -> Iterator[Path]:
        """The secrets and repositories in build output. It can be huge, so they are told by name alone."""
        for folder, folders, files in os.walk(output):
            self.scene.deadline.left()
            if folder != str(output) and (".git" in folders or ".git" in files):
                folders.clear()
                yield Path(folder)
            elif not generated.MARKERS.isdisjoint([*folders, *files]):
                folders.clear()
            else:
                yield from [Path(folder, ".git")] * (".git" in folders)
                folders[:] = [it for it in folders if it != ".git" and not generated.is_cache([it])]
                place = os.path.relpath(folder, root)
                yield from (Path(folder, it) for it in files if looks_secret(f"{place}/{it}"))

    def _file(self, path: Path, ignored_by: Path | None) -> Iterator[Loss]:
        secret = looks_secret(path.relative_to(ignored_by) if ignored_by else path)
        moved_here = (mark := self.scene.authorship.mark_for(path)) and mark.kind == "moved"
        if (ignored_by and not (secret or moved_here) and _is_output(path, ignored_by)) or self._is_safe(
            path
        ):
            return
        if path.is_file() or path.is_symlink():
            note = "ignored by git" if ignored_by else "not in git"
            yield Loss(self.scene.places.name(path), f"{note}, looks secret" if secret else note)

    def _is_safe(self, path: Path, base: str | None = None) -> bool:
        moved = self.moved_away and not self.moved_away.isdisjoint([path, *path.parents])
        return bool(moved) or self.scene.releases(path, base) or self._is_copy(path)

    def _is_copy(self, path: Path) -> bool:
        """Whether a linked worktree has this file as the project has it, as with a copied `.env`."""
        root, project = enclosing(path.parent), self.scene.places.projects[-1]
        if root is None or not (root / ".git").is_file() or (main := enclosing(project)) in (None, root):
            return False
        with suppress(OSError):
            return filecmp.cmp(path, (main or project) / path.relative_to(root), shallow=False)
        return False

    def _history(self, root: Path) -> Iterator[Loss]:
        repository, name = self.scene.repository(root), self.scene.places.name(root)
        for loss in history.only_in(self.scene, repository, linked=(root / ".git").is_file()):
            yield replace(loss, name=f"{name}: {loss.name}")

    def _saved(self, repository: Repository) -> set[Change]:
        """The changes that the command has put in a stash or a commit before it gets here."""
        saved: set[Change] = set()
        added: set[Change] = set()
        for git in git_commands(self.call.succeeded):
            if git.action not in ("stash", "add", "commit") or not is_literal(str(git.cwd)):
                continue
            if (there := self.scene.repository(git)).root != repository.root or _is_partial(git):
                continue
            if git.stashes_everything and not self._is_unstashed(git):
                kinds = ["tracked", "untracked", "ignored"][
                    : 3
                    if git.options.has("-a", "--all")
                    else 1 + git.options.has("-u", "--include-untracked")
                ]
                saved.update(
                    it for it in there.changes() if (it.kind in kinds or it in added) and not it.path.is_dir()
                )
            elif git.action == "add" and is_literal(*git.options.operands):
                kinds = ["tracked"] if git.options.has("-u", "--update") else ["tracked", "untracked"]
                if git.options.operands or git.options.has("-A", "--all", "-u", "--update"):
                    added.update(it for it in there.changes(*git.options.operands) if it.kind in kinds)
            elif git.action == "commit" and not git.options.operands and not self._is_uncommitted():
                everything = git.options.has("-a", "--all")
                staged = [
                    it for it in there.changes() if it.kind == "tracked" and (everything or not it.unstaged)
                ]
                saved.update(it for it in (*added, *staged) if not it.path.is_dir())
        return saved

    def _is_uncommitted(self) -> bool:
        return any(it.rewinds for it in (*self.scene.earlier_git, *git_commands([self.call])))

    def _is_unstashed(self, stash: Command) -> bool:
        moves = [it for it in self.scene.earlier_git if it.stashes or it.unstashes]
        return (
            any(it.unstashes for it in moves[len(moves) - moves[::-1].index(stash) :])
            if stash in moves
            else True
        )


def _tops(root: Path, paths: Sequence[Path]) -> list[str]:
    """Pathspecs for the repository's own entries that hold these paths, as the disk spells them."""
    wanted = {folded(name) for it in paths for name in it.parts[len(root.parts) :][:1]}
    tops = [f":(literal){it.name}" for it in _listed(root) if folded(it.name) in wanted]
    return tops if len(tops) <= _MAX_PATHSPECS else []


def _is_partial(git: Command) -> bool:
    return git.options.has("-p", "--patch", "-i", "--interactive", "-N", "--intent-to-add", "--dry-run") or (
        git.action == "add" and git.options.has("-n")
    )


def _is_output(path: Path, root: Path) -> bool:
    return generated.is_output(path, path.parts[len(root.parts) :])


def _listed(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir(), reverse=True)
    except OSError:  # then `rm` cannot empty it either
        return []
