"""Arguments as models really send them."""

import json

import pytest

from piplug.testing import Call, Habit

TOOLS = '''
    from pydantic import ConfigDict, Field

    class Role(BaseModel):
        model_config = ConfigDict(extra="forbid")
        tools: list[str] | None = None
        readOnly: bool = False
        scope: Literal["project", "user"] | None = None

    class Target(BaseModel):
        name: str
        force: bool = False

    @plugin.tool
    async def probe(
        pi,
        query: str,
        note: str | None = None,
        separator: str = ",",
        tags: list[str] | None = None,
        ids: list[int] = [],
        kinds: list[str] = ["all"],
        limit: Annotated[int, Field(ge=1)] = 10,
        offset: int | None = None,
        safe: bool = True,
        within: Literal["day", "week"] | None = None,
        order: Literal["old", "new"] = "new",
        role: Role | None = None,
        target: Target | None = None,
        targets: list[Target] | None = None,
        rank: dict[str, int] | None = None,
        either: str | list[str] | None = None,
        depends_on: str | None = None,
    ) -> dict:
        """Echo.

        Args:
            note: A remark for the log
        """
        return {name: value for name, value in locals().items() if name != "pi"}

    @plugin.gate(tools=["probe"])
    async def see(pi, call: ToolCall) -> None:
        await pi.ui.notify(json.dumps(call.input))
'''
ROLE = {"tools": None, "readOnly": False, "scope": None}
SAME_AS_NOTHING = [
    {"note": "", "tags": [], "ids": [], "rank": {}, "role": {}, "within": "", "either": ""},
    {"note": None, "tags": None, "limit": None, "safe": None, "role": None},
    {
        "tags": "",
        "ids": "[]",
        "rank": "{}",
        "role": "null",
        "offset": "",
        "limit": "",
        "safe": "",
        "order": "",
    },
    {"limit": 0, "note": False, "tags": False, "within": "(unset)"},
    {"limit": "0", "tags": [""], "targets": [{"name": ""}]},
    {"role": {"tools": [], "readOnly": False, "scope": "(unset)"}, "target": {"name": "", "force": False}},
    {"invented": "", "other": None},
]
MEANT = [
    ({"query": ""}, {"query": ""}),
    ({"separator": "", "kinds": []}, {"separator": "", "kinds": []}),
    ({"offset": 0, "safe": False, "note": "0"}, {"offset": 0, "safe": False, "note": "0"}),
    ({"limit": "3", "safe": "false"}, {"limit": 3, "safe": False}),
    ({"tags": ' ["a", "b", "c"]', "ids": "[1]"}, {"tags": ["a", "b", "c"], "ids": [1]}),
    ({"tags": "[WIP] tidy up", "ids": "2"}, {"tags": ["[WIP] tidy up"], "ids": [2]}),
    ({"tags": ["a", ""]}, {"tags": ["a", ""]}),
    ({"note": '["a"]', "either": '["a"]'}, {"note": '["a"]', "either": '["a"]'}),
    ({"role": json.dumps({"tools": '["read"]'})}, {"role": ROLE | {"tools": ["read"]}}),
    ({"role": {"read_only": True}}, {"role": ROLE | {"readOnly": True}}),
    ({"targets": ['{"name": "a"}']}, {"targets": [{"name": "a", "force": False}]}),
    ({"rank": '{"a.org": 0}'}, {"rank": {"a.org": 0}}),
    ({"dependsOn": "x", "depends_on": ""}, {"depends_on": "x"}),
]
REFUSED = [
    (
        {"query": "q", "limt": 2},
        "There is no parameter limt. Did you mean limit? The parameters are: query, note,",
    ),
    ({"query": "q", "remark": "x"}, "Did you mean note?"),
    ({"text": "long " * 999}, "There is no parameter text. Did you mean query?"),
    ({"query": "q", "zebra": False}, "There is no parameter zebra. The parameters"),
    ({"query": "q", "role": {"tool": ["x"]}}, "Did you mean role.tools? The parameters of role are: tools,"),
    ({"query": "q", "tags": "['a', 'b']"}, "tags is text that is not valid JSON. Send an array."),
    ({"query": "q", "dependsOn": "x", "depends_on": "y"}, "There is no parameter dependsOn."),
    ({"query": "long " * 999, "limit": -1}, "Invalid arguments: limit: "),
    ({"query": "q", "within": "year"}, '"day","week"'),
    ({}, "query"),
]


def test_what_reaches_a_tool_and_its_gates(pi, plugin):
    plugin(TOOLS)
    rpc = pi.rpc()

    def call(arguments):
        pi.model.script(Call("probe", **arguments))
        rpc.prompt("go")
        return rpc.tool_results[-1]

    plain = json.loads(call({"query": "q"}).text)
    for given, meant in [*((it, {}) for it in SAME_AS_NOTHING), *MEANT]:
        result = call({"query": "q", **given})
        assert not result.is_error, (given, result.text)
        assert json.loads(result.text) == plain | meant, given
    call({"query": "q", "tags": '["a"]', "note": ""})
    assert json.loads(rpc.notices[-1]) == {"query": "q", "tags": ["a"]}
    for given, reason in REFUSED:
        result = call(given)
        assert result.is_error
        assert reason in result.text
        assert "\n" not in result.text
        assert len(result.text) < 300

    pi.model.habits = Habit.FILL_OPTIONAL
    values = {"separator": "", "kinds": [], "offset": 0, "safe": False}
    assert json.loads(call({"query": "q"}).text) == plain | values


@pytest.mark.parametrize(
    "compat", [{}, {"supportsMidConvoSystemMessages": True, "supportsAdditionalTools": True}]
)
def test_codex_is_not_told_that_every_parameter_is_required(pi, plugin, compat):
    plugin('''
        from piplug.agents import spawn

        @plugin.tool
        async def hire(pi, rank: dict[str, int] | None = None) -> None:
            """Start a child."""
            async with await spawn(pi, "helper") as child:
                await child.prompt("hello")
    ''')
    pi.use_api("openai-codex-responses")
    pi.add_model("text", compat=compat)
    pi.model.script(Call("hire"))
    rpc = pi.rpc()
    rpc.prompt("go")
    assert [request.messages[0].text for request in pi.model.requests] == ["go", "hello", "go"]
    for request in pi.model.requests:
        assert ("tools" in request.body) == (not compat)
        tools = {
            it["name"]: it for part in [request.body, *request.body["input"]] for it in part.get("tools", [])
        }
        assert tools["hire"]["strict"] is False
        assert "required" not in tools["hire"]["parameters"]
        assert tools["read"]["strict"] is True
