"""Choosing what keeps the shell read-only on this machine."""

import os
import sys
from typing import NamedTuple

from piplug._base.errors import PluginError
from piplug._base.setup import Setup
from piplug._base.text import one_line
from piplug.readonly._options import SETTINGS, MechanismName, Options


class Mechanism(NamedTuple):
    """What keeps the shell read-only."""

    name: MechanismName
    description: str
    """One line for the user."""


def mechanism(setup: Setup) -> Mechanism:
    """The one that a policy uses with these settings. It runs a trial command, and blocks meanwhile."""
    return choose(SETTINGS.get(setup))


def choose(options: Options) -> Mechanism:
    from piplug.readonly._sandboxes import probe

    native = _native()
    wanted = native if options.mechanism == "auto" else [options.mechanism]
    problems = []
    for name in wanted:
        if name == "allowlist":
            problems.append("read-only.mechanism asks for it")
        elif name not in native:
            problems.append(f"{name}: not made for this system")
        else:
            try:
                probe(name, options)
                return Mechanism(name, _describe(options))
            except PluginError as error:
                problems.append(f"{name}: {error}")
    why = one_line("; ".join(problems)) or "this system has no sandbox"
    return Mechanism("allowlist", f"Only simple commands that are known to read may run ({why}).")


def _native() -> list[MechanismName]:
    if sys.platform == "linux":
        # Bubblewrap shares device files such as /dev/null, and their owner, root, could change their modes.
        return ["landlock", "bubblewrap"] if os.geteuid() == 0 else ["bubblewrap", "landlock"]
    return ["seatbelt"] if sys.platform == "darwin" else []


def _describe(options: Options) -> str:
    network, sockets = ("open" if allowed else "closed" for allowed in (options.network, options.sockets))
    return f"The kernel refuses writes outside $TMPDIR. The network is {network}; Unix sockets are {sockets}."
