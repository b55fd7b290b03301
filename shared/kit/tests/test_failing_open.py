"""Mistakes that a plugin's author easily makes. Each either works, or gives an error that names its cause."""

import threading

from piplug.testing import Call, Reply


def test_a_gate_that_is_a_plain_def_really_asks(pi, plugin):
    plugin("""
        class Seen(BaseModel):
            answer: bool

        seen = plugin.entries(Seen)

        @plugin.gate
        def asks(pi, call):
            seen.append(pi, Seen(answer=pi.ui.confirm("Run it?")))
            if not seen.last(pi).answer:
                return Block("no")
    """)
    rpc = pi.rpc()
    for answer in False, True:
        pi.model.script(Call("bash", command="touch made"), "Done.")
        rpc.prompt("go", wait=False)
        rpc.dialog().answer(answer)
        rpc.wait_settled()
        assert (pi.project / "made").exists() == answer
    assert rpc.tool_results[0].text == "no"


def test_plain_defs_that_wait_do_not_use_up_the_threads(pi, plugin):
    plugin("""
        import threading

        together = threading.Barrier(40)

        @plugin.tool
        def meet(pi) -> str:
            "Meet."
            together.wait(20)
            pi.start_task(asyncio.sleep(0))
            return pi.thinking()
    """)
    pi.model.script([Call("meet")] * 40)
    rpc = pi.rpc()
    rpc.prompt("go")
    assert [it.text for it in rpc.tool_results] == ["off"] * 40


def test_a_plain_def_learns_of_escape_and_its_row_does_not_claim_that_it_stopped(pi, plugin):
    plugin("""
        @plugin.tool
        def slow(pi) -> None:
            "Slow."
            pi.ui.notify("began")
            while not pi.cancelled:
                time.sleep(0.01)
            try:
                pi.ui.notify("went on")
            except asyncio.CancelledError:
                Path("stopped").touch()
    """)
    pi.model.script(Call("slow"))
    rpc = pi.rpc()
    rpc.prompt("go", wait=False)
    rpc.wait_until(lambda: rpc.notices)
    rpc.abort()
    rpc.wait_until((pi.project / "stopped").exists)
    assert rpc.notices == ["began"]
    assert "may still" in rpc.tool_results[0].text


def test_a_subclass_of_an_event_harms_no_other_plugin_and_can_be_a_hooks_event(pi, plugin):
    plugin(
        """
        class BashCall(ToolCall):
            @property
            def command(self):
                return self.input["command"]

        @plugin.gate(tools=["bash"])
        async def own(pi, call: BashCall):
            await pi.ui.notify(call.command)
        """,
        name="first",
    )
    plugin(
        """
        @plugin.gate(tools=["Bash"])
        async def forbids(pi, call: ToolCall):
            return Block("no")
        """,
        name="second",
    )
    pi.model.script(Call("bash", command="touch made"))
    rpc = pi.rpc()
    rpc.prompt("go")
    assert (rpc.notices, rpc.tool_results[0].text) == (["touch made"], "no")


def test_reading_a_field_that_was_not_asked_for_names_the_option(pi, plugin):
    plugin("""
        @plugin.hook
        async def brief(pi, event: BeforeAgentStart):
            return PrepareRun(system_prompt=f"{event.system_prompt}\\nBe brief.")

        @plugin.hook
        async def counts(pi, event: AgentEnd) -> None:
            await pi.ui.notify(str(event.messages))

        @plugin.hook
        async def summarizes(pi, event: SessionBeforeCompact):
            return Compaction(str(event.preparation.messages_to_summarize), "", 0)
    """)
    pi.settings({"compaction": {"keepRecentTokens": 1}})
    rpc = pi.rpc()
    rpc.prompt("one")
    rpc.prompt("two")
    rpc.send("compact")
    assert "None" not in pi.model.requests[0].system.splitlines()
    rpc.wait_until(lambda: len(rpc.notices) == 3)
    assert sorted(it.split("`")[1] for it in rpc.notices) == [
        "messages",
        "messages_to_summarize",
        "system_prompt",
    ]
    assert all("full=True" in it for it in rpc.notices)


