"""The `bash` call that stands for text sent to a job, so that the gates can judge it."""

import re
import shlex
from collections.abc import Iterable, Iterator

from piplug import PluginError
from piplug.agents import ShellPermit
from piplug.bash import Node, parse, text_of
from piplug_jobs.supervisor.protocol import Reader, Spec
from piplug_jobs.supervisor.tree import SHELLS

# A shell may be on its way, or on another machine, where no look at the job's processes finds it.
_SHELL = re.compile(
    rf"(?<![\w.-])(?:(?:{'|'.join(SHELLS)})|\$\{{?(?:SHELL|BASH|0)\}}?\"?)(?![\w./-])"
    r"(?![ \t]+(?:-[a-z]*c\b|[\w./~-]+\.(?:ba|z)?sh\b))"
    r"|(?<![\w./-])(?:ssh|mosh|telnet|su|tmux|screen|nix-shell|nsenter|chroot|eval|adb)(?![\w./-])"
    r"|\bsudo\s+-\w*[is]\b|\b(?:docker|podman|kubectl)\b.*\b(?:run|exec|attach|debug)\b|/dev/stdin"
)
_STOPPING_KEYS = re.compile(r"[\x03\x04]+")
_EDITING_KEYS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
_HISTORY = re.compile(r"(?m)^\^|(?<![\\$\[{])![^\s=(\"]")
_DEFINITIONS = ("variable_assignment", "variable_assignments", "declaration_command", "function_definition")


def only_stops(keys: str) -> bool:
    """Ctrl+C and Ctrl+D start nothing, so like `stop` they need no gate."""
    return bool(_STOPPING_KEYS.fullmatch(keys))


def is_shell(spec: Spec, reader: Reader) -> bool:
    return reader.has_shell or bool(_SHELL.search(spec.command))


def as_command(keys: str, spec: Spec, reader: Reader, cwd: str) -> str:
    """For a shell, the text after what gives it its meaning. Else the job's command with that input."""
    text = keys.replace("\r", "\n").removesuffix("\n")
    if not is_shell(spec, reader):
        end = "INPUT"
        while end in text:
            end += "_"
        command = spec.command.strip()
        command = f"{{ {command}\n}}" if re.search(r"[;&|#<\n]", command) else command
        return f"{command} <<'{end}'\n{text}\n{end}"
    _check_whole(keys, text, spec, is_certain=reader.has_shell)
    earlier = _statements(reader.earlier, "alias", "unalias", "unset", "shopt")
    since = _statements(reader.since, "alias", "unalias", "unset", "shopt", "cd", "pushd", "popd")
    move = [f"cd {shlex.quote(reader.folder)}"] if reader.folder != cwd else []
    return "\n".join([*earlier, *move, *since, text]) or ":"


def _check_whole(keys: str, text: str, spec: Spec, *, is_certain: bool) -> None:
    """The gates can judge a command only if the shell will read just what they do.

    What only may be a shell may as well be a database's prompt, so it is not held to bash's grammar.
    """
    if not keys.endswith("\r") or _EDITING_KEYS.search(text) or (spec.tty and "\t" in text):
        problem = "no tabs, and no keys but <ctrl+c> and <ctrl+d> by themselves"
    elif spec.tty and _HISTORY.search(re.sub(r"""("(?:\\.|[^"\\])*")|'[^']*'""", r"\1", text)):
        problem = "no history expansion with ! or ^"
    elif (len(text) - len(text.rstrip("\\"))) % 2 or (
        parse(f"{text}\n").has_error and (is_certain or _is_open(text))
    ):
        problem = "no open quote, block or continued line"
    else:
        return
    raise PluginError(
        f"Nothing was sent. {spec.name} is a shell, so it takes whole commands, with {problem}. "
        "Start any other program that needs input as a job of its own."
    )


def _is_open(text: str) -> bool:
    try:
        shlex.split(text)
    except ValueError:
        return True
    return text.rstrip().endswith(("|", "&&", "(", "`"))


def _statements(texts: Iterable[str], *programs: str) -> Iterator[str]:
    """Those that change what later commands mean: definitions, and calls of these programs."""

    def within(node: Node) -> Iterator[str]:
        name = node.child_by_field_name("name") if node.type == "command" else None
        if node.type in (*_DEFINITIONS, "unset_command") or (name and text_of(name) in programs):
            yield text_of(node)
        elif node.type not in ("command", "subshell", "pipeline"):
            for child in node.named_children:
                yield from within(child)

    for text in texts:
        yield from within(parse(text))


def check_permit(permit: ShellPermit, asked: str, spec: Spec) -> None:
    """A gate may allow a command only in a changed form, and a running job cannot be changed."""
    if permit.read_only:
        if not spec.read_only:
            raise PluginError(
                f"Nothing was sent. Commands must be read-only now, and {spec.name} was started before that. "
                "Start a new job, which will be read-only."
            )
    elif permit.command != asked:
        is_only_wrapped = asked in permit.command or shlex.quote(asked) in permit.command
        if not (spec.rewritten and is_only_wrapped):
            raise PluginError("Nothing was sent. An extension changes this command, so run it with bash.")
