"""Holding a worker's calls to the patterns of its role, such as `git push *: deny`."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, get_args

from piplug.paths import expand_path, resolve_path
from piplug_agent_teams.definitions import READERS, Action, Definition, Rule, role_name

OUTSIDE = "external_directory"
"""OpenCode's name for any tool's use of a path outside the working folder."""

_PATH_TOOLS = (*READERS, "edit", "write")
_EVERYTHING = ("*", "**", "**/*")
_RUNS_OTHERS = {
    *("env", "sudo", "doas", "xargs", "nohup", "time", "timeout", "nice", "command", "builtin", "exec"),
    *("eval", "sh", "bash", "zsh", "dash", "find", "watch", "setsid", "stdbuf"),
}
_WORDS_SEARCHED = 200


def strictest(actions: Iterable[Action]) -> Action:
    return max(actions, key=get_args(Action).index, default="allow")


def default_of(patterns: Mapping[str, Action]) -> Action:
    """A pattern for everything is the default wherever it stands, or it would undo those above it."""
    return next((it for pattern, it in reversed([*patterns.items()]) if pattern in _EVERYTHING), "allow")


def refuses_all(patterns: Mapping[str, Action]) -> bool:
    exceptions = [it for pattern, it in patterns.items() if pattern not in _EVERYTHING and it != "deny"]
    return default_of(patterns) == "deny" and not exceptions


def _matches(pattern: str, text: str) -> bool:
    pattern = expand_path(re.sub(r"^\$HOME\b", "~", pattern)).replace("\\", "/").replace("[", "[[]")
    # `git *` covers a bare `git`, and `**/` may stand for no folder.
    forms = {pattern, pattern.removesuffix(" *"), pattern.replace("**/", ""), pattern.removeprefix("**/")}
    return any(fnmatchcase(text.replace("\\", "/"), it) for it in forms)


def _matched(patterns: Mapping[str, Action], *spellings: str) -> Action | None:
    """OpenCode once took the longest pattern that matches, and now takes the last. Both must allow it."""
    found = [
        pattern
        for pattern, action in patterns.items()
        if pattern not in _EVERYTHING
        and any(
            _matches(pattern, it) if action == "allow" else _matches(pattern.lower(), it.lower())
            for it in spellings
        )
    ]
    return strictest([patterns[found[-1]], patterns[max(reversed(found), key=len)]]) if found else None


def _action(patterns: Mapping[str, Action], *spellings: str) -> Action:
    return _matched(patterns, *spellings) or default_of(patterns)


def decide(rules: Sequence[Rule], tool: str, arguments: Mapping[str, Any], cwd: Path) -> Action:
    """Every rule has to allow the call."""
    actions: list[Action] = []
    for rule in rules:
        if rule.tool == tool:
            actions += _judged(rule.patterns, tool, arguments, cwd)
        elif rule.tool == OUTSIDE:
            places = [it for path in _paths(tool, arguments) for it in _places(path, cwd)]
            outside = [it for it in places if not any(map(it.is_relative_to, (cwd, cwd.resolve())))]
            actions += [_action(rule.patterns, str(it), f"{it}/") for it in outside]
    return strictest(actions)


def subject_of(tool: str, arguments: Mapping[str, Any]) -> str:
    """What a call is about, for the user who is asked to allow it."""
    keys = ("role", "name") if tool == "agent" else ("command", "path", "url", "urls", "query", "pattern")
    return str(next((arguments[it] for it in keys if arguments.get(it)), dict(arguments)))


def _judged(
    patterns: Mapping[str, Action], tool: str, arguments: Mapping[str, Any], cwd: Path
) -> Iterator[Action]:
    if tool == "bash":
        yield from _commands(patterns, str(arguments.get("command", "")))
    elif tool in _PATH_TOOLS:
        for place in _places(str(arguments.get("path") or "."), cwd):
            inside = [str(place.relative_to(it)) for it in (cwd, cwd.resolve()) if place.is_relative_to(it)]
            # A relative pattern that allows must not reach out of the folder by its `*`.
            usable = {
                pattern: action
                for pattern, action in patterns.items()
                if action != "allow" or pattern in _EVERYTHING or _is_rooted(pattern)
            }
            yield (_matched(patterns, inside[0]) if inside else None) or _action(usable, str(place))
    elif tool == "agent":
        if arguments.get("action") in ("delegate", "start"):
            yield _action(patterns, role_name(subject_of(tool, arguments)))
    elif named := arguments.get("urls") or arguments.get("url") or arguments.get("query"):
        yield from (_action(patterns, str(it)) for it in (named if isinstance(named, list) else [named]))
    else:
        yield strictest(patterns.values())


def _is_rooted(pattern: str) -> bool:
    return pattern.startswith(("~", "$HOME")) or Path(pattern).is_absolute()


def _places(written: str, cwd: Path) -> set[Path]:
    """The path, and where its links lead."""
    path = resolve_path(written.replace("\0", ""), cwd, existing=True)
    return {path, Path(os.path.realpath(path))}


def _paths(tool: str, arguments: Mapping[str, Any]) -> list[str]:
    if tool in _PATH_TOOLS:
        return [str(arguments.get("path") or ".")]
    command = re.sub(r"\$HOME\b|\$\{HOME\}", "~", str(arguments.get("command", "")))
    words = re.findall(r"""[^\s;|&<>()='"`]+""", command)
    return [it for it in words if (it.startswith(("/", "~")) or ".." in it.split("/")) and it != "/dev/null"]


def _commands(patterns: Mapping[str, Action], script: str) -> Iterator[Action]:
    """Each command of the script by itself, so that `git diff; rm x` is no `git diff *`."""
    from piplug.bash import parse, text_of

    waiting = [root := parse(script)]
    unreadable = strictest(patterns.values())
    if root.has_error:
        yield unreadable
    while waiting:
        node = waiting.pop()
        waiting += node.children
        if node.type in ("command", "declaration_command", "unset_command"):
            words = [re.sub(r"""['"\\]""", "", text_of(it)) for it in node.children]
            yield _action(patterns, " ".join(words))
            yield from filter(
                None, (_matched(_limits(patterns), it) for it in _inner_commands(words, patterns))
            )
            if (name := node.child_by_field_name("name")) and re.search(r"[$`]", text_of(name)):
                yield unreadable
        elif node.type == "file_redirect" and re.match(r"[\d&]*>(?!&[\d-]$|>?\s*/dev/null$)", text_of(node)):
            yield default_of(patterns)  # to write a file is not what an allowed command was allowed for
        elif node.type == "variable_assignment" and node.parent and node.parent.type != "command":
            yield default_of(patterns)  # such as a new PATH


def _limits(patterns: Mapping[str, Action]) -> dict[str, Action]:
    return {pattern: action for pattern, action in patterns.items() if action != "allow"}


def _inner_commands(words: Sequence[str], patterns: Mapping[str, Action]) -> Iterator[str]:
    """What a command may really run: `A=1 /bin/rm x` and `xargs rm x` both run `rm x`."""
    pieces = re.findall(r"[^\s;|&()]+", " ".join(words))
    first = next((index for index, it in enumerate(pieces) if not re.match(r"\w+=", it)), 0)
    wraps = bool(pieces) and Path(pieces[first]).name in _RUNS_OTHERS
    for start in range(first, min(len(pieces), first + (_WORDS_SEARCHED if wraps else 1))):
        inner = " ".join([Path(pieces[start]).name, *pieces[start + 1 :]])
        if _matched(patterns, inner) != "allow":
            yield inner


def in_words(rule: Rule) -> str:
    parts = []
    for action in get_args(Action):
        named = [
            f"`{it}`" for it, given in rule.patterns.items() if given == action and it not in _EVERYTHING
        ]
        parts += [f"{action} {', '.join(named)}"] if named else []
    tool = "paths outside the folder" if rule.tool == OUTSIDE else rule.tool
    return f"{tool}: {'; '.join([*parts, f'otherwise {default_of(rule.patterns)}'])}"


def described(rules: Sequence[Rule]) -> str:
    """For the worker, so that it need not find its limits by trial."""
    head = "Your role limits your calls (ask means that the user is asked):"
    return "\n- ".join([head, *map(in_words, rules)]) if rules else ""


def refusal(role: Definition, tool: str) -> str:
    limits = described([it for it in role.rules if it.tool in (tool, OUTSIDE)])
    return f"The role {role.name} does not allow this call.\nDo not look for a way round it. {limits}"
