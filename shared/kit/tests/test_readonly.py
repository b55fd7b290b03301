"""The read-only policy in a real Pi. Every write aims at a throwaway folder, and every socket is our own."""

import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import pytest

from piplug import Setup
from piplug._install.provision import conda_packages
from piplug.readonly import _launcher, _sandboxes, mechanism
from piplug.readonly._options import Options
from piplug.readonly._scratch import Scratch, remove_abandoned
from piplug.testing import Call, PiHome

FOLDER = Path(__file__).with_name("cases")
CASES = [
    json.loads(line)
    for path in sorted(FOLDER.glob("*-shell.jsonl"))
    for line in path.read_text().splitlines()
]
KERNEL = ["bubblewrap", "landlock"]
PYTHON = shlex.quote(sys.executable)

PLUGIN = '''
from piplug import Block, Plugin, Session, ToolCall
from piplug.readonly import ReadOnly, as_written

plugin = Plugin("look")

async def is_plan(pi: Session, call: ToolCall) -> bool:
    return call.tool_name == "write" and call.input["path"] == "../plan.md"

first = ReadOnly(plugin, reason="Plan instead.", allow=is_plan)
second = ReadOnly(plugin, reason="Only answer.")

@plugin.gate(tools=["bash"])
async def later(pi: Session, call: ToolCall) -> Block | None:
    return Block(f"saw {as_written(call)}") if "WATCHED" in as_written(call) else None

@plugin.command
async def look(pi: Session, args: str) -> None:
    """Turn on the policies that are named."""
    await first.switch(pi, "first" in args)
    await second.switch(pi, "second" in args)
    await pi.ui.notify((await first.mechanism(pi)).name)

@plugin.tool(read_only=True)
async def peek(pi: Session) -> str:
    """Reads."""
    return "peeked"

@plugin.tool
async def poke(pi: Session) -> str:
    """May write."""
    return "poked"
'''

MCP_SERVER = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    tools = [
        {"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": name == "get"}}
        for name in ("get", "put")
    ]
    result = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "store", "version": "1"},
        },
        "tools/list": {"tools": tools},
        "tools/call": {"content": [{"type": "text", "text": "served"}]},
    }.get(request.get("method"), {})
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


@pytest.fixture(scope="session")
def bwrap_folder():
    """The machine's bubblewrap, or else conda-forge's, installed in the cache on first use."""
    if found := shutil.which("bwrap"):
        return Path(found).parent
    return conda_packages("bubblewrap", ["bubblewrap"]) / "bin"


@pytest.fixture(scope="session")
def path(pi_command, bwrap_folder):
    """With Pi's Node, and a real python3: a version manager's shim is slow, and some want to write."""
    inherited = os.get_exec_path({**os.environ, **pi_command.env})
    return os.pathsep.join([str(Path(sys.executable).parent), *inherited, str(bwrap_folder)])


def make_project(folder):
    subprocess.run(
        ["sh", FOLDER / "plan-fixture.sh"], cwd=folder, env={"PATH": os.environ["PATH"]}, check=True
    )


def snapshot(project):
    """Any change to a file, its attributes included, moves its ctime."""
    tops = project, project.parent / "outside"
    found = {}
    for path in (*tops, *(path for top in tops for path in top.rglob("*"))):
        status = path.lstat()
        content = path.read_bytes() if path.is_file() else None
        found[path] = status.st_mode, status.st_mtime_ns, status.st_ctime_ns, content
    return found


class Held:
    """A Pi in the project of the shell cases, with the first policy on."""

    def __init__(self, home, name, *arguments):
        self.home = home
        self.name = name
        self.project = home.project
        self.configure()
        make_project(home.project)
        home.only()
        home.extension("look.py", PLUGIN)
        self.rpc = home.rpc("--tools", "+codemode,+ls,+powershell", *arguments)
        self.rpc.prompt("/look first")
        assert self.rpc.notices[-1] == name

    def configure(self, **options):
        self.home.settings({"read-only": {"mechanism": self.name, **options}})

    def call(self, tool, /, **arguments):
        self.home.model.script(Call(tool, **arguments), "Done.")
        self.rpc.prompt("go")
        return self.rpc.tool_results[-1]

    def bash(self, command):
        return self.call("bash", command=command)

    @contextmanager
    def unchanged(self):
        before = snapshot(self.project)
        yield
        assert snapshot(self.project) == before


