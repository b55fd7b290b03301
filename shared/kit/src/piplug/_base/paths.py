"""Where Pi and piplug keep their files."""

import os
from pathlib import Path


def agent_dir() -> Path:
    """Pi's own folder, found the way Pi finds it."""
    return Path(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent").expanduser().absolute()


def own_dir(agent: Path) -> Path:
    """The manifest cache and the host's log. Safe to delete."""
    return agent / "piplug"
