"""This feature's part in `piplug demo`."""

import base64
import re
from collections.abc import Iterator
from contextlib import contextmanager

from piplug.testing import Answer, Call, PiHome, Reply, Request, Tour
from piplug_vision.prompts import ANSWER, DESCRIBE

_RED_DOT = "R0lGODlhAQABAIAAAP8AAAAAACwAAAAAAQABAAACAkQBADs="


@contextmanager
def _prepare(home: PiHome) -> Iterator[None]:
    (home.project / "lamp.gif").write_bytes(base64.b64decode(_RED_DOT))
    yield


def _reply(request: Request) -> Answer | None:
    if request.system == DESCRIBE:
        return Reply("A single red dot. (This description is scripted.)", chunk=8, delay=0.2)
    if request.system == ANSWER:
        return "It is one pixel wide. (This answer is scripted.)"
    last = request.messages[-1]
    ids = re.findall(r'<image-analysis id="(\w+)"', "".join(message.text for message in request.messages))
    if last.role != "user" or not ids:
        return None
    if "<image-analysis" in last.text:
        return f"I cannot see images, but I was told: {last.text.splitlines()[-2]}"
    return Call("vision_ask", image=ids[-1], question="How wide is it?") if "wide" in last.text else None


tour = Tour(
    "vision",
    {
        "what is in lamp.gif?": "a vision model describes it for the text-only one",
        "how wide is it?": "the model asks a follow-up",
        "/vision": "the menu",
    },
    _prepare,
    _reply,
)
