"""A definition as Markdown, in our own keys or those of Pi's subagent plugins, Claude Code and OpenCode."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from functools import lru_cache
from typing import Literal, cast, get_args

from piplug import PluginError, ThinkingLevel
from piplug.front_matter import Entry, decoded, split
from piplug_agent_teams.definitions import READERS, Action, Context, Definition, Rule, listed, role_name

MAX_BYTES = 100_000

# Each key, with its other spellings. A fault in one that limits a worker refuses the file.
_LIMITING = {
    "tools": ("allowedTools",),
    "disallowedTools": ("excludeTools", "excludedTools", "deniedTools", "denyTools"),
    "permission": ("permissions",),
    "permissionMode": ("sandboxMode",),
    "readOnly": (),
    "worktree": (),
    "isolation": (),
    "isolated": (),
    "extensions": ("inheritExtensions",),
    "excludeExtensions": (),
    "allowedAgents": ("allowedSubagents",),
    "allowNestedSubagents": (),
    "maxSubagentDepth": (),
    "maxTurns": ("steps", "maxSteps"),
    "timeoutMs": ("maxRuntimeMs",),
    "toolTimeoutMs": (),
    "hooks": (),
    "verify": (),
    "check": (),
    "enabled": (),
    "disabled": ("disable",),
}
_OTHER = {
    "thinking": ("effort", "reasoningEffort", "thinkingLevel"),
    "skills": ("skill",),
    "aliases": ("alias",),
    **dict.fromkeys(["name", "package", "description", "prompt", "model", "advertise", "defaultReads"], ()),
    **dict.fromkeys(["inheritContext", "defaultContext", "inheritSkills", "inheritProjectContext"], ()),
    **dict.fromkeys(["inheritGlobalContext", "omitClaudeMd", "runner", "launcher", "machine"], ()),
    **dict.fromkeys(["mcpServers", "memory", "mode"], ()),
}
_YES, _NO = ("true", "yes", "on", "y", "1"), ("false", "no", "off", "n", "0", "none")
_EMPTY = ("", "~", "null")
_WRITING_MODES = ("default", "manual", "acceptedits", "auto", "dontask", "bypasspermissions")
_SAVED = {"name", "description", "tools", "model", "verify", "check", "worktree", "read_only"}


def _spelling(key: str) -> str:
    return re.sub(r"[-_ ]", "", key).casefold()


_KEYS = {_spelling(it): key for key, others in (_LIMITING | _OTHER).items() for it in (key, *others)}


@lru_cache(maxsize=256)
def _misspelt(spelling: str) -> str | None:
    near = get_close_matches(spelling, _KEYS, 1, 0.85)
    return _KEYS[near[0]] if near else None


def parse(data: bytes, name: str, source: str) -> Definition:
    """`name` counts unless the front matter gives one. A fault is a `PluginError` that names `source`."""
    try:
        if len(data) > MAX_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_BYTES:,} bytes")
        entries, body = split(decoded(data))
        return _definition(_Keys(entries or ()), name, body, source)
    except UnicodeDecodeError:
        raise PluginError(f"{source} is not Unicode text. Save it as UTF-8.") from None
    except ValueError as error:
        raise PluginError(f"{source}: {error}.") from None


def render(definition: Definition) -> str:
    import yaml

    keys = definition.model_dump(by_alias=True, exclude_none=True, include=_SAVED)
    return f"---\n{yaml.safe_dump(keys, sort_keys=False)}---\n\n{definition.prompt or ''}\n"


class _Keys:
    """A file's entries by our name for their key, read as the type that is asked for."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self.notes: list[str] = []
        self._entries: dict[str, Entry] = {}
        for entry in entries:
            self._check_text(entry)
            if key := _KEYS.get(_spelling(entry.key)):
                earlier = self._entries.setdefault(key, entry)
                if key in _LIMITING and earlier.value != entry.value:
                    raise ValueError(f"line {entry.line}: {key} is given twice")
            elif (meant := _misspelt(_spelling(entry.key))) in _LIMITING:
                raise ValueError(f'line {entry.line}: "{entry.key}" is not a key; "{meant}" is')
            elif meant:
                self.notes.append(f'Its key "{entry.key}" is ignored; "{meant}" may be meant.')

    def _check_text(self, entry: Entry) -> None:
        """Text that is not YAML may stand as it is, unless a limit could be lost in it."""
        if not entry.fault:
            return
        inner = re.findall(r"\n[^\w\n]*([\w-]+) *[:=]", str(entry.value))
        if any(_KEYS.get(_spelling(it)) in _LIMITING for it in [entry.key, *inner]):
            raise ValueError(f"line {entry.line}: {entry.key} is not valid YAML ({entry.fault})")

    def __contains__(self, key: str) -> bool:
        return key in self._entries

    def raw(self, key: str) -> object:
        value = self._entries[key].value if key in self else None
        return None if isinstance(value, str) and value.strip() in _EMPTY else value

    def wrong(self, key: str, wanted: str) -> ValueError:
        entry = self._entries[key]
        return ValueError(f"line {entry.line}: {entry.key} must be {wanted}")

    def text(self, key: str) -> str | None:
        value = self.raw(key)
        if value is None or isinstance(value, str):
            return value and value.strip()
        if key in _LIMITING:
            raise self.wrong(key, "a text in quotes")
        parts = [*value, *value.values()] if isinstance(value, dict) else cast(list[object], value)
        return " ".join(it for it in parts if isinstance(it, str))

    def word(self, key: str) -> str:
        return _spelling(self.text(key) or "")

    def flag(self, key: str) -> bool | None:
        word = self.word(key)
        if word and word not in _YES + _NO and key in _LIMITING:
            raise self.wrong(key, "true or false")
        return True if word in _YES else False if word in _NO else None

    def number(self, key: str) -> int | None:
        word = self.word(key).replace(",", "")
        if word and not re.fullmatch(r"[0-9]{1,12}(\.0+)?", word):
            raise self.wrong(key, "a whole number")
        return int(float(word)) if word else None

    def names(self, key: str) -> list[str]:
        value = self.raw(key)
        items = value if isinstance(value, list) else [] if value is None else [value]
        if key in _LIMITING and not all(isinstance(it, str) for it in items):
            raise self.wrong(key, "a list of names")
        return [name for it in items if isinstance(it, str) for name in cast(list[str], listed(it))]


