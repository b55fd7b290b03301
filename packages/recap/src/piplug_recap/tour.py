"""This feature's part in `piplug demo`."""

from piplug.testing import Answer, Reply, Request, Tour
from piplug_recap.prompts import instructions


def _reply(request: Request) -> Answer | None:
    if request.system != instructions("auto"):
        return None
    goal = request.messages[-1].text.splitlines()[1].removeprefix("- ")[:60]
    return Reply(f'You began with "{goal}". This recap is scripted; next, try a real model.', delay=0.5)


tour = Tour(
    "recap",
    {"/recap now": "after any prompt, sums up the session", "/recap auto": "does so after every run"},
    reply=_reply,
)
