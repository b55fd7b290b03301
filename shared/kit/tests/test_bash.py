import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from piplug.bash import parse, text_of, unescape


@pytest.mark.parametrize(
    ("script", "names"),
    [
        ("l\\\ns -l", ["ls"]),
        ("ls \\\n-l", ["ls"]),
        ("ls\n\\cat a\n\n\\wc b", ["ls", "'c'at", "'w'c"]),
        ("'c'\\a\\t b", ["'c''at'"]),
    ],
)
def test_lines_end_where_bash_ends_them(script, names):
    assert [text_of(it.child_by_field_name("name")) for it in parse(script).children] == names


def test_quoted_text_is_left_alone():
    script = "echo 'a\\\nb\n\\c'"
    assert text_of(parse(script)) == script


BODIES = ["a", "echo b; echo c", "'", "\tE", " E", "E2", "cat <<E; echo d", "$((1 + 1))", "e\\"]
LINES = st.builds(
    "cat <<{}{};{}\n{}\nE\n".format,
    st.sampled_from(["E", "'E'", '-"E"', " E"]),
    st.sampled_from(
        ["", " | sort", " 2>&1", " -n 2>&1 | sort", " && echo ';'", " # x", r' | grep -v "(\";\|$"']
    ),
    st.sampled_from(
        ["", " echo f", " echo 'g;h'; echo i", " echo j # '", " true &&", " cat <<E2", " echo 'k"]
    ),
    st.lists(st.sampled_from(BODIES), max_size=2).map("\n".join),
)


@settings(max_examples=150)
@given(st.lists(LINES, min_size=1, max_size=2).map("".join))
def test_what_was_parsed_prints_what_the_script_prints(script):
    def printed(text):
        return subprocess.run(["bash", "-c", text], capture_output=True, check=False).stdout

    if not (root := parse(script)).has_error:
        assert printed(text_of(root)) == printed(script)


def test_commands_may_follow_a_here_document_on_its_line():
    root = parse("cat <<A >a; cat <<'B' 2>&1 | wc; ls\n1\nA\n2\nB\npwd")
    statements = [" ".join(text_of(it).split()) for it in root.children]
    assert statements == ["cat >a <<A 1 A", "cat 2>&1 <<'B' | wc 2 B", "ls", "pwd"]


def test_backslashes():
    assert unescape("a\\ b\\\nc\\\\") == "a bc\\"
    assert unescape('a\\ b\\$\\"', quoted=True) == 'a\\ b$"'
