"""Thinking that a provider has signed, and so bound to everything before it."""

from piplug.messages import AssistantMessage, CallPart, TextPart, ThinkingPart

ReplyPart = TextPart | ThinkingPart | CallPart
_FIELD_NAMES = ("reasoning", "reasoning_content", "reasoning_text")
"""What Pi stores in place of a signature for open models, which sign nothing."""


def _extra(part: ReplyPart | AssistantMessage, name: str) -> str:
    return str((part.model_extra or {}).get(name) or "")


def _is_signed(part: ReplyPart) -> bool:
    signature = _extra(part, "thinkingSignature") if isinstance(part, ThinkingPart) else ""
    if signature.startswith("[") and '"signature"' not in signature and "encrypted" not in signature:
        return False  # a gateway's list of plain thoughts
    return bool(signature) and signature not in _FIELD_NAMES


def _is_gemini(reply: AssistantMessage) -> bool:
    return _extra(reply, "api").startswith("google") or "gemini" in reply.model.casefold()


def is_bound(reply: AssistantMessage) -> bool:
    """Whether an edit of anything before this reply makes its thinking invalid."""
    return any(map(_is_signed, reply.content)) and not _is_gemini(reply)


def call_is_signed(reply: AssistantMessage, call: CallPart) -> bool:
    """Gemini signs the call itself. Through a gateway, the signature is stored with the thinking."""
    return bool(_extra(call, "thoughtSignature")) or (
        _is_gemini(reply) and any(map(_is_signed, reply.content))
    )


def without_bound_thinking(reply: AssistantMessage) -> list[ReplyPart] | None:
    """The reply's content without it, or None if there is nothing to take out."""
    # OpenAI refuses a call's item id without the reasoning that came with it, and Pi pairs a result with its
    # call by an id that no edit can change. So that reasoning stays, and OpenAI drops it where it has to.
    if not is_bound(reply) or any("|" in call.id for call in reply.calls):
        return None
    # A text's signature is such an item id too.
    return [
        TextPart(text=part.text) if isinstance(part, TextPart) else part
        for part in reply.content
        if not _is_signed(part)
    ]
