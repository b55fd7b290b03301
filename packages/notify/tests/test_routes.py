import base64
import re
import sys

import pytest

from piplug import PluginError
from piplug_notify.delivery import run_notifier
from piplug_notify.routes import choose_route
from piplug_notify.settings import NotifySettings
from piplug_notify.watch import duration


def route(platform, env, installed=True, **options):
    return choose_route(NotifySettings(**options), platform, env, lambda name: name if installed else None)


@pytest.mark.parametrize(
    ("platform", "env", "options", "said"),
    [
        ("linux", {"DISPLAY": ":0"}, {}, "through notify-send"),
        ("linux", {"WAYLAND_DISPLAY": "w"}, {}, "through notify-send"),
        ("linux", {"DISPLAY": ":0"}, {"installed": False}, "as osc777"),
        ("linux", {"DISPLAY": ":0"}, {"installed": False, "method": "desktop"}, "notify-send is not on PATH"),
        ("linux", {}, {"method": "desktop"}, "no desktop"),
        ("linux", {"WSL_DISTRO_NAME": "Debian", "DISPLAY": ":0"}, {}, "through powershell.exe"),
        ("win32", {}, {}, "through powershell.exe"),
        ("darwin", {}, {}, "through osascript"),
        ("darwin", {"SSH_CONNECTION": "x", "LC_TERMINAL": "iTerm2"}, {}, "as osc9."),
        ("linux", {"SSH_TTY": "x", "DISPLAY": ":10", "TERM": "xterm-kitty"}, {}, "as osc99."),
        ("linux", {"TMUX": "x"}, {}, "`set -g allow-passthrough all` (`on` in tmux 3.3)"),
        ("darwin", {"TERM_PROGRAM": "iTerm.app"}, {}, "as osc9."),
        ("darwin", {"TERM": "xterm-ghostty"}, {}, "as osc777."),
        ("darwin", {"TERM_PROGRAM": "WezTerm"}, {}, "as osc777."),
        ("darwin", {"TERM_PROGRAM": "vscode", "LC_TERMINAL": "iTerm2"}, {}, "as osc99."),
        ("darwin", {"TERM_PROGRAM": "Apple_Terminal"}, {}, "once in Script Editor"),
        ("darwin", {"TMUX": "x", "LC_TERMINAL": "iTerm2"}, {}, "through osascript"),
        ("darwin", {"TERM_PROGRAM": "iTerm.app"}, {"method": "desktop"}, "through osascript"),
        ("linux", {"SSH_CONNECTION": "x", "TERM_PROGRAM": "vscode"}, {}, "as osc99."),
        ("linux", {"SSH_TTY": "x", "TERM": "alacritty"}, {}, "as osc777, with the bell."),
        ("linux", {"SSH_TTY": "x", "TERM": "xterm-256color"}, {}, "as osc777, with the bell."),
        ("linux", {"SSH_TTY": "x", "TERM": "foot", "ZELLIJ": "0"}, {}, "as osc777, with the bell."),
        ("darwin", {}, {"method": " OSC 9"}, "as osc9."),
        ("darwin", {}, {"method": "bell"}, "as bell"),
        ("darwin", {"SSH_TTY": "x"}, {"command": ["mine", "-q"]}, "through mine"),
        ("darwin", {"PIPLUG_THROWAWAY": "1"}, {}, "leaves the real desktop alone"),
    ],
)
def test_the_route_suits_the_machine(platform, env, options, said):
    assert said in str(route(platform, env, **options))


def test_texts_are_never_part_of_a_script():
    title = "Pi · '’\"; $(calc) `n 한글"
    assert route("darwin", {}).arguments(title, "Done")[-3:] == ["end run", title, "Done"]
    assert route("linux", {"DISPLAY": ":0"}).arguments(title, "Done")[-3:] == ["--", title, "Done"]
    script = base64.b64decode(route("win32", {}).arguments(title, "Done")[-1]).decode("utf-16-le")
    assert "calc" not in script
    assert base64.b64decode(re.search(r"FromBase64String\('(.*?)'", script)[1]).decode() == f"{title}\nDone"


@pytest.mark.parametrize(
    ("command", "timeout", "fault"),
    [
        (["./no-such-notifier"], 30, "did not start"),
        ([sys.executable, "-c", "raise SystemExit('no\\nbus')"], 30, "failed: no bus. Change"),
        ([sys.executable, "-c", "raise SystemExit(3)"], 30, "failed: exit code 3"),
        ([sys.executable, "-c", "import time; time.sleep(60)"], 0.1, "did not finish in 0.1 s"),
    ],
)
def test_a_notifier_that_fails_is_explained(command, timeout, fault):
    with pytest.raises(PluginError, match=fault):
        run_notifier(command, timeout)


def test_durations():
    assert [duration(it) for it in (0.1, 59.4, 59.6, 125, 3725)] == ["1s", "59s", "1m 0s", "2m 5s", "1h 2m"]
