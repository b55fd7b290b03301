"""Models, logins, routers and classifiers in Python, in a real Pi."""

import json

import pytest

from piplug import Plugin, PluginError
from piplug.providers import McpServer, ModelSpec
from piplug.testing import Fail

MODELS = """
from piplug.providers import *

local = plugin.provider("local")
tries = []

@local.model("one", reasoning=True, input_price=1_000_000, context_window=100_000)
async def one(pi, request):
    last = request.messages[-1]
    if last.role == "toolResult":
        signature = request.messages[-2].content[0].thinkingSignature
        yield f"{last.text}, {signature}"
        return
    match request.prompt:
        case "read":
            yield Thinking("Let me ")
            yield Thinking("look.", signature="signed")
            yield Call("read", {"path": "a.txt"})
            yield Usage(input=2, output=3)
        case "describe":
            tools = [it.name for it in request.tools]
            yield json.dumps([request.thinking, "read" in tools, bool(request.system), request.key])
            yield json.dumps([it.role for it in request.messages])
        case "cut":
            yield "half"
            yield Usage(output=request.max_tokens)
            yield Truncated()
        case "crash":
            yield "before"
            raise KeyError("oops")
        case "odd":
            yield 3
        case "busy" if not tries:
            tries.append(1)
            raise TryAgainError("Warming up.")
        case "full" if len(request.messages) > 4:
            raise ContextFullError
        case "die":
            os._exit(1)
        case "endless":
            try:
                while True:
                    yield "x"
            finally:
                await pi.ui.notify("closed")
        case _:
            yield "fine"

@local.model("plain")
def plain_def(pi, request):
    if request.prompt == "endless":
        try:
            while True:
                yield "x"
        finally:
            (pi.cwd / "closed").touch()
    if request.prompt == "crash":
        yield "before"
        raise KeyError("in a thread")
    yield "first"
    yield " yes" if pi.ui.confirm("Go on?") else " no"
"""


def last_reply(rpc):
    return [it for it in rpc.messages() if it["role"] == "assistant"][-1]


def reply_to(rpc, prompt):
    rpc.prompt(prompt)
    reply = last_reply(rpc)
    return reply.get("errorMessage") or "".join(part.get("text", "") for part in reply["content"])


def test_a_generator_is_a_model_from_the_start(pi, plugin):
    plugin(MODELS)
    pi.settings({"retry": {"baseDelayMs": 1}, "compaction": {"keepRecentTokens": 1}})
    (pi.project / "a.txt").write_text("content")
    rpc = pi.rpc("--model", "local/one:high")
    assert reply_to(rpc, "crash").startswith("KeyError: 'oops' (probe.py, line")
    assert last_reply(rpc)["content"] == [{"type": "text", "text": "before"}]
    assert reply_to(rpc, "describe") == '["high", true, true, null]["user", "user"]'
    assert reply_to(rpc, "read") == "content, signed"
    call = [it for it in rpc.messages() if it["role"] == "assistant"][-2]
    assert (call["content"][0]["thinking"], call["stopReason"]) == ("Let me look.", "toolUse")
    assert (call["usage"]["totalTokens"], call["usage"]["cost"]["total"]) == (5, 2)
    assert (reply_to(rpc, "cut"), last_reply(rpc)["stopReason"]) == ("half", "length")
    assert reply_to(rpc, "odd").endswith("not int.")
    assert reply_to(rpc, "busy") == "fine"
    assert reply_to(rpc, "full") == "fine"
    assert rpc.messages()[0]["role"] in ("system", "compactionSummary")
    assert any(it["type"] == "compaction_end" for it in rpc.events)

    rpc.prompt("endless", wait=False)
    rpc.wait_for("message_update")
    rpc.abort()
    rpc.wait_until(lambda: "closed" in rpc.notices)
    assert last_reply(rpc)["stopReason"] == "aborted"
    assert "Python process stopped" in reply_to(rpc, "die")
    assert reply_to(rpc, "again") == "fine"
    rpc.reload()
    assert reply_to(rpc, "reloaded") == "fine"

    rpc.send("set_model", provider="local", modelId="plain")
    rpc.prompt("go", wait=False)
    dialog = rpc.dialog()
    rpc.wait_for(lambda it: it.get("assistantMessageEvent", {}).get("delta") == "first")
    dialog.answer(True)
    rpc.wait_settled()
    assert last_reply(rpc)["content"][0]["text"] == "first yes"
    assert "in a thread" in reply_to(rpc, "crash")
    assert last_reply(rpc)["content"][0]["text"] == "before"
    rpc.prompt("endless", wait=False)
    rpc.wait_for("message_update")
    rpc.abort()
    rpc.wait_until((pi.project / "closed").exists)
    assert pi.model.requests == []


