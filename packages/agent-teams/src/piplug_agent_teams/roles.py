"""Finding a definition by name: in the project, the user's folders, this session, or built in."""

import asyncio
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from piplug import PluginError, Session, Setup, State, create_file
from piplug.agents import project_trusted, refusal
from piplug.front_matter import decoded
from piplug_agent_teams.definition_files import MAX_BYTES, parse, render
from piplug_agent_teams.definitions import BUILT_IN, Definition, Inline, role_name
from piplug_agent_teams.endings import Refused

MAX_FILES = 2_000
PROJECT_FOLDERS = (".pi/agents", ".agents/agents", ".claude/agents", ".opencode/agents", ".opencode/agent")
FOLDER_PATTERNS = (
    *PROJECT_FOLDERS,
    *("~/.pi/agent/agents", "$PI_CODING_AGENT_DIR/agents", "~/.claude/agents", "$CLAUDE_CONFIG_DIR/agents"),
    *(f"{root}/opencode/{it}" for root in ("~/.config", "$XDG_CONFIG_HOME") for it in ("agents", "agent")),
)
"""Where there may be roles, in the form in which the bridge looks before it waits for Python."""

_MAX_ENTRIES = 20_000
_FAULTS_SHOWN = 3
_NO_DEFINITION = re.compile(r"(?i)(readme|agents|claude|skill|changelog|license|contributing|.*\.chain)\.md")
_SUFFIX = re.compile(r"(?i)(\.agent)?(\.local)?\.md$")
_Stamp = tuple[Path, int, int]


def user_folders(setup: Setup) -> list[Path]:
    claude = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    opencode = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "opencode"
    return [setup.agent_dir / "agents", claude / "agents", opencode / "agents", opencode / "agent"]


def _project_folders(cwd: Path) -> list[Path]:
    """From the working folder up to its repository's root."""
    above = [cwd, *cwd.parents]
    root = next((index for index, it in enumerate(above) if (it / ".git").exists()), 0)
    return [place / name for place in above[: root + 1] for name in PROJECT_FOLDERS]


@dataclass(frozen=True)
class _File:
    name: str
    path_name: str
    """Its path in the folder, as in `team/tester`, which is how OpenCode names it."""
    content: Definition | PluginError

    def answers_to(self, key: str) -> bool:
        aliases = self.content.aliases if isinstance(self.content, Definition) else ()
        return key in map(str.casefold, [self.path_name, *aliases])


def _stamps(folder: Path) -> list[_Stamp]:
    """Its Markdown files: the local ones first, and then those nearest to the top."""
    found: list[_Stamp] = []
    waiting, seen, count = [folder], set(), 0
    for current in waiting:
        if (real := os.path.realpath(current)) in seen:
            continue
        seen.add(real)
        with suppress(OSError), os.scandir(current) as entries:
            for entry in entries:
                count += 1
                if count > _MAX_ENTRIES or len(found) > MAX_FILES:
                    raise PluginError(f"{folder} holds more than the limit of {MAX_FILES:,} definitions.")
                if entry.name.startswith(".") or entry.name == "node_modules":
                    continue
                with suppress(OSError):
                    if entry.is_dir():
                        waiting.append(Path(entry.path))
                    elif entry.name.casefold().endswith(".md") and entry.is_file():
                        found.append((Path(entry.path), entry.stat().st_mtime_ns, entry.stat().st_size))
    return sorted(found, key=lambda it: (not it[0].stem.casefold().endswith(".local"), len(it[0].parts), it))


def _read(path: Path, folder: Path, *, needs_front_matter: bool) -> _File | None:
    """None for a note that is kept beside the definitions."""
    name = role_name(_SUFFIX.sub("", path.name))
    path_name = role_name(_SUFFIX.sub("", path.relative_to(folder).as_posix()))
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        return _File(name, path_name, PluginError(f"{path} cannot be read: {error.strerror}."))
    start = decoded(data[:4_000], errors="ignore").lstrip()
    is_note = needs_front_matter or _NO_DEFINITION.fullmatch(path.name)
    # An empty `reviewer.md` must not turn the read-only role into one with all of the leader's tools.
    if not start or path.name.casefold().endswith(".chain.md") or (is_note and not start.startswith("---")):
        return None
    try:
        definition = parse(data, name, str(path))
    except PluginError as error:
        # Under the name that it gives itself, or a worker of that name would start with none of its limits.
        given = re.search(r"(?im)^name *:(.+)", start)
        return _File(role_name(given[1]) if given else name, path_name, error)
    return _File(definition.name, path_name, definition)


def _write_new(path: Path, text: str) -> None:
    try:
        create_file(path, text.encode(errors="replace"))
    except OSError as error:
        raise Refused(f"{path} cannot be written: {error.strerror}.", "Leave out persist.") from None


