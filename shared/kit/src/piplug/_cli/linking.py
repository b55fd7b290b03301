"""`piplug link` and `piplug unlink`."""

import shutil
import sys
from pathlib import Path

from piplug._install.link import link_path, linked_python, write_loader
from piplug._install.pi import NO_PI


def link(agent: Path) -> str:
    loader = link_path(agent)
    before = linked_python(loader)
    write_loader(loader)
    moved = f" It was linked to {before}." if before and before != Path(sys.executable) else ""
    return (
        f"Linked: `pi` now loads the plugins installed for {sys.executable}.{moved}\n"
        f"In a Pi that is running, type /reload. The link is {loader}."
        + ("" if shutil.which("pi") else f"\n{NO_PI}")
    )


def unlink(agent: Path) -> str:
    loader = link_path(agent)
    if linked_python(loader) is None:
        return f"Pi is not linked: there is no {loader}."
    loader.unlink()
    return f"Unlinked: removed {loader}. Your settings and sessions are as they were."
