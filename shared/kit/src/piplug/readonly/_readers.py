"""Which calls are known to change nothing."""

from fnmatch import fnmatchcase

from piplug._base.errors import PluginError
from piplug._base.threads import waits_in_def
from piplug._session.session import Session
from piplug.events import ToolCall
from piplug.readonly._options import SETTINGS
from piplug.readonly._seal import as_written

# Each call that codemode makes comes through the gates on its own.
_PI_READERS = ("read", "grep", "find", "ls", "tool_search", "codemode")


@waits_in_def
async def only_reads(pi: Session, call: ToolCall) -> bool:
    """Whether a policy would pass this tool or, for a shell command, whether the allowlist would."""
    name = call.tool_name
    if name == "bash":
        from piplug.readonly._allowlist import checked

        try:
            checked(as_written(call))
        except PluginError:
            return False
        return True
    return name != "powershell" and (
        name in _PI_READERS
        or any(fnmatchcase(name, pattern) for pattern in SETTINGS.get(pi).tools)
        or any(tool.read_only or tool.contained for tool in await pi.tools() if tool.name == name)
    )
