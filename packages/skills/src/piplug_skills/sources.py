"""Reading a collection from a git repository or a folder.

Nothing is checked out, so no hook, filter or submodule runs. The result has only plain files, whose paths
stay inside the collection.
"""

import asyncio
import hashlib
import os
import posixpath
import re
import stat
import tempfile
from bisect import bisect_left
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from pydantic import BaseModel

from piplug import PluginError
from piplug.git import GitError, run_git
from piplug.paths import expand_path

MAX_FILES = 50_000
MAX_BYTES = 200_000_000

_URL = re.compile(r"(https?|ssh|git|file)://|\w[\w.-]*@\w[\w.-]*:", re.IGNORECASE)
_WEB_PAGE = re.compile(r"(https://github\.com/[^/]+/[^/]+)/(?:tree|blob)/([^/]+)/?(.*?)(?:/?SKILL\.md)?/?")
_ODD_PATH = re.compile(r"[\x00-\x1f\x7f\\:\ud800-\udfff]|(^|/)(\.{0,2}|\.git)[. ]*(/|$)", re.IGNORECASE)
_LINKS_IN_A_ROW = 8
_SKIPPED = {".git", "node_modules", ".venv", "__pycache__"}
_ENV = {
    "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file",
    # ssh would otherwise ask on the terminal that Pi is drawing on.
    "SSH_ASKPASS": os.environ.get("SSH_ASKPASS", "false"),
    "SSH_ASKPASS_REQUIRE": "force",
}


class Source(BaseModel, frozen=True):
    location: str
    """A git URL, or the absolute path of a folder."""
    ref: str = ""
    subfolder: str = ""

    @classmethod
    def parse(cls, written: str, cwd: Path) -> "Source":
        text = written.strip().strip("\"'")
        if not text:
            raise PluginError("Say what to add: /skills add URL or /skills add FOLDER.")
        if re.match(r"https?://[^/]*@|\w+://[^/@]*:[^/@]*@", text, re.IGNORECASE):
            raise PluginError(
                "The URL would be stored with its login. Leave that to git's credential helper."
            )
        if page := _WEB_PAGE.fullmatch(text):
            return cls(location=page[1], ref=page[2], subfolder=page[3])
        location, _, ref = text.partition("#")
        if _URL.match(location):
            return cls(location=location.rstrip("/"), ref=ref)
        if _is_folder(cwd / expand_path(text)):  # such as `C#`
            location, ref = text, ""
        if not _is_folder(folder := cwd / expand_path(location)):
            raise PluginError(f"{location} is no folder, and no git URL such as https://host/owner/skills.")
        return cls(location=str(folder.resolve()), ref=ref)

    @property
    def is_git(self) -> bool:
        folder = Path(self.location)
        is_bare = (folder / "HEAD").is_file() and (folder / "objects").is_dir()
        return bool(_URL.match(self.location) or self.ref or is_bare or (folder / ".git").exists())

    def __str__(self) -> str:
        folder, home = Path(self.location), Path.home()
        return (
            (str("~" / folder.relative_to(home)) if folder.is_relative_to(home) else self.location)
            + (f"#{self.ref}" if self.ref else "")
            + (f" ({self.subfolder})" if self.subfolder else "")
        )


@dataclass(frozen=True)
class File:
    data: bytes
    executable: bool = False


@dataclass
class Fetched:
    version: str = ""
    """The commit, or for a plain folder a digest of its files."""
    files: dict[str, File] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


async def fetch(source: Source) -> Fetched:
    fetched = await _from_git(source) if source.is_git else await asyncio.to_thread(_from_folder, source)
    for table in fetched.files, fetched.links:
        for path in [it for it in table if _ODD_PATH.search(it)]:
            fetched.problems.append(f"{path!r}: its name is not safe as a path")
            del table[path]
    _replace_links(fetched)
    fetched.version = fetched.version or digest(fetched.files, sorted(fetched.files))
    return fetched


def digest(files: dict[str, File], paths: list[str]) -> str:
    total = hashlib.sha256()
    for path in paths:
        total.update(f"{path}\0{files[path].executable}\0{len(files[path].data)}\0".encode())
        total.update(files[path].data)
    return total.hexdigest()


