from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from piplug import PluginError
from piplug_agent_teams.definitions import Definition, parse, render
from piplug_agent_teams.review import verdict_of

TEXT = (
    "---\nname: look\ntools: read, grep\nread-only: yes\nthinking: off\ncheck: true\ncolor: red\n---\nLook.\n"
)
quick = settings(max_examples=60, derandomize=True, deadline=None)


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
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
        (b"---\nname: a\ndescription: a: b\n---\n", "line 3 is not valid YAML"),
        (b"---\nreadonyl: true\n---\n", '"readOnly" is'),
        (b"---\nreadOnly: true\nreadOnly: false\n---\n", "given twice"),
        (b"---\nworktree: maybe\n---\n", "worktree"),
        (b"---\nname: leader\n---\n", "reserved"),
        (b"---\ntools: " + b"[" * 3000 + b"\n---\n", "not valid YAML"),
        (b"caf\xe9", "Save it as UTF-8"),
        (b"x" * 100_001, "limit"),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_a_fault_names_the_file_and_the_cause(data, message):
    with pytest.raises(PluginError, match=f"a.md.*{message}"):
        parse(data, "a", "a.md")


@quick
@given(st.text(), st.text(min_size=1), st.lists(st.sampled_from(["read", "bash"])), st.booleans())
def test_a_saved_definition_reads_back(description, check, tools, flag):
    saved = Definition(
        name="a", description=f"x{description}", check=f"x{check}", tools=tools, read_only=flag
    )
    assert parse(render(saved).encode(), "other", "") == saved.model_copy(update={"prompt": ""})


@quick
@given(st.text("-\n:[]{}&*!? ,'\"toolsname"))
def test_any_front_matter_parses_or_is_refused(text):
    with suppress(PluginError):
        assert parse(f"---\n{text}\n---\n".encode(), "a", "a.md").source == "a.md"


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
