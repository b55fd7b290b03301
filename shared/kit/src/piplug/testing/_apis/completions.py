"""OpenAI's chat completions."""

import json
from collections.abc import Iterator

from piplug.testing._apis.dialect import Dialect, Json, data, image_bytes, parts, text_of
from piplug.testing._replies import Call, Reply
from piplug.testing._requests import Message, ToolSchema
from piplug.testing._usage import Usage

INSTRUCTIONS = ("system", "developer")


class Completions(Dialect):
    endpoint = "/chat/completions"

    def output_limit(self) -> int | None:
        return self.body.get("max_completion_tokens") or self.body.get("max_tokens")

    def system(self) -> str:
        return "\n\n".join(text_of(m["content"]) for m in self.body["messages"] if m["role"] in INSTRUCTIONS)

    def tools(self) -> dict[str, ToolSchema]:
        functions = [tool["function"] for tool in self.body.get("tools", [])]
        return {f["name"]: ToolSchema(f.get("description", ""), f["parameters"]) for f in functions}

    def messages(self) -> Iterator[Message]:
        for message in self.body["messages"]:
            if message["role"] in INSTRUCTIONS:
                continue
            content = parts(message.get("content"))
            yield Message(
                message["role"],
                text_of(content),
                [_call(call) for call in message.get("tool_calls", [])],
                [image_bytes(part["image_url"]["url"]) for part in content if "image_url" in part],
                message.get("tool_call_id", ""),
            )

    def delta(self, text: str) -> str:
        return self._chunk({"content": text})

    def closing(self, reply: Reply, usage: Usage) -> Iterator[str]:
        for index, call in enumerate(reply.calls):
            function = {"name": call.name, "arguments": json.dumps(call.arguments)}
            yield self._chunk(
                {"tool_calls": [{"index": index, "id": call.id, "type": "function", "function": function}]}
            )
        reason = "tool_calls" if reply.calls and reply.stop == "stop" else reply.stop
        counts = {"prompt_tokens": usage.input, "completion_tokens": usage.output}
        yield self._chunk({}, reason, counts | {"prompt_tokens_details": {"cached_tokens": usage.cached}})
        yield "data: [DONE]\n\n"

    def _chunk(self, delta: Json, reason: str | None = None, usage: Json | None = None) -> str:
        choice = {"index": 0, "delta": delta, "finish_reason": reason}
        return data({"id": self.id, "object": "chat.completion.chunk", "choices": [choice], "usage": usage})


def _call(call: Json) -> Call:
    return Call(call["function"]["name"], **json.loads(call["function"]["arguments"])).with_id(call["id"])
