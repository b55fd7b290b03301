"""Moving to a new session and within one, in a real Pi."""

import json

import pytest

from piplug.testing import Call

PLUGIN = '''
@plugin.command
async def hop(pi: Session, args: str) -> None:
    try:
        await pi.new_session(args, name="Second")
    except asyncio.CancelledError:
        (pi.cwd / "cancelled").touch()
        raise

@plugin.tool
async def leap(pi: Session) -> None:
    """Leap."""
    await pi.new_session("from a tool")
'''


@pytest.fixture(autouse=True)
def hopping(plugin):
    plugin(PLUGIN)


def test_it_starts_from_the_prompt_on_the_same_model(pi):
    rpc = pi.rpc()
    rpc.prompt("first")
    rpc.send("set_model", provider="scripted", modelId="reasoning")
    rpc.send("set_thinking_level", level="high")
    old = rpc.session_file
    rpc.prompt("/hop /hop is only text here", wait=False)
    pi.model.wait_for_requests(2)
    rpc.wait_settled()
    request, state = pi.model.requests[-1], rpc.send("get_state")
    assert [message.text for message in request.messages] == ["/hop is only text here"]
    assert (request.model, state["thinkingLevel"], state["sessionName"]) == ("reasoning", "high", "Second")
    assert json.loads(rpc.session_file.read_text().splitlines()[0])["parentSession"] == str(old)
    assert (pi.project / "cancelled").exists()
    assert rpc.notices + rpc.errors == []


def test_print_mode_waits_for_the_new_run(pi):
    pi.model.script("Arrived.")
    done = pi.run("-p", "/hop go")
    assert (done.returncode, done.stdout, done.stderr) == (0, "Arrived.\n", "")


def test_refusals_leave_the_session_as_it_is(pi):
    pi.extension("stay.js", 'export default (pi) => pi.on("session_before_switch", () => ({ cancel: true }))')
    rpc = pi.rpc()
    old = rpc.session_file
    rpc.prompt("/hop")
    rpc.prompt("/hop go")
    assert rpc.notices == [
        "/hop: The prompt is empty. Leave it out to start no run.",
        "/hop: An extension cancelled the new session.",
    ]
    pi.model.script(Call("leap"), "Done.")
    rpc.prompt("leap")
    assert "does not work in a tool" in rpc.tool_results[-1].text
    assert rpc.session_file == old


def test_prompts_are_listed_and_gone_back_to(pi, plugin):
    plugin("""
@plugin.command
async def back(pi: Session) -> None:
    first, second = await pi.prompts(clip=3)
    await pi.go_to(second.id)
    lists = [
        [first, second],
        await pi.prompts(),
        await pi.prompts(at=second.id, last=1),
        await pi.prompts(at=second.id, until=first.time),
    ]
    await pi.ui.notify(str([[it.text for it in found] for found in lists]))
    await pi.prompts(at="nothing")
""")
    rpc = pi.rpc()
    for text in "first", "second", "/back", "third":
        rpc.prompt(text)
    assert rpc.notices == [
        "[['fir', 'sec'], ['first'], ['second'], ['first']]",
        "/back: This session has no entry nothing.",
    ]
    assert [it.text for it in pi.model.requests[-1].messages if it.role == "user"] == ["first", "third"]