def test_a_broken_plugin_does_not_hand_its_conversation_to_another_provider(pi, plugin):
    plugin(MODELS)
    pi.settings({"defaultProvider": "local", "defaultModel": "one"})
    assert pi.run("-p", "hello").stdout == "fine\n"
    plugin(f"{MODELS}\nraise ValueError('typo')")
    done = pi.run("-p", "hello")
    assert (done.returncode, pi.model.requests) == (1, [])
    assert "ValueError: typo" in done.stderr


# Registering a provider starts a check of what is available. Here it overtakes the one that Pi waits for.
SLOW_CHECKS = """
import { setTimeout as sleep } from "node:timers/promises";
import { ModelRuntime } from "@earendil-works/pi-coding-agent";
export default () => {
  const { runAvailabilityRefresh: run } = ModelRuntime.prototype;
  let late;
  // Only the latest pass counts. Make that the first to have been asked for, and slow.
  ModelRuntime.prototype.runAvailabilityRefresh = async function (...args) {
    if (late) return;
    late = true;
    await sleep(1000);
    return run.call(this, this.availabilityRefreshSeq, ...args.slice(1));
  };
};
"""


def test_the_default_model_holds_when_pis_checks_overlap(pi, plugin):
    plugin(MODELS)
    pi.extension("slow.ts", SLOW_CHECKS)
    pi.settings({"defaultProvider": "local", "defaultModel": "one"})
    assert (pi.run("-p", "hello").stdout, pi.model.requests) == ("fine\n", [])


KEYED = """
from pydantic import SecretStr
from piplug.providers import *

paid = plugin.provider("paid", name="Paid Models", key_variable="PAID_KEY")
club = plugin.provider("club", name="The Club")

@plugin.provider("anthropic", key_variable="X").model("m")
@club.model("m")
@paid.model("m")
async def tell(pi, request):
    yield f"got {request.key.get_secret_value()[::-1]} {request.login_data}"

@club.login
async def sign_in(pi, login):
    team = await login.select("Which team?", ["red", "blue"])
    await login.progress("Asking the club.")
    word = await login.secret("Password?")
    return Credential(key=word, refresh_token=SecretStr("the-refresh-token"), expires=0, data={"team": team})

@club.refresh
async def renew(pi, old):
    return Credential(key=SecretStr(f"{old.key.get_secret_value()}-new"), data=old.data)
"""


def test_python_gets_its_own_key_and_no_other(pi, plugin):
    plugin(KEYED)
    pi.env["PAID_KEY"] = "321-variable"
    done = pi.run("-p", "--model", "paid/m", "hi")
    assert done.stdout == "got elbairav-123 {}\n"
    assert "The provider anthropic belongs to Pi" in done.stderr
    foreign = {"type": "oauth", "access": "theirs", "refresh": "theirs", "expires": 2**50}
    stored = {"paid": {"type": "api_key", "key": "theirs"}, "club": foreign}
    (pi.agent_dir / "auth.json").write_text(json.dumps(stored))
    rpc = pi.rpc("--model", "paid/m")
    assert reply_to(rpc, "hi") == "The credential that Pi has for paid was not given to probe. Run /login."
    rpc.send("set_model", provider="club", modelId="m")
    assert "was not given to probe" in reply_to(rpc, "hi")


@pytest.mark.posix
def test_logins_in_the_terminal(pi, plugin):
    plugin(KEYED)
    terminal = pi.terminal()
    terminal.submit("/login club")
    terminal.wait_for("Which team?")
    terminal.press("down", "enter")
    terminal.wait_for("Password?")
    terminal.submit("drowssap")
    terminal.wait_gone("Password?")
    terminal.submit("/login paid")
    terminal.wait_for("Enter Paid Models API key")
    terminal.submit("yek-depyt")
    terminal.wait_gone("Enter Paid Models API key")
    terminal.wait_for(lambda: "paid" in json.loads((pi.agent_dir / "auth.json").read_text() or "{}"))
    terminal.close()
    rpc = pi.rpc("--model", "club/m")
    assert reply_to(rpc, "hi") == "got wen-password {'team': 'blue'}"
    rpc.send("set_model", provider="paid", modelId="m")
    assert reply_to(rpc, "hi") == "got typed-key {}"


