import json
from pathlib import Path

from pytest_bdd import given, parsers, scenarios, then, when

from piplug.testing import Call

scenarios("guard.feature")


def answer(rpc, prompt, agreed):
    rpc.prompt(prompt, wait=False)
    dialog = rpc.dialog()
    dialog.answer(agreed)
    rpc.wait_settled()
    return next(f"{it['title']} {it['message']}" for it in rpc.events[::-1] if it.get("method") == "confirm")


@given(parsers.parse('the model will run "{command}"'))
def will_run(pi, command):
    pi.model.script(Call("bash", command=command))


@when(parsers.re('the model runs "(?P<command>[^"]*)"$'))
def runs(pi, rpc, command):
    will_run(pi, command)
    rpc.prompt("go")


@when(parsers.parse('the model runs "{command}" and I answer {reply} to "{text}"'))
def runs_and_asks(pi, rpc, command, reply, text):
    will_run(pi, command)
    assert text in answer(rpc, "go", reply == "yes")


@then(parsers.parse("the photos are {state}"))
def photos(pi, state):
    assert (pi.home / "photos/a.txt").exists() == (state == "there")


@then("a rule denies each of these, and x is not made")
def denied(pi, rpc, datatable):
    for (command,) in datatable:
        runs(pi, rpc, command)
        assert "matches the deny rule" in rpc.tool_results[-1].text
    assert not (pi.project / "x").exists()


@then("a write asks first")
def write_asks(pi, rpc):
    pi.model.script(Call("read", path="x"), Call("write", path="b.txt", content="MARK"))
    assert answer(rpc, "go", False) == "Allow write? path: b.txt\ncontent: MARK"
    assert [it.is_error for it in rpc.tool_results[-2:]] == [False, True]
    assert not (pi.project / "b.txt").exists()


@when(parsers.parse('the model tries "{first}" and "{second}" in print mode on that session'))
def in_print_mode(pi, rpc, first, second):
    rpc.close()
    pi.model.script([Call("bash", command=first), Call("bash", command=second)])
    pi.run("--continue", "-p", "go")


@then("both are refused for want of a user")
def no_user(pi):
    assert ["there is no user" in it.text for it in pi.model.requests[-1].messages[-2:]] == [True, True]


@given("a plugin that confines the shell before guard sees it")
def confining(pi):
    pi.only()
    pi.extension("a.py", Path(__file__).parent / "plugins/children.py")
    pi.extension("z.py", "from piplug_guard import plugin\n")


@then(parsers.parse('a child that runs "{command}" has to ask'))
def child_asks(pi, rpc, command):
    will_run(pi, command)
    asked = answer(rpc, f"/child {json.dumps({})}", False)
    assert asked.startswith("[kid] Run this command?")
    assert asked.endswith(f"outside the project.\n\n{command}")


@when("I keep pressing Enter until the call is declined")
def declines(terminal):
    def declined():
        terminal.press("enter")
        return "The user declined" in terminal.screen

    terminal.wait_for(declined)


def test_a_typo_in_the_settings_does_not_lift_a_rule(pi):
    pi.only("guard")
    (pi.agent_dir / "guard.json").write_text('{"deny": ["touch"],}')
    pi.model.script(Call("bash", command="touch made"))
    pi.run("-p", "go")
    assert "guard.json, line 1" in pi.model.requests[-1].messages[-1].text
    assert not (pi.project / "made").exists()
