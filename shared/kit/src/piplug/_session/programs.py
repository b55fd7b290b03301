"""Running slash commands and other programs."""

import asyncio
from os import PathLike, fspath
from pathlib import Path

from piplug._base.errors import PluginError
from piplug._base.threads import methods_wait_in_def
from piplug._session.base import SessionBase
from piplug._wire import protocol
from piplug._wire.protocol.sessions import CommandInfo, ProgramResult

_SHOWN_ERRORS = 2_000


@methods_wait_in_def
class Programs(SessionBase):
    async def commands(self) -> list[CommandInfo]:
        """Every extension's commands, prompt template and skill. Pi's own, such as /model, are not listed."""
        return await self._connection.call(protocol.commands)

    async def run_command(self, line: str) -> None:
        """Do what typing `/name args` does, for any of `commands()`. Another name raises `PiError`.

        It returns when an extension's command has finished, or when a template or a skill is on its way.
        """
        await self._connection.call(protocol.run_command, line=line.strip().removeprefix("/"))

    async def exec(
        self,
        program: str | PathLike[str],
        *args: str | PathLike[str],
        cwd: Path | str | None = None,
        timeout: float | None = None,
        check: bool = False,
    ) -> ProgramResult:
        """Run a program in the session's folder, with no shell, no input and no terminal.

        No gate sees it: for a command that a model wrote, use `piplug.agents.shell`. It raises `PluginError`
        after `timeout` seconds, past 64 MB of output and, with `check`, if the program fails. Cancelling and
        those limits end the program, and the others that it started.
        """
        name, folder = fspath(program), self.cwd / Path(cwd or "").expanduser()
        if not folder.is_dir():
            raise PluginError(f"{name} cannot run in {folder}, which is no folder.")
        try:
            async with asyncio.timeout(timeout):
                result = await self._connection.call(
                    protocol.exec, program=name, args=[fspath(it) for it in args], cwd=folder
                )
        except TimeoutError:
            raise PluginError(f"{name} did not finish in {timeout:g} s.") from None
        if check and result.code:
            said = (result.stderr or result.stdout).strip()[-_SHOWN_ERRORS:]
            raise PluginError(f"{name} failed with exit code {result.code}. {said}".strip())
        return result
