import json

import pytest

from piplug import Model, PluginError
from piplug._base.models import resolve_model


def test_dialogs(pi, plugin):
    plugin("""
        @plugin.command
        async def survey(pi):
            answers = [
                await pi.ui.select("Size", {"small \\x1b[31mred": 1, "large": 2}),
                await pi.ui.input("Name"),
                await pi.ui.edit("Notes", "draft"),
                await pi.ui.confirm("Sure?"),
            ]
            await pi.ui.notify(json.dumps(answers))
    """)
    rpc = pi.rpc()
    rpc.prompt("/survey", wait=False)
    rpc.dialog().answer("small red")
    rpc.dialog().cancel()
    rpc.dialog().answer("one\ntwo")
    rpc.dialog().answer(True)
    rpc.wait_settled()
    assert json.loads(rpc.notices[0]) == [1, None, "one\ntwo", True]
    assert json.loads(pi.run("-p", "/survey").stderr) == [None, None, None, False]


def test_models_and_thinking(pi, plugin):
    plugin("""
        @plugin.command
        async def use(pi, args):
            await pi.set_model(args)
            await pi.ui.notify(f"{await pi.model()} {await pi.set_thinking('high')}")
    """)
    before = (pi.agent_dir / "settings.json").read_text()
    rpc = pi.rpc()
    for name in "vision", "Scripted/Reasoning", "reasonin":
        rpc.prompt(f"/use {name}")
    rpc.prompt("hi")
    assert rpc.notices == [
        "scripted/vision off",
        "scripted/reasoning high",
        '/use: No available model is called "reasonin". Did you mean scripted/reasoning?',
    ]
    assert pi.model.requests[0].model == "reasoning"
    assert (pi.agent_dir / "settings.json").read_text() == before


def test_a_model_name_is_never_guessed():
    fields = {
        "name": "",
        "reasoning": False,
        "input": [],
        "cost": {"input": 0, "output": 0},
        "contextWindow": 1,
    }
    names = [("a", "big"), ("b", "big"), ("router", "a/big"), ("router", "c/small")]
    models = [Model(provider=provider, id=id, **fields) for provider, id in names]
    assert str(resolve_model("a/big", models)) == "a/big"
    assert str(resolve_model(" C/small", models)) == "router/c/small"
    with pytest.raises(PluginError, match=r"Choose one: a/big, b/big\."):
        resolve_model("big", models)


def test_state_is_per_session_and_entries_follow_the_branch(pi, plugin):
    plugin("""
        class Note(BaseModel):
            text: str

        notes = plugin.entries(Note)
        typed = plugin.state(list)

        @plugin.command
        async def note(pi, args):
            typed.get(pi).append(args)
            await notes.append(pi, Note(text=args))
            await pi.ui.notify(f"{''.join(typed.get(pi))} {''.join(it.text for it in await notes.all(pi))}")
    """)
    rpc = pi.rpc()
    for typed in "/note MARK", "one", "two", "/note b":
        rpc.prompt(typed)
    first_file = rpc.session_file
    rpc.send("fork", entryId=rpc.send("get_fork_messages")["messages"][1]["entryId"])
    rpc.prompt("/note c")
    rpc.send("new_session")
    rpc.prompt("/note d")
    rpc.send("switch_session", sessionPath=str(first_file))
    rpc.prompt("/note e")
    assert rpc.notices == ["MARK MARK", "MARKb MARKb", "c MARKc", "d d", "e MARKbe"]
    assert all(b"MARK" not in request.raw for request in pi.model.requests)


def test_a_timer_ends_with_its_session(pi, plugin):
    plugin("""
        async def tick(pi, name):
            try:
                while True:
                    await pi.ui.status(name, key=name)
                    await asyncio.sleep(0.01)
            finally:
                with open("ended", "a") as file:
                    print(name, file=file)
                await pi.ui.notify(f"late {name}")

        @plugin.hook
        async def start(pi, event: SessionStart):
            pi.start_task(tick(pi, event.reason))
    """)
    rpc = pi.rpc()
    rpc.wait_until(lambda: "probe.startup" in rpc.statuses)
    rpc.send("new_session")
    rpc.wait_until(lambda: "probe.new" in rpc.statuses)
    rpc.reload()
    rpc.wait_until(lambda: "probe.reload" in rpc.statuses)
    rpc.prompt("hi")
    assert (pi.project / "ended").read_text().split() == ["startup", "new"]
    assert rpc.notices + rpc.errors == []
    assert len(pi.model.requests) == 1


