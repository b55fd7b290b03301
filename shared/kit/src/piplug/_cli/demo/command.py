"""`piplug demo`: a real Pi with every installed plugin, on a scripted model, in a throwaway home."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.metadata import entry_points

from piplug._cli.demo import BASICS, stage
from piplug.testing import PiHome, Tour

# Prefixes of the variables from which Pi learns about the terminal, the clipboard and the user's editor.
_TERMINAL = (
    *("TERM", "COLOR", "NO_COLOR", "FORCE_COLOR", "LC_", "TMUX", "STY", "ZELLIJ", "SSH_TTY", "SSH_C"),
    *("KITTY_", "GHOSTTY_", "WEZTERM_", "ITERM_", "ALACRITTY_", "KONSOLE_", "VTE_", "WT_", "WSL"),
    *("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR", "EDITOR", "VISUAL", "SHELL"),
)


def demo(pi_args: list[str]) -> int:
    tours = [BASICS, *_installed_tours()]
    with ExitStack() as stack:
        stack.enter_context(_unwinding_on_signals())
        home = stack.enter_context(PiHome())
        home.env.update({name: value for name, value in os.environ.items() if name.startswith(_TERMINAL)})
        stack.enter_context(stage(home, tours))
        pi = stack.enter_context(subprocess.Popen(home.command(*pi_args), cwd=home.project, env=home.env))
        stack.callback(pi.terminate)
        status = pi.wait()
    print("The demo's home, project and sessions are deleted.", file=sys.stderr)
    return status


def _installed_tours() -> Iterator[Tour]:
    for point in sorted(entry_points(group="piplug.demo"), key=lambda point: point.name):
        try:
            yield point.load()
        except Exception as error:
            print(f"The tour {point.value} is left out: {error!r}", file=sys.stderr)


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Closing the window must still end Pi and delete the home."""
    numbers = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]
    with ExitStack() as stack:
        for number in numbers:
            previous = signal.signal(number, lambda received, _: sys.exit(128 + received))
            stack.callback(signal.signal, number, previous)
        yield
