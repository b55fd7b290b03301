import json
import re
import shutil
import sys

import pytest
from pytest_bdd import given, parsers, scenarios, then, when
from tests.team_cast import Cast, delegate

from piplug.testing import Call

scenarios("roles.feature")


@pytest.fixture(autouse=True)
def cast(pi):
    pi.only("agent-teams")
    return Cast(pi)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def results(cast, who):
    return [it.text for it in cast.requests[who][-1].messages if it.role == "tool"]


@given(parsers.parse('the role file "{name}"'))
def role_file(pi, name, docstring):
    place, _, rest = name.replace("~/.pi/agent/", "pi/").partition("/")
    folder = {"pi": pi.agent_dir, "~": pi.home, ".": pi.project}[place]
    write(folder / rest, f"---\n{docstring}\n---\nROLE PROMPT\n")


@given(parsers.parse('the provider also has the models "{ids}"'))
def more_models(pi, ids):
    for id in ids.split(", "):
        pi.add_model(id, reasoning=True)


@given("a repository with uncommitted work", target_fixture="checkout")
def repository(pi):
    repo = pi.lived_in()
    return repo, repo.files()


@given(parsers.parse('the worker will try to write, and then run "{command}"'))
def will_run(cast, command):
    cast.will("w", Call("write", path="written.txt", content="x"), Call("bash", command=command), "Done.")


@given(parsers.parse('{count:d} roles, of which the last is for "{purpose}"'))
def many_roles(pi, count, purpose):
    for number in range(count):
        description = purpose if number == count - 1 else "Reviews a kind of code, slowly. " * 9
        write(pi.agent_dir / f"agents/role-{number:03}.md", f"---\ndescription: {description}\n---\n")


@when(parsers.parse('the leader delegates to the role "{role}"'))
def delegates(cast, rpc, role):
    cast.does(rpc, delegate("w", role=role), saying="get a security review")
    cast.hears("w: completed")


@when(parsers.parse('the leader searches the roles for "{query}"'))
def searches(cast, rpc, query):
    cast.does(rpc, Call("agent", action="roles", query=query))


@when("the leader searches the roles, and I trust the project")
def searches_and_trusts(cast, rpc):
    cast.will("leader", Call("agent", action="roles"))
    rpc.prompt("go", wait=False)
    rpc.dialog().answer("Trust for this session")
    rpc.wait_settled()


@when("the roles are deleted")
def delete_roles(pi):
    shutil.rmtree(pi.agent_dir / "agents")


@then(parsers.parse('the first request lists "{text}"'))
def lists(pi, text):
    assert text in pi.model.requests[0].system


@then(parsers.parse('the first request does not hold "{text}"'))
def lacks(pi, text):
    assert text not in str(pi.model.requests[0].body)


@then(parsers.parse('the leader is told "{text}"'))
def told(cast, text):
    assert text in results(cast, "leader")[0].splitlines()


@then(parsers.parse('the worker has the tools "{tools}" on the model "{model}" with high thinking'))
def worker_has(cast, tools, model):
    request = cast.requests["w"][0]
    assert set(request.tools) == {*tools.split(", "), "work", "agent_event"}
    assert (request.model, request.body["reasoning_effort"]) == (model, "high")
    assert "ROLE PROMPT" in request.system


@then("the worker has the leader's tools")
def same_tools(cast):
    assert set(cast.requests["w"][0].tools) == set(cast.requests["leader"][0].tools)


@then(parsers.parse('its report names "{file}", and the checkout is as it was'))
def isolated(cast, checkout, file):
    repo, before = checkout
    report = cast.hears("w: completed")
    assert file in report
    assert "written.txt" not in report
    assert {name: it for name, it in repo.files().items() if not name.startswith(".pi/")} == before


@then("the list in the first request has at most 4,000 characters")
def bounded(pi):
    listed = re.search(r"<plugin-agent-teams>\n(.*)\n</plugin", pi.model.requests[0].system, re.DOTALL)[1]
    assert "There are 300 in all" in listed
    assert len(listed) <= 4_000


@then("the last request has the system prompt and tools of the first")
def unchanged(pi):
    first, last = pi.model.requests[0], pi.model.requests[-1]
    assert (last.system, last.tools) == (first.system, first.tools)


def test_patterns_bind_a_worker_and_the_workers_that_it_starts(pi, cast):
    front = 'permission:\n  bash:\n    "touch *": deny\n    "mkdir *": ask\n  edit:\n    "*.key": deny'
    role_file(pi, "~/.config/opencode/agents/careful.md", front)
    role_file(pi, "~/.config/opencode/agents/hasty.md", "toolTimeoutMs: 200")
    commands = ["echo fine", "ls; touch a", "mkdir yes", "mkdir no"]
    cast.will("w", *(Call("bash", command=it) for it in commands), Call("write", path="a.key", content="x"))
    cast.will("w", delegate("helper"), "Waiting.", "Done.")
    cast.will("helper", Call("bash", command="touch b"), "Could not.")
    rpc = pi.rpc()
    cast.will("leader", delegate("w", role="careful"))
    rpc.prompt("go", wait=False)
    for answer in True, False:
        dialog = rpc.dialog()
        assert dialog.title == "[w] Allow bash?"
        dialog.answer(answer)
    cast.hears("w: completed")
    assert "deny `touch *`" in cast.requests["w"][0].system
    fine, denied, _, declined, key, _ = results(cast, "w")
    assert fine.strip() == "fine"
    assert all("The role careful does not allow" in it for it in [denied, key, *results(cast, "helper")])
    assert "The user did not allow it" in declined
    assert [it.name for it in pi.project.iterdir()] == ["yes"]
    cast.does(rpc, Call("bash", command="touch leader"))
    assert (pi.project / "leader").exists()
    cast.will("hasty", Call("bash", command="sleep 60"))
    cast.does(rpc, delegate("hasty"))
    cast.hears("timed out", "hasty")


