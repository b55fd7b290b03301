import pytest

from piplug.views import as_text
from piplug_guard import views
from piplug_guard.concerns import Concern, Harm, Loss


def test_a_long_list_of_losses_hides_no_other_concern_and_no_loss():
    many = Concern("ask", "rm -r a", Harm("deletes", [Loss(f"a/{it}", "untracked") for it in range(40)]))
    push = Concern("ask", "git push -f", Harm("force-pushes"))
    lines = as_text(views.question([many, push], views.command("both"))).splitlines()
    assert lines[3:7] == [
        "  a/2 (untracked)",
        "  and 37 more, listed below",
        "`git push -f` force-pushes.",
        "$ both",
    ]
    assert sum("(untracked)" in it for it in lines) == 40


def test_a_command_of_one_call_is_shown_once():
    concern = Concern("ask", "rm a", Harm("deletes", [Loss("a", "untracked")]))
    body = views.question([concern], shown := views.command("rm a"), is_one_call=True)
    assert as_text(body).splitlines() == ["$ rm a", "It deletes:", "  a (untracked)"]
    assert views.answers(["rm a"], [concern], shown, is_one_call=True)[2].description == "this exact command"
    chain = views.command("cd src && rm a")
    assert views.answers(["rm a"], [concern], chain)[2].description == "the command named above"
    assert views.answers(["cd src && rm a"], [concern], views.command("…"))[2].description == "cd src && rm a"


EDIT = {"edits": [{"oldText": "c", "newText": "C"}, {"oldText": "a\nb", "newText": "A"}]}


@pytest.mark.parametrize(
    ("old", "tool", "given", "expected"),
    [
        (b"a\nb\nc\nd\n", "edit", EDIT, "f|@@ -1,4 +1,3 @@|-a|-b|-c|+A|+C| d"),
        (b"\xef\xbb\xbfa\r\nb\r\nc\r\nd\r\n", "edit", EDIT, "f|@@ -1,4 +1,3 @@|-a|-b|-c|+A|+C| d"),
        (b"other\n", "edit", EDIT, "f|@@ -1 +1 @@|-c|+C|@@ -1,2 +1 @@|-a|-b|+A"),
        (b"a\n", "edit", {"edits": "junk"}, "edits: junk"),
        (b"a\n", "write", {"content": "b\x1b[2J\n"}, "f|@@ -1 +1 @@|-a|+b"),
        (b"a\n", "write", {"content": "a\n"}, "f|No line changes."),
        (b"\xff", "write", {"content": "b"}, "f (replaces a file that cannot be shown)|@@ -0,0 +1 @@|+b"),
    ],
)
def test_an_edit_is_shown_as_a_diff(tmp_path, old, tool, given, expected):
    (tmp_path / "f").write_bytes(old)
    assert as_text(views.change(tool, given, tmp_path / "f", "f")).splitlines() == expected.split("|")
