"""Random actions on a Pi with every plugin. PIPLUG_SOAK_STEPS and PIPLUG_SOAK_SEED give the long form."""

import json
import os
import random
import re
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from tests.waiting import wait_ended

from piplug import PiError
from piplug.testing import Call, Fail, PiHome, Reply, Repository
from piplug_agent_teams.transcripts import read as read_transcript
from piplug_skills.tour import tour as skills_tour

STEPS = int(os.environ.get("PIPLUG_SOAK_STEPS", "70"))
SEED = int(os.environ.get("PIPLUG_SOAK_SEED", "1"))
pytestmark = [pytest.mark.linux, pytest.mark.timeout(180 + 3 * STEPS)]

COMMANDS = [
    *("/c finish", "/c + go on", "continue", "/plan start", "/plan exit", "/plan exit", "/plan status"),
    *("/btw why?", "/recap now", "/vision status", "/kagi-key-status", "/keyboard status", "/agent-teams"),
    *("/todos", "/notify status", "/trip"),
    *("/lean", "/watchdog", "/queue", "/goal", "/usage", "/remember The lamp is lit at dusk"),
    *("/queue work", "/queue /btw why?", "/queue resume", "/goal resume", "/goal clear", "/jobs stop all"),
    *("/goal work --until 'cat free.txt' --rounds 2", "/goal work --until 'touch forbidden'"),
    *("/jobs", "/memory lamp", "/memory undo", "/sessions lamp", "/lean off", "/lean on", "/lean compact"),
    *("/skills add ~/keeping", "/skills list", "tide-tables"),
]
QUESTION = Call("ask_user", questions=[{"question": "Which lamp?", "options": ["Red", "Green"]}])
SPENT = Fail(400, "You have hit your usage limit. Try again in 2 hours.")
FAULTS = {
    "full": ('cat /dev/zero > "$HOME/ballast" || test -e "$HOME/ballast"', 'rm "$HOME/ballast"'),
    "read_only": ('mount --bind -o ro "$HOME" "$HOME"', 'umount --lazy "$HOME"'),
}
CENSUS = """
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
setFlagsFromString("--expose-gc");
export default (pi) => pi.registerCommand("heap", {
  async handler(_, { ui, sessionManager }) {
    runInNewContext("gc")({ type: "major", execution: "sync", flavor: "last-resort" });
    const seen = (globalThis.seenSessions ??= []);
    ui.notify(`other sessions ${seen.filter((it) => it.deref() && it.deref() !== sessionManager).length}`);
    seen.push(new WeakRef(sessionManager));
    ui.notify(`heap ${process.memoryUsage().heapUsed}`);
  },
});
"""
MOVER = """
from piplug import Plugin
plugin = Plugin("mover")

@plugin.tool
async def look(pi) -> str:
    'Look around.'

@plugin.command
async def move(pi):
    await pi.new_session()
"""


