"""Bash source as a tree-sitter syntax tree. Import this on first use: it loads the grammar."""

import re
from collections.abc import Iterator
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

__all__ = ["Node", "parse", "text_of", "unescape"]

_BASH = Language(tree_sitter_bash.language())
_MISREAD = re.compile(rb"[\n'\"`})]\\|\S\\\n\S")
_LEADING_ESCAPES = re.compile(rb"(\n*)((?:\\[ -~])+)")
_QUOTED = rb"""'[^'\n]*'|"(?:[^"`$\\\n]|\\.|\$(?![(\\]))*+\""""
_DOCUMENT_LINE = re.compile(
    rb"""(?<!\d)<<(?P<tabs>-?)[ \t]*(?P<quote>['"]?)(?P<name>\w+)(?P=quote)(?=[ \t;\n])
    (?P<own>(?:>&|[^'"`()\\\#;<|&\n]|%s)*+)
    (?:(?:\||&&)(?:[^'"`()\\\#;<\n]|%s)*+)?
    (?:(?P<rest>;(?!;)(?:[^'"`(\\\n]|%s)*+)|(?<=[ \t])\#.*)?\n"""
    % ((_QUOTED,) * 3),
    re.VERBOSE,
)
_MAX_MOVES = 20


def parse(script: str) -> Node:
    """The root of the tree. If `has_error` is set, bash may read the script differently."""
    source = script.encode(errors="replace")
    root = Parser(_BASH).parse(source).root_node
    for _ in range(_MAX_MOVES):
        if not (moved := _rearranged(root, source)):
            break
        source, root = moved, Parser(_BASH).parse(moved).root_node
    if _MISREAD.search(source) and (repairs := list(_repairs(root, source))):
        mended = bytearray(source)
        for start, end, text in sorted(repairs, reverse=True):
            mended[start:end] = text
        return Parser(_BASH).parse(bytes(mended)).root_node
    return root


def text_of(node: Node) -> str:
    """The source of a node, as `parse` read it."""
    return (node.text or b"").decode(errors="replace")


def unescape(text: str, *, quoted: bool = False) -> str:
    """What bash makes of the backslashes in a bare word or, if `quoted`, between double quotes."""
    escape = r'\\(?:\n|([$`"\\]))' if quoted else r"\\(?:\n|(.))"
    return re.sub(escape, r"\1", text) if "\\" in text else text


def _rearranged(root: Node, source: bytes) -> bytes | None:
    """The same script, with one more here-document in a form that the grammar reads as bash does.

    It fails on `cat <<E 2>&1 | wc` and `cat <<E; ls`, and takes a line such as `  Error` for the end.
    """
    position = 0
    while found := _DOCUMENT_LINE.search(source, position):
        start, (own, after_own) = found.start(), found.span("own")
        operator = root.descendant_for_byte_range(start, position := start + 2)
        if not operator or operator.type not in ("<<", "<<-"):
            continue
        if root.has_error and found["own"].strip():
            return b"%s%s %s %s" % (source[:start], found["own"], source[start:own], source[after_own:])
        closing = re.compile(rb"(?m)^%s%s$" % (rb"\t*" if found["tabs"] else b"", found["name"]))
        end = closing.search(source, found.end())
        # Unless the delimiter is quoted, a backslash can join it to the line before.
        if not end or (not found["quote"] and source.endswith(b"\\\n", 0, end.start())):
            return None
        position = end.end()
        if re.compile(rb"(?m)^[ \t]*%s" % found["name"]).search(source, found.end(), end.start()):
            named = source[: found.end("name")], source[found.end("name") : position], source[position:]
            return (b"_%d_" % position).join(named)
        if found["rest"]:
            line, document = source[: found.start("rest")], source[found.end("rest") : position]
            return b"%s%s\n%s%s" % (line, document, found["rest"][1:], source[position:])
    return None


def _repairs(root: Node, source: bytes) -> Iterator[tuple[int, int, bytes]]:
    """The grammar splits a word at some backslashes, and joins a line that starts with one to the last."""
    leaves, waiting = [], [root]
    while waiting:
        node = waiting.pop()
        waiting += reversed(node.children)
        if not node.child_count:
            leaves.append(node)
    for left, right in pairwise(leaves):
        if source[left.end_byte : right.start_byte] == b"\\\n":
            yield left.end_byte, right.start_byte, b""
        found = _LEADING_ESCAPES.match(right.text or b"") if right.type == "word" else None
        if found and (found[1] or (left.end_byte == right.start_byte and left.type != "`")):
            quoted = b"'%s'" % found[2][1::2].replace(b"'", b"'\"'\"'")
            yield right.start_byte + found.start(2), right.start_byte + found.end(), quoted
