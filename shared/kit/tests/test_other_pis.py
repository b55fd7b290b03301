"""A Pi that lacks something loses only the features that need it, and the user is told once."""

import json
import sys

import pytest

from piplug._install.link import BRIDGE
from piplug._install.pi import PINNED
from piplug.testing import Call

PROBE = '''
    from piplug.agents import spawn

    @plugin.command
    async def ask(pi):
        await pi.ui.notify((await pi.ask("question")).text)

    @plugin.command
    async def child(pi):
        async with await spawn(pi, "kid", fork=True) as kid:
            await pi.ui.notify((await kid.prompt("question")).text)

    @plugin.tool
    async def echo(pi) -> str:
        """Echo."""
        return "echoed"

    @plugin.gate(tools=["bash"])
    async def refuse(pi, call):
        return Block("refused")
'''


@pytest.fixture
def altered(pi, plugin):
    """Starts Pi with the bridge loaded between two pieces of JavaScript that alter it."""

    def start(before="", after=""):
        plugin(PROBE)
        (pi.agent_dir / "extensions/piplug.ts").unlink()
        source = f"""
            import {{ AgentSession, DefaultResourceLoader }} from "@earendil-works/pi-coding-agent";
            export default async (pi) => {{
              {before}
              await (await import({json.dumps(str(BRIDGE))})).default(pi, {json.dumps(sys.executable)});
              {after}
            }};
        """
        pi.extension("altered.ts", source)
        rpc = pi.rpc()
        rpc.wait_until(lambda: rpc.notices)
        return rpc

    return start


def assert_tools_and_gates_work(pi, rpc):
    pi.model.script(Call("echo"), Call("bash", command="true"), "Done.")
    rpc.prompt("go")
    assert [it.text for it in rpc.tool_results] == ["echoed", "refused"]


def test_a_pi_that_cannot_count_a_plugins_usage_still_answers(pi, altered):
    rpc = altered(before="delete pi.appendUsage;")  # as in Pi 1.6.0
    for command in ("/ask", "/child"):
        rpc.prompt(command)
    rpc.send("new_session")
    rpc.prompt("/ask")
    notice, *answers = rpc.notices
    assert "lacks appendUsage, so piplug goes without: counting what plugins spend." in notice
    assert f"made for Pi {PINNED}" in notice
    assert answers == ["OK."] * 3


def test_a_missing_method_costs_its_own_feature_before_anything_is_paid_for(pi, altered):
    rpc = altered(before="delete AgentSession.prototype.setActiveToolsByName;")
    rpc.prompt("/child")
    assert pi.model.requests == []
    rpc.prompt("/ask")
    notice, failure, answer = rpc.notices
    assert "lacks setActiveToolsByName, so piplug goes without: child agents." in notice
    assert (failure, answer) == (f"/child: {notice}", "OK.")
    assert_tools_and_gates_work(pi, rpc)


def test_without_the_sdk_session_commands_tools_and_gates_still_work(pi, altered):
    rpc = altered(
        before="const { bindExtensions } = AgentSession.prototype;",
        after="AgentSession.prototype.bindExtensions = bindExtensions;",
    )
    assert_tools_and_gates_work(pi, rpc)
    (notice,) = rpc.notices
    assert "lacks AgentSession.bindExtensions" in notice
    rpc.prompt("/ask")
    assert "goes without: a plugin's own requests to models." in rpc.notices[-1]
    assert rpc.errors == []
