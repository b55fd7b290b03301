"""The examples about providers, routers and MCP servers, each in a real Pi."""

from datetime import datetime
from pathlib import Path

import pytest

from piplug.testing import Call

EXAMPLES = Path(__file__).parents[1] / "examples"


def install(pi, name):
    pi.only()
    pi.extension(f"{name}.py", EXAMPLES / f"{name}.py")


def test_offline_model_in_print_mode(pi):
    install(pi, "offline_model")
    (pi.project / "a.txt").write_text("one two three")
    done = pi.run("-p", "--model", "offline/reader", "count a.txt")
    assert (done.returncode, done.stdout, done.stderr) == (0, "It has 3 words.\n", "")


@pytest.mark.posix
def test_offline_model_behind_its_login(pi):
    install(pi, "offline_model")
    (pi.project / "a.txt").write_text("one two three")
    terminal = pi.terminal()
    terminal.submit("/login metered")
    terminal.wait_for("Select authentication method")
    terminal.press("enter")
    terminal.wait_for("Paste your token")
    terminal.submit("a-token-of-mine")
    terminal.wait_for("Logged in")
    terminal.submit("/model metered/reader")
    terminal.wait_for("Model: reader")
    terminal.submit("count a.txt")
    terminal.wait_for("It has 3 words.")


CLASSIFIER = """
export default (pi) => pi.registerProvider("judge", {
  apiKey: "unused",
  baseUrl: "unused",
  models: [{ type: "classifier", id: "small", name: "Small", api: "judging", input: ["text"],
             contextWindow: 1000, cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 } }],
  classifiers: { judging: { classify: async (model, { state, questions }) => ({
    api: model.api, provider: model.provider, model: model.id, stopReason: "stop", timestamp: 0,
    answers: { hard: { type: questions.hard.type, probability: /deadlock/.test(state.prompt) ? 1 : 0 } },
  }) } },
})
"""


def test_auto_router(pi):
    install(pi, "auto_router")
    pi.extension("judge.js", CLASSIFIER)
    for name, price in {"cheap": 1, "dear": 9}.items():
        pi.add_model(name, cost={"input": price, "output": price, "cacheRead": 0, "cacheWrite": 0})
    pi.model.script(Call("ls"), "Done.")
    rpc = pi.rpc("--models", "scripted/cheap,scripted/dear", "--model", "auto-router/auto")
    for prompt in ("fix a typo", "find the deadlock", "thanks"):
        rpc.prompt(prompt)
    assert [request.model for request in pi.model.requests] == ["cheap", "cheap", "dear", "dear"]


def test_clock_server(pi):
    install(pi, "clock_server")
    pi.model.script(Call("mcp__clock__now"), "Done.")
    rpc = pi.rpc()
    rpc.prompt("what time is it?")
    assert datetime.fromisoformat(rpc.tool_results[-1].text).tzinfo
    rpc.prompt("/clock")
    rpc.prompt("and now?")
    assert "mcp__clock__now" not in pi.model.requests[-1].tools
    rpc.prompt("/clock")
    assert rpc.notices == ["The clock is off.", "The clock is on."]
