"""A session in which every plugin has something stored, and a use of each command and tool on it."""

import base64
import json
import re
import shutil
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from long_sessions import DOT

from piplug.testing import Answer, Call, PiHome, Reply, Repository, Request
from piplug_kagi.simulator import KEY, Simulator
from piplug_keyboard.devices import SIMULATOR
from piplug_keyboard.simulator import Bus, Firmware

LINE = "Change `lamp.py` so that it dims at dawn, and **test** the edge hours.\n"
# Its lines differ, or watchdog would take the reply for a loop.
REPLY = "".join(f"{number}. {LINE}" for number in range(1, 15))
PAGE = "https://a.example/page"
INTERFACES = ("terminal", "RPC", "print")


@dataclass(frozen=True)
class Step:
    action: str | Call
    """A line to type, or a call for the model to make."""
    accept: bool = False
    """Take the first answer to its dialog, where it would otherwise be closed."""
    interfaces: tuple[str, ...] = INTERFACES

    @property
    def label(self) -> str:
        if isinstance(self.action, Call):
            arguments = self.action.arguments
            return f"{self.action.name} {arguments.get('action') or next(iter(arguments))}"
        return re.sub(r" [A-Z].*", " <text>", " ".join(self.action.split()[:2]))


def steps(scale: int) -> dict[str, list[Step]]:
    """By plugin. A step may need those before it in its own list, and no others."""
    text, asked = LINE * 3 * scale, INTERFACES[:2]
    chain = "; ".join(["git status --short | sort && rm -rf build"] * scale)

    def typed(command: str, *rests: str) -> list[str]:
        return [f"{command} {rest}".strip() for rest in rests]

    def with_user(*actions: str | Call) -> list[Step]:
        return [Step(it, interfaces=asked) for it in actions]

    plugins: dict[str, list[Step | Call | str]] = {
        "undo": [
            *("/local-history", "/diff", "/diff session", "/rewind"),
            *(Step(it, True, asked) for it in ("/undo", "/redo", "/undo except 0.md")),
            Call("read", path="0.md"),
            Call("edit", path="0.md", edits=[{"oldText": "New.", "newText": "Newer."}]),
            Call("write", path="0.md", content=text),
            Step("/undo forget", True, asked),
        ],
        "kit": [*typed("/piplug", "", "lean", "doctor"), *with_user("/piplug settings lean")],
        "agent-teams": [
            *("/agent-teams", Call("agent", action="inspect"), Call("work", action="list")),
            Call("work", action="create", subject="One more", description=text),
            Call("agent", action="delegate", name="ada", prompt=text),
            Call("agent", action="roles", query="review a change"),
            Call("agent", action="start", name="lin"),
            *with_user(Call("agent_event", to="lin", message=text)),
            *with_user(*typed("/agent-teams", f"tell lin {text}", "stop lin")),
            "/agent-teams model scripted/text",
        ],
        "ask-user": [
            Step(Call("ask_user", questions=[{"question": "How?", "options": ["Now", "Later"]}]), True, asked)
        ],
        "btw": [
            *typed("/btw", text, f"--more {text}", "", "--threads"),
            Step("/btw --copy", interfaces=("terminal",)),
            *typed("/btw", "--send", "--summary", "--cancel", "--clear", "--model scripted/text"),
        ],
        "continue": [
            *with_user(*typed("/queue", text, "", "edit 1", "move 2 1", "drop 2", "hold", "clear", "resume")),
            *with_user(f"/c {text}"),
            f"/continue + {text}",
        ],
        "goal": [
            *with_user(*typed("/goal", "--rounds 1 --until false Dim it", "", "resume", "pause", "clear")),
            f"/goal {text} --until true",
        ],
        "guard": [
            *typed("/guard", "", f"check {chain}", "ask", "auto", "forget"),
            Call("bash", command=chain),
        ],
        "jobs": [
            Call(
                "job", action="start", name="echo", command=f"seq {10_000 * scale}; echo up; cat", ready="up"
            ),
            *(Call("job", action="send", text=text), Call("job", action="output", pattern="99")),
            Call("job", action="list"),
            *typed("/jobs", "", "echo", "send echo dim"),
            *(Call("job", action="stop", name="echo"), "/jobs stop all"),
        ],
        "kagi": [
            *("/kagi-enable", Call("kagi_search", query="lamps", limit=4 * scale)),
            *(Call("kagi_extract", urls=[PAGE]), "/kagi-key-status", "/kagi-persist-key"),
            *(Step("/kagi-load-key", interfaces=("terminal",)), "/kagi-revoke", "/kagi-clear-key"),
        ],
        "keyboard": [*typed("/keyboard", "", "status", "off", "on")],
        "memory": [
            "/remember Lamps dim at dawn",
            *typed(
                "/memory", "", "lamp 3", "forget lamp-1", "undo", "review", "share lamp-4", "unshare lamp-4"
            ),
            *(Call("memory", action="save", text=LINE), Call("memory", action="search", query=text)),
            Call("memory", action="update", id="lamp-2", text="Lamp 2 is out"),
            *(Call("memory", action="forget", id="lamp-3"), "/init"),
            *with_user("/memory edit lamp-5", "/consolidate"),
        ],
        "notify": [*typed("/notify", "status", "test", "off", "on")],
        "presets": [*typed("/preset", "", "deep", "fast", "save mine", "none")],
        "recap": [*typed("/recap", "", "now", "off", "on", "auto", "model scripted/text")],
        "sessions": ["/sessions lamp", "/usage", Call("session_search", query="lamp dawn")],
        "skills": [
            *typed("/skills", "add ~/keeping", "list", "", "update", "off task-1", "on task-1", "pin task-1"),
            *(Call("skill", query="dim the lamp"), Call("skill", name="task-2"), "task-3"),
            Step("/skills remove keeping", True, asked),
        ],
        "statusline": [*typed("/statusline", "", "off", "on"), Call("name", title="Lamps")],
        "todo": [
            *typed("/todos", "", "add Dust", "done 1", "drop 2"),
            Call("todo", done=[3]),
            "/todos clear",
        ],
        "vision": [
            *typed("/vision", "", "status"),
            Call("vision_ask", question=text),
            *typed("/vision", "off", "on", "model default"),
        ],
        "watchdog": [*typed("/watchdog", "", "off", "on")],
        "plan-mode": [
            *typed("/plan", "", "model default", "start", "status"),
            Call("plan_write", markdown=f"# Lamps\n\n{text * 20}"),
            Step(Call("plan_ask", question="How?", options=["At once", "Slowly"]), True, asked),
            *typed("/plan", "review", "implement", text, "exit"),
        ],
        # These are last, because one shortens the session and the other leaves it.
        "lean": ["/lean", Call("recall", search="lamp"), *typed("/lean", "off", "on", "compact")],
        "worktree": [
            *typed("/worktree", "lamp --head", "exit keep", "", "list", "apply lamp"),
            Call("worktree", action="enter", name="lens"),
            Call("worktree", action="exit"),
        ],
    }
    return {name: [it if isinstance(it, Step) else Step(it) for it in own] for name, own in plugins.items()}


