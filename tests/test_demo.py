import os
import signal
import subprocess
import sys
import sysconfig
from contextlib import closing
from pathlib import Path

import pytest
from pytest_bdd import given, parsers, scenarios, then, when

from piplug._cli.demo import BASICS, stage
from piplug._install.cache import cache_dir
from piplug.testing import Terminal
from piplug_ask_user.tour import tour as asking_tour

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")

scenarios("demo.feature")


@given(
    parsers.re(r"the demo is open in a terminal (?:of )?(?P<columns>\d+) (?:columns wide|by (?P<rows>\d+))"),
    target_fixture="terminal",
)
def open_demo(columns, rows, tmp_path, pi_command):
    places = {name: tmp_path / name for name in ("HOME", "TMPDIR")}
    for place in places.values():
        place.mkdir()
    env = {**os.environ, **{name: str(place) for name, place in places.items()}}
    env["PIPLUG_CACHE_DIR"] = str(cache_dir())
    command = [str(Path(sysconfig.get_path("scripts"), "piplug")), "demo"]
    with closing(
        Terminal(command, places["HOME"], env, columns=int(columns), rows=int(rows or 100))
    ) as terminal:
        terminal.wait_for("piplug demo.")
        yield terminal


@when("the terminal hangs up")
def hang_up(terminal):
    os.killpg(terminal.pid, signal.SIGHUP)


@then(parsers.parse("the demo ends with status {status:d} and leaves nothing behind"))
def ends(terminal, status, tmp_path):
    assert terminal.wait_exit() == status
    assert not list((tmp_path / "HOME").iterdir())
    assert not list((tmp_path / "TMPDIR").glob("piplug-*"))


def test_a_second_pi_can_start_in_the_demos_home(pi):
    with stage(pi, []):
        command = [sys.executable, "-m", "piplug", "run", "-p", "hello"]
        second = subprocess.run(
            command, cwd=pi.project, env=pi.env, input="", capture_output=True, text=True, check=False
        )
    assert "I am a scripted model" in second.stdout, second.stderr


def test_a_recalled_memory_hides_no_prompt_from_another_tour(pi):
    pi.only("memory", "ask-user")
    with stage(pi, [BASICS, asking_tour]):
        rpc = pi.rpc()
        rpc.prompt("hello")
        rpc.prompt("/remember We paint the tower in May")
        rpc.prompt("paint the tower", wait=False)
        assert "Which colour" in rpc.dialog().title
    assert pi.model.requests[-1].messages[-1].text.startswith("[Memory]")
