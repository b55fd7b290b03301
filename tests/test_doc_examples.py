"""The examples that the guides open with, run as they are written."""

import re
from pathlib import Path

from piplug.testing import Call

DOCS = Path(__file__).parents[1] / "docs"
# What the pages leave out of an example that is only part of a plugin.
PREAMBLE = """
from piplug import Block, Plugin, Session, ToolCall
from piplug.events import PromptSection, Section
plugin = Plugin("{}")
"""


def install(pi, page, *blocks):
    found = re.findall(r"```python\n(.*?)```", (DOCS / f"{page}.md").read_text("utf-8"), re.DOTALL)
    pi.extension(
        f"{page.replace('-', '_')}.py", PREAMBLE.format(page) + "\n".join(found[at] for at in blocks)
    )


def test_the_guides_examples_do_what_they_say(pi):
    pi.only()
    pi.settings({"laps": {"lapName": "Round"}})
    (pi.project / "STYLE.md").write_text("Be brief.")
    install(pi, "api", 0, 1)
    install(pi, "hooks", 0, 1)
    install(pi, "state", 0)
    install(pi, "files", 0)
    install(pi, "own-commands", 0)
    install(pi, "context", 0, -2)
    rpc = pi.rpc()

    for command in "/hello everyone", "/hello everyone else", "/lap", "/lap":
        rpc.prompt(command)
    assert rpc.notices == ["Hello, everyone.", "Hello, everyone else.", "Round 1", "Round 2"]

    pi.model.script(
        Call("bash", command="sudo -V"),
        Call("write", path="../outside.txt", content="x"),
        Call("run_tests", command="true"),
        "Done.",
    )
    rpc.prompt("tl;dr")
    assert [it.text for it in rpc.tool_results] == [
        "Do not use sudo here.",
        "Stay in the project.",
        "Passed.",
    ]
    assert pi.model.requests[0].messages[-1].text == "tl;dr\n\nAnswer in one sentence."
    assert "Read STYLE.md" in pi.model.requests[0].system

    rpc.prompt("/tidy")
    pi.model.script(Call("bash", command="echo git push"), "Done.")
    rpc.prompt("go on", wait=False)
    rpc.dialog().cancel()
    rpc.wait_settled()
    results = [it.text for it in pi.model.requests[-1].messages if it.role == "tool"]
    assert results == ["The call failed.", "The call failed.", "Passed.", "The user said no."]
