"""Which files a worker has changed with Pi's `edit` and `write`."""

from piplug.messages import AssistantMessage, Message, ToolResultMessage


class Edits:
    def __init__(self) -> None:
        self.paths: dict[str, None] = {}
        self._asked: dict[str, str] = {}

    def note(self, message: Message) -> None:
        if isinstance(message, AssistantMessage):
            calls = [it for it in message.calls if it.name in ("edit", "write")]
            self._asked = {it.id: str(it.arguments.get("path")) for it in calls}
        elif isinstance(message, ToolResultMessage) and not message.is_error:
            self.paths |= {path: None for id, path in self._asked.items() if id == message.tool_call_id}
