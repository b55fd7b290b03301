import random
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from piplug.events import RepeatedCall
from piplug_watchdog.loops import Watch
from piplug_watchdog.prose import Prose
from piplug_watchdog.quotas import reset_time

NOW = datetime(2030, 3, 1, 12, tzinfo=UTC).timestamp()


def call(command, result="no such file", failed=True, seconds=0.01):
    args, content = {"command": command}, [{"type": "text", "text": result}]
    return {"args": args, "content": content, "is_error": failed, "duration_ms": seconds * 1e3}


def repeated(calls):
    for at, it in enumerate(calls):
        if repeats := [back for back in range(1, min(at, 4) + 1) if calls[at - back] == it]:
            yield RepeatedCall(tool_name="bash", tool_call_id="", number=at + 1, repeats=repeats, **it)


def verdicts(calls):
    """The number of each call that is corrected, and minus the number of each that is stopped."""
    watch = Watch()
    loops = [(it.number, watch.saw(it)) for it in repeated(calls)]
    return [-number if loop.stops else number for number, loop in loops if loop]


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ([call("a")] * 7, [4, -7]),
        ([call("make", seconds=30)] * 7, [4, -7]),
        ([call("a"), call("b")] * 5, [6, -10]),
        ([call("a"), call("a"), call("b")] * 5, [9, -15]),
        ([call(it) for it in "abcd"] * 5, [12, -20]),
        ([call(it) for it in "aaaabbbbccccdddd"], [4, 8, 12, -16]),
        ([call(it) for it in "aaabaaacaaad"], []),
        ([call("status", f"{it}% done") for it in range(40)], []),
        ([call("sleep 5; curl localhost", seconds=5)] * 40, []),
        ([call("sleep 1", seconds=1), call("status")] * 20, []),
        ([call("next-event", "none", failed=False, seconds=30)] * 40, []),
        ([call("grep sleep missing.py")] * 7, [4, -7]),
        ([it for edit in range(40) for it in (call(f"edit {edit}"), call("make"))], []),
    ],
)
def test_calls(calls, expected):
    assert verdicts(calls) == expected


def first_repetition(text, size=200):
    prose = Prose()
    return next(filter(None, (prose.add(text[at : at + size]) for at in range(0, len(text), size))), None)


def words(seed, count):
    chance = random.Random(seed)
    return " ".join("".join(chance.choices("etaoinshr", k=chance.randint(2, 8))) for _ in range(count))


@settings(max_examples=60)
@given(st.integers(0, 999), st.integers(0, 500), st.integers(3, 250), st.sampled_from([200, 333]))
def test_any_repeated_passage_is_found_soon_and_its_first_copy_is_kept(seed, before, length, size):
    opening, passage = f"{words(-seed - 1, before)}!", f"{words(seed, length)}. "
    found = first_repetition(opening + passage * 400, size)
    assert (found.passage, found.start) == (passage, len(opening) + len(passage))
    assert found.times <= 65


@pytest.mark.parametrize(
    "text",
    [
        words(1, 20_000),
        "=" * 5_000,
        "0, " * 5_000,
        "|---" * 2_000,
        "".join(
            f"- Check that the file number {it} is in its place and can be read by all of us.\n"
            for it in range(400)
        ),
        "```\n" + "emit(no_op)\n" * 100 + "```",
    ],
    ids=["prose", "rule", "numbers", "table", "list", "code"],
)
def test_what_is_no_loop(text):
    assert first_repetition(text) is None


def test_a_script_without_spaces():
    assert first_repetition("让我再检查一下这个文件。" * 400).times <= 50


def test_thinking_is_corrected_once_for_each_reply_and_then_stopped():
    watch, text = Watch(), "I should look again. " * 40
    assert watch.read(1, "text", "Hello.") is None
    loop, keep = watch.read(1, "thinking", text)
    assert (loop.description, loop.stops, keep) == ('thought "I should look again." 40 times', False, 6)
    assert watch.read(1, "thinking", text) is None
    assert watch.read(2, "text", text)[0].stops


@pytest.mark.parametrize(
    ("error", "seconds"),
    [
        ("You have hit your ChatGPT usage limit (plus plan). Try again in ~42 min.", 42.5 * 60),
        ("Server requested 3600s retry delay (max: 60s). Too busy", 3600),
        ("429 Rate limit reached on tokens per day. Please try again in 1h2m3.5s.", 3723.5),
        ("Rate limit reached. Please try again in 250ms.", 1),
        ('{"code":429,"status":"RESOURCE_EXHAUSTED","details":[{"retryDelay":"34s"}]}', 34),
        ("Your quota will reset after 2 hours and 5 minutes.", 7500),
        ("Weekly usage limit reached. Resets in 2 days, 3 hours", 51 * 3600),
        ('{"type":"usage_limit_reached","resets_in_seconds":90}', 90),
        (f'{{"type":"usage_limit_reached","resets_at":{NOW + 500:.0f}}}', 500),
        (f'Rate limit exceeded {{"X-RateLimit-Reset":"{NOW + 60:.0f}000"}}', 60),
        ("You have reached your usage limits. You will regain access on 2030-03-02 at 00:00 UTC.", 12 * 3600),
        ("Usage limit reached. Your limit will reset at 2030-03-01T15:00:00+02:00", 3600),
        ("Usage limit reached. Your limit will reset at 2030-02-01 15:00:00", None),
        ("Usage limit reached. Your limit will reset at 2030-13-45 15:00:00", None),
        ("429 You exceeded your current quota, please check your plan and billing details.", None),
        ("500 The server is restarting. Try again in 5 minutes.", None),
        ("The prompt is over the limit of 200000 tokens. Try again in a new session.", None),
    ],
)
def test_when_a_quota_comes_back(error, seconds):
    assert reset_time(error, NOW) == (seconds and NOW + seconds)
