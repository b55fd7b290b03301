import re
import subprocess
import sys
from pathlib import Path

import wire_types

MISTAKES = """\
from piplug._wire import protocol
from piplug._wire.connection import Connection


async def use(pi: Connection) -> None:
    await pi.call(protocol.compact, instructions=None)
    await pi.call(protocol.compcat, instructions=None)  # wrong
    await pi.call(protocol.compact, instruction=None)  # wrong
    await pi.call(protocol.compact, instructions=1)  # wrong
    await pi.call(protocol.change_pane, key="", text=None, titel="")  # wrong
    (await pi.call(protocol.totals)).costs  # wrong
    async for action in pi.stream(protocol.open_pane, key="", plugin="", options={}):
        action["txet"]  # wrong
"""


def test_the_bridges_types_are_those_of_the_protocol():
    assert wire_types.TARGET.read_text("utf-8") == wire_types.generate()


def test_a_wrong_operation_or_field_fails_the_type_check(tmp_path):
    root = Path(__file__).parents[3]
    (tmp_path / "mistakes.py").write_text(MISTAKES)
    command = [sys.executable, "-m", "mypy", "--no-error-summary", tmp_path / "mistakes.py"]
    said = subprocess.run(command, cwd=root, capture_output=True, text=True).stdout
    flagged = {int(number) for number in re.findall(r":(\d+): error:", said)}
    assert flagged == {number for number, line in enumerate(MISTAKES.splitlines(), 1) if "# wrong" in line}, (
        said
    )
