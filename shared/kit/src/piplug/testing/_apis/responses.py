"""OpenAI's responses, which Codex also speaks."""

import json
from collections.abc import Iterator

from piplug.testing._apis.completions import INSTRUCTIONS
from piplug.testing._apis.dialect import THINKING_INDEX, Dialect, Json, event, image_bytes, parts, text_of
from piplug.testing._replies import Call, Reply
from piplug.testing._requests import Message, ToolSchema
from piplug.testing._usage import Usage


class Responses(Dialect):
    endpoint = "/responses"

    def output_limit(self) -> int | None:
        return self.body.get("max_output_tokens")

    def system(self) -> str:
        return "\n\n".join(
            text_of(item["content"])
            for item in self.body["input"]
            if item.get("role") in INSTRUCTIONS and "content" in item
        )

    def tools(self) -> dict[str, ToolSchema]:
        tools = [tool for holder in [self.body, *self.body["input"]] for tool in holder.get("tools", [])]
        return {t["name"]: ToolSchema(t.get("description", ""), t.get("parameters", {})) for t in tools}

    def messages(self) -> Iterator[Message]:
        messages: list[Message] = []
        signature = ""
        for item in self.body["input"]:
            if item.get("type") == "reasoning":
                signature = item["encrypted_content"]
                continue
            if item.get("type") == "function_call":
                # Here a call is an item of its own; elsewhere it is part of the assistant's message.
                if not messages or messages[-1].role != "assistant":
                    messages.append(Message("assistant", signature=signature))
                call = Call(item["name"], **json.loads(item["arguments"]))
                messages[-1].calls.append(call.with_id(item["call_id"]))
            elif item.get("type") == "function_call_output":
                output = parts(item["output"])
                messages.append(Message("tool", text_of(output), [], _images(output), item["call_id"]))
            elif item.get("role") in ("user", "assistant"):
                content = parts(item["content"])
                messages.append(Message(item["role"], text_of(content), [], _images(content), "", signature))
            signature = ""
        return iter(messages)

    def signature_objection(self, messages: list[Message]) -> str | None:
        """Reasoning that no longer fits is dropped in silence, but an item that came with some needs it."""
        ids = [item.get("id") or "" for item in self.body["input"]]
        reasoned = {id.removeprefix("rs_") for id in ids if id.startswith("rs_")}
        for id in ids:
            if "_after_" in id and id.partition("_after_")[2] not in reasoned:
                return f"Item '{id}' was provided without its required 'reasoning' item."
        return None

    def opening(self, reply: Reply, usage: Usage) -> Iterator[str]:
        yield event("response.created", response={"id": self.id, "status": "in_progress"})
        if reply.thinking:
            summary = [{"type": "summary_text", "text": reply.thinking}]
            item = {"type": "reasoning", "id": f"rs_{self.id}", "summary": summary}
            yield event("response.output_item.added", output_index=THINKING_INDEX, item=item)
            signed = item | {"encrypted_content": self.signature()}
            yield event("response.output_item.done", output_index=THINKING_INDEX, item=signed)
        if reply.text:
            yield event("response.output_item.added", output_index=0, item=self._message(reply, []))

    def delta(self, text: str) -> str:
        return event("response.output_text.delta", output_index=0, content_index=0, delta=text)

    def closing(self, reply: Reply, usage: Usage) -> Iterator[str]:
        if reply.text:
            message = self._message(reply, [{"type": "output_text", "text": reply.text}])
            yield event("response.output_item.done", output_index=0, item=message)
        for index, call in enumerate(reply.calls, start=1 if reply.text else 0):
            id = self._item_id(reply, f"fc_{call.id}")
            item = {"type": "function_call", "id": id, "call_id": call.id, "name": call.name}
            arguments = json.dumps(call.arguments)
            yield event("response.output_item.added", output_index=index, item=item | {"arguments": ""})
            yield event("response.function_call_arguments.delta", output_index=index, delta=arguments)
            yield event("response.output_item.done", output_index=index, item=item | {"arguments": arguments})
        status = "incomplete" if reply.stop == "length" else "completed"
        response = {
            "id": self.id,
            "status": status,
            "incomplete_details": {"reason": "max_output_tokens"} if reply.stop == "length" else None,
            "usage": {
                "input_tokens": usage.input,
                "input_tokens_details": {"cached_tokens": usage.cached},
                "output_tokens": usage.output,
                "total_tokens": usage.input + usage.output,
            },
        }
        yield event(f"response.{status}", response=response)

    def _item_id(self, reply: Reply, id: str) -> str:
        return f"{id}_after_{self.id}" if reply.thinking else id

    def _message(self, reply: Reply, content: list[Json]) -> Json:
        id = self._item_id(reply, f"msg_{self.id}")
        return {"type": "message", "id": id, "role": "assistant", "content": content}


def _images(content: list[Json]) -> list[bytes]:
    return [image_bytes(part["image_url"]) for part in content if "image_url" in part]