def below(folder: str, sorted_paths: list[str]) -> list[str]:
    prefix = f"{folder}/" if folder else ""
    following = (sorted_paths[at] for at in range(bisect_left(sorted_paths, prefix), len(sorted_paths)))
    return list(takewhile(lambda it: it.startswith(prefix), following))


def is_skill_file(path: str) -> bool:
    return posixpath.basename(path).lower() == "skill.md"


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 - `Path.is_dir` raises for a name that is too long


def _check_size(files: int, size: int) -> None:
    if files > MAX_FILES or size > MAX_BYTES:
        raise PluginError(
            f"A collection may have {MAX_FILES:,} files and {MAX_BYTES // 10**6} MB, and this has more. "
            "Add only the folder that holds the skills."
        )


async def _from_git(source: Source) -> Fetched:
    with tempfile.TemporaryDirectory(prefix="piplug-skills-") as scratch:
        await run_git(scratch, "init", "--quiet", "--bare", "--template=")
        env = {**_ENV, "GIT_DIR": scratch}
        try:
            options = ("--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules")
            await run_git(scratch, "fetch", *options, "--", source.location, source.ref or "HEAD", env=env)
        except GitError as error:
            raise PluginError(f"{source} cannot be read. {error}") from None
        commit = (await run_git(scratch, "rev-parse", "FETCH_HEAD^{commit}", env=env)).text
        listed = await run_git(scratch, "ls-tree", "-r", "-l", "-z", f"{commit}:{source.subfolder}", env=env)
        fetched, blobs = Fetched(commit), []
        for row in listed.fields:
            facts, _, path = row.partition("\t")
            mode, kind, id, size = facts.split()
            if kind != "blob":
                fetched.problems.append(f"{path}: a submodule, which is not fetched")
            elif _SKIPPED.isdisjoint(path.split("/")):
                blobs.append((path, mode, id, int(size)))
        _check_size(len(blobs), sum(it[3] for it in blobs))
        ids = "".join(f"{it[2]}\n" for it in blobs).encode()
        data, at = (await run_git(scratch, "cat-file", "--batch", "--buffer", input=ids, env=env)).data, 0
    for path, mode, _, length in blobs:
        start = data.index(b"\n", at) + 1
        content, at = data[start : start + length], start + length + 1
        if mode == "120000":
            fetched.links[path] = os.fsdecode(content)
        else:
            fetched.files[path] = File(content, mode == "100755")
    return fetched


def _from_folder(source: Source) -> Fetched:
    root, fetched, size = Path(source.location), Fetched(), 0
    found: dict[str, int] = {}
    if not root.is_dir():
        raise PluginError(f"{root} is no longer a folder.")
    for folder, folders, names in os.walk(root):
        folders[:] = [it for it in folders if it not in _SKIPPED]
        prefix = "".join(f"{it}/" for it in Path(folder).relative_to(root).parts)
        for name in *folders, *names:
            status = (place := Path(folder, name)).lstat()
            if stat.S_ISLNK(status.st_mode):
                fetched.links[prefix + name] = Path(
                    os.path.relpath(os.path.realpath(place), folder)
                ).as_posix()
            elif stat.S_ISREG(status.st_mode):
                found[prefix + name], size = status.st_mode, size + status.st_size
        _check_size(len(found) + len(fetched.links), size)
    fetched.files = {
        it: File((root / it).read_bytes(), bool(mode & stat.S_IXUSR)) for it, mode in found.items()
    }
    return fetched


def _replace_links(fetched: Fetched) -> None:
    """A link in a skill becomes a copy of what it names, if that is in the collection."""
    files, paths = fetched.files, sorted(fetched.files)
    skills = {posixpath.dirname(it) for it in (*files, *fetched.links) if is_skill_file(it)}
    size = sum(len(it.data) for it in files.values())
    for link in fetched.links:
        target = link
        for _ in range(_LINKS_IN_A_ROW):
            if target in fetched.links:
                target = posixpath.normpath(posixpath.join(posixpath.dirname(target), fetched.links[target]))
        if not (originals := [target] if target in files else below(target, paths)):
            fetched.problems.append(f"{link}: a link to nothing in the collection")
        elif any("/".join(link.split("/")[:depth]) in skills for depth in range(link.count("/") + 1)):
            files.update({link + it.removeprefix(target): files[it] for it in originals})
            size += sum(len(files[it].data) for it in originals)
            _check_size(len(files), size)
