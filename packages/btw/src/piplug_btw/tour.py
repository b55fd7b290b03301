"""This feature's part in `piplug demo`."""

from piplug.testing import Answer, Call, Reply, Request, Tour
from piplug_btw import prompts

_ANSWER = """\
I have all **{count} messages** of the main conversation, and it will never see this one.

- I looked around with `ls`, and could not have written anything.
- Type a follow-up below, or press Escape."""


def _reply(request: Request) -> Answer | None:
    if request.system == prompts.SUMMARISE:
        return "A scripted summary of the side thread."
    users = [(index, it.text) for index, it in enumerate(request.messages) if it.role == "user"]
    count, asked = users[-1]
    if "from a side conversation" in asked and not asked.startswith(prompts.SIDE):
        return "Now I, the main agent, know it too."
    if asked.startswith(prompts.FORK):
        return f"I am a full fork, with the {count} messages of the original."
    # A follow-up to the same fork comes with no preamble.
    count = next((index for index, text in users if text.startswith(prompts.SIDE)), -1)
    if count < 0:
        return None
    if request.messages[-1].role == "user":
        return Call("bash", command="ls")
    return Reply(_ANSWER.format(count=count), chunk=4, delay=0.02)


tour = Tour(
    "btw",
    {
        "/btw what do you know?": "a side answer in an overlay, also while the agent works",
        "/btw": "reopens it; Ctrl+S there hands the answer to the main agent",
    },
    reply=_reply,
)
