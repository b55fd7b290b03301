"""No request ends in the model's own reply, which providers refuse."""

import re

import psutil
import pytest

from piplug.testing import Call, Fail


def endings(pi):
    return [(it.messages[-1].role, it.messages[-1].text) for it in pi.model.requests]


def test_resuming_what_has_been_answered_meanwhile_asks_nothing(pi, plugin):
    plugin("""
        @plugin.command
        async def again(pi):
            await pi.resume()
    """)
    pi.model.script(Fail(400, "down"), "Answered.")
    rpc = pi.rpc()
    rpc.prompt("/again")
    rpc.prompt("question")
    rpc.prompt("/again")
    rpc.prompt("/again")
    assert endings(pi) == [("user", "question")] * 2
    assert rpc.notices == []


def test_two_resumes_while_a_run_settles_make_one_request(pi, plugin):
    """Pi looks idle until every extension has heard of the end, and puts new runs off until then."""
    plugin("""
        @plugin.command
        async def twice(pi):
            await asyncio.gather(pi.resume(), pi.resume())
            Path("resumed").touch()

        @plugin.hook
        async def settled(pi, event: AgentSettled) -> None:
            if not Path("resumed").exists():
                await twice.run(pi, "")
    """)
    pi.extension(
        "slow.ts",
        """
        import { existsSync } from "node:fs";
        import { setTimeout } from "node:timers/promises";
        export default (pi) => pi.on("agent_start", () => {
          const stop = pi.on("agent_settled", async () => {
            stop();
            while (!existsSync("resumed")) await setTimeout(5);
          });
        });
        """,
    )
    pi.model.script(Fail(400, "down"), "Answered.")
    rpc = pi.rpc()
    rpc.prompt("question")
    pi.model.wait_for_requests(2)
    rpc.wait_settled()
    rpc.prompt("next")
    assert endings(pi) == [("user", "question"), ("user", "question"), ("user", "next")]
    assert [it for it in rpc.messages() if it["role"] == "custom"] == []


def test_a_run_that_is_started_with_nothing_to_say_asks_the_model_to_go_on(pi, plugin):
    plugin("""
        from piplug.agents import spawn

        class Note(BaseModel): ...

        @plugin.message
        def note(record: Note):
            return "a note"

        @plugin.command
        async def blank(pi):
            await note.send(pi, [], Note(), run=True)
            await pi.wait_until_idle()
            async with await spawn(pi, "kid", fork=True) as kid:
                await kid.prompt("")
    """)
    rpc = pi.rpc()
    rpc.prompt("question")
    rpc.prompt("/blank")
    assert endings(pi) == [("user", "question"), ("user", "Continue."), ("user", "Continue.")]


def test_another_extensions_prefill_is_left_alone(pi, plugin):
    plugin("")
    pi.extension(
        "prefill.ts",
        """
        export default (pi) => pi.on("context", ({ messages }) => {
          const reply = messages.find((it) => it.role === "assistant");
          const prefill = { ...reply, content: [{ type: "text", text: "{" }], timestamp: 1 };
          return reply && { messages: [...messages, prefill] };
        });
        """,
    )
    rpc = pi.rpc()
    rpc.prompt("one")
    rpc.prompt("two")
    assert endings(pi)[-1] == ("assistant", "{")
    pi.model.refusals.clear()


def test_a_prompt_that_outlives_its_session_asks_nothing(pi, plugin):
    """Pi starts its run anyway, but no longer stores its messages, and builds a request from those stored."""
    plugin("")
    pi.extension(
        "slow.ts",
        """
        export default (pi) => {
          const started = Promise.withResolvers();
          pi.on("session_shutdown", ({ reason }) => {
            if (reason !== "new") return;
            pi.sendUserMessage("late");
            return started.promise;
          });
          pi.on("before_agent_start", async ({ prompt }) => {
            if (prompt !== "late") return;
            started.resolve();
            await new Promise(setImmediate);  // by then Pi has closed the session
          });
        };
        """,
    )
    terminal = pi.terminal()
    terminal.submit("/new")
    terminal.wait_for("New session started")
    terminal.submit("next")
    terminal.wait_for("OK.")
    assert pi.model.refusals == []
    assert endings(pi) == [("user", "next")]


def test_a_child_that_is_closed_as_it_is_prompted_asks_nothing(pi, plugin):
    plugin("""
        from piplug._wire import protocol
        from piplug.agents import spawn

        @plugin.command
        async def hasty(pi):
            for _ in range(10):
                async with await spawn(pi, "kid", fork=True) as kid:
                    close = pi._connection.call(protocol.close_child, id=kid.id)
                    await asyncio.gather(kid.prompt("why?"), close)
    """)
    rpc = pi.rpc()
    rpc.prompt("/hasty")
    rpc.prompt("next")
    assert rpc.notices == []
    assert pi.model.refusals == []
    assert set(endings(pi)) <= {("user", "why?"), ("user", "next")}


@pytest.mark.parametrize("hook", ["SessionShutdown", "SessionBeforeSwitch"])
def test_a_prompt_typed_as_the_session_ends_returns_to_the_editor(pi, plugin, hook):
    plugin(f"""
        from piplug.events import Input, {hook}

        async def wait_for(name):
            while not Path(name).exists():
                await asyncio.sleep(0.01)

        @plugin.hook(timeout=None)
        async def closing(pi, event: {hook}) -> None:
            await pi.ui.notify("closing")
            await wait_for("go on")

        @plugin.hook(wait=True, timeout=None)
        async def typed(pi, event: Input) -> None:
            if event.text == "late" and not Path("returned").exists():
                await asyncio.Event().wait()
    """)
    terminal = pi.terminal()
    terminal.submit("first")
    terminal.wait_for("OK.")
    terminal.submit("/new")
    terminal.wait_for("closing")
    terminal.submit("late")
    terminal.type("more")
    terminal.wait_for(lambda: terminal.editor == "more")
    (pi.project / "go on").touch()
    terminal.wait_for("New session started")
    terminal.wait_for(lambda: terminal.editor.split() == ["late", "more"])
    assert "your prompt was not sent" in terminal.screen
    assert endings(pi) == [("user", "first")]


def test_a_call_that_pi_did_not_outlive_shows_as_cancelled(pi, plugin):
    plugin("""
        @plugin.tool
        async def stall(pi) -> str:
            "Never ends."
            Path("begun").touch()
            await asyncio.Event().wait()
    """)
    pi.model.script(Call("stall"))
    rpc = pi.rpc()
    rpc.prompt("go", wait=False)
    rpc.wait_until((pi.project / "begun").exists)
    psutil.Process(rpc.pid).kill()
    terminal = pi.terminal("--continue")
    terminal.wait_for("⊘ stall")
    pi.model.script(Call("stall"))
    terminal.submit("again")
    terminal.wait_for(lambda: re.search(r"stall · \d", terminal.screen))
    assert terminal.screen.count("⊘") == 1
