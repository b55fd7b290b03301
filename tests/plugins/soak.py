"""The soak's own plugin: a gate that must never open, and records that must never be lost."""

import gc
import json

from pydantic import BaseModel

from piplug import Block, Plugin

plugin = Plugin("soak")


class Line(BaseModel):
    number: int


class Counter(BaseModel):
    count: int = 0


class Witness:
    pass


witness = plugin.state(Witness)
lines = plugin.entries(Line)
settings = plugin.settings(Counter)


@plugin.gate
async def forbid(pi, call):
    witness.get(pi)
    return Block("Never.") if "forbidden" in str(call.input) else None


@plugin.command
async def record(pi, args):
    await lines.append(pi, Line(number=int(args)))
    await pi.ui.notify(f"lines {json.dumps([line.number for line in await lines.all(pi)])}")


@plugin.command
async def count(pi):
    await settings.update(pi, lambda now: {"count": now.count + 1})
    await pi.ui.notify("counted")


@plugin.command
async def trip(pi):
    raise RuntimeError("tripped")


@plugin.command
async def states(pi):
    """How many sessions' states are in memory."""
    witness.get(pi)
    gc.collect()
    await pi.ui.notify(f"states {sum(type(it) is Witness for it in gc.get_objects())}")
