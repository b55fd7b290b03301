import json
from pathlib import Path

from pytest_bdd import given, parsers, scenarios, then, when
from tests.waiting import wait_run_ended

from piplug.testing import Call, Fail, Habit, Reply

scenarios("todo.feature")


@given("compaction keeps almost nothing")
def small_tail(pi):
    pi.settings({"compaction": {"keepRecentTokens": 1}})


@given("the model will list three todos and finish the first")
def will_list(pi):
    pi.model.script(Call("todo", add=["alpha", "beta", "gamma"]), Call("todo", done=[1]), "Paused.")


@when("the model lists three todos and finishes the first")
def three(pi, rpc):
    will_list(pi)
    rpc.prompt("work")


@when(parsers.parse('I go back in the tree to "{text}"'))
def go_back(pi, terminal, text):
    pi.model.wait_for_requests(4)
    wait_run_ended(terminal)
    terminal.press("ctrl+u")
    terminal.submit("/tree")
    terminal.wait_for("Session Tree")
    terminal.type(text)
    terminal.wait_for("(1/1)")
    terminal.press("enter")
    terminal.wait_for("No summary")
    terminal.press("enter")
    terminal.wait_gone("No summary")
    terminal.wait_for("Navigated to selected point")


@when("I start a new session")
def new_session(terminal):
    terminal.press("ctrl+u")
    terminal.submit("/new")


@then(parsers.parse('a Pi that resumes the first session shows "{text}"'))
def resumed(pi, text):
    pi.terminal("--continue").wait_for(text)


@then(parsers.parse('the widget shows "{text}"'))
def widget(rpc, text):
    rpc.wait_until(lambda: text in "\n".join(rpc.widgets.get("todo") or []))


@when("the session is compacted to a summary that omits them")
def compact(rpc):
    rpc.send("compact")


@when("the next request overflows the context")
def overflow(pi, rpc):
    pi.model.script(Fail(400, "prompt is too long: 300000 tokens > 200000 maximum"))
    rpc.prompt("more")
    assert not any(it.role == "tool" for it in pi.model.requests[-1].messages)


@then(parsers.parse('the last request lists "{text}" once'))
def lists(pi, text):
    assert "".join(it.text for it in pi.model.requests[-1].messages).count(text.replace("⏎", "\n")) == 1
    assert pi.model.refusals == []


@when(parsers.parse('I fork from "{text}"'))
def fork(rpc, text):
    (entry,) = [it["entryId"] for it in rpc.send("get_fork_messages")["messages"] if it["text"] == text]
    rpc.send("fork", entryId=entry)


@given("the model will list wide todos and stop, twice")
def stops(pi):
    pi.model.script(Call("todo", add=["한" * 200, "\x1b[2J🙂 b"]), "First stop.", "Second stop.")


@when("I interrupt the next reply")
def interrupt(pi, terminal):
    pi.model.script(Reply("Slowly", hang=True))
    terminal.submit("next")
    terminal.wait_for("Slowly")
    terminal.press("escape")
    terminal.wait_for("aborted")
    wait_run_ended(terminal)


@when("I ask again, and the model stops twice more")
def again(pi, terminal):
    pi.model.script("Third stop.", "Fourth stop.")
    terminal.submit("again")
    terminal.wait_for("Fourth stop.")


@then("the model was reminded in requests 3 and 6 of 6")
def reminded(pi):
    found = ["still open" in request.messages[-1].text for request in pi.model.requests]
    assert found == [False, False, True, False, False, True]


@when(parsers.parse('the model writes a plan and I choose "{choice}"'))
def approve(pi, rpc, choice):
    pi.model.script(Call("plan_write", markdown="# Garden\n\n1. Dig\n2. Plant"))
    rpc.prompt("/plan a garden", wait=False)
    rpc.dialog().answer(choice)
    pi.model.wait_for_requests(2)


@given("a plugin that starts children")
def children_plugin(pi):
    pi.extension("children.py", Path(__file__).parent / "plugins/children.py")


@then("the tool takes at most 650 characters of a request")
def cheap(pi, rpc):
    rpc.prompt("hi")
    (tool,) = [it for it in pi.model.requests[-1].body["tools"] if it["function"]["name"] == "todo"]
    assert len(json.dumps(tool)) <= 650


@then("a child's call of it is refused")
def child(pi, rpc):
    pi.model.script(Call("todo", add=["mine"]))
    rpc.prompt("/child {}")
    assert "Only the main session" in pi.model.requests[-1].messages[-1].text


@when("the model sends its todos with a placeholder in every other parameter")
def placeholders(pi, rpc):
    pi.model.script(
        Call("todo", add=["alpha", "beta", "gamma"], start=[], done=[0], drop=[0]),
        Call("todo", add=[""], start=[0], done=[1], drop=[]),
        Call("todo", add=[], start=[], done=[], drop=[]),
        "Paused.",
    )
    rpc.prompt("work")
    assert [result.is_error for result in rpc.tool_results] == [False] * 3


@given("the model sends lists as JSON text, and fills every parameter")
def habits(pi):
    pi.model.habits = Habit.JSON_TEXT | Habit.FILL_OPTIONAL
