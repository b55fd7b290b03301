"""Programs that run other programs: `sudo`, `env`, `xargs`, `find -exec`, `sh -c` and the like."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from piplug_guard.calls import FOUND, UNKNOWN, Call, Options
from piplug_guard.git import Command
from piplug_guard.outputs import SETUP, found_by

SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "ash", "fish")
# Each with its options that take a value, and the number of operands before the command.
_PREFIXES = {
    "builtin": ("", 0),
    "bunx": ("-p --package", 0),
    "busybox": ("", 0),
    "caffeinate": ("-t -w", 0),
    "chrt": ("", 1),
    "command": ("", 0),
    "coproc": ("", 0),
    "doas": ("-u -C", 0),
    "env": ("-u -C -S --unset --chdir --split-string", 0),
    "exec": ("-a", 0),
    "flock": ("-w -E --timeout", 1),
    "ionice": ("-c -n --class --classdata", 0),
    "nice": ("-n --adjustment", 0),
    "nohup": ("", 0),
    "npx": ("-p --package", 0),
    "pkexec": ("--user", 0),
    "setsid": ("", 0),
    "stdbuf": ("-i -o -e", 0),
    "strace": ("-e -o -p -s", 0),
    "sudo": ("-u -g -h -p -C -D -R -T -U -r -t --user --group --host --prompt --chdir", 0),
    "taskset": ("", 1),
    "time": ("-f -o --format --output", 0),
    "timeout": ("-s -k --signal --kill-after", 1),
    "unshare": ("-S -G --setuid --setgid --map-user --map-group", 0),
    "uvx": ("-p --python --from --with", 0),
    "xvfb-run": ("-e -f -n -p -s -w", 0),
    "bundle exec": ("", 0),
    "conda run": ("-n -p --name --prefix", 0),
    "direnv exec": ("", 1),
    "npm exec": ("-p --package", 0),
    "pdm run": ("", 0),
    "pipenv run": ("", 0),
    "pixi run": ("-e --environment", 0),
    "pnpm dlx": ("--package", 0),
    "pnpm exec": ("", 0),
    "poetry run": ("", 0),
    "yarn dlx": ("-p --package", 0),
    "yarn exec": ("", 0),
    "uv run": ("-p --python --with --project --package --group --extra --env-file --directory", 0),
}
_PACKAGE_RUNNERS = ("bunx", "npx", "uvx", "npm exec", "pnpm dlx", "yarn dlx")
_CHDIR = {"env": ("-C", "--chdir"), "sudo": ("-D", "--chdir"), "uv run": ("--directory",)}
_XARGS = "-a -d -E -I -J -L -n -P -s -j --arg-file --delimiter --max-args --max-procs --jobs"
_FD = "-t -e -E -d -S -j --type --extension --exclude --max-depth --size --changed-before --changed-within"
_FD_RUNS = ("-x", "-X", "--exec", "--exec-batch")


@dataclass(frozen=True)
class Script:
    text: str
    arguments: Sequence[str] = ()
    """From `$0` on."""


def run_by(call: Call) -> Iterator[Call | Script]:
    program = call.program
    if (pair := " ".join([program, *call.arguments[:1]])) in _PREFIXES:
        yield from _prefixed(call, pair, call.arguments[1:])
    elif program in _PREFIXES:
        yield from _prefixed(call, program, call.arguments)
    elif program in ("pnpm", "yarn") and call.arguments[:1] == ["rimraf"]:
        yield replace(call, words=call.arguments)
    elif (program == "runuser" or pair in ("mise exec", "mise x")) and "--" in call.arguments[:-1]:
        yield replace(call, words=call.arguments[call.arguments.index("--") + 1 :])
    elif program in SHELLS:
        yield from _shell(call)
    elif program in ("su", "runuser", "script"):
        yield from map(Script, Options.of(call.arguments, ["-c", "--command"]).values("-c", "--command"))
    elif program == "watch":
        yield Script(" ".join(Options.of(call.arguments, ["-n", "--interval"], leading=True).operands))
    elif program in ("xargs", "parallel"):
        yield from _each_input(call)
    elif program == "find":
        yield from _each_found(call)
    elif program in ("fd", "fdfind"):
        yield from _each_match(call)
    elif program == "git":
        yield from Command.of(call).runs()


def script_of(text: str) -> str:
    return "" if text == SETUP else text


def _prefixed(call: Call, name: str, arguments: Sequence[str]) -> Iterator[Call | Script]:
    valued, skipped = _PREFIXES[name]
    options = Options.of(arguments, valued.split(), leading=True)
    words = list(options.operands[skipped:])
    if name == "command" and options.has("-v", "-V"):
        return
    if name in _PACKAGE_RUNNERS:  # as in `rimraf@5` or `black[jupyter]==25.1`
        words[:1] = [re.sub(r"^([\w.-]+)[@\[=<>~].*", r"\1", it) for it in words[:1]]
    if name == "flock" and words[:1] == ["-c"]:
        yield Script(" ".join(words[1:]))
    elif name == "env" and (split := options.values("-S", "--split-string")):
        yield Script(" ".join(["env", *split, shlex.join(words)]))
    else:
        settings = list(takewhile(re.compile(r"\w+=|-$").match, words))
        variables = {**call.variables, **dict(it.split("=", 1) for it in settings if it != "-")}
        cwd = str(Path(call.cwd, *options.values(*_CHDIR.get(name, ()))))
        if name == "sudo" and options.has("-i", "--login"):
            cwd = UNKNOWN
        if command := words[len(settings) :]:
            yield Call(command, cwd, variables, call.stdin)
        elif name == "sudo" and options.has("-i", "-s", "--login", "--shell"):
            yield Script(call.stdin)


def _shell(call: Call) -> Iterator[Script]:
    words = [re.sub(r"^\+(?=[a-zA-Z]+$)", "-", word) for word in call.arguments]
    options = Options.of(words, ["-o", "-O", "--rcfile", "--init-file"], leading=True)
    operands = options.operands
    if options.has("-c"):
        yield Script("".join(operands[:1]), operands[1:])
    elif options.has("-n", "--version", "--help"):
        return
    elif options.has("-s") or not operands or operands[0] in ("-", "/dev/stdin"):
        yield Script(call.stdin, [call.program, *operands])
    elif operands[0].startswith("/dev/fd/"):
        yield Script(UNKNOWN)


def _each_input(call: Call) -> Iterator[Call | Script]:
    options = Options.of(call.arguments, _XARGS.split(), leading=True)
    words = list(takewhile(lambda word: word != ":::", options.operands))
    text = UNKNOWN if options.has("-a", "--arg-file") else call.stdin
    marks = options.values("-I", "-J", "-i", "--replace")
    items = options.operands[len(words) + 1 :] or (text.splitlines() if marks else text.split())
    if call.program == "parallel":
        line = " ".join(words)
        line = line if "{}" in line else f"{line} {{}}"
        yield from (Script(line.replace("{}", shlex.quote(it) if words else it)) for it in items)
    elif words and marks:
        for item in items or [UNKNOWN]:
            yield replace(call, words=[it.replace(marks[-1] or "{}", item) for it in words], stdin="")
    elif words:
        yield replace(call, words=[*words, *items], stdin="")


def _each_found(call: Call) -> Iterator[Call]:
    rest = iter(call.arguments)
    for word in rest:
        if word in ("-exec", "-execdir", "-ok", "-okdir"):
            words = list(takewhile(lambda it: it not in (";", "+"), rest))
            for path in found_by(call) if words else ():
                if word.endswith("dir"):
                    yield replace(call, words=words, cwd=str(Path(call.cwd, path.removesuffix("*"))))
                else:
                    yield replace(call, words=[it.replace("{}", path) for it in words])


def _each_match(call: Call) -> Iterator[Call]:
    search = list(takewhile(lambda it: it not in _FD_RUNS, call.arguments))
    if words := list(takewhile(lambda it: it != ";", call.arguments[len(search) + 1 :])):
        words += [] if any("{" in it for it in words) else ["{}"]
        for root in Options.of(search, _FD.split()).operands[1:] or ["."]:
            yield replace(call, words=[it.replace("{}", f"{root}/{FOUND}") for it in words])