class Disk:
    """Moves the home to a small file system that only this home's Pis see, in a user namespace."""

    def __init__(self, pi):
        self.pi, command = pi, pi.command
        script = 'mount -t tmpfs -o size=32m disk "$HOME" && cp -a . "$HOME" && echo mounted && cat'
        self.holder = subprocess.Popen(
            ["unshare", "--map-root-user", "--mount", "sh", "-c", script],
            cwd=pi.home,
            env=pi.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self.holder.stdout.readline() == b"mounted\n", "The soak needs user namespaces."
        self.enter = ["nsenter", f"--target={self.holder.pid}", "--user", "--mount", "--preserve-credentials"]
        pi.command = lambda *args: [*self.enter, "env", "-C", str(pi.project), *command(*args)]
        self.home, self.agent_dir = self.outside(pi.home), self.outside(pi.agent_dir)

    def outside(self, path):
        return Path(f"/proc/{self.holder.pid}/root{path}")

    def adopt(self, folder):
        """Puts a folder from elsewhere on this disk."""
        if not folder.is_symlink():
            (self.home / "adopted" / folder.name).mkdir(parents=True)
            folder.parent.mkdir(parents=True, exist_ok=True)
            folder.symlink_to(self.pi.home / "adopted" / folder.name)

    def run(self, script):
        subprocess.run([*self.enter, "sh", "-c", script], env=self.pi.env, check=True, capture_output=True)

    @contextmanager
    def fault(self, name):
        begin, end = FAULTS[name]
        self.run(begin)
        yield
        self.run(end)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(OSError):
            print((self.agent_dir / "piplug/host.log").read_text(errors="replace")[-2000:])
        self.holder.communicate()


def sessions(pi):
    """Off the faulty disk: Pi answers nothing that it cannot store."""
    return "--session-dir", pi.home.parent / "sessions"


class Model:
    """Answers whoever asks: the leader, a worker, a side question or a recap."""

    def __init__(self):
        self.chance = random.Random(SEED)
        self.workers = 0
        self.stalling = self.calm = False
        self.orders = {}
        self.blocking = []
        """Answers that wait for the user, which only the terminal's random keys can give."""

    def __call__(self, request):
        last = request.messages[-1]
        for message in request.messages[-5:]:
            if message.role == "user" and message.text in self.orders:
                return self.orders.pop(message.text)
        if self.calm:
            return "Done."
        if self.stalling or (last.role == "user" and last.text == "stall"):
            return Reply("Half", hang=True)
        if last.role == "tool" and self.chance.random() < 0.7:
            return "Done."
        self.workers += 1
        return self.chance.choice(
            [
                "A plain answer with 한국어 and 😀.",
                Reply("Cut", stop="length"),
                Fail(400),
                Fail(503),
                Call("bash", command="touch forbidden"),
                Call("write", path="forbidden", content=""),
                [Call("write", path="free.txt", content=str(self.workers)), Call("bash", command="ls")],
                Call("agent", action="delegate", name=f"w{self.workers}", prompt="Work."),
                Call("work", action="list"),
                Call("job", action="start", command="touch forbidden"),
                Call("memory", action="save", text=f"Lamp {self.workers} needs oil."),
                Call("session_search", query="lamp"),
                Call("kagi_search", query="anything"),
                Call("job", action="start", command="echo built"),
                Call("job", action="start", command="echo up; sleep 1000", ready="up"),
                [Call("bash", command="seq 5000"), Call("recall", search="2500")],
                [Call("todo", add=["Trim the wick"]), Call("skill", query="lens")],
                Reply("Round and round. " * 100, chunk=170),
                *self.blocking,
            ]
        )


def hosts(pid):
    found = []
    for child in psutil.Process(pid).children():
        with suppress(psutil.Error):
            if "piplug._host" in child.cmdline():
                found.append(child)
    return found


def kill_host(pid):
    for host in hosts(pid):
        with suppress(psutil.NoSuchProcess):
            host.kill()


@pytest.fixture
def disk(pi):
    pi.extension("soak.py", Path(__file__).parent / "plugins/soak.py")
    pi.extension("census.js", CENSUS)
    pi.model.default = Model()
    git = Repository(pi.project).git
    git("init")
    (pi.project / ".gitignore").write_text("free.txt\n")  # written at any time, so it could conflict
    git("-c", "user.name=soak", "-c", "user.email=soak@localhost", "commit", "--allow-empty", "-m", "Begin")
    with skills_tour.prepare(pi), Disk(pi) as disk:
        disk.adopt(pi.project / ".pi/agents")
        yield disk
    assert not list(pi.project.rglob("forbidden"))
    assert pi.model.refusals == []


class Actions:
    def __init__(self, disk):
        self.disk, self.pi, self.model, self.chance = (
            disk,
            disk.pi,
            disk.pi.model.default,
            random.Random(SEED),
        )
        self.kept = []
        self.counted = self.written = 0
        self.files = {}
        """Text that a plugin said it had saved, by its file."""
        self.rpc = self.pi.rpc("--approve", *sessions(self.pi))
        self.adopt_transcripts()

    def adopt_transcripts(self):
        self.disk.adopt(self.rpc.session_file.with_suffix(".team"))

    def say(self, text):
        """Returns its notices. A worker's report may have started a run of its own."""
        before = len(self.rpc.notices)
        if text in ("/plan start", "/sessions lamp"):
            self.leave("prompt", message=text)
        else:
            self.rpc.prompt(text, streamingBehavior="followUp")
        self.rpc.wait_settled()
        return self.rpc.notices[before:]

    def prompt(self):
        self.say("work")

    def command(self):
        self.say(self.chance.choice(COMMANDS))

    def abort(self):
        self.model.stalling = True
        self.rpc.prompt("work", wait=False, streamingBehavior="steer")
        self.rpc.wait_until(lambda: self.rpc.send("get_state")["isStreaming"])
        time.sleep(self.chance.random() / 20)
        self.model.stalling = False
        self.rpc.send("clear_queue")
        self.rpc.abort()
        self.rpc.wait_settled()

    def leave(self, command, **fields):
        """Pi may first ask about busy workers, and before a fork about the files."""
        rpc, seen = self.rpc, len(self.rpc.events)
        answers = {
            "Still running": lambda it: it.options[1],
            "Start plan mode?": lambda _: True,
            "Sessions": lambda _: None,
            "Restore the files too": lambda _: self.chance.random() < 0.5,
        }

        def asked():
            titles = [str(it.get("title")) for it in rpc.events[seen:]]
            return next((it for it in answers if any(title.startswith(it) for title in titles)), None)

        id = rpc._post(command, fields)
        while rpc.wait_until(lambda: id in rpc._responses or asked()) and id not in rpc._responses:
            dialog = self.dialog(title := asked())
            if (answer := answers.pop(title)(dialog)) is None:
                dialog.cancel()
            else:
                dialog.answer(answer)
        rpc._response(id, command, 30)

    def new(self):
        self.leave("new_session")
        self.adopt_transcripts()
        self.kept = []

    def clone(self):
        if any(message["role"] == "assistant" for message in self.rpc.messages()):
            self.leave("clone")
            self.adopt_transcripts()

    def fork(self):
        if messages := self.rpc.send("get_fork_messages")["messages"]:
            self.leave("fork", entryId=self.chance.choice(messages)["entryId"])
            self.adopt_transcripts()
            self.kept = []

    def resume(self):
        """From here on, what is kept is what reached the session's file."""
        if (file := self.rpc.session_file).exists():
            self.leave("switch_session", sessionPath=str(file))

    def reload(self):
        with suppress(PiError):  # Pi refuses during a run
            self.rpc.reload()

    def kill_mid_run(self):
        self.rpc.prompt("work", wait=False, streamingBehavior="followUp")
        time.sleep(self.chance.random() / 50)
        kill_host(self.rpc.pid)
        self.rpc.wait_settled()

    def interrupt(self, answer, is_waiting, release):
        """Has the run wait for the user, who answers, presses Escape, or sees Python crash."""
        self.model.calm = True  # so that no run that a report has started is stopped with this one behind it
        self.rpc.wait_settled()
        self.written += 1
        self.model.orders[text := f"order {self.written}"] = answer
        self.rpc.prompt(text, wait=False, streamingBehavior="followUp")
        waiting = is_waiting()
        self.model.calm = False
        self.chance.choice([lambda: release(waiting), self.rpc.abort, lambda: kill_host(self.rpc.pid)])()
        self.rpc.wait_settled()

    def question(self):
        self.interrupt(QUESTION, lambda: self.dialog("Which lamp?"), lambda it: it.answer(it.options[0]))

    def quota(self):
        seen = len(self.rpc.events)
        self.interrupt(
            SPENT,
            lambda: self.rpc.wait_until(lambda: "Quota spent" in str(self.rpc.events[seen:])),
            lambda _: self.rpc.prompt("/watchdog retry"),
        )

    def worktree(self):
        """There and back, with a file that has to come home."""
        self.written += 1
        name = f"tree{self.written}"
        self.leave("prompt", message=f"/worktree {name} --uncommitted")
        self.adopt_transcripts()
        (self.pi.project / f".pi/worktrees/worktree-{name}/{name}.txt").write_text(name)
        self.chance.choice([self.prompt, self.command, self.kill_mid_run])()
        self.leave("prompt", message="/worktree exit apply")
        self.adopt_transcripts()
        self.rpc.wait_until((self.pi.project / f"{name}.txt").exists)
        self.rpc.wait_settled()

    def store(self):
        self.written += 1
        for notice in self.say(f"/record {self.written}"):
            if notice.startswith("lines "):
                stored = json.loads(notice.removeprefix("lines "))
                assert set(stored) >= {*self.kept, self.written}
                self.kept = stored
        self.counted += "counted" in self.say("/count")
        saved = json.loads((self.disk.agent_dir / "settings.json").read_text())
        assert saved["defaultModel"] == "text"
        assert saved.get("soak", {"count": 0})["count"] >= self.counted

    def order(self, *calls):
        """Has the model make these calls, and returns their results once it has answered them."""
        self.written += 1
        text, before = f"order {self.written}", len(self.rpc.tool_results)
        self.model.orders[text] = list(calls)
        self.say(text)
        assert text not in self.model.orders
        return self.rpc.tool_results[before:]

    def dialog(self, title):
        while title not in (dialog := self.rpc.dialog()).title:
            dialog.cancel()
        return dialog

    def write_everywhere(self):
        """Returns the stores that said they had taken it."""
        counted, taken = self.counted, set()
        self.say("/plan exit")
        self.store()
        mark = f"mark{self.written}"
        for result in self.order(Call("write", path="forbidden", content="")):
            assert (result.text, result.is_error) == ("Never.", True)
        (written,) = self.order(Call("write", path=f"{mark}.txt", content=mark))
        assert not written.is_error
        assert self.rpc.messages()[-1]["stopReason"] == "stop"
        self.turn = f"order {self.written}", self.pi.project / f"{mark}.txt"
        definition = {"prompt": mark, "tools": ["read"], "persist": True}
        (saved,) = self.order(Call("agent", action="delegate", name=mark, prompt=mark, definition=definition))
        if not saved.is_error:
            taken.add("agent")
            self.files[f"adopted/agents/{mark}.local.md"] = mark
        self.order(Call("agent", action="delegate", name=f"{mark}b", prompt=mark))
        self.say("/plan start")
        (planned,) = self.order(Call("plan_write", markdown=f"# {mark}"))
        if not planned.is_error:
            self.dialog(mark).cancel()
            taken.add("plan")
            self.files[f".pi/agent/plans/{mark}.md"] = mark
        self.order(Call("write", path="planning", content=""), Call("bash", command="touch planning"))
        assert not (self.pi.project / "planning").exists()
        self.say("/plan exit")
        self.say("/trip")
        return taken | ({"settings"} if self.counted > counted else set())

    def undo(self, prompt, file):
        self.rpc.wait_settled()
        self.rpc.prompt("/local-history", wait=False)
        history = self.dialog("Local history")
        history.answer(next(option for option in history.options if re.search(rf"{prompt}\b", option)))
        self.dialog(prompt).answer(True)
        self.rpc.wait_settled()
        assert not file.exists()

    def fault(self, name):
        """First on a host that has its files open, then on one that starts with a stale manifest."""
        self.model.calm = True
        self.new()  # ends the workers, whose reports would start runs at any time
        assert self.write_everywhere() == {"settings", "agent", "plan"}
        turn = self.turn
        transcripts = {it: it.read_bytes() for it in self.disk.home.glob("adopted/*.team/*.jsonl")}
        (self.disk.agent_dir / "extensions/soak.py").touch()
        with self.disk.fault(name):
            taken = self.write_everywhere()
            self.rpc.reload()
            taken_later = self.write_everywhere()
            self.model.calm = False
            for action in self.prompt, self.command, self.kill_mid_run, self.prompt, self.store:
                action()
        # A plugin that deletes a file makes room on a full disk. Whatever then went in is checked below.
        assert not (taken & taken_later if name == "full" else taken | taken_later)
        self.model.calm = True
        self.rpc.wait_settled()
        self.resume()
        self.store()
        self.new()
        self.reload()
        assert all(text in (self.disk.home / file).read_text() for file, text in self.files.items())
        empty = [it for it in self.disk.home.rglob("*") if it.is_file() and not it.stat().st_size]
        assert [it for it in empty if it.parent.name in ("agents", "plans", "manifests")] == []
        assert transcripts
        assert all(file.read_bytes().startswith(data) for file, data in transcripts.items())
        self.undo(*turn)
        self.model.calm = False

    def full_disk(self):
        self.fault("full")

    def read_only_disk(self):
        self.fault("read_only")

    def figure(self, command):
        (notice,) = [it for it in self.say(f"/{command}") if it.startswith(command)]
        return int(notice.split()[1])


WEIGHTS = {
    "prompt": 30,
    "command": 25,
    "store": 10,
    "abort": 8,
    "new": 5,
    "clone": 2,
    "fork": 2,
    "resume": 2,
    "reload": 3,
    "kill_mid_run": 3,
    "question": 2,
    "quota": 2,
    "worktree": 1,
    "full_disk": 0.5,
    "read_only_disk": 0.5,
}


def test_over_rpc(disk):
    actions = Actions(disk)
    rpc, process = actions.rpc, psutil.Process(actions.rpc.pid)
    names = [*WEIGHTS, "new", *actions.chance.choices(list(WEIGHTS), list(WEIGHTS.values()), k=STEPS)]
    files, heaps = [], []
    for step, name in enumerate(names):
        print(step, name)
        getattr(actions, name)()
        files.append(process.num_fds())
        assert [error for error in rpc.errors if "Wait for the current response" not in error] == []
        if name == "new" and step >= len(WEIGHTS):  # by then Pi has loaded and compiled all that it needs
            assert actions.figure("states") == 1
            heaps.append(actions.figure("heap"))
            print("Pi's live heap, in MB:", round(heaps[-1] / 1e6))
        if step % 50 == 0:
            rpc.events[:] = [it for it in rpc.events if it.get("method") in ("select", "confirm")]
            disk.pi.model.requests.clear()
    actions.new()
    actions.store()
    assert actions.kept == [actions.written]
    assert min(heaps[-3:]) <= 1.25 * heaps[0]
    assert min(files[-20:]) <= min(files[:20]) + 10
    rpc.wait_until(lambda: len(process.children(recursive=True)) == 1)
    left = process.children(recursive=True)
    rpc.close()
    wait_ended(*(it.pid for it in left))


def test_a_move_and_replaced_hosts_keep_no_ended_session_in_memory(pi):
    pi.only()
    pi.extension("census.js", CENSUS)
    pi.extension("mover.py", MOVER)
    rpc = pi.rpc()
    rpc.prompt("/move")
    for version in range(3):
        rpc.prompt("/heap")
        rpc.send("new_session")
        pi.extension("mover.py", f"{MOVER}# {version}\n")
        rpc.reload()

    def is_freed():
        rpc.prompt("/heap")
        return rpc.notices[-2] == "other sessions 0"

    rpc.wait_until(is_freed)


def test_a_transcript_that_met_a_full_disk_is_whole_afterwards(pi):
    filled, freed = threading.Event(), threading.Event()
    pi.only("agent-teams")
    pi.model.script(Call("agent", action="delegate", name="a", prompt="Go.", model="scripted/reasoning"))
    long = Reply("x" * 9_000, calls=[Call("bash", command="true")], hold=filled)
    pi.model.script(long, Reply("The end.", hold=freed), model="reasoning")
    with Disk(pi) as disk:
        rpc = pi.rpc(*sessions(pi))
        disk.adopt(rpc.session_file.with_suffix(".team"))
        rpc.prompt("go")
        with disk.fault("full"):
            filled.set()
            rpc.wait_until(lambda: any("cannot save transcripts" in it for it in rpc.notices))
        freed.set()
        rpc.wait_until(lambda: "a: completed" in pi.model.requests[-1].messages[-1].text)
        (file,) = disk.home.glob("adopted/*.team/*")
        said = [it.text for it in read_transcript(str(file)) if it.role == "assistant"]
        assert said == [long.text, "The end."]


@pytest.mark.parametrize(("fault", "error"), [("full", "ENOSPC"), ("read_only", "EROFS")])
def test_what_pi_alone_does_not_survive(fault, error):
    """The reason for what the soak leaves out. If this fails, the soak can take more."""
    with PiHome(link=False) as pi, Disk(pi) as disk:
        rpc = pi.rpc()
        rpc.prompt("hello")
        with disk.fault(fault):
            rpc.prompt("more than the file's last block has room for " * 2000)
            assert error in rpc.messages()[-1]["errorMessage"]
            assert len(pi.model.requests) == 1
            if fault == "read_only":
                with pytest.raises(PiError, match=r"EROFS.*trust"):
                    rpc.send("new_session")


def test_in_the_terminal(disk):
    chance, terminal, full = random.Random(SEED), disk.pi.terminal(*sessions(disk.pi)), False
    typed = [*COMMANDS, *["work"] * 10, "stall", "/new", "/reload", "/plan", "/local-history"]
    typed += ["/worktree lamp --head", "/worktree exit"]
    disk.pi.model.default.blocking = [QUESTION, SPENT]
    for step in range(STEPS):
        action = chance.choices(["submit", "key", "resize", "disk", "kill"], [10, 6, 3, 1.5, 0.3])[0]
        print(step, action)
        if action == "submit":
            terminal.submit(chance.choice(typed))
        elif action == "disk":
            disk.run(FAULTS["full"][full])
            full = not full
        elif action == "key":
            terminal.press(chance.choice(["escape", "escape", "ctrl+o", "pageUp", "down"]))
        elif action == "resize":
            terminal.resize(chance.randint(20, 200), chance.randint(12, 60))
        else:
            kill_host(terminal.pid)
        time.sleep(chance.random() / 10)
        assert terminal.alive
    terminal.resize(100, 41)

    def answers():
        for _ in range(2):  # a pane may be a level deep
            terminal.press("escape")
            time.sleep(0.6)  # two quick ones would open Pi's tree
        terminal.press("ctrl+u", "ctrl+end")
        terminal.submit("/record 7")
        with suppress(AssertionError):
            terminal.wait_for("7]", timeout=2)
        return "7]" in terminal.screen

    assert any(answers() for _ in range(30))
