"""Programs that run other programs: `sudo`, `env`, `xargs`, `find -exec`, `sh -c` and the like."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from piplug_guard.shell.calls import FOUND, UNKNOWN, Call, Options
from piplug_guard.shell.equivalents import deletes_in, equivalents
from piplug_guard.shell.find import Search
from piplug_guard.shell.git import Command
from piplug_guard.shell.listings import Listings
from piplug_guard.shell.outputs import DOWNLOAD, OLD_VERSION, SETUP

SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "ash", "fish")
_INTERPRETERS = re.compile(r"python[\d.]*|node|bun|deno|ruby|perl|php|pwsh")
_PIPE = "/dev/fd/"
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


def run_by(call: Call, listings: Listings | None, piped: str) -> Iterator[Call | Script]:
    """`piped` is what the latest `<(…)` prints."""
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
        yield from _shell(call, piped)
    elif _INTERPRETERS.fullmatch(program):
        yield from _inline(call, piped)
    elif program in ("su", "runuser", "script"):
        yield from map(Script, Options.of(call.arguments, ["-c", "--command"]).values("-c", "--command"))
    elif program == "watch":
        yield Script(" ".join(Options.of(call.arguments, ["-n", "--interval"], leading=True).operands))
    elif program in ("xargs", "parallel"):
        yield from _each_input(call)
    elif program == "find":
        yield from _each_found(call, listings)
    elif program in ("fd", "fdfind"):
        yield from _each_match(call)
    elif program == "git":
        yield from Command.of(call).runs()
    else:
        yield from equivalents(call)


def script_of(text: str) -> str:
    return "" if text == SETUP else text.replace(DOWNLOAD, UNKNOWN).replace(OLD_VERSION, UNKNOWN)


def script_in(file: str, call: Call, piped: str) -> str | None:
    """The text of a script file that is really a pipe."""
    if file in ("-", "/dev/stdin", f"{_PIPE}0"):
        return call.stdin
    return piped if file.startswith(_PIPE) else None


def _inline(call: Call, piped: str) -> Iterator[Call | Script]:
    """Other languages are searched only for plain deletes. One straight from a server is worth a question."""
    options = Options.of(call.arguments, ["-c", "-e", "-m", "-p", "-r", "--eval"], leading=True)
    given = options.values("-c", "-e", "-m", "-p", "-r", "--eval")
    for code in given or [script_in("".join(options.operands[:1]) or "-", call, piped) or ""]:
        yield from [Script(UNKNOWN)] if code == DOWNLOAD else deletes_in(code, call)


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
        cwd = call.path(*options.values(*_CHDIR.get(name, ())))
        if name == "sudo" and options.has("-i", "--login"):
            cwd = UNKNOWN
        if command := words[len(settings) :]:
            yield replace(call, words=command, cwd=cwd, variables=variables)
        elif name == "sudo" and options.has("-i", "-s", "--login", "--shell"):
            yield Script(call.stdin)


def _shell(call: Call, piped: str) -> Iterator[Script]:
    words = [re.sub(r"^\+(?=[a-zA-Z]+$)", "-", word) for word in call.arguments]
    options = Options.of(words, ["-o", "-O", "--rcfile", "--init-file"], leading=True)
    operands = options.operands
    if options.has("-c"):
        yield Script("".join(operands[:1]), operands[1:])
    elif options.has("-n", "--version", "--help"):
        return
    elif options.has("-s") or not operands:
        yield Script(call.stdin, [call.program, *operands])
    elif (text := script_in(operands[0], call, piped)) is not None:
        yield Script(text, operands)


def _each_input(call: Call) -> Iterator[Call | Script]:
    options = Options.of(call.arguments, _XARGS.split(), leading=True)
    words = list(takewhile(lambda word: word != ":::", options.operands))
    text = UNKNOWN if options.has("-a", "--arg-file") else call.stdin
    marks = options.values("-I", "-J", "-i", "--replace")
    by_line = marks or options.has("-0", "--null", "-d", "--delimiter") or call.program == "parallel"
    items = options.operands[len(words) + 1 :] or (text.splitlines() if by_line else text.split())
    if call.program == "parallel":
        line = " ".join(words)
        line = line if "{}" in line else f"{line} {{}}"
        yield from (Script(line.replace("{}", shlex.quote(it) if words else it)) for it in items)
    elif marks and items and words[:1] == ["rm"] and words[-1] == (marks[-1] or "{}"):
        yield replace(call, words=[*words[:-1], *filter(None, items)], stdin="")
    elif words and marks:
        for item in filter(None, items or [UNKNOWN]):
            yield replace(call, words=[it.replace(marks[-1] or "{}", item) for it in words], stdin="")
    elif words:
        yield replace(call, words=[*words, *items], stdin="")


def _each_found(call: Call, listings: Listings | None) -> Iterator[Call]:
    search = Search.of(call)
    for place, (action, *words) in search.commands():
        paths = listings.found(search, place) if listings else search.stand_ins()
        if action.endswith("dir"):
            for path in paths:
                folder, _, name = path.rstrip("/").rpartition("/")
                inside = [it.replace("{}", f"./{name}") for it in words]
                yield replace(call, words=inside, cwd=call.path(folder))
        elif words[0] == "rm" and words[-1] == "{}" and paths:
            yield replace(call, words=[*words[:-1], *paths])
        else:
            yield from (replace(call, words=[it.replace("{}", path) for it in words]) for path in paths)


def _each_match(call: Call) -> Iterator[Call]:
    search = list(takewhile(lambda it: it not in _FD_RUNS, call.arguments))
    if words := list(takewhile(lambda it: it != ";", call.arguments[len(search) + 1 :])):
        words += [] if any("{" in it for it in words) else ["{}"]
        options = Options.of(search, _FD.split())
        endings = [f".{it.lstrip('.')}" for it in options.values("-e", "--extension")] or [""]
        for path in (f"{root}/{FOUND}{end}" for root in options.operands[1:] or ["."] for end in endings):
            yield replace(call, words=[it.replace("{}", path) for it in words])
