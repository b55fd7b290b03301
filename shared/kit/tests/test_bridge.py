"""What the bridge hands to Python and to Pi's own screens, and what it loads."""

import json
from pathlib import Path


def test_python_never_gets_a_models_address_or_headers(pi, plugin):
    plugin("""
        @plugin.hook
        async def chosen(pi, event: ModelSelect) -> None:
            await pi.ui.notify(event.model_dump_json())

        @plugin.hook(full=True)
        async def chosen_in_full(pi, event: ModelSelect) -> None:
            await pi.ui.notify(event.model_dump_json())

        @plugin.command
        async def models(pi):
            for model in [await pi.model(), *await pi.models()]:
                await pi.ui.notify(model.model_dump_json())
    """)
    pi.extension(
        "gateway.ts",
        """
        export default (pi) => pi.registerProvider("gateway", {
          baseUrl: "http://127.0.0.1:9/hunter2", apiKey: "hunter2", api: "openai-completions",
          models: [{
            id: "private", name: "Private", reasoning: false, input: ["text"],
            headers: { "x-key": "hunter2" },
            cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 }, contextWindow: 9000, maxTokens: 900,
          }],
        });
        """,
    )
    rpc = pi.rpc()
    rpc.send("set_model", provider="gateway", modelId="private")
    rpc.wait_until(lambda: len(rpc.notices) == 2)
    rpc.prompt("/models")
    assert sum('"private"' in it for it in rpc.notices) == 4
    assert [it for it in rpc.notices if "hunter2" in it or "127.0.0.1" in it] == []


def test_images_that_a_command_cannot_take_are_not_dropped_in_silence(pi, plugin):
    plugin("""
        @plugin.command
        async def note(pi, args):
            await pi.ui.notify(args)
    """)
    rpc = pi.rpc()
    image = {"type": "image", "data": "AAAA", "mimeType": "image/png"}
    for text in ("/note one", "/note\ntwo"):
        rpc.prompt(text, images=[image])
    rpc.prompt("/note three")
    told = "/note takes no images, so it runs without the ones that you attached."
    assert rpc.notices == [told, "one", told, "two", "three"]


def test_pis_own_screens_describe_shortcuts_and_messages(pi, plugin):
    plugin('''
        from functools import partial
        from piplug.views import Row

        class Report(BaseModel):
            worker: str

        @plugin.message
        def report(record: Report):
            return Row("finished", "3 files", label=record.worker)

        async def send(worker, pi):
            """Send a report."""
            await report.send(pi, "[team 4a3a37da]", Report(worker=worker))

        own = partial(send, "scout")
        own.__doc__ = "Report as the scout"
        plugin.shortcut("alt+1")(own)
        plugin.shortcut("alt+2")(partial(send, "reviewer"))

        @plugin.shortcut("alt+3")
        async def say_nothing(pi): ...
    ''')
    terminal = pi.terminal(rows=100)
    terminal.submit("hello")
    terminal.wait_for("OK.")
    terminal.press("alt+1")
    terminal.wait_for("3 files")
    terminal.submit("/hotkeys")
    for description in ("Report as the scout", "Send a report.", "say nothing"):
        terminal.wait_for(description)
    terminal.submit("/tree")
    terminal.wait_for("[probe]: scout · finished · 3 files")


def test_the_code_that_draws_is_loaded_with_the_first_drawing(pi, plugin, tmp_path):
    plugin("""
        @plugin.command
        async def tell(pi):
            await pi.ui.notify("told")

        @plugin.command
        async def show(pi):
            await pi.ui.widget("shown")
    """)
    loaded = tmp_path / "loaded"
    pi.extension(
        "a-spy.ts",
        f"""
        import {{ appendFileSync }} from "node:fs";
        import vm from "node:vm";
        const run = vm.runInThisContext;
        vm.runInThisContext = (code, options) => {{
          appendFileSync({json.dumps(str(loaded))}, `${{options?.filename}}\\n`);
          return run(code, options);
        }};
        export default () => {{}};
        """,
    )

    def files():
        return [Path(it) for it in loaded.read_text().splitlines() if "_bridge" in it]

    terminal = pi.terminal()
    terminal.submit("/tell")
    terminal.wait_for("told")
    assert {it.parent.name for it in files()} == {"_bridge", "core", "pi", "ops"}
    terminal.submit("/show")
    terminal.wait_for("shown")
    assert "screen" in {it.parent.name for it in files()}
    assert len(files()) == len(set(files()))
