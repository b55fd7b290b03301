"""A team that cannot run away, and tools whose first call works."""

import re

import pytest
from tests.team_cast import (
    Cast,
    advised,
    agent,
    assign,
    delegate,
    eventually,
    mail,
    start,
    stored,
    text_of,
    work,
)

from piplug.testing import Call, Fail, Habit, Reply

LOOK = Call("read", path="nothing")


@pytest.fixture
def cast(pi):
    pi.only("agent-teams")
    return Cast(pi)


def looping(cast):
    """Three workers that each delegate three, and none of which ever ends."""
    for boss in "abc":
        cast.will(boss, [delegate(f"{boss}{it}") for it in range(3)], *[LOOK] * 99)
        for number in range(3):
            cast.will(f"{boss}{number}", *[LOOK] * 99)
    return [delegate(it) for it in "abc"]


def made(cast):
    return sum(len(it) for who, it in cast.requests.items() if who != "leader")


def test_the_whole_team_pauses_at_its_limit_and_asks(pi, cast):
    pi.settings({"agent-teams": {"maxRequests": 30}})
    rpc = pi.rpc()
    cast.will("leader", looping(cast))
    rpc.prompt("go", wait=False)

    def paused_at(count):
        def all_paused():
            rpc.prompt("/agent-teams")
            return rpc.notices[-1].count("paused") == 12

        eventually(all_paused)
        assert made(cast) == count

    dialog = rpc.dialog()
    assert "paused after 30 requests" in dialog.title
    paused_at(30)
    dialog.answer(dialog.options[0])
    rpc.dialog().cancel()
    paused_at(60)
    rpc.prompt("carry on", wait=False)
    dialog = rpc.dialog()
    paused_at(90)
    cast.hears("carry on")
    asked = len(cast.requests["leader"])
    dialog.answer(dialog.options[1])
    rpc.wait_until(lambda: any("c: stopped" in str(it) for it in rpc.messages()))
    assert (made(cast), len(cast.requests["leader"])) == (90, asked)


def test_with_no_user_the_team_stops_at_its_limit_and_reports(pi, cast):
    pi.settings({"agent-teams": {"maxRequests": 30}})
    cast.will("leader", looping(cast), "Waiting.", delegate("again"), "I stopped.")
    assert pi.run("-p", "go").returncode == 0
    assert made(cast) <= 30
    for name in "abc":
        assert "agent-teams.maxRequests" in cast.hears(f"{name}: request limit")
    assert "again" not in cast.requests


def test_a_rate_limit_fails_nobody_and_spreads_the_retries(pi, cast):
    pi.settings({"retry": {"baseDelayMs": 150}, "agent-teams": {"maxWorkers": 4, "maxTurns": 2}})
    names, times = [f"w{it}" for it in range(6)], []

    def limited(request):
        times.append(request.time)
        return Fail(429, "Too many requests") if request.time < times[0] + 1.5 else "Done."

    for name in names:
        cast.will(name, *[limited] * 20)
    cast.will("broke", *[Fail(429, "insufficient_quota")] * 9)
    rpc = pi.rpc()
    cast.does(rpc, [*map(delegate, names), delegate("broke")])
    for name in names:
        cast.hears(f"{name}: completed")
    cast.hears("broke: failed")
    assert sum(it < times[0] + 1.5 for it in times) <= 12  # Pi's own retries would be 16 or more
    served = [it for it in times if it >= times[0] + 1.5]
    assert served[-1] - served[0] > 0.4


