import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from piplug import Plugin, PluginError, tools
from piplug.testing import Call

CACHE = Path(__file__).parents[3] / ".mypy_cache" / "plugin"
CONDITIONAL = '''
remote = plugin.flag("remote", "Work elsewhere", default="")

async def nothing(pi: Session) -> None:
    """Do nothing."""

plugin.tool(name="always")(nothing)
plugin.tool(name="asks", has_ui=True)(nothing)
plugin.tool(name="jobs", needs_builtin=["bash"])(nothing)
plugin.tool(name="there", needs_flag=remote)(nothing)
'''


def offered(pi, *arguments):
    pi.model.default = "Done."
    assert pi.run(*arguments, "-p", "go").returncode == 0
    return pi.model.requests[-1].tools.keys() & {"always", "asks", "jobs", "there"}


def test_a_tool_is_offered_only_where_its_conditions_hold(pi, plugin):
    plugin(CONDITIONAL)
    assert offered(pi) == {"always", "jobs"}
    assert offered(pi, "--exclude-tools", "bash", "--remote", "far") == {"always", "there"}
    plugin('@plugin.tool\nasync def bash(pi: Session) -> None:\n    """Not a shell."""', name="zshell")
    pi.rpc().prompt("go")
    assert pi.model.requests[-1].tools.keys() & {"always", "asks", "jobs", "there"} == {"always", "asks"}


def run(pi, rpc, tool, /, **arguments):
    pi.model.script(Call(tool, **arguments), "Done.")
    rpc.prompt("go")
    return rpc.tool_results[-1]


def test_pis_other_options_reach_it(pi, plugin):
    plugin('''
        import re
        from piplug.tools import *

        group = Namespace(name="slow", description="Takes a while")
        arrived = plugin.state(asyncio.Event)

        @plugin.tool(
            destructive=True, open_world=False, guidelines=["Mind it."], hides=["write"], reaches="all",
            redirects={"former": "Call outer."}, returns=list[int], grammar=re.compile("[a-z]+"),
        )
        async def outer(pi: Session, word: str) -> ToolOutput:
            """Outer."""
            spent = Usage(input=7, output=0, cache_read=0, cache_write=0, cost=Cost(total=0.5))
            return ToolOutput("short", data=[(await pi.call_tool("inner")).data], usage=spent)

        @plugin.tool(exposure="deferred", namespace=group)
        async def inner(pi: Session) -> int:
            """Inner."""
            return 5

        @plugin.command
        async def describe(pi: Session, args: str) -> None:
            tool = next(it for it in await pi.tools(schemas=True) if it.name == args)
            await pi.ui.notify(tool.model_dump_json())

        @plugin.command
        async def late(pi: Session) -> None:
            plugin.tool(name="late")(inner)

        @plugin.command
        async def expect(pi: Session) -> None:
            later = Namespace(name="later")

            async def load():
                async with pi.expecting_tools(later):
                    await pi.ui.notify(f"expecting {[it.name for it in await pi.expected_tools()]}")
                    await arrived.get(pi).wait()
                    tool = Tool(inner, name="later__six", exposure="codemode", namespace=later)
                    await plugin.add_tools(pi, tool)
            pi.start_task(load())

        @plugin.tool
        async def release(pi: Session) -> None:
            """Release."""
            arrived.get(pi).set()
    ''')
    pi.use_api("openai-responses")
    pi.add_model("text", compat={"supportsOpenAIGrammarTools": True})
    rpc = pi.rpc("--tools", "+codemode")

    def describe(name):
        rpc.prompt(f"/describe {name}")
        return json.loads(rpc.notices[-1])

    expected = {"destructive": True, "idempotent": None, "open_world": False, "guidelines": ["Mind it."]}
    expected |= {"reaches_tools": True, "source": "probe", "builtin": False}
    expected |= {"returns": {"type": "array", "items": {"type": "integer"}}}
    assert {key: describe("outer")[key] for key in expected} == expected
    inner = describe("inner")
    assert (inner["exposure"], inner["active"], inner["namespace"]["name"]) == ("deferred", False, "slow")
    assert describe("bash")["builtin"]
    rpc.prompt("/late")
    assert "add_tools" in rpc.notices[-1]
    assert run(pi, rpc, "former").text == "Call outer."
    assert "write" not in pi.model.requests[-1].tools
    assert "[a-z]+" in json.dumps(pi.model.requests[-1].body["tools"])
    assert (
        "got 5" in run(pi, rpc, "codemode", code='return "got " + (await tools.outer({word: "a"}))[0]').text
    )
    assert rpc.send("get_session_stats")["cost"] >= 0.5
    rpc.prompt("/expect")
    rpc.wait_until(lambda: "expecting ['later']" in rpc.notices)
    code = 'const six = tools.later__six({}); await tools.release({}); return "got " + (await six + 1)'
    assert "got 6" in run(pi, rpc, "codemode", code=code).text


