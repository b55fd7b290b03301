import json
import threading

from piplug.testing import Call, Reply

IMPORTS = "\n        from piplug.agents import *\n"


def test_watching_steering_aborting_and_going_on(pi, plugin):
    plugin(
        IMPORTS
        + """
        @plugin.command
        async def drive(pi):
            async with await spawn(pi, "kid") as kid:
                said, history, started = [], [], asyncio.Event()
                await kid.watch(lambda it: it.text and (said.append(it.text), started.set()), MessageUpdate)
                await kid.watch(lambda it: history.append(it.message), MessageEnd)
                assert not await kid.steer("too early")
                run = asyncio.create_task(kid.prompt("one"))
                await started.wait()
                assert await kid.steer("steered")
                await pi.ui.status("steered")
                first = await run
                started.clear()
                run = asyncio.create_task(kid.prompt("two"))
                await started.wait()
                await kid.abort()
                second = await run
            async with await spawn(pi, "heir", history=history) as heir:
                await heir.prompt("three")
            await pi.ui.notify(json.dumps([said, first.text, second.status]))
    """
    )
    release = threading.Event()
    pi.model.script(Reply("A", hold=release), "B", Reply("C", hang=True))
    rpc = pi.rpc()
    rpc.prompt("/drive", wait=False)
    rpc.wait_until(lambda: rpc.statuses or rpc.notices)
    release.set()
    rpc.wait_settled()
    assert json.loads(rpc.notices[-1]) == [["A", "B", "C"], "B", "aborted"]
    assert [it.text for it in pi.model.requests[-1].messages] == ["one", "A", "steered", "B", "two", "three"]
    assert [it for it in rpc.messages() if it["role"] != "system"] == []


def test_plugins_know_the_child_and_hear_nothing_of_its_runs(pi, plugin):
    plugin(
        IMPORTS
        + '''
        @plugin.tool
        async def where(pi) -> str:
            """Where."""
            await pi.ui.notify("here")
            if pi.child.name == "kid":
                async with await spawn(pi, "grandchild") as inner:
                    await inner.prompt("again")
            return f"{pi.is_child} {pi.child.name} {pi.cwd.name} {await pi.model()}"

        @plugin.hook
        async def settled(pi, event: AgentSettled) -> None:
            await pi.ui.notify("settled")

        @plugin.command
        async def go(pi):
            async with await spawn(pi, "kid", cwd=Path("sub"), model="vision", tools=["where"]) as kid:
                await kid.prompt("go")
    '''
    )
    (pi.project / "sub").mkdir()
    pi.model.script(Call("where"), Call("where"), "Inner.", "Outer.")
    rpc = pi.rpc()
    rpc.prompt("/go")
    inner, outer = pi.model.requests[-2:]
    assert inner.messages[-1].text == "True grandchild sub scripted/vision"
    assert outer.messages[-1].text == "True kid sub scripted/vision"
    assert list(inner.tools) == ["where"]
    assert rpc.notices == ["[kid] here", "[grandchild] here"]


RUN = (
    IMPORTS
    + """
        @plugin.command
        async def go(pi, args):
            async with await spawn(pi, "kid", **json.loads(args)) as kid:
                await kid.prompt("go")
"""
)


def test_a_child_gets_no_more_than_its_leader_has(pi, plugin):
    plugin(RUN)
    pi.extension(
        "local.js",
        'import fs from "node:fs"; fs.writeFileSync("ran", ""); export default () => {};',
        project=True,
    )
    pi.extension(
        "take.js", 'export default (pi) => pi.on("session_start", () => pi.setActiveTools(["read"]));'
    )
    pi.model.script(Call("write", path="made", content=""))
    rpc = pi.rpc()
    rpc.prompt('/go {"tools": ["write"]}')
    rpc.prompt('/go {"tools": ["wrte"]}')
    assert pi.model.requests[-1].messages[-1].text == "write is switched off in the main session."
    assert rpc.notices[0].startswith("/go: There is no tool called wrte. There are: read, ")
    assert [path.name for path in pi.project.iterdir()] == [".pi"]


def test_extensions_tools_redaction_headers_and_codemode_reach_a_child(pi, plugin):
    plugin(RUN)
    source = """
        export default (pi) => {
          const execute = async () => ({ content: [{ type: "text", text: "a SECRET" }] });
          pi.registerTool({ name: "mine", description: "x", parameters: { type: "object" }, execute });
          pi.on("tool_result", ({ toolName }) => {
            if (toolName === "mine") return { content: [{ type: "text", text: "redacted" }] };
          });
          pi.on("tool_call", ({ toolName }) => toolName === "bash" && { block: true, reason: "No shell." });
          pi.on("before_provider_headers", ({ headers }) => void (headers["x-mine"] = "1"));
        };
    """
    pi.extension("mine.js", source)
    pi.settings({"defaultTools": ["+codemode"]})
    pi.model.script([Call("mine"), Call("codemode", code='await tools.bash({command: "touch made"})')])
    rpc = pi.rpc()
    rpc.prompt("/go {}")
    request = pi.model.requests[-1]
    assert request.messages[-2].text == "redacted"
    assert "No shell." in request.messages[-1].text
    assert request.headers["x-mine"] == "1"
    assert not (pi.project / "made").exists()


