"""Reading Claude Code's memory folder: a file for each topic, and `MEMORY.md`, which lists them."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from piplug import PluginError, one_line, plain
from piplug.front_matter import Entry, decoded
from piplug.projects import project_root
from piplug_memory.memories import Memory, split_header
from piplug_memory.store import MAX_FILE_SIZE, refuse_secrets

_LINK = re.compile(r"\[[^\]]*\]\((?:\./)?([^)]+\.md)\)")


@dataclass
class Imported:
    memories: list[Memory] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """Each names a file, and why it or a part of it was left out."""


def folder_for(cwd: Path) -> Path:
    """Claude Code names it after the repository's path, with a dash for each sign."""
    projects = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / "projects"
    folders = [projects / re.sub(r"[^A-Za-z0-9]", "-", str(it)) / "memory" for it in (project_root(cwd), cwd)]
    return next((it for it in folders if it.is_dir()), folders[0])


def read_folder(folder: Path) -> Imported:
    files = sorted(it for it in folder.glob("*.[mM][dD]") if it.is_file())
    if not files:
        raise PluginError(f"There are no memories in {folder}. Name their folder: /memory import <folder>")
    found, names = Imported(), {it.name for it in files}
    for file in files:
        try:
            status = file.stat()
            if status.st_size > MAX_FILE_SIZE - 1_000:
                raise PluginError(f"it is over {MAX_FILE_SIZE // 1000 - 1} KB")
            fields, body = split_header(decoded(file.read_bytes()))
        except (PluginError, OSError, UnicodeDecodeError) as error:
            found.skipped.append(f"{file.name}: {error}")
            continue
        is_list = file.name.casefold() == "memory.md"
        for text in filter(None, _facts(body, names) if is_list else [_topic(fields, body)]):
            memory = Memory(
                plain(text), source="imported", file="" if is_list else file.name, time=status.st_mtime
            )
            try:
                refuse_secrets(memory)
                found.memories.append(memory)
            except PluginError:
                found.skipped.append(f"{file.name}: it has something that looks like a secret")
    return found


def _topic(fields: list[Entry], body: str) -> str:
    """The description leads, since the index shows only the start."""
    description = one_line(next((str(it.value) for it in fields if it.key == "description"), ""))
    return body if description in body else f"{description}\n\n{body}".strip()


def _facts(body: str, files: set[str]) -> Iterator[str]:
    """Each item or paragraph under its heading, except those that only point to a topic's file."""
    heading = ""
    for block in re.findall(
        r"(?m)^#+ .*|^(?=.*\S)(?:```(?s:.*?)```|.)+(?:\n(?![-*+] |\d+\. |#+ |\s*$)(?:```(?s:.*?)```|.)+)*",
        body,
    ):
        if re.match(r"#+ ", block):
            heading = block.lstrip("# ").strip() if block.startswith("##") else ""
        elif not files & set(_LINK.findall(block)):
            text = re.sub(r"^\s*(?:[-*+]|\d+\.) ", "", block).strip()
            yield f"{heading}: {text}" if heading else text