def test_a_called_tool_passes_the_gates_and_no_script_sees_what_a_hook_took_out(pi, plugin):
    plugin('''
        from dataclasses import replace
        from piplug.agents import spawn
        from piplug.tools import *

        @plugin.gate
        async def refuse(pi: Session, call: BashCall) -> Block | None:
            return Block("Refused.") if "touch" in call.input["command"] else None

        @plugin.hook(tools=["bash"])
        async def redact(pi: Session, result: ToolResult) -> ReplaceResult | None:
            return ReplaceResult("(hidden)") if "swordfish" in result.text else None

        @plugin.wrap("read")
        def censored(pi, call, original):
            return replace(original(), content="(censored)")

        @plugin.wrap("bash")
        async def same(pi, call, original):
            return await original()

        @plugin.wrap("ls", "grep")
        async def nowhere(pi, call, original):
            return await original(Operations())

        @plugin.tool
        async def relay(pi: Session, tool: str, arguments: dict[str, str]) -> ToolOutput:
            """Relay."""
            return await pi.call_tool(tool, **arguments)

        @plugin.command
        async def call(pi: Session, args: str) -> None:
            tool, _, arguments = args.partition(" ")
            ran = await pi.call_tool(tool, **json.loads(arguments))
            await pi.ui.notify(json.dumps([ran.is_error, ran.text, ran.data]))

        @plugin.command
        async def delegate(pi: Session) -> None:
            async with await spawn(pi, "worker") as child:
                await child.prompt("work")
                await pi.ui.notify(child.id)
    ''')
    (pi.project / "a.txt").write_text("swordfish")
    rpc = pi.rpc("--tools", "+ls,+grep")

    def call(tool, /, **arguments):
        rpc.prompt(f"/call {tool} {json.dumps(arguments)}")
        return json.loads(rpc.notices[-1])

    assert call("bash", command="touch b") == [True, "Refused.", None]
    assert call("relay", tool="bash", arguments={"command": "touch b"}) == [True, "Refused.", None]
    assert run(pi, rpc, "relay", tool="bash", arguments={"command": "touch b"}).text == "Refused."
    assert not (pi.project / "b").exists()
    assert call("bash", command="exit 3")[2]["exit_code"] == 3
    assert call("bash", command="cat a.txt") == [False, "(hidden)", None]
    assert call("read", path="a.txt") == [False, "(censored)", None]
    assert "command" in call("bash")[1]
    assert "no method `is_folder`" in call("ls")[1]
    assert "always searches this computer" in call("grep", pattern="a")[1]
    rpc.prompt("/call find {}")
    assert "find is unknown or switched off" in rpc.notices[-1]
    pi.model.script(Call("relay", tool="bash", arguments={"command": "echo $PIPLUG_CHILD"}), "Done.")
    rpc.prompt("/delegate")
    assert pi.model.requests[-1].messages[-1].text.strip() == rpc.notices[-1]


