"""What well-known programs print, so that `rm -rf "$(mktemp -d)"` and `find | xargs rm` can be judged."""

import posixpath
import re
from collections.abc import Sequence
from itertools import dropwhile
from pathlib import Path

from piplug_guard.shell.calls import FOUND, FRESH, LISTED, NAME, REVISION, UNKNOWN, Call, Options, is_literal
from piplug_guard.shell.find import Search

_ONE_NAME = ("basename", "date", "hostname", "id", "nproc", "seq", "uname", "uuidgen", "whoami")
# `eval "$(pyenv init -)"` only sets the shell up.
_SHELL_SETUP = re.compile(
    r"(py|rb|nod|go|j)env|asdf|brew|conda|dircolors|direnv|fnm|keychain|luarocks|(micro)?mamba|minikube|mise"
    r"|opam|pdm|pixi|poetry|ssh-agent"
)
SETUP = f"{UNKNOWN}setup"
DOWNLOAD = f"{UNKNOWN}download"
OLD_VERSION = f"{UNKNOWN}old"
"""A file as a commit has it."""
ARCHIVE = f"{UNKNOWN}archive "
"""The commit follows, and then each path on a line of its own."""
_NAMING = ("merge-base", "describe", "rev-list", "symbolic-ref")
_DOTENV = re.compile(r"(.*/)?\.env(\.\w+)*")


def output_of(call: Call) -> str:
    program, options = call.program, Options.of(call.arguments)
    operands = options.operands
    match program:
        case "echo":
            text = " ".join(dropwhile(lambda word: word in ("-n", "-e"), call.arguments))
            return UNKNOWN if "\\" in text else f"{text}\n"
        case "printf" if operands and operands[0] in ("%s\\n", "%s\\0", "%s"):
            return "\n".join(operands[1:])
        case "pwd":
            return call.cwd
        case "mktemp":
            return _temporary(call)
        case "find" if (search := Search.of(call)).only_prints:
            return "\n".join(search.stand_ins())
        case "curl" | "wget":
            return DOWNLOAD
        case "ls" if options.has("-d") and operands:
            return "\n".join(operands)
        case "ls" if {*operands} <= {".", "./"}:
            return LISTED
        case "ls":
            return "\n".join(it.replace("*", NAME) if "*" in it else NAME for it in operands)
        case "dirname" if len(operands) == 1 and UNKNOWN not in operands[0]:
            return posixpath.dirname(operands[0].rstrip("/")) or "."
        case "basename" if operands and is_literal(*operands) and not options.given:
            return posixpath.basename(operands[0].rstrip("/")).removesuffix("".join(operands[1:2]))
        case "realpath" | "readlink" if len(operands) == 1 and (program == "realpath" or options.has("-f")):
            return operands[0] if UNKNOWN in operands[0] else str(Path(call.path(operands[0])).resolve())
        case "which" | "command" if len(operands) == 1:
            return f"{UNKNOWN}/{operands[0]}"
        case "git" if call.arguments == ["rev-parse", "--show-toplevel"]:
            folders = [Path(call.cwd), *Path(call.cwd).parents]
            return next((str(it) for it in folders if (it / ".git").exists()), UNKNOWN)
        case "git" if prints_old_version(call.words):
            return OLD_VERSION
        case "git" if (
            operands[:1] == ["archive"] and operands[1:] and not options.has("--prefix", "--remote")
        ):
            return ARCHIVE + "\n".join(operands[1:])
        case "git" if operands == ["ls-files"]:
            return f"./{FOUND}"
        case "git" if _names_a_revision(options):
            return REVISION
        case "cat" | "grep" if len(operands) == 1 + (program == "grep") and _DOTENV.fullmatch(operands[-1]):
            return f"_={UNKNOWN}"
        case "tee":
            return call.stdin
        case "xargs" if not call.arguments:
            return call.stdin.replace("\n", " ")
        case "cat" | "sort" | "uniq" | "tac" if re.fullmatch(r"[+\d]*", "".join(operands)):
            return call.stdin
        case "head" | "tail" if re.fullmatch(r"[+\d]*", "".join(operands)):
            return call.stdin.replace(LISTED, NAME)
        case "grep" if len(operands) == 1 and not options.has("-o", "-r", "-R", "-e", "-f", "-l", "-n", "-c"):
            return _matching(call.stdin, options)
    if operands[:1] in (["completion"], ["completions"]):
        return SETUP
    return NAME if program in _ONE_NAME else SETUP if _SHELL_SETUP.fullmatch(program) else UNKNOWN


def prints_old_version(words: Sequence[str]) -> bool:
    return list(words[:2]) in (["git", "show"], ["git", "cat-file"]) and any(
        ":" in it and not it.startswith("-") for it in words[2:]
    )


def _names_a_revision(options: Options) -> bool:
    action, *rest = options.operands or [""]
    formats = options.values("--format", "--pretty")
    if action == "log" and formats and formats[-1].removeprefix("format:") in ("%h", "%H"):
        return not options.has("--name-only")
    return action in _NAMING or (action == "rev-parse" and bool(rest)) or options.has("--show-current")


def _matching(lines: str, options: Options) -> str:
    """The lines that grep lets through, or more of them where its pattern is not a simple one."""
    inverted, pattern = options.has("-v", "--invert-match"), options.operands[0]
    if not is_literal(lines):
        return lines if inverted else lines.replace(LISTED, NAME).replace(f"{FOUND}*", FOUND)
    choices = pattern.split("|" if options.has("-E") else r"\|")
    if {name for name, _ in options.given} - {"-v", "--invert-match", "-E", "-i"} or not all(
        re.fullmatch(r"\^?\*?([\w /@:,=-]|\\[.*]|\.\*?)*\$?", it) and it.count("*") < 3 for it in choices
    ):
        return lines
    pattern = "|".join(re.sub(r"^(\^?)\*", r"\1\\*", it) for it in choices)
    wanted = re.compile(pattern, re.IGNORECASE if options.has("-i") else 0)
    return "\n".join(line for line in lines.splitlines() if bool(wanted.search(line)) != inverted) + "\n"


def _temporary(call: Call) -> str:
    options = Options.of(call.arguments, ["-p", "--suffix"])
    template = options.operands[0] if options.operands else ""
    folders = options.values("-p", "--tmpdir")
    if template and not folders and not options.has("-t"):
        return template + FRESH
    return f"{''.join(folders[-1:]) or '/tmp'}/{template}{FRESH}"
