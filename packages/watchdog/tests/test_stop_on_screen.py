import pytest

from piplug.testing import Call, Reply


@pytest.mark.posix
def test_a_stop_is_explained_once_and_the_conversation_goes_on(pi):
    pi.only("watchdog")
    terminal = pi.terminal(columns=80, rows=24)
    rambling = Reply("I will look at the lamp once more, to be sure of it. " * 400, chunk=200)
    for number, reply in enumerate([Call("read", path="missing.txt"), rambling]):
        pi.model.default = reply
        terminal.submit("go")
        terminal.wait_for(lambda: "the run: the model" in terminal.screen.rpartition("Fine 0.")[2])
        terminal.wait_for(lambda: terminal.state != "working")
        pi.model.default = f"Fine {number}."
        terminal.submit("try again")
        terminal.wait_for(f"Fine {number}.")
        terminal.wait_for(lambda: terminal.state != "working")
        assert "Operation aborted" not in terminal.screen
        assert "/bug" not in terminal.screen
        assert terminal.screen.count("the run: the model") <= number + 1
    assert pi.model.refusals == []
