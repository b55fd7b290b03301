import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from piplug.messages import (
    AssistantMessage,
    CallPart,
    SummaryMessage,
    TextPart,
    ToolResultMessage,
    UserMessage,
)
from piplug_recap.digest import MAX_RECAP, digest, tidy
from piplug_recap.prompts import instructions
from piplug_recap.settings import MAX_IDLE, MIN_IDLE, RecapSettings, milliseconds

USAGE = {"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0, "cost": {"total": 0}}
quick = settings(max_examples=50)
texts = st.builds(str.__mul__, st.text(max_size=6) | st.sampled_from(['"', "\\", "é"]), st.integers(0, 1500))


def reply(*content, stop="stop", error=None):
    return AssistantMessage(
        content=content, provider="p", model="m", usage=USAGE, stop_reason=stop, error_message=error
    )


def call(tool, output="", failed=False, **arguments):
    result = ToolResultMessage(
        content=[TextPart(text=output)], tool_call_id="1", tool_name=tool, is_error=failed
    )
    return [reply(CallPart(id="1", name=tool, arguments=arguments)), result]


@quick
@given(texts, st.integers(0, 20))
def test_the_request_stays_small(text, turns):
    messages = [SummaryMessage(role="compactionSummary", summary=text)]
    for n in range(turns):
        messages += [UserMessage(content=f"{n}{text}"), *call("edit", path=f"{n}{text}")]
        messages += [*call("bash", text, True, command=f"{n}{text}"), reply(TextPart(text=text), error=text)]
    request = [instructions(text[:60]), digest(text, text, messages)]
    assert len(json.dumps(request, ensure_ascii=False)) < 7_500


def test_only_what_really_happened_is_listed():
    messages = [
        *call("edit", failed=True, path="refused.py"),
        *call("write", path="made.py"),
        *call("bash", "1 failed", True, command="pytest"),
        *call("bash", "no rule", True, command="make"),
        *call("bash", "ok", command="pytest"),
        *call("bash", "ok", command="ls"),
        reply(stop="aborted"),
    ]
    assert digest("goal", "", messages).split("\n\n") == [
        "Opening request:\n- goal",
        "Files changed:\n- made.py",
        "Commands that failed:\n- make -> no rule\n- pytest -> it passed later",
        "The last run did not finish:\n- The user stopped it.",
    ]


def test_a_reply_becomes_one_plain_line():
    assert tidy("<think>hm</think>\n**Recap:** one\n\x1b[2Jtwo") == "one two"
    assert len(tidy("word " * 500)) <= MAX_RECAP


def test_stars_that_are_code_stay():
    code = "Pass **kwargs and `**opts` in src/**/a/**/*.py; 2**8 and 2**9 fail."
    assert tidy(f"**Next:** {code} 然后**测试**吧") == f"Next: {code} 然后测试吧"


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (5000, 5000),
        ("60000", 60000),
        ("3m", 180000),
        (" 2  Minutes", 120000),
        ("1m 30s", 90000),
        (".5h", 1.8e6),
    ],
)
def test_idle_times(written, expected):
    assert RecapSettings(idle=written).idle == expected


@pytest.mark.parametrize(
    "written", [180, "4s", "25h", "-3m", "3 moons", "1,5m", "3m!", "", True, None, float("nan")]
)
def test_wrong_idle_times(written):
    with pytest.raises(ValueError, match="milliseconds"):
        milliseconds(written)


@quick
@given(st.text("0123456789. msh", max_size=8))
def test_an_idle_time_is_in_range_or_refused(written):
    try:
        time = milliseconds(written)
    except ValueError:
        return
    assert MIN_IDLE <= time <= MAX_IDLE
