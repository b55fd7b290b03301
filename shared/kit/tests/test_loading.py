import json
import shutil
import subprocess
import sys
import time
from contextlib import suppress

import psutil

from piplug._install.link import BRIDGE, link_path
from piplug.testing import Call

COMMAND = "@plugin.command\nasync def {0}(pi):\n    await pi.ui.notify('{0} works')\n"


def test_one_broken_plugin_is_reported_once_and_the_others_run(pi, plugin):
    plugin("def broken(:", "syntax")
    plugin("sys.exit(1)", "leaves")
    plugin(COMMAND.format("fine"))
    pi.extension("script.py", "open('ran', 'w')")
    pi.extension("_helper.py", "import piplug; open('ran', 'w')")
    rpc = pi.rpc()
    rpc.prompt("/fine")
    leaves, syntax, fine = rpc.notices
    assert "leaves.py did not load: SystemExit" in leaves
    assert "syntax.py did not load: SyntaxError" in syntax
    assert fine == "fine works"
    assert not (pi.project / "ran").exists()


def test_files_as_people_save_them(pi):
    pi.only()
    source = "from piplug import Plugin\n\nplugin = Plugin('{0}')\n" + COMMAND
    folder = pi.agent_dir / "extensions"
    (folder / "My Plugin.PY").write_bytes(
        b"\xef\xbb\xbf" + source.format("one").replace("\n", "\r\n").encode()
    )
    (folder / "json.py").write_text("from __future__ import annotations\n" + source.format("two"))
    rpc = pi.rpc()
    rpc.prompt("/one")
    rpc.prompt("/two")
    assert rpc.notices == ["one works", "two works"]


def test_no_file_in_the_project_shadows_a_module(pi, plugin):
    plugin("import colorsys\n" + COMMAND.format("fine"))
    for name in "json", "piplug", "pydantic", "colorsys", "sitecustomize":
        (pi.project / f"{name}.py").write_text("open('shadowed', 'w')")
    pi.env["PYTHONPATH"] = "."
    rpc = pi.rpc("--approve")
    rpc.prompt("/fine")
    assert rpc.notices == ["fine works"]
    assert not (pi.project / "shadowed").exists()


def test_an_untrusted_project_is_never_read(pi, plugin):
    plugin(COMMAND.format("fine"))
    plugin("open('ran', 'w')", "local", project=True)
    pi.settings({"piplug": {"disabled": ["probe"]}}, project=True)
    rpc = pi.rpc()
    rpc.prompt("/fine")
    assert rpc.notices == ["fine works"]
    assert not (pi.project / "ran").exists()


def test_a_warm_start_does_not_wait_for_python(pi, plugin):
    plugin("while Path('hold').exists():\n    time.sleep(0.01)\n" + COMMAND.format("fine"))
    pi.rpc().close()
    (pi.project / "hold").touch()
    pi.settings({"theme": "light"})
    rpc = pi.rpc()
    assert "fine" in rpc.commands()
    rpc.prompt("/fine", wait=False)
    rpc.prompt("hi")
    assert rpc.notices == []
    (pi.project / "hold").unlink()
    rpc.wait_until(lambda: rpc.notices == ["fine works"])


def test_one_host_serves_every_session_and_leaves_with_pi(pi, plugin):
    plugin("@plugin.command\nasync def pid(pi):\n    await pi.ui.notify(str(os.getpid()))")
    rpc = pi.rpc()
    rpc.prompt("/pid")
    rpc.send("new_session")
    rpc.prompt("/pid")
    assert rpc.notices[0] == rpc.notices[1]
    host = psutil.Process(int(rpc.notices[0]))
    rpc.close()
    with suppress(psutil.NoSuchProcess):
        deadline = time.monotonic() + 30
        while host.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.02)


def test_a_lost_interpreter_keeps_gates_shut(pi, plugin, tmp_path):
    plugin("@plugin.gate\nasync def allow(pi, call): ...")
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    loader = link_path(pi.agent_dir)
    loader.write_text(loader.read_text().replace(sys.executable, str(python)))
    pi.rpc().close()
    python.unlink()
    pi.model.script(Call("bash", command="touch made"))
    rpc = pi.rpc()
    rpc.prompt("go")
    assert rpc.notices == [
        f"piplug is linked to {python}, which is gone. Install piplug again and run `piplug link`."
    ]
    assert not (pi.project / "made").exists()


def test_a_host_that_keeps_dying_is_not_restarted_for_ever(pi, plugin):
    plugin("""
        @plugin.hook
        async def die(pi, event: SessionStart):
            with open("starts", "a") as file:
                file.write("x")
            os._exit(9)

        @plugin.hook
        async def watch(pi, event: TurnEnd) -> None: ...
    """)
    rpc = pi.rpc()
    starts = pi.project / "starts"
    rpc.wait_until(lambda: starts.exists() and starts.read_text() == "xxx")
    rpc.wait_until(lambda: not psutil.Process(rpc.pid).children())
    rpc.prompt("hi")
    assert not psutil.Process(rpc.pid).children()
    assert len(rpc.notices) == 1


def test_piplug_plugins_selects_installed_plugins(pi):
    pi.only("Piplug-Continue", "nonesuch")
    rpc = pi.rpc()
    assert "c" in rpc.commands()
    assert rpc.notices == ['PIPLUG_PLUGINS names "nonesuch", which is not installed. See `piplug list`.']
    pi.only()
    assert "c" not in pi.rpc().commands()


def test_an_import_that_ends_python_costs_only_its_own_plugin(pi, plugin):
    plugin("os._exit(7)", "fatal")
    plugin(COMMAND.format("fine"))
    for _ in "cold", "warm":
        rpc = pi.rpc()
        rpc.prompt("/fine")
        failure, works = rpc.notices
        assert "fatal.py did not load: it ended Python (exit code 7)." in failure
        assert works == "fine works"


def test_a_host_of_another_version_keeps_the_gates_shut_until_reload(pi, plugin):
    gate = "@plugin.gate\nasync def allows(pi, call): ...\n"
    plugin(gate)
    copy = shutil.copytree(BRIDGE.parent, pi.home / "bridge")
    link = link_path(pi.agent_dir)
    link.write_text(link.read_text().replace(json.dumps(str(BRIDGE)), json.dumps(str(copy / BRIDGE.name))))
    pi.rpc().close()
    wire = copy / "protocol.gen.ts"
    current = wire.read_bytes()
    wire.write_bytes(current + b"// an older one\n")
    rpc = pi.rpc()
    wire.write_bytes(current)
    plugin(gate + "# upgraded\n")
    rpc.send("new_session")
    pi.model.script(Call("bash", command="touch made"), "Done.", Call("bash", command="touch made"))
    rpc.prompt("go")
    assert "Type /reload" in rpc.tool_results[-1].text
    assert any("Type /reload" in notice for notice in rpc.notices)
    assert not (pi.project / "made").exists()
    rpc.reload()
    rpc.prompt("go")
    assert (pi.project / "made").exists()


def test_a_bridge_that_names_no_version_is_refused(tmp_path):
    load = {"id": 1, "op": "load", "session": 0, "args": {"agentDir": str(tmp_path), "fatal": {}}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-m", "piplug._host"], **pipes) as host:
        print(json.dumps(load), file=host.stdin, flush=True)
        assert "Type /reload" in json.loads(next(filter(str.strip, host.stdout)))["error"]
