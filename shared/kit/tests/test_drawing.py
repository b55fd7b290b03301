import json
import random

import pytest
from rich.markdown import Markdown as RichMarkdown
from rich.panel import Panel
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from piplug import PluginError, plain
from piplug._install.link import BRIDGE
from piplug.testing import Call
from piplug.views import Markdown, Row, Styled, as_text
from piplug.views._blocks import draw
from piplug.views._rows import draw_row

PIECES = [
    *(
        "word",
        " ",
        " ",
        "\t",
        "\n",
        "x" * 45,
        "한국어",
        "漢字かな",
        "😀",
        "👩‍👩‍👧‍👦",
        "🇩🇪",
        "❤️",
        "☺",
        "1️⃣",
        "e\u0301\u0323",
    ),
    *(
        "ｆｕｌｌ",
        "ﾊﾟ",
        "नमस्ते",
        "กำ",
        "\u200b",
        "\u2028",
        "\r",
        "\x08",
        "[bold]",
        "**b**",
        "| a | b |\n|-|-|\n",
    ),
    *("\x1b[31m", "\x1b[2J", "\x1b]0;t\x07", "\x1b", "\x9b"),
]


def table_of(text):
    table = Table(text[:20], "b")
    table.add_row(text, Styled((text, "accent")))
    return table


KINDS = [
    str,
    Markdown,
    lambda text: Styled((text, "bold accent"), text),
    lambda text: Styled(text, wrap=False),
    lambda text: Text(text, "muted"),
    lambda text: Panel(Text(text)),
    lambda text: Syntax(text, "python"),
    lambda text: RichMarkdown(text),
    table_of,
]

MEASURE = """
    import { readFileSync, writeFileSync } from "node:fs";
    import { stripTerminalSequences, visibleWidth } from "@earendil-works/pi-tui";
    import { indent, Surface, textDrawing } from "BRIDGE/screen/drawing.ts";
    import { Panel } from "BRIDGE/screen/panel.ts";
    import { paintRow } from "BRIDGE/screen/rows.ts";

    export default (pi) => pi.registerCommand("measure", { handler: async (_, { ui: { theme } }) => {
      const results = JSON.parse(readFileSync("cases.json", "utf8")).map(({ width, raw, row, drawing }) => {
        const surface = new Surface(() => theme, async () => drawing, () => {});
        const panel = Object.assign(new Panel(surface, () => {}), { theme });
        const choices = [{ value: "0", label: row.subject, description: row.summary }];
        const { subject } = row;
        panel.change({ title: subject, footer: subject, prompt: subject, body: drawing, choices });
        const rows = [row, { ...row, body: textDrawing(raw, "text") }];
        const both = (it) => [false, true].map((open) => paintRow(it, width, 1, open, theme));
        const painted = rows.flatMap(both);
        const lines = [...painted.flat(), ...panel.render(width), ...indent(surface.render(width), width)];
        return {
          widest: Math.max(...lines.map(visibleWidth)),
          controls: lines.filter((line) => /[\\x00-\\x1f\\x7f-\\x9f]/.test(line.replace(OURS, ""))),
          expanded: stripTerminalSequences(painted[1].join("")),
        };
      });
      writeFileSync("results.json", JSON.stringify(results));
    } });
    const OURS = /\\x1b\\[[0-9;]*m|\\x1b\\]8;[^\\x07\\x1b]*(\\x07|\\x1b\\\\)|\\x1b_pi:[^\\x07]*\\x07/g;
"""


