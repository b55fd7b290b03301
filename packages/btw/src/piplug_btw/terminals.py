"""The shell command that opens a pane or window of the terminal in use. `{cmd}` is what runs there."""

import shutil
from collections.abc import Mapping
from typing import NamedTuple

from piplug import PluginError


class Terminal(NamedTuple):
    command: str
    variable: str = ""
    """One that it sets for the programs inside it, if TERM or TERM_PROGRAM may not name it."""


# By executable, in the order of choice when Pi runs in none of them.
_TERMINALS = {
    "xdg-terminal-exec": Terminal("xdg-terminal-exec {cmd}"),
    "kitty": Terminal("kitty {cmd}", "KITTY_WINDOW_ID"),
    "wezterm": Terminal("wezterm start -- {cmd}"),
    "ghostty": Terminal("ghostty -e {cmd}"),
    "alacritty": Terminal("alacritty -e {cmd}", "ALACRITTY_WINDOW_ID"),
    "foot": Terminal("foot {cmd}"),
    "ptyxis": Terminal("ptyxis --new-window -- {cmd}", "PTYXIS_VERSION"),
    "gnome-terminal": Terminal("gnome-terminal -- {cmd}", "GNOME_TERMINAL_SCREEN"),
    "konsole": Terminal("konsole -e {cmd}", "KONSOLE_VERSION"),
    "xfce4-terminal": Terminal("xfce4-terminal -x {cmd}"),
    "x-terminal-emulator": Terminal("x-terminal-emulator -e {cmd}"),
    "xterm": Terminal("xterm -e {cmd}", "XTERM_VERSION"),
}
_MAC_APPS = {
    "iterm.app": """osascript -e 'tell app "iTerm" to create window with default profile command "{cmd}"'""",
    "ghostty": "open -na Ghostty --args -e {cmd}",
}
_MAC_TERMINAL = (
    """osascript -e 'tell app "Terminal" to do script "{cmd}"' -e 'tell app "Terminal" to activate'"""
)
_IN_WSL = 'wsl.exe -d "$WSL_DISTRO_NAME" -e {cmd}'


def launcher(env: Mapping[str, str], platform: str) -> str:
    """A pane if Pi is in a multiplexer, else a window of the terminal in use, else of the default one."""
    if env.get("TMUX"):
        return "tmux split-window -h {cmd}"
    if env.get("ZELLIJ"):
        return "zellij run --close-on-exit -- {cmd}"

    def has(program: str) -> bool:
        return shutil.which(program, path=env.get("PATH")) is not None

    installed = [name for name in _TERMINALS if has(name)]
    in_use = _in_use(env, installed)
    if platform == "darwin":
        own = _TERMINALS[in_use].command if in_use else _MAC_TERMINAL
        return _MAC_APPS.get(env.get("TERM_PROGRAM", "").lower(), own)
    if env.get("WSL_DISTRO_NAME") and not in_use:
        if env.get("WT_SESSION") and has("wt.exe"):
            return f"wt.exe -w 0 split-pane {_IN_WSL}"
        if has("cmd.exe"):
            return f"cmd.exe /c start {_IN_WSL}"
    if installed and (env.get("DISPLAY") or env.get("WAYLAND_DISPLAY")):
        return _TERMINALS[in_use or installed[0]].command
    raise PluginError(
        "There is no tmux or terminal to open. Run Pi in tmux, or set PI_BTW_LAUNCH, as in 'kitty {cmd}'."
    )


def _in_use(env: Mapping[str, str], installed: list[str]) -> str | None:
    """TERM comes first: the other variables may be inherited from the terminal that started this one."""
    names = [env.get("TERM", "").removeprefix("xterm").strip("-"), env.get("TERM_PROGRAM", "").lower()]
    names += [name for name, terminal in _TERMINALS.items() if env.get(terminal.variable)]
    return next((name for name in names if name in installed), None)
