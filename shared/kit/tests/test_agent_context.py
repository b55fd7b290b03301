import json

import pytest

from piplug.testing import Call, Reply

FOLLOWS = """
    from piplug.agents import spawn
    from piplug.context import AgentContext

    positions = {}

    @plugin.hook(min_size=300)
    async def follow(pi: Session, event: BeforeRequest) -> None:
        context = AgentContext(pi)
        update = await context.update(positions.get(pi.is_child))
        positions[pi.is_child] = update.position
        with open("updates", "a") as file:
            roles = [it.message.role for it in update.added]
            print(json.dumps([pi.is_child, update.whole, roles, len(update.edited)]), file=file)
        if results := [it.id for it in update.added if it.message.role == "toolResult"]:
            await context.edit(dict.fromkeys(results, "short"))
            found = await context.find(words=["LONG"], roles=["toolResult"])
            await context.append(f"{len(found[-1].message.text)} characters were stored")

    @plugin.command
    async def child(pi):
        async with await spawn(pi, name="reader") as reader:
            await reader.prompt("read")
"""


@pytest.mark.parametrize("typed", ["read", "/child"])
def test_a_hook_follows_and_edits_the_context_of_a_leader_or_a_child(pi, plugin, typed):
    plugin("\n    import json\n    from piplug.events import BeforeRequest" + FOLLOWS)
    (pi.project / "a.txt").write_text("long " * 100)
    pi.model.script(Call("read", path="a.txt"), Call("read", path="a.txt"), "Done.")
    pi.rpc().prompt(typed)
    texts = [it.text for it in pi.model.requests[-1].messages if it.role != "assistant"]
    assert texts == ["read", *["short", "500 characters were stored"] * 2]
    is_child = typed == "/child"
    assert [json.loads(it) for it in (pi.project / "updates").read_text().splitlines()] == [
        [is_child, True, ["user", "assistant", "toolResult"], 0],
        [is_child, False, ["custom", "assistant", "toolResult"], 1],
    ]


@pytest.mark.parametrize(
    ("api", "edit", "refusal"),
    [
        ("anthropic-messages", '{user: "other"}', "bound to a different conversation"),
        ("openai-responses", "{reply.id: reply.message.calls}", "without its required 'reasoning' item"),
        ("google-generative-ai", "{reply.id: [other]}", "Corrupted thought signature"),
    ],
)
def test_the_scripted_model_checks_what_its_thinking_is_bound_to(pi, plugin, api, edit, refusal):
    plugin(f"""
        @plugin.command
        async def edit(pi):
            first, reply, *_ = await pi.context()
            user, other = first.id, reply.message.calls[0].model_copy(update={{"arguments": {{}}}})
            await pi.edit_context({edit})
    """)
    pi.use_api(api)
    pi.model.script(Reply(calls=[Call("read", path="a.txt")], thinking="Hm."))
    rpc = pi.rpc()
    rpc.prompt("one")
    assert not pi.model.refusals
    rpc.prompt("/edit")
    rpc.prompt("two")
    assert refusal in pi.model.refusals[0]