def _definition(keys: _Keys, file_name: str, body: str, source: str) -> Definition:
    name = role_name(keys.text("name") or "") or role_name(file_name)
    if not name:
        raise ValueError("it needs a `name` with letters or digits")
    package = role_name(keys.text("package") or "")
    tools, switched_off = _tools(keys)
    milliseconds, command_milliseconds = keys.number("timeoutMs"), keys.number("toolTimeoutMs")
    for key in "mcpServers", "memory":
        if keys.raw(key):
            keys.notes.append(f"Its {key} key is not applied.")
    return Definition(
        name=f"{package}.{name}" if package else name,
        aliases=tuple(map(role_name, [*keys.names("aliases"), *([name] if package else [])])),
        source=source,
        description=keys.text("description"),
        prompt=_prompt(keys, body),
        model=keys.text("model"),
        thinking=_thinking(keys),
        tools=tools,
        disallowed_tools=(*keys.names("disallowedTools"), *switched_off, *_hooked_tools(keys)),
        extension_tools=_extension_tools(keys),
        rules=(*_permissions(keys), *_delegation(keys)),
        verify=keys.text("verify"),
        check=keys.text("check"),
        worktree=keys.word("isolation") in ("worktree", *_YES) or keys.flag("worktree"),
        read_only=_reads_only(keys) or keys.flag("readOnly"),
        max_turns=keys.number("maxTurns") or None,
        max_seconds=milliseconds / 1000 if milliseconds else None,
        command_seconds=command_milliseconds / 1000 if command_milliseconds else None,
        max_depth=0 if keys.flag("allowNestedSubagents") is False else keys.number("maxSubagentDepth"),
        fork=_fork(keys),
        without=tuple(_withheld(keys)),
        advertised=keys.flag("advertise") is not False,
        unusable=_unusable(keys),
        notes=tuple(keys.notes),
    )


def _prompt(keys: _Keys, body: str) -> str:
    skills = [it for it in keys.names("skills") if it.casefold() not in _YES + _NO]
    files = keys.names("defaultReads")
    parts = [
        body or keys.text("prompt"),
        f"Before you start, read these skills: {', '.join(skills)}." if skills else "",
        f"Before you start, read these files if they exist: {', '.join(files)}." if files else "",
    ]
    return "\n\n".join(filter(None, parts))


def _thinking(keys: _Keys) -> ThinkingLevel | None:
    word = "off" if keys.flag("thinking") is False else keys.word("thinking")
    if word in get_args(ThinkingLevel):
        return cast(ThinkingLevel, word)
    if word not in ("", "inherit", "default", *_YES):
        keys.notes.append(f'"{word[:40]}" is no thinking level, so it has yours.')
    return None


def _tools(keys: _Keys) -> tuple[list[str] | None, list[str]]:
    """Those that are listed, and those that a map switches off."""
    if not isinstance(value := keys.raw("tools"), dict):
        return keys.names("tools") if "tools" in keys else None, []
    words = {name.casefold(): it.casefold() if isinstance(it, str) else "" for name, it in value.items()}
    if not set(words.values()) <= {*_YES, *_NO}:
        raise keys.wrong("tools", "a list, or names that are each true or false")
    on = [name for name, word in words.items() if word in _YES]
    off = [name for name, word in words.items() if word in _NO]
    if "*" in off:
        return on, [it for it in off if it != "*"]
    # In OpenCode a map only switches tools off. One that switches off none must be meant as a list.
    if not off and {*on} & {*READERS, "bash", "edit", "write"}:
        return [*READERS, *on], []
    # There, too, one switch covers both ways to change a file.
    if {"edit", "write"} & {*off}:
        off += [it for it in ("edit", "write") if it not in words]
    return ["*", *on], off


