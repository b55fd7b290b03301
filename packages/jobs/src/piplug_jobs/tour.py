"""This feature's part in `piplug demo`."""

from piplug.testing import Answer, Call, Request, Tour

_SERVER = "echo 'Listening on port 4000'; while sleep 2; do echo \"GET /lamps 200 $(date +%T)\"; done"
_BUILD = "for n in 1 2 3 4; do printf '\\r%s/4' $n; sleep 1; done; echo; echo 'error: no wick'; exit 1"


def _reply(request: Request) -> Answer | None:
    last = request.messages[-1]
    if last.role == "user" and "serve and build" in last.text:
        return [
            Call("job", action="start", name="server", command=_SERVER, ready=r"port (?P<port>\d+)"),
            Call("job", action="start", name="build", command=_BUILD),
        ]
    if last.role == "tool" and last.text.startswith("build: running"):
        return "The server is up. I end my turn, and the build's end will wake me."
    if last.role == "user" and last.text.startswith("Job build: exited"):
        return "The build failed, because there is no wick. The server still runs."
    return None


tour = Tour(
    "jobs",
    {
        "serve and build": "a server, and a build whose end wakes the model",
        "/jobs": "lists them; Enter follows a log",
    },
    reply=_reply,
)
