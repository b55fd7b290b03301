import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from piplug import PluginError
from piplug_todo import lists
from piplug_todo.items import Todos
from piplug_todo.plans import steps_of

IDS = st.lists(st.integers(0, 6), max_size=2)
CHANGES = st.tuples(st.lists(st.text(max_size=3), max_size=3), IDS, IDS, IDS)


@settings(max_examples=150)
@given(st.lists(CHANGES, max_size=8))
def test_an_unfinished_item_keeps_its_id_until_it_is_dropped(changes):
    todos = Todos()
    for add, start, done, drop in changes:
        try:
            after = todos.changed(add, start, done, drop)
        except PluginError:
            continue
        texts = {it.id: it.text for it in after.items}
        assert len(texts) == len(after.items)
        assert all(texts.get(it.id) == (None if it.id in drop else it.text) for it in todos.unfinished)
        assert all(it.status == "done" for it in after.items if it.id in done)
        assert Todos.model_validate_json(after.model_dump_json()) == after
        todos = after


def test_adding_to_a_finished_list_begins_a_new_one():
    finished = Todos().changed(add=["a"], done=[1])
    assert str(finished.changed(add=["b\n\x1b[2Jc"], start=[1])) == "#1 [started] b c"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"done": [7]}, "no item #7"),
        ({"add": [" "]}, "1 to 300"),
        ({"add": ["x" * 301]}, "1 to 300"),
        ({"add": ["x"] * 101}, "at most 100"),
    ],
)
def test_refusals(change, message):
    with pytest.raises(PluginError, match=message):
        Todos().changed(**change)


@pytest.mark.parametrize(
    "plan",
    [
        "# T\n\n1. Dig a\n   hole\n   - with a spade\n2) **Plant**\n\n```\n3. code\n```\n- a remark",
        "# T\r\n## Why\r\n1. Shade\r\n## Steps\r\n- Dig a hole\r\n- Plant\r\n## Verify\r\n1. Look",
        "# T\n### Step 1: Dig a hole\n1. Find a spade\n### Step 2 - Plant",
        "# T\n## Plan\nGrow a tree.\n## Proposed steps\n- Dig a hole\n- Plant",
        "# T\n1. Dig a hole\n2. Plant\n## Test plan\n- Look\n## Next steps\n- Water",
        "# T\n## Plan\n- Grow a tree\n## **Tasks**\n- Dig a hole\n- Plant",
        "# T\n## Implementation\n## Step 1: Dig a hole\n## Step 2: Plant",
        "# T\n## Changes\n1. Dig a hole\n2. Plant\n## Open questions\n### Kind\n1. Oak?\n## Risks\n1. Frost",
        "# T\n## 1. Context\n## 2. Dig a hole\n## 3. Plant\n## 4. Out of scope\n1. Harvest",
        "- [x] Buy\n- [ ] Dig a hole\n* [ ] Plant",
        "# T\n## Steps\n  1. Dig a hole\n  2. Plant",
        "# T\n## Steps\n\n    - Dig a hole\n    - Plant",
        "T\n=\n\nFiles\n-----\n- a.py\n\nSteps\n-----\n- Dig a hole\n- Plant\n\nRisks\n-----\n1. Frost",
        "##\xa0Steps\n1.\xa0Dig\xa0a hole\0\n\x1b[32m2. Plant\x1b[0m",
        "\ufeff# Steps\r- Dig a hole\r- Plant",
        "# Plan\n- a.py\n\n**Steps:**\n- Dig a [hole](https://example.org)\n- Plant",
        "# Summary\n1.\tDig a hole\n  - with a spade\n2.\tPlant\n\n> 3. Quoted\n\n<!--\n4. Hidden\n-->",
        "## Steps ##\n1. [x] Buy\n2. [ ] Dig a hole\n\n   ````\n   ```\n   1. code\n   ````\n3. Plant",
    ],
)
def test_steps_of_a_plan(plan):
    assert steps_of(plan) == ["Dig a hole", "Plant"]


def test_a_step_keeps_the_marks_that_are_part_of_names():
    step = "Edit __init__.py, `a**b**`, src/**/*.py and Vec<T>"
    assert steps_of(f"1. {step}") == [step]


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from(["# ", "Steps", "\n", "\n\n", "1. ", "- ", "[ ] ", "  ", "```", "**", "x", "="]))
)
def test_the_steps_of_any_text_fit_the_list(pieces):
    steps = steps_of("".join(pieces))
    assert [item.text for item in Todos().changed(add=steps).items] == steps


def test_a_plan_without_steps():
    assert steps_of("# T\n\nJust do it.\n\n## Files\n- a.py") == []


def test_a_long_step_is_cut_even_without_spaces():
    assert steps_of("1. " + "掘" * 400) == ["掘" * 299 + "…"]


def test_a_version_1_entry_still_opens():
    stored = '{"version": 1, "items": [{"id": 2, "text": "a", "status": "started"}], "next_id": 4}'
    assert lists.kind == "todo.todos"
    assert str(Todos.model_validate_json(stored).changed(add=["b"])) == "#2 [started] a\n#4 [open] b"
