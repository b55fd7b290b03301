"""`wait=True` holds Pi at every event that Pi awaits, and the answers at the end of a turn or a move."""

import pytest

from piplug import PiError, events
from piplug.testing import Call, Fail

# Pi raises these and goes on, whatever any extension does.
NOT_AWAITED_BY_PI = {
    "mcp_servers_change",
    "session_info_changed",
    "thinking_level_select",
    "ui_prompt_start",
    "ui_prompt_end",
}
# The kit's own; and Pi's that come before any session, or only after minutes of a paid model's idleness.
NOT_RAISED_HERE = {"context_messages", "prompt_section", "project_trust", "cache_warming_decision"}

KINDS = {
    kind.pi_name(): kind
    for name, kind in vars(events).items()
    if isinstance(kind, type)
    and issubclass(kind, events.Event)
    and not kind.__subclasses__()
    and name[0] != "_"
}
KINDS |= {
    kind.pi_name(): kind for kind in (events.ToolCall, events.SessionStart, events.BeforeProviderRequest)
}
AWAITED = sorted(KINDS.keys() - NOT_AWAITED_BY_PI - NOT_RAISED_HERE)

HOOK = """
@plugin.hook(wait=True)
async def on_{name}(pi, event: {kind}) -> None:
    await asyncio.sleep(0.01)
    with open("done", "a") as file:
        file.write("{name}\\n")
"""
# It subscribes last, so Pi calls it as soon as it is done with the plugin's hook.
WITNESS = """
import { appendFileSync, readFileSync } from "node:fs";
export default (pi) => {
  const count = (file, name) => readFileSync(file, "utf8").split("\\n").filter((it) => it === name).length;
  const isReply = (entry) => entry.message?.role === "assistant";
  const watch = (name) => pi.on(name, () => {
    appendFileSync("seen", `${name}\\n`);
    if (count("done", name) < count("seen", name)) appendFileSync("early", `${name}\\n`);
  });
  for (const name of NAMES) watch(name);
  pi.registerCommand("move", {
    handler: (_, ctx) => ctx.navigateTree(ctx.sessionManager.getBranch().find(isReply).id),
  });
};
"""


def test_pi_waits_at_every_event_that_it_awaits(pi, plugin):
    plugin("".join(HOOK.format(name=name, kind=KINDS[name].__name__) for name in AWAITED))
    # Pi never waits for Python to start; the plugin's other handlers wait for its SessionStart.
    watched = [name for name in AWAITED if name != "session_start"]
    pi.extension("zz-witness.js", WITNESS.replace("NAMES", repr(watched)))
    for name in ("done", "early"):
        (pi.project / name).touch()
    pi.settings({"compaction": {"keepRecentTokens": 1}})
    pi.model.script(*[Call("bash", command="echo hi")] * 2, "one", "two", Fail(400, "no"))
    rpc = pi.rpc()
    rpc.prompt("first")
    rpc.prompt("second")
    with pytest.raises(PiError):
        rpc.send("compact")
    rpc.send("compact")
    rpc.send("bash", command="true")
    rpc.send("set_model", provider="scripted", modelId="vision")
    rpc.prompt("/move")
    rpc.send("clone")
    rpc.send("new_session")
    rpc.close()
    assert (pi.project / "early").read_text().split() == []
    assert sorted(set((pi.project / "seen").read_text().split())) == watched


ANSWERS = """
@plugin.hook
async def note(pi, event: TurnEnd) -> AddEntries | None:
    if event.message.text == "long story":
        return AddEntries(summary="In short.")

@plugin.hook
async def ask_again(pi, event: TurnEnd) -> AddEntries | None:
    if event.message.text == "long story":
        message = CustomMessage(custom_type="probe", content="And then?", display=False)
        return AddEntries(messages=[message], keep_going=True)

@plugin.hook
async def moving(pi, event: SessionBeforeTree) -> PrepareMove | BranchSummary:
    if event.preparation.custom_instructions == "own":
        return BranchSummary("Mine.", details={"n": 1}, label="by plugin")
    return PrepareMove(instructions="One word only.", replace_instructions=True, label="short")

@plugin.command
async def move(pi, args):
    first = (await pi.tree.all(types=["assistant"]))[0]
    await pi.go_to(first.id, summarize=True, instructions=args)
    [summary] = await pi.tree.branch(types=["branch_summary"], full=True)
    await pi.ui.notify(f"{summary.label}: {summary.data if args else ''}")
"""


def test_answers_at_the_end_of_a_turn_and_before_a_move(pi, plugin):
    plugin(ANSWERS)
    pi.model.script("long story", "The end.")
    rpc = pi.rpc()
    rpc.prompt("tell")
    summary, question = [message.text for message in pi.model.requests[-1].messages]
    assert ("In short." in summary, question) == (True, "And then?")
    rpc.prompt("/move")
    assert pi.model.requests[-1].messages[-1].text.endswith("One word only.")
    rpc.prompt("more")
    rpc.prompt("/move own")
    assert rpc.notices + rpc.errors == ["short: ", "by plugin: {'n': 1}"]
