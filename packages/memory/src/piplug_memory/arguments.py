"""What follows `/remember`."""

import re
from dataclasses import replace

from piplug import PluginError
from piplug_memory.memories import TRIGGER_KINDS, Memory, checked_text, read_trigger

OPTIONS = {
    "--user": "For every project",
    "--shared": "In the repository, for everyone who trusts it",
    "--pin": "In every session's index",
    "--path": "When a file that fits this pattern is touched",
    "--command": "When this command is run",
    "--skill": "When this skill is used",
}
_VALUE = re.compile(r"""[= ]\s*(?:"([^"]+)"|'([^']+)'|“([^”]+)”|(\S+))""")


def remembered(args: str) -> Memory:
    """Options come first. The text is kept as typed, so it may hold quotes and dashes."""
    memory, rest = Memory(""), args.strip()
    while found := re.match(r"--([\w-]*)", rest):
        name, rest = found[1].lower(), rest[found.end() :]
        if not name:
            break
        if name in TRIGGER_KINDS:
            if not (value := _VALUE.match(rest)):
                raise PluginError(f"--{name} needs a pattern, and then the text.")
            trigger = read_trigger(f"{name}:{next(filter(None, value.groups()))}")
            memory, rest = replace(memory, triggers=(*memory.triggers, trigger)), rest[value.end() :]
        elif name in ("user", "shared"):
            memory = replace(memory, scope="user" if name == "user" else "shared")
        elif name == "pin":
            memory = replace(memory, pinned=True)
        else:
            raise PluginError(
                f"/remember has no option --{name}. It has {', '.join(OPTIONS)}. "
                "Put -- before a text that starts with dashes."
            )
        rest = rest.lstrip()
    if not rest.strip():
        raise PluginError("Give the text, as in /remember Run the tests with make check")
    return replace(memory, text=checked_text(rest))
