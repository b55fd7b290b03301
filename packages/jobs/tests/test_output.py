"""What the model reads of a job's output."""

import random
from pathlib import Path

import pytest

from piplug_jobs.supervisor.log import Log
from piplug_jobs.supervisor.output import Output
from piplug_jobs.supervisor.patterns import Pattern
from piplug_jobs.supervisor.protocol import News, RefusedError
from piplug_jobs.supervisor.watch import Watch

pytestmark = pytest.mark.posix


@pytest.fixture
def make(tmp_path):
    def make(max_bytes=1_000_000, answer=lambda text: None):
        log = Log(tmp_path / f"{len(list(tmp_path.iterdir()))}.log", max_bytes)
        return Output(log, answer, is_pipe=True)

    return make


def look(output):
    text, _ = output.unseen(10_000_000)
    output.mark_seen()
    return text


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        ("\x1b[1;31mred\x1b[0m \x1b]8;;file:///a\x07link\x1b]8;;\x07\r\n", "red link"),
        (" 10%\r 50%\r100%\ndone\n", "100%\ndone"),
        ("a long line\r\x1b[Kshort\n", "short"),
        ("one: 0\ntwo: 0\n\x1b[2A\x1b[2Kone: 9\n\x1b[2Ktwo: 9\n", "one: 9\ntwo: 9"),
        ("|\b/\b-\bok\n", "ok"),
        ("first run\n\x1b[2J\x1b[Hsecond run\n", "first run\nsecond run"),
        ("before\n\x1b[?1049hfull screen\x1b[?1049lafter\n", "before\nfull screen\nafter"),
        ("x\ry" + "é" * 450 + "\n", "y" + "é" * 450),
        ("x\r日本語\n", "日本語"),
        ("\x1b[>4;1m\x1b[?u\x1b[1;2;3;4Aodd\x1b[5 q\n", "odd"),
    ],
)
def test_it_is_what_a_terminal_shows_however_it_is_split(make, printed, shown):
    whole, pieces = make(), make()
    whole.add(printed.encode())
    for byte in printed.encode():
        pieces.add(bytes([byte]))
    assert look(whole) == look(pieces) == shown


def test_a_look_has_only_new_and_changed_lines(make):
    output = make()
    output.add(b"start\nbar 1\n")
    assert look(output) == "start\nbar 1"
    assert look(output) == ""
    output.add(b"\x1b[Abar 2\nnext\n> ")
    assert look(output) == "bar 2\nnext\n>"
    assert output.terminal.at_prompt


@pytest.mark.parametrize("seed", range(10))
def test_every_line_is_seen_and_watched_exactly_once(make, seed):
    chance, output = random.Random(seed), make()
    lines = [f"line {n} {'x' * chance.choice([1, 1, 1, 30, 430])}" for n in range(400)]
    endings = ["\n"] * 40 + ["\r\n", "\x1b[K\n", "\n50%\r\x1b[K"]
    data = "".join(line + chance.choice(endings) for line in lines).encode()
    seen, watched, start = [], [], 0
    while start < len(data):
        end = start + chance.choice([7, 300, 9_000])
        watched += output.add(data[start:end]).split("\n")
        if chance.random() < 0.3:
            seen += look(output).split("\n")
        start = end
    whole = set(lines)
    assert [it for it in watched if it] == lines
    assert [it for it in [*seen, *look(output).split("\n")] if it in whole] == lines


@pytest.mark.parametrize("seed", range(5))
def test_no_bytes_break_it_or_reach_the_model_as_controls(make, seed):
    chance, output = random.Random(seed), make()
    pieces = [
        b"\x1b[",
        b"\x1b",
        b";",
        b"?",
        b"9",
        b"99999",
        b"\r",
        b"\n",
        *(bytes([it]) for it in b"@AHJKLMPXbhlr"),
    ]
    for _ in range(20):
        output.add(b"".join(chance.choices(pieces, k=100)) + chance.randbytes(50))
    output.add(b"\x1b\\\x1bcthe end\n")
    assert (text := look(output)).endswith("the end")
    assert not {it for it in text if it < " "} - {"\n", "\t"}


def test_a_log_whose_path_was_given_out_stays_whole(make):
    output, lines = make(), [f"line {n}" for n in range(120)]
    output.add("\n".join(lines[:70]).encode())
    path = Path(output.share())
    assert path.read_text() == "\n".join(lines[:70])
    output.add("\n".join(["", *lines[70:]]).encode())
    assert path.read_text() == "\n".join(lines)


def test_a_question_to_the_terminal_is_answered(make):
    answers = []
    make(answer=answers.append).add(b"ab\x1b[6n")
    assert answers == ["\x1b[1;3R"]


@pytest.mark.parametrize("line", [b"line %d\n", b"no line end %d "])
def test_the_log_is_bounded_and_private(make, tmp_path, line):
    output = make(max_bytes=200_000)
    for start in range(0, 100_000, 500):
        output.add(b"".join(line % n for n in range(start, start + 500)))
    text = look(output)
    assert text.startswith("[… older output")
    assert text.endswith("99999")
    assert sum(it.stat().st_size for it in tmp_path.iterdir()) <= 220_000
    assert {it.stat().st_mode & 0o777 for it in tmp_path.iterdir()} == {0o600}


@pytest.mark.parametrize(
    ("pattern", "line", "groups"),
    [
        (r"port (?<port>\d+)", "On port 80", {"port": "80"}),
        ("ready", "READY", {}),
        ("$ ", "~$ ", {}),
        ("done (", "done (3s)", {}),
        ("^ok$", "ok", {}),
    ],
)
def test_a_pattern_matches_as_it_was_meant(pattern, line, groups):
    ((number, match),) = Pattern(pattern).find(f"other\n{line}")
    assert (number, match.groups) == (2, groups)
    assert not Pattern("ERROR").find("0 errors")


def test_a_pattern_that_backtracks_without_end_is_refused():
    with pytest.raises(RefusedError, match="too slow"):
        Pattern("(a+)+$").find("a" * 60 + "b")


def test_a_watch_that_wakes_too_often_is_cut_off():
    watch = Watch("hit")
    for second in range(0, 200, 10):
        assert watch.scan("hit", News(), second)
    with pytest.raises(RefusedError, match="too often"):
        [watch.scan("hit", News(), second) for second in range(300, 310)]
