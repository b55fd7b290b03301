"""The parts of the read-only policy that handle a command's text."""

import shlex
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from piplug import PluginError, ToolCall
from piplug.readonly import as_written
from piplug.readonly._allowlist import checked
from piplug.readonly._options import Options
from piplug.readonly._refusals import Refusals
from piplug.readonly._sandboxes import Sandbox
from piplug.readonly._scratch import Scratch
from piplug.readonly._seal import seal
from piplug.readonly._toolchains import Toolchains

quick = settings(max_examples=150)
texts = st.text(
    st.sampled_from("'\"\\$`!#;&|<>(){}*~= \n\ta-é") | st.characters(codec="utf-8", min_codepoint=1)
)
PIECES = [
    *("echo", "cat", "ls", "sort", "uniq", "find", "sed -n", "touch", "rm", "-o", "-delete", "1p", "a", "b"),
    *(" ", " ", " ", " ", "\n", "\r", "\\\n", "\\", ";", "&&", "||", "|", "&", "(", ")", "{", "}", "!", "#"),
    *("'", '"', "`", "$(", "${a:-", "$", "*", "=", ">", ">&", "<", "<<E\n", "\nE\n", "2>&1", ">/dev/null"),
]


def bash(script, folder=None):
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "timeout": 10}
    return subprocess.run(["bash", "-c", script], cwd=folder, check=False, **options).stdout.decode()


def call(command, id="1"):
    return ToolCall(tool_call_id=id, tool_name="bash", input={"command": command})


@pytest.mark.parametrize(
    "command",
    [
        "cat notes.txt | sort | uniq -c | sort -rn | head -3",
        "git -C . log --oneline -5 --format='%h %s' -- src/*.py",
        "grep -rn 'rm -rf' . --include='*.sh' 2>/dev/null || echo \"none $\"",
        "(cd src; wc -l *.py) # sizes\n! test -f x",
        "find . -name \\*.py -mtime -2 -print",
        "sed -n '1,$p' notes.txt",
        "sort -t, -k2,2n < data.csv",
        "tar -tzf bundle.tgz",
        "ls ~/notes",
    ],
)
def test_plain_reads_are_accepted(command):
    assert checked(command)


@pytest.mark.parametrize(
    ("command", "why"),
    [
        ("./ls", "./ls is not known"),
        ("PATH=. ls", "PATH=. is more than plain words"),
        ("ls &", "more than plain words"),
        ("cat < /dev/stdin", "more than plain words"),
        ("sort *", "start it with ./"),
        ("sort ''*", "start it with ./"),
        ("sort {-o,b} a", "more than plain words"),
        ("sort '-'o b a", "with -o"),
        ("sort \\-o b a", "with -o"),
        ("uniq ./*", "with these arguments"),
        ("sed -n 1p a -i", "with these arguments"),
        ("rg --pre=rm x", "with --pre=rm"),
        ("git log --format=%GK", "with --format"),
        ("git describe --dirty", "is not known"),
        ("git", "is not known"),
        ("echo 'open", "does not parse"),
        ("( " * 60 + "ls" + " )" * 60, "more than 50 deep"),
        ("ls " * 2_000, "longer than 4,000"),
    ],
    ids=lambda value: value[:25],
)
def test_a_refusal_names_its_cause(command, why):
    with pytest.raises(PluginError) as refusal:
        checked(command)
    assert why in str(refusal.value)


@settings(quick, max_examples=600)
@given(start=st.sampled_from(PIECES[:7]), pieces=st.lists(st.sampled_from(PIECES), max_size=8))
def test_nothing_that_is_accepted_writes(tmp_path_factory, start, pieces):
    with suppress(PluginError):
        script = checked(f"{start} {''.join(pieces)}")
        folder = tmp_path_factory.mktemp("accepted")
        files = {"a": "2\n1\n", "-ob": ""}
        for name, content in files.items():
            (folder / name).write_text(content)
        bash(script, folder)
        assert {path.name: path.read_text() for path in folder.iterdir()} == files


@quick
@given(texts)
def test_a_quoted_argument_stays_text_in_the_allowlist(text):
    assert bash(checked(f"echo x {shlex.quote(text)}")) == f"x {text}\n"


@quick
@given(texts)
def test_a_command_reaches_its_sandbox_as_one_word(tmp_path_factory, text):
    folder = tmp_path_factory.getbasetemp()
    with closing(Scratch()) as scratch:
        script = seal(call(text), Sandbox(Toolchains(Options(), scratch), "printf '[%s]'").wrap(text))
    assert bash(script, folder) == f"[bash][-c][{text}]"


@pytest.mark.parametrize(
    ("command", "failed", "noted"),
    [
        ("touch f", True, True),
        ("pytest", False, False),
        ("grep 'Operation not permitted' log x", True, False),
    ],
)
def test_where_refusals_cannot_be_listed_the_note_is_a_guess_after_a_failure(command, failed, noted):
    note = Refusals.parse(b"", Path()).note(command, "f: Operation not permitted", failed=failed)
    assert "may be why" in note if noted else not note


@quick
@given(texts | st.just("lone \ud800"))
def test_a_seal_holds_only_for_its_own_call_and_text(text):
    sealed = seal(call(text), "script")
    assert as_written(call(sealed)) == text
    assert as_written(call(text)) == text
    assert as_written(call(sealed, id="2")) == sealed
    assert as_written(call(f"touch f; {sealed}")) == f"touch f; {sealed}"
