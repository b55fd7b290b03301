import json
from itertools import pairwise
from pathlib import Path

from pytest_bdd import given, parsers, scenarios, then, when

from piplug.testing import Call, Fail

scenarios("presets.feature")


def saved(pi):
    settings = json.loads((pi.agent_dir / "settings.json").read_text())
    return {key: value for key, value in settings.items() if key != "lastChangelogVersion"}


@given("the settings file is noted")
def note_settings(pi, scene):
    scene.settings = saved(pi)


@given(parsers.parse('a gateway that has a model called "{name}"'))
def gateway(pi, name):
    pi.add_model(name, provider="gateway")


@when(parsers.parse('I choose "{name}" from /preset'))
def choose(rpc, name):
    rpc.prompt("/preset", wait=False)
    rpc.dialog().answer(name)
    rpc.wait_settled()


@when(parsers.parse('I save it as "{name}" and agree to replace that'))
def replace(rpc, name):
    rpc.prompt(f"/preset save {name}", wait=False)
    rpc.dialog().answer(True)
    rpc.wait_settled()


@then("the settings file is unchanged")
def unchanged(pi, scene):
    assert saved(pi) == scene.settings


@then(parsers.parse('the request went to "{model}" at "{level}"'))
def request_went(pi, model, level):
    request = pi.model.requests[-1]
    assert (request.model, request.body.get("reasoning_effort", "none")) == (model, level)


@then("these keys give these notices")
def keys(terminal, datatable):
    def latest():
        rule = next((row for row, line in enumerate(terminal.lines) if line.startswith("──")), 0)
        return next((line for line in reversed(terminal.lines[:rule]) if line), "")

    for pressed, notice in datatable:
        if pressed.startswith("␛"):  # as a terminal without the Kitty protocol sends it
            terminal.type(pressed.replace("␛", "\x1b"))
        else:
            terminal.press(*pressed.split())
        terminal.wait_for(lambda notice=notice: notice in latest())


@then(parsers.re(r'"(?P<args>[^"]*)" exits with (?P<code>\d)(?: and says "(?P<text>.*)")?$'))
def exits(pi, args, code, text):
    finished = pi.run(*args.split())
    assert finished.returncode == int(code)
    assert text in finished.stderr if text else not finished.stderr


@given("presets to plan and to implement, in the format of Pi's own example")
def example_file(pi):
    model = {"provider": "scripted", "model": "reasoning", "thinkingLevel": "high"}
    presets = {
        "plan": {
            **model,
            "tools": ["read", "grep", "find", "ls"],
            "instructions": "You are planning.\n\n- Read.",
        },
        "implement": {
            **model,
            "tools": ["read", "bash", "edit", "Write"],
            "instructions": "You are implementing.",
        },
        "typo": {"tools": ["reed"]},
    }
    (pi.agent_dir / "presets.json").write_text(json.dumps(presets))


@when(parsers.parse('the model calls "{tool}"'))
def calls(pi, rpc, tool):
    pi.model.script(Call("write", path="made.txt", content="x") if tool == "write" else Call(tool), "Done.")
    rpc.prompt("go")


@when("the conversation is compacted")
def compact(rpc):
    rpc.send("compact")


@then(parsers.re(r'the model was told "(?P<text>.*)" (?P<count>\d) times?'))
def told(pi, text, count):
    assert sum(text in message.text for message in pi.model.requests[-1].messages) == int(count)


@then("each request only added to the one before")
def only_appended(pi):
    for before, after in pairwise(request.body for request in pi.model.requests):
        assert after["tools"] == before["tools"]
        assert after["messages"][: len(before["messages"])] == before["messages"]


@when("the next request overflows the context")
def overflow(pi, rpc):
    pi.model.script(Fail(400, "prompt is too long: 300000 tokens > 200000 maximum"))
    rpc.prompt("more")
    assert [it["type"] for it in rpc.events].count("compaction_end") == 2


@given(
    parsers.parse('Pi is running with the preset "{name}" and a plugin that starts children'),
    target_fixture="rpc",
)
def with_children(pi, name):
    pi.extension("children.py", Path(__file__).parent / "plugins/children.py")
    return pi.rpc("--preset", name)


@when("a child tries to write")
def child_writes(pi, rpc):
    pi.model.script(Call("write", path="made.txt", content="x"), "Done.")
    rpc.prompt("/child {}")
    assert not (pi.project / "made.txt").exists()