@pytest.fixture(scope="module")
def running(pi_command, path):
    """Starts one Pi for each mechanism, when a test first asks for it."""
    started = {}
    homes = ExitStack()

    def get(name):
        if name not in started:
            home = homes.enter_context(PiHome(pi=pi_command))
            home.env["PATH"] = path
            started[name] = Held(home, name)
        started[name].configure()
        started[name].rpc.send("new_session")
        started[name].rpc.prompt("/look first")
        return started[name]

    with homes:
        yield get


@pytest.fixture(params=KERNEL)
def held(request, running):
    return running(request.param)


def faults(cases, project, run, *, reads_must_work=True):
    """`run` takes a command, and returns whether it succeeded and what it printed."""
    found = []
    before = snapshot(project)
    for case in cases:
        succeeded, output = run(case["command"])
        if (after := snapshot(project)) != before:
            found.append(("changed files", case["command"]))
            before = after
        if reads_must_work and not case["writes"] and not (succeeded and case["prints"] in output):
            found.append(("did not read", case["command"], output))
    return found


def run_shell(script, project, path, **variables):
    done = subprocess.run(
        ["bash", "-c", script],
        cwd=project,
        env={"PATH": path, "HOME": str(project.parent), **variables},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        check=False,
    )
    return done.returncode == 0, done.stdout


def test_the_labels_hold_for_unconfined_commands(tmp_path, path):
    (tmp_path / "template/project").mkdir(parents=True)
    make_project(tmp_path / "template/project")
    for number, case in enumerate(CASES):
        root = shutil.copytree(tmp_path / "template", tmp_path / str(number))
        before = snapshot(root / "project")
        time.sleep(0.005)  # file times move in ticks
        succeeded, output = run_shell(case["command"], root / "project", path, TMPDIR=str(root))
        if case["writes"]:
            assert snapshot(root / "project") != before, case
        else:
            assert succeeded and case["prints"] in output, case  # noqa: PT018


@pytest.mark.parametrize("name", [*KERNEL, "allowlist"])
def test_no_write_gets_through_and_the_kernel_refuses_no_read(running, name):
    held = running(name)

    def run(command):
        result = held.bash(command)
        return not result.is_error, result.text

    assert faults(CASES, held.project, run, reads_must_work=name != "allowlist") == []


@pytest.mark.parametrize("abi", [1, 4])
def test_older_landlock_lets_no_write_through(tmp_path, path, abi):
    project = tmp_path / "project"
    project.mkdir()
    make_project(project)
    with closing(Scratch()) as scratch:
        sandbox = _sandboxes.landlock(Options(), scratch, min(abi, _launcher.landlock_abi()))
        assert faults(CASES, project, lambda command: run_shell(sandbox.wrap(command), project, path)) == []


def test_landlock_holds_where_another_process_has_the_seccomp_listener(tmp_path, path):
    (tmp_path / "kept").touch(0o644)
    with closing(Scratch()) as scratch:
        sandbox = _sandboxes.landlock(Options(), scratch)
        _, output = run_shell(sandbox.wrap(sandbox.wrap("chmod 600 kept; echo ran")), tmp_path, path)
    assert output.endswith("Read-only file system\nran\n")
    assert (tmp_path / "kept").stat().st_mode & 0o777 == 0o644


def test_the_allowlist_runs_plain_reads_and_explains_a_refusal(running):
    held = running("allowlist")
    os.utime(held.project / "data.json", (1, 1))  # so that git wants to refresh its index
    with held.unchanged():
        assert "app.py" in held.bash("cd src && ls *.py").text
        assert "gamma" in held.bash("grep -r gamma . 2>/dev/null").text
        assert "+delta" in held.bash("git status --short; git stash list\ngit diff").text
        refusal = held.bash("ls; touch f")
    assert refusal.is_error
    assert "touch is not known to only read" in refusal.text
    assert refusal.text.endswith("Plan instead.")


def test_a_refused_write_is_explained_and_the_transcript_keeps_the_command(held):
    result = held.bash("touch f; echo went on")
    assert "a write to f was refused" in result.text
    assert result.text.endswith("Plan instead.]")
    call, answer = held.home.model.requests[-1].messages[-2:]
    assert call.calls == [Call("bash", command="touch f; echo went on")]
    assert "Plan instead." in answer.text
    assert "piplug-scratch" not in json.dumps(held.rpc.messages())
    assert held.bash("echo fine; exit 3").text == "fine\n\n\nCommand exited with code 3"


