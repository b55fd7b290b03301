"""`pi --ssh user@host:/folder` makes Pi's tools and `!` commands work on another computer.

Without the flag, nothing is wrapped and the tools are Pi's own.
"""

import asyncio
import shlex
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from piplug import Plugin, PluginError, Session, ToolCall, ToolOutput
from piplug.events import RunWith, UserBash
from piplug.tools import Operations, Original

plugin = Plugin("remote")
target = plugin.flag("ssh", "Work in user@host:/folder", default="")

MISSING = 44


class Ssh(Operations):
    def __init__(self, pi: Session) -> None:
        self.host, _, folder = target.get(pi).partition(":")
        if not folder.startswith("/"):
            raise PluginError("Give --ssh a host and a full path, as in user@host:/folder.")
        self.here, self.there = pi.cwd, PurePosixPath(folder)

    def quoted(self, path: Path) -> str:
        inside = path.is_relative_to(self.here)
        return shlex.quote(str(self.there / path.relative_to(self.here) if inside else path))

    async def start(self, script: str, errors: int) -> asyncio.subprocess.Process:
        pipe = asyncio.subprocess.PIPE
        return await asyncio.create_subprocess_exec(
            "ssh", "-oBatchMode=yes", "--", self.host, script, stdin=pipe, stdout=pipe, stderr=errors
        )

    async def ask(self, script: str, data: bytes = b"") -> bytes:
        process = await self.start(script, asyncio.subprocess.PIPE)
        output, errors = await process.communicate(data)
        if process.returncode == MISSING:
            raise FileNotFoundError
        if process.returncode:
            raise PluginError(f"{self.host}: {errors.decode(errors='replace').strip()}")
        return output

    async def about(self, path: Path, script: str) -> bytes:
        return await self.ask(f'p={self.quoted(path)}; test -e "$p" || exit {MISSING}; {script}')

    async def run(self, command: str, cwd: Path, output: Callable[[bytes], None]) -> int:
        script = f"cd {self.quoted(cwd)} && bash -c {shlex.quote(command)} </dev/null"
        process = await self.start(script, asyncio.subprocess.STDOUT)
        try:
            while process.stdout and (piece := await process.stdout.read(65_536)):
                output(piece)
            return await process.wait()
        finally:
            with suppress(ProcessLookupError):
                process.kill()

    async def read(self, path: Path) -> bytes:
        return await self.about(path, 'cat "$p"')

    async def write(self, path: Path, data: bytes) -> None:
        await self.ask(f"mkdir -p {self.quoted(path.parent)} && cat > {self.quoted(path)}", data)

    async def is_folder(self, path: Path) -> bool:
        return bool(await self.about(path, 'test ! -d "$p" || echo folder'))

    async def names(self, folder: Path) -> list[str]:
        return (await self.about(folder, 'ls -Ap "$p"')).decode(errors="replace").splitlines()

    async def glob(self, folder: Path, pattern: str) -> list[str]:
        test = f"-path {shlex.quote('./' + pattern.replace('**/', '*'))}"
        found = await self.about(folder, f'cd "$p" && find . -name .git -prune -o {test} -print')
        return [line.removeprefix("./") for line in found.decode(errors="replace").splitlines()]


@plugin.wrap("read", "write", "edit", "bash", "ls", "find", needs_flag=target)
async def over_ssh(pi: Session, call: ToolCall, original: Original) -> ToolOutput:
    return await original(Ssh(pi))


@plugin.wrap("grep", needs_flag=target)
async def no_grep(pi: Session, call: ToolCall, original: Original) -> ToolOutput:
    raise PluginError("The files are on another computer. Run grep through bash.")


@plugin.hook
async def typed_command(pi: Session, event: UserBash) -> RunWith | None:
    return RunWith(Ssh(pi)) if target.get(pi) else None
