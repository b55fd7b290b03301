"""A session in which every plugin has something stored, and a use of each command and tool on it."""

import base64
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from long_sessions import DOT

from piplug.testing import Answer, Call, PiHome, Repository, Request
from piplug_kagi.simulator import KEY, Simulator
from piplug_keyboard.devices import SIMULATOR
from piplug_keyboard.simulator import Bus, Firmware

LINE = "Change `lamp.py` so that it dims at dawn, and **test** the edge hours.\n"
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
            return f"{self.action.name} {self.action.arguments.get('action', '')}".strip()
        return " ".join(self.action.split()[:2]).replace(" Change", " <text>")


def steps(scale: int) -> list[Step]:
    text, asked = LINE * 3 * scale, INTERFACES[:2]
    chain = "; ".join(["git status --short | sort && rm -rf build"] * scale)
    typed: list[Step | Call | str] = [
        *("/agent-teams", Call("agent", action="inspect"), Call("work", action="list")),
        Call("work", action="create", subject="One more", description=text),
        Call("agent", action="delegate", name="ada", prompt=text),
        Call("agent", action="roles", query="review a change"),
        Call("agent", action="start", name="lin"),
        Step(Call("agent_event", to="lin", message=text), interfaces=asked),
        Step(f"/agent-teams tell lin {text}", interfaces=asked),
        Step("/agent-teams stop lin", interfaces=asked),
        *(
            "/agent-teams model scripted/text",
            f"/btw {text}",
            f"/btw --more {text}",
            "/btw",
            "/btw --threads",
        ),
        Step("/btw --copy", interfaces=("terminal",)),
        *("/btw --send", "/btw --summary", "/btw --cancel", "/btw --clear", "/btw --model scripted/text"),
        Step(f"/c {text}", interfaces=asked),
        *(f"/continue + {text}", "/guard", f"/guard check {chain}", "/guard ask", "/guard auto"),
        Call("job", action="start", name="echo", command=f"seq {10_000 * scale}; echo up; cat", ready="up"),
        Step(Call("job", action="send", text=text), interfaces=asked),
        Step(Call("job", action="output", pattern="99"), interfaces=asked),
        *(Call("job", action="list"), "/jobs", Step("/jobs echo", interfaces=asked), "/jobs stop all"),
        *(Call("bash", command=chain), "/kagi-enable", Call("kagi_search", query="lamps", limit=4 * scale)),
        *(Call("kagi_extract", urls=[PAGE]), "/kagi-key-status", "/kagi-persist-key"),
        Step("/kagi-load-key", interfaces=("terminal",)),
        *(
            "/kagi-revoke",
            "/kagi-clear-key",
            "/keyboard",
            "/keyboard status",
            "/keyboard off",
            "/keyboard on",
        ),
        *("/notify status", "/notify test", "/notify off", "/notify on", "/preset", "/preset deep"),
        *("/preset fast", "/recap", "/recap now", "/recap off", "/recap on", "/recap auto", "/statusline"),
        *("/statusline off", "/statusline on", Call("name", title="Lamps"), "/todos", "/todos add Dust"),
        *("/todos done 1", "/todos drop 2", Call("todo", done=[3]), "/todos clear", "/local-history"),
        *(
            "/remember Lamps dim at dawn",
            "/memory",
            "/memory lamp 3",
            "/memory forget lamp-1",
            "/memory undo",
        ),
        *(Call("memory", action="save", text=LINE), Call("memory", action="search", query=text)),
        *(Call("memory", action="update", id="lamp-2", text="Lamp 2 is out"), "/memory review", "/init"),
        *(Call("memory", action="forget", id="lamp-3"), Step("/consolidate", interfaces=asked)),
        *("/diff", "/diff session", "/rewind"),
        *(Step("/undo", accept=True), Step("/redo", accept=True), Call("write", path="0.md", content=text)),
        *("/vision", "/vision status", Call("vision_ask", question=text), "/vision off", "/vision on"),
        *("/sessions lamp", "/usage", Call("session_search", query="lamp dawn")),
        Step(Call("ask_user", questions=[{"question": "How?", "options": ["Now", "Later"]}]), True, asked),
        *("/plan", "/plan start", "/plan status", Call("plan_write", markdown=f"# Lamps\n\n{text * 20}")),
        Step(Call("plan_ask", question="How?", options=["At once", "Slowly"]), True, asked),
        *("/plan review", "/plan implement", f"/plan {text}", "/plan exit"),
        *("/lean", Call("recall", search="lamp"), "/lean off", "/lean on"),
        *("/skills add ~/keeping", "/skills list", "/skills", "/skills update", "/skills off task-1"),
        *(Call("skill", query="dim the lamp"), Call("skill", name="task-2"), "task-3"),
        Step("/skills remove keeping", accept=True),
        # Last, because each move starts a new session.
        *("/worktree lamp --head", Step("/worktree exit keep", interfaces=asked), "/worktree list"),
        *("/worktree apply lamp", Call("worktree", action="enter", name="lens")),
    ]
    return [it if isinstance(it, Step) else Step(it) for it in typed]


