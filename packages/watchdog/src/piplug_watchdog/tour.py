"""This feature's part in `piplug demo`."""

from piplug.testing import Answer, Call, Fail, Reply, Request, Tour

_STUCK, _RAMBLING, _SPENT = "get stuck", "ramble", "use up the quota"


def _reply(request: Request) -> Answer | None:
    said = [it.text for it in request.messages if it.role == "user"]
    if not said:
        return None
    corrected = len(said) > 1 and said[-1].startswith("[watchdog]")
    if said[-1 - corrected] == _STUCK:
        return Call("bash", command="cat missing.txt")
    if said[-1 - corrected] == _RAMBLING:
        return "Sorry. In short: yes." if corrected else Reply("Let me think. " * 400, chunk=14, delay=0.03)
    if said[-1] == _SPENT:
        return Fail(400, "You have hit your usage limit. Try again in ~42 min.")
    return None


tour = Tour(
    "watchdog",
    {
        _STUCK: "the same failing call: one correction, then a stop",
        _RAMBLING: "a reply that repeats is cut short",
        _SPENT: "a countdown; Escape ends it",
    },
    reply=_reply,
)