def _hooked_tools(keys: _Keys) -> list[str]:
    """Claude Code's `PreToolUse` hooks may refuse calls. They do not run here, so their tools must not."""
    if not (hooks := keys.raw("hooks")):
        return []
    if not isinstance(hooks, dict):
        raise keys.wrong("hooks", "a map of events")
    tools: list[str] = []
    for event, groups in hooks.items():
        if _spelling(event) not in ("pretooluse", "permissionrequest"):
            continue
        for group in groups if isinstance(groups, list) else [groups]:
            matcher = group.get("matcher") if isinstance(group, dict) else None
            matcher = matcher.replace(".*", "*") if isinstance(matcher, str) else ""
            tools += re.findall(r"[\w*-]+", matcher) if re.fullmatch(r"[\w*|, -]+", matcher) else ["*"]
    lost = f", so it does not get the tools that they guard ({', '.join(tools)})" if tools else ""
    keys.notes.append(f"Its hooks do not run in Pi{lost}.")
    return tools


def _extension_tools(keys: _Keys) -> Literal["all", "named", "none"]:
    extensions = [it.casefold() for it in keys.names("extensions")]
    if keys.flag("isolated") or ("extensions" in keys and set(extensions) <= set(_NO)):
        return "none"
    narrowed = extensions and not {*extensions} & {"*", "all", *_YES}
    selected = not isinstance(keys.raw("tools"), dict) and any("ext:" in it for it in keys.names("tools"))
    return "named" if narrowed or selected or keys.names("excludeExtensions") else "all"


def _permissions(keys: _Keys) -> Iterator[Rule]:
    def action(written: object) -> Action:
        word = written.casefold() if isinstance(written, str) else ""
        word = "allow" if word in _YES else "deny" if word in _NO else word
        if word not in get_args(Action):
            raise keys.wrong("permission", "allow, ask or deny for each tool or pattern")
        return cast(Action, word)

    value = keys.raw("permission")
    for tool, given in (value if isinstance(value, dict) else {"*": value} if value else {}).items():
        patterns = given if isinstance(given, dict) else {"*": given}
        yield Rule(tool=tool, patterns={pattern: action(it) for pattern, it in patterns.items()})


def _delegation(keys: _Keys) -> Iterator[Rule]:
    names = keys.names("allowedAgents")
    if "allowedAgents" in keys and not {it.casefold() for it in names} & {"*", "all", *_YES}:
        allowed: dict[str, Action] = {it: "allow" for it in names if it.casefold() not in _NO}
        yield Rule(tool="agent", patterns={"*": "deny", **allowed})


def _reads_only(keys: _Keys) -> bool:
    mode = keys.word("permissionMode")
    if mode in ("", *_WRITING_MODES, "workspacewrite", "dangerfullaccess"):
        return False
    if mode not in ("plan", "readonly"):
        keys.notes.append(f'Its permission mode "{mode[:40]}" is unknown, so it can only read.')
    return True


def _fork(keys: _Keys) -> bool | None:
    if keys.flag("isolated"):
        return False
    return (
        keys.flag("inheritContext")
        if "inheritContext" in keys
        else keys.word("defaultContext") == "fork" or None
    )


def _withheld(keys: _Keys) -> Iterator[Context]:
    named = keys.flag("skills") is None and keys.names("skills")
    refused = False in (keys.flag("skills"), keys.flag("inheritSkills")) and not named
    permission = keys.raw("permission")
    refused |= isinstance(permission, dict) and permission.get("skill", "allow") != "allow"
    if refused or keys.flag("isolated") or "skill" in map(str.casefold, keys.names("disallowedTools")):
        yield "skills"
    alone = keys.flag("isolated") or keys.flag("omitClaudeMd") or keys.flag("inheritProjectContext") is False
    if alone:
        yield "project-instructions"
    if alone or keys.flag("inheritGlobalContext") is False:
        yield "user-instructions"


def _unusable(keys: _Keys) -> str:
    if keys.flag("enabled") is False or keys.flag("disabled"):
        return "it is switched off"
    runner = keys.raw("runner")
    native = (runner.get("type") if isinstance(runner, dict) else runner) in (None, "pi")
    if not native or keys.raw("launcher") or keys.raw("machine"):
        return "it has to run in another program, a sandbox or another machine, and workers run inside Pi"
    if keys.word("isolation") not in ("", "worktree", *_YES, *_NO):
        return f'it asks for the isolation "{keys.word("isolation")[:40]}", and there is only "worktree"'
    return ""
