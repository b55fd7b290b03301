import os
import shlex
import signal
from pathlib import Path

import psutil
from pytest_bdd import given, parsers, scenarios, then, when
from tests.waiting import wait_ended

import piplug._cli.demo
from piplug._install.link import BRIDGE, link_path
from piplug.testing import Call

scenarios("kit.feature")

HELLO = Path(piplug._cli.demo.__file__).with_name("hello.py")


@given(parsers.parse("the hello plugin in the {scope} extensions folder"))
def hello(pi, scene, scope):
    scene.plugin = pi.extension("hello.py", HELLO, project=scope == "project")


@when(parsers.parse('"{old}" is changed to "{new}" in the plugin'))
def edit(scene, old, new):
    scene.plugin.write_text(scene.plugin.read_text().replace(old, new))


@when(parsers.parse('the model counts the words in "{path}"'))
def count_words(pi, rpc, path):
    pi.model.script(Call("word_count", path=path))
    rpc.prompt("go")


@when(parsers.parse('the model runs "{command}"'))
def run_bash(pi, rpc, command):
    pi.model.script(Call("bash", command=command))
    rpc.prompt("go")


@when(parsers.parse('Pi runs with "{arguments}" and the model runs "{command}"'))
def run_once(pi, arguments, command):
    pi.model.script(Call("bash", command=command))
    assert pi.run(*shlex.split(arguments)).returncode == 0


@then(parsers.parse('the model was told "{text}"'))
def told(pi, text):
    assert pi.model.requests[-1].messages[-1].text == text


@then(parsers.parse('the project has no file "{name}"'))
def no_file(pi, name):
    assert not (pi.project / name).exists()


@given("a gate that never answers the first time")
def stuck_gate(pi):
    source = """
        import asyncio, os
        from piplug import Plugin

        plugin = Plugin("stuck")

        @plugin.command
        async def ping(pi):
            await pi.ui.notify("pong")

        @plugin.gate
        async def stuck(pi, call):
            await pi.ui.status(str(os.getpid()))
            await asyncio.Event().wait()
    """
    pi.extension("stuck.py", source)


@when(parsers.parse('the host is killed while the model runs "{command}"'))
def kill_host(pi, rpc, command):
    pi.model.script(Call("bash", command=command))
    rpc.prompt("go", wait=False)
    psutil.Process(int(rpc.wait_until(lambda: rpc.statuses.get("stuck")))).kill()
    rpc.wait_settled()


@given("a plugin that starts a subprocess and then blocks the host")
def blocking_plugin(pi):
    source = """
        import os, subprocess, sys, time
        from piplug import Plugin

        plugin = Plugin("block")

        @plugin.command
        async def block(pi):
            child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
            await pi.ui.status(f"{os.getpid()} {child.pid}")
            time.sleep(60)
    """
    pi.extension("block.py", source)


@when("Pi is killed in the middle of that")
def kill_pi(rpc, scene):
    rpc.prompt("/block", wait=False)
    pids = rpc.wait_until(lambda: rpc.statuses.get("block"))
    scene.pids = [int(pid) for pid in pids.split()]
    os.kill(rpc.pid, getattr(signal, "SIGKILL", signal.SIGTERM))


@then("neither the host nor its subprocess is left")
def nothing_left(scene):
    wait_ended(*scene.pids)


@given("Pi is linked to an environment that is gone")
def dead_link(pi):
    loader = link_path(pi.agent_dir)
    loader.write_text(loader.read_text().replace(BRIDGE.parent.name, "deleted"))


@given(parsers.parse('a JavaScript extension with the command "{command}" and the tool "{tool}"'))
def rival(pi, command, tool):
    source = f"""
        export default function (pi) {{
          pi.registerCommand("{command}", {{ handler: async (_, ctx) => ctx.ui.notify("from JavaScript") }});
          pi.registerTool({{ name: "{tool}", description: "x", parameters: {{ type: "object" }} }});
        }}
    """
    pi.extension("rival.js", source)


@given(parsers.parse('a JavaScript extension that registers "{command}" after piplug has'))
def late_rival(pi, command):
    source = f"""
        export default (pi) =>
          pi.on("resources_discover", () => pi.registerCommand("{command}", {{ handler: async () => {{}} }}));
    """
    pi.extension("rival.js", source)
