"""`piplug run`: Pi with this environment's plugins, whatever Pi is linked to."""

import hashlib
import os
import signal
import subprocess
import sys
from pathlib import Path

from piplug._base.errors import PluginError
from piplug._host.files import GIVEN, WATCH, plugin_path
from piplug._install.cache import cache_dir
from piplug._install.link import write_loader
from piplug._install.pi import NO_PI, find_pi

# Pi looks for these in its first argument only. They start no session.
_PI_COMMANDS = ("install", "remove", "uninstall", "update", "list", "config", "auth", "mcp")


def split_arguments(words: list[str]) -> tuple[list[str], dict[str, str]]:
    """Pi's arguments, and as variables for the host ours: `--watch`, and `-e` with a Python plugin."""
    for_pi: list[str] = []
    plugins: list[str] = []
    variables = {}
    rest = iter(words)
    for word in rest:
        if word == "--":
            for_pi += [word, *rest]
        elif word == "--watch":
            variables[WATCH] = "1"
        elif for_pi[-1:] in (["-e"], ["--extension"]) and _is_python(Path(word).expanduser()):
            for_pi.pop()
            plugins.append(word)
        else:
            for_pi.append(word)
    if plugins:
        variables[GIVEN] = os.pathsep.join(str(plugin_path(it)) for it in plugins)
    return for_pi, variables


def _is_python(path: Path) -> bool:
    return path.suffix.lower() == ".py" or (path / "__init__.py").exists()


def run(words: list[str]) -> int:
    pi_args, variables = split_arguments(words)
    pi = find_pi()
    if pi is None:
        raise PluginError(NO_PI)
    digest = hashlib.sha256(os.fsencode(sys.executable)).hexdigest()[:16]
    loader = cache_dir() / "run" / digest / "piplug.ts"
    write_loader(loader)
    extension = [] if pi_args and pi_args[0] in _PI_COMMANDS else ["--extension", str(loader)]
    argv, env = [*pi.argv, *extension, *pi_args], {**os.environ, **pi.env, **variables}
    if sys.platform == "win32":  # its exec returns to the shell at once
        signal.signal(signal.SIGINT, lambda *_: None)
        return subprocess.call(argv, env=env)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and Pi would inherit that
        signal.signal(number, signal.SIG_DFL)
    return os.execve(argv[0], argv, env)
