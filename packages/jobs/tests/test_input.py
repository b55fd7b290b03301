"""What is typed into a job, and what the gates are asked about it."""

import pytest

from piplug import PluginError
from piplug_jobs import keys, names
from piplug_jobs.gating import as_command, is_shell
from piplug_jobs.supervisor.protocol import Reader, Spec, Status
from piplug_jobs.supervisor.tree import takes_commands

NO_SHELL, SHELL = Reader(False, "/p", [], []), Reader(True, "/p", [], [])


@pytest.mark.parametrize(
    ("text", "typed"),
    [
        ("1 + 1", "1 + 1\r"),
        ("a\r\nb\n", "a\rb\r"),
        ("def f():\n  return 1<enter><enter>", "def f():\r  return 1\r\r"),
        ("<down><Enter>", "\x1b[B\r"),
        ("print('<b>^C')", "print('<b>^C')\r"),
        *((it, "\x03") for it in ["<ctrl+c>", "Ctrl-C", "^C", "C-c", "\x03", "\\x03", "\\u0003"]),
        ("\\n", "\r"),
    ],
)
def test_keys(text, typed):
    assert keys.typed(text) == typed


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        *((it, True) for it in ["bash", "/bin/zsh -l", "sleep 1; sh", "cat | sh", "exec $SHELL", "ssh far"]),
        *((it, True) for it in ["docker exec -it db psql", "sudo -i", 'while read a; do eval "$a"; done']),
        *((it, False) for it in ["python", "./run.sh", "bash setup.sh", "sh -c 'gdb a'", "manage.py shell"]),
    ],
)
def test_which_commands_may_open_a_shell(command, expected):
    assert is_shell(Spec("a", command), NO_SHELL) == expected


@pytest.mark.parametrize(
    ("argv", "expected"),
    [
        *((it, True) for it in ["-bash", "bash --rcfile a -i", "sh -s a", "bash -o vi", "busybox sh"]),
        *((it, False) for it in ["bash -c ls", "bash -eo pipefail a.sh", "python", ""]),
    ],
)
def test_which_processes_are_shells(argv, expected):
    assert takes_commands(argv.split()) == expected


def test_a_shells_text_comes_after_what_gives_it_its_meaning():
    reader = Reader(True, "/p/my src", ["ls; a=1; cd 'my src'", "f() { rm x; }"], ["make && cd lib"])
    command = as_command("rm $a\r", Spec("a", "bash"), reader, "/p")
    assert command == "a=1\nf() { rm x; }\ncd '/p/my src'\ncd lib\nrm $a"


def test_another_programs_text_is_its_input():
    assert (
        as_command("INPUT\r", Spec("a", "cd x; bc"), NO_SHELL, "/p")
        == "{ cd x; bc\n} <<'INPUT_'\nINPUT\nINPUT_"
    )


@pytest.mark.parametrize(
    "text",
    [
        "rm -r<space>",
        "rm \\",
        "rm 'a",
        "ls |",
        "if a; then",
        "cat <<E",
        "r\tx",
        "a<backspace>b",
        "!!",
        "^a^b",
    ],
)
def test_a_shell_takes_only_whole_commands(text):
    with pytest.raises(PluginError, match="whole commands"):
        as_command(keys.typed(text), Spec("a", "bash", tty=True), SHELL, "/p")


@pytest.mark.parametrize(
    "text", ["[ ! -f a ] && echo 'hi!!' $!", "for a in b; do\necho $a\ndone", "[[ a != b ]]"]
)
def test_ordinary_commands_pass(text):
    assert as_command(keys.typed(text), Spec("a", "bash", tty=True), SHELL, "/p") == text


def test_what_only_may_be_a_shell_takes_other_languages():
    spec = Spec("db", "docker exec -it db psql", tty=True)
    assert as_command("select count(*) from a;\r", spec, NO_SHELL, "/p") == "select count(*) from a;"
    with pytest.raises(PluginError, match="whole commands"):
        as_command("rm 'a\r", spec, NO_SHELL, "/p")


@pytest.mark.parametrize(
    ("command", "name"),
    [("cd web && PORT=1 npm run dev -- -x", "npm-run-dev-2"), ("./bin/serve >log", "serve"), ("(a)", "job")],
)
def test_a_name_comes_from_the_command(command, name):
    assert names.choose("", command, [Status(1, Spec("npm-run-dev", ""), 0)]) == name
