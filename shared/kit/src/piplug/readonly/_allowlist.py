"""The fallback where no kernel mechanism works: plain commands, judged on a bash parse."""

import re
import shlex
from collections.abc import Iterator

from piplug._base.errors import PluginError
from piplug.bash import Node, parse, text_of, unescape
from piplug.readonly._programs import Word, checked_words

MAX_CHARACTERS = 4_000
MAX_DEPTH = 50

_GROUPS = ("program", "list", "pipeline", "subshell", "negated_command", "redirected_statement")
_OPERATORS = ("&&", "||", "|", ";", "(", ")", "!")
_BARE = re.compile(r"(?:[\w@%+=:,./^~*?-]|\\[^\n])+")
_REDIRECT = re.compile(r"(?:[12&]?>>? */dev/null|[12]?>&[12]|< *(?!/dev/)[\w./-]+)")


def checked(command: str) -> str:
    """`command` written out again from its parse, so that bash runs just what was judged here."""
    try:
        if len(command) > MAX_CHARACTERS:
            raise PluginError(f"it is longer than {MAX_CHARACTERS:,} characters")
        root = parse(command)
        if root.has_error:
            raise PluginError("it does not parse")
        return _statement(root, 0)
    except PluginError as error:
        raise PluginError(
            f"The command was not run: {error}. With no sandbox here, only programs known to read (such as "
            "cat, grep, find and git log) may run, with literal arguments, joined by | && || or ;."
        ) from None


def _statement(node: Node, depth: int) -> str:
    if depth > MAX_DEPTH:
        raise PluginError(f"it is chained or nested more than {MAX_DEPTH} deep")
    if node.type == "command":
        return " ".join(checked_words([_word(child) for child in node.children]))
    if node.type == "file_redirect" and _REDIRECT.fullmatch(text_of(node)):
        return text_of(node)
    if node.type in _GROUPS:
        return " ".join(_parts(node, depth))
    raise _unknown(node)


def _parts(group: Node, depth: int) -> Iterator[str]:
    after_statement = False
    for child in group.children:
        if child.type in _OPERATORS:
            yield child.type
            after_statement = False
        elif child.type != "comment":
            if after_statement and child.type != "file_redirect":
                yield ";"  # the parse has no node for a new line
            yield _statement(child, depth + 1)
            after_statement = True


def _word(node: Node) -> Word:
    text = text_of(node)
    if node.type in ("command_name", "concatenation"):
        parts = [_word(child) for child in node.children]
        value = "".join(part.value for part in parts)
        if not any(part.expands for part in parts):
            return Word.literal(value)
        return Word(value, "".join(part.source for part in parts), expands=True)
    if node.type == "raw_string":
        return Word.literal(text[1:-1])
    if node.type == "string" and re.fullmatch(r'"(?:[^"\\$`]|\\[^\n]|\$(?="))*"', text):
        return Word.literal(unescape(text[1:-1], quoted=True))
    if node.type in ("word", "number") and _BARE.fullmatch(text):
        if "\\" not in text and re.search(r"^~|[*?]", text):
            return Word(text, text, expands=True)
        if not re.search(r"^~|[*?]", re.sub(r"\\.", "_", text)):
            return Word.literal(unescape(text))
    raise _unknown(node)


def _unknown(node: Node) -> PluginError:
    return PluginError(f"{shlex.quote(text_of(node)[:60])} is more than plain words")