def test_no_line_is_too_wide_by_pis_own_measure(pi):
    chance = random.Random(3)
    cases = []
    for number in range(900):
        width = [20, 300, chance.randint(20, 60), chance.randint(20, 300)][number % 4]
        raw = "".join(chance.choices(PIECES, k=chance.randint(1, 60)))
        view = KINDS[number % len(KINDS)](raw)
        status = chance.choice([None, "pending", "success", "error", "cancelled"])
        row = Row(raw, raw, view, preview=chance.randint(0, 3), label="label", status=status, seconds=61)
        # Half are laid out for another width, as they are just after a resize.
        laid_out_for = chance.choice([width - 2, chance.randint(20, 300)])
        drawn = {"row": draw_row(row, laid_out_for, expanded=True), "drawing": draw(view, laid_out_for)}
        cases.append({"width": width, "raw": raw, **drawn})
    (pi.project / "cases.json").write_text(json.dumps(cases))
    pi.only()
    pi.extension("measure.ts", MEASURE.replace("BRIDGE", BRIDGE.parent.as_posix()))
    rpc = pi.rpc()
    rpc.prompt("/measure", timeout=120)
    assert rpc.errors == []
    for number, (case, result) in enumerate(
        zip(cases, json.loads((pi.project / "results.json").read_bytes()), strict=True)
    ):
        assert result["widest"] <= case["width"], case
        assert result["controls"] == [], case
        if KINDS[number % len(KINDS)] is str:
            assert "".join(result["expanded"].split()).count("".join(plain(case["raw"]).split())) >= 3, case


def test_text_is_never_markup_or_escape_codes():
    assert as_text(["[red]a[/] :smile:", Text("b\x1b[31mc"), Panel.fit("[b]\x1b]0;x\x07d")]) == (
        "[red]a[/] :smile:\nbc\n╭──────╮\n│ [b]d │\n╰──────╯"
    )


def test_theme_colours_travel_by_name():
    text = Text.assemble(("a", "bold accent"), ("b", "muted"), ("c", "#010203 on blue"))
    assert draw(text, 20)["blocks"] == [
        {
            "lines": [
                [
                    ("a", {"bold": True, "fg": "accent"}),
                    ("b", {"fg": "muted"}),
                    ("c", {"fg": "#010203", "bg": 4}),
                ]
            ]
        }
    ]
    with pytest.raises(PluginError, match='"acent" is no style'):
        Styled(("a", "acent"))


def test_views_outside_the_terminal(pi, plugin):
    plugin("""
        from rich.panel import Panel
        from piplug.views import *

        class Note(BaseModel):
            text: str

        @plugin.card
        def note(record: Note):
            return Row(record.text, "summary", Markdown("**body**"), status="success")

        @plugin.command
        async def tour(pi):
            await pi.ui.widget(Panel.fit("boxed"))
            await note.show(pi, Note(text="subject"))
            async with pi.ui.pane("Title") as pane:
                await pane.show(Styled(("in a pane", "accent")))
                async for _ in pane:
                    raise AssertionError
            chosen = await pi.ui.menu("Which?", [Choice("one", 1), Choice("two", 2)], body="Think.")
            await pi.ui.notify(f"chose {chosen}")
    """)
    rpc = pi.rpc()
    rpc.prompt("/tour", wait=False)
    dialog = rpc.dialog()
    assert dialog.title == "Which?\n\nThink."
    dialog.answer("two")
    rpc.wait_settled()
    shown = ["note · subject · success\nsummary\n**body**", "in a pane"]
    assert rpc.notices == [*shown, "chose 2"]
    assert rpc.widgets == {"probe": ["╭───────╮", "│ boxed │", "╰───────╯"]}
    assert pi.run("-p", "/tour").stderr == "\n".join([*shown, "chose None\n"])


def test_a_stored_card_outlives_its_plugin_and_a_bad_view_costs_one_row(pi, plugin):
    plugin('''
        @plugin.tool(view=lambda run: 1 / 0)
        async def odd(pi) -> str:
            """Odd."""
            return "still readable"
    ''')
    pi.model.script(Call("odd"))
    rpc = pi.rpc()
    rpc.prompt("go")
    session, leaf = rpc.session_file, rpc.send("get_entries")["leafId"]
    rpc.close()
    first_format = {"version": 1, "plugin": "gone", "name": "memo", "record": {"text": "kept"}}
    entry = {"type": "custom", "customType": "piplug.card", "data": first_format, "id": "card0001"}
    with session.open("a") as file:
        print(json.dumps({**entry, "parentId": leaf, "timestamp": "2027-01-01T00:00:00.000Z"}), file=file)
    terminal = pi.terminal("--session", session, rows=70)
    terminal.wait_for("Its view failed: ZeroDivisionError")
    terminal.wait_for("still readable")
    terminal.wait_for("memo (ctrl+o to expand)")
    terminal.press("ctrl+o")
    terminal.wait_for('"text": "kept"')


