"""The commits and stashes that exist nowhere else, and that the model did not make."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from piplug_guard.authorship import SECOND
from piplug_guard.concerns import Loss
from piplug_guard.repository import MAX_COMMITS, Commit, Repository, blob_ids
from piplug_guard.scene import Scene

_WRAP_UP = 900 * SECOND


def unreachable(
    scene: Scene, repository: Repository, tip: str, removed: Sequence[str], kept: Sequence[str], survivor: str
) -> list[Loss]:
    """The commits of `tip` that nothing leads to once the refs `removed` are gone.

    `kept` are more revisions that stay. Work that was squashed or rebased into `survivor` is not lost.
    """
    others = []
    for kind, prefix in (
        ("--branches", "refs/heads/"),
        ("--tags", "refs/tags/"),
        ("--remotes", "refs/remotes/"),
    ):
        others += [*(f"--exclude={it.removeprefix(prefix)}" for it in removed if it.startswith(prefix)), kind]
    commits = repository.commits(tip, "--not", *others, *kept)
    if not (theirs := _not_the_models(scene, repository, commits, tip)):
        return []
    if len(commits) <= MAX_COMMITS and repository.commit_id(survivor):
        blobs = repository.blobs(survivor)
        files = {path: blob for it in reversed(theirs) for path, blob in theirs[it].items()}
        # A worker's branch begins with a copy of what the user had not committed.
        on_disk = tip.removeprefix("refs/heads/") in scene.authorship.notes.branches
        if files and all(
            blob in blobs or (on_disk and blob in blob_ids(path)) for path, blob in files.items()
        ):
            return []
        applied = {it[2:] for it in repository.run("cherry", survivor, tip).lines if it.startswith("-")}
        theirs = {name: it for name, it in theirs.items() if name not in applied}
    return [_commit(it) for it in commits if it.id in theirs]


def dropped(scene: Scene, repository: Repository, places: Iterable[int] | None = None) -> list[Loss]:
    """What goes with the stashes at these places in the list, or with all."""
    losses, stashes = [], repository.stashes()
    for place in range(len(stashes)) if places is None else places:
        if place >= len(stashes):
            continue
        stash = stashes[place]
        files, everything = users_files(scene, repository, stash), _stashed(repository, stash)
        if files != everything:
            scene.copies.add_commit(repository, stash, everything, stash.parents[1:])
        if files:
            blobs = repository.blobs("HEAD") | repository.staged_blobs()
            if unique := [path for path, it in files.items() if it not in blobs and it not in blob_ids(path)]:
                names = ", ".join(map(scene.places.name, unique[:3])) + ", …" * (len(unique) > 3)
                losses.append(Loss(f"stash@{{{place}}} {stash.subject}", names))
    return losses


def users_files(scene: Scene, repository: Repository, stash: Commit) -> dict[Path, str]:
    """The blobs in a stash that hold the user's work."""
    files = _stashed(repository, stash)
    return _users_part(scene, stash, files) if _was_running(scene, repository, stash) else files


def _stashed(repository: Repository, stash: Commit) -> dict[Path, str]:
    untracked = [Commit(it, [], 0, 0, "") for it in stash.parents[2:]]
    return {
        path: blob for it in repository.written([stash, *untracked]).values() for path, blob in it.items()
    }


def only_in(scene: Scene, repository: Repository, *, linked: bool) -> list[Loss]:
    """What goes with a repository's own folder. A `linked` one keeps its branches elsewhere."""
    kept = ["--remotes", "--branches", "--tags"] if linked else ["--remotes"]
    commits = repository.commits("HEAD", *["--branches"] * (not linked), "--not", *kept)
    theirs = _not_the_models(scene, repository, commits, "")
    return [_commit(it) for it in commits if it.id in theirs] + ([] if linked else dropped(scene, repository))


def only_in_reflog(scene: Scene, repository: Repository) -> list[Loss]:
    commits = repository.commits("--reflog", "--not", "--all", *(it.id for it in repository.stashes()))
    theirs = _not_the_models(scene, repository, commits, "")
    return [_commit(it) for it in commits if it.id in theirs] + dropped(scene, repository)


def _commit(commit: Commit) -> Loss:
    return Loss(f"{commit.id[:7]} {commit.subject}", "commit")


def _not_the_models(
    scene: Scene, repository: Repository, commits: Sequence[Commit], tip: str
) -> dict[str, dict[Path, str]]:
    """Each such commit's id and blobs, newest first."""
    if not commits:
        return {}
    written = repository.written(commits)
    last_call = scene.authorship.notes.branches.get(tip.removeprefix("refs/heads/"))
    # What a worker leaves in its worktree is committed for it, once, after its last call.
    later = [it for it in commits if last_call and 0 < _time_of(it, repository) - last_call <= _WRAP_UP]
    theirs = {}
    for commit in commits:
        files = written.get(commit.id, {})
        if commit in later[-1:]:
            continue
        if not _was_running(scene, repository, commit) or _users_part(scene, commit, files):
            theirs[commit.id] = files
        elif files:
            scene.copies.add_commit(repository, commit, files)
    return theirs


def _was_running(scene: Scene, repository: Repository, commit: Commit) -> bool:
    """Whether one of the model's calls made the commit. A rebase keeps the time of its first making."""
    ran_at = scene.authorship.ran_at
    if not all(ran_at(it * SECOND, (it + 1) * SECOND) for it in (commit.authored, commit.committed)):
        return False
    return ran_at(_time_of(commit, repository))


def _time_of(commit: Commit, repository: Repository) -> int:
    """Git keeps whole seconds, and the object's own file is more exact."""
    with suppress(OSError):
        exact = (
            repository.git_folder / "objects" / commit.id[:2] / commit.id[2:]
        ).stat().st_mtime_ns // 1_000
        if abs(exact - commit.committed * SECOND) < 2 * SECOND:
            return exact
    return commit.committed * SECOND


def _users_part(scene: Scene, commit: Commit, files: Mapping[Path, str]) -> dict[Path, str]:
    before = (commit.committed + 1) * SECOND
    return {path: blob for path, blob in files.items() if scene.authorship.held_users_work(path, before)}
