import json
import random
import subprocess
import sys
from pathlib import Path

import pytest

from piplug import PluginError
from piplug.events import MessageEnd, MessageUpdate, ToolExecutionEnd, ToolExecutionStart
from piplug_btw import window
from piplug_btw.arguments import check_size, parse
from piplug_btw.progress import Progress
from piplug_btw.terminals import launcher
from piplug_btw.threads import Cleared, Handed, Turn, Use, gather
from piplug_btw.views import draw_handed


@pytest.mark.parametrize(
    ("typed", "parsed"),
    [
        ("", (None, "")),
        ("clear", (None, "clear")),
        ("--Clear ", ("--clear", "")),
        ("--clear does what in pytest?", (None, "--clear does what in pytest?")),
        ("--model a/b", ("--model", "a/b")),
        ("--model means what?", (None, "--model means what?")),
        ("--force?", (None, "--force?")),
        ("--window\na\n  b", ("--window", "a\n  b")),
        ("-- --send does what?", (None, "--send does what?")),
    ],
)
def test_options_and_questions(typed, parsed):
    assert parse(typed) == parsed


def test_the_size_limit_is_in_bytes():
    check_size("a" * 100_000)
    with pytest.raises(PluginError, match="100,000 bytes"):
        check_size("界" * 40_000)


def test_threads_come_last_used_first_and_a_turn_counts_once():
    turns = [Turn(thread=name, question=str(number)) for number, name in enumerate("abca")]
    threads = gather([*turns, turns[-1]], [Cleared(threads=["c"])])
    assert [[turn.question for turn in it.turns] for it in threads] == [["0", "3"], ["1"]]


def test_a_message_of_the_first_release_is_drawn():
    entry = json.loads(Path(__file__).with_name("first-release.jsonl").read_text().splitlines()[-1])
    assert draw_handed(Handed.model_validate(entry["details"]["record"])).body.text == "It is 8080."


def reply(progress, text, stop):
    for letter in text:
        progress.take(MessageUpdate(assistant_message_event={"type": "text_delta", "delta": letter}))
    usage = {"input": 1, "output": 2, "cacheRead": 3, "cacheWrite": 4, "cost": {"total": 1}}
    message = {"role": "assistant", "provider": "p", "model": "m", "usage": usage, "stopReason": stop}
    progress.take(MessageEnd(message={**message, "content": [{"type": "text", "text": text}]}))


@pytest.mark.parametrize("seed", range(20))
def test_a_retried_reply_replaces_the_broken_one(seed):
    chance, turn = random.Random(seed), Turn(thread="a", question="?")
    progress, expected, replies = Progress(turn), [], 0
    for number in range(5):
        for _ in range(broken := chance.randrange(3)):
            reply(progress, chance.choice(["", "broken"]), "error")
        reply(progress, text := chance.choice(["", f"text {number}"]), "toolUse")
        call, failed = {"tool_call_id": "same", "tool_name": "read"}, chance.random() < 0.5
        progress.take(ToolExecutionStart(**call, args={"path": "a\nb", "limit": 1}))
        progress.take(ToolExecutionEnd(**call, is_error=failed))
        expected += [text, Use(tool="read", subject="a b", status="failed" if failed else "done")]
        replies += broken + 1
    assert turn.steps == [step for step in expected if step]
    assert (turn.input_tokens, turn.cached_tokens, turn.cost) == (5 * replies, 3 * replies, replies)


@pytest.mark.parametrize("seed", range(5))
def test_the_script_passes_any_text_on_and_removes_itself(seed, tmp_path):
    pieces = [*"'\"`\\\n $;&|#!*{}%界", "$(touch made)", "{cmd}"]
    text = "".join(random.Random(seed).choices(pieces, k=200))
    show = "import json, os, sys; print(json.dumps([sys.argv[1], os.getenv('KEY'), os.getenv('TMUX_PANE')]))"
    env = {"KEY": text, "TMUX_PANE": "%1", "odd name": "x"}
    start = tmp_path / "start"
    start.write_text(window.script([sys.executable, "-c", show, text], tmp_path, env), encoding="utf-8")
    ran = subprocess.run(["/bin/sh", start], capture_output=True, env={"PATH": "/bin:/usr/bin"}, check=True)
    assert json.loads(ran.stdout) == [text, text, None]
    assert list(tmp_path.iterdir()) == []


DESKTOP = {"DISPLAY": ":0", "TERM": "xterm-256color"}
WSL = {"WSL_DISTRO_NAME": "Debian", **DESKTOP}


@pytest.mark.parametrize(
    ("platform", "env", "start"),
    [
        ("linux", {**DESKTOP, "TMUX": "x"}, "tmux split-window"),
        ("linux", {"ZELLIJ": "0"}, "zellij run"),
        ("linux", {**DESKTOP, "TERM": "alacritty", "KONSOLE_VERSION": "1"}, "alacritty "),
        ("linux", {**DESKTOP, "TERM": "xterm-kitty"}, "kitty "),
        ("linux", {**DESKTOP, "PTYXIS_VERSION": "48"}, "ptyxis --new-window"),
        ("linux", {**DESKTOP, "KONSOLE_VERSION": "250401"}, "konsole "),
        ("linux", {**DESKTOP, "TERM_PROGRAM": "vscode"}, "xdg-terminal-exec "),
        ("linux", {**WSL, "WT_SESSION": "x"}, "wt.exe -w 0 split-pane wsl.exe"),
        ("linux", WSL, "cmd.exe /c start wsl.exe"),
        ("linux", {**WSL, "TERM": "xterm-kitty"}, "kitty "),
        ("darwin", {"TERM_PROGRAM": "iTerm.app"}, """osascript -e 'tell app "iTerm" """),
        ("darwin", {"TERM_PROGRAM": "Apple_Terminal"}, """osascript -e 'tell app "Terminal" """),
        ("darwin", {"TERM_PROGRAM": "ghostty"}, "open -na Ghostty"),
        ("darwin", {"TERM": "xterm-kitty"}, "kitty "),
    ],
)
def test_the_launcher_is_the_terminal_in_use(tmp_path, platform, env, start):
    for name in "kitty", "alacritty", "ptyxis", "konsole", "xdg-terminal-exec", "wt.exe", "cmd.exe":
        (tmp_path / name).touch(0o755)
    assert launcher({**env, "PATH": str(tmp_path)}, platform).startswith(start)


def test_an_installed_terminal_is_the_last_resort_and_needs_a_display(tmp_path):
    (tmp_path / "kitty").touch(0o755)
    assert launcher({**DESKTOP, "PATH": str(tmp_path)}, "linux").startswith("kitty ")
    with pytest.raises(PluginError, match="PI_BTW_LAUNCH"):
        launcher({"PATH": str(tmp_path)}, "linux")