NOISY = """
    import subprocess
    print("at import")

    @plugin.hook
    async def noise(pi, event: AgentSettled) -> None:
        print("\\x1b]777;notify;done\\x07")
        os.write(1, b'{"re":1,"result":null}\\n')
        subprocess.run([sys.executable, "-c", "import sys; print('child', sys.stdin.read())"])
        await pi.ui.notify("\\x1b]0;title\\x07finished")
"""


def test_printing_never_reaches_the_json_stream(pi, plugin):
    plugin(NOISY)
    rpc = pi.rpc()
    rpc.prompt("hi")
    rpc.wait_until(lambda: rpc.notices == ["finished"])
    finished = pi.run("--mode", "json", "hi")
    assert "agent_settled" in [json.loads(line)["type"] for line in finished.stdout.splitlines()]
    assert finished.stderr == "finished\n"
    assert "child" in (pi.agent_dir / "piplug" / "host.log").read_text()


def test_wide_text_in_a_narrow_terminal(pi, plugin):
    plugin("""
        @plugin.command
        async def wide(pi):
            await pi.ui.status("한😀" * 200)
            await pi.ui.notify("국😀" * 20)
            await pi.ui.select("어😀" * 20, ["말😀" * 20])
            await pi.ui.notify("alive")
    """)
    terminal = pi.terminal(columns=80)
    terminal.submit("/wide")
    terminal.wait_for("말")
    terminal.resize(22, 40)
    terminal.press("enter")
    terminal.wait_for("alive")


def test_memory_survives_reload_and_stays_off_the_disk(pi, plugin):
    plugin("""
        from pydantic import SecretStr

        class Brief(BaseModel):
            word: str = "-"

        class Lasting(BaseModel):
            word: SecretStr = SecretStr("-")

        brief, lasting = plugin.memory(Brief), plugin.memory(Lasting, "process")

        @plugin.command
        async def keep(pi, args):
            if args:
                await brief.set(pi, Brief(word=args))
                await lasting.set(pi, Lasting(word=args))
            await pi.ui.notify((await brief.get(pi)).word + (await lasting.get(pi)).word.get_secret_value())
    """)
    rpc = pi.rpc()
    rpc.prompt("/keep MARK")
    rpc.prompt("hi")
    rpc.reload()
    rpc.prompt("/keep")
    rpc.send("new_session")
    rpc.prompt("/keep")
    assert rpc.notices == ["MARKMARK", "MARKMARK", "-MARK"]
    assert not [path for path in pi.home.rglob("*") if path.is_file() and b"MARK" in path.read_bytes()]


def test_records_come_back_as_they_were_stored(pi, plugin):
    plugin("""
        from datetime import date

        class Scan(BaseModel):
            changed_ns: dict[Path, int] = {}
            days: dict[date, set[int]] = {}

        scans, latest = plugin.entries(Scan), plugin.memory(Scan)

        @plugin.command
        async def scan(pi):
            made = Scan(changed_ns={"a.py": 1798863605123456789}, days={"2020-01-02": {1, -(2**63) - 1}})
            await scans.append(pi, made)
            await latest.set(pi, made)
            await pi.ui.notify(f"{await scans.last(pi) == made} {await latest.get(pi) == made}")
    """)
    rpc = pi.rpc()
    rpc.prompt("/scan")
    assert rpc.notices == ["True True"]


def test_a_plugin_reads_the_prompt_narrows_the_tools_compacts_and_quits(pi, plugin):
    plugin("""
        @plugin.command
        async def look(pi):
            usage = await pi.context_usage()
            await pi.ui.notify(f"{usage.tokens > 0} {usage.context_window}")
            await pi.ui.notify(await pi.system_prompt())
            await pi.set_active_tools(["read"])

        @plugin.command
        async def shrink(pi):
            await pi.compact("Keep the word walrus.")

        @plugin.command
        async def leave(pi):
            await pi.quit()
    """)
    pi.settings({"compaction": {"keepRecentTokens": 1}})
    rpc = pi.rpc()
    for typed in "one", "/look", "two":
        rpc.prompt(typed)
    assert rpc.notices == ["True 128000", pi.model.requests[0].system]
    assert list(pi.model.requests[1].tools) == ["read"]
    rpc.prompt("/shrink")
    assert any("Keep the word walrus." in it.messages[-1].text for it in pi.model.requests[2:])
    assert "compactionSummary" in [message["role"] for message in rpc.messages()]
    terminal = pi.terminal()
    terminal.submit("/leave")
    assert terminal.wait_exit() == 0
