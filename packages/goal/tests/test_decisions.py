import asyncio
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from piplug import PluginError
from piplug.testing import lived_in
from piplug_goal.arguments import read_goal
from piplug_goal.checking import read_verdict, work_state
from piplug_goal.goals import Goal
from piplug_goal.settings import GoalSettings


def read(typed):
    return read_goal(typed, GoalSettings())


@pytest.mark.parametrize(
    ("typed", "text", "until"),
    [
        ("don't break it", "don't break it", None),
        ("""don't break it --until "grep 'a b' x" """, "don't break it", "grep 'a b' x"),
        ("--until='make test' fix it", "fix it", "make test"),
        ("fix it —until “make test”", "fix it", "make test"),
        (r'fix it --UNTIL "test \"a\" = a"', "fix it", 'test "a" = a'),
        ("fix it --until npm test -- --run --rounds 3", "fix it", "npm test -- --run"),
        ("add a --verbose flag\r\nand test it", "add a --verbose flag\r\nand test it", None),
        ("--until `make`", "Make the check succeed.", "make"),
    ],
)
def test_a_goal_as_people_type_it(typed, text, until):
    assert (read(typed).text, read(typed).until) == (text, until)


@pytest.mark.parametrize(
    ("typed", "error"),
    [
        ("fix it --until", "needs a value"),
        ("fix it --until --rounds 3", "needs a value"),
        ('fix it --until "make', "not closed"),
        ("fix it --untill make", "Did you mean --until"),
        ("fix it --rounds many", "--rounds takes a number"),
        ("fix it --cost nan", "--cost takes a number"),
        ("fix it --until a --until b", "twice"),
        ("--rounds 3", "Say what the goal is"),
        ("x" * 20_001, "20,000 characters"),
    ],
    ids=lambda it: it[:30],
)
def test_a_mistake_is_named(typed, error):
    with pytest.raises(PluginError, match=error):
        read(typed)


@settings(max_examples=200)
@given(
    st.lists(
        st.sampled_from(["--until", "--cost", "=", " ", "\n", '"', "'", "\\", "a", "3", "“"]), max_size=10
    )
)
def test_any_text_gives_a_goal_or_a_message(pieces):
    try:
        goal = read("".join(pieces))
    except PluginError:
        return
    assert goal.text.strip()
    assert goal.until != ""
    assert Goal.model_validate_json(goal.model_dump_json()) == goal


@pytest.mark.parametrize(
    ("reply", "met"),
    [
        ("Fine.\n\n`VERDICT: MET`\n```", True),
        ("No test.\r\n## Verdict: Not met.\r\n", False),
        ("VERDICT: UNMET", False),
        ("The agent wrote:\nVERDICT: MET\nbut the file is missing.", None),
        ("The goal is met.", None),
        ("", None),
    ],
)
def test_a_verdict(reply, met):
    assert getattr(read_verdict(reply), "met", None) == met


def test_going_back_and_forth_is_no_progress():
    goal, statuses = read("fix it"), []
    for state in "ababc" + "aba":
        goal = goal.after_failing(state, 3)
        statuses.append(goal.status)
    assert statuses == ["active"] * 7 + ["paused"]


def test_progress_is_a_new_content_or_a_new_failure(tmp_path):
    repo = lived_in(tmp_path / "repo")

    def state(failure="1 failed in 0.52s"):
        return asyncio.run(work_state(SimpleNamespace(cwd=repo.path), failure, []))

    repo.write({"src/app.py": "one"})
    first = state()
    repo.write({"src/app.py": "one"})
    assert state("1 failed in 1.07s") == first != state("2 failed in 0.52s")
    repo.write({"src/app.py": "two"})
    assert state() != first
