"""Writes to a disk's device, beneath its file system."""

import os
import re
from collections.abc import Sequence

from piplug_guard.shell.calls import UNKNOWN, Call, Options, UnclearError, shown

_FORMATTERS = r"mkfs(\.\w+)?|mke2fs|mkswap|newfs\w*|blkdiscard|wipefs|[csg]?fdisk|s?gdisk|parted|cryptsetup"
_COPIERS = (">", "tee", "cp", "shred", "truncate")
WRITERS = re.compile("|".join([_FORMATTERS, "dd", "diskutil", *_COPIERS]))
_NO_DISK = re.compile(r"/dev/(null|zero|full|u?random|std(in|out|err)|tty.*|console|(fd|pts|shm|tcp|udp)/.*)")
_LOOKING = ("print", "status", "isLuks", "luksDump", "open", "luksOpen")


def danger(call: Call) -> str | None:
    if call.program == "diskutil":
        erases = re.search(r"(?i)erase|partitionDisk|zeroDisk|randomDisk|reformat|delete", str(call))
        return "erases a disk" if erases else None
    for target in _targets(call):
        if target.startswith(UNKNOWN) and call.program not in _COPIERS and "." not in target[-5:]:
            raise UnclearError("the file or disk that it writes is known only when it runs")
        path = os.path.normpath(call.path(target))
        if not _NO_DISK.fullmatch(path):
            path = os.path.realpath(path)
            if path.startswith("/dev/") and not _NO_DISK.fullmatch(path):
                return f"writes straight to the device {shown(path)}"
    return None


def _targets(call: Call) -> Sequence[str]:
    options = Options.of(call.arguments)
    match call.program:
        case "dd":
            return [word[3:] for word in call.arguments if word.startswith("of=")]
        case "cp":
            return options.operands[-1:]
        case "wipefs":
            erases = options.has("-a", "--all", "-o", "--offset") and not options.has("-n", "--no-act")
            return options.operands if erases else []
        case "fdisk" | "sfdisk" | "gdisk" if options.has("-l", "--list", "--dump"):
            return []
        case "sgdisk" if all(name in ("-p", "--print") for name, _ in options.given):
            return []
        case "parted" | "cryptsetup":
            actions = [word for word in options.operands if not word.startswith("/")]
            looks = actions and actions[0] in _LOOKING and (call.program != "parted" or len(actions) == 1)
            return [] if looks else options.operands
    return options.operands
