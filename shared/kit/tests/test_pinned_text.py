from itertools import pairwise

import pytest

from piplug.testing import Call, Fail, Reply

PLUGIN = """
    from piplug import PinnedText

    rule = ["Answer in Dutch."]

    async def text(pi):
        return rule[0]

    pinned = PinnedText(plugin, text, heading="[Still in force]")

    @plugin.command
    async def pin(pi):
        await pinned.switch(pi, True)

    @plugin.tool
    async def change(pi) -> str:
        "Change the rule."
        rule[0] = "Answer in Welsh."
        return "Changed."
"""


@pytest.mark.parametrize("in_mid_run", [True, False])
def test_a_text_that_changes_after_a_compaction_keeps_the_cache_and_signed_thinking(pi, plugin, in_mid_run):
    plugin(PLUGIN)
    pi.use_api("anthropic-messages")
    pi.settings({"compaction": {"keepRecentTokens": 1}})
    rpc = pi.rpc()
    for prompt in "/pin", "one", "two":
        rpc.prompt(prompt)
    steps = [Reply(calls=[Call("change")], thinking="Hm.")] * 2
    pi.model.default = lambda request: (steps.pop() if steps else "Done.") if request.tools else "A summary."
    if in_mid_run:
        pi.model.script(Fail(400, "prompt is too long: 300000 tokens > 200000 maximum"))
    else:
        rpc.send("compact")
    rpc.prompt("three")
    assert pi.model.refusals == []
    later = [it.messages for it in pi.model.requests if it.tools and "A summary." in it.messages[0].text]
    assert len(later) == 3
    assert [it.text for it in later[0]].count("[Still in force]\nAnswer in Dutch.") == 1
    assert all(after[: len(before)] == before for before, after in pairwise(later))
