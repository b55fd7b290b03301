import enum
import json
import re
from pathlib import Path
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field

from piplug import Plugin, PluginError, Session
from piplug._plugin.tools import _as_output
from piplug.messages import ImagePart
from piplug.testing import APIS, Call


class Colour(enum.Enum):
    RED = "red"


class Box(BaseModel):
    title: str
    colour: Colour | None = None


class Tree(BaseModel):
    children: list["Tree"]


def test_the_schema_is_short_and_complete():
    plugin = Plugin("probe")

    @plugin.tool
    async def pack(
        pi: Session,
        path: Path,
        boxes: list[Box],
        json: Annotated[int, Field(ge=1)] = 2,
        mode: Literal["a", "b"] | None = None,
    ):
        """Pack things.

        Args:
            path: Where to,
                exactly.
            mode: How.
        """

    tool = plugin._tools["pack"]
    assert tool.description == "Pack things."
    box = {"title": {"type": "string"}, "colour": {"enum": ["(unset)", "red"], "type": "string"}}
    assert tool.schema == {
        "type": "object",
        "required": ["path", "boxes"],
        "properties": {
            "path": {"type": "string", "description": "Where to, exactly."},
            "boxes": {"type": "array", "items": {"type": "object", "required": ["title"], "properties": box}},
            "json": {"type": "integer", "minimum": 1, "default": 2},
            "mode": {"type": "string", "enum": ["(unset)", "a", "b"], "description": "How."},
        },
    }


async def undocumented(pi: Session): ...
async def untyped(pi: Session, what):
    """Doc."""


async def no_session(path: str):
    """Doc."""


async def recursive(pi: Session, tree: Tree):
    """Doc."""


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (undocumented, "needs a docstring"),
        (untyped, "a type for `what`"),
        (no_session, "must be `pi: Session`"),
        (recursive, "Tree contains itself"),
    ],
)
def test_a_tool_that_cannot_work_is_refused_when_declared(function, cause):
    with pytest.raises(PluginError, match=cause):
        Plugin("probe").tool(function)


@pytest.mark.parametrize("api", APIS)
def test_arguments_and_results(pi, plugin, api):
    plugin('''
        class Sum(BaseModel):
            total: int

        @plugin.tool
        def add(pi, numbers: list[int], start: int | None = None) -> Sum:
            """Add up."""
            return Sum(total=sum(numbers, start or 0))

        @plugin.tool
        async def refuse(pi) -> ToolOutput:
            """Refuse."""
            return ToolOutput("Not today.", details={"why": 1}, is_error=True)
    ''')
    pi.use_api(api)
    calls = [Call("add", numbers=[1, 2], start=None), Call("add", numbers=[1], typo=1), Call("refuse")]
    pi.model.script(*calls)
    rpc = pi.rpc()
    rpc.prompt("go")
    added, mistyped, refused = rpc.tool_results
    assert json.loads(added.text) == {"total": 3}
    assert mistyped.is_error
    assert "typo" in mistyped.text
    assert (refused.text, refused.is_error, refused.details) == ("Not today.", True, {"why": 1})


def test_progress_and_cancellation(pi, plugin):
    plugin('''
        @plugin.tool
        async def dig(pi) -> str:
            """Dig."""
            await pi.progress("1 m deep")
            try:
                await asyncio.sleep(60)
            except asyncio.CancelledError:
                await pi.ui.notify("put the spade away")
                raise
    ''')
    pi.model.script(Call("dig"))
    rpc = pi.rpc()
    rpc.prompt("go", wait=False)
    assert rpc.wait_for("tool_execution_update")["partialResult"]["content"][0]["text"] == "1 m deep"
    rpc.abort()
    rpc.wait_until(lambda: rpc.notices == ["put the spade away"])
    assert rpc.tool_results[0].is_error


def test_long_output_is_cut_with_the_rest_in_a_file(pi, plugin, tmp_path):
    plugin('''
        @plugin.tool
        async def flood(pi) -> str:
            """Say a lot."""
            return "\\n".join(f"{n} " + "é" * 100 for n in range(1, 20_001))
    ''')
    pi.env["TMPDIR"] = str(tmp_path)
    pi.model.script(Call("flood"))
    rpc = pi.rpc()
    rpc.prompt("go")
    text = rpc.tool_results[0].text
    assert len(text.encode()) <= 50_000
    path, offset = re.search(r"in (\S+) from offset=(\d+)", text).groups()
    assert text.split("\n")[-3].split()[0] == offset
    assert Path(path).read_text(encoding="utf-8").split("\n")[-1].startswith("20000 ")


def test_line_separators_and_lone_surrogates_arrive_unchanged(pi, plugin):
    plugin('''
        @plugin.hook
        async def mark(pi, event: Input) -> ReplaceInput:
            return ReplaceInput(event.text + "!")

        @plugin.hook
        async def same(pi, event: Context) -> ReplaceMessages:
            return ReplaceMessages(event.messages)

        @plugin.tool
        async def echo(pi, text: str) -> str:
            """Echo."""
            return text
    ''')
    text = "a\u2028b\u2029c\x85d\ud83d 😀\r\n"
    pi.model.script(Call("echo", text=text))
    rpc = pi.rpc()
    rpc.prompt(text)
    assert rpc.tool_results[0].text == text
    assert next(it for it in rpc.messages() if it["role"] == "user")["content"][0]["text"] == text + "!"
    assert "a\u2028b\u2029c" in pi.model.requests[-1].messages[-1].text
    assert rpc.notices == []


def test_two_dialogs_at_once_take_turns(pi, plugin):
    plugin('''
        @plugin.tool
        async def check(pi, what: str) -> str:
            """Ask."""
            return f"{what} {await pi.ui.confirm(what)}"
    ''')
    pi.model.script([Call("check", what="first?"), Call("check", what="second?")], "Both answered.")
    terminal = pi.terminal()
    terminal.submit("go")
    terminal.wait_for("Yes")
    terminal.press("enter")
    terminal.wait_for(lambda: "first? True" in terminal.screen and "Yes" in terminal.screen)
    terminal.press("down", "enter")
    terminal.wait_for("Both answered.")
    assert [it.text for it in pi.model.requests[-1].messages[-2:]] == ["first? True", "second? False"]


def test_what_a_tool_may_return():
    picture = ImagePart(data="AAAA", mime_type="image/png")
    assert _as_output(["Look:", picture]).content == ["Look:", picture]
    assert _as_output({Path("é"): [Colour.RED, None]}).content == '{"é": ["red", null]}'
    assert _as_output(["a", "b"]).content == '["a", "b"]'
