"""Seccomp filters, for what a read-only mount and Landlock let through."""

import errno
import os
import platform
import socket
import struct
import sys
from collections.abc import Iterable

from piplug._base.errors import PluginError
from piplug.readonly._launcher import (
    ASK_LAUNCHER,
    ATTRIBUTE_CALLS,
    CONNECT,
    MACHINES,
    MOUNTED,
    OPEN_CALLS,
    OWN_SOCKETS,
    REFUSE_IN_LAUNCHER,
    REFUSE_WRITE,
    SHOW_LAUNCHER,
    SOCKET,
    WRITE_CALLS,
)
from piplug.readonly._options import Options

# Each system call has its number on x86_64, then on aarch64, which lacks the oldest ones.
Call = tuple[int, int | None]
Code = list[bytes]

_AUDIT_ARCHITECTURES = (0xC000003E, 0xC00000B7)
_NEWEST_CALL = 469
_SOCKETPAIR, _IOCTL, _OPENAT2, _TRUNCATE = (53, 199), (16, 29), (437, 437), (76, 45)
_IO_URING_SETUP = (425, 425)
_OTHER_PROCESSES = ((101, 117), (311, 271), (438, 438))  # ptrace, process_vm_writev, pidfd_getfd
_KEYRINGS = ((248, 217), (249, 218), (250, 219))
_MESSAGE_QUEUES = ((240, 180), (241, 181), (68, 186), (69, 189), (70, 188), (71, 187))
_SHARED_MEMORY = ((29, 194), (30, 196), (31, 195))
_SEMAPHORES = ((64, 190), (65, 193), (66, 191), (220, 192))
_OLD_TIMES = ((132, None), (235, None), (261, None))
_FILE_SETATTR = (469, 469)
_XATTRS = ((188, 5), (189, 6), (190, 7), (197, 14), (198, 15), (199, 16), (463, 463), (466, 466))
_TIOCSTI, _TIOCLINUX, _FS_IOC_SETFLAGS, _FS_IOC_FSSETXATTR = 0x5412, 0x541C, 0x40086602, 0x401C5820


def build_filter(options: Options, landlock_abi: int, features: str) -> bytes:
    """A BPF program for the launcher. It covers what the mounts or that version of Landlock do not."""
    if platform.machine() not in MACHINES or sys.maxsize < 2**32:
        raise PluginError("it needs a 64-bit x86 or Arm system")
    column = MACHINES.index(platform.machine())
    rules = _outside_rules(options, OWN_SOCKETS in features) | _watching_rules()
    if MOUNTED not in features:
        rules |= _file_rules(landlock_abi)
    kill = _step(0x06, 0x80000000)
    program = [_load(4), _step(0x15, _AUDIT_ARCHITECTURES[column], if_true=1), kill, _load(0)]
    # A call newer than this table may be a new way to write. This also refuses the x32 numbers.
    program += [_step(0x25, _NEWEST_CALL, if_false=1), *_fail(errno.ENOSYS)]
    for call, verdict in rules.items():
        if (number := call[column]) is not None:
            program += _when([number], verdict)
    return b"".join(program + _allow())


def _outside_rules(options: Options, own_sockets: bool) -> dict[Call, Code]:
    """Against asking another process to write."""
    refuse = _fail(errno.EPERM)
    families = [socket.AF_UNIX] if options.sockets else []
    if options.network:
        families += [socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK]
    # One end of a datagram pair can still send to any socket that has a path.
    kinds = [socket.SOCK_STREAM, socket.SOCK_SEQPACKET, *([socket.SOCK_DGRAM] if options.sockets else [])]
    pair = [*_argument(1, mask=0xF), *_when(kinds, _allow()), *refuse]
    own = _when([socket.AF_UNIX], [*pair[:-1], REFUSE_IN_LAUNCHER]) if own_sockets else []
    return {
        SOCKET: [*_argument(0), *_when(families, _allow()), *own, REFUSE_IN_LAUNCHER],
        CONNECT: [SHOW_LAUNCHER] if own_sockets else _allow(),
        _SOCKETPAIR: [*_argument(0), *_when([socket.AF_UNIX], pair), *refuse],
        _IO_URING_SETUP: _fail(errno.ENOSYS),
        **dict.fromkeys(_OTHER_PROCESSES + _KEYRINGS, refuse),
        **dict.fromkeys(_MESSAGE_QUEUES + _SHARED_MEMORY + _SEMAPHORES, refuse),
    }


def _watching_rules() -> dict[Call, Code]:
    """These refuse nothing. They let the launcher tell afterwards which writes were refused."""
    return {
        **{call: [SHOW_LAUNCHER] for call in (*ATTRIBUTE_CALLS, *WRITE_CALLS)},
        **{call: _watch_open(layout.index("f")) for call, (_, layout) in OPEN_CALLS.items()},
    }


def _watch_open(flags: int) -> Code:
    return [*_argument(flags, mask=os.O_ACCMODE | os.O_CREAT), *_when([os.O_RDONLY], _allow()), SHOW_LAUNCHER]


def _file_rules(abi: int) -> dict[Call, Code]:
    rules: dict[Call, Code] = {
        **{call: [ASK_LAUNCHER] for call in ATTRIBUTE_CALLS},
        **{call: [REFUSE_WRITE] for call in (*_OLD_TIMES, _FILE_SETATTR)},
        # Programs that copy files go on without extended attributes when they get this answer.
        **dict.fromkeys(_XATTRS, _fail(errno.EOPNOTSUPP)),
        # File systems have many requests that write through a descriptor opened for reading.
        _IOCTL: [
            *_argument(1),
            *_when([_TIOCSTI, _TIOCLINUX, _FS_IOC_SETFLAGS, _FS_IOC_FSSETXATTR], [REFUSE_WRITE]),
            *_argument(1, mask=0xFF00),
            *_when([0x5400, 0x8900], _allow()),  # terminals and sockets
            *_argument(1, mask=0xC0000000),
            *_when([0x80000000], _allow()),  # requests that only return data
            *_fail(errno.ENOTTY),
        ],
    }
    if abi < 3:
        truncates_unasked = _when([os.O_TRUNC, os.O_TRUNC | os.O_ACCMODE], [REFUSE_WRITE])
        for call, (_, layout) in OPEN_CALLS.items():
            flags = layout.index("f")
            rules[call] = (
                _argument(flags, mask=os.O_TRUNC | os.O_ACCMODE) + truncates_unasked + _watch_open(flags)
            )
        rules[_OPENAT2] = _fail(errno.ENOSYS)
        rules[_TRUNCATE] = [REFUSE_WRITE]
    return rules


def _when(values: Iterable[int], verdict: Code) -> Code:
    """Every path through `verdict` must return."""
    return [step for value in values for step in (_step(0x15, value, if_false=len(verdict)), *verdict)]


def _argument(index: int, mask: int = 0xFFFFFFFF) -> Code:
    """Its low 32 bits, which are all that the kernel reads of these arguments."""
    return [_load(16 + 8 * index), _step(0x54, mask)]


def _load(offset: int) -> bytes:
    return _step(0x20, offset)


def _allow() -> Code:
    return [_step(0x06, 0x7FFF0000)]


def _fail(error: int) -> Code:
    return [_step(0x06, 0x00050000 | error)]


def _step(operation: int, value: int, *, if_true: int = 0, if_false: int = 0) -> bytes:
    return struct.pack("<HBBI", operation, if_true, if_false, value)
