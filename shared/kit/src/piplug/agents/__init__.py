"""Child agent sessions inside Pi's process, and calls that pass the same gates as the model's."""

from piplug._wire.protocol.records import Outcome
from piplug.agents._calls import ShellResult, refusal, shell
from piplug.agents._child import Child, children, spawn
from piplug.agents._replies import ReplyText, follow_replies
from piplug.agents._shells import (
    RunningBash,
    ShellPermit,
    permit_shell,
    release_bash,
    running_bash,
    shell_output,
)
from piplug.agents._trust import project_trusted

__all__ = [
    "Child",
    "Outcome",
    "ReplyText",
    "RunningBash",
    "ShellPermit",
    "ShellResult",
    "children",
    "follow_replies",
    "permit_shell",
    "project_trusted",
    "refusal",
    "release_bash",
    "running_bash",
    "shell",
    "shell_output",
    "spawn",
]
