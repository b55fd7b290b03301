"""Programs that delete files, or put something else in their place."""

import filecmp
import os
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatch, fnmatchcase
from pathlib import Path

from piplug_guard import generated
from piplug_guard.concerns import Harm, losing, together
from piplug_guard.moves import PathSet, options_of, real, transfers
from piplug_guard.places import folded, is_within
from piplug_guard.scene import Scene
from piplug_guard.shell.calls import (
    FOUND,
    FRESH,
    NAME,
    UNKNOWN,
    Call,
    Options,
    UnclearError,
    is_literal,
    shown,
)
from piplug_guard.shell.find import Search
from piplug_guard.shell.listings import Listings
from piplug_guard.unsaved import Unsaved

DELETERS = ("rm", "rimraf", "find", "rsync", "unlink", "shred", "truncate")
REPLACERS = ("mv", "cp", "ln")
ONLY_COPY = "deletes work that exists nowhere else"
_HISTORY = (
    "objects",
    "refs",
    "packed-refs",
    "head",
    "index",
    "config",
    "logs",
    "modules",
    "worktrees",
    "lfs",
)
_RSYNC_VALUED = (
    "-e -f -T --rsh --exclude --include --filter --exclude-from --include-from --files-from --log-file"
    " --bwlimit --timeout --chmod --chown --link-dest --backup-dir --temp-dir --max-delete --max-size"
)


def may_delete(call: Call) -> bool:
    """By the words alone."""
    if call.program == "find":
        return "-delete" in call.arguments
    return call.replaces or call.program in DELETERS or call.program in REPLACERS


def danger(call: Call, scene: Scene, listings: Listings) -> Harm | None:
    options = Options.of(call.arguments)
    match call.program:
        case "rm" | "rimraf":
            whole = call.program == "rimraf" or options.has("-r", "-R", "--recursive")
            # An unknown word may be `-r`.
            return _deleting(call, scene, options.operands, trees=whole or UNKNOWN in options.operands)
        case "find":
            search = Search.of(call)
            return _deleting(
                call, scene, [it for at in search.deletions() for it in listings.found(search, at)]
            )
        case "unlink" | "shred":
            return _deleting(call, scene, Options.of(call.arguments, ["-n", "-s"]).operands)
        case "truncate":
            options = Options.of(call.arguments, ["-s", "--size", "-r"])
            return _replacing(
                call, scene, options.operands if options.values("-s", "--size") == ["0"] else []
            )
        case ">":
            return _replacing(call, scene, call.arguments)
        case "rsync":
            return _mirroring(call, scene)
    return _overwriting(call, scene)


def _deleting(call: Call, scene: Scene, words: Sequence[str], *, trees: bool = False) -> Harm | None:
    harms: list[Harm] = []
    named: list[Path] = []
    paths: list[Path] = []
    for word in filter(None, words):
        scene.deadline.left()
        if UNKNOWN in (whole := scene.through_links(call.path(word))):
            raise UnclearError("the path that it deletes is known only when it runs")
        # What `find` hands over is a whole tree, even without `-r`.
        sweeping = trees or FOUND in whole
        if not sweeping and generated.is_cache([word.rpartition("/")[2]]):
            continue
        if harm := _by_place(real(whole), scene, sweeping=sweeping):
            harms.append(harm)
            continue
        for each in call.paths(whole, hidden=scene.matches_hidden):
            if whole.endswith(FOUND) and each.endswith("/.git"):
                continue  # a search for certain names is after none of git's
            named.append(real(each))
            for path in scene.origins(named[-1]):
                if not sweeping and path.is_dir() and not path.is_symlink():
                    continue
                if each != whole and (harm := _by_place(path, scene, sweeping=sweeping)):
                    harms.append(harm)
                elif _is_at_stake(path, scene):
                    paths.append(path)
    return together(
        *harms, losing(ONLY_COPY, Unsaved(scene, call, _moved_away(call, scene, named)).at(paths))
    )


def _moved_away(call: Call, scene: Scene, named: Sequence[Path]) -> set[Path]:
    """What the command has surely moved to a place that this call spares, and not on from there."""
    moves = [pair for it in call.succeeded if is_literal(*it.words) for pair in transfers(it, "mv")]
    places = PathSet([*named, *(source for source, _ in scene.moves)] if moves else [])
    return {source for source, target in moves if not places.overlaps(target)}


def _replacing(call: Call, scene: Scene, words: Iterable[str]) -> Harm | None:
    paths = (Path(os.path.realpath(it)) for word in words for it in call.paths(word))
    return _replaced(call, scene, (it for it in paths if it.is_file()))


def _overwriting(call: Call, scene: Scene) -> Harm | None:
    """A file that the model has written, put in another's place, is an edit."""
    options = options_of(call)
    spares = options.has("-n", "--no-clobber", "-i", "--interactive", "-b", "--backup")
    if spares or not is_literal(*call.words) or (call.program == "ln" and not options.has("-f", "--force")):
        return None
    pairs = (pair for it in transfers(call, call.program) for pair in _files(*it, scene))
    return _replaced(
        call,
        scene,
        (
            target
            for source, target in pairs
            if call.program == "ln"
            or not (
                source in scene.written
                or scene.authorship.made(source)
                or filecmp.cmp(source, target, shallow=False)
            )
        ),
    )


