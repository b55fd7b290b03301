"""The scripted model, against the clients that Pi really uses."""

import base64
import json
import threading
import urllib.error
import urllib.request

import pytest

from piplug.testing import APIS, Call, Fail, Habit, PiHome, Reply, ScriptedModel

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="


@pytest.fixture
def pi(pi_command):
    with PiHome(link=False, pi=pi_command) as home:
        yield home


@pytest.mark.parametrize("api", APIS)
def test_every_kind_of_reply_reaches_pi(pi, api):
    pi.use_api(api)
    (pi.project / "a.txt").write_text("alpha")
    (pi.project / "b.txt").write_text("beta")
    rpc = pi.rpc("--model", "scripted/vision")

    calls = [Call("read", path="a.txt"), Call("read", path="b.txt")]
    pi.model.script(Reply("Looking.", calls=calls), Reply("Déjà\u2028vu.", chunk=2))
    rpc.prompt("read both", images=[{"type": "image", "data": PIXEL, "mimeType": "image/png"}])
    request = pi.model.requests[-1]
    assert [(message.role, message.text) for message in request.messages] == [
        ("user", "read both"),
        ("assistant", "Looking."),
        ("tool", "alpha"),
        ("tool", "beta"),
    ]
    assert request.messages[0].images == [base64.b64decode(PIXEL)]
    assert request.messages[1].calls == calls
    assert request.model == "vision"
    assert pi.project.name in request.system
    assert "path" in request.tools["read"].parameters["properties"]
    assert sorted(result.text for result in rpc.tool_results) == ["alpha", "beta"]
    assert rpc.messages()[-1]["content"][0]["text"] == "Déjà\u2028vu."
    assert rpc.messages()[-1]["usage"]["cost"]["total"] > 0

    pi.model.script(Reply("Cut sh", stop="length"))
    rpc.prompt("go on")
    assert rpc.messages()[-1]["stopReason"] == "length"

    pi.model.script(Fail(400, "No luck."))
    rpc.prompt("fail")
    assert "No luck." in rpc.messages()[-1]["errorMessage"]

    pi.model.script(Fail(503, "Overloaded."), "Recovered.")
    rpc.prompt("retry")
    assert rpc.messages()[-1]["content"][0]["text"] == "Recovered."

    pi.model.script(Reply("Half a", hang=True))
    rpc.prompt("hang", wait=False)
    rpc.wait_for(lambda event: event.get("assistantMessageEvent", {}).get("delta") == "Half a")
    rpc.abort()
    assert rpc.messages()[-1]["stopReason"] == "aborted"
    assert pi.model.refusals == []


SURVEY = """
    const properties = {
      name: { type: "string" }, note: { type: "string" }, tags: { type: "array", items: { type: "string" } },
      size: { type: "integer" }, loud: { type: "boolean" }, mode: { enum: ["a", "b"] },
      box: { type: "object", properties: { label: { type: "string" } } },
    };
    export default (pi) => pi.registerTool({
      name: "survey", label: "", description: "Survey.", execute: async () => ({ content: [] }),
      parameters: { type: "object", properties, required: ["name"] },
    });
"""


@pytest.mark.parametrize("api", [*APIS, "openai-codex-responses"])
def test_habits(pi, api):
    pi.use_api(api)
    pi.add_model("text", contextWindow=12_000)
    pi.settings({"compaction": {"reserveTokens": 4_000, "keepRecentTokens": 500}})
    pi.extension("survey.js", SURVEY)
    rpc = pi.rpc()

    def sent(habits, **arguments):
        pi.model.habits = habits
        pi.model.script(Call("survey", name="n", **arguments))
        rpc.prompt("go")
        return pi.model.requests[-1].messages[-2].calls[0].arguments

    blanks = {"note": "", "tags": [], "size": 0, "loud": False, "mode": "a", "box": {"label": ""}}
    assert sent(Habit.FILL_OPTIONAL) == {"name": "n", **blanks}
    assert sent(Habit.JSON_TEXT, tags=["x"], size=2) == {"name": "n", "tags": '["x"]', "size": "2"}

    def usage():
        counts = rpc.messages()[-1]["usage"]
        return counts["input"] + counts["cacheWrite"], counts["cacheRead"]

    pi.model.habits = Habit.REAL_USAGE
    rpc.prompt("cold")
    whole, cached = usage()
    assert cached == 0
    assert whole > len(pi.model.requests[-1].system) / 4 + 300
    rpc.prompt("warm")
    assert usage() == (3, whole)

    # Only calls grow here, which the default count leaves out.
    for _ in range(4):
        pi.model.script(Call("survey", name="word " * 1_500))
        rpc.prompt("go")
    assert compactions(rpc) == ["threshold"]
    rpc.prompt("word " * 10_000)
    assert "overflow" in compactions(rpc)


def compactions(rpc):
    return [event["reason"] for event in rpc.events if event["type"] == "compaction_start"]


def test_replies_can_be_held_computed_and_kept_for_one_model(pi):
    release = threading.Event()
    pi.model.script("For another model.", model="reasoning")
    pi.model.script(lambda request: Reply(request.messages[-1].text.upper(), hold=release))
    rpc = pi.rpc()
    rpc.prompt("shout", wait=False)
    pi.model.wait_for_requests(1)
    assert rpc.send("get_state")["isStreaming"]
    release.set()
    rpc.wait_settled()
    assert rpc.send("get_last_assistant_text")["text"] == "SHOUT"

    rpc.send("set_model", provider="scripted", modelId="reasoning")
    rpc.prompt("and you?")
    assert rpc.send("get_last_assistant_text")["text"] == "For another model."


USER = {"role": "user", "content": "hi"}
CALLING = {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "ls", "arguments": "{}"}}]}


@pytest.mark.parametrize(
    ("messages", "reason"),
    [
        ([{"role": "user", "content": []}], "is empty"),
        ([USER, CALLING, USER], "has no result"),
        ([USER, {"role": "tool", "tool_call_id": "1", "content": "x"}], "answers no call"),
        ([USER, {"role": "assistant", "content": "hello"}], "must end with"),
    ],
)
def test_a_malformed_conversation_is_refused(messages, reason):
    body = json.dumps({"model": "text", "messages": messages}).encode()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with ScriptedModel() as model, pytest.raises(urllib.error.HTTPError) as refusal:
        direct.open(f"{model.url}/chat/completions", body)
    assert refusal.value.code == 400
    assert reason in model.refusals[0]
