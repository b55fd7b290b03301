import os
import shlex
import subprocess
import sysconfig
from contextlib import closing
from importlib.metadata import entry_points
from pathlib import Path

import pytest
from pytest_bdd import given, parsers, scenarios, then, when

import piplug._cli.demo
from piplug._install.cache import cache_dir
from piplug._install.link import link_path
from piplug.testing import Rpc

scenarios("cli.feature")

PIPLUG = Path(sysconfig.get_path("scripts"), "piplug")


@pytest.fixture(autouse=True)
def same_pi(pi):
    """`piplug` finds the Pi that the other tests run."""
    pi.env["PIPLUG_CACHE_DIR"] = str(cache_dir())
    if named := os.environ.get("PIPLUG_PI"):
        pi.env["PIPLUG_PI"] = named


@given("Pi is not linked")
def unlinked(pi):
    link_path(pi.agent_dir).unlink()


@given("every installed plugin")
def all_plugins(pi):
    del pi.env["PIPLUG_PLUGINS"]


@given("the hello plugin as a file")
def hello(pi):
    pi.extension("hello.py", Path(piplug._cli.demo.__file__).with_name("hello.py"))


@given(parsers.parse('a plugin file "{name}" that imports a missing module'))
def broken(pi, name):
    pi.extension(f"{name}.py", f"from piplug import Plugin\nimport missing\nplugin = Plugin({name!r})\n")


@given("that module is only on PYTHONPATH, which Pi's plugins do not see")
def on_pythonpath(pi, tmp_path):
    (tmp_path / "missing.py").touch()
    pi.env["PYTHONPATH"] = str(tmp_path)


@given("no Pi on this machine")
def no_pi(pi, tmp_path):
    pi.env.pop("PIPLUG_PI", None)
    pi.env |= {"PATH": str(tmp_path), "PIPLUG_CACHE_DIR": str(tmp_path)}


@given(parsers.parse('the agent directory is called "{name}"'))
def agent_directory(pi, name):
    pi.env["PI_CODING_AGENT_DIR"] = str(pi.home / name)


@given(parsers.parse('a Pi that calls itself "{version}"'))
def other_pi(pi, tmp_path, version):
    (tmp_path / "pi").write_text(f"#!/bin/sh\necho {version}\n")
    (tmp_path / "pi").chmod(0o755)
    pi.env["PIPLUG_PI"] = str(tmp_path / "pi")


@when(parsers.re('I run "piplug(?P<arguments>.*)"$'))
def run(pi, scene, arguments):
    done = subprocess.run(
        [PIPLUG, *shlex.split(arguments)],
        cwd=pi.project,
        env={**pi.env, "COLUMNS": "200"},
        input="",
        capture_output=True,
        text=True,
    )
    scene.status, scene.said = done.returncode, " ".join(f"{done.stdout} {done.stderr}".split())


@when("I start Pi with piplug run", target_fixture="rpc")
def start(pi):
    with closing(Rpc([str(PIPLUG), "run", "--mode", "rpc"], pi.project, pi.env)) as rpc:
        yield rpc


@then(parsers.re('it (?P<ends>says|fails with) "(?P<text>.*)"$'))
def outcome(scene, ends, text):
    assert text in scene.said
    assert scene.status == (ends == "fails with"), scene.said


@then(parsers.parse('it does not say "{text}"'))
def unsaid(scene, text):
    assert text not in scene.said


@then("it calls every installed plugin ok")
def all_ok(scene):
    expected = [f"ok {point.name} {point.dist.version}" for point in entry_points(group="piplug")]
    assert expected
    assert [line for line in expected if line not in scene.said] == []


@then("it greets once, with no other notice")
def greets(rpc):
    rpc.prompt("/hello Ada")
    assert rpc.notices + rpc.errors == ["Hello, Ada"]
    assert [name for name in rpc.commands() if "hello" in name] == ["hello"]


@then("plain Pi greets")
def plain_greets(pi):
    greets(pi.rpc())


@then("plain Pi has no plugins and no notices")
def plain(pi):
    rpc = pi.rpc()
    assert "hello" not in rpc.commands()
    assert rpc.notices + rpc.errors == []


@then("there is still no link")
def no_link(pi):
    assert not link_path(pi.agent_dir).exists()


@then("the file in the link's place is unchanged")
def kept(pi):
    assert link_path(pi.agent_dir).read_text() == "export default function () {}"