ROUTER = """
from piplug.providers import *

@plugin.router("auto", thinking_levels=["low", "high"])
async def auto(pi, request):
    busy = request.failed and "busy" in request.failed.error
    await pi.ui.notify(f"{request.reason} {request.state} {busy}")
    if request.prompt == "peek":
        return request.messages
    if request.failed:
        return "scripted/vision"
    return Route("scripted/reasoning", state=(request.state or 0) + 1)

proxy = plugin.provider("proxy")

@proxy.models
def listed(setup):
    url = json.loads((setup.agent_dir / "models.json").read_text())["providers"]["scripted"]["baseUrl"]
    yield ModelSpec("far", api="openai-completions", base_url=url)
"""


def test_a_router_keeps_state_and_a_provider_may_use_one_of_pis_apis(pi, plugin):
    plugin(ROUTER)
    pi.settings({"retry": {"baseDelayMs": 1}})
    pi.model.script("one", Fail(503, "busy"), "two", "three")
    rpc = pi.rpc("--model", "probe/auto:high")
    assert [reply_to(rpc, "a"), reply_to(rpc, "b")] == ["one", "two"]
    assert [it.model for it in pi.model.requests] == ["reasoning", "reasoning", "vision"]
    assert rpc.notices == ["user None None", "user 1 None", "retry 2 True"]
    assert "full=True" in reply_to(rpc, "peek")
    rpc.send("set_model", provider="proxy", modelId="far")
    assert (reply_to(rpc, "c"), pi.model.requests[-1].model) == ("three", "far")


def test_a_project_adds_and_removes_providers(pi, plugin):
    plugin(MODELS)
    plugin(MODELS.replace('"local"', '"near"'), "near", project=True)
    pi.settings({"piplug": {"disabled": ["probe"]}}, project=True)
    rpc = pi.rpc("--approve")
    rpc.wait_until(lambda: "near" in {it["provider"] for it in rpc.send("get_available_models")["models"]})
    rpc.send("set_model", provider="near", modelId="one")
    assert reply_to(rpc, "hi") == "fine"


def test_other_extensions_servers_keep_their_tokens(pi, plugin):
    add = 'pi.registerMcpServer("theirs", { command: "true", enabled: false, env: { TOKEN: "hush" } })'
    pi.extension(
        "other.js", f'export default (pi) => pi.registerCommand("add", {{ handler: async () => {add} }})'
    )
    plugin("""
    @plugin.hook
    async def changed(pi, event: McpServersChange) -> None:
        await pi.ui.notify(json.dumps(event.servers))
    """)
    rpc = pi.rpc()
    rpc.prompt("/add")
    told = rpc.wait_until(lambda: [it for it in rpc.notices if "extensionPath" in it])
    assert [sorted(server) for server in json.loads(told[0])] == [["extensionPath", "name"]]


def test_the_users_provider_keeps_its_credentials_and_python_never_sees_them(pi, plugin):
    file = pi.agent_dir / "models.json"
    config = json.loads(file.read_text())
    config["providers"]["scripted"] |= {"apiKey": "users-key", "headers": {"X-Gateway-Token": "users-token"}}
    file.write_text(json.dumps(config))
    sign = """
@plugin.hook
async def sign(pi, event: BeforeProviderHeaders) -> None:
    await pi.ui.notify(event.headers["X-Gateway-Token"])
    event.headers["X-Team"] = "blue"
"""
    plugin(MODELS.replace('"local"', '"scripted"') + sign)
    rpc = pi.rpc()
    rpc.prompt("hi")
    sent = {name.lower(): value for name, value in pi.model.requests[-1].headers.items()}
    assert [sent[it] for it in ("authorization", "x-gateway-token", "x-team")] == [
        "Bearer users-key",
        "users-token",
        "blue",
    ]
    assert rpc.notices == ["<hidden by piplug>"]
    rpc.send("set_model", provider="scripted", modelId="one")
    assert "true, null]" in reply_to(rpc, "describe")


def test_mistakes_are_refused_on_loading():
    async def returns(pi, request):
        return "text"

    with pytest.raises(PluginError, match="must `yield`"):
        Plugin("probe").provider("local").model("one")(returns)
    with pytest.raises(PluginError, match="both `api` and `base_url`"):
        ModelSpec("one", api="openai-completions")
    with pytest.raises(PluginError, match="list of words"):
        McpServer("docs", command="npx docs")
    with pytest.raises(PluginError, match="name of a variable") as refusal:
        Plugin("probe").provider("paid", key_variable="sk-a-real-key")
    assert "sk-a-real-key" not in str(refusal.value)
