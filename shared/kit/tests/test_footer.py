import json
import os
import random
import re
import signal

import pytest

from piplug._session.ui.alerts import alert_sequence
from piplug.testing import Call, Fail

FOOTER = """
from piplug.views import Strip, Styled

@plugin.command
async def show(pi):
    def draw(facts):
        if facts.name == "fault":
            raise PluginError("Cannot draw.")
        return Strip((Styled("한글" * 12), 1), (Styled(f"host {os.getpid()}"), 3), (Styled("tail"), 1))

    async def keep():
        await pi.ui.footer(draw)
        await pi.ui.notify("It was replaced.")

    pi.start_task(keep())
"""
RIVAL = """
export default (pi) => pi.registerCommand("rival", {
  handler: async (_, ctx) => ctx.ui.setFooter(() => ({ render: () => ["RIVAL"], invalidate() {} })),
});
"""


def test_a_footer_fits_and_gives_way(pi, plugin):
    plugin(FOOTER)
    pi.extension("rival.js", RIVAL)
    terminal = pi.terminal()
    terminal.submit("/show")
    terminal.wait_for(" · tail")
    terminal.resize(64, 30)
    terminal.wait_for(lambda: re.search(r"\n(한글){12} · host \d+\Z", terminal.screen))
    terminal.resize(30, 30)
    terminal.wait_for(lambda: re.search(r"\nhost \d+\Z", terminal.screen))
    os.kill(int(terminal.screen.split()[-1]), signal.SIGKILL)
    terminal.wait_for("(auto)")

    terminal.submit("/show")
    terminal.wait_gone("(auto)")
    terminal.submit("/name fault")
    terminal.wait_for("Cannot draw.")
    terminal.wait_for("(auto)")

    terminal.submit("/name fine")
    terminal.submit("/show")
    terminal.wait_gone("(auto)")
    terminal.submit("/rival")
    terminal.wait_for("It was replaced.")
    assert terminal.screen.endswith("RIVAL")


def test_totals_stay_equal_to_those_of_pi(pi, plugin):
    plugin("""
        @plugin.command
        async def totals(pi):
            await pi.ui.notify((await pi.totals()).model_dump_json())

        @plugin.command
        async def aside(pi):
            await pi.ask("Why?")
            await pi.add_message("A note. " * 50)

        @plugin.command
        async def forget(pi):
            await pi.forget(await pi.context(last=2))
    """)
    pi.extension(
        "back.js",
        """export default (pi) => pi.registerCommand("back", {
          handler: async (_, ctx) => void (await ctx.navigateTree(ctx.sessionManager.getBranch().at(-4).id)),
        });""",
    )
    pi.settings({"compaction": {"keepRecentTokens": 1}})
    pi.model.script(Call("bash", command="seq 500"), "One.", "Aside.", Fail(400), Fail(503), "Two.")
    rpc = pi.rpc()
    for step in ["/totals", "go", "/aside", "fail", "retry", "/forget", "go", "/back", "go", None, "go"]:
        rpc.prompt(step) if step else rpc.send("compact")
        rpc.prompt("/totals")
        ours, theirs = json.loads(rpc.notices[-1]), rpc.send("get_session_stats")
        assert (step, ours["input"], ours["output"], ours["cost"], ours["context_tokens"]) == (
            step,
            theirs["tokens"]["input"],
            theirs["tokens"]["output"],
            pytest.approx(theirs["cost"]),
            theirs["contextUsage"]["tokens"],
        )
    assert ours["last_reply"]["usage"]["output"] > 0


def test_outside_the_terminal_a_footer_and_an_alert_write_nothing(pi, plugin):
    plugin("""
        @plugin.hook
        async def ends(pi, event: AgentBeforeSettle) -> KeepGoing | None:
            await pi.ui.footer(lambda facts: "footer")
            await pi.ui.alert("Title", "Body")
            await pi.ui.notify("tried")
    """)
    finished = pi.run("--mode", "json", "hello")
    assert finished.stderr == "tried\n"
    assert "agent_end" in [json.loads(line)["type"] for line in finished.stdout.splitlines()]


@pytest.mark.parametrize(
    ("protocol", "shape"),
    [
        ("osc9", r"␛\]9;[^;␛␇]*: [^␛␇]*␇"),
        ("osc777", r"␛\]777;notify;[^;␛␇]*;[^;␛␇]*␇"),
        ("osc99", r"␛\]99;i=(\w+):d=0;[^␛␇]*␛\\␛\]99;i=\1:p=body;[^␛␇]*␛\\"),
    ],
)
def test_no_text_breaks_out_of_an_alert(protocol, shape):
    chance = random.Random(0)
    pieces = ["\x1b", "\a", "\x9c", "\x18", "\n", "\r", ";", "\\", "]", "[", "4", "é", "x" * 500]
    for _ in range(300):
        title, body = ("".join(chance.choices(pieces, k=8)) for _ in range(2))
        shown = alert_sequence(title, body, protocol, tmux=False).replace("\x1b", "␛").replace("\a", "␇")
        assert re.fullmatch(shape, shown)
        assert shown.isprintable()
        assert len(shown) < 500


def test_an_alert_passes_through_tmux():
    assert alert_sequence("a", "b", "osc9", tmux=True) == "\x1bPtmux;\x1b\x1b]9;a: b\a\x1b\\"
    assert alert_sequence("a", "b", "bell", tmux=True) == "\a"
