"""Background jobs in a real Pi."""

import json
import os
import shlex
import signal
import stat
import sys
import time
from pathlib import Path

import pytest
from pytest_bdd import given, parsers, scenarios, then, when
from tests.waiting import descendant, has_ended, wait_run_ended

from piplug.testing import Call, Reply

pytestmark = pytest.mark.posix
scenarios("jobs.feature")

PYTHON = shlex.quote(sys.executable)
# It forks twice, leaves its session, clears its environment and ignores the gentle signal.
DAEMON = f"""{PYTHON} -c "
import os, signal
os.fork() and os._exit(0)
os.setsid()
os.fork() and os._exit(0)
signal.signal(signal.SIGTERM, signal.SIG_IGN)
open(os.environ['HOME'] + '/pids', 'a').write(f'{{os.getpid()}} ')
print('detached', flush=True)
os.execve('/bin/sleep', ['sleep', '600'], {{}} if {sys.platform == "linux"} else os.environ)
"; echo $$ >>~/pids; sleep 600"""
UNTIL_LET_GO = "until [ -e ~/go ]; do sleep 0.02; done"
BUILD = f"seq 3000; echo 'error: no wick'; seq 5000 | tr 0-9 a-j; {UNTIL_LET_GO}; exit 2"


def job(action, **arguments):
    return Call("job", action=action, **arguments)


def until(condition):
    deadline = time.monotonic() + 30
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def run(pi, rpc, *calls):
    pi.model.script(*calls, "Done.")
    rpc.prompt("go")
    return rpc.tool_results[-1].text


def alive(pi):
    pids = list(map(int, (pi.home / "pids").read_text().split()))
    assert pids
    return [it for it in pids if not has_ended(it)]


def told(pi):
    return "\n".join(it.text for it in pi.model.requests[-1].messages if it.role != "assistant")


def refuse(pi, rpc, call):
    pi.model.script(call, "Done.")
    rpc.prompt("go", wait=False)
    rpc.dialog().cancel()
    rpc.wait_settled()
    assert rpc.tool_results[-1].is_error


@pytest.fixture(autouse=True)
def model_always_answers(pi):
    pi.model.default = "Noted."


# Starting and waking


@when(parsers.re('the model starts "(?P<name>[^"]+)" as "(?P<command>.+)", until "(?P<ready>.+)"'))
def start_until(pi, rpc, name, command, ready):
    run(pi, rpc, job("start", name=name, command=command, ready=ready))


@when(parsers.re('the model starts "(?P<name>[^"]+)" as "(?P<command>.+)", watching "(?P<watch>.+)"'))
def start_watching(pi, rpc, name, command, watch):
    run(pi, rpc, job("start", name=name, command=command, watch=watch))


@when('the model starts "build" as a long build that will fail')
def start_build(pi, rpc):
    assert run(pi, rpc, job("start", name="build", command=BUILD)) == "build: running"


@when("the build may end")
def let_go(pi):
    (pi.home / "go").touch()


@then(parsers.parse('the row above the editor shows "{first}" and "{second}"'))
def row_shows(rpc, first, second):
    rpc.wait_until(lambda: first in (row := str(rpc.widgets)) and second in row)


@then(parsers.parse('the model is woken with "{first}" and "{second}"'))
def woken(pi, rpc, first, second):
    until(lambda: first in told(pi))
    rpc.wait_settled()
    assert second in told(pi)
    assert told(pi).count(first) == 1
    assert max(len(it.text) for it in pi.model.requests[-1].messages) < 4_300


@when("the model starts a job and waits for it")
def start_and_wait(pi, rpc):
    run(pi, rpc, job("start", command="echo all built"), job("wait"))


@then(parsers.parse('the model was told "{text}" once'))
def told_once(pi, text):
    assert told(pi).count(text) == 1


@given("the model is waiting for a job")
def waiting(pi, rpc):
    pi.model.script([job("start", command="echo $$ >~/pids; sleep 600"), job("wait")])
    rpc.prompt("go", wait=False)
    rpc.wait_for(lambda event: event.get("args") == {"action": "wait"})
    until(lambda: (pi.home / "pids").exists() and (pi.home / "pids").read_text())


