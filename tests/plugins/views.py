"""The plugin that features/views.feature looks at."""

import asyncio

from pydantic import BaseModel
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from piplug import Plugin, PluginError, ToolOutput
from piplug.views import Entered, Row

plugin = Plugin("views")


@plugin.tool
async def dig(pi, what: str):
    """Dig."""
    if what == "trouble":
        raise PluginError("Hit a pipe.\nCall a plumber.")
    await pi.progress("1 m deep")
    while not (pi.cwd / "bottom").exists():
        await asyncio.sleep(0.02)
    return f"Found {what}"


def draw_survey(run):
    table = Table("plot", "soil")
    for plot, soil in (run.details or {}).items():
        table.add_row(plot, soil)
    return Row(run.input["what"], f"{table.row_count} plots", table)


@plugin.tool(view=draw_survey)
async def survey(pi, what: str):
    """Survey."""
    return ToolOutput("Surveyed.", details={"a": "clay", "b": "sand"})


class Words(BaseModel):
    text: str


@plugin.card
def card(record: Words):
    return Row(f"says {record.text}")


@plugin.message
def letter(record: Words):
    return Row(f"says {record.text}")


@plugin.command
async def post(pi):
    await card.show(pi, Words(text="MARK"))
    await letter.send(pi, "Dear model", Words(text="hello"))


@plugin.command
async def frame(pi):
    await pi.ui.widget(Panel(Text("framed", "accent")))


@plugin.command
async def pick(pi):
    await pi.ui.notify(f"picked {await pi.ui.pick_model('Which model?')}")


@plugin.command
async def secret(pi):
    await pi.ui.notify((await pi.ui.secret("Your key")).get_secret_value()[::-1])


@plugin.command
async def read(pi):
    lines = [f"line {number}." for number in range(1, 201)]
    async with pi.ui.pane("Reading", prompt="Say something") as pane:
        await pane.show(lines)
        async for action in pane:
            if isinstance(action, Entered):
                await pane.show([*lines, f"you said {action.text}"], scroll="end")
    await pi.ui.notify("pane closed")