@dataclass
class Workload:
    """At the scale of 1: 100 turns, 10 work items, 8 to-dos, 5 threads and files."""

    home: PiHome
    scale: int
    calls: list[Call] = field(default_factory=list)
    """What the model does when it is next told to `act`."""

    def reply(self, request: Request) -> Answer:
        if '{"changes": []}' in request.system:
            return '{"changes": []}'
        if not (request.tools and request.messages[-1].role == "user" and self.calls):
            return LINE * 14
        calls, self.calls = self.calls, []
        seen = "".join(message.text for message in request.messages[:5])
        (image,) = re.findall(r'<image-analysis id="(\w+)"', seen)[:1]
        return [Call(it.name, **it.arguments, image=image) if it.name == "vision_ask" else it for it in calls]

    def record(self) -> None:
        home, scale = self.home, self.scale
        rpc = home.rpc("--session", home.home / "work.jsonl")
        picture = {"type": "image", "mimeType": "image/gif", "data": base64.b64encode(DOT).decode()}
        rpc.prompt("/recap off")
        (memories := home.agent_dir / "memories/user").mkdir(parents=True)
        for number in range(50 * scale):
            (memories / f"lamp-{number}.md").write_text(f"Lamp {number} burns paraffin.")
        rpc.prompt("Look", images=[picture])
        for _ in range(100 * scale):
            rpc.prompt(LINE * 14)
            home.model.requests.clear()
            rpc.events.clear()
        for number in range(5 * scale):
            rpc.prompt(f"/btw Question {number}?")
            rpc.wait_for(lambda event: event.get("method") == "notify")
        for number in range(5 * scale):
            (home.project / f"{number}.md").write_text(LINE * 300)
        self.calls = [
            Call("todo", add=[f"Chore {number}" for number in range(8 * scale)]),
            *(Call("work", action="create", subject=f"Item {number}") for number in range(10 * scale)),
            *(Call("write", path=f"{n}.md", content=f"{LINE * 150}New.\n") for n in range(5 * scale)),
        ]
        rpc.prompt("act", timeout=300)
        rpc.prompt("/recap on")
        rpc.close()
        for folder in self._folders:
            shutil.copytree(folder, f"{folder}.saved")

    def reset(self) -> Path:
        """Put everything back as it was recorded. Returns the session's file."""
        for folder in self._folders:
            shutil.rmtree(folder)
            shutil.copytree(f"{folder}.saved", folder)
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
                "statusline": {"nameTool": True},
                "kagi": {"enabled": True},
            }
        )
        skill = "---\ndescription: Dim the lamp, in way {}.\n---\n\n" + LINE * 30
        Repository(home.home).write(
            {f"keeping/task-{n}/SKILL.md": skill.format(n) for n in range(100 * scale)}
        )
        git = Repository(home.project).git
        git("init")
        git(
            "-c",
            "user.name=piplug",
            "-c",
            "user.email=piplug@localhost",
            "commit",
            "--allow-empty",
            "-m",
            "Start",
        )
        work = Workload(home, scale)
        home.model.default = work.reply
        work.record()
        yield work
