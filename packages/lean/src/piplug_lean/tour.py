"""This feature's part in `piplug demo`."""

from piplug.testing import Answer, Call, Request, Tour
from piplug_lean.prompts import PLACEHOLDER

_BUILD = (
    'for n in $(seq 3000); do echo "polishing prism $n"; '
    "[ $n = 40 ] && echo 'error: prism 40 is cracked'; done; false"
)


def _reply(request: Request) -> Answer | None:
    last = request.messages[-1]
    if last.role == "user" and "polish the prisms" in last.text:
        return Call("bash", command=_BUILD)
    if last.role == "tool" and "polishing prism" in last.text and PLACEHOLDER.search(last.text):
        return f"Prism 40 is cracked. I got that from 3,001 lines, in {len(last.text):,} characters."
    return None


tour = Tour(
    "lean",
    {
        "polish the prisms": "a long log, of which the model gets the error",
        "/lean": "what fills the context, and what was saved",
    },
    reply=_reply,
)
