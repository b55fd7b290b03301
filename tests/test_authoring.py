import os
import re
import shlex
import shutil
import site
import socket
import subprocess
import sys
import sysconfig
import textwrap
import venv
import zipfile
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from pytest_bdd import given, parsers, scenarios, then, when

from piplug import PluginError
from piplug._base.log import LINE_START, StampedLines, running_plugin
from piplug._cli.logs import _Reader
from piplug._cli.run import split_arguments
from piplug._host.dependencies import declared, is_installed
from piplug._install.cache import cache_dir
from piplug.testing import Rpc
from piplug.testing._rpc import DRIVER

pytestmark = pytest.mark.posix

scenarios("authoring.feature")

UV = os.environ.get("UV") or shutil.which("uv")
PLUGIN = "from piplug import Plugin\n\nplugin = Plugin({name!r})\n"


class Shell:
    """Runs `piplug` in the home's project."""

    def __init__(self, pi, stack):
        self.pi, self.stack, self.python = pi, stack, sys.executable
        pi.env["PIPLUG_CACHE_DIR"] = str(cache_dir())
        pi.env |= {name: os.environ[name] for name in ["PIPLUG_PI"] if name in os.environ}

    def argv(self, line):
        return [self.python, "-P", "-m", "piplug", *shlex.split(line.partition("piplug ")[2])]

    def run(self, line, typed=""):
        options = {"cwd": self.pi.project, "env": self.pi.env, "stderr": subprocess.STDOUT, "timeout": 60}
        done = subprocess.run(self.argv(line), input=typed, stdout=subprocess.PIPE, text=True, **options)
        return done.returncode, " ".join(done.stdout.split())

    def has(self, module):
        return subprocess.run([self.python, "-c", f"import {module}"], capture_output=True).returncode == 0


@pytest.fixture
def shell(pi):
    with ExitStack() as stack:
        yield Shell(pi, stack)


def folder_plugin(folder, word):
    (folder / "parts").mkdir(parents=True)
    (folder / "__init__.py").write_text("from .commands import plugin\n")
    command = f"@plugin.command\nasync def {folder.name}(pi):\n    await pi.ui.notify(WORD)\n"
    command += f"{folder.name}.description = WORD\n"
    (folder / "commands.py").write_text(
        "from .parts.helper import WORD\n" + PLUGIN.format(name=folder.name) + command
    )
    (folder / "parts/helper.py").write_text(f"WORD = {word!r}\n")
    return folder / "parts/helper.py"


@given(parsers.parse('a folder plugin "{name}" whose helper module says "{word}"'))
def installed_folder(pi, scene, name, word):
    scene.helper = folder_plugin(pi.agent_dir / "extensions" / name, word)


@given(parsers.parse('a folder plugin "{name}" outside Pi\'s folders, whose helper module says "{word}"'))
def loose_folder(pi, scene, name, word):
    scene.helper = folder_plugin(pi.project / name, word)


@when(parsers.parse('I change the helper module to say "{word}"'))
def change_helper(scene, word):
    scene.helper.write_text(f"WORD = {word!r}\nprint('loaded', WORD)\n")


@when("I break the helper module")
def break_helper(scene):
    scene.helper.write_text("WORD = (\n")


@when(parsers.re('I start "(?P<line>piplug run.*)"'), target_fixture="rpc")
def start(pi, shell, line):
    rpc = shell.stack.enter_context(
        closing(Rpc([*shell.argv(line), "--mode", "rpc", "-e", str(DRIVER)], pi.project, pi.env))
    )
    rpc.commands()
    return rpc


@then(parsers.parse('Pi reloads by itself, and "{command}" says "{word}"'))
def reloads(pi, rpc, command, word):
    log = pi.agent_dir / "piplug/host.log"
    rpc.wait_until(lambda: rpc.commands().get(command[1:]) == word)
    rpc.prompt(command)
    assert rpc.notices[-1] == word
    assert log.read_text().count(f"loaded {word}") == 1


@then(parsers.parse('plain Pi has no command "{name}"'))
def not_installed(pi, name):
    assert name not in pi.rpc().commands()


@then(parsers.re('"(?P<line>piplug .*)" says "(?P<text>.*)"'))
def says(shell, line, text):
    assert text in shell.run(line)[1]


def wheel(folder, name, version, *needs):
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as file:
        file.writestr(f"{name}.py", "NOW = 'high'\n")
        requires = "".join(f"Requires-Dist: {it}\n" for it in needs)
        file.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}"
        )
        file.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        file.writestr(f"{info}/RECORD", "")


