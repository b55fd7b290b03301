"""Less common ways to delete or revert, each put as the usual command that loses the same."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import replace

from piplug_guard.shell.calls import UNKNOWN, Call, Options
from piplug_guard.shell.outputs import ARCHIVE, OLD_VERSION

_DELETES_IN_PYTHON = {"shutil.rmtree": "-r", "rmtree": "-r", "os.remove": "-f", "os.unlink": "-f"}
_DELETE_IN_JAVASCRIPT = re.compile(r"""\b(rm|rmdir|unlink)Sync\(\s*(?:(['"])([^'"\\]*)\2\s*[,)])?""")


def equivalents(call: Call) -> Iterator[Call]:
    def like(*words: str, replaces: bool = False) -> Call:
        return replace(call, words=words, stdin=UNKNOWN, replaces=replaces)

    match call.program:
        case "tee" if call.stdin == OLD_VERSION:
            if not (options := Options.of(call.arguments)).has("-a", "--append"):
                yield from (like(">", it, replaces=True) for it in options.operands)
        case "patch":
            options = Options.of(call.arguments, ["-p", "-i", "-d", "-o"])
            if options.has("-R", "--reverse") and not options.has("--dry-run", "-i", "-d", "-o"):
                yield like("git", "apply", "-R")
        case "tar" if call.stdin.startswith(ARCHIVE) and re.match(
            r"-?[a-z]*x|--extract", " ".join(call.arguments)
        ):
            folders = Options.of(call.arguments, ["-C", "--directory"]).values("-C", "--directory")
            if {*folders} <= {".", "./"}:
                revision, *paths = call.stdin.removeprefix(ARCHIVE).split("\n")
                yield like("git", "checkout", revision, "--", *paths or ["."])
        case "install":
            options = Options.of(call.arguments, ["-m", "-o", "-g", "-t", "--mode"])
            if not options.has("-d", "--directory", "-b", "--backup"):
                yield like("cp", "--", *options.operands, *options.values("-t"))
        case "dd":
            given = {name: it for name, _, it in (word.partition("=") for word in call.arguments)}
            to_file = not given.get("of", "/dev/stdout").startswith("/dev/")
            if to_file and "if" in given and "notrunc" not in given.get("conv", ""):
                yield like("cp", "--", given["if"], given["of"])
        case "mv" if call.arguments[-1:] == ["/dev/null"]:
            yield like("rm", "--", *Options.of(call.arguments).operands[:-1])


def deletes_in(code: str, call: Call) -> Iterator[Call]:
    """The plain deletes in a program that stands in the command itself."""
    found: list[tuple[str, str]] = []
    if call.program.startswith("python"):
        found += _deletes_in_python(code)
    elif call.program in ("node", "bun"):
        found += (("-r", it[3] or UNKNOWN) for it in _DELETE_IN_JAVASCRIPT.finditer(code))
    return (replace(call, words=["rm", option, "--", path], stdin=UNKNOWN) for option, path in found)


def _deletes_in_python(code: str) -> Iterator[tuple[str, str]]:
    if not re.search("rmtree|remove|unlink", code):
        return
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code)
    except (SyntaxError, MemoryError):  # Python will refuse it too
        return
    for node in (it for it in ast.walk(tree) if isinstance(it, ast.Call)):
        if node.args and (option := _DELETES_IN_PYTHON.get(ast.unparse(node.func))):
            yield option, _path(node.args[0])
        elif isinstance(node.func, ast.Attribute) and node.func.attr == "unlink":
            yield "-f", _path(node.func.value)


def _path(node: ast.expr) -> str:
    match node:
        case ast.Constant(str(text)):
            return text
        case ast.Call(ast.Name("Path") | ast.Attribute(attr="Path"), [only]):
            return _path(only)
    return UNKNOWN