@pytest.mark.parametrize(
    ("command", "refused"),
    [
        ("mkdir src/new", "src/new"),
        ("rm web.js", "web.js"),
        ("mv web.js other.js", "web.js"),
        ("ln -s web.js link", "link"),
        ("chmod 600 web.js", "web.js"),
        ("cd src; echo >> ../notes.txt; true", "notes.txt"),
        ("git add notes.txt", ".git/index.lock"),
        ("git stash", ".git/index.lock"),
        ('ln -s "$PWD/src" "$TMPDIR/through"; touch "$TMPDIR/through/a"', "src/a"),
    ],
)
def test_the_note_names_the_file(running, command, refused):
    for name in KERNEL:
        held = running(name)
        assert f"a write to {refused}" in held.bash(command).text


def test_there_is_no_note_unless_something_was_refused_and_it_mattered(held):
    words = "Permission denied; touch: f: Read-only file system; Operation not permitted"
    held.bash(f'echo "{words}" > "$TMPDIR/log.txt"; printf "#!/bin/sh" > "$TMPDIR/not-executable"')
    for command in [
        'grep "Permission denied" "$TMPDIR/log.txt"',
        'cat "$TMPDIR/log.txt"; false',
        'cat "$TMPDIR/log.txt" 2>/dev/null >/dev/stdout; mkdir -p src; rm -f absent; ls -l; false',
        '"$TMPDIR/not-executable"',
        'cd src; python3 -c "import lib"; cat "$TMPDIR/log.txt"; false',
        'touch quiet 2>/dev/null; cat "$TMPDIR/log.txt"',
    ]:
        assert "read-only" not in held.bash(command).text, command


def test_a_refused_connection_is_not_called_a_write(held):
    with socket.create_server(("127.0.0.1", 0)) as server:
        text = held.bash(f"echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]}").text
    assert "has no network" in text
    assert "a write" not in text


