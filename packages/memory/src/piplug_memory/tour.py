"""This feature's part in `piplug demo`."""

import json

from piplug.testing import Answer, Request, Tour

_CORRECTION = "no, we always polish the lens with silk"


def _reply(request: Request) -> Answer | None:
    last = request.messages[-1].text
    if last.startswith("[Memory review"):
        lesson = {"text": "Always polish the lens with silk.", "quote": _CORRECTION}
        return json.dumps({"changes": [lesson] * (_CORRECTION in last)})
    if last == _CORRECTION:
        return "Silk it is."
    if any(it.text == "where is the spare wick?" for it in request.messages[-2:]):
        known = "blue tin" in request.system + "".join(it.text for it in request.messages)
        return "In the blue tin, as you told me." if known else "I do not know. Tell me with /remember."
    return None


tour = Tour(
    "memory",
    {
        "/remember The spare wick is in the blue tin": "saves a memory, with no model call",
        "where is the spare wick?": "the memory comes with the prompt",
        _CORRECTION: "a correction is learned; /memory undo takes it back",
    },
    reply=_reply,
)