@when("I press Escape")
def escape(rpc):
    rpc.abort()


@when("I write to the model again")
def write_again(pi, rpc):
    rpc.prompt("and another thing", wait=False, streamingBehavior="steer")
    rpc.wait_settled()
    assert "The user has written" in told(pi)


@then("the job still runs")
def still_runs(pi, rpc):
    assert ": running for" in run(pi, rpc, job("list"))
    assert alive(pi)


@when("print mode starts a server and a build")
def print_mode_build(pi, scene):
    server = job("start", command="echo $$ >~/pids; echo up; sleep 600", ready="up")

    def end_turn(request):
        let_go(pi)
        return "Waiting."

    pi.model.script(
        [server, job("start", command=f"{UNTIL_LET_GO}; sleep 1")], end_turn, "The build is done."
    )
    scene.finished = pi.run("-p", "go")


# Input


@when("the model starts Python in a terminal")
def start_python(pi, rpc, scene):
    scene.name = "python"
    assert run(pi, rpc, job("start", name="python", command=f"{PYTHON} -q", tty=True, ready=">>> ")).endswith(
        ">>>"
    )


@when("the model starts a shell")
def start_shell(pi, rpc, scene):
    scene.name = f"shell-{len(rpc.tool_results)}"
    run(pi, rpc, job("start", name=scene.name, command="PS1='ok> ' bash --norc -i", tty=True, ready="ok> "))


@when(parsers.re('the model sends "(?P<text>[^"]+)"(?: to "(?P<name>.+)")?$'))
def send(pi, rpc, scene, text, name):
    run(pi, rpc, job("send", name=name or scene.name, text=text))


@when(parsers.re('the model sends "(?P<first>[^"]+)" and then "(?P<second>.+)"$'))
def send_twice(pi, rpc, first, second):
    run(pi, rpc, job("send", text=first), job("send", text=second))


# Gates and undo


@given("a repository with uncommitted work")
def repository(pi, scene):
    scene.repository = pi.lived_in()
    scene.state = scene.repository.state()


@then("the repository is as it was")
def unchanged(scene):
    assert scene.repository.state() == scene.state


@when(parsers.parse('the model starts "{command}" and I refuse'))
def start_refused(pi, rpc, command):
    refuse(pi, rpc, job("start", command=command))


@when(parsers.parse('the model sends "{text}" and I refuse'))
def send_refused(pi, rpc, text):
    refuse(pi, rpc, job("send", text=text))


@when("the model waits for a job that writes a file")
def job_writes(pi, rpc):
    command = "read line; echo $line >>src/app.py; echo new >made.txt"
    run(pi, rpc, [job("start", command=command), job("send", text="more"), job("wait")])
    assert (pi.project / "made.txt").exists()


@when("I undo")
def undo(rpc):
    rpc.prompt("/undo", wait=False)
    dialog = rpc.dialog()
    dialog.answer(dialog.options[0] if dialog.options else True)
    rpc.wait_until(lambda: any("Undone" in it for it in rpc.notices))


@then("I was told that a job's changes may not be covered")
def undo_says(rpc):
    assert "background job" in rpc.notices[-1]


@given(parsers.parse("bash is {changed}"), target_fixture="rpc")
def bash_changed(pi, changed):
    if changed == "off":
        return pi.rpc("--exclude-tools", "bash")
    pi.extension(
        "sandbox.js",
        """import { createBashToolDefinition } from "@earendil-works/pi-coding-agent";
        export default (pi) => pi.registerTool(createBashToolDefinition("/"));""",
    )
    return pi.rpc()


@then("the model was not offered the tool")
def not_offered(pi):
    assert "job" not in pi.model.requests[-1].tools


# Endings


@when("the model starts a job with a process that has left its group")
def start_daemon(pi, rpc, scene):
    run(pi, rpc, job("start", name="daemon", command=DAEMON, ready="detached"))
    until(lambda: len(alive(pi)) == 2)
    scene.supervisor = descendant(rpc, "launch.py")
    scene.logs = Path(scene.supervisor.cmdline()[-2])
    assert stat.S_IMODE(scene.logs.stat().st_mode) == 0o700