def _files(source: Path, target: Path, scene: Scene) -> Iterator[tuple[Path, Path]]:
    """The files that are at both ends."""
    scene.deadline.left()
    if source.is_dir() and target.is_dir() and not source.is_symlink() and not target.is_relative_to(source):
        for inner in source.iterdir():
            yield from _files(inner, target / inner.name, scene)
    elif target.is_file() and not target.is_symlink() and source.exists() and not source.is_dir():
        yield source, target


def _replaced(call: Call, scene: Scene, paths: Iterable[Path]) -> Harm | None:
    at_stake = (it for it in paths if _is_at_stake(it, scene))
    return losing("overwrites work that exists nowhere else", Unsaved(scene, call).at(at_stake))


def _mirroring(call: Call, scene: Scene) -> Harm | None:
    options = Options.of(call.arguments, _RSYNC_VALUED.split())
    if not any(it.startswith("--del") for it, _ in options.given) or options.has("-n", "--dry-run"):
        return None
    *sources, target = options.operands or [""]
    if _is_remote(target):
        return Harm(f"deletes files on {shown(target)}")
    if UNKNOWN in call.path(target):
        raise UnclearError("the folder that it deletes from is known only when it runs")
    losses = []
    for source in sources:
        # Without a last slash, a source is mirrored into a folder of its own name.
        name = source.rpartition(":")[2].rpartition("/")[2]
        mirror = real(call.path(target, name, ""))
        if harm := _by_place(mirror / FOUND, scene, sweeping=True):
            return harm
        spared = [] if "--delete-excluded" in call.arguments else options.values("--exclude")
        origin = None if _is_remote(source) or not is_literal(source) else Path(call.path(source))
        extra = list(_extra(mirror, origin, [it.strip("/") for it in spared], scene))
        if harm := next(filter(None, (_by_place(it, scene, sweeping=True) for it in extra)), None):
            return harm
        losses += Unsaved(scene, call).at(it for it in extra if _is_at_stake(it, scene))
    return losing(ONLY_COPY, losses)


def _is_remote(word: str) -> bool:
    host, colon, _ = word.partition("/")[0].partition(":")
    return bool(colon) and not (os.name == "nt" and len(host) == 1)


def _extra(mirror: Path, origin: Path | None, spared: Sequence[str], scene: Scene) -> Iterator[Path]:
    """What the mirror has and its origin lacks, or has in another version."""
    scene.deadline.left()
    for path in mirror.iterdir() if mirror.is_dir() else ():
        if any(fnmatch(path.name, it) for it in spared):
            continue
        if origin is None or not (twin := origin / path.name).exists() or twin.is_dir() != path.is_dir():
            yield path
        elif path.is_dir() and not path.is_symlink():
            yield from _extra(path, twin, spared, scene)
        elif not filecmp.cmp(path, twin):
            yield path


def _by_place(path: Path, scene: Scene, *, sweeping: bool) -> Harm | None:
    """What is too much to list, or not the project's."""
    places, key = scene.places, folded(path)
    if sweeping and any(is_within(folded(it), key) for it in places.projects):
        return Harm(f"deletes {path}, which is or holds the project")
    if project := places.project_of(path):
        top, *below = (it.casefold() for it in path.parts[len(project.parts) :] or [""])
        is_git = top.replace(FOUND, "").startswith(".") and fnmatchcase(".git", top.replace(FOUND, ""))
        if is_git and (sweeping or below) and _is_history(below) and not _is_new(project / ".git", scene):
            return Harm("deletes the project's git history")
    elif sweeping and not _is_scratch(path, scene):
        return Harm(f"deletes {shown(places.name(path))}, outside the project")
    return None


def _is_history(names: Sequence[str]) -> bool:
    """`names` lead down from `.git`."""
    if names and (names[-1].endswith(".lock") or names[-1].startswith("tmp_") or "original" in names):
        return False
    return not names or any(
        fnmatchcase(it, names[0].replace(FOUND, "").replace(NAME, "*") or "*") for it in _HISTORY
    )


def _is_new(repository: Path, scene: Scene) -> bool:
    """Whether the model began this repository, and the user has not worked in it since."""
    files = [repository / it for it in ("description", "config", "HEAD", "logs/HEAD")]
    return (repository / "description").exists() and all(
        scene.authorship.made(it) for it in files if it.exists()
    )


def _is_at_stake(path: Path, scene: Scene) -> bool:
    if not is_literal(str(path)):
        return False
    if scene.places.project_of(path):
        return ".git" not in path.parent.parts
    moved = any(it.kind == "moved" for it in scene.authorship.marks_within(path).values())
    return moved or not _is_scratch(path, scene)


def _is_scratch(path: Path, scene: Scene) -> bool:
    places = scene.places
    for temporary in (it for it in places.temporary if it in path.parents):
        top = path.relative_to(temporary).parts[0]
        if top.endswith(FRESH):
            return True
        if not top.strip(f"*.{FOUND}{NAME}"):
            return False
        if not any(it.is_relative_to(temporary) for it in [*places.projects, places.home]):
            return True
        # Real work is kept in the temporary folder here, so only what the model has made is scratch.
        pattern = str(path).partition(FOUND)[0]
        marks = (
            scene.authorship.mark_for(Path(it)) for it in Call([], "/").paths(pattern) if os.path.lexists(it)
        )
        return all(it is not None and it.kind in ("new", "log") for it in marks)
    return False
