"""Anthropic's messages."""

import json
from collections.abc import Iterator

from piplug.testing._apis.dialect import THINKING_INDEX, Dialect, Json, event, image_bytes, parts, text_of
from piplug.testing._replies import Call, Fail, Reply
from piplug.testing._requests import Message, ToolSchema
from piplug.testing._signatures import unbound
from piplug.testing._usage import Usage


class Anthropic(Dialect):
    endpoint = "/messages"

    def output_limit(self) -> int | None:
        return self.body.get("max_tokens")

    def system(self) -> str:
        updates = [message["content"] for message in self.body["messages"] if message["role"] == "system"]
        return "\n\n".join(text_of(content) for content in [self.body.get("system"), *updates])

    def tools(self) -> dict[str, ToolSchema]:
        tools = self.body.get("tools", [])
        return {t["name"]: ToolSchema(t.get("description", ""), t["input_schema"]) for t in tools}

    def messages(self) -> Iterator[Message]:
        for message in self.body["messages"]:
            if message["role"] == "system":
                continue
            blocks = parts(message["content"])
            results = [block for block in blocks if block["type"] == "tool_result"]
            for result in results:
                content = parts(result.get("content"))
                yield Message("tool", text_of(content), [], _images(content), result["tool_use_id"])
            if not results or len(results) < len(blocks):
                uses = [block for block in blocks if block["type"] == "tool_use"]
                calls = [Call(use["name"], **use["input"]).with_id(use["id"]) for use in uses]
                signature = "".join(it["signature"] for it in blocks if it["type"] == "thinking")
                yield Message(message["role"], text_of(blocks), calls, _images(blocks), signature=signature)

    def signature_objection(self, messages: list[Message]) -> str | None:
        binding = self.body.get("thinking", {}).get("block_binding", {})
        if binding.get("prefix_mismatch_behavior") == "drop_block" or not (invalid := unbound(messages)):
            return None
        return f"The thinking in message {invalid[0]} is bound to a different conversation."

    def caches(self) -> bool:
        contents = [self.body.get("system"), *(message["content"] for message in self.body["messages"])]
        blocks = [self.body, *self.body.get("tools", []), *(it for each in contents for it in parts(each))]
        return any("cache_control" in block for block in blocks)

    def overflow(self, tokens: int, window: int) -> str:
        return f"prompt is too long: {tokens} tokens > {window} maximum"

    def opening(self, reply: Reply, usage: Usage) -> Iterator[str]:
        counts = {
            "input_tokens": usage.input - usage.cached - usage.stored,
            "cache_read_input_tokens": usage.cached,
            "cache_creation_input_tokens": usage.stored,
            "output_tokens": 0,
        }
        message = {"id": self.id, "role": "assistant", "model": self.model(), "content": [], "usage": counts}
        yield event("message_start", message=message)
        if reply.thinking:
            index, block = THINKING_INDEX, {"type": "thinking", "thinking": "", "signature": ""}
            yield event("content_block_start", index=index, content_block=block)
            for kind, text in ("thinking", reply.thinking), ("signature", self.signature()):
                yield event("content_block_delta", index=index, delta={"type": f"{kind}_delta", kind: text})
            yield event("content_block_stop", index=index)
        if reply.text:
            yield event("content_block_start", index=0, content_block={"type": "text", "text": ""})

    def delta(self, text: str) -> str:
        return event("content_block_delta", index=0, delta={"type": "text_delta", "text": text})

    def closing(self, reply: Reply, usage: Usage) -> Iterator[str]:
        if reply.text:
            yield event("content_block_stop", index=0)
        for index, call in enumerate(reply.calls, start=1 if reply.text else 0):
            block = {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}
            arguments = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
            yield event("content_block_start", index=index, content_block=block)
            yield event("content_block_delta", index=index, delta=arguments)
            yield event("content_block_stop", index=index)
        reason = "max_tokens" if reply.stop == "length" else "tool_use" if reply.calls else "end_turn"
        yield event("message_delta", delta={"stop_reason": reason}, usage={"output_tokens": usage.output})
        yield event("message_stop")

    def error(self, failure: Fail) -> Json:
        kind = "api_error" if failure.status >= 500 else "invalid_request_error"
        return {"type": "error", "error": {"type": kind, "message": failure.message}}


def _images(blocks: list[Json]) -> list[bytes]:
    return [image_bytes(block["source"]["data"]) for block in blocks if block["type"] == "image"]
