"""The one way to run git."""

import asyncio
import os
import re
import shutil
from collections.abc import Container, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from piplug._base.errors import PluginError
from piplug._base.text import one_line
from piplug._base.threads import waits_in_def

# These say who the user is, where their configuration lives and how to reach a server. Any other GIT_*
# variable, as set inside a hook or by `git rebase --exec`, would redirect git or change what it prints.
_KEPT = re.compile(
    r"GIT_((AUTHOR|COMMITTER)_(NAME|EMAIL)|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|COUNT|KEY_\d+|VALUE_\d+)"
    r"|EXEC_PATH|CEILING_DIRECTORIES|ASKPASS|PROXY_COMMAND|(SSH|SSL|LFS).*)"
)
_ENV = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GIT_EDITOR": "false", "LANGUAGE": "en"}
_CONFIG = {
    # Hooks and file monitors are commands that no gate has seen, and a model may have edited them.
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.quotePath": "false",
    "color.ui": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
}
_SECONDS_TO_END = 2
_MESSAGE_LENGTH = 500


class GitError(PluginError):
    """git failed. `code` is its exit code, or None if it did not run to its end."""

    def __init__(self, message: str, code: int | None = None) -> None:
        super().__init__(message)
        self.code = code


class GitMissingError(GitError):
    """There is no git program."""


@dataclass(frozen=True)
class GitOutput:
    """What a git command printed: `data` on standard output, and `errors` on standard error."""

    code: int
    data: bytes
    errors: str

    @property
    def text(self) -> str:
        """Without the last line feed. Decoded as file names are, so any path in it can be opened."""
        return os.fsdecode(self.data).removesuffix("\n")

    @property
    def lines(self) -> list[str]:
        """Empty if nothing was printed."""
        return self.text.split("\n") if self.data else []

    @property
    def fields(self) -> list[str]:
        """The items that a command with `-z` printed."""
        return os.fsdecode(self.data).removesuffix("\0").split("\0") if self.data else []


@waits_in_def
async def run_git(
    folder: Path | str,
    *arguments: str | Path,
    input: bytes | None = None,
    ok: Container[int] = (0,),
    config: Mapping[str, str] | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float | None = 300,
) -> GitOutput:
    """Run git in `folder`, with no hooks, no optional locks and no prompts.

    Args:
        input: Its standard input.
        ok: The exit codes that are answers. Any other raises `GitError` with git's own message.
        config: Settings for this command, as with `git -c`.
        env: Variables to add, such as `GIT_INDEX_FILE`.
        timeout: In seconds. Then, or if the caller is cancelled, git is ended and removes its lock files.
    """
    if not (program := shutil.which("git")):
        raise GitMissingError("git is not installed, or not on the PATH.")
    name = next((f"git {it}" for it in map(str, arguments) if not it.startswith("-")), "git")
    settings = [part for item in {**_CONFIG, **(config or {})}.items() for part in ("-c", "=".join(item))]
    inherited = {
        key: it for key, it in os.environ.items() if not key.startswith("GIT_") or _KEPT.fullmatch(key)
    }
    try:
        process = await asyncio.create_subprocess_exec(
            *(program, "-C", folder, *settings, *arguments),
            stdin=asyncio.subprocess.DEVNULL if input is None else asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            env={**inherited, **_ENV, **(env or {})},
        )
    except (OSError, ValueError) as error:
        raise GitError(f"{name} could not be started: {error}.") from error
    try:
        async with asyncio.timeout(timeout):
            if input == b"" and process.stdin:
                process.stdin.close()  # Python 3.11 leaves it open when there is nothing to send.
            data, errors = await process.communicate(input)
            code = await process.wait()
    except TimeoutError:
        raise GitError(f"{name} did not finish within {timeout:g} seconds in {folder}.") from None
    finally:
        if process.returncode is None:
            await _end(process)
    output = GitOutput(code, data, errors.decode(errors="replace"))
    if code not in ok:
        said = one_line(re.sub(r"(?m)^(fatal|error): ", "", output.errors or data.decode(errors="replace")))
        raise GitError(f"{name} failed: {said[:_MESSAGE_LENGTH] or f'exit code {code}'}", code)
    return output


async def _end(process: asyncio.subprocess.Process) -> None:
    with suppress(ProcessLookupError):
        process.terminate()
        try:
            await asyncio.wait_for(process.wait(), _SECONDS_TO_END)
        except TimeoutError:
            process.kill()


@waits_in_def
async def repository_root(folder: Path) -> Path | None:
    """The top of the working tree that holds `folder`, or None if it is in none."""
    try:
        return Path((await run_git(folder, "rev-parse", "--show-toplevel")).text)
    except GitError as error:
        if re.search("not a git repository|must be run in a work tree", str(error)):
            return None
        raise