def test_stop_all_wakes_nobody_and_only_the_user_can_undo_it(pi, cast):
    pi.settings({"agent-teams": {"maxWorkers": 1}})
    cast.will("a", Reply("Half", hang=True), "BACK")
    rpc = pi.rpc()
    cast.does(rpc, [delegate("a"), delegate("queued")], [delegate("later", dependsOn=["a"]), start("r")])
    eventually(lambda: cast.requests["a"])
    asked = len(cast.requests["leader"])
    rpc.prompt("/agent-teams stop all")
    assert "Stopped a, queued, later, r." in rpc.notices
    rpc.wait_until(lambda: any("queued: stopped" in str(it) for it in rpc.messages()))
    assert (len(cast.requests["leader"]), made(cast)) == (asked, 1)
    rpc.prompt("/agent-teams retry a")
    assert "nothing to retry" in rpc.notices[-1]
    assert "The user stopped a" in cast.does(rpc, mail("a", "Go on."))
    assert "agent_event" not in cast.hears("a: stopped")
    rpc.reload()
    assert cast.does(rpc, work("list")).count("stopped by the user") == 3
    (pi.project / "queued").touch()
    for typed in "@queued explain this file", "@nobody hello", "@a":
        rpc.prompt(typed)
        assert cast.requests["leader"][-1].messages[-1].text == typed
    rpc.prompt("@A, go on")
    cast.hears("BACK")
    assert "later" not in cast.requests


def test_a_mention_reaches_an_idle_worker_also_while_the_leader_replies(pi, cast):
    cast.will("r", "HERE")
    cast.will("leader", start("r"), Reply("Half", hang=True))
    rpc = pi.rpc()
    rpc.prompt("go", wait=False)
    cast.hears("r is idle")
    rpc.prompt("@r are you there?", wait=False, streamingBehavior="steer")
    rpc.wait_until(lambda: "r: HERE" in rpc.notices)
    assert "are you there" not in str(rpc.messages())


def test_a_message_that_comes_as_a_worker_finishes_is_not_lost(pi, cast):
    cast.will("a", "FIRST", "SECOND")
    cast.will("review", Reply("VERDICT: PASS", hold=cast.go), "VERDICT: PASS")
    rpc = pi.rpc()
    cast.does(rpc, delegate("a", verify="It is tidy."))
    eventually(lambda: cast.requests["review"])
    cast.does(rpc, mail("a", "And this."))
    cast.go.set()
    cast.hears("SECOND")
    assert text_of(cast.requests["leader"][-1]).count("FIRST") == 1


def test_one_free_item_wakes_one_worker_and_assigning_is_never_a_race(pi, cast):
    cast.will("x", "Not mine.")
    cast.will("y", work("claim"), work("claim", id="one"), Reply("LONG RESULT", hold=cast.go))
    rpc = pi.rpc()
    cast.does(rpc, [start("x"), start("y"), start("z")], work("create", subject="First step", id="one"))
    assert "by themselves" in text_of(cast.requests["leader"][-1])
    cast.hears("You have First step already", "y")
    assert cast.requests["x"][0].time < cast.requests["y"][0].time
    assert "z" not in cast.requests
    cast.does(
        rpc,
        [assign("one", "y"), assign("First step", "z")],
        [work("create", subject="Two", dependsOn=["y"], name="z"), work("create", subject="Three", name="y")],
    )
    cast.go.set()
    cast.hears("z: completed (two)")
    cast.hears("y: completed (three)")
    assert not any(it.is_error for it in rpc.tool_results)
    assert "LONG RESULT" not in cast.does(rpc, work("list"))
    assert cast.does(rpc, work("list", id="one")).endswith("LONG RESULT")
    cast.does(rpc, advised(cast.does(rpc, work("reopen", id="one", reason="In blue."))))
    assert cast.hears("In blue.", "y").endswith("First step\n\nIt is reopened, to do this: In blue.")


def test_a_worker_that_takes_one_of_several_items_is_offered_the_rest(pi, cast):
    cast.will("r", work("claim", id="a"), "A DONE", work("claim", id="b"), Reply("B DONE", hold=cast.go))
    cast.will("r", "Not mine.")
    plan = [work("create", id=it, subject=it.upper()) for it in "ab"]
    rpc = pi.rpc()
    cast.does(rpc, [start("r"), *plan, work("create", id="c", subject="C", dependsOn=["b"])])
    assert "c (waits for b). Idle workers take them in turn" in cast.hears("A DONE")
    cast.go.set()
    declined = cast.hears("Nobody took C.").partition("Nobody took")[2]
    assert "r: idle; last had: B" in cast.does(rpc, agent("inspect"))
    cast.does(rpc, advised(declined.replace("…", "r")))
    assert "Every item that you planned is done" in cast.hears("r: completed (c)")
    assert text_of(cast.requests["leader"][-1]).count("Nobody took") == 1


