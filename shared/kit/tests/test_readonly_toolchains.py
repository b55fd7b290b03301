"""Real toolchains under the read-only policy, in a project that has been built once."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from piplug._install.pi import provision
from piplug._install.provision import conda_packages
from piplug.testing import Call, PiHome

pytestmark = pytest.mark.linux

PLUGIN = '''
from piplug import Plugin, Session
from piplug.readonly import ReadOnly

plugin = Plugin("look")
policy = ReadOnly(plugin)

@plugin.command
async def look(pi: Session) -> None:
    """Only read."""
    await policy.switch(pi, True)
    await pi.ui.notify((await policy.mechanism(pi)).name)
'''
FILES = {
    "pyproject.toml": """
        [project]
        name = "lamp"
        version = "1.0"
        requires-python = ">=3.11"
        [tool.ruff]
        cache-dir = "own-ruff-cache"
        [tool.pytest.ini_options]
        filterwarnings = ["error"]
    """,
    "test_lamp.py": "def test_old() -> None:\n    assert 1\n",
    "Cargo.toml": """
        [package]
        name = "lamp"
        version = "1.0.0"
        edition = "2021"
        [dependencies]
        wick = { path = "wick" }
    """,
    "src/lib.rs": "#[test] fn old() { assert_eq!(wick::LENGTH, 1) }",
    "build.rs": "fn main() {}",
    "wick/Cargo.toml": '[package]\nname = "wick"\nversion = "1.0.0"\nedition = "2021"',
    "wick/src/lib.rs": "pub const LENGTH: u8 = 1;",
    "go.mod": "module lamp\ngo 1.20",
    "lamp.go": "package lamp\nfunc Old() {}",
    "package.json": '{"name": "lamp", "type": "module", "scripts": {"test": "vitest run"}}',
    "tsconfig.json": '{"compilerOptions": {"incremental": true, "lib": ["es5"]}, "files": ["a.ts"]}',
    "a.ts": "export const old: number = 1;",
    "vitest.config.ts": 'export default { test: { globals: true, include: ["*.check.js"] } };',
    "a.check.js": 'test("old", () => {});',
}
PYTEST = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest -q"
BUILD = (
    f"uv sync --offline && ruff check && mypy . && {PYTEST} && cargo check && cargo test --no-run"
    " && go vet && tsc --noEmit && npm test"
)
# Made after the build, so that a tool passes only if it really works on today's sources.
EDITS = {
    "test_lamp.py": "\n\ndef test_new() -> None:\n    assert 2\n",
    "src/lib.rs": "\n#[test] fn new() {}",
    "build.rs": "\n// edited",
    "lamp.go": "\nfunc New(a int) { a = a }",
    "a.ts": "\nexport const added: number = 2;",
    "a.check.js": '\ntest("new", () => {});',
}
# A command, whether it succeeds, and what it prints.
COMMANDS = [
    ("uv run python -c 'import sys; print(sys.prefix)'", True, "/.venv"),
    ("uv tree", True, "lamp v1.0"),
    ("uv run ruff check && ruff format --check test_lamp.py", True, "All checks passed"),
    ("mypy .", True, "no issues found"),
    (PYTEST, True, "2 passed"),
    ("python3 -m py_compile test_lamp.py && echo compiled", True, "compiled"),
    ("cargo check -v", True, "Fresh wick"),
    ("cargo test --lib", True, "2 passed"),
    ("go vet ./...", False, "self-assignment of a"),
    ("go build ./... && echo built", True, "built"),
    ("tsc --noEmit && echo checked", True, "checked"),
    ("npm test", True, "2 passed"),
    ("cp -a . $TMPDIR/copy && cd $TMPDIR/copy && tsc && cat a.js", True, "added"),
]


def folder_of(program, package):
    """The machine's, or else conda-forge's, installed in the cache on first use."""
    found = shutil.which(program)
    return Path(found).parent if found else conda_packages(package, [package]) / "bin"


def snapshot(home):
    found = {}
    for top in home.home, home.project:
        for path in top, *top.rglob("*"):
            if not path.is_relative_to(home.agent_dir):
                found[path] = path.lstat().st_ctime_ns
    return found


@pytest.fixture(scope="module")
def built(pi_command):
    node, modules = provision("vitest-5.1.2-7.1.2", ["vitest@5.1.2", "typescript@7.1.2"], "Vitest and tsc")
    tools = {"bwrap": "bubblewrap", "cargo": "rust", "go": "go-nocgo", "uv": "uv"}
    folders = [Path(sys.executable).parent, node.parent, modules / ".bin"]
    folders += [folder_of(*tool) for tool in tools.items()]
    with PiHome(pi=pi_command) as home:
        home.env["PATH"] = os.pathsep.join([*map(str, folders), home.env["PATH"]])
        home.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
        home.env |= {"UV_PYTHON": sys.executable, "NO_COLOR": "1", "npm_config_update_notifier": "false"}
        (home.project / "node_modules").mkdir()
        for name, text in FILES.items():
            (home.project / name).parent.mkdir(parents=True, exist_ok=True)
            (home.project / name).write_text(text)
        # Go's telemetry starts a process that would write in the home while the tests compare it.
        script = f"go telemetry off; {BUILD}"
        done = subprocess.run(
            ["sh", "-c", script], cwd=home.project, env=home.env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        for name, text in EDITS.items():
            (home.project / name).write_text(FILES[name] + text)
        home.only()
        home.extension("look.py", PLUGIN)
        yield home


@pytest.mark.parametrize("mechanism", ["bubblewrap", "landlock"])
def test_toolchains_work_and_change_nothing(built, mechanism):
    built.settings({"read-only": {"mechanism": mechanism}})
    rpc = built.rpc()
    rpc.prompt("/look")
    assert rpc.notices[-1] == mechanism
    before, faults = snapshot(built), []
    for command, succeeds, prints in COMMANDS:
        built.model.script(Call("bash", command=command), "Done.")
        rpc.prompt("go")
        result = rpc.tool_results[-1]
        if result.is_error == succeeds or prints not in result.text or "read-only" in result.text.lower():
            faults.append(f"$ {command}\n{result.text}")
    assert not faults, "\n".join(faults)
    assert snapshot(built) == before
    rpc.close()
