import itertools
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from contextlib import ExitStack, closing
from importlib.metadata import PathDistribution, distributions, entry_points
from pathlib import Path

import pytest
from filelock import FileLock
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from pytest_bdd import given, parsers, scenario, scenarios, then, when

import piplug._cli.demo
from piplug._install.cache import cache_dir
from piplug._install.link import link_path, linked_python
from piplug.testing import Call, Rpc
from piplug_release.testing import snapshot
from piplug_release.workspace import packages

pytestmark = pytest.mark.timeout(600)  # the first test also builds every package

ROOT = Path(__file__).parents[1]
PACKAGES = packages(ROOT)
KIT, *FEATURES = PACKAGES
NAMES = [package.folder.name for package in FEATURES]
EXAMPLE = "continue"  # the feature in the commands of docs/installing.md
UV = os.environ.get("UV") or shutil.which("uv")
OUR_PIPLUG = str(Path(sysconfig.get_path("scripts"), "piplug"))

# pip takes seconds to build from source, so those ways have few turns. test_packages.py holds every
# README to the same commands.
WAYS = itertools.chain(
    ["With pip", "From git with pip"],
    itertools.cycle(["README", "From wheels", "With uv tool", "From git with uv tool"]),
)


@pytest.mark.parametrize(("feature", "way"), list(zip(NAMES, WAYS, strict=False)))
@scenario("installing.feature", "A feature does its main job when installed alone")
def test_a_feature_does_its_main_job_when_installed_alone(feature, way):
    """The steps are in the scenario."""


scenarios("installing.feature")


def first_block(markdown):
    """The commands of the first `sh` block."""
    block = re.search(r"```sh\n(.*?)```", markdown, re.DOTALL)[1]
    return block.replace("\\\n", "").splitlines()


def documented(heading):
    return first_block((ROOT / "docs/installing.md").read_text(encoding="utf-8").split(f"## {heading}\n")[1])


class Machine:
    """A user's shell. Its pip and uv see only a folder of other projects' wheels, never an index."""

    def __init__(self, folder, shared, env):
        self.folder, self.shared, self.clone = folder, shared, shared / "clone"
        self.venv = folder / "my venv"
        venv.create(self.venv, symlinks=os.name != "nt")
        self.scripts = self.venv / ("Scripts" if os.name == "nt" else "bin")
        self.env = {
            **env,
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": (shared / "others").as_uri(),
            "PIP_COMPILE": "0",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "UV_CONFIG_FILE": str(shared / "uv.toml"),
            "UV_OFFLINE": "1",
            "UV_CACHE_DIR": str(shared / "uv-cache"),
            "UV_PYTHON": sys._base_executable,
            "UV_TOOL_DIR": str(folder / "tools"),
            "UV_TOOL_BIN_DIR": str(self.scripts),
            "PIPLUG_CACHE_DIR": str(cache_dir()),
            **{name: os.environ[name] for name in ["PIPLUG_PI"] if name in os.environ},
        }

    def run(self, line, *paths, cwd=None):
        program, *words = shlex.split(line, comments=True)
        start = {
            "pip": [sys.executable, "-m", "pip", "--python", self.venv],
            "piplug": [self.scripts / "piplug"],
            "uv": [UV],
            "rm": [shutil.which("rm")],
        }[program]
        expanded = [it for word in words for it in (self.clone.glob(word) if "*" in word else [word])]
        return succeed([*start, *expanded, *paths], cwd=cwd or self.clone, env=self.env)

    def follow(self, lines, feature):
        for line in lines:
            line = line.replace(f"_{EXAMPLE}", f"_{feature.replace('-', '_')}").replace(EXAMPLE, feature)
            self.run(line.replace("file:///path/to/piplug", self.clone.as_uri()))