@dataclass
class Workload:
    """At the scale of 1: 100 turns, 10 work items, 8 to-dos, 5 threads and 5 queued prompts.

    Beside them are 5 changed files of 200, 50 memories, 100 skills and 20 past sessions.
    """

    home: PiHome
    scale: int
    calls: dict[str, list[Call]] = field(default_factory=dict)
    """What the model does, by the prompt that tells it to."""
    seconds: dict[str, float] = field(default_factory=dict)
    """From those calls to the request with their results."""
    failures: list[str] = field(default_factory=list)
    """The time that it takes to fail is no figure."""
    _called: tuple[str, float] | None = None

    def prompt_for(self, *calls: Call) -> str:
        self.calls[prompt := f"act {uuid.uuid4().hex[:8]}"] = list(calls)
        return prompt

    def has_acted(self, line: str) -> bool:
        return line not in self.calls

    def reply(self, request: Request) -> Answer:
        self.home.model.requests.clear()
        if '{"changes": []}' in request.system:
            return '{"changes": []}'
        latest = request.messages[-3:]
        if self._called and any(it.role == "tool" for it in latest):
            (prompt, began), self._called = self._called, None
            self.seconds[prompt] = request.time - began
        told = [prompt for prompt in self.calls if any(prompt in it.text for it in latest)]
        if not (request.tools and told):
            return REPLY
        seen = "".join(message.text for message in request.messages[:5])
        image = next(iter(re.findall(r'<image-analysis id="(\w+)"', seen)), "")
        self._called = told[0], time.perf_counter()
        return [
            Call(it.name, **it.arguments, image=image) if it.name == "vision_ask" else it
            for it in self.calls.pop(told[0])
        ]

    def record(self) -> None:
        home, scale = self.home, self.scale
        (memories := home.agent_dir / "memories/user").mkdir(parents=True)
        for number in range(50 * scale):
            (memories / f"lamp-{number}.md").write_text(f"Lamp {number} burns paraffin.")
        self._record_turns()
        rpc = home.rpc("--session", self._session)
        for number in range(5 * scale):
            rpc.prompt(f"/btw Question {number}?")
            rpc.wait_for(lambda event: event.get("method") == "notify")
        prompt = self.prompt_for(
            Call("todo", add=[f"Chore {number}" for number in range(8 * scale)]),
            *(Call("work", action="create", subject=f"Item {number}") for number in range(10 * scale)),
            *(Call("write", path=f"{n}.md", content=f"{LINE * 150}New.\n") for n in range(5 * scale)),
        )
        rpc.prompt(prompt, timeout=300)
        rpc.prompt("/usage")  # indexes the past sessions
        home.model.script(Reply(REPLY, hold=threading.Event()))
        rpc.prompt("Go on", wait=False)
        rpc.wait_until(lambda: home.model.requests)
        for number in range(5 * scale):
            rpc.prompt(f"/queue Chore {number}")
        rpc.abort()  # which holds the queue
        rpc.prompt("Thanks")  # print mode fails on a session that ends in an aborted reply
        rpc.close()
        for folder in self._folders:
            shutil.copytree(folder, f"{folder}.saved")

    def _record_turns(self) -> None:
        """One real turn is repeated, in this session and in the past ones."""
        rpc = self.home.rpc()
        picture = {"type": "image", "mimeType": "image/gif", "data": base64.b64encode(DOT).decode()}
        rpc.prompt("Look", images=[picture])
        rpc.prompt(REPLY)
        recorded = rpc.session_file
        rpc.close()
        header, *entries = map(json.loads, recorded.read_text(encoding="utf-8").splitlines())
        turn = [it for it in entries if it["type"] == "message"][-2:]

        def write(path: Path, turns: int) -> None:
            lines = [{**header, "id": str(uuid.uuid4())}, *entries]
            for entry in turn * turns:
                lines.append({**entry, "id": uuid.uuid4().hex[:8], "parentId": lines[-1]["id"]})
            path.write_text("".join(f"{json.dumps(it)}\n" for it in lines), encoding="utf-8")

        write(self._session, 100 * self.scale)
        for number in range(20 * self.scale):
            write(recorded.with_stem(f"past-{number}"), 10)

    def reset(self) -> Path:
        """Put everything back as it was recorded. Returns the session's file."""
        for folder in self._folders:
            shutil.rmtree(folder)
            shutil.copytree(f"{folder}.saved", folder)
        return self._session

    @property
    def _session(self) -> Path:
        return self.home.home / "work.jsonl"

    @property
    def _folders(self) -> tuple[Path, Path]:
        return self.home.home, self.home.project


