"""Shell text that runs a command under one of the kernel's mechanisms."""

import os
import py_compile
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from piplug._base.errors import PluginError
from piplug.readonly._options import MechanismName, Options
from piplug.readonly._scratch import Scratch

_PROBE_PATIENCE = 5

_SEATBELT = """(version 1) (deny default)
(allow file-read* process-exec process-fork sysctl-read ipc-posix-sem)
(allow signal process-info* (target same-sandbox))
(allow file-write-data (literal "/dev/null") (subpath "/dev/fd"))
(allow file-write* (subpath (param "SCRATCH")))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
"""
_SEATBELT_NETWORK = """(allow system-socket)
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip "*:*"))
(allow mach-lookup (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.SystemConfiguration.configd") (global-name "com.apple.trustd.agent"))
"""
_SEATBELT_SOCKETS = """(allow system-socket (socket-domain AF_UNIX))
(allow network-outbound (remote unix-socket))
"""


@dataclass(frozen=True)
class Sandbox:
    tmp: Path
    launch: str
    """Shell text, to be followed by the program to confine."""

    def wrap(self, command: str, prefix: str = "") -> str:
        """Outside the sandbox, `command` is only ever one quoted word."""
        if prefix:
            # Pi has run it already, but aliases, functions and shell options do not reach a new shell.
            command = f"eval {shlex.quote(prefix)} >/dev/null 2>&1 || :\n{command}"
        tmp = shlex.quote(str(self.tmp))
        # The policy knows a refusal by its English words.
        variables = f"TMPDIR={tmp} TMP={tmp} TEMP={tmp} TMPPREFIX={tmp}/zsh GIT_OPTIONAL_LOCKS=0 LANGUAGE=en"
        # With `exit` to follow, the shell stays as the parent of a launcher that it does not `exec`.
        return f'export {variables}\n{self.launch} "${{0}}" -c {shlex.quote(command)}\nexit'


def bubblewrap(options: Options, scratch: Scratch) -> Sandbox:
    from piplug.readonly._seccomp import build_filter

    words = [_find_bwrap(), "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    words += ["--remount-ro", "/proc", "--bind", str(scratch.tmp), str(scratch.tmp)]
    words += ["--unshare-pid", "--unshare-ipc", "--die-with-parent", "--seccomp", "9", "--cap-drop", "ALL"]
    if os.geteuid() == 0:
        words += ["--cap-add", "CAP_DAC_OVERRIDE"]  # to read other users' files, as root otherwise can
    if not (options.network or options.sockets):
        words.append("--unshare-net")
    program = scratch.store(".bpf", build_filter(options))
    return Sandbox(scratch.tmp, f"exec 9<{shlex.quote(program)} {shlex.join(words)} --")


def landlock(options: Options, scratch: Scratch, abi: int | None = None) -> Sandbox:
    """`abi` is the version of Landlock to use: the kernel's own, unless an older one is given."""
    from piplug.readonly import _launcher
    from piplug.readonly._seccomp import build_filter

    try:
        abi = abi or _launcher.landlock_abi()
    except OSError as error:
        raise PluginError("this kernel lacks it or has it turned off") from error
    program = scratch.store(".bpf", build_filter(options, abi))
    compiled = scratch.store(".pyc", b"")
    py_compile.compile(_launcher.__file__, compiled, doraise=True)
    words = [sys.executable, "-IS", compiled, str(abi), program, str(scratch.tmp)]
    return Sandbox(scratch.tmp, shlex.join(words))


def seatbelt(options: Options, scratch: Scratch) -> Sandbox:
    profile = _SEATBELT + _SEATBELT_NETWORK * options.network + _SEATBELT_SOCKETS * options.sockets
    words = ["/usr/bin/sandbox-exec", "-D", f"SCRATCH={scratch.tmp}", "-p", profile]
    return Sandbox(scratch.tmp, f"exec {shlex.join(words)}")


def build(name: MechanismName, options: Options, scratch: Scratch) -> Sandbox:
    builders: dict[str, Callable[[Options, Scratch], Sandbox]]
    builders = {"bubblewrap": bubblewrap, "landlock": landlock, "seatbelt": seatbelt}
    return builders[name](options, scratch)


def probe(name: MechanismName, options: Options) -> None:
    """Raises, with the cause, unless a command runs and can write in its scratch folder but not beside it."""
    try:
        with closing(Scratch()) as scratch:
            script = build(name, options, scratch).wrap("echo >tmp/inside && ! echo 2>/dev/null >outside")
            done = subprocess.run(
                ["/bin/sh", "-c", script],
                cwd=scratch.root,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=_PROBE_PATIENCE,
                start_new_session=True,
                check=False,
            )
    except subprocess.TimeoutExpired as error:
        raise PluginError(f"a trial command took over {_PROBE_PATIENCE} s") from error
    except (OSError, ImportError) as error:
        raise PluginError(str(error)) from error
    if done.returncode:
        raise PluginError(done.stderr.strip().rpartition("\n")[2] or "it did not confine a trial command")


def _find_bwrap() -> str:
    """A project's own `bwrap` would be free to do anything, so PATH counts only outside the project."""
    folders = [Path(folder) for folder in os.get_exec_path()]
    outside = [it for it in folders if it.is_absolute() and not it.resolve().is_relative_to(Path.cwd())]
    if found := shutil.which("bwrap", path=os.pathsep.join([*map(str, outside), os.defpath])):
        return found
    raise PluginError("bwrap is not installed")
