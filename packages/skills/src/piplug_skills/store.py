"""The collections on disk. Each has a record, and a folder of files for the version that the record names.

Files are complete before a record names them, and a record is replaced whole, so a crash leaves the old
version or the new one.
"""

import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from piplug import PluginError, Setup
from piplug_skills import skill_files
from piplug_skills.skill_files import Skill
from piplug_skills.sources import Fetched, Source

Use = Literal["on", "pinned", "off"]
_RECORD = "collection.json"
_SECONDS_FOR_ANOTHER_PI = 60
_ORIGINAL = (
    "\nThis is a copy. Read this skill's files and run its scripts in {}: its relative paths start there.\n"
)
"""A skill may use files elsewhere in its collection, which its copy lacks."""


class Collection(BaseModel):
    version: Literal[1] = 1
    name: str
    source: Source
    commit: str
    """For a plain folder, a digest of its files."""
    added: float = Field(default_factory=time.time)
    skills: list[Skill]
    uses: dict[str, Use] = Field(default_factory=dict)
    """The user's choices. They outlast a version that lacks the skill."""
    others: Literal["on", "off"] = "on"
    """For skills with no choice of their own, such as new ones."""


@dataclass(frozen=True)
class Installed:
    name: str
    """Its own, or with its collection's in front if an earlier collection has that one."""
    skill: Skill
    collection: str
    use: Use
    root: Path

    @property
    def file(self) -> Path:
        return self.root / self.skill.file

    def read(self) -> skill_files.Document:
        try:
            return skill_files.parse(self.file.read_bytes())
        except (OSError, ValueError) as error:
            raise PluginError(
                f"{self.name} cannot be read: {error}. Run /skills update {self.collection}."
            ) from None


class Store:
    def __init__(self, setup: Setup) -> None:
        self.folder = setup.agent_dir / "skill-collections"
        self._pinned = setup.agent_dir / "skills" / "piplug-pinned"
        self._warn = setup.warn

    def records(self) -> list[Path]:
        return sorted(self.folder.glob(f"*/{_RECORD}"))

    def collections(self) -> dict[str, Collection]:
        """Oldest first."""
        found = []
        for path in self.records():
            try:
                found.append(Collection.model_validate_json(path.read_bytes()))
            except (OSError, ValidationError):
                self._warn(f"{path} cannot be read. Run /skills remove {path.parent.name}, and add it again.")
        return {it.name: it for it in sorted(found, key=lambda it: it.added)}

    def collection(self, name: str) -> Collection:
        known = self.collections()
        if not (found := known.get(name.lower())):
            raise PluginError(
                f'There is no collection called "{name}". There are: {", ".join(known) or "none"}.'
            )
        return found

    def skills(self) -> dict[str, Installed]:
        found: dict[str, Installed] = {}
        for collection in self.collections().values():
            root = self.files_of(collection)
            for skill in collection.skills:
                name = skill.name
                while name in found:
                    name = f"{collection.name}-{name}"
                use = collection.uses.get(skill.name, collection.others)
                found[name] = Installed(name, skill, collection.name, use, root)
        return found

    def files_of(self, collection: Collection) -> Path:
        return self.folder / collection.name / collection.commit[:12]

    def install(self, name: str, source: Source, fetched: Fetched, skills: list[Skill]) -> Collection:
        """Add a collection, or replace its version and keep the user's choices."""
        with self._changing():
            new = Collection(name=name, source=source, commit=fetched.version, skills=skills)
            if old := self.collections().get(name):
                new.added, new.uses, new.others = old.added, old.uses, old.others
            root, draft = self.files_of(new), self.folder / name / ".draft"
            shutil.rmtree(draft, ignore_errors=True)
            for folder in {(draft / it).parent for it in fetched.files}:
                folder.mkdir(parents=True, exist_ok=True)
            for path, file in fetched.files.items():
                (draft / path).write_bytes(file.data)
                if file.executable:
                    (draft / path).chmod(0o755)
            shutil.rmtree(root, ignore_errors=True)
            draft.rename(root)
            self._save(new)
            for earlier in root.parent.iterdir():
                if earlier != root and earlier.is_dir():
                    shutil.rmtree(earlier)
        return new

    def remove(self, name: str) -> None:
        with self._changing():
            (self.folder / name / _RECORD).unlink()
            shutil.rmtree(self.folder / name)

    def choose(self, skills: Iterable[Installed], use: Use) -> None:
        with self._changing():
            known, chosen = self.collections(), list(skills)
            for name in {it.collection for it in chosen} & known.keys():
                known[name].uses |= {it.skill.name: use for it in chosen if it.collection == name}
                self._save(known[name])

    def choose_all(self, name: str, use: Literal["on", "off"]) -> None:
        """Pinned skills stay pinned."""
        with self._changing():
            collection = self.collection(name)
            collection.uses = {key: it for key, it in collection.uses.items() if it == "pinned"}
            collection.others = use
            self._save(collection)

    def _save(self, collection: Collection) -> None:
        draft = self.folder / collection.name / f".{_RECORD}"
        draft.write_text(collection.model_dump_json(), encoding="utf-8")
        draft.replace(draft.with_name(_RECORD))

    @contextmanager
    def _changing(self) -> Iterator[None]:
        from filelock import FileLock

        try:
            with FileLock(self.folder / ".lock", timeout=_SECONDS_FOR_ANOTHER_PI):
                yield
                self._copy_pinned()
                self.folder.touch()
        except OSError as error:
            raise PluginError(f"The collections cannot be changed: {error}") from None

    def _copy_pinned(self) -> None:
        """Into Pi's own folder of skills, where Pi finds them without waiting for Python."""
        draft = self._pinned.with_name(f".{self._pinned.name}")
        shutil.rmtree(draft, ignore_errors=True)
        for it in self.skills().values():
            if it.use == "pinned" and it.file.is_file():
                copy = shutil.copytree(it.file.parent, draft / it.name)
                (copy / it.file.name).unlink()
                text = skill_files.for_pi(it.name, it.read()) + _ORIGINAL.format(it.file.parent)
                (copy / "SKILL.md").write_text(text, encoding="utf-8")
        shutil.rmtree(self._pinned, ignore_errors=True)
        if draft.exists():
            draft.rename(self._pinned)