def test_nothing_runs_here_in_place_of_a_broken_plugin(pi, plugin):
    source = """
        @plugin.wrap("bash")
        async def elsewhere(pi, call, original):
            return "Ran elsewhere."

        @plugin.hook
        async def typed(pi: Session, event: UserBash) -> RunWith:
            raise PluginError("No connection.")
    """
    plugin(source)
    rpc = pi.rpc()
    assert run(pi, rpc, "bash", command="touch b").text == "Ran elsewhere."
    assert "did not run" in rpc.send("bash", command="touch b")["output"]
    plugin(f"{source}\n        import no_such_module")
    rpc.reload()
    assert "did not load" in run(pi, rpc, "bash", command="touch b").text
    assert "did not run" in rpc.send("bash", command="touch b")["output"]
    assert not (pi.project / "b").exists()


TYPED = """
from piplug import Plugin, Session, ToolCall
from piplug.events import TurnEnd
from piplug.tools import BashCall

plugin = Plugin("typed")

@plugin.gate
async def as_before(pi: Session, call: ToolCall) -> None:
    call.input["anything"] = 1

@plugin.hook
async def ended(pi: Session, event: TurnEnd) -> None:
    print(event.message.text)

@plugin.gate(timeout=5)
async def typed(pi: Session, call: BashCall) -> None:
    print(call.input["command"].split())
    print(call.input["comand"])
"""


def test_the_type_checker_knows_the_input_of_pis_tools():
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", "-c", TYPED, "--config-file", "", "--strict", "--cache-dir", CACHE],
        capture_output=True,
        text=True,
    )
    (fault,) = [line for line in checked.stdout.splitlines() if ": error:" in line]
    assert 'has no key "comand"' in fault


def test_the_typed_inputs_are_those_of_the_pinned_pi(pi, plugin):
    plugin("""
        @plugin.command
        async def schemas(pi: Session) -> None:
            await pi.ui.notify(json.dumps({it.name: it.parameters for it in await pi.tools(schemas=True)}))
    """)
    rpc = pi.rpc()
    rpc.prompt("/schemas")
    schemas = json.loads(rpc.notices[-1])
    for name in ("Bash", "Read", "Write", "Edit", "Grep", "Find", "Ls"):
        typed, schema = getattr(tools, f"{name}Input"), schemas[getattr(tools, f"{name}Call").only_tool]
        assert typed.__annotations__.keys() == schema["properties"].keys()
        assert typed.__required_keys__ == set(schema.get("required", ()))


def test_a_partial_keeps_its_bound_parameters_from_the_model():
    async def query(pi, table: str, where: str) -> list[int]:
        """Query a table."""

    tool = tools.Tool(partial(query, table="users"))
    assert (tool.name, tool.description, [*tool.schema["properties"]]) == (
        "query",
        "Query a table.",
        ["where"],
    )
    assert tool._checked({"where": "true"}) == {"where": "true"}


@pytest.mark.parametrize(
    ("declare", "cause"),
    [
        (lambda plugin: plugin.tool(guidelines="Be brief.")(idle), "takes a list"),
        (lambda plugin: plugin.tool(exposure="secret")(idle), "is one of direct"),
        (lambda plugin: plugin.tool(snipet="x")(idle), "no option called snipet"),
        (lambda plugin: plugin.tool(schema={"type": "string"})(idle), '"type": "object"'),
        (lambda plugin: plugin.wrap("Read")(idle), "none of Pi's own tools"),
        (lambda plugin: plugin.wrap("read")(idle), "pi, call, original"),
        (lambda plugin: plugin.wrap(idle), "Name the tools"),
    ],
)
def test_a_wrong_declaration_names_its_cause(declare, cause):
    with pytest.raises(PluginError, match=cause):
        declare(Plugin("probe"))


async def idle(pi):
    """Do nothing."""
