import pytest

from piplug_lean.outputs import Purpose, purpose_of, shortened
from piplug_lean.prompts import PLACEHOLDER

NOISE = "\n".join(
    f"step {'abcdefghij'[n % 10]}{'klmnopqrst'[n // 10 % 10]} {n} went well" for n in range(1_500)
)


def short(command, result, *, failed=True, file=None):
    return shortened(command, result, failed=failed, file=file, id="0123abcd", limit=2_000)


@pytest.mark.parametrize(
    ("command", "purpose"),
    [
        ("cd src && /usr/bin/git --no-pager diff HEAD", Purpose.SHOWS),
        ("rg -n lens", Purpose.SHOWS),
        ("pytest 2>&1 | tail -500", Purpose.SHOWS),
        ('for f in *.py; do cat "$f"; done', Purpose.SHOWS),
        ("make; cat out.txt", Purpose.SHOWS),
        ("CI=1 timeout 60 npm run test 2>&1 | tee log", Purpose.BUILDS),
        ("ls && grep -q a b && cargo build", Purpose.BUILDS),
        ("uv run pytest $(find tests -name 'a*')", Purpose.BUILDS),
        ("cat data | python report.py", Purpose.UNKNOWN),
        ("cat > a.py <<E\nprint(1)\nE\npython a.py", Purpose.UNKNOWN),
        ("", Purpose.UNKNOWN),
    ],
)
def test_what_a_command_is_for(command, purpose):
    assert purpose_of(command) is purpose


def test_short_output_and_a_scripts_own_data_are_left_alone():
    assert short("make", NOISE[:3_000]) is None
    assert short("python report.py", NOISE, failed=False) is None


def test_repeats_are_folded_and_a_good_build_is_cut_to_its_ends():
    assert short("./wait", "waiting\n" * 900 + "up", failed=False).startswith("waiting [900 times]\nup\n")
    assert len(short("make", NOISE, failed=False)) < 2_200


def test_a_file_that_only_the_commands_own_output_names_is_not_read(tmp_path):
    (file := tmp_path / "private").write_text(f"error: private\n{NOISE}")
    assert "error: private" not in short("./x", f"{NOISE}\n\n[Showing lines 1-2 of 3. Full output: {file}]")


def test_the_saved_output_is_not_used_if_an_extension_changed_the_result(tmp_path):
    (file := tmp_path / "log").write_text(f"error: token hunter2\n{NOISE}\ntoken hunter2")
    assert "hunter2" not in short("./x", f"{NOISE}\ntoken [redacted]", file=file)
    assert "error: token" in short("./x", f"{NOISE}\ntoken hunter2", file=file)


def test_the_placeholder_of_a_cut_output_does_not_promise_all_of_it(tmp_path):
    found = PLACEHOLDER.search(short("./x", NOISE, file=tmp_path / "log"))
    assert (found["id"], found[0].endswith("has only its end]")) == ("0123abcd", True)
    assert "only its end" not in short("./x", NOISE)


def test_a_timeout_is_still_reported_and_a_lost_file_is_no_error(tmp_path):
    text = short("./x", f"{NOISE}\n\nCommand timed out after 5 seconds", file=tmp_path / "gone")
    assert text.endswith("Command timed out after 5 seconds")
