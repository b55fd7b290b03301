"""Writes down the arguments with which each installed plugin's tools are called, and any that crash."""

import copy
import json
import os
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path

from pydantic_core import to_jsonable_python

from piplug import Plugin, PluginError
from piplug._base.handlers import invoke

plugin = Plugin("arguments")


async def recorded(name, function, pi, /, **arguments):
    record = {"tool": name, "arguments": to_jsonable_python(arguments), "crash": None}
    try:
        return await invoke(function, pi, **arguments)
    except Exception as error:
        record["crash"] = None if isinstance(error, PluginError) else repr(error)
        raise
    finally:
        with Path(os.environ["ARGUMENTS_LOG"]).open("a", encoding="utf-8") as log:
            print(json.dumps(record), file=log)


for entry in entry_points(group="piplug"):
    for tool in entry.load()._tools.values():
        tool._function = partial(recorded, tool.name, tool._function)
        if tool.when:  # Its own plugin may not be offering it.
            plugin._tools[tool.name] = offered = copy.copy(tool)
            offered.when = None