@contextmanager
def workload(scale: int) -> Iterator[Workload]:
    with Simulator() as kagi, PiHome() as home:
        kagi.pages[PAGE] = LINE * 1_400 * scale
        bus = Bus(home.home / "usb")
        bus.folder.mkdir()
        bus.keyboard().plug(Firmware())
        home.env |= {"KAGI_BASE_URL": kagi.url, "KAGI_API_KEY": KEY, SIMULATOR: str(bus.folder)}
        for model in "text", "reasoning":
            home.add_model(model, contextWindow=100_000_000, reasoning=model == "reasoning")
        presets = {"fast": "text", "deep": "reasoning"}
        home.settings(
            {
                "presets": {name: {"provider": "scripted", "model": it} for name, it in presets.items()},
                "defaultProjectTrust": "always",
                "statusline": {"nameTool": True},
                "kagi": {"enabled": True},
            }
        )
        skill = "---\ndescription: Dim the lamp, in way {}.\n---\n\n" + LINE * 30
        Repository(home.home).write(
            {f"keeping/task-{n}/SKILL.md": skill.format(n) for n in range(100 * scale)}
        )
        repository = Repository(home.project)
        repository.write({f"{n}.md": LINE * 300 for n in range(5 * scale)})
        repository.write({f"src/{n // 50}/{n}.py": f"VALUE = {n}\n" * 40 for n in range(195 * scale)})
        repository.git("init")
        repository.git("add", ".")
        repository.git("-c", "user.name=piplug", "-c", "user.email=piplug@localhost", "commit", "-m", "Start")
        work = Workload(home, scale)
        home.model.default = work.reply
        work.record()
        yield work