def test_wide_text_in_widgets_and_rows_at_80_then_22_columns(pi, plugin):
    plugin('''
        from rich.panel import Panel

        @plugin.tool
        async def wide(pi, text: str) -> str:
            """Wide."""
            await pi.ui.widget([text[:40], Panel(text[:40])])
            await pi.ui.status(text)
            return text
    ''')
    pi.model.script(Call("wide", text="한" * 200 + "😀"), "Shown.", "Still here.")
    terminal = pi.terminal(columns=80, rows=50)
    terminal.submit("go")
    terminal.wait_for("Shown.")
    terminal.resize(22, 50)
    terminal.submit("again")
    terminal.wait_for("Still here.")


def test_a_pane_with_keys_and_choices(pi, plugin):
    plugin("""
        from piplug.views import *

        @plugin.command
        async def board(pi):
            async with pi.ui.pane("Board", keys={"x": "stop"}) as pane:
                await pane.show("Workers", choices=[Choice("Ada", 1, "busy"), Choice("Alan", 2)])
                async for action in pane:
                    sure = isinstance(action, Chosen) or await pi.ui.confirm("Sure?")
                    await pane.show(footer=f"{action} {sure}")

        @plugin.command
        async def crash(pi):
            await pi.ui.widget("left behind")
            async with pi.ui.pane("Doomed") as pane:
                await pane.show("about to die", choices=[Choice("die", 0)])
                await anext(pane)
                os._exit(1)
    """)
    terminal = pi.terminal()
    terminal.submit("/board")
    terminal.wait_for("x stop")
    terminal.wait_for("Alan")
    terminal.press("down", "enter")
    terminal.wait_for("Chosen(value=2) True")
    terminal.press("up", "x")
    terminal.wait_for("Sure?")
    terminal.wait_for(lambda: terminal.press("enter") or "Sure?" not in terminal.screen)
    terminal.wait_for("value=1) True")
    terminal.press("escape")
    terminal.wait_gone("Board")
    terminal.submit("/crash")
    terminal.wait_for("about to die")
    terminal.press("enter")
    terminal.wait_for("Python process stopped")
    terminal.wait_gone("about to die")
    terminal.wait_gone("left behind")


def test_a_row_that_cannot_be_drawn_costs_neither_pi_nor_its_neighbours(pi, plugin):
    plugin("""
        from piplug.views import Markdown, Row

        ROWS = {
            "status": lambda: Row(status="failed"),
            "seconds": lambda: Row(seconds=float("nan")),
            "preview": lambda: Row(preview=-1),
            "nested": lambda: Row(body=Markdown(">" * 5000 + " x"), preview=3),
            "sound": lambda: Row("the sound one"),
        }

        class Case(BaseModel):
            name: str

        @plugin.card
        def case(record: Case) -> Row:
            return ROWS[record.name]()

        @plugin.command
        async def show(pi):
            await pi.ui.widget(Markdown("deep\\n\\n" + "* " * 300 + ">" * 5000 + " end"))
            await asyncio.sleep(0.1)
            await pi.ui.widget(None)
            for name in ROWS:
                await case.show(pi, Case(name=name))
    """)
    terminal = pi.terminal(columns=140, rows=50)
    terminal.submit("/show")
    for text in '"failed" is no status', "finite number", "whole number", ">>>>>>", "the sound one":
        terminal.wait_for(text)
    assert terminal.alive
