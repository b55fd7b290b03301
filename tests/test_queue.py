import threading
import time

from pytest_bdd import parsers, scenarios, then, when

from piplug.testing import Fail, Reply

scenarios("queue.feature")


def prompts(pi):
    return [it.messages[-1].text for it in pi.model.requests]


@when("I stop the run")
def stop(rpc):
    rpc.abort()
    rpc.wait_settled()
    held(rpc, "second")


@then(parsers.parse('the queue is held, with "{text}" next'))
def held(rpc, text):
    rpc.wait_until(lambda: f"held: /queue resume · next: {text}" in str(rpc.widgets))


@then(parsers.parse('the prompts were "{texts}"'))
def sent(pi, rpc, texts):
    pi.model.wait_for_requests(len(texts.split(", ")))
    rpc.wait_settled()
    assert (prompts(pi), rpc.widgets) == (texts.split(", "), {})


def test_an_error_holds_the_rest_and_a_command_is_run(pi):
    pi.only("continue")
    release = threading.Event()
    pi.model.script("OK.", "OK.", lambda _: release.wait() and Fail(400))
    rpc = pi.rpc()
    for text in "one", "two":
        rpc.prompt(f"/queue {text}")
        rpc.wait_settled()
    rpc.prompt("three", wait=False)
    pi.model.wait_for_requests(3)
    rpc.prompt("/queue /c draft")
    rpc.prompt("/queue four")
    release.set()
    held(rpc, "/c draft")
    rpc.prompt("/queue resume")
    pi.model.wait_for_requests(4)
    assert (prompts(pi), rpc.editor) == (["one", "two", "three", "four"], "draft. Continue")


def test_the_list_is_edited_in_a_pane_and_nothing_goes_out_meanwhile(pi):
    pi.only("continue")
    release = threading.Event()
    pi.model.script(Reply("Working", hold=release))
    terminal = pi.terminal(columns=80, rows=24)
    terminal.submit("first")
    terminal.wait_for("Working")
    for count, text in enumerate(["apples", "pears", "plums"], 1):
        terminal.submit(f"/queue {text}")
        terminal.wait_for(f"Queue {count}")
    terminal.submit("/queue ")
    terminal.wait_for("→ 1. apples")
    release.set()
    terminal.press("shift+down")
    terminal.wait_for("→ 2. apples")
    terminal.press("ctrl+d")
    terminal.wait_for("→ 2. plums")
    terminal.press("enter")
    terminal.wait_for("Edit the queued prompt")
    time.sleep(0.4)  # a dialog over a pane takes no key sooner than a person could have read it
    terminal.submit(" too")
    terminal.wait_for("→ 2. plums too")
    assert prompts(pi) == ["first"]
    terminal.press("escape")
    pi.model.wait_for_requests(3)
    assert prompts(pi) == ["first", "pears", "plums too"]
