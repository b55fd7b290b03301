"""Which way a notification takes on this machine."""

import base64
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from piplug_notify.settings import NotifySettings

# Windows shows a toast only for an application that it knows, and PowerShell is one.
_TOAST = r"""
$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
$manager = [Windows.UI.Notifications.ToastNotificationManager,Windows.UI.Notifications,ContentType=WindowsRuntime]
$xml = $manager::GetTemplateContent([Windows.UI.Notifications.ToastTemplateType]::ToastText02)
$lines = [Text.Encoding]::UTF8.GetString([Convert]::FromBase64String('LINES')).Split("`n")
$nodes = $xml.GetElementsByTagName('text')
0, 1 | ForEach-Object { $null = $nodes.Item($_).AppendChild($xml.CreateTextNode($lines[$_])) }
$application = '{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe'
$manager::CreateToastNotifier($application).Show([Windows.UI.Notifications.ToastNotification]::new($xml))
"""  # noqa: E501
_APPLESCRIPT = ("on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run")
_TMUX_ADVICE = "tmux passes them on only with `set -g allow-passthrough all` (`on` in tmux 3.3)."

Protocol = Literal["osc9", "osc99", "osc777", "bell"]
# Terminals that are known to show a sequence, by a word in TERM, TERM_PROGRAM or LC_TERMINAL.
_TERMINALS: Mapping[str, Protocol] = {
    "kitty": "osc99",
    "vscode": "osc99",
    "iterm": "osc9",
    "ghostty": "osc777",
    "wezterm": "osc777",
    "foot": "osc777",
}


@dataclass(frozen=True)
class Program:
    command: tuple[str, ...]

    def arguments(self, title: str, body: str) -> list[str]:
        return [*self.command, title, body]

    def __str__(self) -> str:
        return f"They go through {self.command[0]}."


class Toast(Program):
    """PowerShell reads its arguments as code, so the texts travel encoded."""

    def arguments(self, title: str, body: str) -> list[str]:
        lines = base64.b64encode(f"{title}\n{body}".encode()).decode()
        script = _TOAST.replace("LINES", lines).encode("utf-16-le")
        return [*self.command, "-EncodedCommand", base64.b64encode(script).decode()]


class AppleScript(Program):
    def __str__(self) -> str:
        return f'{super().__str__()} If none shows, run `display notification "hi"` once in Script Editor.'


@dataclass(frozen=True)
class Escape:
    protocol: Protocol
    bell: bool = False
    """Whether to ring as well, because the sequence may be dropped or ignored."""
    tmux: bool = False

    def __str__(self) -> str:
        way = f"They go to the terminal as {self.protocol}{', with the bell' if self.bell else ''}."
        return f"{way} {_TMUX_ADVICE}" if self.tmux else way


@dataclass(frozen=True)
class Nowhere:
    reason: str

    def __str__(self) -> str:
        return self.reason


Route = Program | Escape | Nowhere
Which = Callable[[str], str | None]


def choose_route(options: NotifySettings, platform: str, env: Mapping[str, str], which: Which) -> Route:
    if options.command:
        return Program(tuple(options.command))
    match options.method:
        case "auto" | "desktop" if env.get("PIPLUG_THROWAWAY"):
            return Nowhere("A throwaway home leaves the real desktop alone.")
        case "desktop":
            return _desktop(platform, env, which)
        # macOS shows nothing from osascript until the user has allowed it in Script Editor.
        case "auto" if platform == "darwin" and not _terminal(env).bell:
            return _terminal(env)
        case "auto" if not (env.get("SSH_CONNECTION") or env.get("SSH_TTY")):
            route = _desktop(platform, env, which)
            return route if isinstance(route, Program) else _terminal(env)
        case "auto" | "terminal":
            return _terminal(env)
        case "bell":
            return Escape("bell")
        case protocol:
            return Escape(protocol, bell=_is_multiplexed(env), tmux=bool(env.get("TMUX")))


def _desktop(platform: str, env: Mapping[str, str], which: Which) -> Program | Nowhere:
    kind = Program
    if platform == "darwin":
        kind, name = AppleScript, "osascript"
        arguments = [word for line in _APPLESCRIPT for word in ("-e", line)]
    elif platform == "win32" or env.get("WSL_DISTRO_NAME"):
        kind, name, arguments = Toast, "powershell.exe", ["-NoProfile", "-NonInteractive"]
    elif env.get("DISPLAY") or env.get("WAYLAND_DISPLAY"):
        name, arguments = "notify-send", ["--app-name=Pi", "--"]
    else:
        return Nowhere('There is no desktop here. Set notify.method to "auto".')
    path = which(name)
    return kind((path, *arguments)) if path else Nowhere(f"{name} is not on PATH. Install it.")


def _terminal(env: Mapping[str, str]) -> Escape:
    """SSH passes on TERM and LC_*, and little else. VS Code sets TERM_PROGRAM on the far side itself."""
    clues = [env.get(name, "").lower() for name in ("TERM", "TERM_PROGRAM", "LC_TERMINAL")]
    clues += ["kitty"] if env.get("KITTY_WINDOW_ID") else []
    known = next((protocol for clue in clues for word, protocol in _TERMINALS.items() if word in clue), None)
    return Escape(known or "osc777", bell=not known or _is_multiplexed(env), tmux=bool(env.get("TMUX")))


def _is_multiplexed(env: Mapping[str, str]) -> bool:
    """tmux, Zellij and screen may drop a sequence, but they pass on the bell or mark the window."""
    return any(env.get(name) for name in ("TMUX", "ZELLIJ", "STY"))