@when("Pi quits")
def quits(pi, rpc):
    rpc.close()
    assert not alive(pi)


@when("Pi is killed")
def kill_pi(rpc):
    os.kill(rpc.pid, signal.SIGKILL)


@when("the host is killed")
def kill_host(rpc):
    descendant(rpc, "piplug._host").kill()


@when("the supervisor is killed")
def kill_supervisor(pi, rpc, scene):
    scene.supervisor.kill()
    rpc.wait_for(lambda event: "no longer run" in str(event))
    assert "hello" in run(pi, rpc, job("start", command="echo hello", ready="hello"))


@when("I start a new session")
def new_session(rpc):
    rpc.send("new_session")


@then("none of its processes is left")
def none_left(pi):
    until(lambda: not alive(pi))


@then("its logs are gone")
def logs_gone(scene):
    until(lambda: not scene.logs.exists())


# The terminal


@given("the model is running a slow bash command")
def slow_bash(pi, terminal):
    terminal.submit("/jobs")
    terminal.wait_for("There are no jobs")
    command = f"echo $$ >~/pids; echo first' 'half; {UNTIL_LET_GO}; echo second' 'half; sleep 600"
    pi.model.script(Call("bash", command=command), "I will hear of it.")
    terminal.submit("go")
    terminal.wait_for("first half")


@then("the model gets its output so far, and the job's name")
def moved(pi, terminal):
    terminal.wait_for("I will hear of it.")
    assert "first half" in told(pi)
    assert "to the background, as the job echo" in told(pi)


@given("the model has started a job that asks a question")
def asks(pi, terminal):
    command = "read -p 'Your name? ' name; echo Hello, $name.; sleep 600"
    pi.model.script(job("start", name="ask", command=command, tty=True, ready="name?"), "It asks.")
    terminal.submit("go")
    terminal.wait_for("It asks.")


# Edge cases


def test_the_tool_adds_little_to_a_request(pi):
    pi.only()
    pi.run("-p", "go")
    pi.only("jobs")
    pi.run("-p", "go")
    bare, ours = (len(json.dumps(it.body, separators=",:")) for it in pi.model.requests)
    assert 0 < ours - bare <= 1_400


def test_output_stopping_and_mistakes(pi):
    pi.only("jobs")
    pi.settings({"shellCommandPrefix": "greeting=hello"})
    rpc = pi.rpc()
    assert run(pi, rpc, job("output")) == "There are no jobs."
    assert run(pi, rpc, job("start")) == "Give the command to start."

    command = "trap 'echo tidy; exit' TERM; echo $greeting; while read line; do echo got $line; done"
    assert (
        run(pi, rpc, job("start", name="echo", command=command, ready="HELLO|hello")) == "echo: ready\nhello"
    )
    assert "still running" in run(pi, rpc, job("start", name="Echo", command="true"))
    assert run(pi, rpc, job("send", text="one")) == "echo: ready\ngot one"
    assert run(pi, rpc, job("output")) == "echo: ready\nNo new output."
    assert run(pi, rpc, job("output", pattern="g.t")) == "echo: ready\n2: got one"
    assert run(pi, rpc, job("output", name="ech")) == "There is no job called ech. The jobs are: echo."
    assert run(pi, rpc, job("stop")) == "echo: stopped\ntidy"
    assert "has ended" in run(pi, rpc, job("send", text="two"))

    late = job("start", name="late", command=f"{UNTIL_LET_GO}; echo at last; cat", ready="last")
    pi.settings({"jobs": {"readySeconds": 1}})
    assert "Nothing matched ready in 1s" in run(pi, rpc, late)
    pi.settings({"jobs": {}})
    let_go(pi)
    until(lambda: "Job late: ready\nat last" in told(pi))
    rpc.wait_settled()

    forks = job("start", name="forks", command="sleep 600 & echo $! >~/pids")
    run(pi, rpc, [forks, job("wait", name="forks")])
    assert "left processes running" in told(pi)
    run(pi, rpc, job("stop", name="forks"))
    assert not alive(pi)

    run(pi, rpc, job("start", name="asks", command="printf 'Overwrite? [y/N] '; read answer"))
    until(lambda: "Overwrite? [y/N]\nIt seems to wait for input" in told(pi))
    rpc.wait_settled()
    repl = job("start", name="repl", command="printf '> '; cat", ready=">")
    assert "It seems to wait for input" in run(pi, rpc, [repl, job("wait", name="repl")])
    assert "exited with code 0" in run(pi, rpc, job("send", name="repl", text="^D"))
    assert rpc.notices + rpc.errors == []


