from hypothesis import given
from hypothesis import strategies as st

from piplug.views import as_text
from piplug_plan_mode.changes import changes
from piplug_plan_mode.views import draw_review

plans = st.lists(st.text("ab .", min_size=1).map(str.strip).filter(bool), max_size=8, unique=True)


def shown(old, new):
    return as_text(draw_review(new, changes(old, new), styled=False))


def test_an_inserted_step_does_not_make_the_later_ones_look_changed():
    assert shown("1. Read\n2. Write", "1. Think\n\n2. Read\n3. Write").splitlines()[1:3] == [
        "+ 1. Think",
        "── The whole plan ──",
    ]


def test_an_edited_line_marks_its_words():
    assert "~ Use an LRU of[- 100-][+ 500+] items" in shown(
        "Use an LRU of 100 items", "Use an LRU of 500 items"
    )


def test_a_rewritten_plan_comes_before_its_changes():
    old, new = ("\n".join(f"{word}{n}" for n in range(20)) for word in ("old", "new"))
    text = shown(old, new)
    assert text.index(new) < text.index("- old0")


def test_the_longest_plans_are_compared_too():
    old = "\n".join(map(str, range(15_000)))
    assert [line.pieces for line in changes(old, f"{old}\nmore")] == [[("+", "more")]]


@given(plans, plans)
def test_no_change_is_left_out(old, new):
    lines = changes("\n".join(old), "\n".join(new))
    after = {"".join(text for sign, text in line.pieces if sign != "-") for line in lines}
    assert set(new) - set(old) <= after
    assert sum(line.sign != "+" for line in lines) >= len(set(old) - set(new))
    assert bool(lines) == (old != new)