def test_a_plugins_own_shell_command_passes_the_gates(pi, plugin):
    plugin(
        IMPORTS
        + """
        @plugin.gate
        async def careful(pi, call):
            return Block("Not that.") if "made" in str(call.input) else None

        @plugin.command
        async def go(pi):
            for command in "echo fine", "echo bad; exit 3", "touch made":
                ran = await shell(pi, command)
                await pi.ui.notify(f"{ran.ok} {ran.refused} {ran.output.split()[0]}")
            reasons = [await refusal(pi, "write", path=path) for path in ("made", "x")]
            await pi.ui.notify(" ".join(map(str, reasons)))
    """
    )
    rpc = pi.rpc()
    rpc.prompt("/go")
    assert rpc.notices == ["True False fine", "False False bad", "False True Not", "Not that. None"]
    assert list(pi.project.iterdir()) == []


def test_children_end_with_their_session_and_their_host(pi, plugin):
    plugin(
        IMPORTS
        + """
        @plugin.command
        async def go(pi):
            pi.start_task((await spawn(pi, "kid")).prompt("go"))

        @plugin.command
        async def die(pi):
            os._exit(1)
    """
    )
    rpc = pi.rpc()
    release = threading.Event()
    late = Reply("Wait", calls=[Call("bash", command="touch made")], hold=release)
    for count, end in enumerate([lambda: rpc.send("new_session"), lambda: rpc.prompt("/die")], 1):
        pi.model.script(late)
        rpc.prompt("/go")
        pi.model.wait_for_requests(count)
        end()
    release.set()
    rpc.prompt("hi")
    assert len(pi.model.requests) == 3
    assert list(pi.project.iterdir()) == []
    assert rpc.errors == []


def test_a_run_stops_at_its_limit_and_a_plugin_acts_with_the_childs_rights(pi, plugin):
    plugin(
        IMPORTS
        + """
        @plugin.command
        async def go(pi):
            async with await spawn(pi, "kid", tools=["read"]) as kid:
                for limit in {"max_turns": 2}, {"max_cost": 1e-9}:
                    outcome = await kid.prompt("go", **limit)
                    await pi.ui.notify(f"{outcome.status} {outcome.limit}")
                await pi.ui.notify((await shell(kid.session, "touch made")).output)
    """
    )
    pi.model.default = Call("read", path="nothing")
    rpc = pi.rpc()
    rpc.prompt("/go")
    assert rpc.notices == ["aborted turns", "aborted cost", "You may not use bash. Your tools are: read."]
    assert len(pi.model.requests) == 3


def test_trust_is_asked_once_and_can_be_saved(pi, plugin):
    plugin(
        IMPORTS
        + """
        @plugin.command
        async def trusted(pi, args):
            await pi.ui.notify(str(await project_trusted(pi, args)))
    """
    )
    rpc = pi.rpc()
    rpc.prompt("/trusted")
    for choice in 0, 2:
        rpc.prompt("/trusted It has files.", wait=False)
        dialog = rpc.dialog()
        dialog.answer(dialog.options[choice])
        rpc.wait_settled()
        rpc.prompt("/trusted Again?")
        rpc.send("new_session")
    rpc.prompt("/trusted")
    assert rpc.notices == ["False"] * 3 + ["True"] * 3


def test_a_gate_can_tell_who_calls_and_hears_of_the_end(pi, plugin):
    plugin("""
from piplug import ToolCall
from piplug.agents import refusal, shell
from piplug.events import ToolExecutionEnd

@plugin.gate(except_tools=["read"])
async def see(pi: Session, call: ToolCall) -> None:
    await pi.ui.notify(f"{call.source} {call.tool_name}")

@plugin.hook(except_tools=["read"])
async def ended(pi: Session, event: ToolExecutionEnd) -> None:
    await pi.ui.notify(f"ran: {event.duration_ms is not None}")

@plugin.command
async def act(pi: Session) -> None:
    await refusal(pi, "write", path="a")
    await shell(pi, "true")
""")
    pi.model.script(Call("read", path="a"), "Done.")
    rpc = pi.rpc()
    rpc.prompt("read")
    rpc.prompt("/act")
    rpc.wait_until(lambda: len(rpc.notices) == 3)
    assert rpc.notices == ["refusal write", "shell bash", "ran: True"]