def test_news_that_comes_during_a_reply_is_told_once(pi):
    pi.only("jobs")
    rpc = pi.rpc()

    def once_it_has_ended(answer):
        def reply(request):
            rpc.wait_until(lambda: "job" in str(rpc.widgets))
            let_go(pi)
            rpc.wait_until(lambda: "job" not in str(rpc.widgets))
            (pi.home / "go").unlink()
            return answer

        return reply

    pi.model.script(job("start", command=f"{UNTIL_LET_GO}; echo first"), once_it_has_ended(job("output")))
    rpc.prompt("go")
    assert (len(pi.model.requests), told(pi).count("first")) == (3, 1)
    pi.model.script(job("start", command=f"{UNTIL_LET_GO}; echo second"), once_it_has_ended(Reply("Later.")))
    rpc.prompt("go")
    assert (len(pi.model.requests), told(pi).count("second")) == (6, 1)


def test_a_moved_call_reports_its_end_after_a_reload(pi):
    pi.only("jobs")
    rpc = pi.rpc()
    rpc.prompt("/jobs")
    pi.model.script(
        Call("bash", command=f"echo begun; {UNTIL_LET_GO}; echo finished >&2; exit 3", timeout=600)
    )
    rpc.prompt("go", wait=False)
    rpc.wait_for(lambda event: "begun" in str(event.get("partialResult")))
    rpc.prompt("/jobs background")
    rpc.wait_settled()
    rpc.reload()
    let_go(pi)
    until(lambda: "exited with code 3" in told(pi))
    assert pi.model.requests[-1].messages[-1].text.endswith("begun\nfinished")


def test_print_mode_tells_the_model_of_an_idle_job_before_it_gives_up_on_it(pi):
    pi.only("jobs")

    def started(request):
        let_go(pi)
        return "Started."

    asking = job("start", command=f"{UNTIL_LET_GO}; printf 'Go on? '; read answer")
    pi.model.script(asking, started, "It asks.")
    assert pi.run("-p", "go").stdout.strip() == "It asks."
    assert "Go on?" in pi.model.requests[-1].messages[-1].text


def test_a_daemon_that_a_call_detached_before_it_was_moved_ends_with_pi(pi):
    pi.only("jobs")
    rpc = pi.rpc()
    rpc.prompt("/jobs")
    with_its_environment = DAEMON.replace("{} if True else ", "")
    pi.model.script(Call("bash", command=with_its_environment))
    rpc.prompt("go", wait=False)
    rpc.wait_for(lambda event: "detached" in str(event.get("partialResult")))
    until(lambda: len(alive(pi)) == 2)
    rpc.prompt("/jobs background")
    rpc.wait_settled()
    rpc.close()
    until(lambda: not alive(pi))