def test_a_role_is_kept_from_the_context_that_it_declines(pi, cast):
    write(pi.agent_dir / "AGENTS.md", "USER RULES")
    write(pi.project / "AGENTS.md", "PROJECT RULES")
    write(pi.agent_dir / "skills/knit/SKILL.md", "---\nname: knit\ndescription: KNITTING\n---\n")
    roles = {
        "alone": "isolated: true",
        "near": "inheritGlobalContext: false\ninheritSkills: false",
        "twin": "defaultContext: fork",
    }
    for name, front in roles.items():
        role_file(pi, f"~/.pi/agent/agents/{name}.md", front)
    rpc = pi.rpc()
    cast.does(rpc, [delegate("alone", fork=True), delegate("near"), delegate("twin")], saying="CHAT")
    assert not any("told to ignore" in it.text for it in rpc.tool_results)
    seen = {}
    for name in roles:
        cast.hears(f"{name}: completed")
        body = str(cast.requests[name][0].body)
        seen[name] = [it for it in ("USER RULES", "PROJECT RULES", "KNITTING", "CHAT") if it in body]
    assert seen == {
        "alone": [],
        "near": ["PROJECT RULES"],
        "twin": ["USER RULES", "PROJECT RULES", "KNITTING", "CHAT"],
    }
    said = cast.does(rpc, delegate("copy", role="near", fork=True))
    assert "leaves out the skills and the user's own AGENTS.md, but a fork" in said
    assert "delegate without `fork`" in said
    cast.hears("Ignore the skills and the user's own AGENTS.md", "copy")


@pytest.mark.posix
def test_folders_as_people_keep_them(pi, cast):
    folder = pi.home / ".claude/agents"
    write(pi.agent_dir / "agents/reviewer.md", "\n")
    write(folder / "README.md", "# My agents")
    write(folder / "broken.md", "---\nname: guarded\ntools: [read\n---\n")
    write(folder / "off.md", "---\nname: scout\nenabled: false\n---\n")
    for team in "api", "web":
        write(folder / team / "tester.md", f"---\ndescription: Tests the {team}\n---\n{team.upper()} PROMPT")
    (folder / "loop").symlink_to(folder)
    rpc = pi.rpc()
    assert "broken.md: line 3: tools is not valid YAML" in cast.does(rpc, delegate("guarded"))
    assert "it is switched off" in cast.does(rpc, delegate("a", role="scout"))
    assert "(read-only)" in cast.does(rpc, delegate("reviewer"))
    cast.does(rpc, delegate("b", role="web/tester"))
    cast.hears("b: completed")
    assert "WEB PROMPT" in cast.requests["b"][0].system
    listed = re.findall(
        r"^- (\S+): Tests|README|guarded", pi.model.requests[0].system.split("<plugin-")[1], re.MULTILINE
    )
    assert listed == ["tester", "web/tester"]
    assert sum("broken.md" in it for it in rpc.notices) == 1


def test_the_researcher_reads_and_searches_but_cannot_write(pi, cast):
    pi.only("agent-teams", "kagi")
    pi.env["KAGI_API_KEY"] = "dummy"
    cast.will("researcher", Call("bash", command="touch a"), "Found.")
    started = cast.does(pi.rpc(), delegate("researcher"))
    cast.hears("researcher: completed")
    assert {"read", "grep", "kagi_search", "kagi_extract"} <= set(cast.requests["researcher"][0].tools)
    assert "Left out" not in started
    assert not (pi.project / "a").exists()
    assert "<plugin-agent-teams>" not in pi.model.requests[0].system


MCP_SERVER = """
import json, sys
tools = [{"name": name, "inputSchema": {"type": "object", "properties": {}}} for name in ("get", "put")]
for request in map(json.loads, sys.stdin):
    result = {
        "initialize": {
            "protocolVersion": request.get("params", {}).get("protocolVersion"),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "store", "version": "1"},
        },
        "tools/list": {"tools": tools},
        "tools/call": {"content": [{"type": "text", "text": "SERVED"}]},
    }.get(request["method"], {})
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


def test_mcp_tools_that_the_leader_reaches_only_by_script(pi, cast):
    server = {"command": sys.executable, "args": ["-ISc", MCP_SERVER]}
    write(pi.agent_dir / "mcp.json", json.dumps({"mcpServers": {"my-store": server}}))
    role_file(pi, "~/.claude/agents/named.md", "tools: mcp__my-store__get")
    role_file(pi, "~/.claude/agents/most.md", "disallowedTools: mcp__my-store__put")
    get, put = (
        Call("codemode", code=f"return await tools.mcp__my_store__{it}({{}})") for it in ("get", "put")
    )
    cast.will("named", Call("mcp__my_store__get"), "Done.")
    cast.will("most", get, put, "Done.")
    rpc = pi.rpc()
    assert "SERVED" in cast.does(rpc, get)
    cast.does(rpc, [delegate("named"), delegate("most")])
    cast.hears("named: completed")
    cast.hears("most: completed")
    assert ["SERVED" in it for it in [*results(cast, "named"), *results(cast, "most")]] == [True, True, False]
    assert not [it for it in cast.requests["most"][0].tools if it.startswith("mcp__")]
