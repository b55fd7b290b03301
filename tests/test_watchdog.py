import re

import pytest
from pytest_bdd import given, parsers, scenarios, then

from piplug.testing import APIS, Call, Fail, Reply

scenarios("watchdog.feature")

SENTENCE = "Let me check the file once more. "
SPENT = "You have hit your usage limit. Try again in {}."


def rambling():
    """It never ends, so the run goes on only if these copies are enough to have it cut short."""
    return Reply(SENTENCE * 49, chunk=len(SENTENCE), hang=True)


def corrections(request):
    return [it.text for it in request.messages if it.text.startswith("[watchdog]")]


@given("the model always makes the same failing call")
def stuck(pi):
    pi.model.default = Call("bash", command="cat missing.txt")


@given("the model will say one sentence over and over")
def rambles(pi):
    pi.model.script(rambling())


@given("the provider's quota is spent for 42 minutes")
def spent(pi):
    pi.model.script(Fail(400, SPENT.format("~42 min")))


@then("the model was corrected once, after 4 requests")
def corrected_once(pi):
    assert [len(corrections(it)) for it in pi.model.requests] == [0, 0, 0, 0, 1, 1, 1]


@then(parsers.parse('Pi fails, saying "{text}"'))
def fails(scene, text):
    assert (scene.finished.returncode, text in scene.finished.stderr) == (1, True)


@then("the next request has the sentence once, and a correction after fewer than 50 copies")
def cut_short(pi):
    reply, correction = pi.model.requests[1].messages[-2:]
    assert reply.text.count(SENTENCE.strip()) == 1
    assert int(re.search(r"(\d+) times", correction.text)[1]) < 50


@pytest.mark.parametrize("api", APIS)
def test_a_second_rambling_reply_ends_the_run_and_leaves_a_sound_conversation(pi, api):
    pi.only("watchdog")
    pi.use_api(api)
    pi.model.script(rambling(), rambling(), "Fine.")
    rpc = pi.rpc()
    rpc.prompt("explain")
    assert "watchdog stopped the run" in rpc.notices[-1]
    assert rpc.wait_for("agent_settled")["aborted"]
    rpc.prompt("try again")
    assert (len(pi.model.requests), pi.model.refusals) == (3, [])


def test_calls_that_never_ran_are_a_loop_too_and_each_prompt_gets_its_correction(pi):
    pi.only("watchdog")
    pi.model.default = Call("no_such_tool")
    rpc = pi.rpc()
    rpc.prompt("one")
    rpc.prompt("two")
    assert (len(pi.model.requests), len(corrections(pi.model.requests[-1]))) == (14, 2)
    rpc.prompt("/watchdog off")
    pi.model.script(*[Call("no_such_tool")] * 9, "Done.")
    rpc.prompt("three")
    assert len(pi.model.requests) == 24


def test_only_the_worker_that_loops_is_stopped_and_the_leader_is_told(pi):
    pi.only("watchdog", "agent-teams")

    def model(request):
        if not any("LOOP" in it.text for it in request.messages[:1]):
            first = len(request.messages) == 1
            return Call("agent", action="delegate", name="ada", prompt="LOOP") if first else "Noted."
        return rambling() if len(request.messages) == 1 else Call("read", path="missing.txt")

    pi.model.default = model
    rpc = pi.rpc()
    rpc.prompt("go")
    rpc.wait_until(lambda: any("ada was stopped" in it for it in corrections(pi.model.requests[-1])))
    rpc.wait_settled()
    assert ["corrected" in it for it in rpc.notices if "watchdog" in it] == [True, True, False]
    assert sum("LOOP" in it.messages[0].text for it in pi.model.requests) == 8


def test_a_wait_ends_by_itself_or_on_escape_and_a_very_long_one_is_not_begun(pi):
    pi.only("watchdog")
    pi.model.script(
        Fail(400, SPENT.format("1s")), "Back.", *(Fail(400, SPENT.format(it)) for it in ("1h", "5 days"))
    )
    rpc = pi.rpc()
    rpc.prompt("one")
    assert pi.model.requests[1].time - pi.model.requests[0].time >= 1
    rpc.prompt("two", wait=False)
    rpc.wait_until(lambda: "0:59:" in str(rpc.widgets) or "1:00:" in str(rpc.widgets))
    rpc.abort()
    rpc.wait_settled()
    rpc.wait_until(lambda: not rpc.widgets)
    rpc.prompt("three")
    assert "maxWaitHours" in rpc.notices[-1]
    assert len(pi.model.requests) == 4
