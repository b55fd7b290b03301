"""The user's cache folder, and the Node that each install in it runs on."""

import os
import re
import subprocess
from pathlib import Path

OLDEST_NODE = (22, 19)


def cache_dir() -> Path:
    from platformdirs import user_cache_path

    chosen = os.environ.get("PIPLUG_CACHE_DIR")
    return Path(chosen).expanduser().absolute() if chosen else user_cache_path("piplug", appauthor=False)


def new_enough(node: Path | str) -> bool:
    try:
        version = subprocess.run([node, "--version"], capture_output=True, text=True, check=False).stdout
    except OSError:
        return False
    found = re.match(r"v(\d+)\.(\d+)", version)
    return found is not None and (int(found[1]), int(found[2])) >= OLDEST_NODE


def receipt(folder: Path) -> Path:
    """Names the Node that `folder` was installed for. Written last, so it marks a finished install."""
    return folder / "installed-for"


def installed_node(folder: Path) -> Path | None:
    if not receipt(folder).exists():
        return None
    node = Path(receipt(folder).read_text(encoding="utf-8"))
    return node if new_enough(node) else None


def path_with(node: Path) -> str:
    return os.pathsep.join([str(node.parent), *os.get_exec_path()])
