"""A scripted leader and scripted workers, for the tests of agent-teams."""

import re
import subprocess
import threading
from collections import defaultdict, deque

import pytest
from tests.waiting import eventually

from piplug.testing import Call


def text_of(request):
    return "\n".join(message.text for message in request.messages)


def delegate(name, prompt="the task", **more):
    return Call("agent", action="delegate", name=name, prompt=prompt, **more)


def start(name, **more):
    return Call("agent", action="start", name=name, **more)


def agent(action, name=None):
    return Call("agent", action=action, **({"name": name} if name else {}))


def advised(text):
    """The first call that the text names."""
    tool, arguments = re.search(r'\b(agent_event|agent|work)\((\w+=".*?")\)', text).groups()
    return Call(tool, **dict(re.findall(r'(\w+)="(.*?)"', arguments)))


def work(action, **more):
    return Call("work", action=action, **more)


def assign(id, name):
    return work("assign", id=id, target={"session": name})


def mail(to, message, **more):
    return Call("agent_event", to=to, message=message, **more)


class Cast:
    """A script for each speaker: a worker by its name, "review" or "leader"."""

    def __init__(self, pi):
        self.scripts, self.requests = defaultdict(deque), defaultdict(list)
        self.go = threading.Event()
        pi.model.default = self.answer

    def answer(self, request):
        said = "\n".join(it.text for it in request.messages if it.role == "user")
        names = re.findall(r"^You are ([\w-]+)\.", said, re.MULTILINE)
        who = "review" if said.startswith("Review this") else names[-1] if names else "leader"
        reply = self.scripts[who].popleft() if self.scripts[who] else "OK."
        self.requests[who].append(request)  # last, so that a request that a test can see has its reply
        return reply(request) if callable(reply) else reply

    def will(self, who, *replies):
        self.scripts[who].extend(replies)

    def does(self, rpc, *calls, saying="go"):
        """Has the leader make these calls in turn, and returns the last result."""
        rpc.wait_settled()
        self.will("leader", *calls)
        rpc.prompt(saying, streamingBehavior="followUp")
        rpc.wait_settled()
        return rpc.tool_results[-1].text if calls else None

    def has_begun(self, *names):
        """Until each has taken its first reply. A call that starts a worker returns before that."""
        eventually(lambda: all(self.requests[it] for it in names))

    def hears(self, text, who="leader"):
        """The message in which it came."""

        def find():
            messages = [it for request in self.requests[who][-1:] for it in request.messages]
            return next((it.text for it in messages if it.role != "assistant" and text in it.text), None)

        try:
            return eventually(find)
        except AssertionError:
            pytest.fail(f"{who} did not hear {text!r}: {[text_of(it) for it in self.requests[who][-1:]]}")


def git(pi, *arguments):
    ran = subprocess.run(["git", *arguments], cwd=pi.project, env=pi.env, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


def stored(session_file, text):
    return eventually(lambda: text in session_file.read_text())


def work_id(text):
    return re.search(r"work:[0-9a-f-]{36}", text)[0]
