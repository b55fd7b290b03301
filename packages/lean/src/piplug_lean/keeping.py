"""The calls that are never left out: instructions, skills, plans, answers and workers' reports."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from pydantic.alias_generators import to_snake

from piplug.messages import CallPart
from piplug_lean.settings import LeanSettings

# By the words in a tool's name, so that other extensions' tools of these kinds are kept too.
_TOOL_WORDS = re.compile(
    r"(?:^|[\W_])(?:(?:sub)?agent|work|worker|delegate|task|skill|plan|todo(?:write|read)?|goal|ask|question"
    r"|questionnaire|interview|memory|instruction)s?(?:$|[\W_])"
)
_FILES = re.compile(
    r"(?:^|/)(?:(?:skill|agents|agents\.override|claude|claude\.local|gemini|system|append_system)\.md"
    r"|(?:[^/]*[-_.])?(?:plan|instructions)(?:[-_.][^/]*)?\.md|\.cursorrules"
    r"|(?:skills|plans|rules)/.*\.mdc?)$"
)
_WORDS = re.compile(r"[^\s'\"<>|;&()=]+")


def path_of(call: CallPart) -> str | None:
    path = call.arguments.get("path")
    return path if call.name in ("read", "edit", "write") and isinstance(path, str) and path else None


def command_of(call: CallPart) -> str | None:
    command = call.arguments.get("command")
    return command if isinstance(command, str) else None


def words_of(command: str) -> list[str]:
    """Those of its first line, which leaves out a here-document."""
    return _WORDS.findall(command.strip().partition("\n")[0])


@dataclass(frozen=True)
class Keeping:
    settings: LeanSettings

    def tool(self, name: str) -> bool:
        named = any(fnmatchcase(name.casefold(), it.casefold()) for it in self.settings.keep_tools)
        return named or bool(_TOOL_WORDS.search(to_snake(name)))

    def file(self, path: str) -> bool:
        path = path.replace("\\", "/").casefold()
        patterns = (it.casefold().removeprefix("./") for it in self.settings.keep_files)
        return bool(_FILES.search(path)) or any(
            fnmatchcase(f"/{path}", f"*/{it.lstrip('/')}") for it in patterns
        )

    def call(self, call: CallPart) -> bool:
        if path := path_of(call):
            return self.tool(call.name) or self.file(path)
        words = words_of(command_of(call) or "")
        return self.tool(call.name) or ("cat" in words and any(map(self.file, words)))
