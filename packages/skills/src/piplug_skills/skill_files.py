"""SKILL.md: finding the skills of a collection, and reading each."""

import json
import posixpath
import re
import unicodedata
from dataclasses import dataclass

from pydantic import BaseModel

from piplug import one_line
from piplug.front_matter import decoded, split
from piplug_skills.sources import Fetched, below, digest, is_skill_file

MAX_BYTES = 1_000_000
_MAX_NAME = 64
_MAX_DESCRIPTION = 1_024


class Skill(BaseModel, frozen=True):
    name: str
    description: str
    file: str
    """From the top of its collection."""
    digest: str
    """Of every file in its folder."""
    user_only: bool = False


@dataclass(frozen=True)
class Document:
    name: str
    description: str
    user_only: bool
    body: str


def slug(text: str) -> str:
    """Words joined by hyphens, which is safe as a file's name, in a command and in markup."""
    return "-".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", text).lower()))[:_MAX_NAME].strip("-")


def parse(data: bytes) -> Document:
    """A fault is a `ValueError`."""
    if len(data) > MAX_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_BYTES:,} bytes")
    try:
        entries, body = split(decoded(data))
    except UnicodeDecodeError:
        raise ValueError("it is not Unicode text. Save it as UTF-8") from None
    keys = {slug(it.key): _text(it.value) for it in entries or ()}
    if not keys.get("description"):
        raise ValueError("it has no `description:` between two `---` lines at its top")
    user_only = keys.get("disable-model-invocation", "").lower() in ("true", "yes", "on", "1")
    return Document(slug(keys.get("name", "")), keys["description"][:_MAX_DESCRIPTION], user_only, body)


def _text(value: object) -> str:
    """`description: [beta]` is a list to YAML."""
    if isinstance(value, dict):
        value = [f"{key}: {_text(it)}" for key, it in value.items()]
    text = " ".join(it for it in value if isinstance(it, str)) if isinstance(value, list) else str(value)
    return one_line(text).encode(errors="replace").decode()


def for_pi(name: str, document: Document) -> str:
    """In the strict YAML that Pi needs."""
    keys = {"name": name, "description": document.description, "disable-model-invocation": document.user_only}
    lines = "".join(f"{key}: {json.dumps(it, ensure_ascii=False)}\n" for key, it in keys.items())
    return f"---\n{lines}---\n\n{document.body}\n"


def find_skills(fetched: Fetched, collection: str) -> list[Skill]:
    """Adds to `fetched.problems`. Of two with one name, the one in a hidden or deeper folder gives way."""
    paths, skills = sorted(fetched.files), dict[str, Skill]()
    for path in sorted(filter(is_skill_file, paths), key=lambda it: ("/." in f"/{it}", it.count("/"))):
        folder = posixpath.dirname(path)
        try:
            document = parse(fetched.files[path].data)
        except ValueError as error:
            fetched.problems.append(f"{path}: {error}")
            continue
        name = document.name or slug(posixpath.basename(folder)) or collection
        if name not in skills:
            skills[name] = Skill(
                name=name,
                description=document.description,
                file=path,
                digest=digest(fetched.files, below(folder, paths))[:16],
                user_only=document.user_only,
            )
        elif fetched.files[path] != fetched.files[skills[name].file]:
            fetched.problems.append(f"{path}: {skills[name].file} is also called {name}")
    return sorted(skills.values(), key=lambda it: it.name)
