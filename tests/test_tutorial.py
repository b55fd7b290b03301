import re
import runpy
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

from piplug.testing import Call, PiHome

PAGE = Path(__file__).parents[1] / "docs" / "tutorial.md"
*PLUGIN, TEST = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)


def test_the_plugin_does_what_the_page_says(pi):
    pi.only()
    pi.extension("notes.py", "\n\n".join(PLUGIN))
    pi.settings({"notes": {"shown": 1}})
    rpc = pi.rpc()
    for typed in "/note", "/note one", "/note two", "/note show":
        rpc.prompt(typed)
    assert rpc.notices == ["/note: Say what to note, as in /note buy milk.", "Noted.", "Noted."]
    assert rpc.widgets == {"notes": ["• two"]}
    pi.model.script(Call("write", path=".env", content=""))
    rpc.prompt("go", wait=False)
    rpc.dialog().answer(False)
    rpc.wait_settled()
    assert rpc.tool_results[0].text == "The user keeps .env as it is."
    resumed = pi.rpc("--continue")
    resumed.wait_until(lambda: resumed.widgets == {"notes": ["• two"]})


def test_the_pages_own_test_passes(tmp_path, pi_command):
    (tmp_path / "notes.py").write_text("\n\n".join(PLUGIN), encoding="utf-8")
    (tmp_path / "test_notes.py").write_text(TEST, encoding="utf-8")
    ran = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True, text=True)
    assert "1 passed" in ran.stdout, ran.stdout


def test_the_last_step_gives_a_project_whose_test_passes(tmp_path, pi_command):
    subprocess.run([sys.executable, "-m", "piplug", "new", "notes"], cwd=tmp_path, check=True)
    project = tmp_path / "piplug-notes"
    test = runpy.run_path(str(next(project.glob("tests/*.py"))))["test_pi_loads_it"]
    for source, passes in ("\n\n".join(PLUGIN), True), ("import piplug, missing", False):
        with PiHome() as pi, nullcontext() if passes else pytest.raises(AssertionError):
            pi.extension("notes.py", source)
            pi.only = lambda name, only=pi.only: only()  # a file stands in for the installed project
            test(pi)
