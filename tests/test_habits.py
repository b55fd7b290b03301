"""The installed plugins' tools, called by models that have habits."""

import itertools
import json
from importlib.metadata import entry_points
from pathlib import Path

import pytest

from piplug.testing import Call, Habit, Reply
from piplug_kagi.simulator import KEY, Simulator

RECORDER = Path(__file__).parent / "plugins" / "arguments.py"


@pytest.fixture
def kagi(pi):
    with Simulator() as simulator:
        pi.settings({"kagi": {"apiKey": KEY, "enabled": True, "baseUrl": simulator.url}})
        yield simulator


def example(schema):
    """A value that is not empty. Switches stay off, since they would start real work."""
    schema = (schema.get("anyOf") or schema.get("oneOf") or [schema])[0]
    if "enum" in schema or "const" in schema:
        return schema.get("enum", [schema.get("const")])[-1]
    match schema.get("type"):
        case "object" if "properties" in schema:
            return {name: example(member) for name, member in schema["properties"].items()}
        case "object":
            values = schema.get("additionalProperties")
            return {"sample": example(values if isinstance(values, dict) else {})}
        case "array":
            return [example(schema.get("items", {}))] * max(2, schema.get("minItems", 0))
        case "integer" | "number":
            return schema.get("minimum") or 1
        case "boolean":
            return False
    return "2026-01-02" if schema.get("format") == "date" else "sample"


def calls_of(name, schema):
    """The required parameters alone, once for each choice among them; then every parameter."""
    required = {key: schema["properties"][key] for key in schema.get("required", [])}
    for values in itertools.product(*(it.get("enum") or [example(it)] for it in required.values())):
        yield Call(name, **dict(zip(required, values, strict=True)))
    yield Call(name, **example({"properties": {}, **schema}))


def test_every_tool_gets_the_same_arguments_under_each_habit(pi, kagi, tmp_path):
    """If this fails for your tool, see "Optional parameters" in docs/tools.md."""
    plugins = [entry.load() for entry in entry_points(group="piplug")]
    tools = [tool for plugin in plugins for tool in plugin._tools.values()]
    tools = [tool for tool in tools if not tool._options.get("has_ui")]  # JSON mode has no user
    calls = {str(n): call for n, call in enumerate(c for it in tools for c in calls_of(it.name, it.schema))}
    pi.extension("arguments.py", RECORDER)
    pi.lived_in()

    def answer(request):
        last = request.messages[-1]
        return calls.get(last.text.removeprefix("call "), "Done.") if last.role == "user" else "Done."

    def run(habits):
        log = tmp_path / f"{habits.value}.jsonl"
        pi.model.habits, pi.model.default, pi.env["ARGUMENTS_LOG"] = habits, answer, str(log)
        output = pi.run("--mode", "json", *(f"call {number}" for number in calls), timeout=120).stdout
        events = [json.loads(line) for line in output.split("\n") if line]
        failed = [(it["toolName"], it["isError"]) for it in events if it["type"] == "tool_execution_end"]
        return [json.loads(line) for line in log.read_bytes().splitlines()], failed

    records, failures = run(Habit.NONE)
    assert [record["tool"] for record in records] == [call.name for call in calls.values()]
    assert [record for record in records if record["crash"]] == []
    for habit in Habit:
        theirs, their_failures = run(habit)
        for expected, record in zip(records, theirs, strict=True):
            assert record == expected, habit
        assert their_failures == failures, habit
    assert pi.model.refusals == []


def call(pi, rpc, tool, /, **arguments):
    """A worker never gets an answer, so no report comes between two calls."""

    def answer(request):
        if request.messages[0].text != "go":
            return Reply(hang=True)
        return Call(tool, **arguments) if request.messages[-1].text == "go" else "Done."

    pi.model.default = answer
    rpc.prompt("go")
    return rpc.tool_results[-1]


def test_a_search_that_is_filled_in_is_the_plain_search(pi, kagi):
    pi.only("kagi")
    rpc = pi.rpc()
    call(pi, rpc, "kagi_search", query="owls")
    pi.model.habits = Habit.ALL
    call(pi, rpc, "kagi_search", query="bats")
    call(pi, rpc, "kagi_search", query="elks", after="", limit=0, timeout=0, safe_search=False)
    bodies = [request.body for request in kagi.requests]
    assert bodies == [{"query": query, "limit": 10} for query in ("owls", "bats", "elks")]


def test_json_text_is_a_list(pi):
    pi.only("todo")
    pi.model.habits = Habit.JSON_TEXT
    rpc = pi.rpc()
    added = call(pi, rpc, "todo", add=["one", "two", "three"])
    assert [line.split()[-1] for line in added.text.splitlines()[-3:]] == ["one", "two", "three"]
    assert not call(pi, rpc, "todo", done=[1]).is_error


def test_a_delegation_that_is_filled_in_starts_the_role(pi):
    pi.only("agent-teams")
    rpc = pi.rpc()
    assert "Did you mean prompt?" in call(pi, rpc, "agent", action="delegate", name="a", task="look").text

    def tools_of_worker(prompt, **arguments):
        result = call(pi, rpc, "agent", action="delegate", name=prompt, prompt=prompt, **arguments)
        assert not result.is_error, result.text
        asked = rpc.wait_until(lambda: [it for it in pi.model.requests if prompt in it.messages[0].text])
        return set(asked[0].tools)

    scout = tools_of_worker("first", role="scout")
    pi.model.habits = Habit.ALL
    assert tools_of_worker("second", role="scout") == scout
    assert tools_of_worker("third", definition={"tools": ["ls"]}, resources=["a", "b"]) & {"ls", "read"} == {
        "ls"
    }


@pytest.mark.posix
def test_the_row_of_a_refused_call_gives_the_reason(pi):
    pi.only("plan-mode")
    pi.model.script(Call("plan_write", plan="A step of the plan.\n" * 200))
    terminal = pi.terminal(columns=80, rows=24)
    terminal.submit("go")
    terminal.wait_for("OK.")
    terminal.wait_for("Did you mean markdown?")
