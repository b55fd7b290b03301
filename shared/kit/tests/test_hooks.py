import json
import re

import pytest

from piplug import Plugin, PluginError, Session, events
from piplug._install.pi import pinned_pi
from piplug._plugin.hooks import _is_only_a_base
from piplug.testing import Call, Reply

EVENTS = {
    name: kind
    for name, kind in vars(events).items()
    if isinstance(kind, type) and issubclass(kind, events.Event) and not _is_only_a_base(kind)
}


def test_every_event_of_the_pinned_pi_has_a_class():
    declarations = (pinned_pi().package / "dist/core/extensions/types.d.ts").read_text(encoding="utf-8")
    theirs = set(re.findall(r'^\s+on\(event: "(\w+)"', declarations, re.MULTILINE))
    assert {kind.pi_name() for kind in EVENTS.values()} == theirs | {
        "before_request",
        "context_messages",
        "prompt_section",
        "repeated_call",
    }


def test_only_a_call_that_repeats_one_of_the_runs_last_four_is_announced(pi, plugin):
    plugin("""
        @plugin.hook(wait=True)
        async def repeated(pi, call: RepeatedCall) -> None:
            await pi.ui.notify(f"{call.number} {call.repeats} {call.is_error}")
    """)
    a, b, c, d, e = (Call("read", path=name, limit=1) for name in "abcde")
    grows = Call("bash", command="echo >> lines; wc -l lines")
    pi.model.script(a, Call("read", limit=1, path="a"), b, a, c, d, e, a, b, grows, grows, "Done.", b, b)
    rpc = pi.rpc()
    rpc.prompt("one")
    rpc.prompt("two")
    assert rpc.notices == ["2 [1] True", "4 [2, 3] True", "8 [4] True", "13 [1] True"]


@pytest.mark.parametrize("full", [False, True])
def test_real_events_fit_their_classes(pi, plugin, full):
    plugin(f"""
        for kind in [{", ".join(EVENTS)}]:
            async def record(pi, event: kind) -> None:
                with open("seen", "a") as file:
                    print(type(event).__name__, file=file)
            plugin.hook(full={full})(record)

        @plugin.command
        async def ask(pi):
            await pi.ui.confirm("Sure?")
    """)
    pi.extension(
        "more.js",
        """export default (pi) => {
          pi.registerCommand("back", { handler: (id, ctx) => ctx.navigateTree(id) });
          pi.registerCommand("mcp-add", { handler: async () => {
            pi.registerMcpServer("none", { command: "true", enabled: false });
          } });
        };""",
    )
    pi.settings({"compaction": {"keepRecentTokens": 1}, "defaultProjectTrust": "always"})
    pi.settings({}, project=True)
    pi.model.script(*[Call("bash", command="echo hi")] * 2)
    rpc = pi.rpc()
    rpc.prompt("one")
    rpc.prompt("two")
    rpc.prompt("/ask", wait=False)
    rpc.dialog().answer(True)
    rpc.send("set_model", provider="scripted", modelId="reasoning")
    rpc.send("set_thinking_level", level="high")
    rpc.send("set_session_name", name="named")
    rpc.send("bash", command="true")
    rpc.send("compact")
    with pytest.raises(PluginError):
        rpc.send("compact")
    first, second = (it["entryId"] for it in rpc.send("get_fork_messages")["messages"])
    rpc.prompt("/mcp-add")
    rpc.prompt(f"/back {second}")
    rpc.send("fork", entryId=first)
    rpc.send("new_session")
    rpc.close()
    assert rpc.notices + rpc.errors == []
    # Cache warming needs a provider with a prompt cache and minutes of waiting.
    assert set(EVENTS) - set((pi.project / "seen").read_text().split()) == {"CacheWarmingDecision"}


def test_answers_and_edits_reach_pi(pi, plugin):
    plugin("""
        @plugin.gate(tools=["bash"])
        async def quieter(pi, call):
            call.input["command"] += " changed"

        @plugin.hook(tools=["bash"])
        async def redact(pi, event: ToolResult) -> ReplaceResult:
            return ReplaceResult(event.text.replace("secret", "***"))

        @plugin.hook
        async def sign(pi, event: BeforeProviderHeaders) -> None:
            event.headers["x-signed"] = "yes"

        @plugin.hook
        async def cool(pi, event: BeforeProviderRequest) -> ReplacePayload:
            return ReplacePayload({**event.payload, "temperature": 0.25})

        @plugin.hook(full=True)
        async def brief(pi, event: BeforeAgentStart) -> PrepareRun:
            event.system_prompt_options["appendSystemPrompt"] = "BE BRIEF"
            return PrepareRun(message=CustomMessage(custom_type="x", content="extra", display=False))

        @plugin.hook
        async def stay(pi, event: SessionBeforeSwitch) -> Cancel:
            return Cancel()

        @plugin.hook(contains=["MINE"])
        async def shell(pi, event: UserBash) -> BashResult:
            return BashResult("taken", 4)

        @plugin.hook
        async def condense(pi, event: SessionBeforeCompact) -> Compaction:
            return Compaction("Our summary", event.preparation.first_kept_entry_id, 1)

        @plugin.hook
        async def again(pi, event: AgentBeforeSettle) -> KeepGoing | None:
            if all(entry.message.text != "once more" for entry in await pi.context()):
                await pi.add_message("once more")
                return KeepGoing()
    """)
    pi.settings({"compaction": {"keepRecentTokens": 1}})
    pi.model.script(Call("bash", command="echo secret"), "First.", "Second.")
    rpc = pi.rpc()
    rpc.prompt("go")
    request = pi.model.requests[-1]
    assert [it.text.strip() for it in request.messages] == [
        "go",
        "extra",
        "",
        "*** changed",
        "First.",
        "once more",
    ]
    assert (request.headers["x-signed"], request.body["temperature"]) == ("yes", 0.25)
    assert "BE BRIEF" in request.system
    assert rpc.send("new_session") == {"cancelled": True}
    assert rpc.send("bash", command="echo mine")["exitCode"] == 4
    assert rpc.send("bash", command="echo other")["output"] == "other\n"
    assert rpc.send("compact")["summary"] == "Our summary"
    assert rpc.notices + rpc.errors == []


