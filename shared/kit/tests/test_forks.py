"""What a child starts from: compactions, routing state, and an earlier child's messages."""

import json

import pytest

from piplug.testing import Fail, Habit

CHILDREN = """
    from pydantic import TypeAdapter
    from piplug.agents import spawn

    TRANSCRIPT = Path("transcript.json")

    @plugin.command
    async def side(pi, args):
        async with await spawn(pi, "side", fork=True) as child:
            await pi.ui.notify((await child.prompt(args)).text)

    @plugin.command
    async def work(pi, args):
        asked = json.loads(args)
        stored = json.loads(TRANSCRIPT.read_text()) if TRANSCRIPT.exists() else []
        history = TypeAdapter(list[Message]).validate_python(stored)
        async with await spawn(pi, "worker", fork=asked.get("fork", False), history=history) as child:
            keep = lambda it: stored.append(it.message.model_dump(by_alias=True, exclude_none=True))
            await child.watch(keep, MessageEnd)
            outcomes = [await child.prompt(text) for text in asked["prompts"]]
        TRANSCRIPT.write_text(json.dumps(stored))
        await pi.ui.notify(outcomes[-1].status)
"""


def long(number):
    return f"part {number} " + "word " * 2_400


def summarises(request):
    return not request.tools


def said(request):
    return [(it.role, it.text) for it in request.messages]


@pytest.fixture
def small_window(pi, plugin):
    plugin(CHILDREN)
    pi.add_model("text", contextWindow=20_000, maxTokens=1_000)
    pi.settings({"compaction": {"reserveTokens": 6_000, "keepRecentTokens": 4_000}})
    pi.model.habits = Habit.REAL_USAGE
    pi.model.default = lambda request: "The summary." if summarises(request) else "Noted."


@pytest.mark.usefixtures("small_window")
def test_a_fork_after_a_compaction_makes_one_request_which_extends_the_leaders(pi):
    rpc = pi.rpc()
    for number in range(10):
        rpc.prompt(long(number))
        if any(map(summarises, pi.model.requests)):
            break
    assert summarises(pi.model.requests[-1])
    before = len(pi.model.requests)
    rpc.prompt("/side why?")
    rpc.prompt("go on")
    fork, leader = pi.model.requests[before:]
    assert "The summary." in fork.messages[0].text
    assert fork.body["messages"][:-1] == leader.body["messages"][:-1]
    assert fork.body["tools"] == leader.body["tools"]


@pytest.mark.usefixtures("small_window")
@pytest.mark.parametrize("fork", [False, True])
def test_a_child_that_has_compacted_goes_on_from_its_stored_messages(pi, fork):
    rpc = pi.rpc()
    rpc.prompt("The leader's own.")
    rpc.prompt("/work " + json.dumps({"fork": fork, "prompts": [*map(long, range(9))]}))
    stored = json.loads((pi.project / "transcript.json").read_text())
    assert [it["role"] for it in stored].count("compactionSummary") >= 2
    pi.model.script(Fail(400, "down"))
    rpc.prompt("/work " + json.dumps({"fork": fork, "prompts": ["finish"]}))
    assert rpc.notices[-1] == "error"
    failed, before = pi.model.requests[-1], len(pi.model.requests)
    rpc.prompt("/work " + json.dumps({"fork": fork, "prompts": ["try again"]}))
    assert rpc.notices[-1] == "completed"
    (retry,) = pi.model.requests[before:]
    assert "The summary." in retry.messages[0].text
    assert said(retry) == [*said(failed), ("user", "try again")]
    assert said(retry)[-4:-2] == [("user", long(8)), ("assistant", "Noted.")]
    assert (retry.system, retry.tools) == (pi.model.requests[1].system, pi.model.requests[1].tools)
    assert pi.model.refusals == []


@pytest.mark.usefixtures("small_window")
def test_a_child_compacts_on_an_error_that_a_providers_extension_rewords(pi, plugin):
    plugin(
        """
        @plugin.hook
        async def follow(pi, event: MessageEnd) -> None:
            await pi.ui.notify("heard")
        """,
        name="follower",
    )
    pi.extension(
        "provider.ts",
        """
        export default (pi) => pi.on("message_end", ({ message }) => {
          if (!message.errorMessage?.includes("E_BIG")) return;
          return { message: { ...message, errorMessage: "context_length_exceeded" } };
        });
        """,
    )
    pi.model.script("One.", "Two.", "Three.", Fail(400, "E_BIG"))
    rpc = pi.rpc()
    rpc.prompt("/work " + json.dumps({"prompts": [*map(long, range(3)), "more"]}))
    assert rpc.notices == ["completed"]
    assert "The summary." in pi.model.requests[-1].messages[0].text


def test_a_fork_on_a_virtual_model_takes_the_leaders_route(pi, plugin):
    plugin(CHILDREN)
    pi.extension(
        "router.ts",
        """
        export default (pi) => pi.registerVirtualModel({
          provider: "router", id: "auto", name: "Auto",
          route(request, ctx) {
            const hard = JSON.stringify(request.messages.at(-1)).includes("hard");
            const state = request.state ?? { id: hard ? "reasoning" : "text" };
            return { model: ctx.modelRegistry.find("scripted", state.id), thinkingLevel: "off", state };
          },
        });
        """,
    )
    rpc = pi.rpc()
    rpc.send("set_model", provider="router", modelId="auto")
    rpc.prompt("something hard")
    rpc.prompt("/side why?")
    assert [it.model for it in pi.model.requests] == ["reasoning", "reasoning"]