def test_a_hook_before_a_fork_gets_its_dialog_though_it_answers_nothing(pi, plugin):
    plugin("""
        @plugin.hook
        async def asks(pi, event: SessionBeforeFork) -> None:
            Path("answer").write_text(str(await pi.ui.confirm("Restore the files?")))
    """)
    rpc = pi.rpc()
    rpc.prompt("one")
    entry = rpc.send("get_fork_messages")["messages"][0]["entryId"]
    forking = threading.Thread(target=lambda: rpc.send("fork", entryId=entry))
    forking.start()
    rpc.dialog().answer(True)
    forking.join()
    assert (pi.project / "answer").read_text() == "True"


def test_a_shutdown_hook_gets_the_time_that_it_asks_for_and_a_late_one_is_named(pi, plugin):
    plugin("""
        late = asyncio.Event()

        @plugin.hook
        async def hangs(pi, event: SessionShutdown) -> None:
            try:
                await asyncio.Event().wait()
            finally:
                late.set()

        @plugin.hook(timeout=60)
        async def outlasts(pi, event: SessionShutdown) -> None:
            await late.wait()
            await asyncio.sleep(0.5)
            Path("saved").touch()
    """)
    ran = pi.run("-p", "hello")
    assert (pi.project / "saved").exists()
    assert "probe.hangs failed: It gave no answer in 2 s." in ran.stderr


def test_time_in_ask_does_not_count_against_a_hook(pi, plugin):
    plugin("""
        @plugin.hook(timeout=2)
        async def rewrites(pi, event: Input):
            return ReplaceInput((await pi.ask("rewrite it")).text)
    """)
    pi.model.script(Reply("rewritten", chunk=1, delay=0.25), "Done.")
    rpc = pi.rpc()
    rpc.prompt("hello")
    assert (rpc.notices, pi.model.requests[1].messages[-1].text) == ([], "rewritten")


def test_history_with_no_limit_is_every_message(pi, plugin):
    plugin("""
        @plugin.command
        async def said(pi):
            for found in await pi.history(), await pi.history(first=1), await pi.history(last=0):
                await pi.ui.notify(str([it.message.text for it in found]))
    """)
    pi.model.script("Hi.")
    rpc = pi.rpc()
    rpc.prompt("hello")
    rpc.prompt("/said")
    assert rpc.notices == ["['hello', 'Hi.']", "['hello']", "[]"]


def test_a_nested_setting_may_be_split_over_two_files(pi, plugin):
    plugin("""
        class Account(BaseModel):
            user: str
            host: str

        class Options(BaseModel):
            account: Account | None = None
            size: int = 1

        settings = plugin.settings(Options)

        @plugin.command
        async def layers(pi):
            for layer in settings.layers(pi):
                await pi.ui.notify(f"{layer.scope} {layer.values.model_dump(exclude_unset=True)}")
    """)
    pi.settings({"probe": {"account": {"user": "ada", "host": "a"}, "size": 2}})
    pi.settings({"probe": {"account": {"host": "b"}}}, project=True)
    rpc = pi.rpc("--approve")
    rpc.prompt("/layers")
    assert rpc.notices == [
        "global {'account': {'user': 'ada', 'host': 'a'}, 'size': 2}",
        "project {'account': {'user': 'ada', 'host': 'b'}}",
    ]


def test_a_pane_moves_its_cursor_without_new_choices(pi, plugin):
    plugin("""
        from piplug.views import Choice

        @plugin.command
        async def pick(pi):
            async with pi.ui.pane("Pick", keys={"m": "move"}) as pane:
                await pane.show(choices=[Choice(it, it) for it in ("one", "two", "three")])
                async for _ in pane:
                    await pane.show(selected=2)
    """)
    terminal = pi.terminal()
    terminal.submit("/pick")
    terminal.wait_for("→ one")
    terminal.press("m")
    terminal.wait_for("→ three")


def test_a_module_that_went_away_under_a_gate_says_to_reload(pi, plugin):
    plugin("""
        @plugin.gate
        async def lazy(pi, call):
            import uninstalled_since
    """)
    pi.model.script(Call("bash", command="touch made"))
    rpc = pi.rpc()
    rpc.prompt("go")
    assert "/reload" in rpc.tool_results[0].text
    assert not (pi.project / "made").exists()
