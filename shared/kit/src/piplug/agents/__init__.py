"""Child agent sessions inside Pi's process, and calls that pass the same gates as the model's."""

from piplug._wire.protocol.records import Outcome
from piplug.agents._calls import ShellResult, refusal, shell
from piplug.agents._child import Child, children, spawn
from piplug.agents._trust import project_trusted

__all__ = ["Child", "Outcome", "ShellResult", "children", "project_trusted", "refusal", "shell", "spawn"]
