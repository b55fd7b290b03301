"""Runs one confined command: `python -IS launcher ABI FEATURES FILTER SCRATCH SHELL -c SCRIPT`.

It puts the command under Landlock and seccomp, and stays outside them as its parent, for three jobs.
Landlock does not cover modes, owners and times, and seccomp cannot see paths, so it makes those changes
itself when the file is in the scratch folder. It watches the other writes, and lists on descriptor 8
those that the kernel will refuse. And it ends every process that the command leaves behind.

Nothing is allowed because of what is watched. The kernel judges each such call afterwards, unless we
answer it with a file of our own that is on no disk.

Every command waits for this file to start. So it uses the C modules beneath `os`, `ctypes`, `signal`
and `threading`, whose imports would double that time.
"""

import _ctypes
import _signal  # type: ignore[import-not-found]
import _thread
import posix
import sys

MACHINES = ("x86_64", "aarch64")
# A call's numbers on those machines, with what it changes and its arguments: a directory or file
# descriptor, a path, a link that is not followed, a value, flags.
ATTRIBUTE_CALLS = {
    (90, None): ("mode", "pv"),
    (91, 52): ("mode", "dv"),
    (268, 53): ("mode", "dpv"),
    (452, 452): ("mode", "dpvf"),
    (92, None): ("owner", "pvv"),
    (93, 55): ("owner", "dvv"),
    (94, None): ("owner", "lvv"),
    (260, 54): ("owner", "dpvvf"),
    (280, 88): ("times", "dpvf"),
}
# The same for the calls that are only watched. A dash is an argument that does not matter. Before it can
# be refused, a call that makes something needs a free name, and one that changes something needs a file.
OPEN_CALLS = {(2, None): ("open", "pf"), (257, 56): ("open", "dpf")}
WRITE_CALLS: dict[tuple[int, int | None], tuple[str, str]] = {
    (85, None): ("write", "p"),
    (76, 45): ("change", "p"),
    **dict.fromkeys([(83, None), (133, None)], ("make", "l")),
    **dict.fromkeys([(258, 34), (259, 33)], ("make", "dl")),
    (86, None): ("link", "-l"),
    (265, 37): ("link", "--dl"),
    (88, None): ("make", "-l"),
    (266, 36): ("make", "-dl"),
    **dict.fromkeys([(84, None), (87, None)], ("change", "l")),
    (263, 35): ("change", "dl"),
    (82, None): ("write", "ll"),
    **dict.fromkeys([(264, 38), (316, 276)], ("write", "dldl")),
}
SOCKET, CONNECT = (41, 198), (42, 203)
# BPF instructions. The first three return SECCOMP_RET_USER_NOTIF, and differ in what replaces them where
# we cannot listen: EROFS, SECCOMP_RET_ALLOW and EPERM.
ASK_LAUNCHER = b"\x06\0\0\0\0\0\xc0\x7f"
SHOW_LAUNCHER = b"\x06\0\0\0\x01\0\xc0\x7f"
REFUSE_IN_LAUNCHER = b"\x06\0\0\0\x02\0\xc0\x7f"
REFUSE_WRITE = b"\x06\0\0\0\x1e\0\x05\0"
_UNHEARD = {
    ASK_LAUNCHER: REFUSE_WRITE,
    SHOW_LAUNCHER: b"\x06\0\0\0\0\0\xff\x7f",
    REFUSE_IN_LAUNCHER: b"\x06\0\0\0\x01\0\x05\0",
}
# The letters of FEATURES: bubblewrap has made the mounts; Unix sockets are held to the scratch folder.
MOUNTED, OWN_SOCKETS = "m", "s"
# The list has entries that end in NUL. Each starts with one of these, and goes on with the path, if any.
WATCHING, WRITE, NETWORK, UNIX_SOCKET = b"+", b"w", b"n", b"u"
LIST_DESCRIPTOR = 8
_MAX_LISTED = 2_000
# Python, Cargo, Go and the C library try these all the time, and do without them.
_UNLISTED = (
    b"/__pycache__",
    b"/.package-cache",
    b"/.global-cache",
    b"/go/telemetry/",
    b"/nscd/",
    b"/userdb/",
)
# Caches that have no variable to move them, and whose tools fail if they cannot save. Their writes are
# dropped. The old file stays valid, since it holds hashes of the sources that it was made from.
_DROPPED = (b".tsbuildinfo", b"/.eslintcache", b"/.stylelintcache")

