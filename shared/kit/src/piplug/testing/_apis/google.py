"""Google's generative AI."""

from collections.abc import Iterator

from piplug.testing._apis.dialect import Dialect, Json, data, image_bytes, text_of
from piplug.testing._replies import Call, Reply
from piplug.testing._requests import Message, ToolSchema
from piplug.testing._signatures import of_calls
from piplug.testing._usage import Usage


class Google(Dialect):
    endpoint = ":streamGenerateContent"

    def model(self) -> str:
        return self.path.partition("/models/")[2].removesuffix(self.endpoint)

    def output_limit(self) -> int | None:
        config: dict[str, int] = self.body.get("generationConfig", {})
        return config.get("maxOutputTokens")

    def system(self) -> str:
        return text_of(self.body.get("systemInstruction", {}).get("parts"))

    def tools(self) -> dict[str, ToolSchema]:
        return {
            f["name"]: ToolSchema(f.get("description", ""), f.get("parametersJsonSchema", {}))
            for group in self.body.get("tools", [])
            for f in group["functionDeclarations"]
        }

    def messages(self) -> Iterator[Message]:
        for content in self.body["contents"]:
            parts = content["parts"]
            results = [part["functionResponse"] for part in parts if "functionResponse" in part]
            for result in results:
                text = result["response"].get("output") or result["response"].get("error", "")
                yield Message("tool", text, [], _images(result.get("parts", [])), _id(result))
            if not results or len(results) < len(parts):
                uses = [part["functionCall"] for part in parts if "functionCall" in part]
                yield Message(
                    "assistant" if content["role"] == "model" else "user",
                    text_of(parts),
                    [Call(use["name"], **use["args"]).with_id(_id(use)) for use in uses],
                    _images(parts),
                    signature="".join(part.get("thoughtSignature", "") for part in parts),
                )

    def signature_objection(self, messages: list[Message]) -> str | None:
        """Here the signature is on a reply's first call, and holds while its calls are unchanged."""
        changed = any(message.signature not in ("", of_calls(message.calls)) for message in messages)
        return "Corrupted thought signature." if changed else None

    def overflow(self, tokens: int, window: int) -> str:
        return f"The input token count ({tokens}) exceeds the maximum number of tokens allowed ({window})."

    def delta(self, text: str) -> str:
        return data({"candidates": [{"content": {"role": "model", "parts": [{"text": text}]}}]})

    def closing(self, reply: Reply, usage: Usage) -> Iterator[str]:
        calls: list[Json] = [
            {"functionCall": {"id": c.id, "name": c.name, "args": c.arguments}} for c in reply.calls
        ]
        if reply.thinking and calls:
            calls[0]["thoughtSignature"] = of_calls(reply.calls)
        reason = "MAX_TOKENS" if reply.stop == "length" else "STOP"
        candidate = {"content": {"role": "model", "parts": calls}, "finishReason": reason}
        counts = {
            "promptTokenCount": usage.input,
            "cachedContentTokenCount": usage.cached,
            "candidatesTokenCount": usage.output,
            "totalTokenCount": usage.input + usage.output,
        }
        yield data({"responseId": self.id, "candidates": [candidate], "usageMetadata": counts})


def _id(function: Json) -> str:
    """For most models this API pairs a result with its call by name alone."""
    return str(function.get("id", function["name"]))


def _images(parts: list[Json]) -> list[bytes]:
    return [image_bytes(part["inlineData"]["data"]) for part in parts if "inlineData" in part]
