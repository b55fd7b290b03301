import json

import pytest

from piplug.testing import APIS, Fail, Reply

ASKING = """
    @plugin.command
    async def ask(pi, args):
        pieces = []

        async def on_text(piece):
            pieces.append(piece)

        reply = await pi.ask("question", on_text=on_text, **json.loads(args or "{}"))
        await pi.ui.notify(json.dumps([pieces, reply.text]))
"""


@pytest.mark.parametrize("api", APIS)
def test_a_reply_streams_is_booked_and_stays_out_of_the_conversation(pi, plugin, api):
    plugin(ASKING)
    pi.use_api(api)
    pi.model.script(Fail(503, "overloaded"), Reply("abcdef", chunk=2))
    rpc = pi.rpc()
    rpc.prompt('/ask {"model": "vision", "system": "Be brief."}')
    assert json.loads(rpc.notices[0]) == [["ab", "cd", "ef"], "abcdef"]
    request = pi.model.requests[-1]
    assert (request.model, request.system, request.tools) == ("vision", "Be brief.", {})
    assert rpc.send("get_session_stats")["cost"] > 0
    rpc.prompt("hi")
    assert [message.text for message in pi.model.requests[-1].messages] == ["hi"]


def test_failures_name_the_model_and_the_cause(pi, plugin):
    plugin(ASKING)
    pi.model.script(Fail(400, "no credit"), Reply("half", hang=True))
    rpc = pi.rpc()
    for args in {}, {"timeout": 0.5}, {"model": "visio"}, {"thinking": "hard"}:
        rpc.prompt(f"/ask {json.dumps(args)}")
    refused, late, misspelt, level = rpc.notices
    assert refused.startswith("/ask: scripted/text failed: ")
    assert "no credit" in refused
    assert late == "/ask: scripted/text gave no answer in 0.5 s."
    assert "Did you mean scripted/vision?" in misspelt
    assert "no thinking level" in level


def test_escape_ends_the_request(pi, plugin):
    plugin("""
        @plugin.command
        async def ask(pi):
            await pi.ask("question", on_text=pi.ui.notify)
    """)
    pi.model.script(Reply("STARTED " + "x" * 8000, chunk=8, delay=0.1))
    pi.extension(
        "watch.ts",
        """
        export default (pi) => pi.on("session_start", (_, ctx) => {
          const send = globalThis.fetch;
          globalThis.fetch = (url, init) => {
            init.signal.addEventListener("abort", () => ctx.ui.setStatus("watch", "HUNG UP"));
            return send(url, init);
          };
        });
        """,
    )
    terminal = pi.terminal()
    terminal.submit("/ask")
    terminal.wait_for("xxxxxxxx")
    terminal.press("escape")
    terminal.wait_for("HUNG UP")


def test_provider_hooks_apply_and_the_session_id_is_not_reused(pi, plugin):
    plugin(ASKING)
    pi.use_api("openai-responses")
    pi.extension(
        "proxy.ts",
        """
        export default (pi) => {
          pi.on("before_provider_headers", ({ headers }) => void (headers["x-team"] = "blue"));
          pi.on("before_provider_request", ({ payload }) => ({ ...payload, user: "ada" }));
        };
        """,
    )
    rpc = pi.rpc()
    rpc.prompt("hi")
    rpc.prompt('/ask {"model": "reasoning", "thinking": "high", "max_tokens": 77}')
    main, side = pi.model.requests
    assert (side.headers["x-team"], side.body["user"]) == ("blue", "ada")
    assert (side.body["reasoning"]["effort"], side.body["max_output_tokens"]) == ("high", 77)
    assert main.headers.keys() - side.headers.keys() == {"session-id", "x-client-request-id"}
    assert main.body["prompt_cache_key"]
    assert "prompt_cache_key" not in side.body


def test_it_writes_no_cache_and_opens_no_thread(pi, plugin):
    plugin(ASKING)
    pi.use_api("anthropic-messages")
    pi.add_model("text", compat={"supportsMessageThreads": True})
    rpc = pi.rpc()
    rpc.prompt("hi")
    rpc.prompt('/ask {"system": "Be brief."}')
    main, side = pi.model.requests
    assert "cache_control" in json.dumps(main.body)
    assert "cache_control" not in json.dumps(side.body)
    assert "thread" in main.body
    assert "thread" not in side.body


def test_an_image_is_refused_where_it_cannot_go(pi, plugin):
    plugin("""
        @plugin.command
        async def look(pi, args):
            await pi.ask(["what?", ImagePart(data="AAAA", mime_type="image/png")], model=args)
    """)
    rpc = pi.rpc()
    rpc.prompt("/look text")
    rpc.prompt("/look vision")
    pi.settings({"images": {"blockImages": True}})
    rpc.reload()
    rpc.prompt("/look vision")
    assert rpc.notices == [
        "/look: scripted/text cannot see images.",
        "/look: The image is damaged, or too large to scale down.",
        "/look: Pi's setting images.blockImages keeps images from every model.",
    ]
    assert pi.model.requests == []


CHOOSING = """
    class Options(ModelSettings):
        model: Annotated[str | None, Env("PROBE_MODEL")] = None

    choice = ModelChoice(plugin.settings(Options), "Probe model")

    @plugin.command
    async def probe(pi):
        await pi.ui.notify(str(await choice.get(pi)))

    choice.add_to(probe)
"""


def test_the_settings_name_a_model(pi, plugin):
    plugin(CHOOSING)
    pi.add_model("scripted/text", provider="router")
    rpc = pi.rpc()
    for older, newer, expected in [
        ({}, {}, "None"),
        ({}, {"provider": "router"}, "None"),
        ({}, {"model": " Vision "}, "scripted/vision"),
        ({"provider": "scripted"}, {"model": "text"}, "scripted/text"),
        ({}, {"provider": "scripted", "model": "scripted/text"}, "scripted/text"),
        ({}, {"provider": "router", "model": "scripted/text"}, "router/scripted/text"),
        ({"provider": "router"}, {"model": "scripted/text"}, "scripted/text"),
        ({}, {"provider": "gone", "model": "scripted/text"}, 'is called "gone/scripted/text"'),
        ({}, {"provider": "scripted", "model": "txt"}, "Did you mean scripted/text"),
    ]:
        (pi.agent_dir / "probe.json").write_text(json.dumps(older))
        pi.settings({"probe": newer})
        rpc.prompt("/probe")
        assert expected == rpc.notices[-1] or (" " in expected and expected in rpc.notices[-1])


def test_the_model_subcommand_picks_saves_and_unsets(pi, plugin):
    plugin(CHOOSING)
    (pi.agent_dir / "probe.json").write_text('{"model": "text", "other": 1}')
    rpc = pi.rpc()
    rpc.prompt("/probe model", wait=False)
    dialog = rpc.dialog()
    dialog.answer(next(option for option in dialog.options if "vision" in option))
    rpc.wait_settled()
    saved = json.loads((pi.agent_dir / "settings.json").read_text())["probe"]
    assert saved == {"provider": "scripted", "model": "vision"}
    rpc.prompt("/probe model default")
    rpc.prompt("/probe")
    assert rpc.notices == ["Probe model: scripted/vision", "Probe model: default", "None"]
    assert json.loads((pi.agent_dir / "probe.json").read_text()) == {"other": 1}


def test_a_choice_that_a_variable_overrides_says_so(pi, plugin):
    plugin(CHOOSING)
    pi.env["PROBE_MODEL"] = "text"
    stderr = pi.run("-p", "/probe model vision").stderr
    assert stderr == "Saved, but $PROBE_MODEL sets probe.model. Remove it there.\n"
