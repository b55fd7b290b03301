"""A full fork of the session, in a new pane or terminal window.

The launcher's command line holds only the path of a script. The question is a quoted word in that script,
so no launcher's own way of quoting can turn it into a command.
"""

import asyncio
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel

from piplug import Model, PluginError, one_line, plain
from piplug_btw import prompts
from piplug_btw.terminals import launcher

TIMEOUT = 20
# These describe the old window or its shell, and the new one has its own.
_LOCAL = re.compile(
    r"(TERM|TMUX|KITTY|WEZTERM|GHOSTTY|ALACRITTY|KONSOLE|PTYXIS|GNOME_TERMINAL|VTE|ITERM|LC_TERMINAL"
    r"|ZELLIJ|WT)(_.*)?"
    r"|TERMINFO|COLORTERM|WINDOWID|STY|COLUMNS|LINES|PWD|OLDPWD|SHLVL|_|SHELLOPTS|BASHOPTS|E?UID|PPID|WSL_INTEROP"
)


class Window(BaseModel):
    """`pi --fork` takes the branch of the file's last entry, which after `/tree` is not the current one."""

    version: int = 1


def pi_command(binary: str | None, session: Path | None, model: Model | None, question: str) -> list[str]:
    if session is None or not session.exists():
        raise PluginError("This session is not saved, so there is nothing to fork. /btw alone works without.")
    if not binary:
        program = [sys.executable, "-P", "-m", "piplug", "run"]
    elif found := shutil.which(Path(binary).expanduser()):
        program = [str(Path(found).absolute())]
    else:
        raise PluginError(f"PI_BTW_PI is {binary}, which is not an executable. Correct it or unset it.")
    # After a sentence, Pi cannot take the question for an option, an @file or a /command.
    message = [f"{prompts.FORK}\n\n{plain(question)}"] if question else []
    return [*program, "--fork", str(session), *(["--model", str(model)] if model else []), *message]


def script(command: Sequence[str], cwd: Path, env: Mapping[str, str]) -> str:
    """A terminal's server has an environment of its own, without this Pi's keys and settings."""
    carried = [name for name in env if name.isascii() and name.isidentifier() and not _LOCAL.fullmatch(name)]
    return "\n".join(
        [
            'rm -- "$0" || exit',
            *(f"export {name}={shlex.quote(env[name])}" for name in carried),
            f"cd {shlex.quote(str(cwd))} && {shlex.join(command)} && exit",
            "echo 'Pi failed. Press Enter to close.'; read -r _\n",
        ]
    )


async def launch(template: str | None, command: Sequence[str], cwd: Path) -> None:
    """Returns once the new window has begun to run `command`."""
    if sys.platform == "win32":
        raise PluginError("--window needs a POSIX shell. Run Pi in WSL, or use /btw alone.")
    template = template or launcher(os.environ, sys.platform)
    template = template if "{cmd}" in template else f"{template} {{cmd}}"
    with tempfile.TemporaryDirectory(prefix="piplug-btw-") as private, tempfile.TemporaryFile() as output:
        start = Path(private, "start")
        start.write_text(script(command, cwd, os.environ), encoding="utf-8", errors="replace")
        line = template.replace("{cmd}", shlex.join(["/bin/sh", str(start)]))
        # In a session of its own, the window outlives this Pi.
        process = subprocess.Popen(
            line,
            shell=True,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        deadline = asyncio.get_running_loop().time() + TIMEOUT
        while start.exists():
            if process.poll() or asyncio.get_running_loop().time() > deadline:
                output.seek(0)
                said = one_line(output.read(300).decode(errors="replace"))
                why = said or (
                    f"exit code {process.returncode}" if process.returncode else f"nothing in {TIMEOUT} s"
                )
                raise PluginError(
                    f"`{template}` opened no window ({why}). Set PI_BTW_LAUNCH to one that does."
                )
            await asyncio.sleep(0.02)