@given("piplug is in an environment with no pip, as uv tool makes it")
def own_environment(pi, shell, tmp_path):
    """It borrows this environment's packages. Its installers see only a folder of wheels."""
    folder, wheels, borrowed = tmp_path / "my env", tmp_path / "wheels", tmp_path / "borrowed"
    venv.create(folder, symlinks=True)
    for place in (wheels, borrowed):
        place.mkdir()
    for path in Path(site.getsitepackages()[0]).iterdir():
        if not re.match(r"pip\b", path.name):
            (borrowed / path.name).symlink_to(path)
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    (packages / "borrowed.pth").write_text(f"import site; site.addsitedir({str(borrowed)!r})\n")
    wheel(wheels, "tides", "1.0")
    wheel(wheels, "pydantic", "1.0")
    wheel(wheels, "oldie", "1.0", "pydantic<2")
    (tmp_path / "uv.toml").write_text(f"no-index = true\nfind-links = [{str(wheels)!r}]\n")
    pi.env |= {"UV": UV, "UV_CONFIG_FILE": str(tmp_path / "uv.toml"), "UV_OFFLINE": "1"}
    pi.env |= {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": wheels.as_uri()}
    shell.python = str(folder / "bin/python")
    assert not shell.has("pip")
    return borrowed


def header(*needs):
    return f"# /// script\n# dependencies = {list(needs)!r}\n# ///\n"


@given(parsers.parse('a plugin file whose header needs "{need}"'))
def with_header(pi, need):
    command = "import tides\n@plugin.command\nasync def tide(pi):\n    await pi.ui.notify(tides.NOW)\n"
    pi.extension("tide.py", header("piplug", need) + PLUGIN.format(name="tide") + command)


@then("nothing was installed")
def nothing_installed(shell):
    assert not shell.has("tides")


@when("I run the command that the notice gives")
def follow_notice(pi, rpc):
    (command,) = re.findall(r"`(.*?)`", rpc.notices[-1])
    subprocess.run(command, shell=True, cwd=pi.project, env=pi.env, check=True)


@given(parsers.parse('a plugin "{name}" that prints and fails'))
def noisy(pi, name):
    command = f"@plugin.command\ndef {name}(pi):\n    print('from a', 'thread')\n    1 / 0\n"
    pi.extension(f"{name}.py", PLUGIN.format(name=name) + command)
    pi.extension("other.py", PLUGIN.format(name="other") + "print('not asked for')\n")


@given(parsers.re('"(?P<line>piplug logs.*)" is running'))
def following(pi, shell, scene, line):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    scene.logs = shell.stack.enter_context(subprocess.Popen(shell.argv(line), env=pi.env, text=True, **pipes))
    shell.stack.callback(scene.logs.kill)
    assert scene.logs.stdout.readline().startswith("Following")


@then(parsers.parse('the log shows "{first}" and "{last}", each with the time and "{name}"'))
def log_shows(scene, first, last, name):
    lines = []
    while not lines or not lines[-1].partition("] ")[2].startswith(last):
        lines.append(scene.logs.stdout.readline())
        assert re.match(LINE_START, lines[-1])["plugin"] == name
    assert lines[0].endswith(f"[{name}] {first}\n")


@given("a plugin with a breakpoint")
def with_breakpoint(pi):
    command = """
        @plugin.command
        async def total(pi):
            price = 6
            breakpoint()
            await pi.ui.notify(f"The total is {price}")
    """
    pi.extension("shop.py", PLUGIN.format(name="shop") + textwrap.dedent(command))
    (pi.project / ".pdbrc").write_text("continue\n")


@when(parsers.parse('I give pdb "{command}"'))
def give_pdb(terminal, command):
    terminal.wait_for(lambda: terminal.screen.rstrip().endswith("(Pdb)"))
    terminal.type(command)
    terminal.wait_for(f"(Pdb) {command}")
    terminal.type("\r")


@when(parsers.parse('I send "{command}" and it stops'))
def stops(pi, rpc, command):
    rpc.prompt(command, wait=False)
    rpc.wait_until(lambda: any("shop has stopped at shop.py, line" in it for it in rpc.notices))
    (invitation,) = (pi.agent_dir / "piplug/breakpoints").iterdir()
    assert invitation.stat().st_mode & 0o077 == 0
    with socket.create_connection(
        ("127.0.0.1", int(re.search(r"\d+", invitation.read_text())[0]))
    ) as keyless:
        keyless.sendall(b"p price\n")
        assert keyless.recv(100) == b""


@when(parsers.parse('I give "{line}" the commands "{first}", "{second}" and "{third}"'))
def debug(shell, scene, line, first, second, third):
    scene.status, scene.said = shell.run(line, f"{first}\n{second}\n{third}\n")


@then(parsers.parse('pdb printed "{text}"'))
def pdb_printed(scene, text):
    assert (scene.status, f"(Pdb) {text}" in scene.said) == (0, True), scene.said


def test_sync_leaves_alone_what_it_was_not_asked_for(pi, shell, tmp_path):
    borrowed = own_environment(pi, shell, tmp_path)
    ran = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    pi.extension("tide.py", header("tides") + "import piplug\n" + ran, project=True)
    pi.extension("off.py", header("tides") + "import piplug\n" + ran)
    pi.settings({"piplug": {"disabled": ["off"]}})
    status, said = shell.run("piplug sync")
    assert (status, "not trusted" in said, "Nothing to install" in said) == (0, True, True)

    for need, reason in [
        ("oldie", "The install failed"),
        ("piplug-nothing", "way that you installed piplug"),
    ]:
        (pi.project / "try.py").write_text(header(need))
        status, said = shell.run("piplug sync try.py")
        assert (status, reason in said) == (1, True), said
    assert not shell.has("tides")
    assert not shell.has("oldie")

    pi.env["UV"] = "no-uv-here"
    assert "has no pip" in shell.run("piplug sync --approve")[1]
    (borrowed / "pip").symlink_to(Path(site.getsitepackages()[0], "pip"))
    (pi.project / "pip.py").write_text(ran)
    assert shell.run("piplug sync --approve")[0] == 0
    assert shell.has("tides")
    assert not (tmp_path / "ran").exists()


def test_only_folders_that_are_plugins_are_run(pi, shell):
    pi.only()
    pi.extension("scripts/__init__.py", "open('ran', 'w')")
    pi.extension("half/plugin.py", PLUGIN.format(name="half"))
    folder_plugin(pi.project / ".pi/extensions/local", "sun")
    said = shell.run("piplug doctor")[1]
    assert "half is not loaded: a plugin that is a folder needs an __init__.py" in said
    assert "ok local" not in said
    assert "local project folder /local" in shell.run("piplug list --approve")[1]
    assert not (pi.project / "ran").exists()
    assert not list(pi.project.rglob("__pycache__"))


def test_run_takes_only_its_own_arguments(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.py").touch()
    words = ["-e", "x.ts", "--extension", "a.py", "--watch", "-p", "a.py", "--", "--watch", "-e", "a.py"]
    for_pi, variables = split_arguments(words)
    assert for_pi == ["-e", "x.ts", "-p", "a.py", "--", "--watch", "-e", "a.py"]
    assert variables == {"PIPLUG_WATCH": "1", "PIPLUG_EXTENSIONS": str(tmp_path.resolve() / "a.py")}
    with pytest.raises(PluginError, match=r"There is no .*b\.py"):
        split_arguments(["-e", "b.py"])


@pytest.mark.parametrize(
    "save", [str, lambda it: "\ufeff" + it.replace("\n", " \r\n"), "#!python\n\n{}".format]
)
def test_a_header_as_people_save_it(save):
    text = '# /// script\n# dependencies = [\n#   "rich>=1",\n#\n#   "a; os_name == \'x\'",\n# ]\n# ///\n'
    assert list(map(str, declared(save(text).encode()))) == ["rich>=1"]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ('# /// script\n# dependencies = ["a"]\nimport a\n', "no closing"),
        ("# /// script\n# dependencies = [a]\n# ///", "not valid"),
        ('# /// script\n# dependancies = ["a"]\n# ///', "dependancies"),
        (header("--index-url=x"), "not valid"),
        ('# /// script\n# requires-python = "<3"\n# ///', "needs Python <3"),
    ],
)
def test_a_faulty_header_is_named(text, fault):
    with pytest.raises(PluginError, match=fault):
        declared(text.encode())


def test_versions_and_extras_count_as_needs():
    needs = declared(header("rich", "rich<1", "piplug[testing]", "rich[jupyter]").encode())
    assert [is_installed(it) for it in needs] == [True, False, True, False]


def test_lines_of_two_plugins_stay_apart_and_are_read_once(tmp_path):
    log = tmp_path / "log"
    reader = _Reader(log)
    assert list(reader.new_lines()) == []
    with log.open("ab") as file, StampedLines(file.fileno()) as lines:
        for name, text in [("a", "one "), ("a", "line"), ("b", "\x1b[2Jtwo\nthree\n"), ("b", "half")]:
            token = running_plugin.set(name)
            lines.write(text)
            running_plugin.reset(token)
    assert [line[24:] for line in reader.new_lines()] == ["[a] one line", "[b] two", "[b] three"]
    log.write_text("emptied and filled again\n" * 20)
    assert len(list(reader.new_lines())) == 20
    assert list(reader.new_lines()) == []