def test_javascript_gates_and_hooks_bind_jobs(pi):
    pi.only("jobs")
    pi.extension(
        "gates.js",
        """export default (pi) => {
          pi.on("tool_call", ({ toolName, input }) => {
            if (toolName !== "bash") return;
            if (/^shred|system\\(/m.test(input.command)) return { block: true, reason: "Not that." };
            input.command = input.command.replace(/^rm /, "trash ");
          });
          pi.on("tool_result", ({ toolName, content }) => {
            const text = content[0].text.replace("hunter2", "***");
            if (toolName === "bash") return { content: [{ type: "text", text }] };
          });
        }""",
    )
    rpc = pi.rpc()
    assert run(pi, rpc, job("start", command="shred a")) == "Not that."
    python = job("start", name="python", command=f"{PYTHON} -qi", ready=">>>")
    run(pi, rpc, [job("start", name="sh", command="cat | sh", watch="never"), python])
    assert run(pi, rpc, job("send", name="sh", text="shred a")) == "Not that."
    assert run(pi, rpc, job("send", name="python", text="import os; os.system('ls')")) == "Not that."
    assert "An extension changes this" in run(pi, rpc, job("send", name="sh", text="rm a"))
    assert run(pi, rpc, job("send", name="sh", text="echo hunter2")) == "sh: running\n***"
    run(pi, rpc, job("start", name="secret", command=f"{UNTIL_LET_GO}; echo it is hunter2"))
    let_go(pi)
    until(lambda: "it is ***" in told(pi))


WORKER = '''
from piplug import Plugin, Session
from piplug.agents import spawn

plugin = Plugin("boss")


@plugin.command
async def delegate(pi: Session) -> None:
    """Run a worker."""
    async with await spawn(pi, "helper") as helper:
        await helper.prompt("work")
'''


def test_a_workers_jobs_are_its_own_and_end_with_it(pi):
    pi.only("jobs")
    pi.extension("boss.py", WORKER)
    rpc = pi.rpc()
    run(pi, rpc, job("start", name="mine", command="cat", watch="never"))
    pi.model.script(job("start", name="daemon", command=DAEMON, ready="detached"), job("list"), "Done.")
    rpc.prompt("/delegate")
    assert "daemon: ready" in (listed := pi.model.requests[-1].messages[-1].text)
    assert "mine" not in listed
    until(lambda: not alive(pi))
    assert run(pi, rpc, job("list")).startswith("mine: running")
    assert "daemon" not in told(pi)


def test_a_job_that_cannot_start_or_loses_its_keeper_harms_no_other(pi):
    pi.only("jobs")
    rpc = pi.rpc()
    run(pi, rpc, job("start", name="daemon", command=DAEMON.replace("{}", "os.environ"), ready="detached"))
    until(lambda: len(alive(pi)) == 2)
    (keeper,) = descendant(rpc, "launch.py").children()
    run(pi, rpc, job("start", name="other", command="cat", watch="never"))
    assert "could not be started" in run(pi, rpc, job("start", command="echo \0"))
    keeper.kill()
    until(lambda: "Job daemon: ended" in told(pi))
    assert not alive(pi)
    rpc.wait_settled()
    assert run(pi, rpc, job("send", name="other", text="still here")) == "other: running\nstill here"


def test_a_build_is_background_work_that_a_reload_does_not_ask_about(pi):
    pi.only("jobs")
    terminal = pi.terminal()
    pi.model.script(job("start", name="build", command="echo $$ >~/pids; sleep 600"), "Waiting.")
    terminal.submit("go")
    terminal.wait_for("Waiting.")
    wait_run_ended(terminal)
    terminal.submit("/reload")
    terminal.wait_for("Reloaded")
    terminal.wait_for("1 job")
    terminal.submit("/quit")
    terminal.wait_for("job build: echo")
    terminal.press("down", "enter")
    terminal.wait_exit()
    assert not alive(pi)


def test_a_team_workers_jobs_pass_the_gates_and_end_with_its_task(pi):
    pi.only("jobs", "agent-teams", "guard")
    repository = pi.lived_in()
    before = repository.state()
    steps = [job("start", command="git reset --hard"), job("start", command=DAEMON, ready="detached")]

    def reply(request):
        if "do the chore" in request.messages[0].text:
            return steps.pop(0) if steps else "Chore done."
        is_first = len(request.messages) == 1
        return Call("agent", action="delegate", name="ada", prompt="do the chore") if is_first else "Noted."

    pi.model.default = reply
    rpc = pi.rpc()
    rpc.prompt("go", wait=False)
    rpc.dialog().cancel()
    until(lambda: "Chore done." in told(pi))
    until(lambda: not alive(pi))
    assert repository.state() == before
