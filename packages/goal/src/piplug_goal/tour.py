"""This feature's part in `piplug demo`."""

from piplug.testing import Answer, Call, Request, Tour


def _reply(request: Request) -> Answer | None:
    last = request.messages[-1]
    if last.role == "user" and last.text.startswith("light the lamp"):
        return "Done, I am sure."
    if last.role == "user" and last.text.startswith("[goal]") and "lamp.txt" in last.text:
        return Call("write", path="lamp.txt", content="lit\n")
    if last.role == "tool" and "lamp.txt" in last.text:
        return "Now it is really done."
    return None


tour = Tour(
    "goal",
    {'/goal light the lamp --until "grep lit lamp.txt"': "the command decides, and not the model"},
    reply=_reply,
)