def test_a_worker_needs_no_name_and_may_have_one_with_spaces(pi, cast):
    rpc = pi.rpc()
    unnamed = [Call("agent", action="delegate", prompt="Look.", role="scout") for _ in range(3)]
    cast.does(rpc, [*unnamed, Call("agent", action="delegate", prompt="Do."), delegate("Docs Scout")])
    for name in "scout", "scout-2", "scout-3", "helper", "Docs-Scout":
        cast.hears(f"{name}: completed")
    assert "scout-4 started" in cast.does(rpc, unnamed[0])
    assert "Docs-Scout goes on" in cast.does(rpc, mail("Docs Scout", "More."))
    assert [it.text for it in rpc.tool_results if it.is_error] == []


def test_a_report_that_waited_does_not_offer_what_is_applied_already(pi, cast):
    pi.lived_in()
    cast.will("a", Call("write", path="made", content="x"), Reply("MADE", hold=cast.go))
    rpc = pi.rpc()
    file = rpc.session_file

    def once_it_has_ended(request):
        cast.go.set()
        stored(file, "MADE")
        return agent("apply", "a")

    cast.does(rpc, delegate("a", worktree=True), once_it_has_ended)
    assert (pi.project / "made").exists()
    assert "Its changes are applied." in cast.hears("MADE")


def test_the_calls_of_one_reply_take_effect_in_their_order(pi, cast):
    rpc = pi.rpc()
    slow = {"role": "scout", "model": "vision"}  # these are looked up first
    first = [start("r", **slow), work("create", subject="One", name="r"), delegate("a", **slow)]
    cast.does(
        rpc, [*first, delegate("b", dependsOn=["a", "one"]), mail("a", "Hello."), agent("inspect", "b")]
    )
    cast.hears("b: completed")
    assert [it.text for it in rpc.tool_results if it.is_error] == []
    assert "Leave out `worktree`" in cast.does(rpc, delegate("c", worktree=True))


def test_every_parameter_is_described_and_a_refusal_names_the_call_that_works(pi, cast):
    cast.will("busy", Reply("Half", hang=True))
    rpc = pi.rpc()
    cast.does(rpc, [delegate("done"), delegate("busy"), start("gone")], agent("stop", "gone"))
    cast.hears("done: completed")
    for name in "agent", "work":
        described = cast.requests["leader"][0].tools[name].parameters["properties"]
        assert {key for key, it in described.items() if "description" not in it} == {"action"}
    wrong = [assign("done", "busy"), delegate("busy"), work("claim"), work("reopen", id="busy", reason="x")]
    wrong += [
        work("list", id="nothing"),
        mail("nobody", "hi"),
        assign("done", "gone"),
        agent("apply", "busy"),
        agent("stop"),
        agent("apply"),
        mail("busy", "x" * 50_001),
        delegate("long", "x" * 200_001),
    ]
    for call in wrong:
        for_people, _, for_model = cast.does(rpc, call).partition("\n")
        assert rpc.tool_results[-1].is_error
        assert "write(path=" in for_model or advised(for_model)
        assert not re.search(r"session:|work:|\(action", for_people)


def test_a_sloppy_model_gets_through_a_whole_job(pi, cast):
    pi.model.habits = Habit.FILL_OPTIONAL | Habit.JSON_TEXT
    pi.lived_in()
    cast.will("a", Call("write", path="made", content="x"), work("submit", result="MADE"))
    rpc = pi.rpc()
    cast.does(rpc, start("a", worktree=True), work("create", subject="One"), assign("one", "a"))
    cast.does(rpc, advised(cast.hears("MADE")), work("list"), agent("inspect"), agent("stop", "a"))
    assert [it.text for it in rpc.tool_results if it.is_error] == []
    assert (pi.project / "made").exists()
