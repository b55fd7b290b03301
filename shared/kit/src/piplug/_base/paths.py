"""Where Pi and piplug keep their files."""

import os
import sys
from pathlib import Path


def agent_dir() -> Path:
    """Pi's own folder, found the way Pi finds it."""
    return Path(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent").expanduser().absolute()


def own_dir(agent: Path) -> Path:
    """The manifest cache and the host's log. Safe to delete."""
    return agent / "piplug"


def own_command() -> str:
    """What the user types to run this environment's `piplug`, which need not be the one on PATH."""
    import shlex
    import shutil

    found = shutil.which("piplug")
    if found and Path(found).resolve().parent == Path(sys.executable).parent.resolve():
        return "piplug"
    return f"{shlex.quote(Path(sys.executable).as_posix())} -m piplug"