def test_a_hook_can_decide_trust(pi, plugin):
    plugin("""
        @plugin.hook
        async def trust(pi, event: ProjectTrust) -> Trust:
            return Trust(event.cwd.name == "project")
    """)
    plugin("@plugin.command\nasync def local(pi): ...", "local", project=True)
    assert "local" in pi.rpc().commands()


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("raise KeyError('oops')", "KeyError: 'oops'"),
        ("return True", "returned bool, not Block or None"),
        ("await asyncio.sleep(60)", "no answer in 0.3 s"),
        ("while not Path('free').exists(): time.sleep(0.01)", "no answer in 0.3 s"),
    ],
)
def test_a_gate_fails_closed(pi, plugin, body, reason):
    timeout = 0.3 if "sleep" in body else 30
    plugin(f"@plugin.gate(timeout={timeout}, tools=['bash'])\nasync def gate(pi, call):\n    {body}")
    pi.model.script(Call("bash", command="touch made"), Call("write", path="free", content="x"))
    rpc = pi.rpc()
    rpc.prompt("go")
    assert reason in rpc.tool_results[0].text
    assert [path.name for path in pi.project.iterdir()] == ["free"]


def test_time_in_a_dialog_does_not_count(pi, plugin):
    plugin("""
        @plugin.gate(timeout=1.5)
        async def ask(pi, call):
            asking = asyncio.ensure_future(pi.ui.confirm("Run it?"))
            await asyncio.sleep(1.7)
            await pi.ui.status("long since asked")
            return None if await asking else Block("No.")
    """)
    pi.model.script(Call("bash", command="echo ran"))
    rpc = pi.rpc()
    rpc.prompt("go", wait=False)
    rpc.wait_until(lambda: rpc.statuses)
    rpc.dialog().answer(True)
    rpc.wait_settled()
    assert rpc.tool_results[0].text == "ran\n"


LOCK = """
    class Locked(BaseModel):
        on: bool

    record = plugin.entries(Locked)

    @plugin.gate(enabled=False)
    async def shut(pi, call):
        return Block("Locked.")

    @plugin.command
    async def lock(pi, args):
        await record.append(pi, Locked(on=args == "on"))
        await shut.switch(pi, args == "on")

    @plugin.hook
    async def restore(pi, event: SessionStart):
        await asyncio.sleep(0.3)
        if Path("break").exists():
            raise PluginError("The record is unreadable.")
        last = await record.last(pi)
        await shut.switch(pi, bool(last and last.on))
"""


def test_a_switched_gate_holds_until_its_state_is_restored(pi, plugin):
    plugin(LOCK)
    pi.model.default = lambda request: (
        "Done." if request.messages[-1].role == "tool" else Call("bash", command="echo ran")
    )
    rpc = pi.rpc()
    rpc.prompt("go")
    rpc.prompt("/lock on")
    rpc.prompt("go")
    rpc.reload()
    rpc.prompt("go")
    assert [it.text for it in rpc.tool_results] == ["ran\n", "Locked.", "Locked."]
    pi.run("--continue", "-p", "go")
    assert pi.model.requests[-1].messages[-1].text == "Locked."
    rpc.send("new_session")
    rpc.prompt("go")
    assert rpc.tool_results[-1].text == "ran\n"
    (pi.project / "break").touch()
    rpc.reload()
    rpc.prompt("go")
    assert "The record is unreadable." in rpc.tool_results[-1].text


