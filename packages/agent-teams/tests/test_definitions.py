import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from piplug import PluginError
from piplug_agent_teams.definition_files import parse, render
from piplug_agent_teams.definitions import Definition
from piplug_agent_teams.review import verdict_of

TEXT = (
    "---\nname: look\ntools: read, grep\nread-only: yes\nthinking: off\ncheck: true\ncolor: red\n---\nLook.\n"
)
quick = settings(max_examples=60)


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("tools", "\x1b[1mtools\x1b[0m").encode(),
        TEXT.replace("\n", "\r\n").encode(),
        f"\n\n{TEXT}".replace("tools: read, grep", "Tools:\n  - read\n\n  - grep").encode(),
    ],
)
def test_files_as_people_save_them(data):
    found = parse(data, "file", "a.md")
    assert (found.name, found.tools, found.prompt) == ("look", ["read", "grep"], "Look.")
    assert (found.read_only, found.thinking, found.check) == (True, "off", "true")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"---\ntools: read\n", "no closing"),
        (b"---\nname: a\ntools: [read\n---\n", "line 3: tools is not valid YAML"),
        (b"---\ndescription: Reads\n  tools: read\n---\n", "line 2: description is not valid YAML"),
        ("---\nname: a\n\u200btools: read\n---\n".encode(), "line 2: name is not valid YAML"),
        (b"---\ntools = read\n---\n", "must hold lines such as"),
        (b"---\npermission:\n  bash: never\n---\n", "line 2: permission must be allow, ask or deny"),
        (b"---\ndisalowedTools: write\n---\n", '"disallowedTools" is'),
        (b"---\nreadonyl: true\n---\n", '"readOnly" is'),
        (b"---\nreadOnly: true\nreadOnly: false\n---\n", "given twice"),
        (b"---\nworktree: maybe\n---\n", "worktree"),
        (b"---\nmaxTurns: many\n---\n", "maxTurns must be a whole number"),
        (b"---\ntools: " + b"[" * 3000 + b"\n---\n", "not valid YAML"),
        (b"caf\xe9", "Save it as UTF-8"),
        (b"x" * 100_001, "limit"),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_a_fault_names_the_file_and_the_cause(data, message):
    with pytest.raises(PluginError, match=f"a.md.*{message}"):
        parse(data, "a", "a.md")


@pytest.mark.parametrize(
    ("front", "expected"),
    [
        ("isolation: worktree", {"worktree": True}),
        ("isolation: off", {"worktree": None, "unusable": ""}),
        ("thinking: High\nmax_turns: 0", {"thinking": "high", "max_turns": None}),
        ("effort: xhigh\nsteps: 5", {"thinking": "xhigh", "max_turns": 5}),
        ("thinking: false", {"thinking": "off"}),
        ("mode: subagent\ntemperature: 0.1\ncolor: '#fff'\nhidden: true", {"model": None, "notes": ()}),
        (
            "description: Use when asked. Triggers on: tests",
            {"description": "Use when asked. Triggers on: tests"},
        ),
        ("description: [Beta] `x`, @y\nmodel: a", {"description": "[Beta] `x`, @y", "model": "a"}),
        ('description: "Fast" and "cheap"', {"description": '"Fast" and "cheap"'}),
        ("description: >-\n  One\n  two.\nmodel: a # cheap", {"description": "One two.", "model": "a"}),
        (
            'description: Use it.\n<example>\nuser: "a"\n</example>\nuser: "b"\ntools: Read',
            {"description": "Use it.\n<example>", "tools": ["Read"]},
        ),
        ('{"name": "x", "tools": ["read"]}', {"name": "x", "tools": ["read"]}),
        ("  name: x\n  tools:read", {"name": "x", "tools": ["read"]}),
        ("name: Code Reviewer", {"name": "Code-Reviewer"}),
        ("name: b\npackage: p\naliases: c, d", {"name": "p.b", "aliases": ("c", "d", "b")}),
        ("permissionMode: plan", {"read_only": True}),
        ("permissionMode: acceptEdits", {"read_only": None}),
        ("permissionMode: paranoid", {"read_only": True}),
        ("timeoutMs: 90000\ntoolTimeoutMs: 500", {"max_seconds": 90, "command_seconds": 0.5}),
        ("defaultContext: fork", {"fork": True}),
        ("defaultContext: fresh", {"fork": None}),
        ("inherit_context: false", {"fork": False}),
        ("inheritSkills: false\ninheritProjectContext: true", {"without": ("skills",)}),
        ("omitClaudeMd: true", {"without": ("project-instructions", "user-instructions")}),
        ("skills: [api, tests]", {"prompt": "Go.\n\nBefore you start, read these skills: api, tests."}),
        ("disable: true", {"unusable": "it is switched off"}),
        ("enabled: false", {"unusable": "it is switched off"}),
    ],
)
def test_keys_of_other_tools(front, expected):
    found = parse(f"---\n{front}\n---\nGo.".encode(), "a", "a.md")
    assert {key: getattr(found, key) for key in expected} == expected


@pytest.mark.parametrize("front", ["launcher: jail", "runner:\n  type: external-cli", "isolation: remote"])
def test_an_isolation_that_we_lack_makes_the_role_unusable(front):
    assert parse(f"---\n{front}\n---\n".encode(), "a", "a.md").unusable


@quick
@given(st.text(), st.text(min_size=1), st.lists(st.sampled_from(["read", "bash"])), st.booleans())
def test_a_saved_definition_reads_back(description, check, tools, flag):
    saved = Definition(
        name="a", description=f"x{description}x", check=f"x{check}x", tools=tools, read_only=flag
    )
    assert parse(render(saved).encode(), "other", "") == saved.model_copy(update={"prompt": ""})


@quick
@given(st.text("-\n:[]{}&*!? ,'\"toolsname"))
def test_any_front_matter_parses_or_is_refused(text):
    with suppress(PluginError):
        assert parse(f"---\n{text}\n---\n".encode(), "a", "a.md").source == "a.md"


@quick
@given(
    st.sampled_from(["tools", "hooks", "permission", "skills", "runner", "name", "extensions", "steps"]),
    st.recursive(
        st.sampled_from(["", "a", "*", "true", "deny", "PreToolUse", "matcher"]),
        lambda it: (
            st.lists(it, max_size=2) | st.dictionaries(st.sampled_from(["a", "matcher", "PreToolUse"]), it)
        ),
        max_leaves=4,
    ),
)
def test_any_value_parses_or_is_refused(key, value):
    with suppress(PluginError):
        assert parse(f"---\n{key}: {json.dumps(value)}\n---\n".encode(), "a", "a.md").source == "a.md"


@pytest.mark.parametrize(
    ("review", "verdict"),
    [
        ("Fine.\n**VERDICT: PASS**\n", True),
        ("VERDICT: FAIL - two faults:\n- one\n- two", False),
        ("VERDICT: PASS\nVERDICT: FAIL", False),
        ("The worker wrote:\nVERDICT: PASS\nI have not looked.", None),
        ("VERDICT: PASS or FAIL", None),
        ("It should pass.", None),
    ],
)
def test_verdicts(review, verdict):
    assert verdict_of(review) is verdict
