"""Bash's expansions: from the nodes of a word to the arguments that a program gets."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from piplug.bash import Node, parse, text_of, unescape
from piplug_guard.shell.calls import NAME, UNKNOWN, UnclearError

MAX_WORDS = 1_000

BREAK = "\ue003"
"""Where a value falls into separate arguments."""
_OPEN, _COMMA, _CLOSE = "\ue004\ue005\ue006"
_MARK = str.maketrans("{,}", _OPEN + _COMMA + _CLOSE)
_UNMARK = str.maketrans(_OPEN + _COMMA + _CLOSE, "{,}")
_BRACES = re.compile(f"{_OPEN}([^{_OPEN}{_CLOSE}{_COMMA}]*{_COMMA}[^{_OPEN}{_CLOSE}]*){_CLOSE}")
_PARAMETER = re.compile(r"\$\{?(\w+|[@*$!?#])(?:\[[@*]\])?(?:(:?[-=?]|%%?|##?)(.*))?", re.DOTALL)
_BACKTICKS = r"`((?:[^`\\]|\\.)*)`"
_IN_DOCUMENT = re.compile(rf"\\[$`\\\n]|{_BACKTICKS}|\$\(|\$(\w+)|\$\{{(\w+)\}}|\$\{{", re.DOTALL)
_NUMBERS = ("$", "!", "?", "#", "RANDOM", "BASHPID", "PPID", "UID", "SECONDS")
_EXPANSIONS = ("simple_expansion", "expansion", "command_substitution", "arithmetic_expansion")
_LONGEST_VALUE = 20_000


@dataclass(frozen=True)
class Expander:
    variables: Mapping[str, str]
    run: Callable[[Node], str]
    """Judges a substitution, and returns what it prints."""

    def words(self, node: Node) -> list[str]:
        value = self._expand(node, split=True)
        found = [word for choice in _braces(value) for word in choice.split(BREAK) if word]
        return found or ([""] if node.type in ("string", "raw_string") and "@" not in text_of(node) else [])

    def value(self, node: Node) -> str:
        """For an assignment, where nothing is split."""
        if node.type == "array":
            value = BREAK.join(word for child in node.named_children for word in self.words(child))
        else:
            value = self._expand(node, split=False).translate(_UNMARK)
        return value if len(value) <= _LONGEST_VALUE else UNKNOWN

    def document(self, text: str) -> str:
        """A here-document's text. The grammar misses some of its substitutions, so they are found here."""
        pieces, position = [], 0
        while found := _IN_DOCUMENT.search(text, position):
            pieces.append(text[position : found.start()])
            position = found.end()
            if found[0] == "$(":
                node, position = _substitution(text, found.start())
                pieces.append(self.run(node))
            elif found[1] is not None:
                pieces.append(self._backticks(found[0]))
            elif name := found[2] or found[3]:
                pieces.append(self._variable(name))
            else:
                pieces.append(UNKNOWN if found[0] == "${" else found[0][1:].strip("\n"))
        return "".join([*pieces, text[position:]])

    def _expand(self, node: Node, *, split: bool, first: bool = True) -> str:
        text = text_of(node)
        match node.type:
            case "word" | "number" | "$" | "==" | "=~" | "regex" | "variable_name":
                home, text = self._tilde(text) if first and text.startswith("~") else ("", text)
                return home + unescape(text.translate(_MARK))
            case "raw_string":
                return text[1:-1]
            case "ansi_c_string":
                return text[2:-1].encode("latin-1", "backslashreplace").decode("unicode_escape", "replace")
            case "string":
                return "".join(self._quoted(node))
            case "command_name" | "concatenation" | "translated_string":
                parts = node.named_children if node.type == "translated_string" else node.children
                return "".join(self._expand(it, split=split, first=first and it == parts[0]) for it in parts)
            case "brace_expression":
                return NAME
        value = self._substitute(node)
        return re.sub(r"\s+", BREAK, value) if split else value

    def _tilde(self, text: str) -> tuple[str, str]:
        user, slash, rest = text[1:].partition("/")
        variable = {"": "HOME", "+": "PWD", "-": "OLDPWD"}.get(user)
        try:
            return self._variable(variable) if variable else str(Path(f"~{user}").expanduser()), slash + rest
        except RuntimeError:
            return "", text

    def _quoted(self, node: Node) -> Iterator[str]:
        source, position = node.text or b"", 1
        for child in node.children:
            if child.type in _EXPANSIONS:
                # The grammar counts the blanks before an expansion as part of it.
                start = child.end_byte - node.start_byte - len((child.text or b"").lstrip())
                yield unescape(source[position:start].decode(errors="replace"), quoted=True)
                yield self._substitute(child)
                position = child.end_byte - node.start_byte
        yield unescape(source[position:-1].decode(errors="replace"), quoted=True)

    def _substitute(self, node: Node) -> str:
        text = text_of(node).lstrip()
        if node.type == "command_substitution":
            return self._backticks(text) if text.startswith("`") else self.run(node).rstrip("\n")
        if node.type == "process_substitution":
            self.run(node)
            return f"/dev/fd/{NAME}"
        inner = [self._expand(child, split=False) for child in node.named_children]
        if node.type == "arithmetic_expansion":
            return NAME
        if node.type not in _EXPANSIONS or not (found := _PARAMETER.fullmatch(text.removesuffix("}"))):
            return UNKNOWN
        name, operator, operand = found.groups()
        value = self._variable(name)
        if operator in (":-", ":=", "-", "="):
            is_set = name in self.variables and (value or ":" not in operator)
            return value if is_set else "".join(inner[1:])
        if operator and operator[0] in "%#":
            if re.fullmatch(r"[\w./-]+", operand):
                return value.removesuffix(operand) if operator[0] == "%" else value.removeprefix(operand)
            return UNKNOWN
        return value

    def _variable(self, name: str) -> str:
        """One that is not set may yet come from a file that the shell has read."""
        return NAME if name in _NUMBERS else self.variables.get("@" if name == "*" else name, UNKNOWN)

    def _backticks(self, text: str) -> str:
        """The grammar takes two of them in a row for one."""
        scripts = [re.sub(r"\\([$`\\])", r"\1", it) for it in re.findall(_BACKTICKS, text, re.DOTALL)]
        return " ".join(self.run(parse(script)).rstrip("\n") for script in scripts)


def _substitution(text: str, start: int) -> tuple[Node, int]:
    """The `$(…)` that begins at `start`, and where it ends."""
    end = start
    for _ in range(50):
        if not (end := text.find(")", end) + 1):
            break
        if not (root := parse(f"_={text[start:end]}")).has_error:
            return root.children[0].children[-1], end
    raise UnclearError("a `$(` in its here-document does not parse; quote the delimiter if that is text")


def _braces(word: str) -> list[str]:
    done, waiting = [], [word]
    while waiting:
        word = waiting.pop()
        if found := _BRACES.search(word):
            waiting += [word[: found.start()] + it + word[found.end() :] for it in found[1].split(_COMMA)][
                ::-1
            ]
        else:
            done.append(word.translate(_UNMARK))
        if len(done) + len(waiting) > MAX_WORDS:
            raise UnclearError(f"its braces make more than {MAX_WORDS:,} words")
    return done