_COLUMN = int(posix.uname().machine == "aarch64")
_IOCTL, _PRCTL, _CAPSET, _SECCOMP, _UTIMENSAT = [(16, 157, 126, 317, 280), (29, 167, 91, 277, 88)][_COLUMN]
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_SET_PDEATHSIG, _SET_CHILD_SUBREAPER, _SET_NO_NEW_PRIVS = 1, 36, 38
_RECEIVE_NOTICE, _SEND_ANSWER, _ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40182103
_NEW_LISTENER, _IGNORE_SIGNALS, _CONTINUE = 8, 32, 1
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW = -100, 0x100
_EPERM, _EEXIST, _EROFS, _AF_UNIX = 1, 17, 30, 1
# Landlock's rights to change files, by the version that brought them, and those that suit a device.
_WRITE_RIGHTS = {1: 0x1FF2, 2: 1 << 13, 3: 1 << 14, 5: 1 << 15}
_DEVICE_RIGHTS = 1 << 1 | 1 << 14 | 1 << 15
_CONNECT_RIGHT = 1 << 16
_SCOPE_ABSTRACT_SOCKETS, _SCOPE_SIGNALS = 1, 2
_CAP_DAC_OVERRIDE = 2
# Waited for and not handled: both come at once on Escape, and a handler could cut the clean-up short.
_ENDINGS = _signal.SIGCHLD, _signal.SIGTERM


class _Long(_ctypes._SimpleCData):  # type: ignore[type-arg]
    _type_ = "l"


class _Function(_ctypes.CFuncPtr):
    _flags_ = _ctypes.FUNCFLAG_CDECL | _ctypes.FUNCFLAG_USE_ERRNO
    _restype_ = _Long


_C_SYSCALL = _Function(_ctypes.dlsym(_ctypes.dlopen(None), "syscall"))  # type: ignore[arg-type]


def _syscall(*arguments: object) -> int:
    result: int = _C_SYSCALL(*(_Long(value) if isinstance(value, int) else value for value in arguments))
    if result < 0:
        raise OSError(_ctypes.get_errno(), posix.strerror(_ctypes.get_errno()))
    return result


def _pack(size: int, *values: int) -> bytes:
    return b"".join(value.to_bytes(size, "little", signed=value < 0) for value in values)


def _int32(value: int) -> int:
    return (value + 2**31) % 2**32 - 2**31


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        return file.readall()


def landlock_abi() -> int:
    return _syscall(_CREATE_RULESET, 0, 0, 1)


def _drop_capabilities() -> None:
    """Root keeps the one that lets it read other users' files. Landlock's refusals hold against it."""
    for kept in _CAP_DAC_OVERRIDE, 0:
        try:
            _syscall(_CAPSET, _pack(4, 0x20080522, 0), _pack(4, kept, kept, 0, 0, 0, 0))
            return
        except PermissionError:
            if not kept:
                raise


def _restrict_files(abi: int, features: str, scratch: str) -> None:
    rights = sum(bits for version, bits in _WRITE_RIGHTS.items() if version <= abi)
    scope = _SCOPE_SIGNALS if abi >= 6 else 0
    if OWN_SOCKETS in features:
        rights, scope = rights | _CONNECT_RIGHT, scope | _SCOPE_ABSTRACT_SOCKETS
    ruleset = _syscall(_CREATE_RULESET, _pack(8, rights, 0, scope), 24, 0)
    devices = ("/dev", rights) if MOUNTED in features else ("/dev/null", rights & _DEVICE_RIGHTS)
    for path, granted in (scratch, rights), devices:
        _syscall(_ADD_RULE, ruleset, 1, _pack(8, granted) + _pack(4, posix.open(path, posix.O_PATH)), 0)
    _syscall(_RESTRICT_SELF, ruleset, 0)


