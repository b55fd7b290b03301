"""A last comment line that marks a command as rewritten here, and carries what the model wrote."""

import base64
import hmac
import os

from piplug.events import ToolCall, ToolResult

_MARK = "\n# read-only "
# Not kept in a session: a child's call may pass its own policy and then its leader's.
_KEY = os.urandom(32)


def seal(call: ToolCall, script: str) -> str:
    written = base64.b64encode(_bytes(call.input["command"])).decode()
    body = f"{script}{_MARK}{written}"
    return f"{body} {_signature(call, body)}"


def is_sealed(event: ToolCall | ToolResult) -> bool:
    body, _, signature = str(event.input.get("command", "")).rpartition(" ")
    return hmac.compare_digest(_bytes(signature), _bytes(_signature(event, body)))


def as_written(event: ToolCall | ToolResult) -> str:
    """The command of a `bash` call, as it was before a read-only policy rewrote it."""
    command = str(event.input.get("command", ""))
    if not is_sealed(event):
        return command
    return base64.b64decode(command.rsplit(" ", 2)[1]).decode(errors="surrogatepass")


def was_confined(written: str, rewritten: str) -> bool:
    """Whether a policy is among the gates that made `rewritten` of `written`. It need not be the last."""
    return rewritten.count(_MARK) > written.count(_MARK)


def _signature(event: ToolCall | ToolResult, body: str) -> str:
    return hmac.new(_KEY, _bytes(f"{event.tool_call_id}\n{body}"), "sha256").hexdigest()[:32]


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
