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


@dataclass(frozen=True)
class Escape:
    protocol: Literal["osc9", "osc99", "osc777", "bell"]
    tmux: bool = False

    def __str__(self) -> str:
        advice = " tmux passes them on only with `set -g allow-passthrough all`." if self.tmux else ""
        return f"They go to the terminal as {self.protocol}.{advice}"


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
        case "auto" if not (env.get("SSH_CONNECTION") or env.get("SSH_TTY")):
            route = _desktop(platform, env, which)
            return route if isinstance(route, Program) else _terminal(env)
        case "auto" | "terminal":
            return _terminal(env)
        case "bell":
            return Escape("bell")
        case protocol:
            return Escape(protocol, bool(env.get("TMUX")))


def _desktop(platform: str, env: Mapping[str, str], which: Which) -> Program | Nowhere:
    kind = Program
    if platform == "darwin":
        name, arguments = "osascript", [word for line in _APPLESCRIPT for word in ("-e", line)]
    elif platform == "win32" or env.get("WSL_DISTRO_NAME"):
        kind, name, arguments = Toast, "powershell.exe", ["-NoProfile", "-NonInteractive"]
    elif env.get("DISPLAY") or env.get("WAYLAND_DISPLAY"):
        name, arguments = "notify-send", ["--app-name=Pi", "--"]
    else:
        return Nowhere('There is no desktop here. Set notify.method to "auto".')
    path = which(name)
    return kind((path, *arguments)) if path else Nowhere(f"{name} is not on PATH. Install it.")


def _terminal(env: Mapping[str, str]) -> Escape:
    """SSH passes on TERM and LC_*, and little else."""
    tmux = bool(env.get("TMUX"))
    if "kitty" in env.get("TERM", "") or env.get("KITTY_WINDOW_ID"):
        return Escape("osc99", tmux)
    if env.get("TERM_PROGRAM") == "iTerm.app" or env.get("LC_TERMINAL") == "iTerm2":
        return Escape("osc9", tmux)
    return Escape("osc777", tmux)
