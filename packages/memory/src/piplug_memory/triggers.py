"""Whether a tool call or a prompt touches what a memory waits for."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

from piplug.paths import expand_path, resolve_path
from piplug_memory.memories import Trigger

_SHELLS = {"bash", "sh", "zsh", "dash"}
# Programs that run the rest of their line as another command.
_RUNNERS = {
    *("sudo", "doas", "env", "time", "timeout", "nice", "nohup", "xargs", "command", "exec", "watch"),
    *("npx", "bunx", "uvx", "uv run", "poetry run", "pipenv run", "pdm run", "bundle exec", "pnpm exec"),
    *("pnpm dlx", "npm exec", "yarn", "python -m", "python3 -m"),
}
_SEARCHES = {"grep", "rg", "git", "sed", "echo"}  # their -c and -e run no code
_LONGEST_SCRIPT = 50_000
_MOST_WORDS = 200
_LONGEST_PATH = 300
SKILL_BLOCK = re.compile(r'(?s)<skill name="([^"]+)".*?</skill>')
"""What Pi puts in a prompt for `/skill:name`."""


@dataclass(frozen=True)
class Touched:
    paths: tuple[str, ...] = ()
    """Each in full, and also relative to the top of the worktree if it is inside."""
    commands: tuple[tuple[str, ...], ...] = ()
    skills: tuple[str, ...] = ()

    def fires(self, trigger: Trigger) -> bool:
        kind, pattern = trigger
        if kind == "path":
            return bool(self.paths) and _matches_path(pattern, self.paths)
        if kind == "command":
            return any(_matches_command(pattern.split(), words) for words in self.commands)
        return any(
            fnmatchcase(it.casefold(), pattern.casefold().removeprefix("/skill:")) for it in self.skills
        )


def touched_by(arguments: Mapping[str, object], cwd: Path, checkout: Path) -> Touched:
    """It goes by the names of the arguments, so other extensions' file and shell tools count too."""
    script = arguments.get("command") or arguments.get("cmd")
    commands = tuple(_commands(script[:_LONGEST_SCRIPT])) if isinstance(script, str) else ()
    named = [arguments.get("path"), arguments.get("file_path")]
    paths = [resolve_path(it, cwd) for it in named if isinstance(it, str) and it]
    folder = cwd
    for words in commands[:_MOST_WORDS]:
        if words[0] == "cd" and words[1:]:
            folder = resolve_path(words[-1], folder)
        elif words[0] not in ("echo", "printf"):
            paths += [resolve_path(it, folder) for it in words if _is_path(it, folder)]
    inside = [it.relative_to(checkout) for it in paths if it.is_relative_to(checkout)]
    skills = tuple(it.parent.name for it in paths if it.name == "SKILL.md")
    return Touched(tuple(dict.fromkeys(it.as_posix() for it in (*paths, *inside))), commands, skills)


def reaches(arguments: Mapping[str, object], cwd: Path, folder: Path) -> bool:
    """Whether a tool call names a path in `folder`, also by a variable, a link, or in a line of code."""
    script = os.path.expandvars(str(arguments.get("command") or ""))
    touched = touched_by({**arguments, "command": script}, cwd, cwd)
    named = list(touched.paths)
    for words in touched.commands:
        if words[0] in ("cd", "pushd") or ({"-c", "-e"} & {*words} and words[0] not in _SEARCHES):
            named += re.findall(r"[^\s'\"(),;=]+", " ".join(words[1:]))
    inside = os.path.realpath(folder)
    return any(Path(os.path.realpath(resolve_path(it, cwd))).is_relative_to(inside) for it in named)


def _is_path(word: str, folder: Path) -> bool:
    if len(word) > _LONGEST_PATH or re.search(r"^-|[\n\0]|://", word):
        return False
    return "/" in word or "." in word or os.path.isfile(folder / word)  # noqa: PTH113 - it never raises


def _matches_path(pattern: str, paths: tuple[str, ...]) -> bool:
    """As in .gitignore: a pattern with no slash fits at any depth, and a folder stands for all in it."""
    from wcmatch import glob

    pattern = str(expand_path(pattern)) if pattern.startswith("~") else pattern
    pattern = pattern.replace("\\", "/").rstrip("/")
    anchored = pattern.removeprefix("./") if "/" in pattern else f"**/{pattern}"
    forms = [form for it in {anchored, anchored.lstrip("/")} for form in (it, f"{it}/**")]
    # The folders above the worktree are no part of a relative pattern.
    candidates = [it if pattern.startswith("/") or ":" in pattern else _relative(it) for it in paths]
    try:
        return bool(glob.globfilter(candidates, forms, flags=glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB))
    except Exception:  # wcmatch has no public name for its error, "too many alternatives in braces"
        return False


def _relative(path: str) -> str:
    return PurePath(path).name if PurePath(path).is_absolute() else path


def _matches_command(pattern: list[str], words: tuple[str, ...]) -> bool:
    """The program is the pattern's first word, and its other words follow in order."""
    if not pattern or not fnmatchcase(PurePath(words[0]).name, PurePath(pattern[0]).name):
        return False
    rest = iter(words[1:])
    return all(wanted == "*" or any(fnmatchcase(word, wanted) for word in rest) for wanted in pattern[1:])


def _commands(script: str, depth: int = 0) -> Iterator[tuple[str, ...]]:
    """The words of each command in a script, and of those that it has another program run."""
    from piplug.bash import parse, text_of

    waiting = [parse(script)]
    while waiting:
        node = waiting.pop()
        waiting += reversed(node.children)
        if node.type == "file_redirect" and (target := node.child_by_field_name("destination")):
            yield ">", text_of(target).strip("\"'")
        if node.type != "command":
            continue
        parts = [it for it in node.named_children if it.type != "variable_assignment"][:_MOST_WORDS]
        words = tuple(re.sub(r"""(?s)^(["'])(.*)\1$""", r"\2", text_of(it)) for it in parts)
        while words:
            yield words
            program = PurePath(words[0]).name
            if program in _SHELLS and depth < 3 and any(re.fullmatch(r"-\w*c", it) for it in words):
                yield from _commands(words[-1], depth + 1)
            skipped = 2 if " ".join([program, *words[1:2]]) in _RUNNERS else int(program in _RUNNERS)
            words = words[skipped:] if skipped else ()
            while words and re.match(r"-|\d|\w+=", words[0]):
                words = words[1:]
