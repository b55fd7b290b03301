import random
import re

import pytest

from piplug.logs import explain, fold

WORDS = ["alpha", "bravo", "charlie", "delta", "echo", "golf", "hotel", "india", "juliet", "kilo", "lima"]


def noise(count, seed=0):
    chance = random.Random(seed)
    return [f"Compiling {'-'.join(chance.choices(WORDS, k=4))}" for _ in range(count)]


def test_folding_leaves_what_a_terminal_would_show():
    log = "\x1b[32mstart\x1b[0m\r\n 10%\r 50%\r100%\r\n" + "retrying\n" * 40 + "a\na\n\n"
    assert fold(log) == "start\n100%\nretrying [40 times]\na\na"


def test_a_log_that_fits_keeps_every_distinct_line():
    log = "\n".join(map(str, range(100)))
    assert explain(log) == log


def test_progress_is_folded_to_its_first_and_last_line():
    log = "\n".join(["fetching", *(f"got {it} of 5000" for it in range(5000)), "done"])
    assert explain(log) == "fetching\ngot 0 of 5000\n[… 4,998 similar lines]\ngot 4999 of 5000\ndone"


@pytest.mark.parametrize(
    "error",
    [
        "src/a.c:3:1: error: expected ';'",
        "error[E0308]: mismatched types",
        "KeyError: 'name'",
        "E       assert 1 == 2",
        "--- FAIL: TestSum (0.00s)",
        "npm ERR! missing script: build",
        "not ok 7 - adds",
        "  ✕ renders the list",
        "sh: 1: vite: not found",
    ],
)
def test_an_error_far_from_the_end_is_kept_with_what_follows_it(error):
    text = explain("\n".join([*noise(3000), error, "    the detail", *noise(3000, 1), "the end"]), 1000)
    assert f"{error}\n    the detail" in text
    assert text.endswith("the end")


def test_passing_tests_with_error_in_their_names_do_not_crowd_out_the_failure():
    passed = [f"test {it} reports an error ... ok" for it in noise(2000)]
    assert "panicked at" in explain("\n".join([*passed[:900], "thread panicked at a.rs:4", *passed]), 600)


@pytest.mark.parametrize("seed", range(20))
def test_it_keeps_to_the_limit_and_accounts_for_every_line(seed):
    chance = random.Random(seed)
    lines = noise(chance.randrange(300, 2000), seed)
    for index in chance.sample(range(len(lines)), 60):
        lines[index] = f"error: {lines[index] * chance.choice([1, 1, 30])}"
    limit = chance.choice([300, 1000, 5000])
    text = explain("\n".join(lines), limit)
    gaps = [int(it.replace(",", "")) for it in re.findall(r"(?m)^\[… ([\d,]+) lines?\]$", text)]
    assert len(text) <= limit
    assert text.count("\n") + 1 - len(gaps) + sum(gaps) == len(lines)


def test_a_long_list_of_errors_leaves_room_for_its_first_and_for_others():
    listed = [f"src/{it[10:]}.py:3: error: {it} is unknown" for it in noise(400)]
    other = "No tests found, exiting with code 1"
    text = explain("\n".join([*noise(500), other, *noise(500, 1), *listed, *noise(500, 2)]), 2000)
    assert all(line in text for line in (other, listed[0], listed[-1]))


def test_colours_that_were_printed_as_text_are_removed():
    assert fold("^[[31mFAILED^[[0m a") == "FAILED a"


def test_a_long_line_is_never_cut_inside_a_word_that_may_be_a_secret():
    secret = "sk-" + "a1B2" * 10
    for padding in range(60, 100):
        text = explain("\n".join([*noise(300), f"error: {'x ' * (padding // 2)}{secret} {'y ' * 300}"]), 1000)
        assert secret in text or "sk-" not in text