def _restrict_calls(program: bytes) -> int | None:
    """Returns the descriptor on which the kernel passes us calls."""

    def install(code: bytes, flags: int) -> int:
        steps = (_Long * (len(code) // 8)).from_buffer_copy(code)
        return _syscall(_SECCOMP, 1, flags, _pack(8, len(steps), _ctypes.addressof(steps)))

    # Older kernels have listeners that cannot let a call go on or give it a descriptor.
    if not posix.uname().release.startswith(("3.", "4.", *(f"5.{minor}." for minor in range(9)))):
        for flags in _NEW_LISTENER | _IGNORE_SIGNALS, _NEW_LISTENER:
            try:
                return install(program, flags)
            except OSError:
                continue
    # A process can have only one listener, and some container managers have taken that place.
    steps = [program[start : start + 8] for start in range(0, len(program), 8)]
    install(b"".join(_UNHEARD.get(step, step) for step in steps), 0)
    return None


def _start(
    abi: int, features: str, program: bytes, scratch: str, argv: list[str], group: int
) -> tuple[int, int | None]:
    """Both restrictions bind only the thread that asks, so a short-lived one starts the command."""
    # Python may have added LC_CTYPE to its own environment.
    variables = [entry.partition(b"=") for entry in _read("/proc/self/environ").split(b"\0")]
    environment = {name: value for name, _, value in variables if name}
    outcome: list[tuple[int, int | None] | Exception] = []
    done = _thread.allocate_lock()

    def confine_and_spawn() -> None:
        try:
            _syscall(_PRCTL, _SET_NO_NEW_PRIVS, 1, 0, 0, 0)
            if abi:
                _restrict_files(abi, features, scratch)
            listener = _restrict_calls(program)
            ignored = _signal.SIGPIPE, _signal.SIGXFSZ
            shell = posix.posix_spawnp(
                argv[0], argv, environment, setpgroup=group, setsigdef=ignored, setsigmask=()
            )
            outcome.append((shell, listener))
        except Exception as error:
            outcome.append(error)
        done.release()

    done.acquire()
    _thread.start_new_thread(confine_and_spawn, ())
    done.acquire()
    if isinstance(outcome[0], Exception):
        raise outcome[0]
    return outcome[0]


class _Watcher:
    """Answers the calls that the filter passes on."""

    def __init__(self, listener: int, features: str, scratch: str) -> None:
        self._listener = listener
        self._mounted = MOUNTED in features
        devices = ["/dev/"] if self._mounted else ["/dev/null/", "/dev/tty/"]
        self._writable = tuple(path.encode() for path in (f"{scratch}/", *devices))
        self._listed: set[bytes] = set()
        calls = {
            **ATTRIBUTE_CALLS,
            **OPEN_CALLS,
            **WRITE_CALLS,
            SOCKET: ("socket", ""),
            CONNECT: ("connect", ""),
        }
        self._calls = {numbers[_COLUMN]: call for numbers, call in calls.items()}
        self._shared_memory: dict[bytes, int] = {}
        self._list(WATCHING)

    def serve(self) -> None:
        while True:
            notice = (_Long * 10)()
            try:
                _syscall(_IOCTL, self._listener, _RECEIVE_NOTICE, notice)
                action, layout = self._calls[_int32(notice[2])]
                result = self._judge(notice[0], _int32(notice[1]), action, layout, notice[4:])
                value, error, flags = (
                    (0, 0, _CONTINUE) if result is None else (max(result, 0), min(result, 0), 0)
                )
                _syscall(
                    _IOCTL, self._listener, _SEND_ANSWER, _pack(8, notice[0], value) + _pack(4, error, flags)
                )
            except OSError:
                continue  # the caller was interrupted, or has ended

    def _judge(self, notice: int, pid: int, action: str, layout: str, arguments: list[int]) -> int | None:
        """What the call returns, as the kernel would give it. None leaves the call to the kernel."""
        if action == "socket":
            family = _int32(arguments[0])
            if family in (_AF_UNIX, 2, 10):
                self._list(UNIX_SOCKET if family == _AF_UNIX else NETWORK)
            return -_EPERM
        ours = action in ("mode", "owner", "times") and not self._mounted
        try:
            if action == "connect":
                self._watch_connection(pid, _memory(pid, arguments[1], min(arguments[2] & 0xFFFF, 110)))
                return None
            for path, follow in _paths(pid, layout, arguments):
                if ours:
                    return self._change(pid, action, path, follow, arguments[layout.index("v") :])
                real, exists = _locate(path, follow)
                if self._is_writable(real):
                    continue
                flags = arguments[layout.index("f")] if action == "open" else 0
                if action == "open" and real.endswith(_DROPPED):
                    return self._give(notice, "/dev/null", flags)
                # A plain write is refused, since we would not see the read that follows it.
                if real.startswith(b"/dev/shm/") and not exists and not flags & posix.O_WRONLY:
                    return self._share(notice, pid, action, layout, arguments, real)
                creates = action == "write" or flags & posix.O_CREAT
                if creates or exists != (action in ("make", "link")):
                    self._list(WRITE + real)
        except (OSError, OverflowError) as failure:
            if ours:
                return -(getattr(failure, "errno", None) or _EROFS)
        return None

    def _is_writable(self, real: bytes) -> bool:
        # Pipes and sockets have names such as pipe:[5].
        return not real.startswith(b"/") or (real + b"/").startswith(self._writable)

    def _list(self, entry: bytes) -> None:
        if any(part in entry for part in _UNLISTED):
            return
        if entry not in self._listed and len(self._listed) < _MAX_LISTED:
            self._listed.add(entry)
            try:  # noqa: SIM105
                posix.write(LIST_DESCRIPTOR, entry + b"\0")
            except OSError:
                pass  # a full disk must not leave the call unanswered

    def _watch_connection(self, pid: int, address: bytes) -> None:
        if address[:2] == _pack(2, _AF_UNIX) and (path := address[2:].partition(b"\0")[0]):
            real, exists = _locate(_as_seen_by(pid, _AT_FDCWD, path), True)
            if exists and not self._is_writable(real):
                self._list(UNIX_SOCKET + real)

    def _share(
        self, notice: int, pid: int, action: str, layout: str, arguments: list[int], name: bytes
    ) -> int | None:
        """A private /dev/shm, in our memory, with the calls that semaphores and so process pools need."""
        files = self._shared_memory
        if action == "open":
            flags = arguments[layout.index("f")]
            if name in files and flags & posix.O_EXCL:
                return -_EEXIST
            if name not in files and flags & posix.O_CREAT:
                files[name] = posix.memfd_create("shm")
            return self._give(notice, f"/proc/self/fd/{files[name]}", flags) if name in files else None
        if action == "change" and layout.endswith("l") and name in files:
            posix.close(files.pop(name))
            return 0
        if action == "link":
            source = _paths(pid, "l" if layout == "-l" else "dl", arguments)[0][0]
            if source in files and name not in files:
                files[name] = posix.dup(files[source])
                return 0
            return -_EEXIST if name in files else None
        return None

    def _give(self, notice: int, path: str, flags: int) -> int:
        """Open one of our files for the caller."""
        file = posix.open(path, flags & (posix.O_ACCMODE | posix.O_TRUNC))
        try:
            request = _pack(8, notice) + _pack(4, 0, file, 0, flags & posix.O_CLOEXEC)
            return _syscall(_IOCTL, self._listener, _ADD_DESCRIPTOR, request)
        finally:
            posix.close(file)

    def _change(self, pid: int, attribute: str, path: bytes, follow: bool, values: list[int]) -> int:
        """The file is opened first and judged by that descriptor, so the caller cannot swap it meanwhile."""
        file = posix.open(path, posix.O_PATH | (0 if follow else posix.O_NOFOLLOW))
        try:
            handle = b"/proc/self/fd/%d" % file
            if not (real := posix.readlink(handle) + b"/").startswith(self._writable[0]):
                self._list(WRITE + real[:-1])
                return -_EROFS
            if attribute == "mode":
                posix.chmod(handle, values[0] & 0o7777)
            elif attribute == "owner":
                posix.chown(handle, _int32(values[0]), _int32(values[1]))
            else:
                times = _memory(pid, values[0], 32).ljust(32, b"\0") if values[0] else None
                _syscall(_UTIMENSAT, _AT_FDCWD, handle, times, 0)
            return 0
        finally:
            posix.close(file)


def _paths(pid: int, layout: str, arguments: list[int]) -> list[tuple[bytes, bool]]:
    """The files that a call names, each with whether a link at its end is followed."""
    found, directory = [], _AT_FDCWD
    keeps_link = layout.endswith("vf") and arguments[len(layout) - 1] & _AT_SYMLINK_NOFOLLOW
    for letter, argument in zip(layout, arguments, strict=False):
        if letter == "d":
            directory = _int32(argument)
        elif letter in "pl":
            path = _memory(pid, argument, 4096).partition(b"\0")[0] if argument else b""
            found.append((_as_seen_by(pid, directory, path), not path or not (letter == "l" or keeps_link)))
    return found or [(_as_seen_by(pid, directory, b""), True)]


def _as_seen_by(pid: int, directory: int, path: bytes) -> bytes:
    if path.startswith(b"/dev/fd/"):
        path = b"/proc/self/" + path[len(b"/dev/") :]
    if path.startswith(b"/"):
        return path.replace(b"/proc/self/", b"/proc/%d/" % pid, 1)
    base = b"cwd" if directory == _AT_FDCWD else b"fd/%d" % directory
    return b"/proc/%d/%s%s" % (pid, base, path and b"/" + path)


def _locate(path: bytes, follow: bool) -> tuple[bytes, bool]:
    """Its real path, and whether it exists. Raises if its folder does not."""
    try:
        file, name = posix.open(path, posix.O_PATH | (0 if follow else posix.O_NOFOLLOW)), b""
    except FileNotFoundError:
        folder, slash, name = path.rstrip(b"/").rpartition(b"/")
        file, name = posix.open(folder + slash, posix.O_PATH), slash + name
    try:
        return (posix.readlink(b"/proc/self/fd/%d" % file) + name).replace(b"//", b"/"), not name
    finally:
        posix.close(file)


def _memory(pid: int, address: int, size: int) -> bytes:
    file = posix.open(f"/proc/{pid}/mem", posix.O_RDONLY)
    try:
        return posix.pread(file, size, address)
    finally:
        posix.close(file)


def _wait_for(shell: int) -> int:
    """Its exit code, or the negated signal that ended it or our parent."""
    while _signal.sigwait(_ENDINGS) == _signal.SIGCHLD:
        while (ended := posix.waitpid(-1, posix.WNOHANG))[0]:
            if ended[0] == shell:
                return posix.waitstatus_to_exitcode(ended[1])
    return -int(_signal.SIGTERM)


def _end_descendants() -> None:
    """Orphans become our children, so this reaches every generation in turn."""
    try:
        while True:
            if posix.waitpid(-1, posix.WNOHANG)[0]:
                continue
            for name in filter(str.isdigit, posix.listdir("/proc")):
                try:
                    if int(_read(f"/proc/{name}/stat").rpartition(b")")[2].split()[1]) == posix.getpid():
                        posix.kill(int(name), _signal.SIGKILL)
                except (OSError, IndexError):
                    continue
            posix.waitpid(-1, 0)
    except ChildProcessError:
        return


def _main(abi: str, features: str, filter_path: str, scratch: str, *argv: str) -> int:
    posix.set_inheritable(LIST_DESCRIPTOR, False)
    _drop_capabilities()
    # Escape and time limits kill Pi's process group. We leave it, and learn of that from our parent's end.
    group = posix.getpgrp()
    _signal.pthread_sigmask(_signal.SIG_BLOCK, _ENDINGS)
    _syscall(_PRCTL, _SET_PDEATHSIG, _signal.SIGTERM, 0, 0, 0)
    _syscall(_PRCTL, _SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    if MOUNTED not in features:  # there, the end of the namespace ends everything
        posix.setpgid(0, 0)
    try:
        shell, listener = _start(int(abi), features, _read(filter_path), scratch, list(argv), group)
        if listener is not None:
            _thread.start_new_thread(_Watcher(listener, features, scratch).serve, ())
        code = _wait_for(shell)
    finally:
        _end_descendants()
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    try:
        posix._exit(_main(*sys.argv[1:]))
    except OSError as failure:
        sys.exit(f"The command was not run, because it could not be confined: {failure}")