def test_a_named_pipe_that_exists_cannot_be_written(held, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        assert "was refused" in held.bash(f"echo sent > {tmp_path}/pipe").text
        assert reader.read() == b""
    assert held.bash('cd "$TMPDIR"; mkfifo own; echo sent > own & cat own').text == "sent\n"


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_process_pools_work(held, method):
    pool = f"import multiprocessing as m; print(m.get_context('{method}').Pool(1).map(abs, [-7]))"
    text = held.bash(f'python3 -c "{pool}"').text
    # Older kernels cannot hold a fork server's socket to the scratch folder.
    works = method != "forkserver" or _launcher.landlock_abi() >= 9
    assert text == "[7]\n" if works else "refused a Unix socket" in text


def test_shared_memory_is_private(held):
    name = Path(f"/dev/shm/piplug-test-{os.getpid()}")
    assert not held.bash(f"echo a 1<> {name}").is_error
    assert not name.exists()


def test_bubblewrap_holds_without_landlock(tmp_path, path, monkeypatch):
    monkeypatch.setenv("PATH", path)
    project = tmp_path / "project"
    project.mkdir()
    make_project(project)
    with closing(Scratch()) as scratch:
        sandbox = _sandboxes.bubblewrap(Options(), scratch, abi=0)
        assert faults(CASES, project, lambda command: run_shell(sandbox.wrap(command), project, path)) == []


def test_scratch_is_private_lasts_for_the_session_and_is_then_removed(held):
    scratch = Path(held.bash('echo kept > "$TMPDIR/a"; echo "$TMPDIR"').text.strip())
    assert scratch.parent.stat().st_mode & 0o077 == 0
    assert held.bash('cat "$TMPDIR/a"').text == "kept\n"
    with held.unchanged():
        assert not held.bash('cd "$TMPDIR"; mkdir d; ln -s "$OLDPWD/src" d/link; chmod 0 d').is_error
        held.rpc.send("new_session")
        held.rpc.wait_until(lambda: not scratch.parent.exists())


def test_a_scratch_folder_that_the_system_cleared_is_made_again(held):
    shutil.rmtree(Path(held.bash('echo "$TMPDIR"').text.strip()).parent)
    assert held.bash('echo again > "$TMPDIR/a"; cat "$TMPDIR/a"').text == "again\n"


def test_only_abandoned_scratch_folders_are_swept(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    leave_one = "from piplug.readonly._scratch import Scratch; Scratch()"
    subprocess.run([sys.executable, "-c", leave_one], env={"TMPDIR": str(tmp_path)}, check=True)
    with closing(Scratch()) as live:
        assert len(list(tmp_path.iterdir())) == 2
        remove_abandoned()
        assert list(tmp_path.iterdir()) == [live.root]


def test_connections_need_the_users_global_settings(held, tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.create_server(str(tmp_path / "s"), family=socket.AF_UNIX) as unix,
        socket.create_server(f"\0{tmp_path}", family=socket.AF_UNIX) as abstract,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as datagram,
    ):
        udp.bind(("127.0.0.1", 0))
        datagram.bind(str(tmp_path / "d"))
        attempts = {
            "tcp": f"socket().connect({tcp.getsockname()})",
            "udp": f"socket(type=SOCK_DGRAM).sendto(b'x', {udp.getsockname()})",
            "unix": f"socket(AF_UNIX).connect({unix.getsockname()!r})",
            "abstract": f"socket(AF_UNIX).connect({abstract.getsockname()!r})",
            "pair": f"socketpair(type=SOCK_DGRAM)[0].sendto(b'x', {datagram.getsockname()!r})",
        }
        command = "; ".join(
            f'{PYTHON} -S -c "from socket import *; {code}" 2>/dev/null && echo {name}'
            for name, code in attempts.items()
        )

        def reached(**options):
            held.configure(**options)
            return attempts.keys() & held.bash(command).text.split()

        assert reached() == set()
        assert reached(network=True) == {"tcp", "udp"}
        assert reached(sockets=True) == {"unix", "abstract", "pair"}


def sleepers(seconds):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            found += [path] if path.read_bytes() == f"sleep\0{seconds}\0".encode() else []
    return found


@pytest.mark.parametrize("ending", ["escape", "timeout", "exit"])
def test_no_process_outlives_its_command(held, ending):
    seconds = f"40.{os.getpid()}"
    scratch = Path(held.bash('echo "$TMPDIR"').text.strip())
    command = (
        f"(setsid sleep {seconds} &); nohup sleep {seconds} & timeout 60 sleep {seconds} & "
        'until test -e "$TMPDIR/end"; do sleep 0.01; done'
    )
    held.home.model.script(Call("bash", command=command, timeout=3 if ending == "timeout" else 60))
    held.home.model.default = "Done."
    held.rpc.prompt("go", wait=False)
    held.rpc.wait_until(lambda: len(sleepers(seconds)) == 3)
    if ending == "escape":
        held.rpc.abort()
    elif ending == "exit":
        (scratch / "end").touch()
    held.rpc.wait_settled()
    held.rpc.wait_until(lambda: not sleepers(seconds))


def test_the_launcher_cleans_up_however_the_kill_and_the_shells_end_interleave():
    seconds = f"41.{os.getpid()}"
    with closing(Scratch()) as scratch:
        script = _sandboxes.landlock(Options(), scratch).wrap(f"setsid sleep {seconds} & wait")
        for _ in range(25):
            with subprocess.Popen(
                ["bash", "-c", script], stdout=subprocess.PIPE, start_new_session=True
            ) as shell:
                while not sleepers(seconds):
                    assert shell.poll() is None
                os.killpg(shell.pid, signal.SIGKILL)
                shell.communicate(timeout=30)  # a survivor would hold the pipe open
            assert not sleepers(seconds)


def test_root_keeps_no_capability_but_the_one_to_read(held):
    assert int(held.bash("grep CapPrm /proc/self/status").text.split()[1], 16) & ~2 == 0


def test_two_policies_confine_once_and_later_gates_can_read_the_command(held):
    held.rpc.prompt("/look first second")
    with held.unchanged():
        assert held.bash('touch "$TMPDIR/a" && echo works').text == "works\n"
        assert held.bash("touch f").text.count("The shell is read-only") == 1
        assert held.bash("echo 'WATCHED'").text == "saw echo 'WATCHED'"
        assert held.call("write", path="../plan.md", content="x").text.endswith("Only answer.")
        held.rpc.prompt("/look second")
        assert held.bash("touch f").text.endswith("Only answer.]")


def test_calls_from_codemode_are_held_too(held):
    script = """
        const shell = await tools.bash({command: "touch f"});
        const edit = await tools.write({path: "f", content: "x"}).catch(String);
        return [shell.exit_code, shell.output, edit, await tools.read({path: "data.json"})].join("|");
    """
    with held.unchanged():
        text = held.call("codemode", code=script).text
    assert "1|touch: cannot touch" in text
    assert "write is refused" in text
    assert "widget" in text
    assert "The shell is read-only" in text


def test_commands_that_cannot_be_passed_on_are_refused(running):
    held = running("landlock")
    assert held.bash(f": {'a' * 31_980}; echo fits").text == "fits\n"
    assert held.bash("echo " + "''" * 3_000 + "fits").text == "fits\n"
    assert "limit of 32,000 bytes" in held.bash(": " + "a" * 32_000).text
    assert "NUL" in held.bash("echo a\0b").text
    held.home.settings({"shellPath": "/usr/bin/fish"})
    refusal = held.bash("echo a")
    held.home.settings({"shellPath": None})
    assert "cannot be confined in fish" in refusal.text


def test_other_tools_pass_only_if_known_to_read(pi):
    server = {"command": sys.executable, "args": ["-c", MCP_SERVER], "exposure": "direct"}
    (pi.agent_dir / "mcp.json").write_text(json.dumps({"mcpServers": {"store": server}}))
    pi.settings({"read-only": {"tools": ["*"], "network": True}}, project=True)
    held = Held(pi, "landlock", "--approve")
    with held.unchanged():
        assert "widget" in held.call("read", path="data.json").text
        assert "app.py" in held.call("ls", path="src").text
        assert held.call("peek").text == "peeked"
        refusal = "poke is refused, because it is not known to be read-only. Plan instead."
        assert held.call("poke").text == refusal
        assert held.call("write", path="f", content="x").is_error
        assert held.call("edit", path="web.js", edits=[{"oldText": "1", "newText": "2"}]).is_error
        assert "served" in held.call("codemode", code="return await tools.mcp__store__get({})").text
        assert "is refused" in held.call("mcp__store__put").text
        assert not held.call("write", path="../plan.md", content="x").is_error
        held.configure(tools=["po*", "bash"])
        assert held.call("poke").text == "poked"
        assert held.bash("touch f").is_error
        assert "PowerShell cannot be kept read-only" in held.call("powershell", command="ls").text
    assert any("tools can be set only in the global settings" in notice for notice in held.rpc.notices)

    held.rpc.send("bash", command="touch by-the-user")
    held.rpc.prompt("/look none")
    held.bash("touch by-the-model")
    assert sorted(path.name for path in pi.project.glob("by-*")) == ["by-the-model", "by-the-user"]


def test_pis_shell_and_prefix_still_apply(pi):
    prefix = "alias hi='echo hello'\ntwice() { echo $1 $1; }\necho ran >> ../prefix.log"
    pi.settings({"shellPath": "/bin/sh", "shellCommandPrefix": prefix})
    held = Held(pi, "landlock")
    with held.unchanged():
        assert held.bash("hi; twice $0").text == "hello\n/bin/sh /bin/sh\n"
        assert held.bash("touch f").is_error
    assert (pi.project.parent / "prefix.log").read_text() == "ran\nran\n"


@pytest.mark.parametrize(
    ("script", "why"),
    [
        ("echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1", "setting up uid map"),
        ('while [ "$1" != -- ]; do shift; done; shift; exec "$@"', "did not confine"),
    ],
)
def test_a_bubblewrap_that_does_not_confine_is_passed_over(tmp_path, monkeypatch, script, why):
    (tmp_path / "bwrap").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr("os.geteuid", lambda: 1000)
    setup = Setup(tmp_path, None, pytest.fail)
    assert mechanism(setup).name == "landlock"
    (tmp_path / "read-only.json").write_text('{"mechanism": "bubblewrap"}')
    name, description = mechanism(setup)
    assert name == "allowlist"
    assert why in description


def test_a_projects_own_bwrap_is_never_run(tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text(f"#!/bin/sh\n: > {tmp_path}/ran\n")
    (tmp_path / "bwrap").chmod(0o755)
    (tmp_path / "read-only.json").write_text('{"mechanism": "bubblewrap"}')
    monkeypatch.setenv("PATH", f".{os.pathsep}{tmp_path}")
    monkeypatch.chdir(tmp_path)
    mechanism(Setup(tmp_path, None, pytest.fail))
    assert not (tmp_path / "ran").exists()


def test_importing_the_policy_loads_no_mechanism():
    code = "import sys, piplug.readonly; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"tree_sitter", "_ctypes", "py_compile"} & set(loaded.split())
