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
from piplug.readonly._toolchains import Toolchains

_PROBE_PATIENCE = 5
_TRIAL = "echo >tmp/inside && ! echo 2>/dev/null >outside && ! command -p chmod 700 . 2>/dev/null"

# com.apple.bsd.dirhelper stays denied: with it, `mktemp` picks the user's own folder in place of $TMPDIR.
_SEATBELT = r"""(version 1) (deny default)
(allow file-read* process-exec process-fork sysctl-read ipc-posix-sem mach-host*)
(allow signal process-info* (target same-sandbox))
(allow file-write-data (literal "/dev/null") (subpath "/dev/fd"))
(allow file-write* (subpath (param "SCRATCH")))
(allow system-socket (socket-domain AF_UNIX))
(allow network-bind network-inbound (local unix-socket (subpath (param "SCRATCH"))))
(allow network-outbound (remote unix-socket (subpath (param "SCRATCH"))))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"
  "com.apple.PowerManagement.control"))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
; Java reads the kind of processor with a call that counts as a write.
(allow sysctl-write (sysctl-name "kern.grade_cputype"))
; New terminals, but none that was open before.
(allow pseudo-tty)
(allow file-write* file-ioctl (literal "/dev/ptmx")
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
; Preferences, to read.
(allow user-preference-read)
(allow ipc-posix-shm-read* (ipc-posix-name-prefix "apple.cfprefs."))
(allow mach-lookup (global-name "com.apple.cfprefsd.daemon" "com.apple.cfprefsd.agent")
  (local-name "com.apple.cfprefsd.agent"))
; bash 3.2 ignores $TMPDIR for here-documents. It asks whether it may write the folder, then makes its file.
(allow file-write-data (literal "/private/var/tmp" "/private/tmp"))
(allow file-write* (regex #"^/private(/var)?/tmp/sh-thd[^/]*$"))
"""
_SEATBELT_NETWORK = """(allow system-socket)
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip "*:*"))
(allow mach-lookup (global-name "com.apple.SystemConfiguration.DNSConfiguration"
  "com.apple.SystemConfiguration.configd" "com.apple.networkd" "com.apple.system.opendirectoryd.membership"))
; Checking certificates.
(allow mach-lookup (global-name "com.apple.trustd.agent" "com.apple.SecurityServer" "com.apple.ocspd"))
"""
_SEATBELT_SOCKETS = "(allow network-outbound (remote unix-socket))\n"
_UNIX_SOCKETS_ABI = 9


@dataclass(frozen=True)
class Sandbox:
    toolchains: Toolchains
    launch: str
    """Shell text, to be followed by the program to confine."""

    def wrap(self, command: str, prefix: str = "", refusals: str = os.devnull) -> str:
        """Outside the sandbox, `command` is only ever one quoted word. `refusals` is the launcher's list."""
        exports, preparation = self.toolchains.exports(command), self.toolchains.preparation(command)
        lines = [*preparation, command]
        if prefix:
            # Pi has run it already, but aliases, functions and shell options do not reach a new shell.
            lines = [f"eval {shlex.quote(prefix)} >/dev/null 2>&1 || :", exports, *lines]
        script = shlex.quote("\n".join(lines))
        # With `exit` to follow, the shell stays as the parent of a launcher that it does not `exec`.
        return f'{exports}\n{self.launch} "${{0}}" -c {script} 8>>{shlex.quote(refusals)}\nexit'


def bubblewrap(options: Options, scratch: Scratch, abi: int | None = None) -> Sandbox:
    """Landlock is added where the kernel has it, since a read-only mount lets named pipes be written."""
    from piplug.readonly._launcher import MOUNTED

    words = [_find_bwrap(), "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    words += ["--remount-ro", "/proc", "--bind", str(scratch.tmp), str(scratch.tmp)]
    words += ["--unshare-pid", "--unshare-ipc", "--die-with-parent", "--cap-drop", "ALL"]
    if os.geteuid() == 0:
        words += ["--cap-add", "CAP_DAC_OVERRIDE"]  # to read other users' files, as root otherwise can
    if not (options.network or options.sockets):
        words.append("--unshare-net")
    abi = _landlock_abi() if abi is None else abi
    # Version 1 refuses every move between folders, in the scratch folder too, which breaks builds.
    launcher = _launcher_words(options, scratch, abi if abi > 1 else 0, MOUNTED)
    return Sandbox(Toolchains(options, scratch), f"exec {shlex.join([*words, '--', *launcher])}")


def landlock(options: Options, scratch: Scratch, abi: int | None = None) -> Sandbox:
    """`abi` is the version of Landlock to use: the kernel's own, unless an older one is given."""
    if not (abi := abi or _landlock_abi()):
        raise PluginError("this kernel lacks it or has it turned off")
    return Sandbox(Toolchains(options, scratch), shlex.join(_launcher_words(options, scratch, abi, "")))


def _landlock_abi() -> int:
    from piplug.readonly._launcher import landlock_abi

    try:
        return landlock_abi()
    except OSError:
        return 0


def _launcher_words(options: Options, scratch: Scratch, abi: int, features: str) -> list[str]:
    from piplug.readonly import _launcher
    from piplug.readonly._seccomp import build_filter

    if abi >= _UNIX_SOCKETS_ABI and not options.sockets:
        features += _launcher.OWN_SOCKETS
    program = scratch.store(".bpf", build_filter(options, abi, features))
    compiled = scratch.store(".pyc", b"")
    py_compile.compile(_launcher.__file__, compiled, doraise=True)
    return [sys.executable, "-IS", compiled, str(abi), features, program, str(scratch.tmp)]


def seatbelt(options: Options, scratch: Scratch) -> Sandbox:
    profile = _SEATBELT + _SEATBELT_NETWORK * options.network + _SEATBELT_SOCKETS * options.sockets
    words = [
        "/usr/bin/sandbox-exec",
        "-D",
        f"SCRATCH={scratch.tmp}",
        "-f",
        scratch.store(".sb", profile.encode()),
    ]
    return Sandbox(Toolchains(options, scratch), f"exec {shlex.join(words)}")


def build(name: MechanismName, options: Options, scratch: Scratch) -> Sandbox:
    builders: dict[str, Callable[[Options, Scratch], Sandbox]]
    builders = {"bubblewrap": bubblewrap, "landlock": landlock, "seatbelt": seatbelt}
    return builders[name](options, scratch)


def probe(name: MechanismName, options: Options) -> None:
    """Raises, with the cause, unless a command runs and can write in its scratch folder but not beside it."""
    try:
        with closing(Scratch()) as scratch:
            script = build(name, options, scratch).wrap(_TRIAL)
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
