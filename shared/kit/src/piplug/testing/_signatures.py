"""Signatures that bind a reply's thinking to the conversation before it, as newer models' do."""

import base64
import hashlib
import json
from collections.abc import Iterator, Sequence

from piplug.testing._replies import Call
from piplug.testing._requests import Message


def _said(calls: Sequence[Call]) -> list[object]:
    return [[call.name, call.arguments] for call in calls]


def prefixes(messages: Sequence[Message]) -> Iterator[str]:
    """The signature of a reply in each message's place, and then of one that follows them all."""
    digest = hashlib.sha256()
    for message in messages:
        yield base64.b64encode(digest.digest()).decode()
        digest.update(json.dumps([message.role, message.text, _said(message.calls)], sort_keys=True).encode())
        digest.update(b"".join(message.images))
    yield base64.b64encode(digest.digest()).decode()


def unbound(messages: Sequence[Message]) -> list[int]:
    """The replies whose thinking followed another conversation than the one now before them."""
    if not any(message.signature for message in messages):
        return []
    pairs = enumerate(zip(messages, prefixes(messages), strict=False))
    return [index for index, (message, due) in pairs if message.signature not in ("", due)]


def of_calls(calls: Sequence[Call]) -> str:
    return base64.b64encode(
        hashlib.sha256(json.dumps(_said(calls), sort_keys=True).encode()).digest()
    ).decode()