def succeed(command, **options):
    done = subprocess.run(command, input="", capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def other_projects():
    """What the packages need to be built and to run. None of our names is ever asked of an index."""
    wanted = {"editables", "colorama"}  # for `uv run`, which installs editable and locks for Windows too
    for package in PACKAGES:
        metadata = tomllib.loads((package.folder / "pyproject.toml").read_text(encoding="utf-8"))
        extras = metadata["project"].get("optional-dependencies", {}).values()
        wanted.update(metadata["build-system"]["requires"], metadata["project"]["dependencies"], *extras)
    return sorted(it for it in wanted if not canonicalize_name(Requirement(it).name).startswith("piplug"))


@pytest.fixture(scope="session")
def shared(tmp_path_factory, worker_id):
    """The clone, its built packages and the other projects' wheels, made once for all workers."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "installing"
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "ready").exists():
            shutil.rmtree(folder, ignore_errors=True)
            snapshot(ROOT, folder / "clone")
            pins = [f"{it.name}=={it.version}" for it in distributions() if not it.name.startswith("piplug")]
            (folder / "pins.txt").write_text("\n".join(pins))
            fetch = ["wheel", "--wheel-dir=others", "--constraint=pins.txt", *other_projects()]
            succeed([sys.executable, "-m", "pip", *fetch], cwd=folder)
            others = json.dumps(str(folder / "others"))
            (folder / "uv.toml").write_text(f"no-index = true\nfind-links = [{others}]\n")
            Machine(folder / "builder", folder, os.environ).follow(documented("Building wheels"), EXAMPLE)
            (folder / "ready").touch()
    return folder


@pytest.fixture
def machine(tmp_path, shared, pi):
    return Machine(tmp_path, shared, pi.env)


@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package.name)
def test_the_wheel_that_an_sdist_builds_is_whole(shared, package):
    folder = shared / "clone" / package.folder.relative_to(ROOT)
    stem = f"{package.name.replace('-', '_')}-{package.version}"
    with zipfile.ZipFile(shared / "clone/dist" / f"{stem}-py3-none-any.whl") as wheel:
        built = PathDistribution(zipfile.Path(wheel, f"{stem}.dist-info/"))
        sources = {
            it.relative_to(folder / "src").as_posix() for it in folder.glob("src/**/*") if it.is_file()
        }
        files = {it.filename for it in wheel.infolist() if not it.is_dir()}
        assert {name for name in files if not name.startswith(stem)} == sources
        assert built.read_text("licenses/LICENSE") == (ROOT / "LICENSE").read_text()
        assert built.metadata["Description"].startswith(f"# {package.name}\n")
        ours = [it for it in map(Requirement, built.requires) if it.name.startswith("piplug")]
        ours = [it for it in ours if not it.marker]  # not the kit's extra that brings every feature
        assert {it.name: it.specifier for it in ours} == package.needs


# Installing


@given("Pi is not linked")
def unlinked(pi):
    link_path(pi.agent_dir).unlink()


@given("a clone of my own")
def own_clone(machine):
    machine.clone = snapshot(machine.clone, machine.folder / "clone")


@when("I install the feature in its turn of the documented ways")
def install_feature(machine, feature, way):
    if way == "README":
        install, link, *_ = first_block((ROOT / "packages" / feature / "README.md").read_text("utf-8"))
        machine.run(install)
        machine.run(link)
    else:
        machine.follow(documented(way), feature)


@when(parsers.parse('I follow "{heading}"'))
def follow(machine, heading):
    machine.follow(documented(heading), EXAMPLE)


@when("I follow the README's first install command, with no virtual environment active")
def follow_readme(pi, machine):
    """A system's own Python may refuse every install, as Debian's does."""
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    machine.follow(next(block for block in blocks if " install " in block).splitlines(), EXAMPLE)
    assert not linked_python(link_path(pi.agent_dir)).is_relative_to(machine.venv)


@when(parsers.re('I run "(?P<line>.*)"$'))
def run(machine, line):
    machine.run(line)


@when(parsers.re("I install (?P<whose>the kit's|a feature's) wheel"))
def install_wheel(machine, whose):
    machine.run("pip install dist/piplug" + ("-*.whl" if whose == "the kit's" else f"_{EXAMPLE}-*.whl"))


@when(parsers.re(r'I install version (?P<number>\d) of the hello example(.*"(?P<greeting>\w+)"|.*)'))
def install_hello(machine, number, greeting):
    project = machine.folder / f"hello-{number}"
    project.mkdir()
    example = Path(piplug._cli.demo.__file__).with_name("hello.py").read_text()
    (project / "piplug_hello.py").write_text(example.replace("Hello,", f"{greeting or 'Hello'},"))
    (project / "pyproject.toml").write_text(f"""
        build-system = {{ requires = ["hatchling"], build-backend = "hatchling.build" }}
        [project]
        name = "piplug-hello"
        version = "{number}"
        dependencies = ["piplug"]
        entry-points.piplug.hello = "piplug_hello:plugin"
    """)
    machine.run("uv build --wheel", cwd=project)
    machine.run("pip install", *project.glob("dist/*.whl"))


@when(parsers.parse('the clone gets a newer kit, and the feature gets a command "{name}"'))
def update_clone(machine, name):
    metadata = machine.clone / "shared/kit/pyproject.toml"
    metadata.write_text(metadata.read_text().replace(f'"{KIT.version}"', f'"{KIT.version}.1"', 1))
    with (machine.clone / f"packages/{EXAMPLE}/src/piplug_{EXAMPLE}/__init__.py").open("a") as source:
        source.write(f'\n@plugin.command\nasync def {name}(pi):\n    """New."""\n')


@when("the linked environment is deleted")
def delete(machine):
    shutil.rmtree(machine.folder / "tools/piplug")


# What Pi then does


def plugin_commands(rpc):
    commands = rpc.send("get_commands")["commands"]
    return {it["name"] for it in commands if it["sourceInfo"]["path"].endswith("piplug.ts")} - {"piplug"}


@when("Pi is started", target_fixture="rpc")
def start(pi):
    return pi.rpc()


@then(parsers.re("Pi starts cleanly, with (?P<what>no plugin|only that feature)"), target_fixture="rpc")
def starts_cleanly(pi, what):
    rpc = pi.rpc()
    pi.model.script(Call("bash", command="echo sudo"), "Done.")
    rpc.prompt("go")
    assert rpc.tool_results[-1].text.strip() == "sudo"
    assert (rpc.notices, rpc.errors, rpc.stderr) == ([], [], "")
    assert plugin_commands(rpc) == (set() if what == "no plugin" else {"c", "continue", "queue"})
    return rpc


@then(parsers.parse('hello greets with "{greeting}", counts words and stops sudo'))
def hello_works(pi, rpc, greeting):
    (pi.project / "a.txt").write_text("one two three")
    pi.model.script(Call("word_count", path="a.txt"), Call("bash", command="echo sudo"), "Done.")
    rpc.prompt("go")
    rpc.prompt("/hello Ada")
    assert [result.text for result in rpc.tool_results[-2:]] == ["3", "No sudo here."]
    assert rpc.notices[-1] == f"{greeting}, Ada"


@then("it is the only plugin, and nothing was installed from the checkout")
def alone(pi, machine, feature):
    environment = linked_python(link_path(pi.agent_dir)).parents[1]
    assert environment.is_relative_to(machine.folder)
    (site,) = environment.glob("[lL]ib/**/site-packages")
    ours = {it.name: it for it in distributions(path=[str(site)]) if it.name.startswith("piplug")}
    assert set(ours) == {"piplug", f"piplug-{feature}"}
    assert not [file for it in ours.values() for file in it.files if file.suffix == ".pth"]


@then("every feature is installed, and Pi starts with no notice")
def everything(pi):
    (site,) = linked_python(link_path(pi.agent_dir)).parents[1].glob("[lL]ib/**/site-packages")
    ours = {it.name for it in distributions(path=[str(site)]) if it.name.startswith("piplug")}
    assert ours == {package.name for package in PACKAGES}
    assert not list(site.glob("*piplug*.pth"))
    rpc = pi.rpc()
    rpc.prompt("hello")
    assert (rpc.notices, rpc.errors) == ([], [])
    assert {"goal", "lean", "undo"} <= plugin_commands(rpc)


@then("on the model of its demo tour, plain Pi does the main job")
def main_job(pi, feature, datatable):
    jobs = {name: (through, typed.split("⏎"), expected) for name, through, typed, expected in datatable[1:]}
    assert feature in jobs, (
        f"Add a row for {feature} to the table of main jobs in features/installing.feature."
    )
    through, (*earlier, last), expected = jobs[feature]
    with ExitStack() as stack:
        stack.enter_context(piplug._cli.demo.stage(pi, [entry_points(group="piplug.demo")[feature].load()]))
        (pi.agent_dir / "extensions/welcome.ts").unlink()  # its text could pass for the feature's
        if through == "terminal":
            terminal = stack.enter_context(closing(pi.terminal()))
            terminal.submit(last)
            terminal.wait_for(expected)
            return
        rpc = stack.enter_context(closing(pi.rpc()))
        for text in earlier:
            rpc.prompt(text)
        rpc.prompt(last, wait=False)
        rpc.wait_for(lambda event: expected in json.dumps(event, ensure_ascii=False))
        assert rpc.errors + [it for it in rpc.events if it.get("notifyType") == "error"] == []


@then("piplug reports the newer kit")
def newer_kit(machine):
    assert machine.run("piplug --version").strip() == f"piplug {KIT.version}.1"


@then(parsers.parse('this environment\'s doctor says "{text}"'))
def doctor(pi, machine, text):
    env = {**machine.env, "PIPLUG_PLUGINS": ""}
    done = subprocess.run([OUR_PIPLUG, "doctor"], cwd=pi.project, env=env, capture_output=True, text=True)
    assert text in done.stdout
    assert done.returncode == 1


@then("this environment's piplug run loads its own plugins, with no notice")
def run_own(pi, machine):
    env = {**machine.env, "PIPLUG_PLUGINS": "recap"}
    with closing(Rpc([OUR_PIPLUG, "run", "--mode", "rpc"], pi.project, env)) as rpc:
        assert plugin_commands(rpc) == {"recap"}
        assert rpc.notices + rpc.errors == []


@then("the first command in the project's README passes one test")
def new_project_passes(machine):
    project = machine.clone / "piplug-rain-check"
    assert "1 passed" in machine.run(first_block((project / "README.md").read_text())[0], cwd=project)
