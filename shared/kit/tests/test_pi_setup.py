"""Finding Pi, and installing it. Shell scripts stand for Node and npm, so nothing is downloaded."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from piplug._base.errors import PluginError
from piplug._install.pi import PACKAGE, PINNED, ensure_pi, find_pi, pinned_pi

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs shell scripts")


@pytest.fixture
def programs(tmp_path, monkeypatch):
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setenv("PIPLUG_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("PIPLUG_PI", raising=False)
    node(folder, "v22.19.0")
    return folder


def script(path, body=""):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def node(folder, version):
    script(folder / "node", f'[ "$1" = --version ] && echo {version} || echo "$0"')


def npm_install_of_pi(folder):
    package = folder.parent / "node_modules" / PACKAGE
    package.mkdir(parents=True)
    (package / "package.json").write_text("{}")
    (folder / "pi").symlink_to(script(package / "cli.js"))
    return package


def test_the_pi_on_path_is_used_unless_another_is_named(programs, monkeypatch):
    assert find_pi() is None
    package = npm_install_of_pi(programs)
    assert (find_pi().argv, find_pi().package) == ([str(programs / "pi")], package)
    monkeypatch.setenv("PIPLUG_PI", str(script(programs / "other")))
    assert find_pi().argv == [str(programs / "other")]


def test_a_pi_whose_node_is_too_old_is_passed_over_or_explained(programs, monkeypatch):
    npm_install_of_pi(programs)
    node(programs, "v22.18.0")
    assert find_pi() is None
    monkeypatch.setenv("PIPLUG_PI", "pi")
    with pytest.raises(PluginError, match=r"needs Node 22\.19"):
        find_pi()


def test_callers_at_once_install_once(programs, capsys):
    log = programs / "log"
    script(programs / "npm", f'echo "$@" >> "{log}"')
    with ThreadPoolExecutor(4) as pool:
        commands = list(pool.map(lambda _: ensure_pi(), range(4)))
    assert commands == [find_pi()] * 4
    assert commands[0].env["PATH"].split(os.pathsep)[0] == str(programs)
    assert log.read_text().count(f"{PACKAGE}@{PINNED}") == 1
    assert f"Installing Pi {PINNED}" in capsys.readouterr().err


def test_a_failed_install_is_explained_and_started_afresh(programs, tmp_path):
    script(programs / "npm", "echo > half; echo no network >&2; exit 1")
    with pytest.raises(PluginError, match="no network"):
        pinned_pi()
    assert find_pi() is None
    script(programs / "npm")
    assert pinned_pi() == find_pi()
    assert not list(tmp_path.rglob("half"))


def test_a_missing_extra_is_named(programs, monkeypatch):
    monkeypatch.delitem(sys.modules, "piplug._install.provision", raising=False)
    monkeypatch.setitem(sys.modules, "rattler", None)
    with pytest.raises(PluginError, match=r"shared/kit\[testing\]"):
        pinned_pi()