_SHARED: "State[list[Roles]]" = State(list)


class Roles:
    def __init__(self, pi: Session) -> None:
        self._pi = pi
        self._user = user_folders(pi.setup)
        self._project = [it for it in _project_folders(pi.cwd) if it not in self._user]
        self._parsed: dict[Path, dict[_Stamp, _File | None]] = {}
        self._reading = asyncio.Lock()
        self.inline: dict[str, Definition] = {}

    @staticmethod
    def of(pi: Session) -> "Roles":
        """The session's one. The list of roles is needed before there is a team, and is read once."""
        if not (shared := _SHARED.get(pi)):
            shared.append(Roles(pi.leader))
        return shared[0]

    async def find(
        self, name: str, notes: list[str], inline: Definition | None = None, *, aliases: bool = False
    ) -> Definition | None:
        """A role's own name goes before any alias."""
        key = name.casefold()
        project, user = await self._files(self._project), await self._files(self._user)
        own = inline or self.inline.get(key) or next((it for it in BUILT_IN if it.name == key), None)
        matches = [it for it in [*project, *user] if it.name.casefold() == key]
        if aliases and not own:
            matches += [it for it in [*project, *user] if it.answers_to(key)]
        question = f"It defines the role {name}: its prompt, tools, model and commands."
        for file in matches:
            if any(file is it for it in project) and not await project_trusted(self._pi, question):
                note = f"The project's definition of {name} is ignored: the project is not trusted."
                notes += [] if note in notes else [note]
            elif isinstance(file.content, PluginError):
                raise Refused(str(file.content), "Tell the user, or use another role and name.")
            else:
                if inline:
                    notes.append(f"{file.content.source} defines {name}, so your definition is not used.")
                return file.content
        return own

    async def known(self, *, ask: bool = False) -> list[Definition]:
        """Those that can be used without a question. With `ask`, the project's trust is settled first."""
        project = await self._files(self._project)
        question = "It defines roles: their prompts, tools, models and commands." if ask else None
        trusted = project and await project_trusted(self._pi, question)
        found: dict[str, Definition | PluginError] = {}
        for file in [*(project if trusted else ()), *await self._files(self._user)]:
            # Two subfolders may each have a `tester`.
            if file.name.casefold() not in found:
                found[file.name.casefold()] = file.content
            elif "/" in file.path_name and isinstance(file.content, Definition):
                renamed = file.content.model_copy(update={"name": file.path_name})
                found.setdefault(file.path_name.casefold(), renamed)
        for definition in [*self.inline.values(), *BUILT_IN]:
            found.setdefault(definition.name.casefold(), definition)
        return [it for it in found.values() if isinstance(it, Definition) and not it.unusable]

    async def untrusted(self) -> int:
        """How many roles the project has that need the user's trust first."""
        project = await self._files(self._project)
        return len(project) if project and not await project_trusted(self._pi) else 0

    async def keep(self, definition: Definition, inline: Inline, notes: list[str]) -> None:
        if inline.persist:
            suffix = ".md" if inline.persist_scope == "project" else ".local.md"
            path = self._pi.cwd / PROJECT_FOLDERS[0] / f"{definition.name}{suffix}"
            text = render(definition)
            if reason := await refusal(self._pi, "write", path=str(path), content=text):
                raise Refused("The definition cannot be saved.", f"Leave out persist. {reason}")
            await asyncio.to_thread(_write_new, path, text)
            notes.append(f"The definition is saved in {path}.")
        self.inline[definition.name.casefold()] = definition

    async def _files(self, folders: Sequence[Path]) -> list[_File]:
        """Only a file that has changed is read again."""
        present = [it for it in folders if os.access(it, os.R_OK)]
        if not present:
            return []
        async with self._reading:
            files = await asyncio.to_thread(lambda: [file for it in present for file in self._scan(it)])
        faults = [str(it.content) for it in files if isinstance(it.content, PluginError)]
        if faults:
            more = len(faults) - _FAULTS_SHOWN
            rest = [f"{more} more definitions cannot be read."] if more > 0 else []
            self._pi.setup.warn("\n".join([*faults[:_FAULTS_SHOWN], *rest]))
        return files

    def _scan(self, folder: Path) -> Iterator[_File]:
        old, ours = self._parsed.get(folder, {}), folder == self._user[0] or folder.parent.name == ".pi"
        try:
            stamps = _stamps(folder)
        except PluginError as error:
            yield _File("", "", error)
            return
        self._parsed[folder] = new = {
            it: old[it]
            if it in old
            else _read(it[0], folder, needs_front_matter=not ours or it[0].parent != folder)
            for it in stamps
        }
        yield from filter(None, new.values())
