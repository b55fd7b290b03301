"""`piplug run`: Pi with this environment's plugins, whatever Pi is linked to."""

import hashlib
import os
import signal
import subprocess
import sys

from piplug._base.errors import PluginError
from piplug._install.cache import cache_dir
from piplug._install.link import write_loader
from piplug._install.pi import PACKAGE, find_pi

NO_PI = f"No working Pi is on PATH. With Node 22.19 or newer, run `npm install -g {PACKAGE}`."
# Pi looks for these in its first argument only. They start no session.
_PI_COMMANDS = ("install", "remove", "uninstall", "update", "list", "config", "auth", "mcp")


def run(pi_args: list[str]) -> int:
    pi = find_pi()
    if pi is None:
        raise PluginError(NO_PI)
    digest = hashlib.sha256(os.fsencode(sys.executable)).hexdigest()[:16]
    loader = cache_dir() / "run" / digest / "piplug.ts"
    write_loader(loader)
    extension = [] if pi_args and pi_args[0] in _PI_COMMANDS else ["--extension", str(loader)]
    argv, env = [*pi.argv, *extension, *pi_args], {**os.environ, **pi.env}
    if sys.platform == "win32":  # its exec returns to the shell at once
        signal.signal(signal.SIGINT, lambda *_: None)
        return subprocess.call(argv, env=env)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and Pi would inherit that
        signal.signal(number, signal.SIG_DFL)
    return os.execve(argv[0], argv, env)