def test_only_what_a_hook_asks_for_crosses_the_wire(pi, plugin):
    plugin("""
        from piplug._host.server import Server

        hook = Server.hook

        async def spy(self, session, **request):
            with open("wire", "a") as file:
                print(json.dumps(request["event"]), file=file)
            return await hook(self, session, **request)

        Server.hook = spy

        @plugin.hook(enabled=False)
        async def stream(pi, event: MessageUpdate) -> None:
            if event.text:
                await pi.ui.notify(event.text)

        @plugin.hook(has_image=True)
        async def pictures(pi, event: Context) -> None: ...

        @plugin.gate(tools=["edit"])
        async def edits(pi, call): ...

        @plugin.command
        async def watch(pi):
            await stream.switch(pi, True)
    """)
    pi.model.script(Call("bash", command="true"), "Unseen.", Reply("abcdef", chunk=2))
    rpc = pi.rpc()
    rpc.prompt("go")
    rpc.prompt("/watch")
    assert not (pi.project / "wire").exists()
    rpc.prompt("go")
    rpc.wait_until(lambda: rpc.notices == ["ab", "cd", "ef"])
    crossed = [json.loads(line) for line in (pi.project / "wire").read_text().splitlines()]
    assert {key for event in crossed for key in event} == {"type", "assistantMessageEvent"}
    assert not any("partial" in event["assistantMessageEvent"] for event in crossed)


def test_a_hook_that_only_watches_does_not_delay_pi(pi, plugin):
    plugin("""
        @plugin.hook
        async def stuck(pi, event: TurnEnd) -> None:
            await asyncio.sleep(600)
    """)
    rpc = pi.rpc()
    rpc.prompt("one", timeout=15)
    assert len(pi.model.requests) == 1


def test_mistakes_in_a_declaration_are_named():
    plugin = Plugin("probe")

    async def untyped(pi, event): ...
    async def typed(pi: Session, event: events.TurnEnd): ...

    with pytest.raises(PluginError, match="Annotate the event of untyped"):
        plugin.hook(untyped)
    with pytest.raises(PluginError, match="filters only the events of tools"):
        plugin.hook(tools=["bash"])(typed)
    with pytest.raises(PluginError, match="take a list"):
        plugin.gate(tools="bash")(untyped)
    with pytest.raises(PluginError, match="no option called tool"):
        plugin.gate(tool=["bash"])(untyped)


def test_a_plugin_with_nothing_to_restore_does_not_make_pi_wait(pi, plugin):
    source = LOCK.replace("@plugin.hook\n", "@plugin.hook(restores=True)\n")
    plugin(f"{source}\n    while Path('hold').exists():\n        time.sleep(0.01)\n")
    first = pi.rpc()
    first.prompt("/lock on")
    first.prompt("hi")
    first.close()
    pi.model.script(Call("bash", command="echo ran"), "Done.", Call("bash", command="echo ran"))
    (pi.project / "hold").touch()
    pi.run("--no-session", "-p", "go")
    assert pi.model.requests[-1].messages[-1].text == "ran\n"
    (pi.project / "hold").unlink()
    pi.run("--continue", "-p", "go")
    assert pi.model.requests[-1].messages[-1].text == "Locked."


def test_a_crash_does_not_switch_a_gate_off(pi, plugin):
    plugin("""
        @plugin.gate(enabled=False)
        async def shut(pi, call):
            return Block("Locked.")

        @plugin.command
        async def lock(pi):
            await shut.switch(pi, True)
            os._exit(1)
    """)
    pi.model.script(Call("bash", command="echo ran"))
    rpc = pi.rpc()
    rpc.prompt("/lock")
    rpc.prompt("go")
    assert rpc.tool_results[0].text == "Locked."


def test_a_slow_watcher_does_not_keep_a_shutdown_hook_from_running(pi, plugin):
    plugin("""
        @plugin.hook
        async def started(pi, event: BeforeAgentStart) -> PrepareRun | None:
            return None  # Pi waits for this, so Python is up before the run ends

        @plugin.hook
        async def upload(pi, event: AgentEnd) -> None:
            await asyncio.sleep(60)

        @plugin.hook
        async def save(pi, event: SessionShutdown) -> None:
            (pi.cwd / "saved").touch()
    """)
    pi.run("-p", "hello")
    assert (pi.project / "saved").exists()


def test_print_mode_stays_for_the_hooks_of_a_python_that_starts_slowly(pi, plugin):
    plugin("""
        if Path("slow").exists():
            time.sleep(3.2)

        @plugin.hook
        async def watch(pi, event: AgentEnd) -> None:
            (pi.cwd / "watched").touch()

        @plugin.hook
        async def save(pi, event: SessionShutdown) -> None:
            (pi.cwd / "saved").touch()
    """)
    pi.run("--help")
    (pi.project / "slow").touch()
    assert pi.run("-p", "hello").stderr == ""
    assert sorted(it.name for it in pi.project.iterdir()) == ["saved", "slow", "watched"]


def test_a_result_that_could_not_be_redacted_is_withheld(pi, plugin):
    plugin("""
        @plugin.hook
        async def redact(pi, event: ToolResult) -> ReplaceResult:
            raise ValueError(event.text)
    """)
    pi.model.script(Call("bash", command="echo SEC$((1+1))RET"))
    rpc = pi.rpc()
    rpc.prompt("go")
    assert "withheld" in pi.model.requests[-1].messages[-1].text
    assert "SEC2RET" not in rpc.session_file.read_text()
