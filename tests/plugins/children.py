"""The plugin that features/children.feature drives."""

import json

from piplug import Plugin
from piplug.agents import spawn
from piplug.readonly import ReadOnly

plugin = Plugin("children")
policy = ReadOnly(plugin)


@plugin.command
async def lock(pi):
    await policy.switch(pi, True)


@plugin.command
async def child(pi, args):
    options = json.loads(args)
    options["read_only"] = policy if options.get("read_only") else None
    async with await spawn(pi, "kid", **options) as kid:
        outcome = await kid.prompt("the task")
    await pi.ui.notify(outcome.model_dump_json())
