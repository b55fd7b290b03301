import psutil
import pytest
from pytest_bdd import given, parsers, scenarios, then, when

from piplug.testing import Call, Fail, Habit

scenarios("goal.feature")

GOAL = '/goal light the lamp --until "cat lamp.txt"'
LIGHT = Call("write", path="lamp.txt", content="lit")


def is_review(request):
    return "VERDICT" in request.system


def shown(rpc):
    rpc.prompt("/goal")
    return rpc.notices[-1]


@given(parsers.parse('the model will then write "{name}"'))
def writes(pi, name):
    pi.model.script(Call("write", path=name, content="lit"))


@given(parsers.parse('a reviewer who tries to write, and is content once "{name}" exists'))
def reviewer(pi, name):
    def model(request):
        last = request.messages[-1]
        if not is_review(request):
            return Call("write", path=name, content="lit") if "is missing" in last.text else "VERDICT: MET"
        if last.role == "user":
            return Call("bash", command="touch by-reviewer")
        return (
            "**VERDICT: MET**" if (pi.project / name).exists() else f"{name} is missing.\nVerdict: not met."
        )

    pi.model.default = model


@when(parsers.parse("I run Pi in print mode on the goal: {text}"), target_fixture="printed")
def print_goal(pi, text):
    return pi.run("-p", f"/goal {text}")


@when("I set a goal whose check hangs, and press Escape during the check")
def escape(pi, rpc):
    rpc.prompt('/goal wait --until "test -e began || { touch began; sleep 100; }"', wait=False)
    rpc.wait_until((pi.project / "began").exists)
    rpc.abort()
    rpc.wait_settled()


@then(parsers.parse('the model was told "{text}"'))
def told(pi, text):
    assert any(text in it.messages[-1].text for it in pi.model.requests if not is_review(it))


@then(parsers.re(r'Pi exits with (?P<code>\d)(?:, saying "(?P<text>.*)")?$'))
def exits(printed, code, text):
    assert printed.returncode == int(code), printed.stderr
    assert (text or "met after round") in printed.stderr


@then("the reviewer saw nothing of the conversation, and wrote nothing")
def fresh(pi):
    assert [len(it.messages) for it in pi.model.requests if is_review(it)] == [1, 3, 1, 3]
    assert not (pi.project / "by-reviewer").exists()


@then("the goal is met")
def met(rpc):
    rpc.wait_settled()
    assert shown(rpc).endswith("It is met.")


def test_a_question_waits_for_the_answer_and_an_error_pauses(pi):
    pi.only("goal")
    pi.model.script("Which lamp?\n1. Red\n2. Green", Fail(400), LIGHT, "Lit. Anything else?")
    rpc = pi.rpc()
    rpc.prompt(GOAL)
    assert shown(rpc).endswith("when you have answered the model.")
    rpc.prompt("red")
    assert "a request to the model failed" in shown(rpc)
    rpc.prompt("/goal resume")
    assert shown(rpc).endswith("It is met.")
    assert rpc.widgets == {}


@pytest.mark.parametrize(
    ("reply", "option", "why"),
    [
        ("Which lamp?", "", "The model asked a question"),
        (Call("bash", command="true"), "--minutes 0.02", "limit of 0.02 minutes"),
        (Call("bash", command="true"), "--cost 0.5", "limit of $0.5"),
        ("Done.", "--rounds 2", "limit of 2 rounds"),
    ],
)
def test_print_mode_fails_unless_the_goal_is_met(pi, reply, option, why):
    pi.only("goal")
    pi.add_model(
        "text",
        cost={
            "input": 100 * ("cost" in option),
            "output": 0,
            "cacheRead": 100 * ("cost" in option),
            "cacheWrite": 0,
        },
    )
    pi.model.habits = Habit.REAL_USAGE
    pi.model.default = reply
    printed = pi.run("-p", f"{GOAL} {option}")
    assert (printed.returncode, why in printed.stderr) == (1, True), printed.stderr


def test_the_check_passes_the_gates(pi):
    pi.only("goal", "guard")
    repo = pi.lived_in()
    before = repo.state()
    printed = pi.run("-p", '/goal tidy up --until "git reset --hard"')
    assert (printed.returncode, "its check was refused" in printed.stderr) == (1, True)
    assert repo.state() == before


def test_it_waits_for_workers(pi):
    pi.only("goal", "agent-teams")

    def model(request):
        first = len(request.messages) == 1
        if "WORKER" in request.messages[0].text:
            return Call("bash", command="sleep 1; touch lamp.txt") if first else "Lit."
        return Call("agent", action="delegate", name="ada", prompt="WORKER") if first else "Delegated."

    pi.model.default = model
    printed = pi.run("-p", GOAL)
    assert (printed.returncode, "met after round 1" in printed.stderr) == (0, True), printed.stderr


def test_it_outlasts_a_compaction_and_a_kill(pi):
    pi.only("goal")
    pi.settings({"compaction": {"keepRecentTokens": 1}})
    pi.model.script("Which lamp?")
    rpc = pi.rpc()
    rpc.prompt(GOAL)
    rpc.send("compact")
    rpc.wait_until(lambda: "working towards this goal" in str(rpc.messages()))
    psutil.Process(rpc.pid).kill()
    rpc = pi.rpc("--continue")
    pi.model.script("Done.", LIGHT, "Done.")
    rpc.prompt("the red one")
    assert any("light the lamp" in it.text for it in pi.model.requests[-1].messages)
    assert shown(rpc).endswith("It is met.")


def test_goal_todo_and_watchdog_take_turns(pi):
    pi.only("goal", "todo", "watchdog")
    stuck = [Call("read", path="missing")] * 7
    pi.model.script(Call("todo", add=["Light it"]), "Done.", *stuck)
    terminal = pi.terminal(columns=80, rows=24)
    terminal.submit(GOAL)
    terminal.wait_for("Goal paused")
    said = [it.text.split()[0] for it in pi.model.requests[-1].messages[1:] if it.role == "user"]
    assert (said, len(pi.model.requests)) == (["[goal]", "[watchdog]"], 9)
