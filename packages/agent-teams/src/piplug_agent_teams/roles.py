"""Finding a definition by name: in the project, the user's folder, this session, or built in."""

import asyncio
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from piplug import PluginError, Session, create_file
from piplug.agents import project_trusted, refusal
from piplug_agent_teams.definitions import BUILT_IN, MAX_BYTES, Definition, Inline, parse, render

MAX_FILES = 500
_Stamp = tuple[Path, int, int]


@dataclass(frozen=True)
class _File:
    name: str
    content: Definition | PluginError


def _stamps(folder: Path) -> list[_Stamp]:
    """Its definition files, the local ones first."""
    found = []
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.casefold().endswith(".md") and not entry.name.startswith(".") and entry.is_file():
                found.append((Path(entry.path), entry.stat().st_mtime_ns, entry.stat().st_size))
            if len(found) > MAX_FILES:
                raise PluginError(f"{folder} holds more than the limit of {MAX_FILES} definitions.")
    return sorted(found, key=lambda it: (not it[0].stem.casefold().endswith(".local"), it[0]))


def _read(path: Path) -> _File:
    name = path.stem[: -len(".local")] if path.stem.casefold().endswith(".local") else path.stem
    try:
        with path.open("rb") as file:
            definition = parse(file.read(MAX_BYTES + 1), name, str(path))
    except OSError as error:
        return _File(name, PluginError(f"{path} cannot be read: {error.strerror}."))
    except PluginError as error:
        return _File(name, error)
    return _File(definition.name, definition)


def _write_new(path: Path, text: str) -> None:
    try:
        create_file(path, text.encode(errors="replace"))
    except OSError as error:
        raise PluginError(f"{path} cannot be written: {error.strerror}. Leave out persist.") from None


class Roles:
    def __init__(self, pi: Session) -> None:
        self._pi = pi
        self._project = pi.cwd / ".pi" / "agents"
        self._user = pi.setup.agent_dir / "agents"
        self._parsed: dict[Path, dict[_Stamp, _File]] = {}
        self.inline: dict[str, Definition] = {}

    async def find(self, name: str, notes: list[str], inline: Definition | None = None) -> Definition | None:
        key = name.casefold()
        for folder in self._project, self._user:
            file = next((it for it in await self._files(folder) if it.name.casefold() == key), None)
            if file is None:
                continue
            question = f"It defines the agent {name} in .pi/agents: its prompt, tools, model and commands."
            if folder == self._project and not await project_trusted(self._pi, question):
                notes.append(f"The project's definition of {name} is ignored: the project is not trusted.")
            elif isinstance(file.content, PluginError):
                raise PluginError(str(file.content))
            else:
                if inline:
                    notes.append(f"{file.content.source} defines {name}, so your definition is not used.")
                return file.content
        return inline or self.inline.get(key) or next((it for it in BUILT_IN if it.name == key), None)

    async def known(self) -> list[Definition]:
        """Those that can be used without a question."""
        folders = [self._project, self._user] if await project_trusted(self._pi) else [self._user]
        files = [file.content for folder in folders for file in await self._files(folder)]
        found: dict[str, Definition] = {}
        for definition in [*files, *self.inline.values(), *BUILT_IN]:
            if isinstance(definition, Definition):
                found.setdefault(definition.name.casefold(), definition)
        return list(found.values())

    async def keep(self, definition: Definition, inline: Inline, notes: list[str]) -> None:
        if inline.persist:
            suffix = ".md" if inline.persist_scope == "project" else ".local.md"
            path, text = self._project / f"{definition.name}{suffix}", render(definition)
            if reason := await refusal(self._pi, "write", path=str(path), content=text):
                raise PluginError(f"The definition cannot be saved, so leave out persist: {reason}")
            await asyncio.to_thread(_write_new, path, text)
            notes.append(f"The definition is saved in {path}.")
        self.inline[definition.name.casefold()] = definition

    async def _files(self, folder: Path) -> list[_File]:
        """Only a file that has changed is read again."""
        stamps, old = _stamps(folder), self._parsed.get(folder, {})
        if list(old) != stamps:
            new = await asyncio.to_thread(lambda: {it: old.get(it) or _read(it[0]) for it in stamps})
            self._parsed[folder] = old = new
            for file in new.values():
                if isinstance(file.content, PluginError):
                    self._pi.setup.warn(str(file.content))
        return list(old.values())
